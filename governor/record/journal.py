"""A campaign's append-only record, with an index of its proposals and its current state."""

import json
import time
from collections.abc import Iterator
from typing import Any, NamedTuple, get_args

from governor.errors import GovernorError
from governor.record.database import Database
from governor.record.entries import OVERRIDE, PROMOTE, Decision, Event, Outcome, Proposal
from governor.record.state import State

_LATEST = "FROM proposals p JOIN events ON number = event WHERE p.campaign = ?"
_PAGE = 500


class Kind(NamedTuple):
    """Proposals that are alike in the first four of these."""

    branch: str
    proposer: str
    structure: dict[str, Any]
    fault: str | None
    made: int
    made_since: int


class Journal:
    def __init__(self, database: Database, campaign: str) -> None:
        self._database = database
        self.campaign = campaign
        self.transaction = database.transaction

    def append(self, kind: str, /, **data: Any) -> None:
        self._append(kind, json.dumps(data))

    def record(self, entry: Proposal) -> None:
        """Append a proposal or a decision. A later decision with the same id supersedes an earlier one."""
        outcome = entry.outcome if isinstance(entry, Decision) else None
        with self.transaction():
            event = self._append("decided" if outcome else "proposed", entry.model_dump_json())
            self._database.query(
                "INSERT INTO proposals VALUES (?, ?, ?, ?, ?) "
                "ON CONFLICT (campaign, id) DO UPDATE SET outcome = excluded.outcome, event = excluded.event",
                *(self.campaign, int(entry.id), _key(entry), outcome, event),
            )

    def events(self, after: int = 0) -> Iterator[Event]:
        sql = "SELECT * FROM events WHERE campaign = ? AND number > ? ORDER BY number LIMIT ?"
        while rows := self._database.query(sql, self.campaign, after, _PAGE):
            for number, _, moment, kind, data in rows:
                yield Event(number=number, time=moment, kind=kind, data=json.loads(data))
            after = rows[-1][0]

    def next_id(self) -> int:
        [[last]] = self._database.query("SELECT max(id) FROM proposals WHERE campaign = ?", self.campaign)
        return int(last or 0) + 1

    def attempts(self, id: str) -> int:
        """The candidates tried, up to this proposal. A promotion takes an id, but tries nothing new."""
        sql = "SELECT count(*) FROM proposals INDEXED BY proposals_by_key WHERE campaign = ? AND key = ?"
        [[promotions]] = self._database.query(f"{sql} AND id <= ?", self.campaign, PROMOTE, int(id))
        return int(id) - int(promotions)

    def entry(self, id: str) -> Proposal:
        """A proposal, as a `Decision` once it has one."""
        for found in self._entries("AND id = ?", id):
            return found
        raise GovernorError(
            f"Campaign {self.campaign} has no proposal {id!r}. `governor status` lists the latest."
        )

    def twin(self, proposal: Proposal) -> Proposal | None:
        """The latest proposal of the same candidate."""
        if proposal.proposer == PROMOTE:
            return None
        sql = "AND id = (SELECT max(id) FROM proposals WHERE campaign = ? AND key = ?)"
        return next(iter(self._entries(sql, self.campaign, _key(proposal))), None)

    def undecided(self) -> list[Proposal]:
        ids = "SELECT id FROM proposals INDEXED BY proposals_by_outcome WHERE campaign = ?"
        return self._entries(f"AND id IN ({ids} AND outcome IS NULL) ORDER BY id", self.campaign)

    def decisions(self, last: int = -1) -> list[Decision]:
        """All decisions, or the latest few, oldest first."""
        found = self._entries("AND outcome IS NOT NULL ORDER BY id DESC LIMIT ?", last)
        return [entry for entry in reversed(found) if isinstance(entry, Decision)]

    def history(self, since: int = 0) -> Iterator[list[str]]:
        """The decisions from an id on, as JSON, a page at a time. Text is cheap to send to an actor."""
        sql = f"SELECT id, data {_LATEST} AND id >= ? AND outcome IS NOT NULL ORDER BY id LIMIT ?"
        while rows := self._database.query(sql, self.campaign, since, _PAGE):
            yield [data for _, data in rows]
            since = rows[-1][0] + 1

    def census(self, since: int) -> list[Kind]:
        """The kinds of proposal that there have been, in the order of their first."""
        fields = "json_extract(data, '$.branch', '$.proposer', '$.candidate.structure', '$.fault')"
        sql = f"SELECT {fields}, count(*), sum(id >= ?) {_LATEST} GROUP BY 1 ORDER BY min(id)"
        rows = self._database.query(sql, since, self.campaign)
        return [Kind(*json.loads(kind), *counts) for kind, *counts in rows]

    def outcomes(self) -> dict[str, int]:
        sql = "SELECT outcome, count(*) FROM proposals WHERE campaign = ? GROUP BY outcome"
        counts = dict(self._database.query(sql, self.campaign))
        return {outcome: counts.get(outcome, 0) for outcome in get_args(Outcome)}

    def state(self) -> State | None:
        data = self.document("state")
        return State.model_validate_json(data) if data else None

    def save(self, state: State) -> None:
        self.put_document("state", state.model_dump_json())

    def document(self, name: str) -> str | None:
        rows = self._database.query(
            "SELECT data FROM documents WHERE campaign = ? AND name = ?", self.campaign, name
        )
        return rows[0][0] if rows else None

    def put_document(self, name: str, data: str) -> None:
        self._database.query("REPLACE INTO documents VALUES (?, ?, ?)", self.campaign, name, data)

    def documents(self, name: str) -> list[str]:
        """That document from every campaign in the home."""
        return [data for (data,) in self._database.query("SELECT data FROM documents WHERE name = ?", name)]

    def _append(self, kind: str, data: str) -> int:
        sql = "INSERT INTO events (campaign, time, kind, data) VALUES (?, ?, ?, ?) RETURNING number"
        return int(self._database.query(sql, self.campaign, time.time(), kind, data)[0][0])

    def _entries(self, condition: str, *values: object) -> list[Proposal]:
        rows = self._database.query(f"SELECT outcome, data {_LATEST} {condition}", self.campaign, *values)
        return [(Decision if outcome else Proposal).model_validate_json(data) for outcome, data in rows]


def _key(proposal: Proposal) -> str:
    """Equal for proposals that must get one decision, and for promotions. A tampered one stands alone."""
    if proposal.proposer == PROMOTE:
        return PROMOTE
    alone = proposal.proposer == OVERRIDE or proposal.fault
    return proposal.id if alone else f"{proposal.branch}/{proposal.candidate.key}"
