"""What `governor run` searches, and for how long."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag

from governor.policies.schema.section import Section, key
from governor.policies.schema.steps import Step
from governor.policies.values import (
    Count,
    Seconds,
    numeric,
)


class Dimension(Section):
    low: Annotated[int | float, numeric] | None = key("The smallest value.", None)
    high: Annotated[int | float, numeric] | None = key("The largest value.", None)
    log: bool = key("Searches on a logarithmic scale.", False)
    integer: bool = key("Whole numbers only. Without it, `low: 1, high: 20` is a range of decimals.", False)
    step: Annotated[float, Field(gt=0), numeric] | None = key("The distance between values.", None)
    choices: Annotated[list[Any], Field(min_length=1)] | None = key("The values, in place of a range.", None)


Proposer = Annotated[
    Annotated[Literal["tpe", "random", "qmc"], Tag("<sampler>")] | Annotated[Step, Tag("<step>")],
    Discriminator(lambda written: "<step>" if isinstance(written, dict | Step) else "<sampler>"),
]


class Loop(Section):
    proposals: Count = key("How many proposals the loop makes.")
    space: dict[str, Dimension] = key("The keys of `start` to search, each with its values.", {})
    proposer: Proposer = key("One of Optuna's samplers, or a step of your own.", "tpe")
    approval: bool = key("A confirmed change waits for a person.", False)


class StructureLoop(Loop):
    approval: bool = key("A confirmed change waits for a person.", True)
    objective_proposals: Annotated[int, Field(ge=0), numeric] | None = key(
        "Length of the objective search under each new structure. By default, the objective loop's.", None
    )


class Loops(Section):
    objective: Loop | None = key("Searches what the model is trained toward.", None)
    structure: StructureLoop | None = key("Searches data and architecture.", None)
    seed: Annotated[int, Field(ge=0, lt=2**32), numeric] = key("Seeds the samplers, not the training.", 0)
    steer: bool = key("The [audit's split](audit.md#which-loop-should-move) picks the next loop.", False)


class Budget(Section):
    runs: Count | None = key("The most training runs, the closing test's included.", None)
    time: Seconds | None = key("The longest that the search may take.", None)
