"""Telling that two tables hold the same rows, whatever their names, order, format or ids."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from governor.checkers.cells import as_text, spell

Hashes = NDArray[np.uint64]
Positions = NDArray[np.intp]

_KEY = "objective-govern"
_AGREEMENT = 0.9  # of a column's cells, which leaves room for corrected labels
_DIGITS = 5  # of a decimal, which outlast a change of format
_EXACT = 36  # bits of a decimal, which outlast being parsed and printed again
_FIRST, _LAGS = 2000, 20
_MAYBE_NUMBER = r"(?i)^(?:[^!-~]|[-+.0-9e]|inf|inity)*(?:$|\x00)"


@dataclass(frozen=True)
class Marks:
    """Hashes that stand for a table's rows. The journal keeps them, so their recipe is part of its format."""

    id: NDArray[np.str_]
    """The id column's name."""
    ids: Hashes
    id_cells: Hashes
    """The ids again, as they would count in `content`."""
    content: Hashes
    """Each row's values, without its id or the columns' names."""
    columns: NDArray[np.str_]
    pattern: NDArray[np.float64]
    """For each column, the share of its cells that follow from the numbering or from a common value."""
    probe: Positions
    """A sample of rows, chosen by id so that it is alike in every version of the table."""
    cells: Hashes
    """The sample's cells, rounded: (rows, columns)."""


def hash_text(values: Any, key: str = _KEY) -> Hashes:
    """SipHash of each string, under a 16-character key."""
    return pd.util.hash_array(np.asarray(values, dtype=object), hash_key=key, categorize=False)


def hash_names(column: "pd.Series[Any]", key: str = _KEY) -> Hashes:
    return hash_text(spell(column), key)


def hash_repeats(column: "pd.Series[Any]", key: str = _KEY) -> Hashes:
    """`hash_names`, for a column with few different values."""
    codes, names = pd.factorize(spell(column) if column.dtype == object else column, use_na_sentinel=False)
    return hash_names(pd.Series(names), key)[codes]


def hash_groups(rows: pd.DataFrame, group: str | None) -> Hashes:
    """Each row's group; empty if the rows have none."""
    return hash_repeats(rows[group]) if group else np.empty(0, np.uint64)


def mark(rows: pd.DataFrame, id: str, probe: int = 1024) -> Marks:
    ids = hash_names(rows[id])
    sample = np.argsort(ids)[:probe]
    columns = [column for column in rows.columns if column != id]
    first = rows.iloc[np.argsort(_digits(rows[id]), kind="stable")[:_FIRST]]
    content = np.zeros(len(rows), np.uint64)
    cells = np.empty((len(sample), len(columns)), np.uint64)
    for place, column in enumerate(columns):
        content += _hash_cells(rows[column])
        cells[:, place] = _hash_cells(_rounded(rows[column].iloc[sample]))
    return Marks(
        id=np.array(id.casefold()),
        ids=ids,
        id_cells=_hash_words(rows[id], ids) if rows[id].dtype == "str" else _hash_cells(rows[id]),
        content=content,
        columns=np.array([name.casefold() for name in columns], np.str_),
        pattern=np.array([_pattern(first[column]) for column in columns], np.float64),
        probe=sample,
        cells=cells,
    )


def narrowed(table: Marks, rows: pd.DataFrame, known: Marks) -> Marks:
    """The marks of `rows`, with the columns that they have gained since `known` taken out of `content`."""
    if not len(known.columns) or not {*known.columns} <= {*table.columns, str(table.id)}:
        return table
    kept = {*known.columns, str(known.id), str(table.id)}
    gained = [_hash_cells(rows[name]) for name in rows.columns if name.casefold() not in kept]
    return replace(table, content=table.content - sum(gained, np.uint64(0)))


def same_rows(table: Marks, known: Marks) -> Positions:
    """For each row of `table`, its position in `known`, or -1."""
    found = np.full(len(table.ids), -1, np.intp)
    # What is the id in one table may be an ordinary column in the other.
    ours, theirs = (
        side.content + side.id_cells if side.id in other.columns else side.content
        for side, other in ((table, known), (known, table))
    )
    if _share_content(ours, theirs):
        found = positions(ours, theirs)
    if _share_ids(table, known):
        by_id = positions(table.ids, known.ids)
        # Where several rows hold the same values, only the id says which is which.
        found = np.where((by_id >= 0) & ((found < 0) | (theirs[by_id] == ours)), by_id, found)
    return found


def copies(table: Marks, known: Marks) -> int:
    """How many rows repeat a known one under another id, if that is far more than its own repeats explain."""
    values, counts = np.unique(table.content, return_counts=True)
    others, own = np.unique(known.content, return_counts=True)
    counts = counts[np.isin(values, others, assume_unique=True)]
    size, before = len(table.ids), len(known.ids)
    expected = (own @ (own - 1) + 6) * (size / before) ** 2  # as if three more pairs had been seen
    many = counts @ (counts - 1) > 2 * expected + size / 10
    return int(counts.sum()) - len(counts) if many and {*table.columns} == {*known.columns} else 0


