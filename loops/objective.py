"""The middle loop: it holds a structure fixed and searches objectives. One sample is a training run."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from governor.candidate import Candidate, digest
from governor.loops.proposer import Brief, Proposer, ProposerFactory, Suggestion, ask, owned
from governor.policies.schema import Policy
from governor.record.entries import MAIN, Decision


class ObjectiveLoop:
    """Runs each branch's search. What is learnt belongs to a structure, so a branch hands it on to `main`."""

    def __init__(self, policy: Policy, new_proposer: ProposerFactory, made: Mapping[str, int]) -> None:
        self._policy = policy
        self._new_proposer = new_proposer
        self._made = Counter(made)
        self._proposers: dict[str, Proposer] = {}
        self._first = [new_proposer()] if policy.loops.objective else []  # its imports overlap training
        self._dry: set[str] = set()

    def recall(self, page: Sequence[str]) -> None:
        self.tell(map(Decision.model_validate_json, page))

    def tell(self, decisions: Iterable[Decision]) -> None:
        for decision in decisions if self._policy.loops.objective else ():
            self._proposer(decision.candidate).tell(decision)

    def ask(self, branch: str, lead: Candidate) -> Suggestion | None:
        """The branch's next change, or None once its search is over."""
        loops, proposals = self._policy.loops, search_length(self._policy, branch)
        if not loops.objective or self._made[branch] >= proposals or branch in self._dry:
            return None
        brief = Brief(
            loop="objective",
            lead=lead,
            space=loops.objective.space,
            number=self._made[branch],
            proposals=proposals,
            seed=int(digest([loops.seed, branch])[:8], 16),
        )
        if suggestion := ask(self._proposer(lead), brief):
            self._made[branch] += 1
        else:
            self._dry.add(branch)
        return suggestion

    def _proposer(self, candidate: Candidate) -> Proposer:
        names = owned(self._policy, "structure", candidate.files) if candidate.files else []
        key = digest([candidate.structure, {name: candidate.files[name] for name in names}])
        if key not in self._proposers:
            self._proposers[key] = self._first.pop() if self._first else self._new_proposer()
        return self._proposers[key]


def search_length(policy: Policy, branch: str) -> int:
    """How many objective proposals a branch gets."""
    objective, structure = policy.loops.objective, policy.loops.structure
    if not objective:
        return 0
    if branch == MAIN or not structure or structure.objective_proposals is None:
        return objective.proposals
    return structure.objective_proposals
