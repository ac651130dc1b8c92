"""One candidate against another on the judge's open and guard rows. Nothing is scored until asked for."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from governor.gate.bench import Bench
from governor.gate.measured import Measured
from governor.record.entries import Proposal
from governor.record.state import Place, State
from governor.stats import steering, tactics
from governor.stats.paired import Estimate, Floats, Sample, gain, spread_of
from governor.stats.power import Spread

FIRST = range(1)
REPEATS = range(1, 3)
"""A first run that earned a second look was probably lucky, so only the repeats count."""
LEAD_RUNS = 4
"""A lead gets one more, so that the design of its sealed test sees three."""
MOST_FREEDOM = 12
"""The estimate of seed noise never counts as more runs than this, so that it follows the search."""


@dataclass(frozen=True)
class Comparison:
    bench: Bench
    new: Measured
    old: Measured
    runs: range = FIRST
    _samples: dict[str, Sample] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, bench: Bench, new: Place | Proposal, old: Place) -> "Comparison":
        """On the runs that the new side won its place with."""
        runs = REPEATS if isinstance(new, Place) and new.runs > 1 else FIRST
        return cls(bench, bench.of(new.candidate), bench.of(old.candidate), runs)

    def against(self, other: Place) -> "Comparison":
        old = self.bench.of(other.candidate)
        return self if old is self.old else replace(self, old=old)

    def on(self, runs: range) -> "Comparison":
        """On other runs, which are trained now."""
        tasks = [(side, run) for side in (self.old, self.new) for run in runs]
        self.bench.in_parallel(lambda task: self._scores(task[0], "pilot", task[1]), tasks)
        return replace(self, runs=runs)

    def sample(self, view: str) -> Sample:
        if view not in self._samples:
            self._samples[view] = self.bench.sample(self.bench.judge, self.new, self.old, view, self.runs)
        return self._samples[view]

    def gain(self, view: str) -> Estimate:
        found = self._gain(view)
        if math.isinf(found.se):  # a subgroup of one unit: it could be off by as much as scores differ
            return Estimate(found.mean, float(np.ptp([self.sample(view).new, self.sample(view).old])))
        return found

    def spread(self, view: str) -> Spread:
        def work() -> Spread:
            return spread_of(self.sample(view), self.bench.judge.question, self._gain(view))

        return self.new.once(self.old, ("spread", view, self.runs), work)

    def disagrees(self) -> bool:
        return tactics.disagree(self.gain("open"), self.gain("guard"))

    def sketch(self) -> Floats:
        return steering.sketch(self.sample("pilot"), self.bench.judge.question)

    def head_start(self) -> float:
        """How much better the old side's first run was than its repeats."""
        first, *repeats = (self._scores(self.old, "pilot", run).mean() for run in (*FIRST, *REPEATS))
        return float(first - np.mean(repeats))

    def _gain(self, view: str) -> Estimate:
        name, question = ("gain", view, self.runs), self.bench.judge.question
        return self.new.once(self.old, name, lambda: gain(self.sample(view), question))

    def _scores(self, side: Measured, view: str, run: int) -> Floats:
        return side.scores(self.bench.judge.checker, view, run)


class SeedNoise:
    """How much a measured gain varies from one seed to the next, on the open rows or on the pilot."""

    def __init__(self, state: State) -> None:
        self._memory: dict[str, float] = state.memory["seeds"]

    @property
    def known(self) -> bool:
        return bool(self._memory)

    def add(self, pair: Comparison) -> None:
        """Learn from a repeated pair. Against itself, a candidate stands in for two unrelated ones."""
        memory, freedom = self._memory, len(pair.runs) - 1
        memory["freedom"] = min(memory.get("freedom", 0) + freedom, MOST_FREEDOM)
        for view in ("open", "pilot"):
            sample, before = pair.sample(view), memory.get(view, 0.0)
            gains = 2**0.5 * sample.new if pair.new is pair.old else sample.new - sample.old
            variance = float(gains.mean(axis=1).var(ddof=1))
            memory[view] = before + (variance - before) * freedom / memory["freedom"]

    def sd(self, view: str) -> float:
        return math.sqrt(self._memory.get(view, 0.0))

    def of_one(self, pair: Comparison) -> float:
        """The variance that seeds add to one side's score."""
        return self.sd("pilot") ** 2 / 2 / len(pair.runs)

    def widen(self, gain: Estimate, view: str, runs: int = 1) -> Estimate:
        return Estimate(gain.mean, math.hypot(gain.se, self.sd(view) / math.sqrt(runs)))

    def spread(self, pair: Comparison, view: str) -> Spread:
        seed_sd = self.sd("pilot" if view == "pilot" else "open")
        return replace(pair.spread(view), seed_sd=seed_sd)