def positions(values: Hashes, among: Hashes) -> Positions:
    """Where each value first stands, or -1."""
    index = pd.Index(among)
    first = np.flatnonzero(~index.duplicated())
    distinct = index if len(first) == len(index) else index[first]  # the same index keeps its hash table
    return np.append(first, -1)[distinct.get_indexer(pd.Index(values))]


def _hash_cells(column: "pd.Series[Any]") -> Hashes:
    """A number hashes alike whether it was read as one or as text. No value hashes to zero."""
    if pd.api.types.is_numeric_dtype(column):
        numbers = column.to_numpy(np.float64)
        fraction, power = np.frexp(numbers)
        rounded = np.ldexp(np.round(np.ldexp(fraction, _EXACT)), power - _EXACT)
        numbers = np.where(numbers == np.floor(numbers), numbers, rounded)
        return np.where(
            np.isnan(numbers), np.uint64(0), pd.util.hash_array((numbers + 0.0).view(np.uint64) + 1)
        )
    codes, words = pd.factorize(column if column.dtype != object else column.map(as_text))
    return np.append(_hash_words(pd.Series(words), hash_text(words)), np.uint64(0))[codes]


def _hash_words(words: "pd.Series[Any]", as_words: Hashes) -> Hashes:
    # pandas is slow to find that a word is no number.
    figures = words.where(words.str.contains(_MAYBE_NUMBER)) if words.dtype == "str" else words
    as_numbers = _hash_cells(pd.to_numeric(figures, errors="coerce"))
    return np.where((as_numbers != 0) | (words == "").to_numpy(), as_numbers, as_words)


def _rounded(column: "pd.Series[Any]") -> "pd.Series[Any]":
    if column.dtype.kind != "f":
        return column
    fraction, power = np.frexp(column.to_numpy())
    return column.where(column % 1 == 0, np.ldexp(fraction.round(_DIGITS), power))


def _digits(column: "pd.Series[Any]") -> NDArray[np.float64]:
    """The number in each cell, as in `img_17.png`, or NaN."""
    if not pd.api.types.is_numeric_dtype(column):
        digits = spell(column).str.replace(r"\D+", "", regex=True).str[-15:]
        column = digits.where(digits.str.fullmatch("[0-9]+")).astype("float64[pyarrow]")
    return column.to_numpy(np.float64, na_value=np.nan)


def _pattern(column: "pd.Series[Any]") -> float:
    """How well earlier rows foretell a cell: nearly 1 for blocks, cycles, counters and constants."""

    def repeats(values: np.ndarray) -> float:
        lags = np.flatnonzero(values[: len(values) // 2] == values[:1])[1:_LAGS]
        return max(float(np.mean(values[lag:] == values[:-lag])) for lag in {1, *lags})

    if len(column) < 3:
        return 1.0
    with np.errstate(invalid="ignore"):
        return max(repeats(_hash_cells(column)), repeats(np.diff(_digits(column)).round(9)))


def _share_content(ours: Hashes, theirs: Hashes) -> bool:
    """Whether more rows are alike across the tables than the repeats within each would explain."""
    (values, counts), (others, other_counts) = (
        np.unique(side, return_counts=True) for side in (ours, theirs)
    )
    _, here, there = np.intersect1d(values, others, assume_unique=True, return_indices=True)
    across = counts[here] @ other_counts[there]
    repeats = counts @ (counts - 1) + other_counts @ (other_counts - 1)
    pairs = len(ours) * (len(ours) - 1) + len(theirs) * (len(theirs) - 1)
    chance = repeats / max(pairs, 1) * len(ours) * len(theirs)
    return bool(across > 2 * chance + 4 * np.sqrt(chance))


def _share_ids(table: Marks, known: Marks) -> bool:
    """Whether an id means one row in both. Files that both count from 0 agree only in their patterns."""
    there = positions(table.ids[table.probe], known.ids[known.probe])
    here = np.flatnonzero(there >= 0)
    _, ours, theirs = np.intersect1d(table.columns, known.columns, return_indices=True)
    if not len(here):
        return False
    if not len(ours):
        return not (len(table.columns) and len(known.columns))
    agree = (table.cells[np.ix_(here, ours)] == known.cells[np.ix_(there[here], theirs)]).mean(axis=0)
    chance = np.maximum(table.pattern[ours], known.pattern[theirs])
    # Hoeffding's inequality: unrelated columns pass this less than once in a million.
    needed = chance + np.sqrt(7 / len(here))
    if (agree > needed).any():
        return True
    telling = chance < _AGREEMENT
    return bool((agree[telling if telling.any() else slice(None)] >= _AGREEMENT).mean() > 0.5)
