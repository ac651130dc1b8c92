"""Each checker's rows in their slices, with the ledger that a test on them is charged to."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pandas as pd

from governor.checkers.identity import Marks, copies, mark, same_rows
from governor.checkers.items import Batch, arrange
from governor.checkers.slices import GUARD, OPEN, SEALED, SHARES, UNUSED, Codes, Enrolment, split
from governor.checkers.steps import StepEvaluator
from governor.gate import arrivals
from governor.gate.campaign import Campaign
from governor.gate.intake import Intake, order_key
from governor.gate.reach import LOWEST_LEVEL, Reach
from governor.stats.ledger import MAX_SHARE

PIECES = {"glance": (0,), "open": (0, 1), "guard": (2,), "pilot": (0, 1, 2)}
"""Open rows are scored in two batches, so that a poor candidate can be dropped after the first."""
GLANCE = 100
"""Units in the first batch, where the open slice has at least four times as many."""


@dataclass(frozen=True)
class Holdout:
    items: Batch
    """In the order open, guard, sealed."""
    uses: Codes
    ledger: int
    """0 for a checker that ranks below `holdout`: all its rows are open."""
    draw: Callable[[int, int], Batch] | None = None
    """Fresh items for a seed and a count, where the checker has a generator."""

    @cached_property
    def pieces(self) -> list[Batch]:
        return [self._apart(self.rows_of([piece])) for piece in PIECES["pilot"]]

    @cached_property
    def views(self) -> dict[str, Batch]:
        return {name: self._apart(self.rows_of(pieces)) for name, pieces in PIECES.items()}

    @cached_property
    def sealed(self) -> Batch:
        """The rows that a test reads. For a generator, a batch of the size that it draws."""
        use = SEALED if self.ledger and not self.draw else OPEN
        return self._apart(slice(*np.searchsorted(self.uses, [use, use + 1])))

    @property
    def spare(self) -> Batch:
        """Rows that can share a batch with any others. A generator's may repeat their ids."""
        return self.views["guard"].where(np.arange(0)) if self.draw else self.views["guard"]

    @cached_property
    def reach(self) -> Reach:
        # Without rows to steer by there is no lead to test.
        usable = min(self.views["open"].unit_count, self.views["guard"].unit_count) > 1 or not self.ledger
        unit = "rows" if self.items.units is None else "groups"
        units = self.sealed.unit_count
        return Reach(units if usable else min(units, 1), 1.0 if self.draw else SHARES[-1], unit)

    def rows_of(self, pieces: Sequence[int]) -> slice:
        """Where these neighbouring pieces lie in `items`."""
        return slice(self._edges[pieces[0]], self._edges[pieces[-1] + 1])

    def _apart(self, rows: slice) -> Batch:
        """A slice of a text column, even once copied, holds the other rows too, and Arrow writes them out."""
        return self.items.where(np.arange(rows.start, rows.stop))

    @cached_property
    def _edges(self) -> list[int]:
        guard, sealed = np.searchsorted(self.uses, [GUARD, SEALED]).tolist()
        opened = self.items.where(slice(guard))
        glance = int(np.sum(opened.ranks < GLANCE)) if opened.unit_count >= 4 * GLANCE else guard
        return [0, glance, guard, sealed]


