"""The user's programs, and what each kind of step adds."""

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
    Texts,
    Words,
    numeric,
)


class Step(Section):
    command: Words | None = key("The program and its arguments. No shell runs it.", None)
    call: str | None = key("`module:function`, in place of `command`.", None)
    env: dict[str, Text] = key("Environment variables to set. Values may hold placeholders.", {})
    network: bool = key("Lets the step use the network, as a hosted model needs.", False)
    retries: Annotated[int, Field(ge=0, le=100), numeric] = key("Further tries after a failure.", 0)
    timeout: Seconds | None = key("The longest that one try may take. No limit unless set.", None)
    writable: Texts = key("Paths outside the working copy that the step may write.", [])


class Supervise(Section):
    proxy: Literal["maximize", "minimize"] = key("Which way the run's own figure is better.")
    checker: Filled | None = key("Scores the checkpoints, on open rows. By default, the judge.", None)
    items: Annotated[int, Field(ge=10), numeric] = key("The most rows, or groups, that it scores.", 2000)
    min_drop: Margin = key("A fall in the checker's score that is too small to stop for.", Amount(value=0))
    false_alarms: Rate = key("The most chance of stopping a healthy run, however long.", 0.02)


class Train(Step):
    data: Texts = key("Training files: linked read-only, and checked for rows shared with a checker.", [])
    saves: Texts = key(
        "Files or folders that it saves at fixed paths. Each is moved to the same path under `{model}`.", []
    )
    parallel: Count = key("Training runs at a time.", 1)
    resources: dict[str, Annotated[float, Field(ge=0), numeric]] = key(
        "What one run needs: `cpu`, `gpu` or a custom Ray resource.", {}
    )
    supervise: Supervise | None = key(
        "Scores the run's `{checkpoints}` as they appear, and stops it once it is overoptimized.", None
    )


class Score(Step):
    format: Literal["jsonl", "csv", "tsv", "parquet", "xlsx"] = key("The format of `{scores}`.", "jsonl")
    files: Texts = key(
        "What only this step may read, such as answers: pinned, and hidden from candidates.", []
    )


class Generate(Step):
    count: Count = key("Items in each slice, and the most that one sealed test draws.", 1000)
