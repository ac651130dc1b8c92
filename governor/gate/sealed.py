"""The sealed stage. All of its work is fixed before the stake, and one bit comes out."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from governor.checkers.items import Batch
from governor.errors import GovernorError
from governor.gate import batching
from governor.gate.bench import Bench
from governor.gate.checks import Check, standing
from governor.gate.holdouts import PIECES
from governor.gate.measured import Measured
from governor.record.entries import Decision
from governor.record.state import Place, State, Trial
from governor.stats import sequential
from governor.stats.paired import Floats, Sample, count_units, gain
from governor.stats.power import Method
from governor.stats.significance import Test, design, method_for

CHUNKS = 24
"""The units of a test whose scores depend on their batch."""
_TELLING = 400


@dataclass(frozen=True)
class Exam:
    """A lead against the champion and, for guardrails, the first champion."""

    bench: Bench
    lead: Place
    champion: Place
    first: Place
    seeds: list[int]

    @classmethod
    def of(cls, bench: Bench, state: State) -> "Exam":
        return cls(
            bench, state.lead, state.champion, state.lineage[0], cls.secret_seeds(bench, state, state.lead)
        )

    @classmethod
    def resume(cls, bench: Bench, trial: Trial) -> "Exam":
        return cls(bench, trial.lead, trial.champion, trial.first, trial.seeds)

    @staticmethod
    def secret_seeds(bench: Bench, state: State, place: Place) -> list[int]:
        """New for each test, since a training run can leak its seed.

        A second try at preparing the same test gets the same ones, or a recipe that sometimes
        diverges would be judged on its good runs alone.
        """
        test = (bench.policy.name, place.candidate.key, len(state.lineage), state.reset_at, state.adopted_at)
        return [bench.home.seed("sealed", *test, run) for run in range(bench.policy.governor.seeds)]

    def trial(self, decision: Decision, share: float) -> Trial:
        return Trial(
            decision=decision,
            share=share,
            lead=self.lead,
            champion=self.champion,
            first=self.first,
            seeds=self.seeds,
        )

    @property
    def checks(self) -> list[Check]:
        return [self.bench.judge, *standing(self.bench.guardrails, self.champion, self.first)]

    @property
    def places(self) -> list[Place]:
        return [self.lead, *{check.against: self._rival(check) for check in self.checks}.values()]

    @property
    def repeats(self) -> int:
        return 1 if all(place.steady for place in self.places) else len(self.seeds)

    @property
    def fresh(self) -> bool:
        """Whether the test reads no row that a test could read again."""
        holdouts = [self.bench.holdouts[check.checker] for check in self.checks]
        return all(holdout.draw or not holdout.ledger for holdout in holdouts)

    def prepare(self) -> None:
        """Train, and learn from open rows how each side has to be tested. A failure here spends nothing."""
        bench = self.bench
        for place in self.places:
            if bench.claim == "model" or place.candidate.model:
                place.steady = True
        runs = [(place.candidate, seed) for place in self.places if not place.steady for seed in self.seeds]
        bench.in_parallel(lambda run: bench.train(*run), runs)
        for place in reversed(self.places):
            if place.steady is None:
                place.steady = all(self._same_under(place, seed) for seed in self.seeds)
            if place.batched is None:
                found = [batching.probe(bench, place.candidate, name) for name in self._checkers()]
                place.batched, place.ordered = map(any, zip(*found, strict=True))

    def pilot(self, check: Check) -> Sample:
        new, old, runs = self._sides(check)
        return self.bench.sample(check, new, old, "pilot", runs)

    def outline(self, check: Check, seeds: int) -> tuple[Method, int]:
        """The test's method and units, which are all that a forecast needs of it."""
        pilot, units = self._as_tested(check)
        return method_for(pilot, check.question, seeds), units

    def test(self, check: Check, level: float, seeds: int) -> Test:
        pilot, units = self._as_tested(check)
        if self.chunked:
            return design(pilot, check.question, seeds=seeds, units=units, level=level)
        return replace(self.bench.design(check, *self._sides(check), seeds), units=units, level=level)

    def prune(self) -> None:
        """The models of secret seeds are never published."""
        for place in self.places:
            self.bench.evaluator.prune(place.candidate, [self.bench.seed(run) for run in range(place.runs)])

    def sit(self, level: float) -> tuple[bool, list[dict[str, Any]]]:
        """The verdict, and figures that must stay in the home."""
        import scipy.special  # noqa: F401  (left to the p-values, its delay would show whether one was reached)

        tests = {check: self.test(check, level, self.repeats) for check in self.checks}
        figures = [figure for name in self._checkers() for figure in self._sit(name, tests)]
        return all(figure["passed"] for figure in figures), figures

    def samples(self, name: str, batch: Batch) -> dict[Check, Sample]:
        """One checker's scores on sealed rows. A failed step leaves NaN, and the rest of the work goes on."""
        batch = batch.chunked(self._chunks(batch)) if self.chunked else batch
        checks = [check for check in self.checks if check.checker == name]
        new = self._scores(self.lead, name, batch)
        rivals = {check.against: self._rival(check) for check in checks}
        old = {against: self._scores(place, name, batch) for against, place in rivals.items()}

        def on(layout: Batch) -> dict[Check, Sample]:
            return {check: check.sample(layout, new, old[check.against]) for check in checks}

        if not (self.chunked and self._ordered):
            return on(batch)
        # Rows at one position share their noise across chunks, so whichever units tell less are used.
        layouts = on(batch), on(batch.by_position())
        return {
            check: max(
                (layout[check] for layout in layouts),
                key=lambda sample: sample.new.size and sample.finite and gain(sample, check.question).se,
            )
            for check in checks
        }

    def draw(self, name: str, count: int, look: int = 0) -> Batch | None:
        holdout = self.bench.holdouts[name]
        if holdout.draw is None:
            return holdout.sealed
        for _ in range(2):
            with suppress(GovernorError):
                return holdout.draw(self.bench.home.seed("fresh items", self.seeds, name, look), count)
        return None

    def _sit(self, name: str, tests: dict[Check, Test]) -> Iterator[dict[str, Any]]:
        holdout = self.bench.holdouts[name]
        count, units = len(holdout.sealed), holdout.sealed.unit_count
        waiting = {
            check: replace(test, units=units) for check, test in tests.items() if check.checker == name
        }
        # Only on fresh items may the work depend on the scores: elsewhere its duration would be a leak.
        early = self.fresh and holdout.draw and not self.chunked
        sizes = [count * size // units for size in sequential.looks(units)] if early else [count]
        drawn: dict[Check, list[Sample]] = {check: [] for check in waiting}
        for look, size in enumerate(np.diff([0, *sizes])):
            batch = self.draw(name, int(size), look)
            if batch is None:
                yield {"check": name, "passed": False}
                return
            samples = self.samples(name, batch)
            verdicts = set()
            for check in list(waiting):
                drawn[check].append(samples[check])
                sample = _joined(drawn[check])
                p_value = tests[check].p_value(sample)
                once = "pass" if p_value <= tests[check].level else "fail"
                verdicts.add(verdict := sequential.at_look(waiting[check], sample, look) if early else once)
                if verdict != "continue":
                    del waiting[check]
                    measured = gain(sample, check.question).mean if sample.finite else None
                    figure = {"gain": measured, "p_value": p_value, "items": sample.new.shape[1]}
                    yield {"check": check.name, "passed": verdict == "pass"} | figure
            if "fail" in verdicts or not waiting:
                return

    def _scores(self, place: Place, name: str, batch: Batch) -> Floats:
        seeds = [self.bench.seed(0)] if place.steady else self.seeds
        chunks: list[np.ndarray | slice] = [slice(None)]
        if self.chunked:
            chunks = [batch.ranks == chunk for chunk in range(batch.unit_count)]
        scores = np.full((len(seeds), len(batch)), np.nan)
        # The search has seen the luck of the first positions, so guard rows fill them again.
        filler = [self.bench.holdouts[name].spare] if self._ordered and not self.chunked else []

        def fill(task: tuple[int, np.ndarray | slice]) -> None:
            line, rows = task
            scored = Batch.join([*filler, batch.where(rows)])
            for _ in range(2):
                # The cause may depend on sealed rows, so even a full disk only counts as a failure.
                with suppress(GovernorError, OSError):
                    found = self.bench.score(place.candidate, seeds[line], name, scored, secret=True)
                    scores[line, rows] = found[sum(map(len, filler)) :]
                    return

        self.bench.in_parallel(fill, [(line, rows) for line in range(len(seeds)) for rows in chunks])
        return scores

    def _same_under(self, place: Place, seed: int) -> bool:
        bench = self.bench
        for name in self._checkers():
            # Different models can score alike on a few rows, so the guard rows are spared only where
            # the open ones are many and seeds have made no difference so far.
            known = bench.of(place.candidate)
            enough = self.champion.steady and len(bench.holdouts[name].views["open"]) >= _TELLING
            for view in ("open",) if enough else ("open", "guard"):
                batches = [bench.holdouts[name].pieces[piece] for piece in PIECES[view]]
                scores = [bench.score(place.candidate, seed, name, batch, secret=True) for batch in batches]
                if not np.array_equal(np.concatenate(scores), known.scores(name, view)):
                    return False
        return True

    @property
    def chunked(self) -> bool:
        return any(place.batched for place in self.places)

    @property
    def _ordered(self) -> bool:
        return any(place.ordered for place in self.places)

    def _chunks(self, batch: Batch) -> int:
        """Where positions may be the units instead, there have to be as many of them."""
        return min(CHUNKS, math.isqrt(len(batch))) if self._ordered else CHUNKS

    def _as_tested(self, check: Check) -> tuple[Sample, int]:
        """The pilot in the units of the test, and how many of them the test will have."""
        holdout, pilot = self.bench.holdouts[check.checker], self.pilot(check)
        scale = holdout.sealed.unit_count / holdout.views["pilot"].unit_count
        # A subgroup's size among the sealed rows is judged from the others, to keep it out of the stake.
        units = round(scale * count_units(pilot))
        if not (self.chunked and units):
            return pilot, units
        ranks = pilot.grouping.ranks if pilot.grouping else np.arange(pilot.new.shape[1])
        chunks = self._chunks(holdout.sealed)
        return replace(pilot, units=ranks * chunks // units), min(units, chunks)

    def _sides(self, check: Check) -> tuple[Measured, Measured, range]:
        """With the search's runs that make the pilot. Repeats displace a first run, which may be lucky."""
        rival = self._rival(check)
        runs = min(self.lead.runs, rival.runs) if check is self.bench.judge else 1
        return self.bench.of(self.lead.candidate), self.bench.of(rival.candidate), range(1, runs) or range(1)

    def _rival(self, check: Check) -> Place:
        return self.champion if check.against == "champion" else self.first

    def _checkers(self) -> list[str]:
        return list(dict.fromkeys(check.checker for check in self.checks))


def _joined(samples: list[Sample]) -> Sample:
    if len(samples) == 1:
        return samples[0]
    units = [
        sample.units * len(samples) + draw for draw, sample in enumerate(samples) if sample.units is not None
    ]
    subgroups = [sample.subgroups for sample in samples if sample.subgroups is not None]
    return Sample(
        np.hstack([sample.new for sample in samples]),
        np.hstack([sample.old for sample in samples]),
        np.concatenate(units) if units else None,
        np.concatenate(subgroups) if subgroups else None,
    )
