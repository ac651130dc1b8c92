"""A question as a set of plain claims, each that one mean is above zero.

The answer is yes only if every claim holds, so each can be tested at the full level (an
intersection-union test).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from governor.stats.paired import Floats, Question, Rows, Sample, across, lowest, parts, units_of

Key = tuple[int, int, int]
"""The new side's subgroup, the old side's, and the sign taken for the old side's mean."""

ROUNDING = 1e-14
BLOCK = 1 << 14
"""Rows whose intermediate results stay in the processor's cache."""


@dataclass(frozen=True)
class Contrast:
    values: Floats
    """Shape (seeds, units). Their mean is the gain less the margin."""
    units: int
    """Where two subgroups are compared, those of the smaller."""
    row: float
    """What one row weighs in its unit's value."""
    largest_loss: float = math.inf
    """The most that a unit can lose, given the declared range."""


def choose(pilot: Sample, question: Question) -> tuple[int | None, dict[int, int]]:
    """What has to be settled before the test: the old side's worst subgroup, and each subgroup's sign.

    A wrong choice only makes the claims harder. The old side's lowest mean is at most that of any fixed
    subgroup, and the size of a mean is at least the mean times any fixed sign.
    """
    subgroups = parts(pilot, question)
    signs = {code: 1 if pilot.old[:, rows].sum() >= 0 else -1 for code, rows in subgroups.items()}
    return (lowest(pilot.old, subgroups) if question.aggregate == "worst" else None), signs


def contrasts(
    sample: Sample, question: Question, worst: int | None, signs: dict[int, int]
) -> Iterator[tuple[Key, Contrast]]:
    subgroups = parts(sample, question)
    for code, rows in subgroups.items():
        for rival in _rivals(code, worst, list(subgroups), question):
            # A gain above m |old| is a gain above both m old and -m old.
            both = question.relative and question.margin > 0
            for sign in (1, -1) if both else (signs.get(rival, 1),):
                scale, shift = (
                    (1 + sign * question.margin, 0.0) if question.relative else (1.0, question.margin)
                )
                old = sample.old[:, subgroups[rival]]
                bar = old * scale + shift if question.margin else old
                if rival == code:
                    yield (code, rival, sign), _paired(sample, rows, bar, _largest(question, scale, shift))
                else:
                    yield (code, rival, sign), _unpaired(sample, rows, subgroups[rival], bar)


def _rivals(code: int, worst: int | None, codes: list[int], question: Question) -> list[int]:
    if worst is None:
        return [code]
    # Past 100%, a lower mean can set a higher bar, so no one subgroup stands for the rest.
    return codes if question.relative and abs(question.margin) > 1 else [worst]


def _largest(question: Question, scale: float, shift: float) -> float:
    if question.bounds is None:
        return math.inf
    return max(bound * scale + shift for bound in question.bounds) - question.bounds[0]


def _paired(sample: Sample, rows: Rows, bar: Floats, largest_loss: float) -> Contrast:
    excess = np.subtract(sample.new[:, rows], bar, dtype=float)
    # Rounding can lean one way on every row, which a test would take for a gain.
    for start in range(0, excess.shape[1], BLOCK):
        part = excess[:, start : start + BLOCK]
        part *= np.abs(part) > ROUNDING * np.abs(bar[:, start : start + BLOCK])
    if (units := units_of(sample, rows)) is None:
        return Contrast(excess, excess.shape[1], 1.0, largest_loss)
    # Sums, not means: where the gain equals the margin they are centred on zero, whatever the sizes.
    sums, sizes = units.sums(excess), units.sizes
    row = 1 / float(sizes.mean())
    return Contrast(sums * row, len(sizes), row, largest_loss * float(sizes.max()) * row)


def _unpaired(sample: Sample, rows: Rows, rival: Rows, bar: Floats) -> Contrast:
    new = sample.new[:, rows]
    # The mean that both would share with no gain. It leans to the larger side, which knows it better.
    centre = np.average([new.mean(), bar.mean()], weights=[new.shape[1], bar.shape[1]])
    shares = across(new - centre, bar - centre, units_of(sample, rows, rival))
    fewest = min(new.shape[1], bar.shape[1])
    units = fewest if sample.units is None else min(len(np.unique(sample.units[s])) for s in (rows, rival))
    return Contrast(shares * shares.shape[1], units, shares.shape[1] / fewest)
