"""Two sides scored on the same rows, what is asked about them, and the plain estimate of the gain."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from governor.stats.power import Spread
from governor.stats.units import Codes as Codes
from governor.stats.units import Floats as Floats
from governor.stats.units import Grouping

Rows = Codes | slice
_FEW = 100


@dataclass(frozen=True)
class Sample:
    """Scores of shape (seeds, rows), higher is better. A side that ignores the seed may have one line."""

    new: Floats
    old: Floats
    units: Codes | None = None
    """Rows with one code are not independent, and count as one unit."""
    subgroups: Codes | None = None
    """A code must mean the same subgroup in every sample."""
    known: Grouping | None = field(default=None, compare=False, repr=False)
    """The grouping of `units`, where many samples share their rows."""

    @cached_property
    def grouping(self) -> Grouping | None:
        if self.units is None:
            return None
        return self.known if self.known and self.known.codes is self.units else Grouping(self.units)

    @cached_property
    def by_subgroup(self) -> dict[int, Rows]:
        if self.subgroups is None:
            return {0: slice(None)}
        order = np.argsort(self.subgroups, kind="stable")
        codes, starts = np.unique(self.subgroups[order], return_index=True)
        return dict(zip(codes.tolist(), np.split(order, starts[1:]), strict=False))

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.new).all() and np.isfinite(self.old).all())


@dataclass(frozen=True)
class Question:
    """Is the gain above `margin`? A guardrail has a negative margin."""

    margin: float = 0
    relative: bool = False
    """The margin is a share of the size of the old side's mean."""
    bounds: tuple[float, float] | None = None
    aggregate: Literal["mean", "worst", "each"] = "mean"
    """`worst`: the gain of the lowest subgroup mean. `each`: the gain in every subgroup."""


@dataclass(frozen=True)
class Estimate:
    mean: float
    se: float


def parts(sample: Sample, question: Question) -> dict[int, Rows]:
    """The rows of each subgroup that the question looks at."""
    return {0: slice(None)} if question.aggregate == "mean" else sample.by_subgroup


def lowest(scores: Floats, subgroups: dict[int, Rows]) -> int:
    """The subgroup with the lowest mean."""
    if len(subgroups) == 1:
        return next(iter(subgroups))
    return min(subgroups, key=lambda code: float(scores[:, subgroups[code]].mean()))


def unit_sums(values: Floats, units: Grouping | None) -> Floats:
    """From shape (seeds, rows) to (seeds, units)."""
    return values if units is None else units.sums(values)


def over_seeds(values: Floats) -> Floats:
    """The mean line of (seeds, units). It may be a view."""
    line: Floats = values[0] if len(values) == 1 else values.mean(axis=0)
    return line


def across(new: Floats, old: Floats, units: Grouping | None) -> Floats:
    """Each unit's part in new minus old, for sides on different rows. `units` has new's, then old's."""
    seeds = max(len(new), len(old))
    sides = [np.broadcast_to(side / side.shape[1], (seeds, side.shape[1])) for side in (new, -old)]
    return unit_sums(np.hstack(sides), units)


def units_of(sample: Sample, *rows: Rows) -> Grouping | None:
    if sample.units is None or (len(rows) == 1 and isinstance(rows[0], slice) and rows[0] == slice(None)):
        return sample.grouping
    return Grouping(np.concatenate([sample.units[some] for some in rows]))


def gain(sample: Sample, question: Question) -> Estimate:
    """The gain, with the standard error that the items alone give it. For `each`, where it is tightest."""
    if sample.new.size == 0:
        return Estimate(0.0, math.inf)
    by_seed, se = _measure(sample, question)
    return Estimate(float(by_seed.mean()), se)


def margin_of(sample: Sample, question: Question) -> float:
    """The margin that `gain` has to exceed, in score units."""
    if not question.relative or sample.new.size == 0:
        return question.margin
    return _margin(sample.old[:, _binding(sample, question)[1]], question)


def count_units(sample: Sample) -> int:
    return sample.new.shape[1] if sample.grouping is None else len(sample.grouping)


def spread_of(sample: Sample, question: Question, known: Estimate | None = None) -> Spread:
    """The noise in the gain, for the power arithmetic. It counts units of the whole sample.

    `known` is the sample's `gain`, which says all there is to say of a single seed.
    """
    count = count_units(sample)
    if count < 2:
        return Spread(math.inf, 0.0)
    single = len(sample.new) == len(sample.old) == 1
    by_seed, se = (np.zeros(1), known.se) if known and single else _measure(sample, question)
    sizes = sample.grouping.sizes if sample.grouping else np.ones(1)
    # The betting test allows for losing a whole unit, the t test for one row.
    rows = sizes.max() if question.bounds and question.aggregate != "worst" else 1
    return Spread(
        item_sd=se * math.sqrt(count),
        seed_sd=float(by_seed.std(ddof=1)) if len(by_seed) > 1 else 0.0,
        span=span_of(sample, question.bounds) * float(rows / sizes.mean()),
    )


def span_of(sample: Sample, bounds: tuple[float, float] | None) -> float:
    """The width of the declared range, or 1 for pass/fail scores, or else 0."""
    return bounds[1] - bounds[0] if bounds else float(pass_fail(sample, None))


def pass_fail(sample: Sample, bounds: tuple[float, float] | None) -> bool:
    # Other scores nearly always show in the first few rows.
    sides = (sample.new[:, :_FEW], sample.new, sample.old)
    return any(
        all(((side == low) | (side == high)).all() for side in sides)
        for low, high in ([bounds] if bounds else [(0, 1), (-1, 0)])
    )


def _margin(old: Floats, question: Question) -> float:
    return question.margin * (abs(float(old.mean())) if question.relative else 1)


def _binding(sample: Sample, question: Question) -> tuple[Rows, Rows]:
    """The rows of the new side and of the old whose means decide the question."""
    subgroups = parts(sample, question)
    if len(subgroups) == 1:
        (rows,) = subgroups.values()
    elif question.aggregate == "worst":
        return subgroups[lowest(sample.new, subgroups)], subgroups[lowest(sample.old, subgroups)]
    else:
        rows = min(subgroups.values(), key=lambda rows: _excess(sample, question, rows))
    return rows, rows


def _excess(sample: Sample, question: Question, rows: Rows) -> float:
    old = sample.old[:, rows]
    return float(sample.new[:, rows].mean() - old.mean()) - _margin(old, question)


def _measure(sample: Sample, question: Question) -> tuple[Floats, float]:
    """The gain under each seed, and the standard error that the units give their mean."""
    new_rows, old_rows = _binding(sample, question)
    new, old = sample.new[:, new_rows], sample.old[:, old_rows]
    if new_rows is old_rows:
        units, rows = units_of(sample, new_rows), new.shape[1]
        sums = unit_sums(np.subtract(new, old, dtype=float), units)
        by_seed, errors = sums.sum(axis=1) / rows, over_seeds(sums)
        errors -= by_seed.mean() * (units.sizes if units else 1)
    else:
        by_seed, rows = new.mean(axis=1) - old.mean(axis=1), 1
        errors = over_seeds(across(new - new.mean(), old - old.mean(), units_of(sample, new_rows, old_rows)))
    count = len(errors)
    return by_seed, math.sqrt(float(errors @ errors) * count / (count - 1)) / rows if count > 1 else math.inf
