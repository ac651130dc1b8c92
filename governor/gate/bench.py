"""Where candidates are trained and scored, and their scores checked and kept."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import TypeVar

import numpy as np

from governor.candidate import Candidate
from governor.checkers.evaluator import Evaluator
from governor.checkers.items import Batch
from governor.checkers.supervision import Lookout
from governor.errors import RunError
from governor.gate.books import START_RUNS
from governor.gate.campaign import Campaign
from governor.gate.checks import Check, direction, guardrail_checks, judge_check
from governor.gate.holdouts import Holdout
from governor.gate.measured import Measured
from governor.record.entries import PROMOTE
from governor.record.state import State
from governor.stats.paired import Floats, Sample
from governor.stats.significance import Test, design

Task = TypeVar("Task")
Result = TypeVar("Result")

LARGEST_SCORE = 1e100
"""Its square, summed over any holdout, is still a number."""
_NOISE_RATIO = 4


def search_seed(campaign: Campaign, run: int) -> int:
    """Every candidate gets the same search seeds, which pairs away some of their noise."""
    return campaign.home.seed("search", campaign.policy.name, run)


class Bench:
    def __init__(self, campaign: Campaign, evaluator: Evaluator, holdouts: dict[str, Holdout]) -> None:
        self._campaign, self._shelf = campaign, campaign.shelf
        self.policy, self.home, self.journal = campaign.policy, campaign.home, campaign.journal
        self.evaluator, self.holdouts = evaluator, holdouts
        self.judge, self.guardrails = judge_check(self.policy), guardrail_checks(self.policy)
        self.claim = campaign.claim
        self._parallel = self.policy.train.parallel if self.policy.train else 1
        self._measured: dict[str, Measured] = {}
        self._lock = threading.Lock()
        self._new_runs: set[tuple[str, int]] = set()  # a run that the machine lost is not counted twice

    def seed(self, run: int) -> int:
        return search_seed(self._campaign, run)

    def of(self, candidate: Candidate) -> Measured:
        if known := self._measured.get(candidate.key):
            return known
        # Read outside the lock, which `save` asks for while it holds the journal.
        measured = Measured(self, candidate, self._shelf.get(candidate.key))
        with self._lock:
            return self._measured.setdefault(candidate.key, measured)

    def sample(self, check: Check, new: Measured, old: Measured, view: str, runs: range = range(1)) -> Sample:
        """Both sides on a view of the rows, under some of the search's seeds."""
        sides = (side.lines(check.checker, view, runs) for side in (new, old))
        return check.sample(self.holdouts[check.checker].views[view], *sides)

    def design(self, check: Check, new: Measured, old: Measured, runs: range, seeds: int) -> Test:
        """The test that the pilot calls for. Its units and its level are still to be set."""

        def work() -> Test:
            pilot = self.sample(check, new, old, "pilot", runs)
            return design(pilot, check.question, seeds=seeds, units=0, level=0)

        return new.once(old, ("design", check, runs, seeds), work)

    def train(self, candidate: Candidate, seed: int) -> None:
        with self._lock:
            self._new_runs.add((candidate.key, seed))
        self.evaluator.train(candidate, seed)

    def score(self, candidate: Candidate, seed: int, name: str, batch: Batch, *, secret: bool) -> Floats:
        """A finite score for every row, higher being better, or a `RunError`."""
        if not len(batch):
            return np.empty(0)
        try:
            return self._checked(
                name, batch, self.evaluator.score(candidate, seed, name, batch.rows, secret=secret)
            )
        except RunError:
            if not secret:
                raise
        raise RunError(
            f"checker {name} failed or gave unusable scores on rows that are not open; details are withheld"
        )

    def lookout(self) -> Lookout | None:
        """The rows that a supervised run's checkpoints are scored on: open ones, and no others."""
        if not (rules := self.policy.train and self.policy.train.supervise):
            return None
        name = rules.checker or self.judge.checker
        opened = self.holdouts[name].views["open"]
        batch, sign = opened.where(opened.ranks < rules.items), direction(self.policy.checkers[name])
        seeds = [self.seed(run) for run in range(START_RUNS)]
        return Lookout(rules, name, sign, batch, partial(self._checked, name, batch), seeds)

    def in_parallel(self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
        if self._parallel == 1:
            return [work(task) for task in tasks]
        pool = ThreadPoolExecutor(self._parallel)
        try:
            return list(pool.map(work, tasks))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def save(self, state: State, id: str | None = None) -> None:
        """Keep what is new about the candidates that hold a place. Call it in the transaction of `id`."""
        # Another proposal's runs count when it is decided: after an interruption, they are asked for again.
        others = (each for each in self.journal.undecided() if each.id != id)
        later = {each.candidate.key for each in others if each.proposer != PROMOTE}
        with self._lock:
            counted = {run for run in self._new_runs if run[0] not in later}
            state.runs += len(counted)
            self._new_runs -= counted
            measured = list(self._measured.values())
        for each in measured:
            if each.unsaved and state.holds(each.candidate):
                self._shelf.put(each.candidate.key, each.take_unsaved())

    def prune(self, state: State) -> None:
        """Delete the models and scores of dropped candidates. After a kill, the next decision does it."""
        gone = [candidate for candidate in state.dropped if not state.holds(candidate)]
        for candidate in gone:
            self.evaluator.prune(candidate)
            self.prune_checkpoint(candidate, state)
            with self._lock:
                self._measured.pop(candidate.key, None)
        in_use = {place.id for place in (state.lineage[0], state.champion, *state.leads.values())}
        with self._lock:  # an earlier champion's scores stay on the shelf
            for place in state.lineage[-2:-1]:
                if place.id not in in_use:
                    self._measured.pop(place.candidate.key, None)
        state.dropped = []
        with self.journal.transaction(flush=False):
            for candidate in gone:
                self._shelf.drop(candidate.key)
            self._shelf.sweep()
            self.journal.save(state)

    def prune_checkpoint(self, candidate: Candidate, state: State) -> None:
        if candidate.model:
            users = [*state.held, *(each.candidate for each in self.journal.undecided())]
            if all(user.model != candidate.model for user in users):
                self._campaign.store.remove(candidate.model)

    def outdated(self, candidate: Candidate) -> bool:
        """Whether its scores now differ from those kept, by more than one call's do from the next's."""
        name = self.judge.checker
        batch, kept = self.holdouts[name].views["glance"], self.of(candidate).scores(name, "glance")
        with suppress(RunError):
            now = self.score(candidate, self.seed(0), name, batch, secret=False)
            if not np.allclose(now, kept, atol=0):
                again = self.score(candidate, self.seed(0), name, batch, secret=False)
                return bool(np.abs(now - kept).sum() > _NOISE_RATIO * np.abs(now - again).sum())
        return False

    def _checked(self, name: str, batch: Batch, scores: Floats) -> Floats:
        checker = self.policy.checkers[name]
        if scores.shape != (len(batch),):
            raise RunError(
                f"checker {name} gave {scores.size} scores for {len(batch)} items; "
                "it must give a list with one for each"
            )
        least, most = scores.min(), scores.max()
        if not (np.isfinite(least) and np.isfinite(most)):
            raise RunError(
                f"checker {name} gave NaN or infinity "
                f"for {np.sum(~np.isfinite(scores))} of {len(batch)} items"
            )
        if not checker.clip and max(-least, most) > LARGEST_SCORE:
            raise RunError(f"checker {name} gave scores beyond {LARGEST_SCORE:g} in size")
        if checker.range:
            low, high = checker.range
            if checker.clip:
                scores = np.clip(scores, low, high)
            elif least < low or most > high:
                outside = np.sum((scores < low) | (scores > high))
                raise RunError(
                    f"checker {name} gave {outside} scores outside its range; "
                    "widen `range` or set `clip: true`"
                )
        return scores if direction(checker) > 0 else -scores
