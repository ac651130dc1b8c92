"""Every gain that the search shows is made here, of open figures and Thresholdout's answers."""

import math
from dataclasses import asdict, replace

import numpy as np

from governor.gate.bench import Bench
from governor.gate.checks import direction
from governor.gate.comparison import Comparison, SeedNoise
from governor.gate.reach import Reach
from governor.record.entries import Evidence, Forecast
from governor.record.state import State
from governor.stats import thresholdout
from governor.stats.curse import worst_case
from governor.stats.paired import Estimate
from governor.stats.tactics import shrunk

Z95 = 1.96


class Reporter:
    """For one proposal. `purpose` keeps its noise apart from that of other questions about the same one."""

    def __init__(self, bench: Bench, state: State, id: str, purpose: str = "") -> None:
        self._bench, self._state, self._guard = bench, state, bench.policy.governor.guard
        self._attempts = bench.journal.attempts(id)
        self._rng = np.random.default_rng(bench.home.seed("guard", bench.policy.name, id, purpose))

    def start(self) -> None:
        self._save(
            thresholdout.start(self._guard.budget, self._guard.threshold, self._guard.noise, self._rng)
        )

    def dropped(self, pair: Comparison, view: str) -> Evidence:
        """For a candidate that got no further than these open rows."""
        return self._evidence(pair, view, pair.gain(view).mean, self._from_open_rows(pair, view))

    def weighed(self, pair: Comparison, believed: Estimate) -> tuple[Evidence, bool]:
        """The evidence, and whether the guard rows disagreed with the open rows."""
        opened, guard = pair.gain("open"), pair.gain("guard")
        answer = self._ask(opened.mean, guard.mean, math.hypot(opened.se, guard.se))
        return self._evidence(pair, "open", answer.value, self.corrected(pair, believed)), answer.from_guard

    def corrected(self, pair: Comparison, believed: Estimate) -> Forecast:
        """The open gain, shrunk, unless the search's belief is a threshold away: then that, with noise."""
        if not self._state.guard_left:
            return self._from_open_rows(pair, "open")
        opened = pair.gain("open")
        answer = self._ask(shrunk(opened), believed.mean, believed.se)
        # The width too comes from open rows: their error, as it would be with the guard rows added.
        share = pair.sample("open").new.size / pair.sample("pilot").new.size
        pooled = Estimate(answer.value, opened.se * math.sqrt(share))
        se = SeedNoise(self._state).widen(pooled, "open", len(pair.runs)).se
        slack = 2 * self._guard.noise**2 if answer.from_guard else self._guard.threshold**2 / 3
        half = Z95 * se * math.sqrt(1 + slack) or abs(answer.value - opened.mean)
        return Forecast(gain=answer.value, low=answer.value - half, high=answer.value + half)

    def runs_needed(self, pair: Comparison) -> str:
        """Where the seeds hide the answer, what it would take to see it."""
        opened, seeds, rules = pair.gain("open"), SeedNoise(self._state), self._bench.policy.governor
        if seeds.sd("open") <= opened.se or not 0 < abs(opened.mean) < 3 * seeds.sd("open"):
            return ""
        reach = replace(Reach.from_json(self._state.reach), spread=seeds.spread(pair, "open"))
        gain = opened.mean if opened.mean > 0 else min(-opened.mean, seeds.sd("open"))
        remedy = replace(reach, seeds=rules.seeds, method="t").remedy(gain, rules.alpha, rules.alpha)
        return f" Reruns vary by {seeds.sd('open'):.2g}. {remedy}"

    def _from_open_rows(self, pair: Comparison, view: str) -> Forecast:
        seen = SeedNoise(self._state).widen(pair.gain(view), "open", len(pair.runs))
        low = seen.mean - Z95 * seen.se - worst_case(seen.se, self._attempts)
        return Forecast(gain=shrunk(seen), low=low, high=seen.mean + Z95 * seen.se)

    def _evidence(self, pair: Comparison, view: str, reported: float, corrected: Forecast) -> Evidence:
        raw, scores = pair.gain(view), pair.sample(view).new
        return Evidence(
            items=scores.shape[1],
            attempts=self._attempts,
            score=direction(self._bench.policy.checkers[self._bench.judge.checker]) * scores.mean(),
            raw_gain=raw.mean,
            standard_error=raw.se,
            worst_case=worst_case(raw.se, self._attempts),
            reported_gain=reported,
            corrected=corrected,
            over_start=pair.against(self._state.lineage[0]).gain(view).mean,
        )

    def _ask(self, opened: float, hidden: float, se: float) -> thresholdout.Answer:
        guard, before = self._guard, thresholdout.State(**self._state.memory["guard"])
        answer = thresholdout.step(
            before, opened, hidden, se, threshold=guard.threshold, noise=guard.noise, rng=self._rng
        )
        self._save(answer.state)
        return answer

    def _save(self, guard: thresholdout.State) -> None:
        self._state.memory["guard"], self._state.guard_left = asdict(guard), guard.budget
