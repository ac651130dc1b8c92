"""The search's small decisions. Their figures were tuned in the arena, and the promise rests on none."""

import math
from collections.abc import Callable

from governor.stats.ledger import MAX_SHARE
from governor.stats.paired import Estimate

POOR_BY, POOR_ODDS = 2.5, 50
DISAGREEMENT = 2.5
"""In standard errors."""
SURE, SURER = 0.8, 0.9
"""The chance of passing at which a test is worth its stake: for an objective, and for a structure."""
HOPELESS = 0.05
AFTER_FAILURE = 0.3
"""A lead that failed its test is taken to have had this chance."""
STRIDE_DECAY = 0.99
"""For each proposal since the largest recent gain."""


def clearly_poor(gain: Estimate) -> bool:
    """Wald's boundary: the items so far favour a loss of `POOR_BY` standard errors over a tie, 50 to 1."""
    return -gain.mean > (math.log(POOR_ODDS) / POOR_BY + POOR_BY / 2) * gain.se


def disagree(opened: Estimate, guard: Estimate) -> bool:
    return abs(opened.mean - guard.mean) > DISAGREEMENT * math.hypot(opened.se, guard.se)


def worth_repeating(first_run: Estimate, runs: int, proposals: int) -> bool:
    """Repeats go to promising candidates, and to fewer once they have added a quarter to the runs."""
    return first_run.mean > (0.25 if runs < 1.25 * proposals + 15 else 1.25) * first_run.se


def worth_keeping(believed: float, se: float, stride: float) -> bool:
    """Any expected gain will do, unless the search has been taking strides.

    Beside those a doubtful crumb adds more noise to the next test than gain.
    """
    return believed > min(0.06 * stride, 0.45 * se)


def shrunk(gain: Estimate) -> float:
    """A lone figure, less what its own noise explains."""
    # Where a single item differs the two are equal, but for rounding.
    stands_out = abs(gain.mean) > gain.se and not math.isclose(abs(gain.mean), gain.se)
    return gain.mean - gain.se**2 / gain.mean if stands_out else 0.0


def share_to_stake(chance: Callable[[float], float], wealth: float, sure: float) -> float | None:
    """Test when a pass is likely, and stake its chance, so that the expected answer is nearly free.

    A pass also starts the bundle afresh, and what follows may be too small to confirm. That, more than
    the ledger, is the cost of being eager.
    """
    odds = chance(sure * wealth)
    return min(odds, MAX_SHARE) if odds >= sure else None


def closing_share(chance: Callable[[float], float], wealth: float) -> float | None:
    """Asked for a test now, stake all that may be staked, unless it is hopeless."""
    return MAX_SHARE if chance(MAX_SHARE * wealth) > HOPELESS else None
