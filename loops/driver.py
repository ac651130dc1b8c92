"""Carries the loops' suggestions through the gate. Only training and scoring leave the calling thread."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

from governor.gate.governor import Governor
from governor.gate.status import STREAK
from governor.loops.limits import Ending, Limits
from governor.loops.persistence import persist
from governor.loops.progress import Progress
from governor.loops.steering import Steering
from governor.loops.structure import StructureLoop, Turn, signature
from governor.record.entries import PROMOTE, Decision, Proposal

T = TypeVar("T")

UNDER_WAY = 2
"""The most undecided proposals for each lane. More would be made in ignorance of too many results."""


class Driver:
    def __init__(
        self, gate: Governor, new_loops: Callable[[], StructureLoop], limits: Limits, progress: Progress
    ) -> None:
        self._gate, self._new_loops, self._limits, self._progress = gate, new_loops, limits, progress
        self._loops: StructureLoop | None = None
        self._news: list[Decision] = []
        self._unfinished = deque(gate.journal.undecided())
        self._running: dict[str, Proposal] = {}
        self._training: set[str] = set()
        self._scored = deque[Proposal]()
        self._events = queue.SimpleQueue[Callable[[], None]]()
        """What the proposals' threads leave for this one to do."""
        self._overlap = False
        self._stopped = threading.Event()
        self._refusals = 0
        self._steering = Steering(gate, progress)

    def search(self, lanes: int) -> Ending:
        """Keep `lanes` proposals training until the loops are over or a limit is reached."""
        # One lane must repeat exactly, and `evaluate` trains as it scores.
        self._overlap = lanes > 1 and not self._gate.vouched
        try:
            self.persist(self._gate.ready)
            while True:
                while not self._events.empty():
                    self._events.get()()
                ending = self._fill(lanes)
                if not self._running:
                    return ending or "finished"
                # Free workers are served before each decision, which can take long.
                if self._scored:
                    self._decide(self._scored.popleft())
                else:
                    self._events.get()()
        except BaseException:
            self._stopped.set()
            raise

    def wind_up(self) -> None:
        """Put each unfinished side search's lead before the gate, then test a promising lead."""
        for branch in self._limits.open_branches():
            self._take(Turn("structure", branch, None))
        if self._limits.closing_test_due():
            self._progress.say("Closing with a sealed test of the lead.")
            self._settle(self._gate.promote)

    def persist(self, work: Callable[[], T]) -> T:
        return persist(work, self._stopped, self._progress.say)

    def _fill(self, lanes: int) -> Ending | None:
        most = lanes * UNDER_WAY if self._overlap else lanes
        while len(self._training) < lanes and len(self._running) < most:
            ending = self._limits.reached(len(self._running))
            if self._unfinished and ending != "paused":  # the budget has allowed for these already
                self._start(self._unfinished.popleft())
            elif ending or not (turn := self.persist(self._next)):
                return ending
            elif not self._gate.state.paused:  # a proposer may think for minutes
                self._take(turn)
            else:
                self._loops = None  # they have counted a turn that was not taken
        return None

    def _next(self) -> Turn | None:
        if self._loops is None:
            # Actors hold nothing that the journal does not, so replacing them is the same as resuming.
            since = self._gate.state.vigil.reopened_at  # earlier scores are of a world that has gone
            loops = self._new_loops()
            for page in self._gate.journal.history(since):
                loops.recall(page)
            self._loops, self._news = loops, []
        busy = {proposal.branch for proposal in self._running.values()}
        leads = {branch: place.candidate for branch, place in self._gate.state.leads.items()}
        first = self._steering.choose()
        loops, self._loops = self._loops, None  # if the call fails, they are replaced
        turn = loops.next(leads, busy, self._news, first)
        self._loops, self._news = loops, []
        return turn

    def _take(self, turn: Turn) -> None:
        gate, proposer = self._gate, signature(turn.loop)
        if not (suggestion := turn.suggestion):
            self._settle(lambda: gate.submit_branch(turn.branch, proposer=proposer, test=self._may_test()))
            return
        objective, structure = (
            (suggestion.values, None) if turn.loop == "objective" else (None, suggestion.values)
        )
        proposal = self.persist(
            lambda: gate.propose(
                objective=objective,
                structure=structure,
                files=suggestion.files,
                branch=turn.branch,
                proposer=proposer,
                rationale=suggestion.rationale,
                fault=suggestion.fault,
            )
        )
        if isinstance(proposal, Decision) or proposal.id in self._running:
            self._progress.say(f"The {turn.loop} proposer repeated proposal {proposal.id}; nothing was run.")
        else:
            self._start(proposal)

    def _start(self, proposal: Proposal) -> None:
        def trained() -> None:
            self._events.put(partial(self._training.discard, proposal.id))

        def run() -> None:
            try:
                self.persist(lambda: self._gate.run(proposal, trained if self._overlap else None))
            except BaseException as error:  # noqa: BLE001  (raised again by the driver's thread)
                self._events.put(partial(self._finish, proposal, error))
            else:
                self._events.put(partial(self._finish, proposal, None))

        self._running[proposal.id] = proposal
        self._training.add(proposal.id)
        self._progress.proposed()
        # A daemon, so that Ctrl-C does not wait for a long step.
        threading.Thread(target=run, daemon=True).start()

    def _finish(self, proposal: Proposal, error: BaseException | None) -> None:
        if error:
            raise error
        self._training.discard(proposal.id)
        self._scored.append(proposal)

    def _decide(self, proposal: Proposal) -> None:
        asked = proposal.proposer == PROMOTE
        self._settle(lambda: self._gate.decide(proposal, test=asked or self._may_test()))
        del self._running[proposal.id]

    def _may_test(self) -> bool:
        return self._limits.affords_test(len(self._running))

    def _settle(self, decide: Callable[[], Decision]) -> None:
        decision = self.persist(decide)
        self._news.append(decision)
        self._limits.note(decision)
        self._progress.decided(decision)
        self._refusals = 0 if decision.outcome in ("accepted", "kept", "pending") else self._refusals + 1
        if self._refusals == STREAK:
            self._progress.say(_streak(self._gate.status()))


def _streak(status: Mapping[str, Any]) -> str:
    causes = "; ".join(f"{count} {cause}" for cause, count in status["refusals"].items())
    size = f" of about {gain:.3g}" if (gain := status["detectable_gain"]) else ""
    reach = f"With alpha {status['alpha_left']:.3g} left, the holdout can still confirm a gain{size}."
    return f"{STREAK} refusals in a row ({causes}). {status['exhaustion'] or reach}"
