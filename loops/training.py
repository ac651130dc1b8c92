"""Moving a gate's training onto Ray, for the length of a `with` block."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from governor.checkers.steps import StepEvaluator
from governor.errors import GovernorError, InfrastructureError
from governor.gate.governor import Governor
from governor.loops.cluster import local_ray
from governor.loops.joining import joined
from governor.loops.resources import needs, require_room
from governor.runner.executor import Executor


@contextmanager
def on_local_ray(gate: Governor, evaluator: StepEvaluator) -> Iterator[int]:
    """Gives the number of runs that fit at once."""
    policy, environ = gate.policy, dict(os.environ)

    def measure_start() -> None:
        if not needs(policy):  # else it has to wait for Ray to grant them
            with suppress(InfrastructureError):  # the driver tries again
                gate.ready()

    with local_ray(meanwhile=measure_start):
        from governor.loops.actors import nodes
        from governor.loops.pool import Pool
        from governor.loops.weights import LocalCrew

        slots = require_room(policy, nodes(), "this machine")
        crew = LocalCrew(evaluator.runner.work, environ, needs(policy))
        with closing(Pool(crew, slots)) as pool, _through(evaluator, pool):
            yield slots


@contextmanager
def on_cluster(gate: Governor, address: str, *, networked_agent: bool = False) -> Iterator[int]:
    """Train on a running Ray cluster, and keep the rest here. Gives the number of runs that fit there now.

    `networked_agent` says that a supervised agent has the network, and so could reach the cluster.
    """
    policy, evaluator = gate.policy, gate.evaluator
    if not (policy.train and isinstance(evaluator, StepEvaluator)):
        raise GovernorError("Only a `train` step runs on a cluster, and this campaign runs none.")
    with joined(address):
        from governor.loops.actors import nodes
        from governor.loops.crew import CPU, ClusterCrew
        from governor.loops.pool import Pool

        slots = require_room(policy, nodes(), "the cluster's largest node", cpu=CPU)
        crew = ClusterCrew(policy, evaluator.store, networked_agent)
        # Actors that find no room wait for it, which tells an autoscaler to make some.
        with closing(Pool(crew, policy.train.parallel)) as pool, _through(evaluator, pool):
            pool.ready()
            yield slots


@contextmanager
def _through(evaluator: StepEvaluator, executor: Executor) -> Iterator[None]:
    before, evaluator.executor = evaluator.executor, executor
    try:
        yield
    finally:
        evaluator.executor = before
