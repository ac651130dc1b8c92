"""Which of a watched judge's rows a holdout may use, and how."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from governor.checkers.identity import Hashes, Marks, hash_names
from governor.checkers.items import read_rows
from governor.checkers.slices import OPEN, UNUSED, Enrolment
from governor.gate.campaign import Campaign
from governor.gate.pins import file_name
from governor.policies.schema import Policy
from governor.record.home import Home
from governor.runner.paths import matches
from governor.stats.paired import Floats

WATCHED = "watched "
"""Leads the digest of an enrolment that `governor watch` made. Its rows are open, or not yet sliced."""
SET_ASIDE = (0.0, 0.5, 0.5)
"""The shares of rows that were set aside. The watched ones are their open slice."""
LEAST_PROPENSITY = 0.01
_COPIES = "copies in "


def lots(home: Home, purpose: str, names: "pd.Series[str]") -> Floats:
    """A secret number from 0 to 1 for each name, the same in every file."""
    return hash_names(names, home.secret(purpose).hex()[:16]) / 2.0**64


def seen(campaign: Campaign, marks: Marks, groups: Hashes) -> Enrolment | None:
    """These rows, with the watched ones open. They are known by id, so no likeness of tables is relied on."""
    sql = "SELECT data FROM enrolments JOIN readers USING (digest) WHERE campaign = ? AND digest LIKE ?"
    found = campaign.home.database.query(sql, campaign.policy.name, f"{WATCHED}%")
    if not found:
        return None
    files = [Enrolment.from_bytes(data) for (data,) in found]
    watched = np.isin(marks.ids, np.concatenate([each.marks.ids[each.slices == OPEN] for each in files]))
    slices = np.where(watched, OPEN, UNUSED)
    return Enrolment(marks, groups, slices, np.zeros_like(slices)) if watched.any() else None


def note_copies(campaign: Campaign, path: Path, ids: Hashes) -> None:
    """Earlier rows under new ids. In a holdout they would count twice, and one might give its twin away."""
    campaign.journal.put_document(_COPIES + file_name(campaign.policy, path), json.dumps(ids.tolist()))


def left_out(campaign: Campaign, name: str, wanted: Callable[[Path], bool]) -> Hashes:
    """The ids of copies, of stale rows, and of those thinned out to make a filtered file a fair sample.

    Keeping a row with a chance in proportion to 1 / propensity does what weights would, and leaves the
    sealed test as it is.
    """
    policy, stale, found = campaign.policy, campaign.state.vigil.stale, [np.empty(0, np.uint64)]
    checker, column = policy.checkers[name], policy.watch.propensity
    for path in filter(wanted, matches(policy, checker.data or "")):
        file = file_name(policy, path)
        found.append(np.array(json.loads(campaign.journal.document(_COPIES + file) or "[]"), np.uint64))
        if (is_stale := file in stale) or column:
            rows = read_rows(policy, name, path.__eq__)
            if is_stale:
                found.append(hash_names(rows[checker.id]))
            elif column in rows and len(rows):
                chances = propensities(policy, path, rows)
                thinned = lots(campaign.home, "thinning", rows[checker.id]) >= chances.min() / chances
                found.append(hash_names(rows[checker.id])[thinned])
    return np.concatenate(found)


def propensities(policy: Policy, path: Path, rows: pd.DataFrame) -> Floats:
    """No message shows a cell, since a row may yet be sealed."""
    column = policy.watch.propensity
    if not column:
        return np.ones(len(rows))
    if column not in rows:
        raise policy.error("watch.propensity", f"{path.name} has no column {column!r}")
    chances = pd.to_numeric(rows[column], errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if count := np.sum(~((chances >= 0) & (chances <= 1))):
        raise policy.error(
            "watch.propensity", f"in {count:,} rows of {path.name} it is no number from 0 to 1"
        )
    if count := np.sum(chances < LEAST_PROPENSITY):
        raise policy.error(
            "watch.propensity",
            f"no overlap: {count:,} rows of {path.name} had under a {LEAST_PROPENSITY:.0%} chance of being "
            "recorded, so no weight can stand for the cases like them that were not; "
            "let a random share of every kind of case through",
        )
    return chances
