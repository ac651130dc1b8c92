"""What a search asks of whatever suggests its next candidate."""

import json
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from pydantic import BaseModel, ConfigDict

from governor.candidate import Candidate
from governor.errors import GovernorError
from governor.policies.schema import Dimension, Editable, Policy
from governor.policies.values import shown
from governor.record.entries import Decision, LoopName
from governor.runner.paths import is_editable


class Brief(BaseModel):
    """What a proposer knows when it is asked, beside the decisions that it has been told."""

    model_config = ConfigDict(frozen=True)

    loop: LoopName
    lead: Candidate
    """What the suggestion will be merged over."""
    space: dict[str, Dimension]
    number: int
    """How many proposals this search has made, in earlier runs too."""
    proposals: int
    """How many it may make."""
    seed: int
    """The same for a whole search. Draw from it and `number`, and a resumed search does not repeat itself."""

    @property
    def values(self) -> dict[str, Any]:
        """The lead's objective or structure, whichever this loop searches."""
        return values_of(self.lead, self.loop)


class Suggestion(BaseModel):
    """A change to the lead."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    values: dict[str, Any] = {}
    """Keys of the loop's own mapping: the objective, or the structure."""
    files: dict[str, bytes] = {}
    """New content, by path in the project."""
    rationale: str = ""
    fault: str | None = None
    """Why the attempt came to nothing. It is recorded as `invalid`, and nothing is trained."""


class Proposer(Protocol):
    """One search's source of ideas. It is never called from two threads at once."""

    def ask(self, brief: Brief) -> Suggestion | None:
        """The next change, or None if there is nothing left to try. Earlier ones may still be running."""

    def tell(self, decision: Decision) -> None:
        """Learn a verdict. It may come out of order, or be on an earlier run's or a person's proposal."""


ProposerFactory = Callable[[], Proposer]


def values_of(candidate: Candidate, loop: LoopName) -> dict[str, Any]:
    return candidate.objective if loop == "objective" else candidate.structure


def owned(policy: Policy, loop: LoopName, files: Iterable[str]) -> list[str]:
    """Those of the editable files that belong to a loop."""
    narrowed = policy.model_copy(update={"editable": Editable(**{loop: getattr(policy.editable, loop)})})
    return sorted(name for name in files if is_editable(narrowed, name))


def ask(proposer: Proposer, brief: Brief) -> Suggestion | None:
    """The proposer's suggestion, marked with a fault if it sets what the loop may not."""
    if (suggestion := proposer.ask(brief)) is None:
        return None
    if not isinstance(suggestion, Suggestion):
        raise GovernorError(
            f"{type(proposer).__name__}.ask must return a Suggestion or None, not {shown(suggestion)}."
        )
    for name, value in suggestion.values.items():
        if problem := _problem(name, value, brief):
            return Suggestion(rationale=suggestion.rationale, fault=f"{brief.loop}.{name[:60]} {problem}")
    return suggestion


def _problem(name: str, value: Any, brief: Brief) -> str | None:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return f"must be a finite JSON value, not {shown(value)}"
    if name in brief.values and value == brief.values[name]:
        return None
    if name not in (allowed := brief.space or brief.values):
        return f"is not a key that this loop searches; those are: {', '.join(allowed) or 'none'}"
    if not (dimension := brief.space.get(name)):
        return None
    if dimension.choices:
        return None if value in dimension.choices else f"is {shown(value)}, which is not among its choices"
    low, high = dimension.low or 0, dimension.high or 0
    kinds = int if dimension.integer else int | float
    if isinstance(value, kinds) and not isinstance(value, bool) and low <= value <= high:
        return None
    return f"must be a {'whole ' * dimension.integer}number from {low} to {high}, not {shown(value)}"
