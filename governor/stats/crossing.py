"""Does a gain that shows on a new version of the evaluation show on the old version too?"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import scipy

from governor.stats import pvalues
from governor.stats.paired import Estimate, Question, Sample, count_units, gain, unit_sums
from governor.stats.power import FEWEST_APPROXIMATE

CARRIED = 0.5
"""A real gain is at least this share of itself on the old version, in standard deviations of the scores."""


@dataclass(frozen=True)
class Crossing:
    reading: Literal["none", "unclear", "accommodated"]
    needed: float = 0
    """Where it is unclear, how many units of the old version would settle it."""


def cross(on_new: Sample, on_old: Sample, rate: float) -> Crossing:
    """A gain that carries over is called `accommodated` with chance at most `rate`."""
    units = count_units(on_old)
    if min(units, count_units(on_new)) < FEWEST_APPROXIMATE:
        return Crossing("unclear", FEWEST_APPROXIMATE)
    new, old = _standardised(on_new), _standardised(on_old)
    gains = unit_sums(old.new.mean(axis=0, keepdims=True) - old.old.mean(axis=0), old.grouping)
    sizes = old.grouping.sizes if old.grouping else np.ones(gains.shape[1])
    if pvalues.student(gains[0], units) <= rate:
        return Crossing("none")
    there, here = gain(new, Question()), gain(old, Question())
    # The same rows may be in both. Counting them as independent then only overstates the error.
    expected = Estimate(CARRIED * there.mean, CARRIED * there.se)
    missing = expected.mean * sizes - gains[0]
    alone = max(pvalues.student(missing, units), _unseen(missing))
    z = -scipy.special.ndtri(max(alone, 1e-300))
    # At half the rate, to leave room for the error in the two scales.
    if z > 0 and (gap := expected.mean - here.mean) > -scipy.special.ndtri(rate / 2) * math.hypot(
        gap / z, expected.se
    ):
        return Crossing("accommodated")
    needed = (
        units * (2 * scipy.special.ndtri(rate) * here.se / expected.mean) ** 2
        if expected.mean > 0
        else math.inf
    )
    return Crossing("unclear", max(needed, 2 * units))


def _unseen(missing: np.ndarray) -> float:
    """Rare wins may be all of a gain, and the sample may have missed them."""
    typical = float(missing @ missing / np.abs(missing).sum()) if missing.any() else 0.0
    return pvalues.unseen_loss(missing, typical / 2) if missing.mean() > 0 else 1.0


def _standardised(sample: Sample) -> Sample:
    """Two versions may score on different scales."""
    scale = float(np.concatenate([sample.new.ravel(), sample.old.ravel()]).std()) or 1.0
    return replace(sample, new=sample.new / scale, old=sample.old / scale)
