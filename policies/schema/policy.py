"""The policy as a whole, and its small sections."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PrivateAttr

from governor.errors import PolicyError
from governor.policies.schema.checkers import Checker
from governor.policies.schema.loops import Budget, Loop, Loops
from governor.policies.schema.rules import Rules, Watch
from governor.policies.schema.section import Section, key
from governor.policies.schema.steps import Step, Train
from governor.policies.source import Source
from governor.policies.values import (
    Figure,
    Filled,
    Name,
    Texts,
    Words,
)


class Audit(Section):
    condition: Filled | None = key("A column of the judge's items that names each one's condition.", None)
    prior: Figure | None = key("The base rate of class 1 that the model was trained on, or told.", None)
    references: Texts = key("Columns that hold reference policies' predictions. The first is the task's.", [])
    ideal: Figure | None = key("The score of the best policy with the same information.", None)
    bounded: Figure | None = key("The score of the best policy under the constraint.", None)
    measured: Filled | None = key("With `bounded`: the constraint, as measured or set apart from this.", None)
    scale: Texts = key("In place of `bounded`: one or two keys of `start.structure` that are sizes.", [])


class Start(Section):
    objective: dict[str, Any] = key("What the model is trained toward: loss weights, reward terms.", {})
    structure: dict[str, Any] = key("Its data and architecture.", {})


class Editable(Section):
    objective: Texts = key("Files whose edits change the objective: a loss, a reward, a prompt.", [])
    structure: Texts = key("Files whose edits change the structure.", [])


class Tracking(Section):
    enabled: bool = key("Mirrors the journal in MLflow.", True)
    uri: Filled | None = key("The URI of an MLflow server or database. By default, SQLite in the home.", None)


class Notify(Section):
    pending: Words | None = key("Run when a confirmed change waits for a person.", None)
    accepted: Words | None = key("Run when a change is accepted, by the test or by a person.", None)
    exhausted: Words | None = key("Run when the holdout can confirm no more.", None)
    watch: Words | None = key("Run when `governor watch` raises an alarm. Its file is the finding.", None)


class Policy(Section):
    name: Name = key("The campaign's name. The same name in the same home resumes it.")
    start: Start = key("The first champion.", Start())
    editable: Editable = key("The project's files that a proposal may edit.", Editable())
    train: Train | None = key(
        "Trains a candidate into the folder `{model}`. Leave it out for a prompt.", None
    )
    predict: Step | None = key("Reads `{model}` and `{items}`; writes `{predictions}`.", None)
    checkers: Annotated[dict[Name, Checker], Field(min_length=1)] = key(
        "Ways to score a model item by item. Any that is neither judge nor guardrail is advisory."
    )
    loops: Loops = key("What `governor run` searches.", Loops())
    budget: Budget = key("Limits on `governor run`.", Budget())
    governor: Rules = key("What it takes to become champion.")
    watch: Watch = key("How `governor watch` follows the judge's fresh items.", Watch())
    isolation: Literal["auto", "none"] = key(
        "`none` turns the sandbox off. Decisions on a proposer's code are then marked uncertified.", "auto"
    )
    audit: Audit = key("What `governor audit` compares a champion with.", Audit())
    tracking: Tracking = key("Where proposals are shown.", Tracking())
    notify: Notify = key("Commands to run on a decision, with `{decision}` for its JSON file.", Notify())

    _source: Source = PrivateAttr(default_factory=Source)

    @property
    def path(self) -> Path | None:
        """The policy's file; None for a mapping."""
        return self._source.written and self.folder / self._source.written.name

    @property
    def folder(self) -> Path:
        """The project: relative paths start here."""
        return self._source.folder

    @property
    def steps(self) -> dict[str, Step]:
        """Every step, by its dotted key."""
        found: dict[str, object] = {"train": self.train, "predict": self.predict}
        for name, checker in self.checkers.items():
            found |= {f"checkers.{name}.{kind}": value for kind, value in checker}
        found |= {
            f"loops.{name}.proposer": loop.proposer for name, loop in self.loops if isinstance(loop, Loop)
        }
        return {place: step for place, step in found.items() if isinstance(step, Step)}

    @property
    def predictors(self) -> list[Step]:
        """The policy's `predict` step and the checkers' own."""
        return [step for place, step in self.steps.items() if place.rpartition(".")[2] == "predict"]

    @property
    def wants_watching(self) -> bool:
        return self.watch != Watch() or any(interval.fresh for _, interval in self.governor.pace)

    def error(self, key: str, message: str) -> PolicyError:
        """An error about a dotted key, with its file and line."""
        return self._source.error(key, message)
