"""The gate's public face: propose, run, decide."""

import getpass
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import pandas as pd

from governor.candidate import Candidate
from governor.checkers.function import Evaluate
from governor.checkers.items import copy_rows
from governor.errors import GovernorError, RunError
from governor.gate import pins, proposals, readings, unsealing
from governor.gate.bench import Bench
from governor.gate.books import PolicySource
from governor.gate.campaign import Campaign
from governor.gate.checks import direction
from governor.gate.clerk import Clerk
from governor.gate.notify import notify
from governor.gate.setup import Setup
from governor.policies.loader import load_policy
from governor.policies.schema import Policy
from governor.record.entries import MAIN, OVERRIDE, PROMOTE, Decision, Proposal
from governor.record.state import Place, State, Trial
from governor.stats.paired import Floats

Settings = Mapping[str, Any] | None
Evaluators = Evaluate | Mapping[str, Evaluate] | None


class Governor(Campaign):
    def __init__(
        self,
        policy: Policy,
        home: str | Path | None = None,
        evaluate: Evaluators = None,
        *,
        adopt: bool = False,
        arrivals: bool = True,
    ) -> None:
        super().__init__(policy, home, vouched=evaluate is not None)
        self._failures: dict[str, RunError] = {}
        try:
            if adopt:
                self._adopt(None, "", vouched=self.vouched)
            pinned = self._check_pins(arrivals=arrivals)
            self._setup = Setup(self, self.state, evaluate)
            self._clerk = Clerk(self, self._setup, pinned)
            self.evaluator = self._setup.evaluator
            if policy.path:
                self.home.mark(policy.path)
        except BaseException:
            super().close()
            raise
        self.mirror.start()

    @classmethod
    def open(
        cls,
        policy: PolicySource,
        *,
        evaluate: Evaluators = None,
        home: str | Path | None = None,
        adopt: bool = False,
        arrivals: bool = True,
    ) -> Self:
        """Begin or resume a campaign.

        `evaluate(candidate, items, seed)` stands in for the steps, and the caller vouches for its scores.
        `adopt` accepts any change to the pinned policy, code or data. With `arrivals` off, files that have
        arrived under a checker's glob are left for later.
        """
        return cls(load_policy(policy), home, evaluate, adopt=adopt, arrivals=arrivals)

    def close(self) -> None:
        if self._setup.steps:
            self._setup.steps.close()
        super().close()

    def submit(self, objective: Settings = None, structure: Settings = None, **details: Any) -> Decision:
        """Put a change, merged over the lead, through the gate. It takes the arguments of `propose`."""
        proposal = self.propose(objective, structure, **details)
        self.run(proposal)
        return self.decide(proposal)

    def propose(
        self,
        objective: Settings = None,
        structure: Settings = None,
        *,
        files: Mapping[str, str | bytes | None] | None = None,
        model: str | Path | None = None,
        branch: str = MAIN,
        proposer: str = "submit",
        rationale: str = "",
        fault: str | None = None,
    ) -> Proposal:
        """Freeze a candidate and journal it. One that was proposed before comes back as it stands.

        `files` gives editable files' new content, or None to drop one that the lead has added. Left out,
        they are taken from the project as they lie.
        """
        state = self._open_for_proposals()
        lead = state.leads.get(branch, state.lead)
        candidate, edited = proposals.freeze(self, lead.candidate, objective, structure, files, model)
        details = {"branch": branch, "rationale": rationale, "fault": fault or edited}
        return self._enter(state, lead, candidate, proposer, **details)

    def run(self, proposal: Proposal, trained: Callable[[], None] | None = None) -> None:
        """Train and score a proposal. Several threads may do so at once.

        `trained` is called between the two, by a caller that has other work for the worker. A close call is
        then trained again here, where it holds up no other decision.
        """
        decider, state = self._clerk.decider, self._clerk.state()
        if isinstance(proposal, Decision) or proposal.fault or decider.exhaustion(state):
            return
        new = decider.bench.of(proposal.candidate)
        try:
            if trained:
                new.train()
                trained()
                state = self.state  # the lead may have changed meanwhile
            lead = state.leads.get(proposal.branch, state.lead)
            old = decider.bench.of(lead.candidate)
            if decider.search.measure(new, old) and trained:
                decider.search.repeat_early(state, proposal, lead, new, old)
            readings.measure_others(decider.bench, new)
        except RunError as error:
            self._failures[proposal.id] = error

    def decide(self, proposal: Proposal, *, test: bool = True) -> Decision:
        """Judge a proposal against the lead of this moment. With `test` off, no sealed test follows."""
        clerk = self._clerk
        with clerk.turn() as state:
            entry, failure = self.journal.entry(proposal.id), self._failures.pop(proposal.id, None)
            if isinstance(entry, Decision):
                return entry
            if entry.proposer == PROMOTE:
                entry = proposals.draft(self, state.champion, state.lead.candidate, PROMOTE, id=entry.id)
            try:
                result = entry.failed(failure) if failure else clerk.decider.decide(state, entry, test=test)
            except RunError as error:
                result = entry.failed(error)
            decision = clerk.test(state, result) if isinstance(result, Trial) else clerk.record(state, result)
        notify(self.policy, decision)
        return decision

    def promote(self) -> Decision:
        """Test the lead now, if that is worth a stake. An interrupted test is finished instead."""
        if trial := self.state.trial:
            return self.decide(trial.decision)
        state = self._open_for_proposals()
        interrupted = next((each for each in self.journal.undecided() if each.proposer == PROMOTE), None)
        return self.decide(interrupted or self._enter(state, state.champion, state.lead.candidate, PROMOTE))

    def promising(self) -> bool:
        """Whether `promote` would test the lead."""
        with self._clerk.turn() as state:
            return self._clerk.decider.worth_testing(state)

    def open_items(self) -> pd.DataFrame:
        """The judge's open rows, which a proposer may study in full."""
        bench = self._clerk.decider.bench
        return copy_rows(bench.holdouts[bench.judge.checker].views["open"].rows)

    def open_scores(self, candidate: Candidate) -> Floats:
        """A champion's or a lead's scores on those rows, in the judge's own units."""
        bench, judge = self._clerk.decider.bench, self.policy.governor.judge
        return direction(self.policy.checkers[judge]) * bench.of(candidate).scores(judge, "open")

    def open_predictions(self, candidate: Candidate) -> pd.DataFrame | None:
        """Its predictions for them, where the judge has a `metric`. None if `evaluate` gives the scores."""
        if self.vouched or not (steps := self._setup.steps):
            return None
        steps.train(candidate, seed := self._clerk.decider.bench.seed(0))
        return steps.predictions(candidate, seed, self.policy.governor.judge, self.open_items(), secret=False)

    def submit_branch(self, branch: str, *, proposer: str = "submit", test: bool = True) -> Decision:
        """End a side search: its lead faces the main one."""
        state = self._open_for_proposals()
        if branch == MAIN or branch not in state.leads:
            raise GovernorError(f"There is no side search {branch!r}.")
        rationale = f"The lead of side search {branch}."
        proposal = self._enter(
            state, state.lead, state.leads[branch].candidate, proposer, rationale=rationale
        )
        decision = self.decide(proposal, test=test)
        with self._clerk.turn() as state:
            if ended := state.leads.pop(branch, None):
                state.dropped.append(ended.candidate)
                self._clerk.decider.bench.prune(state)
        return decision

    def override(
        self,
        objective: Settings = None,
        structure: Settings = None,
        *,
        why: str,
        who: str | None = None,
        model: str | Path | None = None,
    ) -> Decision:
        """Install a change, merged over the champion, with no test. It is marked as not certified."""
        if not why.strip():
            raise GovernorError("An override needs a written reason.")
        bench = self._clerk.decider.bench
        candidate, fault = proposals.freeze(self, self.champion, objective, structure, None, model)
        if fault:
            raise GovernorError(fault)
        bench.of(candidate).scores(bench.judge.checker, "open")
        with self._act("overridden", who, why) as (state, event):
            reason = f"Not certified: {event['who']} installed it as champion without a test."
            proposal = proposals.draft(self, state.champion, candidate, OVERRIDE, rationale=why)
            event["id"] = proposal.id
            self._lapse(state, "the champion was overridden")
            place = Place(
                id=proposal.id, candidate=candidate, certified=False, model=self._clerk.model(candidate)
            )
            self.crown(state, place, "override")
            self._reset(state)
            return self._clerk.write(state, proposal.decided("kept", reason, certified=False))

    def unseal(self, *, who: str | None = None) -> dict[str, Any]:
        """Retire the holdout for good, and return the total gain and every sealed test's figures."""
        self._require_begun(self.state)
        with self._clerk.turn() as state:
            figures = unsealing.unseal(self, self._clerk.decider.bench, state, who or getpass.getuser())
        self.mirror.wake()
        return figures

    def ready(self) -> None:
        """Measure the start, if that is still to do, and finish a sealed test that was interrupted."""
        _ = self._clerk.decider

    @contextmanager
    def turn(self) -> Iterator[tuple[State, Bench]]:
        """The campaign to ourselves, with its scores. The caller saves the state."""
        with self._clerk.turn() as state:
            yield state, self._clerk.decider.bench

    def _open_for_proposals(self) -> State:
        self.ready()
        state = self._clerk.state()
        if state.paused:
            raise GovernorError(f"Campaign {self.policy.name} is paused. `governor resume` lets it go on.")
        if not self.vouched:  # else all that is pinned has been read already, and cannot change under us
            self._require_pins(state)
        return state

    def _enter(
        self, state: State, parent: Place, candidate: Candidate, proposer: str, **details: Any
    ) -> Proposal:
        with self.journal.transaction():
            proposal = proposals.draft(self, parent, candidate, proposer, **details)
            twin = self.journal.twin(proposal)
            if twin and proposals.still_stands(twin, state):
                self._clerk.decider.bench.prune_checkpoint(candidate, self.state)
                return twin
            self.journal.record(proposal)
        return proposal

    def _check_pins(self, *, arrivals: bool) -> dict[str, str]:
        """The pins that this process works under. Files that have arrived under a glob are taken in."""
        state, now = self.state, pins.take_pins(self.policy, self.store, vouched=self.vouched)
        if not state.begun:
            return now
        self._require_pins(state, now)
        now = pins.without_waiting(self.policy, state, now)
        if arrivals and pins.arrivals(state, now):
            with self.locked():
                state = self.state
                if (new := pins.arrivals(state, now)) and not state.trial and not state.pending:
                    state.pins |= {name: now[name] for name in new}
                    self.outdate(state, new)
        return state.pins
