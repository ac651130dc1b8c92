"""Checks on how a policy's keys fit together."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import PurePath
from typing import Any

from governor.policies import audit_checks, step_checks
from governor.policies.messages import suggest
from governor.policies.schema import Checker, Dimension, Loop, Policy, Step, Watch
from governor.policies.source import Problem
from governor.policies.values import shown

_TOO_CLOSE = {
    "self": "a `self` checker is the model's opinion of itself, which a new objective can simply raise",
    "benchmark": "a `benchmark` is visible to the search, which can fit it without getting better",
}
NO_FRESH_ITEMS = (
    "the judge gets no fresh items; make its `data` a glob like `arrivals/*.csv`, or use `generate`"
)


def problems(policy: Policy) -> Iterator[Problem]:
    """Lazy, so each check may rely on those before it."""
    for name, checker in policy.checkers.items():
        yield from _checker(f"checkers.{name}", checker)
    yield from _judge(policy)
    yield from _guardrails(policy)
    yield from _watch(policy)
    yield from step_checks.problems(policy)
    for part, start in policy.start:
        if loop := getattr(policy.loops, part):
            yield from _loop(policy, part, loop, start)
    yield from _changing(policy)
    yield from audit_checks.problems(policy)


def _checker(key: str, checker: Checker) -> Iterator[Problem]:
    if checker.data is None and checker.generate is None:
        yield key, "has no items; add `data: FILE`, or a `generate` step"
    if checker.data is not None and checker.generate is not None:
        yield f"{key}.generate", "a checker takes `data` or `generate`, not both; remove one"
    if checker.id in checker.hide:
        yield f"{key}.hide", f"`predict` needs the id column {shown(checker.id)} to name its rows; remove it"
    if checker.range and checker.range[0] >= checker.range[1]:
        yield f"{key}.range", "must be [low, high] with low below high, whichever way `goal` points"
    if checker.clip and not checker.range:
        yield f"{key}.clip", "has nothing to clip to; add `range: [low, high]`"


def _judge(policy: Policy) -> Iterator[Problem]:
    rules = policy.governor
    if rules.judge not in policy.checkers:
        yield "governor.judge", _no_checker(policy, rules.judge)
    if reason := _TOO_CLOSE.get(policy.checkers[rules.judge].independence):
        yield (
            f"checkers.{rules.judge}.independence",
            f"ranks too low to judge: {reason}; the judge must be `holdout` or `external`, "
            "and this checker can stay as a guardrail",
        )
    if rules.aggregate == "worst" and not rules.by:
        yield "governor.aggregate", "`worst` needs subgroups; add `by: COLUMN`"
    if rules.by and rules.aggregate != "worst":
        yield "governor.by", "has no effect on a mean; add `aggregate: worst`, or make it a guardrail"


def _guardrails(policy: Policy) -> Iterator[Problem]:
    for index, guardrail in enumerate(policy.governor.guardrails):
        key = f"governor.guardrails.{index}"
        if guardrail.checker and guardrail.checker not in policy.checkers:
            yield f"{key}.checker", _no_checker(policy, guardrail.checker)
        if guardrail.only is not None and not guardrail.by:
            yield f"{key}.only", "names a subgroup but not its column; add `by: COLUMN`"
        if not guardrail.checker and not guardrail.by:
            yield key, "protects nothing that the judge does not; add `checker: NAME` or `by: COLUMN`"


def _watch(policy: Policy) -> Iterator[Problem]:
    judge, column = policy.checkers[policy.governor.judge], policy.watch.propensity
    if policy.wants_watching and not (judge.generate or judge.arrives):
        yield "governor.pace" if policy.watch == Watch() else "watch", NO_FRESH_ITEMS
    if column and judge.generate:
        yield "watch.propensity", "a generator's items are not filtered by the champion; remove it"


def _no_checker(policy: Policy, name: str) -> str:
    return f"no checker is named {shown(name)}; {suggest(name, policy.checkers)}"


def _loop(policy: Policy, part: str, loop: Loop, start: dict[str, Any]) -> Iterator[Problem]:
    key = f"loops.{part}"
    if not loop.space and not isinstance(loop.proposer, Step):
        yield key, f"`{loop.proposer}` has nothing to search; add a `space`, or a `proposer` of your own"
    other = "structure" if part == "objective" else "objective"
    for name, dimension in loop.space.items():
        place = f"{key}.space.{name}"
        if name not in start and name in getattr(policy.start, other):
            yield place, f"is a key of `start.{other}`; move it to `loops.{other}.space`"
        if name not in start:
            yield place, f"is not in `start.{part}`; add its first value there, or {suggest(name, start)}"
        if problem := _dimension(dimension):
            yield place, problem
        if dimension.choices is None and isinstance(start[name], str | bool | list | dict):
            yield f"start.{part}.{name}", f"is searched as a number, so it cannot be {shown(start[name])}"


def _dimension(dimension: Dimension) -> str | None:
    low, high, step = dimension.low, dimension.high, dimension.step
    if dimension.choices is not None:
        ranged = low is not None or high is not None or step or dimension.log or dimension.integer
        return "takes `choices` or a range, not both; remove one" if ranged else None
    if low is None or high is None:
        return "needs both `low` and `high`, or `choices`"
    if low >= high:
        return "`low` must be below `high`; to fix a value, leave it out of the space"
    if dimension.log and low <= 0:
        return "`log: true` needs `low` above zero; raise it, or drop `log`"
    if dimension.log and step:
        return "takes `log` or `step`, not both; remove one"
    if dimension.integer and any(value % 1 for value in (low, high, step or 1)):
        return "`integer: true` needs whole numbers for `low`, `high` and `step`"
    if step and step > high - low:
        return "`step` is wider than the range; make it smaller"
    return None


def _changing(policy: Policy) -> Iterator[Problem]:
    """The paths that a proposal may edit, and those that `train` saves to."""
    taken = {policy.path.name: "the policy itself"} if policy.path else {}
    for name, checker in policy.checkers.items():
        files = [checker.data or "", *(checker.score.files if checker.score else [])]
        taken |= {file: f"{file}, which belongs to checker `{name}`" for file in files if file}
    lists = {f"editable.{part}": paths for part, paths in policy.editable}
    for place, paths in (lists | {"train.saves": policy.train.saves if policy.train else []}).items():
        harm = "would let a proposal edit" if place in lists else "would leave out"
        for index, path in enumerate(paths):
            key = f"{place}.{index}"
            if PurePath(path).is_absolute() or path.startswith("~") or ".." in PurePath(path).parts:
                yield (
                    key,
                    f"{shown(path)} must lie inside the project; write it relative to the policy's folder",
                )
            for other, what in taken.items():
                if _overlap(_in_project(policy, path), _in_project(policy, other)):
                    yield key, f"{shown(path)} {harm} {what}; list narrower paths"
        taken |= {path: f"{path}, which is already in `{place}`" for path in paths}


def _in_project(policy: Policy, path: str) -> PurePath:
    return PurePath(os.path.relpath(policy.folder / path, policy.folder))


def _overlap(first: PurePath, second: PurePath) -> bool:
    """Either may be a file, a folder or a glob."""
    pairs = ((first, second), (second, first))
    return any(
        outer == PurePath()
        or any(fnmatchcase(str(part), str(outer)) for part in (inner, *inner.parents[:-1]))
        for outer, inner in pairs
    )
