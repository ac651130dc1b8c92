"""A campaign as a reviewer meets it: its books, and a person's say. Nothing here trains or reads rows."""

import getpass
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from governor.errors import GovernorError
from governor.gate import edits, pins
from governor.gate.books import Books
from governor.gate.notify import notify
from governor.record.entries import Decision
from governor.record.export import export
from governor.record.state import Place, State

EARLIER = "earlier evaluation"
"""The document that holds the version which a person has not yet declared outdated."""


class Campaign(Books):
    def approve(self, id: str | None = None, *, who: str | None = None, why: str = "") -> Decision:
        """Make the pending proposal the champion. Only one that passed its sealed test is ever pending."""
        if (state := self.state).pending:
            self._require_pins(state)
        with self._act("approved", who, why) as (state, event):
            place = self._take_pending(state, id, event)
            self.crown(state, place, "accepted")
            if state.vigil.asks == event["id"]:  # the person's word that the task has changed
                self.journal.put_document(EARLIER, "")
                state.vigil.settle("accommodated")
            decision = self._amend(
                event["id"], "accepted", f"The sealed test confirmed it, and {event['who']} approved it"
            )
        notify(self.policy, decision)
        return decision

    def veto(self, id: str | None = None, *, who: str | None = None, why: str = "") -> Decision:
        """Turn the pending proposal down. The lead goes back to the champion, and the stake stays spent."""
        with self._act("vetoed", who, why) as (state, event):
            self._take_pending(state, id, event)
            self._reset(state)
            return self._amend(
                event["id"], "rejected", f"{event['who']} vetoed it" + (f": {why}" if why else "")
            )

    def rollback(self, id: str | None = None, *, who: str | None = None, why: str = "") -> None:
        """Return to an earlier champion, by default the one that the present one first replaced."""
        with self._act("rolled_back", who, why) as (state, event):
            ids = [place.id for place in state.lineage]
            earlier = ids[: ids.index(state.champion.id)]
            wanted = id or (earlier[-1] if earlier else None)
            choices = sorted(set(ids) - {state.champion.id}, key=int)
            if wanted not in choices:
                known = (
                    f"Choose from: {', '.join(choices)}." if choices else "The start is still the champion."
                )
                raise GovernorError(f"There is no earlier champion {id or 'to return to'}. {known}")
            event["id"] = wanted
            self.return_to(state, state.lineage[ids.index(wanted)])

    def pause(self, *, who: str | None = None, why: str = "") -> None:
        with self._act("paused", who, why) as (state, _):
            state.paused = True

    def resume(self, *, who: str | None = None, why: str = "") -> None:
        with self._act("resumed", who, why) as (state, _):
            state.paused = False
            state.vigil.settle("regressed")

    def adopt(self, *, who: str | None = None, why: str = "") -> list[str]:
        """Accept the policy, code and data as they now stand, and return what changed."""
        return self._adopt(who, why, vouched=self.state.vouched)

    def checkout(self, folder: str | Path | None = None, which: str = "champion") -> list[str]:
        """Write the editable files of `champion`, `lead` or a proposal, by default into the project."""
        named = {"champion": self.champion, "lead": self.lead}
        candidate = named[which] if which in named else self.journal.entry(which).candidate
        edits.write_editable(self.policy, candidate, self.store, Path(folder or self.policy.folder))
        return sorted(candidate.files)

    def export(self, folder: str | Path) -> Place:
        """Copy the champion's model, settings and editable files to a new folder."""
        if not (state := self.state).champion.model and not (state.vouched and state.begun):
            raise GovernorError(f"Campaign {self.policy.name} has no model yet. Use `run` or `submit` first.")
        export(state.champion, self.store, Path(folder))
        return state.champion

    def _adopt(self, who: str | None, why: str, *, vouched: bool) -> list[str]:
        changes = pins.changes(self, self.state, vouched=vouched)
        if changes:
            with self._act("adopted", who, why) as (state, event):
                event["changes"] = changes
                self._forfeit(state)
                self._lapse(state, "the policy, code or data changed")
                pins.adopt(self, state, vouched=vouched)
        return changes

    @contextmanager
    def _act(self, kind: str, who: str | None, why: str) -> Iterator[tuple[State, dict[str, Any]]]:
        """A person's act: journalled with who and why, together with its effects."""
        with self.locked(), self.journal.transaction():
            state, event = self.state, {"who": who or getpass.getuser(), "why": why}
            self._require_begun(state)
            yield state, event
            self.journal.append(kind, **event)
            self.journal.save(state)
        self.mirror.wake()

    def _require_begun(self, state: State) -> None:
        if not state.begun:
            raise GovernorError(
                f"Campaign {self.policy.name} has not begun. Start it with `run` or `submit`."
            )

    def _forfeit(self, state: State) -> None:
        """An interrupted test cannot be finished on other rows or code, and no stake is refunded."""
        if trial := state.trial:
            self.ledgers.settle(trial.number, passed=False)
            reason = "Its sealed test was interrupted before a change was adopted, so it counts as failed."
            self.journal.record(trial.decision.decided("rejected", reason, **self.standing(state)))
            state.trial = None
