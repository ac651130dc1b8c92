"""The weights loop on a node of somebody's cluster. It imports only what such a node is sure to have."""

import os
import socket
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import ray
from ray._private import worker
from ray._private.authentication.authentication_utils import is_token_auth_enabled

from governor.runner.remote.depot import Depot
from governor.runner.remote.worker import Worker
from governor.runner.step import available


@dataclass(frozen=True)
class Node:
    id: str
    host: str
    has_sandbox: bool
    needs_token: bool


class WeightsLoop(Worker):
    """Steps get the node's environment: the governor's has its owner's keys, and another machine's paths."""

    def __init__(self, run: str) -> None:
        with suppress(PermissionError):
            os.setpriority(os.PRIO_PROCESS, 0, os.getpriority(os.PRIO_PROCESS, os.getppid()))
        # Every sandbox on the node hides a folder of this name.
        depots = Path(tempfile.gettempdir(), f"governor-ray-depots-{os.getuid()}")
        rays = Path(worker._global_node.get_temp_dir_path()).resolve()  # type: ignore[attr-defined]
        package = Path(__file__).parents[2].resolve()  # a script may import `governor.adapters`
        super().__init__(Depot(depots, run, hidden=[rays], shown=[package]), dict(os.environ))

    def ready(self) -> Node:
        has_sandbox = available(self._executor.runner.work) != "none"
        node = ray.get_runtime_context().get_node_id()
        return Node(node, socket.gethostname(), has_sandbox, is_token_auth_enabled())
