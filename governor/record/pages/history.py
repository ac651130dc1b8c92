"""What the pages know of a campaign. It reads the journal's events, and never the private state."""

import json
import sys
import threading
from collections import defaultdict
from typing import Any, NamedTuple

from governor.finding import ALARMS
from governor.record.entries import Decision, Event
from governor.record.home import Home
from governor.record.journal import Journal
from governor.runner.store import Store

START = "0"
_PAGE = 500


class Point(NamedTuple):
    """A decision in brief. Thousands of these are cheap to read."""

    id: str
    outcome: str
    proposer: str
    lead: str
    alpha_left: float
    guard_left: int
    stages: list[dict[str, Any]]
    raw_gain: float | None
    corrected_gain: float | None
    over_start: float | None


_POINT = (
    "'$.id', '$.outcome', '$.proposer', '$.lead', '$.alpha_left', '$.guard_left', '$.stages', "
    "'$.evidence.raw_gain', '$.evidence.corrected.gain', '$.evidence.over_start'"
)
_LATEST = "FROM proposals p JOIN events ON number = event WHERE p.campaign = ? AND outcome IS NOT NULL"


def last_event(home: Home, campaign: str) -> int:
    [[number]] = home.database.query("SELECT max(number) FROM events WHERE campaign = ?", campaign)
    return int(number or 0)


def waiting(home: Home, campaign: str, after: int, most: int) -> list[str]:
    """The kinds of the events that follow one. For a decision, its outcome."""
    kinds = "CASE kind WHEN 'decided' THEN json_extract(data, '$.outcome') ELSE kind END"
    query = f"SELECT {kinds} FROM events WHERE campaign = ? AND number > ? ORDER BY number LIMIT ?"
    return [kind for [kind] in home.database.query(query, campaign, after, most)]


class History:
    def __init__(self, home: Home, campaign: str) -> None:
        self.journal = Journal(home.database, campaign)
        self.store = Store(home.path / "store")
        self._home = home
        self._query = home.database.query
        self._campaign = campaign
        self._of_kind: dict[str, list[int]] = defaultdict(list)
        self._of_proposal: dict[str, list[tuple[str, int]]] = defaultdict(list)
        self._seen = 0
        self._lock = threading.Lock()

    def events(self, *kinds: str, id: str | None = None, last: int = 0) -> list[Event]:
        """Events other than proposals and decisions, oldest first: all of those kinds, or one proposal's.

        A finding is also of the kind that it is about, and of the kind "alarm" if it is one. `last` keeps
        only the latest few.
        """
        with self._lock:
            self._catch_up()
            if id is None:
                numbers = sorted({number for kind in kinds for number in self._of_kind[kind][-last:]})
            else:
                numbers = sorted({number for kind, number in self._of_proposal.get(id, ()) if kind in kinds})
        return [self._event(number) for number in numbers[-last:]]

    def latest(self, kind: str) -> dict[str, Any]:
        """The data of the last event of a kind; empty if there is none."""
        return next((event.data for event in self.events(kind, last=1)), {})

    def decision(self, id: str) -> tuple[Decision, float] | None:
        """A proposal's latest decision, and its time."""
        for data, time in self._query(f"SELECT data, time {_LATEST} AND id = ?", self._campaign, id):
            return Decision.model_validate_json(data), time
        return None

    def proposed(self, id: str) -> float | None:
        """When. An override is never proposed."""
        sql = (
            "SELECT time FROM events WHERE campaign = ?1 AND kind = 'proposed' "
            "AND number < (SELECT event FROM proposals WHERE campaign = ?1 AND id = ?2) "
            "AND json_extract(data, '$.id') = ?2 ORDER BY number DESC LIMIT 1"
        )
        return next((time for (time,) in self._query(sql, self._campaign, id)), None)

    def pending(self) -> str | None:
        sql = (
            "SELECT max(id) FROM proposals INDEXED BY proposals_by_outcome WHERE campaign = ? AND outcome = ?"
        )
        [[id]] = self._query(sql, self._campaign, "pending")
        return id and str(id)

    def points(self, *, until: int = 2**62, last: int = -1) -> list[Point]:
        """Decisions in the order of their ids: all of them, or the last few up to an id."""
        sql = f"SELECT json_extract(data, {_POINT}) {_LATEST} AND id <= ? ORDER BY id DESC LIMIT ?"
        rows = self._query(sql, self._campaign, until, last)
        return [Point(*json.loads(fields)) for (fields,) in reversed(rows)]

    def position(self, event: Event) -> int:
        """The id of the last proposal made before an event, or of the override that it announces."""
        sql = (
            "SELECT json_extract(data, '$.id') FROM events "
            "WHERE campaign = ? AND number < ? AND kind = 'proposed' ORDER BY number DESC LIMIT 1"
        )
        last = next((int(id) for (id,) in self._query(sql, self._campaign, event.number)), 0)
        overrides = (each for each in self.events("overridden") if each.number <= event.number)
        return max(last, int(event.data.get("id", 0)), *(int(each.data["id"]) for each in overrides))

    def sealed(self, id: str) -> list[dict[str, Any]]:
        """The figures of a proposal's sealed test, once the holdout is retired."""
        found = (event.data["tests"].get(id) for event in self.events("unsealed"))
        return next(filter(None, found), [])

    def _catch_up(self) -> None:
        """Only numbers are kept: every proposal may come with a finding, and each with its curves."""
        sql = (
            "SELECT number, kind, data FROM events WHERE campaign = ? AND number > ? AND number <= ? "
            f"AND kind NOT IN ('proposed', 'decided') ORDER BY number LIMIT {_PAGE}"
        )
        last = last_event(self._home, self._campaign)
        while self._seen < last:
            rows = self._query(sql, self._campaign, self._seen, last)
            for number, kind, text in rows:
                data, kinds = json.loads(text), [kind]
                if kind == "finding":
                    kinds += [data["about"], "alarm"] if data["name"] in ALARMS else [data["about"]]
                for each in map(sys.intern, kinds):
                    self._of_kind[each].append(number)
                    self._of_proposal[data.get("id")].append((each, number))
            self._seen = rows[-1][0] if len(rows) == _PAGE else last

    def _event(self, number: int) -> Event:
        [[time, kind, data]] = self._query("SELECT time, kind, data FROM events WHERE number = ?", number)
        return Event(number=number, time=time, kind=kind, data=json.loads(data))
