"""The weights actors on somebody's cluster, and the checks that it is safe to train there."""

import secrets
import threading
from collections import defaultdict

from governor.errors import GovernorError
from governor.log import warn
from governor.loops.actors import impatient, nodes, placed, spawn
from governor.loops.node import WeightsLoop
from governor.loops.resources import needs, room
from governor.policies.schema import Policy
from governor.runner.remote.cargo import Cargo
from governor.runner.remote.courier import Courier
from governor.runner.site import runs_proposers_code
from governor.runner.step import NO_SANDBOX
from governor.runner.store import Store

CPU = 1
"""With none, Ray would put runs on a head that offers none, and any number of them on one node."""
PATIENCE = 600
_LEAVING_SECONDS = 10

OPEN_CLUSTER = (
    "a proposer's code with the network could join this cluster, which asks for no token, and read the "
    "holdout or secret models through it; start Ray with RAY_AUTH_MODE=token, or take the network away"
)


class ClusterCrew:
    def __init__(self, policy: Policy, store: Store, networked_agent: bool) -> None:
        self._policy, self._cargo, self._run = policy, Cargo(policy, store), secrets.token_hex(8)
        self._locks = defaultdict[str, threading.Lock](threading.Lock)
        isolated = policy.isolation != "none"
        self._untrusted = isolated and runs_proposers_code(policy)
        theirs = (step for key, step in policy.steps.items() if not key.endswith((".score", ".generate")))
        networked_code = self._untrusted and any(step.network for step in theirs)
        self._could_join = networked_code or (isolated and networked_agent)
        self._told = False

    def spawn(self) -> WeightsLoop:
        return spawn(WeightsLoop, self._run, needs=needs(self._policy, cpu=CPU), threads=3)

    def engage(self, actor: WeightsLoop) -> Courier:
        node = actor.ready()
        if self._untrusted and not node.has_sandbox:
            raise GovernorError(f"On the node {node.host}, {NO_SANDBOX}.")
        if self._could_join and not node.needs_token:
            raise GovernorError(f"Refused: {OPEN_CLUSTER}.")
        self._told = False
        return Courier(placed(actor, node.host), self._cargo, self._locks[node.id])

    def dismiss(self, actor: WeightsLoop) -> None:
        impatient(actor, _LEAVING_SECONDS).leave()

    def wait(self, seconds: float) -> None:
        """A busy cluster is waited for without limit, and a new node for as long as one may take."""
        if seconds < 20:
            return
        fits = room(self._policy, nodes(), cpu=CPU)
        if not self._told:
            self._told = True
            warn("Waiting for the cluster", cause="others are using it" if fits else "no node can take a run")
        if not fits and seconds > PATIENCE:
            raise GovernorError("The cluster has no node left that can take a run. Add one, and run again.")
