"""The outer loop: one sample is a full objective search under a new structure."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

from governor.candidate import Candidate, digest
from governor.loops.objective import ObjectiveLoop, search_length
from governor.loops.proposer import Brief, ProposerFactory, Suggestion, ask
from governor.policies.schema import Policy, Step
from governor.record.entries import MAIN, Decision, LoopName
from governor.record.journal import Journal

BRANCH = "structure-"
"""A side search of this loop's is named so, with the number of its structure proposal."""


@dataclass(frozen=True)
class Turn:
    """What the search does next."""

    loop: LoopName
    branch: str
    suggestion: Suggestion | None
    """None: the branch's search is over, and its lead faces the main one."""


@dataclass(frozen=True)
class Tally:
    """How far the loops have got. It is counted from the journal, so no crash can put it out of step."""

    objective: Counter[str]
    """Proposals made, by branch."""
    structure: int
    tried: list[dict[str, Any]]
    """Every structure that has been proposed."""

    @classmethod
    def of(cls, journal: Journal) -> "Tally":
        objective, structure, tried = Counter[str](), 0, []
        reopened_at = state.vigil.reopened_at if (state := journal.state()) else 0
        for kind in journal.census(reopened_at):
            if kind.structure not in tried and not kind.fault:
                tried.append(kind.structure)
            if kind.proposer == signature("objective"):
                objective[kind.branch] += kind.made_since if kind.branch == MAIN else kind.made
            if (number := kind.branch.removeprefix(BRANCH)).isdecimal() and number != kind.branch:
                structure = max(structure, int(number))
        return cls(objective, structure, tried)

    def left(self, policy: Policy, branches: Iterable[str]) -> int:
        """The most proposals still to come, given the branches that are open."""
        searches = (max(0, search_length(policy, name) - self.objective[name]) for name in ours(branches))
        return sum(searches) + self._structures_left(policy) * (1 + search_length(policy, BRANCH))

    def _structures_left(self, policy: Policy) -> int:
        """No structure is tried twice, so a few choices end the loop before its `proposals` do."""
        if not (loop := policy.loops.structure):
            return 0
        left, space = max(0, loop.proposals - self.structure), loop.space
        choices = [dimension.choices for dimension in space.values() if dimension.choices]
        if isinstance(loop.proposer, Step) or policy.editable.structure or len(choices) < len(space):
            return left
        seen = [tuple(map(each.get, space)) for each in (policy.start.structure, *self.tried)]
        return len(list(islice((point for point in product(*choices) if point not in seen), left)))


class StructureLoop:
    def __init__(
        self, policy: Policy, new_proposer: ProposerFactory, made: int, objective: ObjectiveLoop
    ) -> None:
        self._policy, self._made, self._objective = policy, made, objective
        self._proposer = new_proposer() if policy.loops.structure else None
        self._tried = {digest(policy.start.structure)}

    def recall(self, page: Sequence[str]) -> None:
        """Hear of earlier decisions, as the journal has them."""
        self._objective.recall(page)
        if self._proposer:
            self._note(map(Decision.model_validate_json, page))

    def next(
        self, leads: Mapping[str, Candidate], busy: set[str], news: Sequence[Decision], first: LoopName
    ) -> Turn | None:
        """The earliest search that has work to give. None if all are over, or wait for the `busy` branches.

        A branch joins `leads` when its first proposal has run, so a structure that crashes gets no search.
        With the structure loop `first`, the main objective search comes last.
        """
        if news:
            self._objective.tell(news)
        self._note(news)
        if first == "structure":
            sides = ours(leads)[1:]
            return (
                self._search(sides, leads, busy)
                or self._open(leads[MAIN])
                or self._search([MAIN], leads, busy)
            )
        return self._search(ours(leads), leads, busy) or self._open(leads[MAIN])

    def _note(self, decisions: Iterable[Decision]) -> None:
        for decision in decisions:
            self._tried.add(digest(decision.candidate.structure))
            if self._proposer and decision.loop == "structure":
                self._proposer.tell(decision)

    def _search(self, branches: list[str], leads: Mapping[str, Candidate], busy: set[str]) -> Turn | None:
        for branch in branches:
            if suggestion := self._objective.ask(branch, leads[branch]):
                return Turn("objective", branch, suggestion)
            if branch != MAIN and branch not in busy:
                return Turn("structure", branch, None)
        return None

    def _open(self, lead: Candidate) -> Turn | None:
        loops = self._policy.loops
        while self._proposer and loops.structure and self._made < loops.structure.proposals:
            brief = Brief(
                loop="structure",
                lead=lead,
                space=loops.structure.space,
                number=self._made,
                proposals=loops.structure.proposals,
                seed=loops.seed,
            )
            if not (suggestion := ask(self._proposer, brief)):
                break
            self._made += 1
            structure = digest(lead.structure | suggestion.values)
            if suggestion.files or suggestion.fault or structure not in self._tried:
                self._tried.add(structure)
                return Turn("structure", f"{BRANCH}{self._made}", suggestion)
        self._proposer = None
        return None


def signature(loop: LoopName) -> str:
    """How the record tells a loop's proposals from a person's or an agent's."""
    return f"{loop} loop"


def ours(branches: Iterable[str]) -> list[str]:
    """`main` first. Side searches that somebody else opened are left alone."""
    return [MAIN, *(branch for branch in branches if branch.startswith(BRANCH))]
