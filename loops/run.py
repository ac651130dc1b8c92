"""One run of a campaign's loops, from wherever the journal says that they stand."""

import fcntl
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from governor.checkers.preflight import check_step
from governor.checkers.steps import StepEvaluator
from governor.errors import GovernorError
from governor.gate.governor import Governor
from governor.loops.driver import Driver
from governor.loops.limits import Ending, Limits
from governor.loops.objective import ObjectiveLoop
from governor.loops.program import Workshop
from governor.loops.progress import Progress
from governor.loops.proposer import ProposerFactory
from governor.loops.stock import stock_proposer
from governor.loops.structure import StructureLoop, Tally
from governor.loops.training import on_cluster, on_local_ray
from governor.policies.doubts import doubts
from governor.policies.schema import Policy, Step
from governor.record.entries import LoopName

_MESSAGES: dict[Ending, str] = {
    "finished": "The search has finished. Raise `proposals` to go on.",
    "paused": "The campaign is paused. After `governor resume`, run again to go on.",
    "exhausted": "The holdout is exhausted, so the search has stopped. It needs fresh data.",
    "runs": "The budget of training runs is spent. Raise `budget.runs` to go on.",
    "time": "The search has used its time. Raise `budget.time` to go on.",
}


@dataclass(frozen=True)
class Report:
    ending: Ending
    message: str


def run(
    gate: Governor,
    *,
    objective: ProposerFactory | None = None,
    structure: ProposerFactory | None = None,
    progress: Progress | None = None,
    address: str | None = None,
) -> Report:
    """Search until the loops finish or a limit stops them, then test a promising lead.

    `objective` and `structure` replace the policy's proposers. They are called in this process.
    `address` is a running Ray cluster's, to train on in place of the embedded one.
    """
    progress = progress or Progress()
    own: dict[LoopName, ProposerFactory | None] = {"objective": objective, "structure": structure}
    require_loops(gate.policy)
    proposers = {loop: own[loop] or _stock(gate, loop) for loop in own}
    with _alone(gate), ExitStack() as stack:
        limits = Limits(gate, gate.promising)
        for doubt in doubts(gate.policy, dict(gate.state.lineage[0].candidate)):
            progress.say(f"Warning: {doubt}")
        if ending := limits.at_rest():
            return Report(ending, f"Nothing to do. {_MESSAGES[ending]}")
        progress.expect(limits.proposals_due())
        for line in limits.cost():
            progress.say(line)
        new_loops = partial(_new_loops, gate, proposers, not (objective or structure))
        lanes, loops = _start_ray(gate, address, stack, progress, new_loops)
        driver = Driver(gate, loops, limits, progress)
        ending = driver.search(lanes)
        if ending not in ("paused", "exhausted"):
            driver.wind_up()
        if ending == "finished":
            limits.finish()
        elif ending in ("runs", "time") and not limits.proposals_left():
            ending = "finished"
        return Report(ending, _MESSAGES[ending])


def require_loops(policy: Policy) -> None:
    if not (policy.loops.objective or policy.loops.structure):
        raise policy.error("loops", "`governor run` needs a `loops.objective` or `loops.structure` section")


def _stock(gate: Governor, loop: LoopName) -> ProposerFactory:
    policy, evaluator, workshop = gate.policy, gate.evaluator, None
    if (rules := getattr(policy.loops, loop)) and isinstance(rules.proposer, Step):
        key = f"loops.{loop}.proposer"
        if not isinstance(evaluator, StepEvaluator):
            raise policy.error(key, f"with `evaluate=` no step runs; pass `{loop}=` to `run` instead")
        workshop = Workshop.of(policy, evaluator)
        check_step(policy, key, rules.proposer, workshop.site)
    return partial(stock_proposer, policy, loop, workshop)


def _here(kind: Callable[..., Any], *arguments: object) -> Any:
    return kind(*arguments)


def _new_loops(
    gate: Governor, proposers: Mapping[LoopName, ProposerFactory], stock: bool, *, on_ray: bool = False
) -> StructureLoop:
    place: Callable[..., Any] = _here
    if stock and on_ray:
        from governor.loops.actors import spawn

        place = spawn
    tally = Tally.of(gate.journal)
    objective = place(ObjectiveLoop, gate.policy, proposers["objective"], tally.objective)
    # With no structure to search it only passes calls on, which is not worth a process.
    loops: StructureLoop = (place if gate.policy.loops.structure else _here)(
        StructureLoop, gate.policy, proposers["structure"], tally.structure, objective
    )
    return loops


def _start_ray(
    gate: Governor,
    address: str | None,
    stack: ExitStack,
    progress: Progress,
    new_loops: Callable[..., StructureLoop],
) -> tuple[int, Callable[[], StructureLoop]]:
    """The number of runs at a time, and how to start the outer loops."""
    lanes = gate.policy.train.parallel if gate.policy.train else 1
    if address is not None:
        if (slots := stack.enter_context(on_cluster(gate, address))) < lanes:
            progress.say(f"For now, the cluster has room for {slots} at a time.")
        return lanes, new_loops  # the outer loops use the home, so they keep off the workers
    if not isinstance(gate.evaluator, StepEvaluator):
        return lanes, new_loops
    actors, early = partial(new_loops, on_ray=True), list[StructureLoop]()
    slots = stack.enter_context(on_local_ray(gate, gate.evaluator, lambda: early.append(actors())))
    if slots < lanes:
        progress.say(f"`train.resources` leaves room for {slots} at a time.")
    return slots, lambda: early.pop() if early else actors()


@contextmanager
def _alone(gate: Governor) -> Iterator[None]:
    """A second run would make the same proposals."""
    with (gate.home.path / "locks" / f"run-{gate.policy.name}").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise GovernorError(f"Campaign {gate.policy.name} is being run by another process.") from None
        yield
