"""The one decision path: weigh a proposal against the lead, and see whether the lead is worth a stake."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from governor.errors import RunError
from governor.gate import accommodation, pace, readings
from governor.gate.bench import Bench
from governor.gate.campaign import Campaign
from governor.gate.edits import loop_of
from governor.gate.reach import LOWEST_LEVEL, Reach
from governor.gate.sealed import Exam
from governor.gate.search import Outlook, Search
from governor.record.entries import MAIN, PROMOTE, Decision, Proposal
from governor.record.state import Place, State, Trial
from governor.stats import power
from governor.stats.ledger import MAX_SHARE
from governor.stats.paired import gain, margin_of, spread_of


class Decider:
    """Works on a state that the caller has locked, and will save."""

    def __init__(self, campaign: Campaign, bench: Bench) -> None:
        self.bench, self.search = bench, Search(bench)
        self._campaign, self._policy, self._ledgers = campaign, campaign.policy, campaign.ledgers

    def decide(self, state: State, proposal: Proposal, *, test: bool) -> Decision | Trial:
        """The decision, or the sealed test that has to make it."""
        if proposal.fault:
            return proposal.decided("invalid", proposal.fault)
        if reason := self.exhaustion(state):
            return proposal.decided("exhausted", reason)
        if proposal.proposer == PROMOTE:
            if reason := self._untestable(state):
                return proposal.decided("discarded", f"Nothing to test: {reason}.")
            return self._consider(state, proposal.decided("discarded", ""), closing=True)
        lead = state.leads.get(proposal.branch)
        decision = self._weigh(state, proposal, lead)
        if decision.outcome != "kept" or proposal.branch != MAIN:
            return decision
        if reason := self._untestable(state):
            return decision.decided("kept", f"{decision.reason} Not tested: {reason}.")
        if not test or self._policy.governor.promote == "manual":
            return decision.decided("kept", f"{decision.reason} Not certified until `promote` tests it.")
        try:
            return self._consider(state, decision, closing=False)
        except RunError as error:
            assert lead
            state.lead_with(lead)
            return decision.failed(RunError(f"While preparing its sealed test, {error}", error.output))

    def exhaustion(self, state: State) -> str | None:
        wealth = self._ledgers.wealth(state.ledgers)
        return Reach.from_json(state.reach).exhaustion(wealth, self._policy.governor.alpha)

    def worth_testing(self, state: State) -> bool:
        if self.exhaustion(state) or self._untestable(state):
            return False
        exam = Exam.of(self.bench, state)
        return self._share(state, exam, self.search.outlook(state), closing=True) is not None

    def _weigh(self, state: State, proposal: Proposal, lead: Place | None) -> Decision:
        bench, rival = self.bench, lead or state.lead
        if lead and proposal.candidate.key == lead.candidate.key:
            return proposal.decided("discarded", "It is the same as the lead.")
        new = bench.of(proposal.candidate)
        weighing = self.search.weigh(state, proposal, rival)
        evidence = readings.with_readings(weighing.evidence, bench, state, new, bench.of(rival.candidate))
        found: dict[str, Any] = {"evidence": evidence, "stages": weighing.stages}
        if lead is None:
            state.lead_with(
                weighing.place or Place(id=proposal.id, candidate=proposal.candidate), proposal.branch
            )
            return proposal.decided("kept", f"It opens the side search {proposal.branch}.", **found)
        if weighing.place is None:
            return proposal.decided("discarded", weighing.reason, **found)
        if proposal.branch == MAIN and (broken := readings.broken_guardrail(bench, state, new)):
            return proposal.decided("discarded", f"It drops more than a guardrail allows: {broken}.", **found)
        state.lead_with(weighing.place, proposal.branch)
        if proposal.branch == MAIN and proposal.candidate.key == state.champion.candidate.key:
            state.reset_lead()
        return proposal.decided("kept", weighing.reason, **found)

    def _untestable(self, state: State) -> str | None:
        if state.pending:
            return f"proposal {state.pending_id} waits for a person"
        if state.lead.candidate.key == state.champion.candidate.key:
            return "the lead is the champion"
        return (
            "this lead has failed a sealed test already"
            if state.lead.tested
            else pace.waiting(self._policy, state)
        )

    def _consider(self, state: State, decision: Decision, *, closing: bool) -> Decision | Trial:
        outlook, exam = self.search.outlook(state), Exam.of(self.bench, state)
        decision = decision.model_copy(update={"lead_gain": outlook.shown})
        if self._share(state, exam, outlook, closing=closing):
            exam.prepare()
            if exam.chunked:
                state.note("batch_dependent")
            # Preparing can show that a weaker test is needed, so the stake is chosen again.
            if share := self._share(state, exam, self.search.outlook(state), closing=closing):
                trial = exam.trial(decision, share)
                trial.crossing = accommodation.examine(self._campaign, self.bench, state)
                return trial
        if closing:
            return self._decline(state, decision, outlook)
        return decision.decided("kept", f"{decision.reason} Not certified yet.")

    def _decline(self, state: State, decision: Decision, outlook: Outlook) -> Decision:
        reach, alpha = Reach.from_json(state.reach), self._policy.governor.alpha
        wealth, excess = self._ledgers.wealth(state.ledgers), outlook.shown.gain - outlook.margin
        figure = f"The lead's corrected gain over the champion is {outlook.shown.gain:+.3g}"
        if reason := self.exhaustion(state):
            return decision.decided("exhausted", reason)
        if small := self._hopeless(Exam.of(self.bench, state), wealth):
            fix = "It needs more rows, or coarser subgroups."
            return decision.decided(
                "exhausted", f"Too little evidence: `{small}` has too few sealed units. {fix}"
            )
        if excess <= 0:
            return decision.decided("discarded", f"Nothing worth testing. {figure}, not above min_gain.")
        now, afresh = (reach.best_chance(excess, left) for left in (wealth, alpha))
        remedy = (
            reach.remedy(excess, wealth, alpha)
            if now < 0.8
            else "The guard rows or a guardrail speak against it."
        )
        if now < 0.2 and afresh > 0.5:
            return decision.decided("exhausted", f"Too little alpha is left. {figure}. {remedy}")
        return decision.decided(
            "discarded", f"A sealed test is unlikely to pass, so nothing was spent. {figure}. {remedy}"
        )

    @staticmethod
    def _hopeless(exam: Exam, wealth: float) -> str | None:
        """A check with a subgroup so small that no scores could pass it."""
        checks = (check for check in exam.checks if check.by)
        return next(
            (check.name for check in checks if exam.test(check, MAX_SHARE * wealth, 1).hopeless), None
        )

    def _share(self, state: State, exam: Exam, outlook: Outlook, *, closing: bool) -> float | None:
        """What to stake on the exam, if anything. It also brings `state.reach` up to date."""
        bench, wealth = self.bench, self._ledgers.wealth(state.ledgers)
        seeds = exam.repeats if outlook.spread.seed_sd or state.lead.steady is not None else 1
        method, units = exam.outline(bench.judge, seeds)
        reach = replace(Reach.from_json(state.reach), spread=outlook.spread, seeds=seeds, method=method)
        if outlook.open_spread.item_sd or outlook.open_spread.seed_sd:
            state.reach = replace(reach, spread=outlook.open_spread).to_json()
        if self._hopeless(exam, wealth):
            return None
        if units < reach.units:  # chunks: fewer units, each the mean of several
            spread = replace(outlook.spread, item_sd=outlook.spread.item_sd * (units / reach.units) ** 0.5)
            reach = replace(reach, units=units, spread=spread)
        rails = []
        for check in exam.checks[1:]:
            pilot, question = exam.pilot(check), check.question
            estimate, (method, units) = gain(pilot, question), exam.outline(check, seeds)
            excess, spread = estimate.mean - margin_of(pilot, question), spread_of(pilot, question, estimate)
            rails.append(partial(power.chance, excess, estimate.se, spread, units, 1, method=method))

        def chance(level: float) -> float:
            judge = reach.chance(outlook.gain - outlook.margin, outlook.uncertainty, level)
            return judge * math.prod(rail(level) for rail in rails)

        loop = loop_of(bench.policy, state.champion.candidate, state.lead.candidate)
        share = self.search.stake(state, chance, wealth, loop, closing=closing)
        return min(max(share, LOWEST_LEVEL / wealth), MAX_SHARE) if share else None
