"""One candidate's scores on open and guard rows: computed when first asked for, and once."""

import threading
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from governor.candidate import Candidate
from governor.gate.checks import direction
from governor.gate.holdouts import PIECES
from governor.stats.paired import Floats

if TYPE_CHECKING:
    from governor.gate.bench import Bench

Figure = TypeVar("Figure")


class Measured:
    """Its scores outlast pruning for as long as a run in progress holds this object."""

    def __init__(self, bench: "Bench", candidate: Candidate, saved: dict[str, bytes]) -> None:
        self.candidate = candidate
        self.unsaved: dict[str, Floats] = {}
        self._bench, self._saved = bench, saved
        self._trained = {int(name.partition("/")[0]) for name in saved}
        self._locks: dict[int, threading.RLock] = {}
        # One array for each checker and run, filled piece by piece, so that a view of it costs no copy.
        self._lines: dict[tuple[str, int], Floats] = {}
        self._filled: set[str] = set()
        self._figures = WeakKeyDictionary[Measured, dict[Hashable, Any]]()

    def scores(self, checker: str, view: str, run: int = 0) -> Floats:
        """Read-only."""
        holdout = self._bench.holdouts[checker]
        with self._locks.setdefault(run, threading.RLock()):
            if (checker, run) not in self._lines:
                self._lines[checker, run] = np.empty(holdout.rows_of(PIECES["pilot"]).stop)
            for piece in PIECES[view]:
                self._fill(checker, piece, run)
        scores = self._lines[checker, run][holdout.rows_of(PIECES[view])]
        scores.flags.writeable = False
        return scores

    def train(self, run: int = 0) -> None:
        with self._locks.setdefault(run, threading.RLock()):
            if run not in self._trained:
                self._bench.train(self.candidate, self._bench.seed(run))
                self._trained.add(run)

    def lines(self, checker: str, view: str, runs: range) -> Floats:
        """Of shape (runs, rows)."""
        lines = [self.scores(checker, view, run) for run in runs]
        return lines[0][None] if len(lines) == 1 else np.array(lines)

    def once(self, other: "Measured", name: Hashable, work: Callable[[], Figure]) -> Figure:
        """A figure that depends on the two candidates' scores alone. It is forgotten with either."""
        figures = self._figures.setdefault(other, {})
        if name not in figures:
            figures[name] = work()
        figure: Figure = figures[name]
        return figure

    def take_unsaved(self) -> dict[str, memoryview]:
        taken = [self.unsaved.popitem() for _ in range(len(self.unsaved))]
        return {name: _pack(scores, self._sign(name)) for name, scores in taken}

    def _sign(self, name: str) -> int:
        return direction(self._bench.policy.checkers[name.split("/", 2)[2]])

    def _fill(self, checker: str, piece: int, run: int) -> None:
        if (name := f"{run}/{piece}/{checker}") in self._filled:
            return
        bench, holdout = self._bench, self._bench.holdouts[checker]
        scores = self._lines[checker, run][holdout.rows_of([piece])]
        if name in self._saved:
            scores[:] = _unpack(self._saved.pop(name), len(scores), self._sign(name))
        else:
            self.train(run)
            seed, secret = bench.seed(run), piece in PIECES["guard"]
            scores[:] = bench.score(self.candidate, seed, checker, holdout.pieces[piece], secret=secret)
            self.unsaved[name] = scores
        self._filled.add(name)


def _pack(scores: Floats, sign: int) -> memoryview:
    """Pass/fail scores take a bit each."""
    passed = scores == sign
    if (passed | (scores == 0)).all():
        return np.packbits(passed).data
    return scores.astype("<f8", copy=False).data


def _unpack(data: bytes, count: int, sign: int) -> Floats:
    if len(data) == (count + 7) // 8:
        return np.unpackbits(np.frombuffer(data, np.uint8), count=count).astype(np.float64) * sign
    return np.frombuffer(data, "<f8")
