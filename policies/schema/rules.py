"""What it takes to become champion, and to stay one."""

from typing import Annotated, Literal

from pydantic import Field

from governor.policies.schema.section import Rate, Section, key
from governor.policies.values import (
    Amount,
    Count,
    Filled,
    Margin,
    Seconds,
    Text,
    numeric,
)

Claim = Literal["recipe", "model"]


class Guard(Section):
    threshold: Annotated[float, Field(ge=0), numeric] = key(
        "How far the guard slice may differ from the open one unreported, in paired standard errors.", 1.5
    )
    noise: Annotated[float, Field(ge=0), numeric] = key("Noise on its answers, in the same unit.", 0.1)
    budget: Annotated[int, Field(ge=0), numeric] = key("How many disagreements it may report.", 1000)


class Guardrail(Section):
    checker: Filled | None = key("The checker that must not get worse. By default, the judge.", None)
    by: Filled | None = key("A column: the limit then holds in each of its subgroups.", None)
    only: Text | None = key("With `by`: the one subgroup to protect.", None)
    max_drop: Margin = key("The largest loss allowed, against the champion and the first champion.")


class Interval(Section):
    time: Seconds | None = key("The least time since the last change.", None)
    fresh: Count | None = key("The least rows, or groups, that `governor watch` has scored since then.", None)


class Pace(Section):
    objective: Interval = key("What must pass between changes of objective.", Interval())
    structure: Interval = key("What must pass between changes of structure.", Interval())


class Rules(Section):
    judge: Filled = key("The checker that stands for the task.")
    alpha: Rate = key("The most chance of any false acceptance in the holdout's whole life.", 0.05)
    min_gain: Margin = key("The gain that a change must be shown to exceed.", Amount(value=0))
    claim: Claim | None = key(
        "`recipe`: trained again, it does better. `model`: this one model does. "
        "By default `recipe`, or `model` where nothing is trained.",
        None,
    )
    seeds: Annotated[int, Field(ge=5, le=1000), numeric] = key(
        "Secret seeds that each side is trained on to test a recipe.", 5
    )
    aggregate: Literal["mean", "worst"] = key("Judges by the mean score, or by the worst subgroup's.", "mean")
    by: Filled | None = key("The subgroup column of `aggregate: worst`.", None)
    guard: Guard = key(
        "Thresholdout's settings. They steer the search; the promise does not rest on them.", Guard()
    )
    guardrails: list[Guardrail] = key("What must not get worse while the judge's score improves.", [])
    promote: Literal["auto", "manual"] = key("`manual` leaves sealed tests to `governor promote`.", "auto")
    pace: Pace = key("How soon one change may follow another.", Pace())


class Watch(Section):
    every: Seconds = key("The time between looks, unless `--once`.", 600)
    share: Annotated[float, Field(gt=0, lt=1), numeric] = key(
        "The share of arriving rows, or groups, to score. The others are set aside for the next holdout.", 0.4
    )
    min_drop: Margin = key("A fall in the champion's score that is too small to act on.", Amount(value=0))
    false_alarms: Rate = key("The most chance of any false alarm in a champion's whole reign.", 0.02)
    propensity: Filled | None = key(
        "A column with each row's chance of being recorded, where the champion's decisions filter the rows.",
        None,
    )
    regressed: Literal["hold", "rollback"] = key(
        "For a new champion that does worse than the last: pause for a person, or go back.", "hold"
    )
