"""Scores or predictions on their way back from a step, matched to its items."""

import re
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from governor.checkers import cells
from governor.checkers.scores import read_scores
from governor.checkers.tables import read_sheet, read_table
from governor.errors import DataError, RunError

Ids: TypeAlias = "pd.Index[str]"


def match_scores(path: Path, key: str, id_column: str, ids: Ids) -> NDArray[np.float64]:
    """The score of each item, in order. Nothing is dropped, and nothing counts as zero."""
    try:
        scores = _read(path, id_column)
    except DataError as error:
        other = path.suffix == ".jsonl" and "not valid JSON" in str(error)
        hint = " If it writes another format, say so: `format: csv`" * other
        raise RunError(f"{key}: {error}{hint}") from None
    demand = f"{key} must give a score"
    scores.index = _match_ids(
        scores.index, ids, demand, unusable=~np.isfinite(scores.to_numpy()), epochs=True
    )
    if len(scores) > len(ids):
        scores = scores.groupby(level=0).mean()
    return np.array(scores.reindex(ids).to_numpy(), np.float64)


def match_predictions(path: Path, key: str, id_column: str, ids: Ids) -> pd.DataFrame:
    """Exactly one row for each item, in order."""
    try:
        table = read_table(path, text=[id_column])
    except DataError as error:
        form = f"a table with {id_column!r} and the prediction, in the format that `metric.format` names"
        raise RunError(f"{key} must write {form}: {str(error).replace(str(path), path.name)}") from None
    table.index = _match_ids(pd.Index(table.pop(id_column)), ids, f"{key} must give one prediction")
    return table.reindex(ids).reset_index(drop=True)


def _match_ids(
    given: Ids,
    ids: Ids,
    demand: str,
    *,
    unusable: NDArray[np.bool_] | None = None,
    epochs: bool = False,
) -> Ids:
    """The ids given, spelled as the items' are. With `epochs`, all may be there several times."""
    if given.equals(ids) and (unusable is None or not unusable.any()):
        return given
    if (ids.get_indexer(given) < 0).any():
        # pandas reads the id "007" as 7. That does no harm while no two ids fall together.
        spelled = {re.sub(r"^0+(?=\d+$)", "", each): each for each in ids.tolist()}
        if len(spelled) == len(ids):
            given = pd.Index([spelled.get(each, each) for each in given], dtype=str)
    counts = given.value_counts()
    faults = {
        "missing": ids[counts.index.get_indexer(ids) < 0],
        "not among the items": counts.index[ids.get_indexer(counts.index) < 0],
        "repeated": counts.index[counts > (counts.min() if epochs else 1)],
        "NaN, infinite or blank": given[:0] if unusable is None else given[unusable].unique(),
    }
    found = [
        f"{len(bad):,} {fault} (such as id {bad[0][:80]!r})" for fault, bad in faults.items() if len(bad)
    ]
    if found:
        raise RunError(f"{demand} for each of the {len(ids):,} items: {'; '.join(found)}")
    return given


def _read(path: Path, id_column: str) -> "pd.Series[float]":
    if not path.stat().st_size:
        return pd.Series(np.empty(0), pd.Index([], dtype=str))
    sheet = read_sheet(path, [id_column, "score"])
    if sheet.metrics:
        return read_scores(path, id=id_column)
    ids = cells.texts(sheet, sheet.require(id_column))
    return pd.Series(cells.numbers(sheet, sheet.require("score")), ids.to_pandas())
