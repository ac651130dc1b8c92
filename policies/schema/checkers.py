"""Ways to score a model."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from governor.policies.schema.section import Section, key
from governor.policies.schema.steps import Generate, Score, Step
from governor.policies.values import (
    Costs,
    Filled,
    Number,
    Texts,
    numeric,
)

Rank = Literal["self", "benchmark", "holdout", "external"]


class Metric(Section):
    kind: Literal["accuracy", "log_loss", "squared_error", "power", "costs"] = key("The score of an item.")
    truth: Filled = key("The column with the right answer. It is hidden from `predict`.")
    exponent: Annotated[float, Field(gt=0, le=20), numeric] | None = key(
        "For `power`: the size of the error is raised to this.", None
    )
    costs: Costs = key("For `costs`: each action's cost under each truth, or one cost under all.", {})
    format: Literal["jsonl", "csv", "tsv", "parquet"] = key("The format of `{predictions}`.", "jsonl")

    @property
    def power(self) -> float | None:
        """The exponent, where the prediction is a number."""
        return 2 if self.kind == "squared_error" else self.exponent

    @staticmethod
    def goal_of(kind: object) -> str:
        return "maximize" if kind == "accuracy" else "minimize"


class Checker(Section):
    independence: Rank = key(
        "Its [rank](gate.md#checkers-and-their-ranks). A judge is `holdout` or `external`."
    )
    data: Filled | None = key("The table of items, or a glob for files that keep arriving.", None)
    generate: Generate | None = key(
        "In place of `data`: writes `{count}` fresh items for `{seed}` to `{items}`.", None
    )
    id: Filled = key("The column that names each item.", "id")
    group: Filled | None = key(
        "A column shared by rows that are not independent, such as a day or a person.", None
    )
    hide: Texts = key("Columns that only `score` sees: the label, and whatever gives it away.", [])
    predict: Step | None = key("Replaces the policy's `predict` for this checker.", None)
    score: Score | None = key(
        "Reads `{items}` and `{predictions}`; writes each id and `score` to `{scores}`.", None
    )
    metric: Metric | None = key("A [built-in judge](steps.md#built-in-judges), in place of `score`.", None)
    goal: Literal["maximize", "minimize"] = key("Which way is better. A `metric` sets it.")
    range: tuple[Number, Number] | None = key(
        "`[low, high]`, where scores are bounded. Allows an exact test.", None
    )
    clip: bool = key("Moves a score outside `range` to its edge. Otherwise the proposal is `invalid`.", False)

    @model_validator(mode="before")
    @classmethod
    def _follow_the_metric(cls, written: Any) -> Any:
        if not isinstance(written, dict) or not isinstance(metric := written.get("metric"), dict):
            return written
        hide, truth = written.get("hide") or [], metric.get("truth")
        hide = hide if isinstance(hide, list) else [hide]
        hide = [*hide, truth] if truth and isinstance(truth, str | int) and truth not in hide else hide
        return written | {"hide": hide, "goal": written.get("goal") or Metric.goal_of(metric.get("kind"))}

    @property
    def arrives(self) -> bool:
        """Whether its data is a glob."""
        return not set("*?[").isdisjoint(self.data or "")
