"""When a run must stop: the budget, a pause, a spent holdout, or the end of its loops."""

from collections.abc import Callable
from time import monotonic
from typing import Literal

from pydantic import BaseModel

from governor.candidate import digest
from governor.gate.books import START_RUNS
from governor.gate.campaign import Campaign
from governor.gate.comparison import REPEATS, SeedNoise
from governor.loops.structure import Tally, ours
from governor.record.entries import Decision
from governor.record.state import State

Ending = Literal["finished", "paused", "exhausted", "runs", "time"]

_DOCUMENT = "loops"


class _Notes(BaseModel):
    """What earlier runs knew that the journal's proposals do not show."""

    seconds: float = 0
    finished: str = ""
    """Names the `loops` section whose proposers had nothing more to suggest."""


class Limits:
    def __init__(self, gate: Campaign, promising: Callable[[], bool] = lambda: False) -> None:
        """`promising` says whether the lead is worth a sealed test."""
        self._gate, self._policy, self._promising = gate, gate.policy, promising
        self._notes = _Notes.model_validate_json(gate.journal.document(_DOCUMENT) or "{}")
        self._began = monotonic() - self._notes.seconds
        self._loops = digest([gate.policy.loops.model_dump(mode="json"), gate.state.vigil.reopened_at])
        self._tallies: dict[int, Tally] = {}
        self._exhausted = bool(gate.status()["exhaustion"])
        if gate.claim == "recipe" and (gate.policy.budget.runs or START_RUNS) < START_RUNS:
            raise gate.policy.error(
                "budget.runs", f"measuring the start alone can take {START_RUNS}; raise it"
            )

    def proposals_left(self) -> int:
        """The most that the loops have still to make."""
        if self._notes.finished == self._loops:
            return 0
        if (made := self._gate.journal.next_id()) not in self._tallies:
            self._tallies = {made: Tally.of(self._gate.journal)}
        return self._tallies[made].left(self._policy, self._gate.state.leads)

    def proposals_due(self) -> int:
        """The most that a run would decide, if it began now."""
        return len(self._gate.journal.undecided()) + (0 if self.reached() else self.proposals_left())

    def cost(self) -> list[str]:
        """What such a run would take, in sentences."""
        policy, proposals, closing = self._policy, self.proposals_due(), self.reserve()
        head = f"Up to {proposals:,} {'proposal' if proposals == 1 else 'proposals'}"
        runs = f"{head}: expect about {self._gate.expected_runs(proposals):,} training runs"
        said = [f"{runs}." if policy.train else f"{head}."]
        if closing:
            said = [f"{runs}. A sealed test takes {closing}, and that many are kept for the closing one."]
        elif policy.governor.promote == "auto" and (test := self._gate.test_runs()):
            said.append(f"`budget.runs` cannot pay for a sealed test ({test} runs) beside a search.")
        if policy.budget.runs and proposals and self.reached(proposals - 1) == "runs":
            said.append("`budget.runs` may end the search before its last proposal.")
        return said

    def at_rest(self) -> Ending | None:
        """Why a run would do nothing at all, if that is so."""
        stop, left = self.reached(), self.proposals_left()
        if stop == "paused":
            return stop
        if self._gate.journal.undecided():
            return None
        if stop == "exhausted":
            return stop
        if (left and not stop) or self.open_branches() or self.closing_test_due():
            return None
        return stop if left else "finished"

    def open_branches(self) -> list[str]:
        return ours(self._gate.state.leads)[1:]

    def reserve(self) -> int:
        """The runs kept for the closing test; none if it is manual, or the budget could never pay for it."""
        runs, budget, state = self._gate.test_runs(), self._policy.budget.runs, self._gate.state
        start = max(state.lineage[0].runs, REPEATS.stop)
        fits = budget is None or start + 1 + _repeats(state) + runs <= budget
        return runs if fits and self._policy.governor.promote == "auto" else 0

    def reached(self, running: int = 0) -> Ending | None:
        """Why no further proposal may start beside those that are running."""
        state, budget = self._gate.state, self._policy.budget
        if state.paused:
            return "paused"
        if self._exhausted:
            return "exhausted"
        if budget.runs and _committed(state, running + 1) + self.reserve() > budget.runs:
            return "runs"
        if budget.time and monotonic() - self._began >= budget.time:
            return "time"
        return None

    def affords_test(self, running: int = 0) -> bool:
        budget = self._policy.budget.runs
        return budget is None or _committed(self._gate.state, running) + self._gate.test_runs() <= budget

    def closing_test_due(self) -> bool:
        return self._policy.governor.promote == "auto" and self.affords_test() and self._promising()

    def note(self, decision: Decision) -> None:
        self._exhausted |= decision.outcome == "exhausted"
        if self._policy.budget.time:
            self._save(seconds=monotonic() - self._began)

    def finish(self) -> None:
        self._save(finished=self._loops)

    def _save(self, **changes: object) -> None:
        self._notes = self._notes.model_copy(update=changes)
        self._gate.journal.put_document(_DOCUMENT, self._notes.model_dump_json())


def _repeats(state: State) -> int:
    """Where seeds matter, weighing a proposal may train it again, and its lead if that has had one run."""
    if not state.ready or not SeedNoise(state).known:
        return 0
    return len(REPEATS) * (1 + any(place.runs == 1 for place in state.leads.values()))


def _committed(state: State, running: int) -> int:
    """The most runs there will have been once these proposals, and each side search's lead, are weighed."""
    return state.runs + running + (running + len(ours(state.leads)) - 1) * _repeats(state)
