"""Scores from the caller's own function, in place of the train, predict and score steps."""

import traceback
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from governor.candidate import Candidate
from governor.checkers.items import copy_rows
from governor.errors import RunError

Evaluate = Callable[[Candidate, pd.DataFrame, int], Any]


class FunctionEvaluator:
    def __init__(self, functions: Mapping[str, Evaluate]) -> None:
        self._functions = functions

    def train(self, candidate: Candidate, seed: int) -> None:
        """Training is part of the function."""

    def score(
        self, candidate: Candidate, seed: int, checker: str, items: pd.DataFrame, *, secret: bool
    ) -> NDArray[np.float64]:
        try:
            # Copies, so that a function which changes its arguments changes nothing of ours.
            scores = self._functions[checker](candidate.model_copy(deep=True), copy_rows(items), seed)
            if isinstance(scores, pd.Series) and scores.index.sort_values().equals(items.index):
                scores = scores.sort_index()
            found = np.array(scores, np.float64)
            return found[:, 0] if found.shape[1:] == (1,) else found
        except (Exception, SystemExit) as error:  # noqa: BLE001  (whatever the caller's code raises is `invalid`)
            summary = f"{type(error).__name__}: {error}".splitlines()[0]
            raise RunError(f"evaluate raised {summary}", traceback.format_exc()) from None

    def prune(self, candidate: Candidate, keep: Collection[int] = ()) -> None:
        """The caller keeps the models."""
