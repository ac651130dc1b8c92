"""Keeping the record whole: one turn at a time, and each step of a decision in one transaction."""

from collections.abc import Iterator
from contextlib import contextmanager

from governor.candidate import Candidate
from governor.errors import GovernorError, RunError
from governor.gate import accommodation, pins, readings, trials
from governor.gate.bench import Bench, search_seed
from governor.gate.campaign import Campaign
from governor.gate.deciding import Decider
from governor.gate.notify import notify
from governor.gate.reach import LOWEST_LEVEL
from governor.gate.sealed import Exam
from governor.gate.setup import Setup
from governor.log import warn
from governor.record.entries import PROMOTE, Decision
from governor.record.state import State, Trial
from governor.runner.folders import require_space


class Clerk:
    def __init__(self, campaign: Campaign, setup: Setup, pinned: dict[str, str]) -> None:
        self._campaign, self._setup, self._pins = campaign, setup, pinned
        self._policy, self._journal, self._ledgers = campaign.policy, campaign.journal, campaign.ledgers
        self._steps = None if campaign.vouched else setup.steps
        self._decider: Decider | None = None
        self._renewals = campaign.state.vigil.renewals

    @property
    def decider(self) -> Decider:
        """The first use waits for a turn, in which the start is measured."""
        if self._decider is None:
            with self.turn():
                pass
        assert self._decider
        return self._decider

    def state(self) -> State:
        """The campaign's state, as long as it is about the rows and code that this process has read."""
        state = self._campaign.state
        if state.begun and (state.pins, state.vigil.renewals) != (self._pins, self._renewals):
            raise GovernorError("The campaign's policy, code or data changed meanwhile. Run this again.")
        return state

    @contextmanager
    def turn(self) -> Iterator[State]:
        """The campaign to ourselves, measured, and with no test left open."""
        with self._campaign.locked():
            state = self.state()
            if self._decider is None or not state.ready:
                self._begin(state)
            if state.trial:
                notify(self._policy, self.test(state, state.trial))
            yield state

    def test(self, state: State, trial: Trial) -> Decision:
        """Stake, score, settle. A kill at any point leaves either no stake, or one that this finishes."""
        exam = Exam.resume(self.decider.bench, trial)
        with self._campaign.home.lock("ledgers"):
            if not trial.decision.stake:
                require_space(self._campaign.home.path)
                self._ledgers.forfeit(state.ledgers)
                level = trial.share * self._ledgers.wealth(state.ledgers)
                if level < LOWEST_LEVEL / 2:
                    spent = "Another campaign has just spent this holdout's alpha. It needs fresh data."
                    return self.record(state, trial.decision.decided("exhausted", spent))
                trials.write_stake(self._campaign, exam.bench, state, trial, level)
            assert trial.decision.stake
            level = trial.decision.stake.level
            # An interrupted test is forfeited as soon as another campaign needs its ledger.
            passed, figures = exam.sit(level) if self._ledgers.is_open(trial.number) else (False, [])
            require_space(self._campaign.home.path)  # whatever the verdict, so that it gives none away
            with self._journal.transaction():
                self._ledgers.settle(trial.number, passed, figures)
                self.decider.search.learn(state, trial.lead, level, passed=passed)
                trial.lead.model = self.model(trial.lead.candidate)
                trial.lead.certified = self._certify(state)
                decision = self.write(state, trials.conclude(self._campaign, state, trial, passed=passed))
        exam.prune()
        self._tidy(state)
        return decision

    def record(self, state: State, decision: Decision) -> Decision:
        with self._journal.transaction():
            decision = self.write(state, decision)
        self._tidy(state)
        return decision

    def write(self, state: State, decision: Decision) -> Decision:
        """Complete a decision and save it with the state. Call it in a transaction."""
        bench, output = self.decider.bench, decision.output
        if self._steps and decision.proposer != PROMOTE:
            run = (decision.candidate, bench.seed(0))
            output = output or self._steps.models.log(*run)
            if tracked := self._steps.models.tracked(*run):
                self._campaign.mirror.keep(decision.id, tracked)
        state.dropped.append(decision.candidate)
        bench.save(state, decision.id)
        predicts = (checker.predict or self._policy.predict for checker in self._policy.checkers.values())
        standing = self._campaign.standing(state) | {
            "output": output,
            "certified": self._certify(state) and decision.certified,
            "network": not state.vouched and any(step and step.network for step in predicts),
        }
        self._journal.record(decision := decision.model_copy(update=standing))
        if decision.proposer != PROMOTE:
            self._report_training(state, decision.id, decision.candidate)
        self._journal.save(state)
        return decision

    def model(self, candidate: Candidate) -> str | None:
        """The published model: a search run's, never one that a sealed test trained."""
        path = self._steps and self._steps.models.path(candidate, self.decider.bench.seed(0))
        return str(path) if path and path.exists() else None

    def _certify(self, state: State) -> bool:
        """Turning the sandbox on takes back nothing that was read without one."""
        if self._steps and not self._steps.certified:
            self._ledgers.expose(state.ledgers)
        return not self._ledgers.exposed(state.ledgers)

    def _report_training(self, state: State, id: str, candidate: Candidate) -> None:
        """Of the published run. What happens under a secret seed is never told."""
        if self._steps and (finding := self._steps.models.finding(candidate, search_seed(self._campaign, 0))):
            self._campaign.report(state, finding.model_copy(update={"id": id}))

    def _tidy(self, state: State) -> None:
        self._campaign.mirror.wake()
        self.decider.bench.prune(state)

    def _begin(self, state: State) -> None:
        campaign, rules = self._campaign, self._policy.governor
        if not state.begun:
            pins.adopt(campaign, state, vouched=campaign.vouched)
        try:
            self._decider = self._measure(state)
        except RunError as error:
            cause = f"The start candidate failed, so there is nothing to compare with: {error}"
            if state.begun:
                fix = "Undo the change, or begin a campaign under a new name; it inherits the ledger"
                cause = f"The champion or the start no longer runs. {fix}. The cause: {error}"
            else:
                self._setup.holdouts.withdraw()
            raise RunError(cause, error.output) from None
        with self._journal.transaction():
            if not state.begun:
                self._journal.append(
                    "started",
                    candidate=state.champion.candidate.model_dump(),
                    alpha=rules.alpha,
                    guard_budget=rules.guard.budget,
                    seed=self._decider.bench.seed(0),
                )
                state.begun, state.champion.model = True, self.model(state.champion.candidate)
                campaign.announce(state.champion, "start")
                self._report_training(state, state.champion.id, state.champion.candidate)
            self._decider.bench.save(state)
            self._journal.save(state)
        campaign.mirror.wake()

    def _measure(self, state: State) -> Decider:
        bench = self._setup.bench()
        if state.ready and state.vouched and not state.trial and bench.outdated(state.champion.candidate):
            self._campaign.outdate(state, ["the scores that `evaluate` gives"])
            bench = self._setup.bench()
        decider = Decider(self._campaign, bench)
        state.ledgers, state.ranks = self._setup.ledgers(bench), self._setup.ranks
        if not state.ready:
            state.reach = bench.holdouts[bench.judge.checker].reach.to_json()
            if not decider.exhaustion(state):
                for place in (state.lineage[0], state.champion):
                    readings.measure_all(bench, place.candidate)
                self._drop_failing_leads(bench, state)
                decider.search.begin(state)
                accommodation.remember(self._campaign, bench, state)
                state.ready = True
        return decider

    def _drop_failing_leads(self, bench: Bench, state: State) -> None:
        """A lead that an adopted change has broken gives way to the champion."""
        for branch, lead in state.leads.items():
            try:
                readings.measure_all(bench, lead.candidate)
            except RunError as error:
                warn("The lead no longer runs, so it is dropped", lead=lead.id, cause=str(error))
                state.lead_with(state.champion.model_copy(deep=True), branch)
