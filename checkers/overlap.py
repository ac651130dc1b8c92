"""Finding what the declared training data shares with a checker. Facts outrank the declared rank."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from governor.checkers.cells import spell
from governor.checkers.identity import mark, same_rows
from governor.checkers.tables import read_sheet, read_table
from governor.errors import DataError
from governor.log import warn
from governor.policies.schema import Checker, Policy
from governor.runner.folders import walk
from governor.runner.paths import training_data

_TABLES = {".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx"}
_NAMED = 5


def find_overlap(policy: Policy, checker: Checker, rows: pd.DataFrame) -> str | None:
    """The first overlap, in words. What it names is in the training data, so it is no secret."""
    for path in _tables(policy):
        try:
            training = _read(path, checker, rows)
        except DataError as error:
            warn("Training data could not be checked for overlap", cause=str(error))
            continue
        if checker.group and checker.group in training:
            shared = set(spell(rows[checker.group])) & set(spell(training[checker.group]))
            if shared:
                return _describe(path, f"value(s) of {checker.group}", sorted(shared))
        if len(shared_ids := _shared_rows(rows, training, checker.id)):
            return _describe(path, f"row(s), by {checker.id}", sorted(shared_ids))
    return None


def _tables(policy: Policy) -> Iterator[Path]:
    for path in training_data(policy):
        if path.is_dir():
            yield from sorted(filter(_is_table, walk(path)))
        elif _is_table(path) or path.suffix == ".json":
            yield path


def _is_table(path: Path) -> bool:
    return any(suffix.lower() in _TABLES for suffix in path.suffixes) and path.is_file()


def _read(path: Path, checker: Checker, rows: pd.DataFrame) -> pd.DataFrame:
    """The columns that the checker has too, under the checker's spelling."""
    present = {name.strip().casefold() for name in read_sheet(path, list(rows.columns)).columns}
    shared = [name for name in rows.columns if name.strip().casefold() in present]
    names = [name for name in shared if name in (checker.id, checker.group)]
    return read_table(path, names=names, columns=shared)[shared]


def _shared_rows(rows: pd.DataFrame, training: pd.DataFrame, id: str) -> "pd.Series[str]":
    if training.columns.empty:
        return rows[id][:0]
    if id not in training:
        training = training.assign(**{id: ""})
    everything = len(rows) + len(training)
    found = same_rows(mark(rows[training.columns], id, everything), mark(training, id, everything))
    return spell(rows[id][found >= 0])


def _describe(path: Path, what: str, names: list[str]) -> str:
    shown = ", ".join(names[:_NAMED]) + (", ..." if len(names) > _NAMED else "")
    return f"overlaps the training data {path.name} in {len(names)} {what}: {shown}"
