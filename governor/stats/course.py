"""The course of a training run: has the task score fallen while the proxy rose, and where was its peak?

Every checkpoint is scored on the same items. Its mean is a smooth trend, plus the items' noise, plus a
wobble of its own that more items would not shrink. A fall counts only if it stands out from both.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from governor.stats.alarms import SUSPICIOUS, doublings, level_at
from governor.stats.paired import Floats
from governor.stats.power import FEWEST_APPROXIMATE

FEWEST_CHECKPOINTS = 8
MOST_TERMS = 10
LONGEST_MEMORY = 0.8

Reading = Literal["none", "unclear", "diverging", "system_moved"]


@dataclass(frozen=True)
class Course:
    means: Floats
    covariance: Floats
    """Of the means, from the items alone."""
    units: int
    trend: Floats
    scatter: float
    """The variance of the means around the trend."""
    wobble: float
    """The part of it that the items do not explain."""
    memory: float
    """The correlation between one checkpoint's wobble and the next."""
    freedom: int

    @classmethod
    def of(cls, sums: Floats, sizes: Floats) -> "Course":
        """`sums` is (checkpoints, units), higher is better. `sizes` counts each unit's rows."""
        count, units = sums.shape
        means = sums.sum(axis=1) / sizes.sum()
        errors = (sums - np.outer(means, sizes)) / sizes.sum()
        covariance = errors @ errors.T * units / max(units - 1, 1)
        basis = _basis(means)
        trend, freedom = basis @ (basis.T @ means), max(count - basis.shape[1], 1)
        left = means - trend
        scatter = float(left @ left) / freedom
        explained = float(np.trace(covariance) - np.trace(basis.T @ covariance @ basis)) / freedom
        # Taking out a trend leaves neighbours less alike than they were, by about its share of the terms.
        alike = float(left[1:] @ left[:-1] / (left @ left)) + basis.shape[1] / count if scatter else 0.0
        wobble, memory = max(scatter - explained, 0.0), min(max(alike, 0.0), LONGEST_MEMORY)
        return cls(means, covariance, units, trend, scatter, wobble, memory, freedom)

    @property
    def expected(self) -> Floats:
        """Each checkpoint's true score, as far as it can be told: its wobble is its own, its luck is not."""
        share = self.wobble / self.scatter if self.scatter else 1.0
        return self.trend + share * (self.means - self.trend)


@dataclass(frozen=True)
class Fall:
    """The clearest fall from an earlier stretch of checkpoints to the latest."""

    reading: Reading
    drop: float = 0.0
    shortfall: float = math.inf
    """How many times the evidence would have to grow for this fall to raise an alarm."""


def find_fall(course: Course, proxies: Floats, rate: float, min_drop: float = 0.0) -> Fall:
    """Call it after each checkpoint. A run whose trend never falls raises an alarm with chance `rate`."""
    count = len(course.means)
    if count < FEWEST_CHECKPOINTS or course.units < FEWEST_APPROXIMATE:
        return Fall("unclear")
    weights = _contrasts(count)
    drops = weights @ course.means
    lags = np.abs(np.subtract.outer(np.arange(count), np.arange(count)))
    of_items = np.maximum(((weights @ course.covariance) * weights).sum(axis=1), 0)
    spread = ((weights @ course.memory**lags) * weights).sum(axis=1)
    variances = np.maximum(
        of_items + course.wobble * spread, (1e-9 * np.abs(course.means).max()) ** 2 + 1e-300
    )
    # Satterthwaite's degrees of freedom, since the wobble is known from a few checkpoints only.
    doubt = np.minimum(course.scatter * spread / variances, 1) ** 2 / course.freedom
    freedom = 1 / (doubt + (of_items / variances) ** 2 / (course.units - 1) + 1e-6)
    ts = (drops - min_drop) / np.sqrt(variances)
    p_values = scipy.special.stdtr(freedom, -ts)
    level = level_at(count - FEWEST_CHECKPOINTS + 1, rate) / len(weights)
    rose = -(weights @ proxies) > np.sqrt(_scatter(proxies) * (weights**2).sum(axis=1))
    best = int(p_values.argmin())
    if p_values[best] <= level:
        return Fall("system_moved" if rose[best] else "diverging", float(drops[best]), 1.0)
    if p_values[best] > SUSPICIOUS / len(doublings(count // 2)):
        return Fall("none")
    return Fall(
        "unclear", float(drops[best]), float(scipy.special.stdtrit(freedom[best], level) / ts[best]) ** 2
    )


@dataclass(frozen=True)
class Curve:
    """Gao, Schulman and Hilton (2023): with d the square root of KL, the gain is d (a - b d) under
    best-of-n sampling and d (a - b ln d) under reinforcement learning."""

    form: Literal["best-of-n", "reinforcement learning"]
    base: float
    a: float
    b: float

    def at(self, kl: Floats) -> Floats:
        return np.asarray(_terms(self.form, kl) @ [self.base, self.a, self.b], np.float64)

    @property
    def peak(self) -> float | None:
        """The KL at which it turns down, if it does."""
        if self.b <= 0 or (self.form == "best-of-n" and self.a <= 0):
            return None
        ratio = self.a / self.b
        return (ratio / 2) ** 2 if self.form == "best-of-n" else math.exp(min(2 * (ratio - 1), 700))


def fit_curve(kl: Floats, means: Floats) -> Curve | None:
    """The form with the smaller squared error, or None where too few distances differ."""
    if len(np.unique(kl)) < 5:
        return None
    curves = [
        Curve(form, *map(float, np.linalg.lstsq(_terms(form, kl), means)[0]))
        for form in ("best-of-n", "reinforcement learning")
    ]
    return min(curves, key=lambda curve: float(np.square(curve.at(kl) - means).sum()))


def _terms(form: str, kl: Floats) -> Floats:
    d = np.sqrt(kl)
    bend = d if form == "best-of-n" else np.log(np.maximum(d, 1e-300))
    return np.column_stack([np.ones_like(d), d, -d * bend])


def _basis(values: Floats) -> Floats:
    """Orthonormal polynomials, as many as BIC asks for. In the root of time, as training starts fast."""
    count = len(values)
    most = min(max(count // 3 + 1, 3), MOST_TERMS, count)
    time = np.sqrt(np.arange(count) / max(count - 1, 1))
    basis = np.linalg.qr(np.polynomial.chebyshev.chebvander(2 * time - 1, most - 1))[0]
    centred, terms = values - values.mean(), np.arange(1, most + 1)
    left = np.maximum(centred @ centred - np.cumsum((basis.T @ centred) ** 2), 1e-300)
    cost = count * np.log(left / np.maximum(count - terms, 1)) + terms * math.log(count)
    fewest = min(3, most)
    return basis[:, : fewest + int(cost[fewest - 1 :].argmin())]


def _scatter(values: Floats) -> float:
    return Course.of(values[:, None], np.ones(1)).scatter


def _contrasts(count: int) -> Floats:
    """Each row is an earlier stretch's mean less the latest's. One bad checkpoint is not a stretch."""
    rows = []
    for width in doublings(count // 2)[1:]:
        # Long runs get coarser places for their short stretches, so that comparisons stay few.
        for end in range(count - width, width - 1, -max(width, count // 32)):
            row = np.zeros(count)
            row[end - width : end], row[-width:] = 1 / width, -1 / width
            rows.append(row)
    return np.array(rows)
