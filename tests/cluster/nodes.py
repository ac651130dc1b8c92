"""A Ray cluster on loopback, started as its owner would. No worker shares a folder with the governor."""

import json
import os
import secrets
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.loops.test_on_ray import AUDIT, wait_for

CHECKOUT = Path(__file__).parents[2]
# Ray's command, but that it lets a node join on loopback, and looks up no route to choose an address.
RAY = """
from ray._private import ray_constants, services
from ray.scripts.scripts import main
ray_constants.ENABLE_RAY_CLUSTER = True
services.node_ip_address_from_perspective = lambda address=None: "127.0.0.1"
main()
"""
SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "GRPC_ENABLE_FORK_SUPPORT": "0",  # Ray Client's proxy forks while gRPC's threads run
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_health_check_initial_delay_ms": "1000",
    "RAY_health_check_period_ms": "500",
}


def free_port():
    """Below those that the kernel hands out, one of which another of Ray's servers could get first."""
    while True:
        with (
            suppress(OSError),
            socket.create_server(("127.0.0.1", 12_000 + secrets.randbelow(7_000))) as holder,
        ):
            return holder.getsockname()[1]


class Cluster(ExitStack):
    """`desk` is the one folder that all see. Only the test reads it."""

    def __init__(self, root, desk, token=True):
        super().__init__()
        self.root, self.desk = root, desk
        self.port, self.client_port = free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.login = {
            "RAY_AUTH_MODE": "token" if token else "disabled",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
        }
        self._nodes = {}
        (desk / "audit").mkdir(exist_ok=True)
        (desk / "audit" / "sitecustomize.py").write_text(AUDIT)
        # Without this file, Ray probes the clouds' metadata addresses.
        (desk / "audit" / "ray_bootstrap_config.yaml").write_text("{}")

    def start_head(self, *options, cpus=0):
        """It stands for the governor's machine, whose /tmp holds its sockets."""
        self.temporary = Path(f"/tmp/ray-{secrets.token_hex(4)}")
        self.callback(subprocess.run, ["rm", "-rf", self.temporary])
        head = ["--head", "--include-dashboard=false", "--temp-dir", self.temporary, "--num-cpus", cpus]
        (self.root / "head").mkdir()
        self._start("head", [], [*head, "--port", self.port, *options])

    def start_worker(self, name, **resources):
        """It has a /tmp and processes of its own, and neither the project nor this package."""
        (own := self.root / name).mkdir()
        view = ["--bind", own, "/tmp", "--tmpfs", CHECKOUT, "--tmpfs", self.root.parent]
        for folder in (sys.prefix, sys.base_prefix):
            view += ["--ro-bind", folder, folder]
        view += ["--bind", self.desk, self.desk, "--unshare-pid", "--proc", "/proc"]
        options = ["--address", self.address, "--num-cpus", 1, "--resources", json.dumps(resources)]
        self._start(name, view, options)

    def wait(self):
        def all_started():
            logs = [(self.root / f"{name}.log").read_text() for name in self._nodes]
            assert all(process.poll() is None for process in self._nodes.values()), logs
            return all("--block" in log for log in logs)

        wait_for(all_started)

    def kill(self, name):
        """As a power cut would: the kernel ends all of its processes."""
        self._nodes[name].kill()
        self._nodes.pop(name).wait()

    def _start(self, name, view, options):
        environment = {"PATH": os.environ["PATH"], "NODE": name, "PYTHONUNBUFFERED": "1"}
        environment |= {"HOME": str(self.desk / "audit"), "PYTHONPATH": str(self.desk / "audit")}
        environment |= {"AUDIT_LOG": str(self.desk / "audit.log"), **SETTINGS, **self.login}
        ports = ["--min-worker-port", 0, "--max-worker-port", 0, "--dashboard-agent-listen-port", 0]
        command = [sys.executable, "-c", RAY, "start", "--block", "--object-store-memory", 100 << 20]
        command += [*ports, *options]
        if not view:
            environment["TMPDIR"] = str(self.root / name)
        else:
            command = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", *view, *command]
        with (self.root / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                list(map(str, command)), cwd="/", env=environment, stdout=log, stderr=log
            )
        self._nodes[name] = process
        self.callback(process.wait)
        self.callback(process.terminate)
