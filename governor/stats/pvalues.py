"""One-sided p-values for the claim that independent values have a mean above zero.

Each does the same work whatever the values, since the time that a sealed test takes can be seen.
"""

import math
from functools import cache

import numpy as np
import scipy  # which imports `special` at its first use: most commands have none

from governor.stats.paired import Floats
from governor.stats.power import FEWEST_APPROXIMATE, MAX_BET

NEWTON_STEPS = 6


def sign(values: Floats, step: float) -> float:
    """Exact for values of at least `-step`. Each is rounded down to a whole win, a tie or a whole loss."""
    wins, losses = int(np.count_nonzero(values >= step)), int(np.count_nonzero(values < 0))
    return float(scipy.special.bdtrc(wins - 1, wins + losses, 0.5)) if wins else 1.0


def betting(values: Floats, largest_loss: float, variance: float, level: float) -> float:
    """Exact for values of at least `-largest_loss`: with no gain, the bettor's expected wealth is at most 1.

    The bet is the one that reaches 1 / level on the smallest gain, were `variance` right. That must
    not come from `values`. It is the same on every unit, so their order does not matter.
    """
    if largest_loss <= 0:
        return 0.0 if values.max() > 0 else 1.0
    bet = MAX_BET / largest_loss
    if variance > 0:
        bet = min(bet, math.sqrt(-2 * math.log(level) / (len(values) * variance)))
    return math.exp(-max(float(np.log1p(bet * values).sum()), 0.0))


def student(values: Floats, units: int) -> float:
    """The larger of the plain t p-value and the one under Hall's correction for skew."""
    t, skew = _t_and_skew(values)
    return float(scipy.special.stdtr(units - 1, -min(t, _corrected(t, skew))))


def _t_and_skew(values: Floats) -> tuple[float, float]:
    """The t statistic, and the skewness of the mean."""
    count, mean = len(values), float(values.mean())
    errors = values - mean
    size = math.sqrt(float(errors @ errors))
    if size <= 1e-15 * abs(mean):
        return (1e15 if mean > 0 else -1e15), 0.0
    errors /= size
    return mean * math.sqrt(count * (count - 1)) / size, float((errors * errors) @ errors)


def _corrected(t: float, skew: float) -> float:
    return t * (1 + skew * t / 3 + (skew * t) ** 2 / 27) + skew / 6


def unseen_loss(values: Floats, loss: float) -> float:
    """The chance that the mean is not above zero, if one more unit had lost `loss`.

    A t statistic is at its most confident when a sample happens to miss the losses. Here the values
    and the extra loss get random exponential weights. For wins and losses of one size that is the sign
    test, and for n equal gains g it is (1 + g / loss) ** -n, the chance of missing the losses that
    would cancel them. Computed by saddlepoint approximation.
    """
    values = np.append(values, -loss)
    largest = -float(values.min())
    tilt, low, high = 0.0, 0.0, 1 / largest
    weighted = values.copy()
    slope, curvature = float(values.sum()), float(values @ values)
    for _ in range(NEWTON_STEPS):
        # The root of slope * room: the slope alone has a pole where the largest loss leaves no room.
        low, high = (tilt, high) if slope > 0 else (low, tilt)
        room = 1 - tilt * largest
        tilt += slope * room / max(curvature * room + slope * largest, 1e-300)
        tilt = min(tilt if low <= tilt <= high else (low + high) / 2, (1 - 1e-12) / largest)
        np.multiply(values, tilt, out=weighted)
        weighted += 1
        np.divide(values, weighted, out=weighted)
        slope, curvature = float(weighted.sum()), float(weighted @ weighted)
    evidence = float(np.log1p(tilt * values).sum())
    if evidence < 1e-3:
        return 0.5
    z = math.sqrt(2 * evidence)
    return float(scipy.special.ndtr(-z - math.log(tilt * math.sqrt(curvature) / z) / z))


def seed_variances(values: Floats) -> tuple[float, float]:
    """For (seeds, units): the variance of the seeds' means, and the part of it that item noise explains."""
    seeds, units = values.shape
    by_seed = values.mean(axis=1, keepdims=True)
    noise = values - by_seed - (values.mean(axis=0) - by_seed.mean())
    return float(by_seed.var(ddof=1)), float(np.vdot(noise, noise)) / (
        (seeds - 1) * max(units - 1, 1) * units
    )


def with_seeds(p_items: float, values: Floats, least_variance: float) -> float:
    """Widen the items' p-value by the variance between seeds, taken to be at least `least_variance`.

    A few seeds say little about their variance, so the p-value is averaged over every variance that
    they leave possible (a generalised p-value). Where seeds agree it is `p_items`, and where they are all
    of the noise it is the t test on the seeds. Pooled degrees of freedom do not hold small levels.
    """
    seeds, mean = len(values), float(values.mean())
    between, explained = seed_variances(values)
    t, skew = _t_and_skew(values.mean(axis=1))
    # Bad runs leave a skew. It counts from two standard errors, which takes about ten seeds to show.
    if seeds >= FEWEST_APPROXIMATE and t > 0 and skew < -2 * math.sqrt(6 / (seeds * (seeds + 6))):
        between *= max(t / max(_corrected(t, skew), 1e-3), 1) ** 2
    factors, weights = _possible_variances(seeds - 1)
    extra = np.maximum(between * factors - explained, least_variance) / seeds
    if not (p_items < 0.5 and mean > 0):
        return max(p_items, 0.5)
    items = (mean / scipy.special.ndtri(max(p_items, 1e-300))) ** 2
    return float(weights @ scipy.special.ndtr(-mean / np.sqrt(items + extra)))


@cache
def _possible_variances(freedom: int) -> tuple[Floats, Floats]:
    """Quadrature for the ratio of a variance to its estimate, out to chances of about 1e-13."""
    width = math.sqrt(2 / freedom)
    logs = np.linspace(-60 / freedom - 8 * width, min(8 * width, 4.0), 240)
    density = np.exp(freedom / 2 * (logs - np.expm1(logs)))
    return np.exp(-logs), density / density.sum()
