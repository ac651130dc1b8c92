"""Splitting a holdout into open, guard and sealed rows. A row keeps its slice for good."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from governor.checkers.identity import Hashes, Marks, narrowed, positions, same_rows

OPEN, GUARD, SEALED, UNUSED = range(4)
"""From the least secret to the most. Unused rows are shown to nobody."""
SHARES = (0.15, 0.60, 0.25)

Codes = NDArray[np.int64]
ChooseLedger = Callable[[int, int, int], int]
"""Given the newest known ledger (0 for none), its sealed units here and the new ones: the ledger to use."""


@dataclass(frozen=True)
class Enrolment:
    """One version of a holdout as the home remembers it: no values, only hashes."""

    marks: Marks
    groups: Hashes
    """Each row's group; empty if the rows have none."""
    slices: Codes
    ledgers: Codes

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, **vars(self.marks), groups=self.groups, slices=self.slices, ledgers=self.ledgers)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Enrolment":
        arrays = dict(np.load(io.BytesIO(data)))
        own = [arrays.pop(name) for name in ("groups", "slices", "ledgers")]
        return cls(Marks(**arrays), *own)


def split(
    rows: pd.DataFrame,
    marks: Marks,
    groups: Hashes,
    units: Codes,
    earlier: Sequence[tuple[Enrolment, bool]],
    choose: ChooseLedger | None,
    shares: Sequence[float] = SHARES,
) -> tuple[Enrolment, Codes, int]:
    """What to remember of these rows, the use of each, and their ledger.

    `units` numbers the groups, or the rows, in a secret order. Each earlier table comes with whether it was
    this same checker's. Without `choose` the rows are a benchmark's, and new ones are all open.
    """
    slices, ledgers = inherit(rows, marks, groups, earlier)
    # A group is no more secret than the least secret row in it.
    unit_slices = np.full(units.max() + 1, UNUSED)
    np.minimum.at(unit_slices, units, slices)
    unit_ledgers = np.zeros_like(unit_slices)
    np.maximum.at(unit_ledgers, units, ledgers)

    new = np.flatnonzero(unit_slices == UNUSED)
    cuts = np.round(np.cumsum(shares)[:2] * len(new))
    unit_slices[new] = np.searchsorted(cuts, np.arange(len(new)), side="right") if choose else OPEN
    ledger = int(ledgers.max())
    if choose and (len(new) or not ledger):
        sealed = unit_slices == SEALED
        ledger = choose(
            ledger, int((sealed & (unit_ledgers == ledger)).sum()) if ledger else 0, int(sealed[new].sum())
        )
        unit_ledgers[new] = ledger

    unseen = slices == UNUSED
    slices = np.where(unseen, unit_slices[units], slices)
    ledgers = np.where(unseen, unit_ledgers[units], ledgers)
    # Another generation's sealed rows, and secret rows of a group that is now less so, must stay unseen.
    usable = (slices == unit_slices[units]) & ((slices != SEALED) | (ledgers == ledger))
    return Enrolment(marks, groups, slices, ledgers), np.where(usable, slices, UNUSED), ledger


def inherit(
    rows: pd.DataFrame, marks: Marks, groups: Hashes, earlier: Sequence[tuple[Enrolment, bool]]
) -> tuple[Codes, Codes]:
    slices = np.full(len(marks.ids), UNUSED)
    ledgers, of_group = np.zeros_like(slices), np.zeros_like(slices)
    for known, own in earlier:
        if known.marks is marks:
            found = np.arange(len(slices))
        else:
            found = same_rows(narrowed(marks, rows, known.marks), known.marks)
        ledgers = np.maximum(ledgers, np.where(found >= 0, known.ledgers[found], 0))
        # Unrelated tables can name their groups alike: by date, say.
        if len(groups) and len(known.groups) and (own or (found >= 0).any()) and (found < 0).any():
            found = np.where(found >= 0, found, positions(groups, known.groups))
        slices = np.minimum(slices, np.where(found >= 0, known.slices[found], UNUSED))
        of_group = np.maximum(of_group, np.where(found >= 0, known.ledgers[found], 0))
    # A row that has a ledger keeps it, whatever another table's group of the same name has.
    return slices, np.where(ledgers > 0, ledgers, of_group)
