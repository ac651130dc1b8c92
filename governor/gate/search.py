"""The open and guard stages: which candidate leads, and when the lead is worth a stake.

docs/arena.md explains the strategy and measures it. The promise rests on none of it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from governor.errors import RunError
from governor.gate.bench import Bench
from governor.gate.books import START_RUNS
from governor.gate.comparison import LEAD_RUNS, REPEATS, Comparison, SeedNoise
from governor.gate.measured import Measured
from governor.gate.reach import Reach
from governor.gate.recall import Recall
from governor.gate.reporter import Reporter
from governor.record.entries import MAIN, Evidence, Forecast, LoopName, Proposal, Stage
from governor.record.state import Place, State
from governor.stats import power, tactics
from governor.stats.paired import Estimate, margin_of, span_of
from governor.stats.pilot import heavy_tailed
from governor.stats.power import Spread

LOOKS = ("glance", "open")
"""After each of these views of the rows, a clearly poor candidate is dropped."""


@dataclass(frozen=True)
class Weighing:
    place: Place | None
    """The new lead, if the candidate is kept."""
    reason: str
    evidence: Evidence
    stages: list[Stage]


@dataclass(frozen=True)
class Outlook:
    """The lead against the champion."""

    shown: Forecast
    """From open figures and Thresholdout's answers alone."""
    margin: float
    gain: float
    """The belief that sets the stake. It may use noisy guard figures, so it is never shown."""
    uncertainty: float
    spread: Spread
    open_spread: Spread
    """The spread that may be shown."""


