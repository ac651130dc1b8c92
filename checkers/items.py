"""A checker's rows: read, checked, put in a secret order and cut into the batches that get scored."""

import pickle
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from governor.checkers.cells import spell
from governor.checkers.identity import hash_groups, hash_names, hash_repeats
from governor.checkers.metrics import check_truth
from governor.checkers.slices import Codes
from governor.checkers.tables import read_table
from governor.errors import ColumnError, DataError, PolicyError
from governor.log import warn
from governor.policies.schema import Policy
from governor.runner.paths import matches
from governor.stats.units import Grouping


@dataclass(frozen=True)
class Batch:
    """Rows that are scored together."""

    rows: pd.DataFrame
    units: Codes | None
    """Each row's group, where rows are not independent."""
    subgroups: dict[str, Codes] = field(default_factory=dict)
    """For each subgroup column, each row's value as a code."""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def grouping(self) -> Grouping | None:
        return None if self.units is None else Grouping(self.units)

    @property
    def ranks(self) -> Codes:
        """Each row's unit, counted from 0."""
        return np.arange(len(self)) if self.grouping is None else self.grouping.ranks

    @property
    def unit_count(self) -> int:
        return len(self if self.grouping is None else self.grouping)

    @classmethod
    def join(cls, batches: Sequence["Batch"]) -> "Batch":
        """Batches drawn apart share no group, whatever their groups are called."""
        if len(batches) == 1:
            return batches[0]
        starts = np.cumsum([0, *(batch.unit_count for batch in batches)])
        units = np.concatenate([batch.ranks + start for batch, start in zip(batches, starts, strict=False)])
        return cls(
            pd.concat([batch.rows for batch in batches], ignore_index=True),
            None if batches[0].units is None else units,
            {by: np.concatenate([batch.subgroups[by] for batch in batches]) for by in batches[0].subgroups},
        )

    def where(self, mask: np.ndarray | slice) -> "Batch":
        """The rows that a mask, a list of positions or a slice picks."""
        units = None if self.units is None else self.units[mask]
        subgroups = {column: codes[mask] for column, codes in self.subgroups.items()}
        return Batch(self.rows.iloc[mask].reset_index(drop=True), units, subgroups)

    def totals(self, values: NDArray[np.float64] | None = None) -> NDArray[np.float64]:
        """For each unit, the sum of its rows' values, or the number of its rows."""
        return np.bincount(self.ranks, values).astype(np.float64)

    def chunked(self, chunks: int) -> "Batch":
        """The same rows with at most that many units, each made of whole groups."""
        return replace(self, units=self.ranks * chunks // max(self.unit_count, 1))

    def by_position(self) -> "Batch":
        """The same rows, with each unit's first rows as one unit, its second rows as another, and so on."""
        return replace(
            self, units=pd.Series(self.ranks).groupby(self.ranks).cumcount().to_numpy().astype(np.int64)
        )


def copy_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """For a caller's code to change as it likes.

    Copy-on-write will not do: `torch.from_numpy` and `.array` write past it. And pandas' deep copy shares
    the lists and mappings in cells.
    """
    copy = rows.copy()
    for name, dtype in rows.dtypes.items():
        if dtype == np.object_:
            copy[name] = pickle.loads(pickle.dumps(rows[name]))
    return copy


def subgroup_columns(policy: Policy, name: str) -> list[str]:
    rules = policy.governor
    columns = [rail.by for rail in rules.guardrails if (rail.checker or rules.judge) == name]
    return sorted({column for column in (*columns, rules.by if name == rules.judge else None) if column})


def _column_error(policy: Policy, name: str, column: str, message: str) -> PolicyError:
    """An error on the line that asks for a column."""
    checker, rules, key = policy.checkers[name], policy.governor, f"checkers.{name}"
    asking: dict[str, Sequence[object]] = {
        f"{key}.id": [checker.id],
        f"{key}.group": [checker.group],
        f"{key}.metric.truth": [checker.metric and checker.metric.truth],
        f"{key}.hide": checker.hide,
        **{f"governor.guardrails.{place}.by": [rail.by] for place, rail in enumerate(rules.guardrails)},
        "governor.by": [rules.by],
    }
    fix = " Each row needs a name of its own: set `id` to a column of them, or add one." * (
        column == checker.id
    )
    return policy.error(next((place for place in asking if column in asking[place]), key), message + fix)


def subgroup_codes(values: "pd.Series[Any] | list[str]") -> Codes:
    """Codes that mean the same in every batch, and that need no list of the values in secret rows."""
    return (hash_repeats(pd.Series(values)) >> np.uint64(1)).astype(np.int64)


def text_columns(table: pd.DataFrame) -> set[str]:
    return {str(name) for name, column in table.items() if column.dtype == "str" and column.notna().any()}


def read_rows(
    policy: Policy, name: str, wanted: Callable[[Path], bool], text: Collection[str] = ()
) -> pd.DataFrame:
    """A checker's data. No message shows a cell, since any row may be sealed.

    `text` names the columns that are text in its other files.
    """
    checker, key = policy.checkers[name], f"checkers.{name}.data"
    paths = list(filter(wanted, matches(policy, checker.data or "")))
    if not paths:
        raise policy.error(key, f"no file {checker.data} in {policy.folder}")
    names = [checker.id, *filter(None, [checker.group]), *subgroup_columns(policy, name)]
    try:
        tables = [read_table(path, names=names, columns=checker.hide, quote=False) for path in paths]
    except ColumnError as error:
        raise _column_error(policy, name, error.column, str(error)) from None
    except DataError as error:
        raise policy.error(key, str(error)) from None
    # A bare header, or a column with no values, has no type to give the other files.
    filled = {label for table in tables for label, column in table.items() if column.notna().any()}
    tables = [
        table.drop(columns=[label for label in filled & {*table} if table[label].isna().all()])
        for table in tables
        if len(table)
    ] or tables
    # Codes such as 02134 are text, and so are the others in their column, whichever file they are in.
    words = set(text).union(*map(text_columns, tables))
    for table in tables:
        for label in words & {str(name) for name, column in table.items() if column.dtype.kind in "if"}:
            table[label] = spell(table[label]).mask(table[label].isna())
    return pd.concat(tables, ignore_index=True)


def require_subgroups(policy: Policy, name: str, items: Batch) -> None:
    """A guardrail on a subgroup that is not there would refuse every change."""
    rules = policy.governor
    for place, rail in enumerate(rules.guardrails):
        ours = (rail.checker or rules.judge) == name and rail.only is not None
        if ours and rail.by and subgroup_codes([str(rail.only)])[0] not in items.subgroups[rail.by]:
            raise policy.error(
                f"governor.guardrails.{place}.only",
                f"no row has {rail.by} = {rail.only!r}; spell it as the data does",
            )


def arrange(policy: Policy, name: str, rows: pd.DataFrame, key: str) -> Batch:
    check_rows(policy, name, rows)
    return in_order(policy, name, rows, secret_order(policy, name, rows, key))


def check_rows(policy: Policy, name: str, rows: pd.DataFrame) -> None:
    checker = policy.checkers[name]
    where = f"checkers.{name}.{'data' if checker.data else 'generate'}"
    needed = (checker.id, checker.group, *checker.hide, *subgroup_columns(policy, name))
    if missing := [column for column in needed if column and column not in rows]:
        raise _column_error(policy, name, missing[0], f"the items have no column {missing[0]!r}.")
    if rows.empty:
        raise policy.error(where, "has no rows")
    check_truth(policy, name, rows)


def secret_order(policy: Policy, name: str, rows: pd.DataFrame, key: str) -> Codes:
    """One row for each id, with units in an order that only `key` decides and that tells a step nothing."""
    checker = policy.checkers[name]
    ids = hash_names(rows[checker.id], key)
    order = np.argsort(ids)
    if not np.diff(ids[order]).all():
        repeated = rows.astype(str).duplicated().to_numpy()
        clashes = np.flatnonzero(spell(rows[checker.id]).duplicated() & ~repeated)
        if len(clashes):
            raise policy.error(
                f"checkers.{name}.id",
                f"{len(clashes)} rows, from row {clashes[0] + 1} on, have an earlier row's {checker.id} "
                "but other values; give each row its own id, and tie related rows with `group`",
            )
        order = order[~repeated[order]]
    if checker.group:
        order = order[np.argsort(hash_repeats(rows[checker.group], key)[order], kind="stable")]
    return order


def in_order(policy: Policy, name: str, rows: pd.DataFrame, order: Codes) -> Batch:
    if repeats := len(rows) - len(order):
        warn("Repeated rows count once", checker=name, repeats=repeats)
    # A copy joins the columns of each type, once, which makes every later copy cheaper.
    rows = rows.copy().iloc[order].reset_index(drop=True)
    groups = hash_groups(rows, policy.checkers[name].group)
    units = np.append(0, np.cumsum(np.diff(groups) != 0)) if len(groups) else None
    return Batch(rows, units, {by: subgroup_codes(rows[by]) for by in subgroup_columns(policy, name)})
