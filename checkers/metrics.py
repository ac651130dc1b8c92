"""Built-in judges: a score for each item from its truth and its prediction, with no code of the user's."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from governor.checkers.cells import as_text, spell
from governor.checkers.sheet import brief, listed
from governor.errors import DataError
from governor.log import warn
from governor.policies.schema import Metric, Policy
from governor.policies.values import ANY_TRUTH, label

PREDICTION, PROBABILITY = "prediction", "probability"
LEAST_PROBABILITY = 1e-15
"""Log loss takes a smaller one for this, so that one certain mistake is costly and not infinite."""
ROUNDING = 0.02
"""How far from 1 a row's probabilities may add up. They are rescaled, so rounding up gains nothing."""


def score(metric: Metric, truth: "pd.Series[Any]", predictions: pd.DataFrame) -> NDArray[np.float64]:
    """Rows are in the same order on both sides. An unusable prediction is a `DataError`, never a score."""
    if metric.power:
        with np.errstate(over="ignore"):  # the gate refuses an infinite score
            return np.abs(errors(truth, predictions)) ** metric.power
    truths = labels(truth)
    if metric.kind == "log_loss":
        beliefs = probabilities(predictions)
        if beliefs is None:
            raise DataError(f"log loss needs the column `{PROBABILITY}`, or `{PROBABILITY}_CLASS` for each")
        if not np.isin(truths, beliefs.columns).any():
            raise DataError(f"its classes, {listed(beliefs.columns)}, are not those of {metric.truth!r}")
        given = (beliefs.to_numpy() * (beliefs.columns.to_numpy() == truths[:, None])).sum(axis=1)
        return np.asarray(-np.log(np.maximum(given, LEAST_PROBABILITY)))
    chosen = actions(predictions)
    if metric.kind == "costs":
        return cost_of(cost_matrix(metric.costs, set(truths)), chosen, truths)
    if set(truths) <= {"0", "1"} and any(re.match(r"0\.\d+$", each) for each in set(chosen)):
        raise DataError(f"accuracy needs a class in `{PREDICTION}`, and it holds probabilities")
    return np.asarray(chosen == truths, np.float64)


def errors(truth: "pd.Series[Any]", predictions: pd.DataFrame) -> NDArray[np.float64]:
    return _numbers(column(predictions, PREDICTION)) - truth.to_numpy(np.float64)


def actions(predictions: pd.DataFrame) -> NDArray[np.object_]:
    return labels(column(predictions, PREDICTION))


def labels(values: Iterable[Any]) -> NDArray[np.object_]:
    column = values if isinstance(values, pd.Series) else pd.Series(list(values), dtype=object)
    codes, distinct = pd.factorize(spell(column) if column.dtype == object else column, use_na_sentinel=False)
    found = np.array([label(as_text(value)) for value in distinct], object)[codes]
    if blank := (found == "").sum():
        raise DataError(f"{blank:,} of {len(found):,} values are blank or NaN")
    return found


def probabilities(table: pd.DataFrame) -> pd.DataFrame | None:
    """A column for each class, from `probability` (that of class 1) or from `probability_CLASS`."""
    prefix = f"{PROBABILITY}_"
    names = {label(name[len(prefix) :]): name for name in table.columns if name.lower().startswith(prefix)}
    if any(name.lower() == PROBABILITY for name in table.columns):
        chance = _numbers(column(table, PROBABILITY))
        found = pd.DataFrame({"0": 1 - chance, "1": chance})
    elif names:
        found = pd.DataFrame({each: _numbers(table[name]) for each, name in names.items()})
    else:
        return None
    if outside := ((found < 0) | (found > 1)).any(axis=1).sum():
        raise DataError(f"{outside:,} rows have a probability outside 0 to 1")
    totals = found.sum(axis=1)
    if off := (abs(totals - 1) > ROUNDING).sum():
        raise DataError(f"the probabilities of {off:,} rows do not add up to 1; give a column for each class")
    return found.div(totals, axis=0)


def cost_matrix(costs: Mapping[str, Mapping[str, float]], classes: Iterable[str]) -> pd.DataFrame:
    """A row for each action and a column for each class."""
    classes = list(classes)
    rows = {action: [row.get(each, row.get(ANY_TRUTH)) for each in classes] for action, row in costs.items()}
    matrix = pd.DataFrame.from_dict(rows, "index", np.dtype(float), classes)
    if matrix.isna().any(axis=None):
        known = dict.fromkeys(each for row in costs.values() for each in row if each != ANY_TRUTH)
        raise DataError(f"there is a class with no cost; the costs are for {listed(known, 20)}")
    return matrix


def cost_of(
    matrix: pd.DataFrame, actions: NDArray[np.object_], truths: NDArray[np.object_]
) -> NDArray[np.float64]:
    rows, columns = matrix.index.get_indexer(pd.Index(actions)), matrix.columns.get_indexer(pd.Index(truths))
    if (unknown := rows < 0).any():
        raise DataError(
            f"{unknown.sum():,} predictions, such as {brief(actions[unknown][0])}, "
            f"are not among the actions {listed(matrix.index, 20)}"
        )
    return np.asarray(matrix.to_numpy()[rows, columns])


def check_truth(policy: Policy, name: str, rows: pd.DataFrame) -> None:
    """Before any training, since a fault found on sealed rows would cost a stake. No cell is shown."""
    if not (metric := policy.checkers[name].metric):
        return
    try:
        if metric.power:
            _numbers(rows[metric.truth])
        else:
            classes = set(labels(rows[metric.truth]))
            cost_matrix(metric.costs, classes)
            # Beside "*", a misspelt class would silently get the cost of any other.
            if absent := {each for row in metric.costs.values() for each in row} - classes - {ANY_TRUTH}:
                warn("No row has a class that the costs name", checker=name, classes=listed(sorted(absent)))
    except DataError as error:
        raise policy.error(f"checkers.{name}.metric.truth", str(error)) from None


def column(table: pd.DataFrame, name: str) -> "pd.Series[Any]":
    for each in table.columns:
        if each.lower() == name:
            return table[each]
    raise DataError(f"there is no column `{name}`, only {listed(table.columns, 20)}")


def _numbers(values: "pd.Series[Any]") -> NDArray[np.float64]:
    found = np.asarray(
        values if values.dtype.kind in "biuf" else pd.to_numeric(values.map(as_text), "coerce"), float
    )
    if bad := (~np.isfinite(found)).sum():
        raise DataError(f"{bad:,} values of {values.name!r} are blank, NaN, infinite or not numbers")
    return found