class Search:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench

    def begin(self, state: State) -> None:
        """Form beliefs about champion and leads from nothing: at the start, and after an adoption."""
        bench, champion = self._bench, state.champion
        state.memory = {"recalls": {}, "seeds": {}, "shortfall": {}, "stride": 0.0}
        Reporter(bench, state, champion.id, "begin").start()
        places = (champion, *state.leads.values())
        for place in places:
            place.runs, place.memory = 1, {}
        if bench.claim == "model" or champion.candidate.model:
            return
        alone = Comparison.of(bench, champion, champion)
        if np.ptp(alone.on(range(REPEATS.stop)).sample("pilot").new, axis=0).any():
            SeedNoise(state).add(alone.on(range(1, START_RUNS)))
            for place in places:
                place.runs = START_RUNS if place.id == champion.id else 1

    def measure(self, candidate: Measured, lead: Measured) -> bool:
        """The slow part of `weigh`, which may run beside others and outside the lock. False if it is poor."""
        pair = Comparison(self._bench, candidate, lead)
        if any(tactics.clearly_poor(pair.gain(view)) for view in LOOKS):
            return False
        candidate.scores(self._bench.judge.checker, "guard")
        return True

    def repeat_early(
        self, state: State, proposal: Proposal, lead: Place, new: Measured, old: Measured
    ) -> None:
        """Make the candidate's repeats that `weigh` would ask for if the lead stayed, outside the lock."""
        if SeedNoise(state).known:
            pair = Comparison(self._bench, new, old)
            head_start = pair.head_start() if lead.runs > 1 else 0.0
            if _seeds_matter(state, pair, head_start) and _deserves_repeats(
                state, proposal, pair, head_start
            ):
                replace(pair, old=new).on(REPEATS)

    def weigh(self, state: State, proposal: Proposal, lead: Place) -> Weighing:
        bench = self._bench
        pair, reporter = Comparison.of(bench, proposal, lead), Reporter(bench, state, proposal.id)
        head_start = pair.head_start() if lead.runs > 1 else 0.0
        state.memory["stride"] *= tactics.STRIDE_DECAY
        for view in LOOKS:
            if self._poor(state, pair, view, lead, head_start):
                evidence = reporter.dropped(pair, view)
                self._note_spread(state, pair, view)
                items, raw = evidence.items, evidence.raw_gain
                reason = f"Clearly worse than the lead after {items:,} open items: raw gain {raw:+.3g}."
                return Weighing(None, reason, evidence, [Stage(name="open", passed=False, note=reason)])

        settled = self._settle_seeds(state, proposal, lead, pair, head_start)
        pair = settled or pair
        recall = Recall.of(bench, state, proposal.branch, lead).observe(proposal.id, lead, pair)
        believed, guard = recall.compare(proposal.id, lead.id), pair.gain("guard")
        fitted = pair.disagrees() and guard.mean <= guard.se  # a gain that only the open rows show
        promising = tactics.worth_keeping(believed.mean, pair.gain("pilot").se, state.memory["stride"])
        kept = promising and settled is not None and not fitted
        if settled:
            recall.save(lead)
        self._note_spread(state, pair, "open")
        self._note_tail(state, pair)

        evidence, disagreed = reporter.weighed(pair, believed)
        note = f"The guard rows {'disagreed' if disagreed else 'agreed'} with the open rows."
        stages = [
            Stage(name="open", passed=True, note=f"Raw gain {evidence.raw_gain:+.3g}."),
            Stage(
                name="guard", passed=kept, note=note if state.guard_left else "The guard's budget is spent."
            ),
        ]
        shown = evidence.corrected
        figure = f"corrected gain {shown.gain:+.3g} ({shown.low:+.3g} to {shown.high:+.3g})."
        figure += reporter.runs_needed(pair)
        if not kept:
            verdict = "Not clearly ahead of the lead" if shown.gain > 0 else "No better than the lead"
            return Weighing(None, f"{verdict}: {figure}", evidence, stages)
        state.memory["stride"] = max(state.memory["stride"], believed.mean)
        memory = {"fitted": pair.against(state.lineage[0]).disagrees(), lead.id: shown.model_dump()}
        runs = pair.on(range(LEAD_RUNS)).runs if pair.runs == REPEATS else pair.runs
        place = Place(id=proposal.id, candidate=proposal.candidate, runs=len(runs), memory=memory)
        verdict = "Ahead of the lead" if shown.gain > 0 else "Narrowly ahead of the lead, by the guard rows"
        return Weighing(place, f"{verdict}: {figure}", evidence, stages)

    def outlook(self, state: State) -> Outlook:
        bench, lead, champion, seeds = self._bench, state.lead, state.champion, SeedNoise(state)
        if lead.steady is False and not seeds.known:  # preparing its test showed what the start had not
            seeds.add(Comparison.of(bench, lead, champion).on(REPEATS))
            lead.runs, lead.memory, state.memory["recalls"] = REPEATS.stop, {}, {}
        pair = Comparison.of(bench, lead, champion)
        believed = Recall.of(bench, state, MAIN, lead).compare(lead.id, champion.id)
        if champion.id not in lead.memory:  # asked once, since every answer costs the guard something
            reporter = Reporter(bench, state, lead.id, f"over {champion.id}")
            lead.memory[champion.id] = reporter.corrected(pair, believed).model_dump()
        return Outlook(
            shown=Forecast(**lead.memory[champion.id]),
            margin=margin_of(pair.sample("pilot"), bench.judge.question),
            gain=believed.mean - state.memory["shortfall"].get(champion.id, 0),
            uncertainty=believed.se,
            spread=seeds.spread(pair, "pilot"),
            open_spread=seeds.spread(pair, "open"),
        )

    def stake(
        self, state: State, chance: Callable[[float], float], wealth: float, loop: LoopName, *, closing: bool
    ) -> float | None:
        """The share of the ledger to stake now, or None to wait. `chance` is that of passing at a level."""
        if closing:
            return tactics.closing_share(chance, wealth)
        return tactics.share_to_stake(chance, wealth, tactics.SURER if loop == "structure" else tactics.SURE)

    def learn(self, state: State, lead: Place, level: float, *, passed: bool) -> None:
        """Take in a sealed verdict, before the lead is crowned.

        After a failure the sealed rows must hold less of a gain than was believed. The lead's children
        share that shortfall, and have to make it up before the next test.
        """
        if passed or lead.id != state.lead.id:
            return
        outlook, reach, champion = self.outlook(state), Reach.from_json(state.reach), state.champion.id
        likely = power.detectable(
            outlook.spread, reach.units, reach.seeds, level, reach.method, tactics.AFTER_FAILURE
        )
        before = state.memory["shortfall"].get(champion, 0)
        state.memory["shortfall"] = {champion: before + max(outlook.gain - outlook.margin - likely, 0)}

    def _poor(self, state: State, pair: Comparison, view: str, lead: Place, head_start: float) -> bool:
        seen = SeedNoise(state).widen(pair.gain(view), "open")
        if not tactics.clearly_poor(seen):
            return False
        # A lead that the open rows or its first run flatter must not shut out better children.
        past = Comparison.of(self._bench, lead, state.lineage[0])
        flattery = max(past.gain("open").mean - past.gain("guard").mean, 0) + max(head_start, 0)
        return tactics.clearly_poor(Estimate(seen.mean + flattery, seen.se))

    def _settle_seeds(
        self, state: State, proposal: Proposal, lead: Place, pair: Comparison, head_start: float
    ) -> Comparison | None:
        """The pair on the runs that decide. None if it would take repeats, and does not deserve them."""
        if not _seeds_matter(state, pair, head_start):
            return pair
        if not _deserves_repeats(state, proposal, pair, head_start):
            return None
        try:
            replace(pair, new=pair.old).on(REPEATS)
        except RunError:  # the lead's failure is not the candidate's
            return pair
        lead.runs = max(lead.runs, REPEATS.stop)
        SeedNoise(state).add(repeated := pair.on(REPEATS))
        return repeated

    def _note_tail(self, state: State, pair: Comparison) -> None:
        """A lead is picked for showing no catastrophe, so it is its rivals that give the risk away."""
        bench, judge = self._bench, self._bench.judge
        if not state.memory.get("heavy_tail") and not span_of(pair.sample("pilot"), judge.question.bounds):
            lessons = bench.design(judge, pair.new, pair.old, pair.runs, 1).lessons.values()
            state.memory["heavy_tail"] = heavy_tailed(lessons, bench.holdouts[judge.checker].reach.units)

    def _note_spread(self, state: State, pair: Comparison, view: str) -> None:
        """So that `status` can name a detectable gain even where nothing has been kept."""
        if state.reach["spread"] is None and pair.gain(view).se:
            spread = SeedNoise(state).spread(pair, view)
            seeds = self._bench.policy.governor.seeds if spread.seed_sd else 1
            state.reach = replace(Reach.from_json(state.reach), spread=spread, seeds=seeds).to_json()


def _seeds_matter(state: State, pair: Comparison, head_start: float) -> bool:
    return max(SeedNoise(state).sd("pilot"), abs(head_start)) > pair.gain("pilot").se / 2


def _deserves_repeats(state: State, proposal: Proposal, pair: Comparison, head_start: float) -> bool:
    first = pair.gain("pilot")
    hope = SeedNoise(state).widen(Estimate(first.mean + max(head_start, 0), first.se), "pilot")
    return tactics.worth_repeating(hope, state.runs, int(proposal.id))
