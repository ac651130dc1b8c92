"""The gate's hold on the mirror. No decision waits for MLflow, or depends on it."""

import atexit
import json
import os
import subprocess
import sys
import threading
from dataclasses import asdict
from pathlib import Path

from governor.log import warn
from governor.policies.schema import Policy
from governor.record.home import Home
from governor.record.mirror.target import Target, without_password, without_secrets_of
from governor.record.mirror.training import keep
from governor.record.pages.history import last_event


class Mirror:
    def __init__(self, home: Home, policy: Policy) -> None:
        self.target = Target.of(home, policy)
        self.uri = without_password(self.target.uri) if policy.tracking.enabled else None
        self.experiment = self.target.experiment
        self._home = home
        self._child: subprocess.Popen[str] | None = None
        self._woken = False
        self._lock = threading.Lock()

    def link(self, id: str | None = None) -> str | None:
        """A proposal's page, or the list of them all, under `governor ui`."""
        return self.uri and self.target.link(id or "")

    def start(self) -> None:
        """Follow the journal from now on. Called early, MLflow's import overlaps training."""
        with self._lock:
            self._woken = True
            if self.uri and not self._child:
                self._child = self._spawn()
                atexit.register(self.close)

    def wake(self) -> None:
        """Say that the journal has grown."""
        self._woken = True

    def keep(self, id: str, folder: Path) -> None:
        """Save what a proposal's training logged to its private store, to be filed with the proposal."""
        if self.uri:
            keep(folder, self.target.training_logs(id))

    def rebuild(self) -> None:
        """Have the whole journal written again, over whatever is there."""
        with self._home.lock(self.target.lock):
            self.target.acknowledge(0)
        self.wake()

    def close(self) -> None:
        """Wait until the record is complete, or warn that MLflow is down or slow."""
        atexit.unregister(self.close)
        with self._lock:
            child, woken = self._child, self._woken
            self._child, self._woken = None, False
        try:
            if (
                self.uri
                and woken
                and (goal := last_event(self._home, self.target.campaign)) > self.target.mirrored
            ):
                if not child or child.poll() is not None:
                    _end(child)
                    child = self._spawn()
                self._finish(child, goal)
        finally:
            _end(child)

    def _finish(self, child: subprocess.Popen[str], goal: int) -> None:
        said, _ = child.communicate(f"{goal}\n")
        if child.returncode:
            cause = without_secrets_of(self.target.uri, said.strip())
            warn(
                "MLflow is behind the journal. Nothing is lost: the next command catches it up.",
                uri=self.uri,
                cause=cause or f"the mirror ended with status {child.returncode}",
            )

    def _spawn(self) -> subprocess.Popen[str]:
        # In the environment, because any user can read a command line and the URI may hold a password.
        settings = {"GOVERNOR_MIRROR": json.dumps(asdict(self.target))}
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "governor.record.mirror.follower", str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env=os.environ | settings,
            start_new_session=True,  # it outlasts Ctrl-C, to record what was decided until then
        )


def _end(child: subprocess.Popen[str] | None) -> None:
    if child:
        with child:
            child.kill()
