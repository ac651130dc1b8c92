"""The questions that a lead must answer: the judge's, and each guardrail's."""

from dataclasses import dataclass
from typing import Literal

from governor.checkers.items import Batch, subgroup_codes
from governor.policies.schema import Checker, Policy
from governor.record.state import Place
from governor.stats.paired import Floats, Question, Sample


@dataclass(frozen=True)
class Check:
    name: str
    checker: str
    question: Question
    by: str | None = None
    only: str | None = None
    against: Literal["champion", "first"] = "champion"

    def sample(self, batch: Batch, new: Floats, old: Floats) -> Sample:
        """Both sides' scores on a batch, each of shape (seeds, rows)."""
        subgroups = batch.subgroups[self.by] if self.by else None
        if self.only is None:
            return Sample(new, old, batch.units, subgroups, batch.grouping)
        rows = subgroups == subgroup_codes([self.only])[0]
        return Sample(new[:, rows], old[:, rows], None if batch.units is None else batch.units[rows])


def direction(checker: Checker) -> int:
    """Inside the gate a higher score is always better."""
    return 1 if checker.goal == "maximize" else -1


def judge_check(policy: Policy) -> Check:
    rules = policy.governor
    bounds = _bounds(policy.checkers[rules.judge])
    question = Question(rules.min_gain.value, rules.min_gain.relative, bounds, rules.aggregate)
    return Check(rules.judge, rules.judge, question, rules.by)


def guardrail_checks(policy: Policy) -> list[Check]:
    """Each holds against the first champion too, so that small losses cannot creep."""
    checks = []
    for rail in policy.governor.guardrails:
        checker = rail.checker or policy.governor.judge
        aggregate: Literal["each", "mean"] = "each" if rail.by and rail.only is None else "mean"
        question = Question(
            -rail.max_drop.value, rail.max_drop.relative, _bounds(policy.checkers[checker]), aggregate
        )
        name = (
            checker
            + (f" by {rail.by}" if rail.by else "")
            + (f" = {rail.only}" if rail.only is not None else "")
        )
        checks.append(Check(name, checker, question, rail.by, rail.only))
        checks.append(Check(f"{name}, since the start", checker, question, rail.by, rail.only, "first"))
    return checks


def standing(guardrails: list[Check], champion: Place, first: Place) -> list[Check]:
    """While the start is the champion, each guardrail asks its question once."""
    same = champion.candidate.key == first.candidate.key
    return [check for check in guardrails if not (same and check.against == "first")]


def _bounds(checker: Checker) -> tuple[float, float] | None:
    if checker.range is None:
        return None
    low, high = sorted(direction(checker) * bound for bound in checker.range)
    return low, high
