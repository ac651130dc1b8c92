"""The best of several candidates: its gain, the part that is luck, and a bound valid for the whole set.

The bound takes two steps. Max-T finds the level at which each candidate must be bounded for all the
bounds to hold together; candidates that err alike count as fewer. The winner is then bounded at that
level by the lower of Student's t and Gaffke's bound, which adds one unseen bad unit to the sample. At a
gain of zero on pass/fail items, Gaffke's bound is the sign test. Student's t alone is far too bold on
skewed scores, as the winner tends to be the candidate whose sample missed the long tail.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_BATCH = 1000
_TAIL_UNITS = 20  # set by simulation: lognormal losses then hold the level on a few dozen units


@dataclass(frozen=True)
class Winner:
    index: int
    gain: float
    corrected_gain: float
    lower_bound: float


def pick_winner(
    sums: Floats,
    sizes: Floats,
    rng: np.random.Generator,
    *,
    alpha: float = 0.05,
    unseen: int = 0,
    known_loss: float = 0.0,
    draws: int = 40_000,
) -> Winner:
    """Judge the candidate with the largest mean gain per item.

    `sums` is (candidates, units): each candidate's gain over the baseline, added up within each of two
    or more independent units. `sizes` counts the items in each unit. `unseen` counts other candidates
    that were tried. `known_loss`, if not 0, is the most that one unit can lose.
    """
    gains = sums.sum(axis=1) / sizes.sum()
    index = int(gains.argmax())
    errors = _error_factors(sums, sizes, gains)
    level = _shared_level(errors, len(sizes), alpha, unseen, _batches(rng, draws, errors), rng)
    loss = known_loss or _plausible_loss(sums, sizes, index)
    gaffke = _gaffke(np.append(sums[index], -loss), np.append(sizes, sizes.mean()), level)
    bound = min(gaffke, _student(sums[index], sizes, level))
    gain = float(gains[index])
    return Winner(index, gain, max(gain - luck(gains, errors, rng, unseen=unseen, draws=draws), bound), bound)


def _error_factors(sums: Floats, sizes: Floats, gains: Floats) -> Floats:
    """F, at most (candidates, candidates), such that F @ F.T is the covariance of the gains."""
    residuals = np.outer(-gains, sizes)
    residuals += sums
    residuals /= sizes.sum() * np.sqrt(1 - sizes / sizes.sum())
    if len(sums) >= len(sizes):
        return residuals
    # Through correlations, so that a wild candidate's rounding errors do not drown a steady one.
    covariance = residuals @ residuals.T
    lengths = np.sqrt(np.diag(covariance))
    units = np.where(lengths > 0, lengths, 1)
    values, vectors = np.linalg.eigh(covariance / units / units[:, None])
    factors: Floats = lengths[:, None] * (vectors * np.sqrt(values.clip(0))) @ vectors.T
    return factors


def _batches(rng: np.random.Generator, draws: int, errors: Floats) -> Iterator[Floats]:
    return (rng.standard_normal((_BATCH, errors.shape[1])) for _ in range(draws // _BATCH))


def _shared_level(
    errors: Floats, units: int, alpha: float, unseen: int, batches: Iterator[Floats], rng: np.random.Generator
) -> float:
    """The error rate to allow each candidate, so that the chance of any error is `alpha`.

    A t statistic depends only on the angle between a candidate's residuals and one direction that all
    candidates share, so their joint law is simulated by drawing that direction at random.
    """
    bonferroni = alpha / (len(errors) + unseen)
    lengths = np.linalg.norm(errors, axis=1)
    axes = errors[lengths > 0] / lengths[lengths > 0, None]
    if len(axes) < 2:
        return bonferroni
    cosines = []
    for normals in batches:
        squares = (normals**2).sum(axis=1) + 2 * rng.standard_gamma((units - axes.shape[1]) / 2, _BATCH)
        cosines.append((normals @ axes.T).max(axis=1) / np.sqrt(squares))
    shape = (units - 1) / 2
    p_values = np.sort(scipy.special.betainc(shape, shape, (1 - np.concatenate(cosines).clip(-1, 1)) / 2))
    # Nothing is known of how unseen candidates, or those with no spread, move with the rest.
    apart = unseen + len(errors) - len(axes)
    risks = np.arange(1, len(p_values) + 1) / len(p_values) + apart * p_values
    return float(np.clip(p_values[risks <= alpha].max(initial=0), bonferroni, alpha))


def luck(gains: Floats, errors: Floats, rng: np.random.Generator, *, unseen: int = 0, draws: int) -> float:
    """The parametric bootstrap's bias: how far whichever candidate wins a rerun is overstated in it.

    `errors @ errors.T` is the covariance of the gains.
    """
    if len(gains) + unseen == 1:
        return 0.0
    lucks = []
    for normals in _batches(rng, draws, errors):
        noise = normals @ errors.T
        truths = gains
        if unseen:  # taken to be no gain, and as noisy as the winner; only their luckiest matters
            luckiest = scipy.special.ndtri_exp(-rng.standard_exponential(_BATCH) / unseen)
            noise = np.column_stack([noise, luckiest * np.linalg.norm(errors[gains.argmax()])])
            truths = np.append(gains, min(0, gains.max()))
        lucks.append(noise[np.arange(_BATCH), (truths + noise).argmax(axis=1)])
    return max(float(np.mean(lucks)), 0.0)


def _plausible_loss(sums: Floats, sizes: Floats, index: int) -> float:
    """What one more unit, of average size, might lose."""
    shrink = np.minimum(1, sizes.mean() / sizes)
    best = sums[index] * shrink
    below, above = best.mean() - best.min(), best.max() - best.mean()
    # A small sample shows only the start of a long tail, so losses that outreach the gains go further still.
    lopsided = min(below / above - 1, 1) if below > above > 0 else 0
    mirrored = max(below, above) * (1 + lopsided * _TAIL_UNITS / len(best)) - best.mean()
    # The winner may be just the one that was spared a rare loss which most of its rivals met.
    usual = np.quantile([-(row * shrink).min() for row in sums], 0.5, method="lower")
    # Units that all agree show no spread, and a few of them must not pass for certainty.
    surprise = 2 * abs(sums[index].mean()) - sums[index].mean()
    return float(max(mirrored, usual, surprise))


def _student(sums: Floats, sizes: Floats, level: float) -> float:
    """With the jackknife's variance and Bell and McCaffrey's degrees of freedom, for unequal groups."""
    shares = sizes / sizes.sum()
    mean = sums.sum() / sizes.sum()
    shifts = (sums - mean * sizes) / (sizes.sum() - sizes)
    error = np.sqrt((shifts**2).sum() * (1 - 1 / len(sizes)))
    cross = shares**2 / (1 - shares)
    freedom = 1 / ((shares**2).sum() + cross.sum() ** 2 - (cross**2).sum())
    return float(mean + scipy.special.stdtrit(freedom, level) * error)


def _gaffke(sums: Floats, sizes: Floats, level: float) -> float:
    """The `level` quantile of the mean when the units get independent exponential weights."""
    scale = np.abs(sums).max() or 1.0
    low, high = (sums / sizes).min(), sums.sum() / sizes.sum()
    return _bisect(lambda gain: _chance_negative((sums - gain * sizes) / scale) <= level, low, high)


def _chance_negative(terms: Floats) -> float:
    """P(sum of E * terms <= 0) for exponential E and a positive total, by the saddlepoint method."""
    if terms.min() >= 0:
        return 0.0
    tilt = _bisect(lambda t: (terms / (1 - t * terms)).sum() < 0, 1 / terms.min(), 0.0)
    root = -np.sqrt(max(2 * np.log1p(-tilt * terms).sum(), 0))
    spread = tilt * np.sqrt(((terms / (1 - tilt * terms)) ** 2).sum())
    return float(scipy.special.ndtr(root + np.log(spread / root) / root)) if root < -1e-3 else 0.5


def _bisect(holds: Callable[[float], bool], low: float, high: float) -> float:
    """The point where `holds` turns false. Importing scipy's solvers takes longer than this search."""
    for _ in range(26):
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return float(low)
