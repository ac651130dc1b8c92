"""What the open and guard rows say about a contrast before it is tested, and what to warn of."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from governor.stats.contrasts import BLOCK, Contrast
from governor.stats.paired import over_seeds
from governor.stats.pvalues import seed_variances

OUTLYING_SDS = 6
SEEN_ENOUGH = 5
"""A loss that the sealed slice should hold this many times is not rare."""
_REMEDY = "Declare the checker's `range` (with `clip` if need be) to rule that out."
OTHERS_TAIL = (
    "Other proposals showed a heavy tail: a few items lost far more than the rest. This one may hold such "
    f"losses too, rarer than its sample. {_REMEDY}"
)


@dataclass(frozen=True)
class Lesson:
    """It tunes the bet of an exact test, and can only make an approximate one stricter."""

    units: int = 0
    variance: float = 0.0
    seed_variance: float = 0.0
    largest_loss: float = 0.0
    outlier_share: float = 0.0
    """If that loss is an outlier, the share of units that lost at least half as much. Otherwise 0."""
    lossless: bool = False


def learn(contrast: Contrast) -> Lesson:
    values = over_seeds(contrast.values)
    if len(values) < 2:
        return Lesson(contrast.units)
    mean, loss = float(values.mean()), -float(values.min())
    errors = (values[start : start + BLOCK] - mean for start in range(0, len(values), BLOCK))
    variance = sum(float(part @ part) for part in errors) / (len(values) - 1)
    between, explained = seed_variances(contrast.values) if len(contrast.values) > 1 else (0.0, 0.0)
    outlying = loss > 0 and mean + loss > OUTLYING_SDS * math.sqrt(variance)
    return Lesson(
        units=contrast.units,
        variance=variance,
        seed_variance=max(between - explained, 0.0),
        largest_loss=max(loss, 0.0),
        outlier_share=np.count_nonzero(values <= -loss / 2) / len(values) if outlying else 0.0,
        lossless=loss <= 0 < mean,
    )


def heavy_tailed(lessons: Iterable[Lesson], units: int) -> bool:
    """Whether some loss is both an outlier and too rare for so many units to hold their share of it."""
    return any(0 < lesson.outlier_share * units < SEEN_ENOUGH for lesson in lessons)


def tail_caveats(lessons: list[Lesson], units: int) -> list[str]:
    """Warnings for scores with no known range. They quote no guard figure, since proposers read them."""
    if heavy_tailed(lessons, units):
        return [
            "The scores have a heavy tail: a few items lose far more than the rest. The test allows for "
            f"losses of that size, but cannot see a catastrophe rarer than its sample. {_REMEDY}"
        ]
    if any(lesson.lossless for lesson in lessons):
        return [
            "No item was seen to lose, so the size of a loss is unknown. One rarer than about "
            f"1 in {units:,} could cancel the gain unseen. {_REMEDY}"
        ]
    return []


def missed_runs(seeds: int) -> str:
    rarity = round(1 / (1 - 0.5 ** (1 / seeds)))
    return f"{seeds} seeds are as likely as not to miss a bad run that comes 1 time in {rarity}."


def seed_caveats(lessons: list[Lesson], seeds: int, units: int) -> list[str]:
    if seeds < 2:
        return []
    caveats = [missed_runs(seeds)]
    if any(lesson.seed_variance / seeds > lesson.variance / max(units, 1) for lesson in lessons):
        caveats.append("Training runs differ more than the items do: raise `governor.seeds`.")
    return caveats
