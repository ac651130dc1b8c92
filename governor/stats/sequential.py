"""A test on fresh items that stops early. Never for reused rows, where the time of a stop is a leak."""

import math
from dataclasses import replace
from typing import Literal

import scipy

from governor.stats.paired import Sample, gain, margin_of
from governor.stats.significance import Test

Verdict = Literal["pass", "fail", "continue"]

EARLY_LOOKS = {8: 0.05, 4: 0.1, 2: 0.1}
"""After 1/8 of the items a look spends 0.05 of the level, and so on. The last look has what is left."""
SMALLEST_LOOK = 20
FUTILE_ODDS = 0.1


def looks(units: int) -> list[int]:
    """How many units to have drawn, in all, by each look."""
    return [size for size, _ in _schedule(units)]


def at_look(test: Test, sample: Sample, look: int) -> Verdict:
    """Judge all that has been drawn by look number `look`, from 0. The last look never continues.

    The looks' levels add up to the test's, so an exact test stays exact. Stopping for futility
    can only lower the chance of a pass.
    """
    schedule = _schedule(test.units)
    size, share = schedule[look]
    level = share * test.level
    if replace(test, level=level).p_value(sample) <= level:
        return "pass"
    last = look == len(schedule) - 1
    return "fail" if last or not sample.finite or _futile(test, sample, size) else "continue"


def _schedule(units: int) -> list[tuple[int, float]]:
    early = [(units // part, share) for part, share in EARLY_LOOKS.items() if units // part >= SMALLEST_LOOK]
    return [*early, (units, 1 - sum(share for _, share in early))]


def _futile(test: Test, sample: Sample, size: int) -> bool:
    """Wald's lower boundary, against the gain that the whole test would confirm four times in five."""
    estimate = gain(sample, test.question)
    excess = estimate.mean - margin_of(sample, test.question)
    if estimate.se == 0:
        return excess < 0
    drift = float(scipy.special.ndtri(0.8) - scipy.special.ndtri(test.level)) * math.sqrt(size / test.units)
    return drift * excess / estimate.se - drift**2 / 2 <= math.log(FUTILE_ODDS)
