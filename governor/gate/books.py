"""Where a campaign stands, and the changes to that which the gate and a person both make."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from governor.candidate import Candidate
from governor.errors import GovernorError
from governor.finding import Finding
from governor.gate import edits, pace, pins
from governor.gate.status import describe
from governor.policies.loader import load_policy
from governor.policies.schema import Claim, Policy
from governor.record.entries import MAIN, Decision, Outcome
from governor.record.home import find_home
from governor.record.journal import Journal
from governor.record.ledgers import Ledgers
from governor.record.mirror import Mirror
from governor.record.shelf import Shelf
from governor.record.state import Place, State
from governor.runner.store import Store

PolicySource = str | Path | Mapping[str, Any]
START_RUNS = 5
"""Search seeds for a start whose output depends on the seed."""


class Books:
    def __init__(self, policy: Policy, home: str | Path | None = None, *, vouched: bool = False) -> None:
        self.policy, self.vouched = policy, vouched
        self.home = find_home(policy.path, home)
        self.store = Store(self.home.path / "store")
        self.journal = Journal(self.home.database, policy.name)
        self.shelf = Shelf(self.home.database, policy.name)
        self.ledgers = Ledgers(self.home.database, policy.governor.alpha)
        self.mirror = Mirror(self.home, policy)

    @classmethod
    def open(cls, policy: PolicySource, *, home: str | Path | None = None) -> Self:
        return cls(load_policy(policy), home)

    def close(self) -> None:
        self.mirror.close()
        self.home.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def state(self) -> State:
        return self.journal.state() or self._start.model_copy(deep=True)

    @property
    def champion(self) -> Candidate:
        return self.state.champion.candidate

    @property
    def lead(self) -> Candidate:
        return self.state.lead.candidate

    @property
    def claim(self) -> Claim:
        return self.policy.governor.claim or ("recipe" if self.policy.train or self.vouched else "model")

    def status(self) -> dict[str, Any]:
        return describe(self.policy, self.state, self.journal, self.ledgers, self.mirror)

    def standing(self, state: State) -> dict[str, Any]:
        """What every decision records of the campaign."""
        judge = self.policy.governor.judge
        return state.model_dump(include={"guard_left", "runs", "vouched"}) | {
            "lead": state.lead.id,
            "judge": judge,
            "goal": self.policy.checkers[judge].goal,
            "checkers": state.ranks,
            "alpha_left": self.ledgers.wealth(state.ledgers),
        }

    def test_runs(self) -> int:
        """The most training runs that the next sealed test takes."""
        if self.claim == "model":
            return 0
        state, rules = self.state, self.policy.governor
        rivals = {place.id: place for place in (state.champion, *state.lineage[: bool(rules.guardrails)])}
        return rules.seeds * (1 + sum(not place.steady for place in rivals.values()))

    def expected_runs(self, proposals: int) -> int:
        """Training runs still to come: the start's, the proposals' with their repeats, and the tests'."""
        state, budget, recipe = self.state, self.policy.budget.runs, self.claim == "recipe"
        start = 0 if state.ready else START_RUNS if recipe else 1
        noisy = recipe and (not state.ready or state.lineage[0].runs > 1)
        tests = 1 + (proposals >= 10)  # the closing one, and typically one before it
        runs = start + proposals + noisy * (proposals // 4) + tests * self.test_runs()
        return min(runs, max(budget - state.runs, 0)) if budget else runs

    def outdate(self, state: State, changes: list[str]) -> None:
        """Take in a change that needs no person: every score is measured again. Call it under the lock."""
        with self.journal.transaction():
            self._lapse(state, "the scores changed")
            pins.forget_scores(self, state)
            self.journal.append("adopted", who="governor", why="", changes=changes)
            self.journal.save(state)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self.home.lock(f"campaign-{self.policy.name}"):
            yield

    @cached_property
    def _start(self) -> State:
        """A campaign that has not begun, with the editable files as they first lay."""
        files = edits.take_editable(self.policy, self.store, self.policy.folder)
        start = Place(id="0", candidate=Candidate(**self.policy.start.model_dump(), files=files))
        leads = {MAIN: start.model_copy(deep=True)}
        return State(
            lineage=[start],
            leads=leads,
            pins={},
            vouched=self.vouched,
            guard_left=self.policy.governor.guard.budget,
        )

    def _require_pins(self, state: State, now: dict[str, str] | None = None) -> None:
        """Stop at a change that no person has adopted, and journal it once."""
        changes = pins.blocking(
            self.policy, state, now or pins.take_pins(self.policy, self.store, vouched=state.vouched)
        )
        if changes != pins.unadopted(self.journal):
            with self.journal.transaction():
                self.journal.put_document("unadopted", json.dumps(changes))
                self.journal.append("changed", changes=changes)
        if changes:
            raise pins.stopped(changes)

    def _take_pending(self, state: State, id: str | None, event: dict[str, Any]) -> Place:
        place = state.pending
        if place is None or id not in (None, state.pending_id):
            entry = self.journal.entry(id) if id else None
            found = (
                f"Proposal {id} is {getattr(entry, 'outcome', 'undecided')}, not pending."
                if id
                else "Nothing is pending."
            )
            raise GovernorError(found + (f" Proposal {state.pending_id} is." if place else ""))
        event["id"] = state.pending_id
        state.dropped.append(place.candidate)
        state.pending = state.pending_id = None
        return place

    def _lapse(self, state: State, cause: str) -> None:
        """A pass names the champion that it beat, and the rules that it passed under."""
        if state.pending:
            event: dict[str, Any] = {}
            self._take_pending(state, None, event)
            self.journal.append("lapsed", **event)
            self._amend(event["id"], "rejected", f"Its pass lapsed, because {cause}")

    def _amend(self, id: str, outcome: Outcome, reason: str) -> Decision:
        decision = self.journal.entry(id).decided(outcome, reason.rstrip(".") + ".")
        self.journal.record(decision)
        return decision

    def crown(self, state: State, place: Place, how: str) -> None:
        pace.note_change(self.policy, state, place, how)
        state.crown(place)
        self.announce(state.champion, how)

    def return_to(self, state: State, place: Place) -> None:
        self.crown(state, place, "rollback")
        self.unsettle(state, "the champion was rolled back")

    def unsettle(self, state: State, cause: str) -> None:
        """Drop all that was built on the champion."""
        self._lapse(state, cause)
        self._reset(state)

    def report(self, state: State, finding: Finding) -> None:
        """Call it in the transaction that saves the state."""
        self.journal.append("finding", **finding.model_dump())
        state.vigil.note(finding)

    def announce(self, place: Place, how: str) -> None:
        self.journal.append(
            "champion", how=how, **place.model_dump(include={"id", "candidate", "model", "certified"})
        )

    def _reset(self, state: State) -> None:
        state.reset_lead()
        state.reset_at = self.journal.next_id()
