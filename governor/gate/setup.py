"""What the gate needs before its first decision: an evaluator, the checkers' true ranks, and sliced rows."""

from collections.abc import Mapping
from functools import partial

from governor.checkers.evaluator import Evaluator
from governor.checkers.function import Evaluate, FunctionEvaluator
from governor.checkers.overlap import find_overlap
from governor.checkers.preflight import preflight
from governor.checkers.steps import StepEvaluator
from governor.gate import pins
from governor.gate.bench import Bench
from governor.gate.campaign import Campaign
from governor.gate.holdouts import Holdouts
from governor.log import warn
from governor.policies.schema import Policy
from governor.record.state import State
from governor.runner.project import snapshot


def deciding(policy: Policy) -> list[str]:
    """The checkers that a sealed test reads, the judge first."""
    rules = policy.governor
    return list(dict.fromkeys([rules.judge, *(rail.checker or rules.judge for rail in rules.guardrails)]))


def rank(policy: Policy, name: str, holdouts: Holdouts) -> str:
    """A checker's rank once the facts are in."""
    checker, data = policy.checkers[name], holdouts.data.get(name)
    overlap = checker.independence != "self" and data and find_overlap(policy, checker, data.items.rows)
    if not overlap:
        return checker.independence
    supervise = policy.train and policy.train.supervise
    if name in deciding(policy) or (supervise and name == supervise.checker):
        fix = "it cannot judge until they are taken out of one of the two"
        raise policy.error(f"checkers.{name}.data", f"{overlap}; {fix}")
    warn("An advisory checker now ranks as `self`", checker=name, cause=overlap)
    return "self"


class Setup:
    """Making one reads and checks everything, so that a fault shows before any training."""

    def __init__(
        self, campaign: Campaign, state: State, evaluate: Evaluate | Mapping[str, Evaluate] | None
    ) -> None:
        self._campaign, policy = campaign, campaign.policy
        rules = policy.governor
        self._deciding = deciding(policy)
        if evaluate is None:
            preflight(policy)
            functions = None
        else:
            functions = dict(evaluate) if isinstance(evaluate, Mapping) else {rules.judge: evaluate}
            for name in (set(self._deciding) - functions.keys()) | (
                functions.keys() - policy.checkers.keys()
            ):
                raise policy.error(
                    "checkers",
                    f"`evaluate` must map each deciding checker to a function; check {name!r}",
                )
        self._names = [name for name in policy.checkers if functions is None or name in functions]
        self.holdouts = Holdouts(campaign, self._names, partial(pins.is_taken_in, policy, state))
        self.ranks = (
            state.ranks if state.ready else {name: rank(policy, name, self.holdouts) for name in self._names}
        )
        generates = any(policy.checkers[name].generate for name in self._names)
        self.steps = self._steps(state) if functions is None or generates else None
        evaluator = self.steps if functions is None else FunctionEvaluator(functions)
        assert evaluator
        self.evaluator: Evaluator = evaluator

    def bench(self) -> Bench:
        # Holdouts first, so that a benchmark on the same rows gets only their open ones.
        checkers = self._campaign.policy.checkers
        order = sorted(
            self._names,
            key=lambda name: (
                name not in self._deciding,
                checkers[name].independence in ("self", "benchmark"),
            ),
        )
        holdouts = {
            name: self.holdouts.generated(name, self.steps)
            if self.steps and checkers[name].generate
            else self.holdouts.enrol(name)
            for name in order
        }
        bench = Bench(self._campaign, self.evaluator, holdouts)
        if self.steps is self.evaluator and self.steps:
            self.steps.lookout = bench.lookout()
        return bench

    def ledgers(self, bench: Bench) -> list[int]:
        """Every ledger that a sealed test reads, the judge's first."""
        return list(dict.fromkeys(filter(None, (bench.holdouts[name].ledger for name in self._deciding))))

    def _steps(self, state: State) -> StepEvaluator:
        campaign, policy = self._campaign, self._campaign.policy
        hidden = pins.hidden_paths(policy, campaign.journal, campaign.home)
        pinned = state.begun and not state.vouched
        project = snapshot(policy, campaign.store, hidden)
        adopted = pins.adopted_project(campaign.journal) if pinned else project
        # Where a proposer edits the project, nothing else that it may have touched can reach a run.
        if pins.has_editable(policy):
            project = adopted.model_copy(update={"withheld": project.withheld})
        return StepEvaluator(policy, home=campaign.home.path, project=project, adopted=adopted, hidden=hidden)
