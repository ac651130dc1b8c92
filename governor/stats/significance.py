"""The sealed test: chosen and tuned on a pilot, then fixed. docs/promise.md gives the assumptions."""

from dataclasses import dataclass, field

import numpy as np

from governor.stats import pvalues
from governor.stats.contrasts import Contrast, Key, choose, contrasts
from governor.stats.paired import Floats, Question, Sample, count_units, over_seeds, pass_fail, span_of
from governor.stats.pilot import Lesson, learn, seed_caveats, tail_caveats
from governor.stats.power import FEWEST_APPROXIMATE, Method, fewest_units


@dataclass(frozen=True)
class Test:
    __test__ = False  # not one of pytest's

    question: Question
    method: Method
    seeds: int
    units: int
    level: float
    span: float = 0.0
    """The most that one row can lose, or 0 where that is not known."""
    worst: int | None = None
    signs: dict[int, int] = field(default_factory=dict)
    lessons: dict[Key, Lesson] = field(default_factory=dict)
    smallest: float = 1.0
    """The share of the units that are in the smallest subgroup."""

    @property
    def name(self) -> str:
        return f"{self.method} test" + (" over seeds and items" if self.seeds > 1 else "")

    @property
    def exact(self) -> bool:
        return self.method != "t" and self.seeds == 1

    @property
    def hopeless(self) -> bool:
        """Whether the sample, or a subgroup of it, is likely to be too small to pass whatever its scores."""
        return self.level <= 0 or round(self.smallest * self.units) < fewest_units(self.level, self.method)

    @property
    def caveats(self) -> list[str]:
        """What this test could miss, from the pilot alone."""
        lessons = list(self.lessons.values())
        # An unchanged score never loses against a guardrail's margin, and that is no cause for alarm.
        telling = [lesson for lesson in lessons if self.question.margin >= 0 or not lesson.lossless]
        tails = [] if self.span else tail_caveats(telling, self.units)
        return tails + seed_caveats(lessons, self.seeds, self.units)

    def p_value(self, sample: Sample) -> float:
        """The test passes if this is at most `level`. It is 1 for a sample that cannot be judged."""
        if not self._can_judge(sample):
            return 1.0
        # No early return: its time would show which claim failed.
        p_values = [
            self._contrast(contrast, self.lessons.get(key, Lesson()))
            for key, contrast in contrasts(sample, self.question, self.worst, self.signs)
        ]
        return max(p if p < 1 else 1.0 for p in p_values)  # NaN is not below 1

    def _can_judge(self, sample: Sample) -> bool:
        if (
            self.level <= 0
            or sample.new.size == 0
            or not sample.finite
            or not _within(sample, self.question.bounds)
        ):
            return False
        if self.question.aggregate == "mean":
            return True
        return sample.subgroups is not None and set(self.signs) <= set(np.unique(sample.subgroups).tolist())

    def _contrast(self, contrast: Contrast, lesson: Lesson) -> float:
        values = over_seeds(contrast.values)
        if self.method == "betting":
            p = pvalues.betting(values, contrast.largest_loss, lesson.variance, self.level)
        elif self.method == "sign" and values.min() >= -self.span:
            p = pvalues.sign(values, self.span)
        else:
            p = _approximate(values, contrast.units, lesson, self.span * contrast.row)
        if len(contrast.values) > 1:
            return pvalues.with_seeds(p, contrast.values, lesson.seed_variance)
        return p


def design(pilot: Sample, question: Question, *, seeds: int, units: int, level: float) -> Test:
    """Fix a test. The pilot must share no row and no seed with the sample that it will judge."""
    if pilot.new.size == 0 or not pilot.finite:
        # With no worst subgroup to name, 0 stands in: the test fails unless the sample has it.
        worst = 0 if question.aggregate == "worst" else None
        return Test(question, "t", seeds, units, level, worst=worst, signs={} if worst is None else {0: 1})
    worst, signs = choose(pilot, question)
    lessons = {key: learn(contrast) for key, contrast in contrasts(pilot, question, worst, signs)}
    span = span_of(pilot, question.bounds)
    smallest = min(lesson.units for lesson in lessons.values()) / count_units(pilot)
    method = method_for(pilot, question, seeds)
    return Test(question, method, seeds, units, level, span, worst, signs, lessons, smallest)


def method_for(pilot: Sample, question: Question, seeds: int) -> Method:
    # The worst subgroups of two sides are different rows, which neither exact test can compare.
    if pilot.new.size == 0 or question.aggregate == "worst":
        return "t"
    if seeds == 1 and pilot.units is None and question.margin == 0 and pass_fail(pilot, question.bounds):
        return "sign"
    return "t" if question.bounds is None else "betting"


def _within(sample: Sample, bounds: tuple[float, float] | None) -> bool:
    sides = (sample.new, sample.old)
    return bounds is None or all(bounds[0] <= side.min() and side.max() <= bounds[1] for side in sides)


def _approximate(values: Floats, units: int, lesson: Lesson, row_loss: float) -> float:
    sizes = np.abs(values)
    scale = float(sizes.max())
    if units < FEWEST_APPROXIMATE or not 0 < scale < np.inf:
        return 1.0
    values, sizes = values / scale, sizes / scale  # so that no power of them overflows
    # The loss that the sample may have missed: half a typical difference (weighted by size, so that ties
    # do not shrink it), and more where the pilot's losses are outliers or far exceed the sample's own.
    typical, own = float(sizes @ sizes / sizes.sum()), max(-float(values.min()), 0)
    seen = lesson.largest_loss / scale
    missed = seen if lesson.outlier_share else 0
    loss = max(typical / 2, max(typical, seen) - 2 * own, missed, row_loss / scale)
    return float(np.maximum(pvalues.student(values, units), pvalues.unseen_loss(values, loss)))
