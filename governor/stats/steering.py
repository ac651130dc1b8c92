"""What the search believes about its candidates. It steers, and certifies nothing.

A lead was picked for scoring well, so part of its score is luck, and its children inherit only some of
that luck. They look worse than they are, and the lead looks better. This is a Kalman filter over the
luck of a few candidates. Their scores, item by item, say how much of it any two share. A prior over
gains, learned as the search goes, says how much of a surprise to put down to it. A posterior needs no
further allowance for having been selected.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from governor.stats.paired import Estimate, Floats, Question, Sample, lowest, over_seeds, parts, unit_sums

# A proposal's gain over the lead, in its own standard errors, is a mixture of these normal distributions.
# The wide ones let a large gain be believed at once. The weights count as that many proposals already seen.
CENTRES = np.array([-40, -12, -6, -3.5, -2, -1, -0.5, 0, 0.5, 1, 2, 3.5, 6, 12, 40])
WIDTHS = np.array([30, 5, 2, 1.2, 0.7, 0.4, 0.3, 0.1, 0.3, 0.4, 0.7, 1.2, 2, 5, 30])
WEIGHTS = np.array([0.5, 0.85, 1.2, 1.7, 2.5, 2.95, 2.95, 3.5, 1.4, 0.9, 0.5, 0.3, 0.25, 0.2, 0.15])

BUCKETS = 256


@dataclass(frozen=True)
class Belief:
    """About the candidates in memory, by position."""

    scores: Floats
    """As measured, from an arbitrary zero."""
    luck: Floats
    """Measured less true."""
    covariance: Floats
    """Of the error in `luck`."""
    sketches: Floats
    weights: Floats

    def compare(self, new: int, old: int) -> Estimate:
        true, spread = self.scores - self.luck, self.covariance
        variance = spread[new, new] + spread[old, old] - 2 * spread[new, old]
        return Estimate(float(true[new] - true[old]), math.sqrt(max(variance, 0)))

    def only(self, positions: Sequence[int]) -> "Belief":
        at = np.array(positions)
        return Belief(
            self.scores[at], self.luck[at], self.covariance[at][:, at], self.sketches[at], self.weights
        )


def sketch(sample: Sample, question: Question) -> Floats:
    """The new side's sampling error, in brief. Two sketches' dot product is their scores' covariance."""
    subgroups, scores = parts(sample, question), over_seeds(sample.new)
    rows = subgroups[lowest(sample.new, subgroups)]
    errors = scores[rows] - scores[rows].mean()
    count = len(errors)
    if len(subgroups) > 1:  # the other rows keep their places
        errors, own = np.zeros(len(scores)), errors
        errors[rows] = own
    by_unit = unit_sums(errors[None], sample.grouping)[0]
    whole = len(by_unit) // BUCKETS * BUCKETS
    buckets: Floats = by_unit[:whole].reshape(-1, BUCKETS).sum(axis=0)
    buckets[: len(by_unit) - whole] += by_unit[whole:]
    return buckets / count


def first(sketch: Floats, seed_variance: float) -> Belief:
    """One candidate. `seed_variance` is what training adds to the variance of any candidate's score."""
    variance = np.full((1, 1), sketch @ sketch + seed_variance)
    return Belief(np.zeros(1), np.zeros(1), variance, sketch[None], WEIGHTS)


def observe(belief: Belief, lead: int, measured: Estimate, sketch: Floats, seed_variance: float) -> Belief:
    """Add a candidate, last, that measured so much above the lead."""
    known, sketches = len(belief.scores), np.vstack([belief.sketches, sketch])
    # An exact shift has no noise, and a tie has no scale at all.
    unit = math.sqrt(measured.se**2 + 2 * seed_variance) + abs(measured.mean) / 1e3
    if not 1e-120 < unit < math.inf:
        return belief.only([*range(known), lead])

    # Working with differences from the lead keeps the precision where candidates score nearly alike.
    basis = np.eye(known + 1)
    basis[np.arange(known + 1) != lead, lead] = -1
    own = seed_variance + 1e-3 * unit**2
    noise = (basis @ sketches) @ (basis @ sketches).T + own * basis @ basis.T
    slopes = np.linalg.solve(noise[:-1, :-1], noise[:-1, -1])
    inherit = np.vstack([np.eye(known), slopes @ basis[:-1, :-1] + np.eye(known)[lead]])
    luck, covariance = inherit @ belief.luck, inherit @ belief.covariance @ inherit.T
    covariance[-1, -1] += noise[-1, -1] - slopes @ noise[:-1, -1]

    shared = covariance[-1] - covariance[lead]
    doubt = max(shared[-1] - shared[lead], own)
    fair = measured.mean - (luck[-1] - luck[lead])
    gain, variance, shares = _posterior(fair / unit, doubt / unit**2, belief.weights)
    return Belief(
        scores=np.append(belief.scores, belief.scores[lead] + measured.mean),
        luck=luck + shared / doubt * (fair - gain * unit),
        covariance=covariance + np.outer(shared / doubt, shared / doubt) * (variance * unit**2 - doubt),
        sketches=sketches,
        weights=belief.weights + shares,
    )


def _posterior(seen: float, doubt: float, weights: Floats) -> tuple[float, float, Floats]:
    """The gain's mean and variance, and each component's share in it, given `seen` with variance `doubt`."""
    total = WIDTHS**2 + doubt
    log_shares = np.log(weights) - (np.log(total) + (seen - CENTRES) ** 2 / total) / 2
    shares = np.exp(log_shares - log_shares.max())
    shares /= shares.sum()
    trust = WIDTHS**2 / total
    means = CENTRES + trust * (seen - CENTRES)
    mean = float(shares @ means)
    return mean, float(shares @ (trust * doubt + (means - mean) ** 2)), shares
