"""A sealed test's life in the record: the stake, then the verdict, each in one transaction."""

from governor.gate.accommodation import needs_person
from governor.gate.bench import Bench
from governor.gate.campaign import Campaign
from governor.gate.edits import loop_of
from governor.gate.sealed import Exam
from governor.record.entries import Decision, Stage, Stake
from governor.record.state import State, Trial
from governor.stats.pilot import OTHERS_TAIL, heavy_tailed, missed_runs


def write_stake(campaign: Campaign, bench: Bench, state: State, trial: Trial, level: float) -> None:
    """From here on nothing is refunded."""
    exam, id = Exam.resume(bench, trial), trial.decision.id
    tests = [exam.test(check, level, exam.repeats) for check in exam.checks]
    claim = "model" if trial.lead.candidate.model else bench.claim
    caveats = list(dict.fromkeys(caveat for test in tests for caveat in test.caveats))
    if state.memory.get("heavy_tail") and not heavy_tailed(tests[0].lessons.values(), tests[0].units):
        caveats.append(OTHERS_TAIL)
    if claim == "recipe" and trial.lead.steady:
        seeds = len(trial.seeds) + 1
        caveats.append(
            f"Its output was the same under every seed, so one model stands for it. {missed_runs(seeds)}"
        )
    visible = [check.name for check in exam.checks if not bench.holdouts[check.checker].ledger]
    if visible:
        caveats.append(
            f"The promise does not cover guardrails on rows that the search sees: {', '.join(visible)}."
        )
    if exam.chunked:
        caveats.append("A row's score varies with its batch, so chunks predicted apart are the units.")
    stake = Stake(
        champion=trial.champion.id,
        share=trial.share,
        level=level,
        test=tests[0].name,
        exact=all(test.exact for test in tests) and not visible,
        claim=claim,
        seeds=0 if exam.repeats == 1 else exam.repeats,
        caveats=caveats,
    )
    trial.decision = trial.decision.model_copy(update={"stake": stake})
    state.trial, state.lead.tested = trial, True
    with campaign.journal.transaction():
        trial.number = campaign.ledgers.stake(
            campaign.policy.name, id, state.ledgers, trial.share, fresh=exam.fresh
        )
        campaign.journal.append("staked", id=id, share=trial.share, level=level)
        bench.save(state, id)
        campaign.journal.save(state)


def conclude(campaign: Campaign, state: State, trial: Trial, *, passed: bool) -> Decision:
    """Act on the one bit."""
    stake, policy = trial.decision.stake, campaign.policy
    assert stake
    test = f"{stake.test}, {'exact' if stake.exact else 'approximate'}, level {stake.level:.2g}"
    stages = [*trial.decision.stages, Stage(name="sealed", passed=passed, note=f"The {test}.")]
    decision = trial.decision.model_copy(update={"stages": stages})
    state.trial = None
    if not passed:
        return decision.decided(
            "rejected", f"The sealed test did not confirm a gain over the champion ({test})."
        )
    if state.champion.id != trial.champion.id:
        return decision.decided("rejected", "Its pass lapsed, because the champion changed.")
    reason = f"The sealed test confirmed a gain over the champion ({test})."
    if crossing := trial.crossing:
        campaign.report(state, crossing.model_copy(update={"id": decision.id}))
        if needs_person(crossing):
            state.pending, state.pending_id, state.vigil.asks = trial.lead, decision.id, decision.id
            return decision.decided("pending", f"{reason} {crossing.summary} {crossing.advice}")
    loop = loop_of(policy, state.champion.candidate, trial.lead.candidate)
    rules = getattr(policy.loops, loop)
    if rules.approval if rules else loop == "structure":
        state.pending, state.pending_id = trial.lead, decision.id
        return decision.decided("pending", f"{reason} This {loop} change waits for a person.")
    campaign.crown(state, trial.lead, "accepted")
    if trial.lead.id != decision.id:
        reason += f" The lead, #{trial.lead.id}, is the new champion."
    return decision.decided("accepted", reason)
