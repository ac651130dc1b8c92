"""Moving a gate's training onto Ray, for the length of a `with` block."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress

from governor.checkers.steps import StepEvaluator
from governor.errors import GovernorError, InfrastructureError
from governor.gate.governor import Governor
from governor.loops.cluster import local_ray
from governor.loops.joining import joined
from governor.loops.resources import needs, require_room


@contextmanager
def on_local_ray(gate: Governor, evaluator: StepEvaluator, meanwhile: Callable[[], object]) -> Iterator[int]:
    """Gives the number of runs that fit at once. Ray is up for `meanwhile`, and the start still training."""
    policy, environ, measured = gate.policy, dict(os.environ), Future[None]()

    def measure_start() -> None:
        try:
            if not needs(policy):  # else it has to wait for Ray to grant them
                with suppress(InfrastructureError):  # the driver tries again
                    gate.ready()
        except BaseException as error:  # noqa: BLE001  (raised again by the calling thread)
            measured.set_exception(error)
        else:
            measured.set_result(None)

    # A daemon, so that Ctrl-C does not wait for it. Its steps must not see Ray change the environment.
    measuring = threading.Thread(target=measure_start, daemon=True)
    with _replaced(evaluator.runner, "environ", environ), local_ray(meanwhile=measuring.start):
        from governor.loops.actors import nodes
        from governor.loops.pool import Pool
        from governor.loops.weights import LocalCrew

        slots = require_room(policy, nodes(), "this machine")
        expected = evaluator.job(gate.lead, 0) if policy.train else None
        crew = LocalCrew(evaluator.runner.work, environ, needs(policy), expected, evaluator.store)
        with closing(Pool(crew, slots)) as pool:
            meanwhile()
            measured.result()
            with _replaced(evaluator, "executor", pool):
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
        with closing(Pool(crew, policy.train.parallel)) as pool, _replaced(evaluator, "executor", pool):
            pool.ready()
            yield slots


@contextmanager
def _replaced(owner: object, name: str, value: object) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)