class Holdouts:
    """Reads every checker's data at once, so that a fault shows before any training."""

    def __init__(self, campaign: Campaign, names: list[str], wanted: Callable[[Path], bool] = bool) -> None:
        self._campaign = campaign
        self._policy, self._wanted = campaign.policy, wanted
        self._key, checkers = order_key(campaign), campaign.policy.checkers
        self.data = {name: Intake(campaign, name, wanted) for name in names if checkers[name].data}

    def enrol(self, name: str, *, keep: bool = True) -> Holdout:
        """Slice a checker's data. Rows that the home has seen keep their slice and their ledger."""
        checker, intake, database = self._policy.checkers[name], self.data[name], self._campaign.home.database
        items, version = intake.items, intake.version
        user = (self._policy.name, name)
        own = "digest IN (SELECT digest FROM readers WHERE campaign = ? AND checker = ?)"
        sql = f"SELECT data, {own} FROM enrolments"
        with database.transaction():
            enrolled = database.query(f"{sql} WHERE digest = ?", *user, version)
            rows = enrolled or database.query(sql, *user)
            earlier = [(Enrolment.from_bytes(data), bool(read)) for data, read in rows]
            marks, groups = (earlier[0][0].marks, earlier[0][0].groups) if enrolled else intake.marks
            choose = self._choose_ledger if checker.independence in ("holdout", "external") else None
            # An id means nothing in another checker's table. One on the same rows inherits from the judge.
            if watched := name == self._policy.governor.judge and arrivals.seen(
                self._campaign, marks, groups
            ):
                earlier.append((watched, True))
            elif choose and not enrolled and not checker.group:
                self._refuse_copies(name, marks, [known for known, _ in earlier])
            shares = arrivals.SET_ASIDE if watched else SHARES
            enrolment, uses, ledger = split(items.rows, marks, groups, items.ranks, earlier, choose, shares)
            if keep and not enrolled:
                database.query("INSERT INTO enrolments VALUES (?, ?)", version, enrolment.to_bytes())
            if keep:
                intake.remember()
                database.query("INSERT OR IGNORE INTO readers VALUES (?, ?, ?)", *user, version)
        uses[np.isin(marks.ids, arrivals.left_out(self._campaign, name, self._wanted))] = UNUSED
        order = np.argsort(uses, kind="stable")
        return Holdout(items.where(order), uses[order], ledger if choose else 0)

    def withdraw(self) -> None:
        """For a campaign that has not begun: forget slices that no other reads, so they can be regrouped."""
        database = self._campaign.home.database
        with database.transaction():
            database.query("DELETE FROM readers WHERE campaign = ?", self._policy.name)
            database.query("DELETE FROM enrolments WHERE digest NOT IN (SELECT digest FROM readers)")

    def generated(self, name: str, steps: StepEvaluator) -> Holdout:
        """A generator's open and guard items are drawn once and kept. Each test draws its own."""
        checker, campaign = self._policy.checkers[name], self._campaign
        assert checker.generate
        kept = campaign.shelf.get(f"generated {name}")
        for part in (missing := {"open", "guard"} - kept.keys()):
            seed = campaign.home.seed("items", self._policy.name, name, part)
            rows = steps.generate(name, seed, checker.generate.count, secret=part == "guard")
            kept[part] = json.dumps(rows.to_dict("records")).encode()
        batches = [
            arrange(self._policy, name, pd.DataFrame(json.loads(kept[part])), self._key)
            for part in ("open", "guard")
        ]
        if (same_rows(*(mark(batch.rows, checker.id) for batch in batches)) >= 0).mean() > 0.5:
            raise self._policy.error(
                f"checkers.{name}.generate",
                "gives the same items for different seeds, so none is fresh; use {seed}",
            )
        campaign.shelf.put(f"generated {name}", {part: kept[part] for part in missing})

        def draw(seed: int, count: int) -> Batch:
            return arrange(self._policy, name, steps.generate(name, seed, count, secret=True), self._key)

        uses = np.repeat([OPEN, GUARD], [len(batch) for batch in batches])
        # No item of one campaign is evidence in another, and no edit of the generator buys a new alpha.
        ledger = campaign.ledgers.open(self._policy.name)
        return Holdout(Batch.join(batches), uses, ledger, draw)

    def _refuse_copies(self, name: str, marks: Marks, earlier: list[Enrolment]) -> None:
        if count := max((copies(marks, known.marks) for known in earlier), default=0):
            raise self._policy.error(
                f"checkers.{name}.data",
                f"{count:,} rows repeat earlier ones under new ids, and would count twice; take them out",
            )

    def _choose_ledger(self, known: int, old_units: int, new_units: int) -> int:
        """New rows start a generation where, alone with a whole alpha, they could detect about as much."""
        ledgers = self._campaign.ledgers
        known = 0 if known in self._campaign.state.vigil.stale_ledgers else known
        joined = _strength(old_units + new_units, ledgers.wealth([known])) if known else 0
        alone = _strength(new_units, self._policy.governor.alpha)
        return ledgers.open() if not known or alone > 0.9 * joined else known


def _strength(units: int, wealth: float) -> float:
    level = MAX_SHARE * wealth
    return (
        units / (NormalDist().inv_cdf(0.8) - NormalDist().inv_cdf(level)) ** 2 if level >= LOWEST_LEVEL else 0
    )
