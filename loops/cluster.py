"""A private Ray on this machine, which contacts nothing off it and leaves nothing behind."""

import logging
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from governor.errors import GovernorError, InfrastructureError
from governor.runner.folders import remove

_LONGEST_PARENT = 17  # Ray's sockets lie in its folder, and a socket's path is short
QUIET = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # binds to loopback, and skips a route look-up
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # would copy the working folder, holdout included
}
_SETTINGS = QUIET | {
    "RAY_AUTH_MODE": "token",
    "RAY_worker_niceness": "0",  # steps inherit it
    "RAY_memory_monitor_refresh_ms": "0",  # a greedy candidate should die, not the actor that runs it
    "RAY_enable_worker_prestart": "0",  # one idle Python for each core
    "RAY_prestart_worker_first_driver": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
}


@contextmanager
def local_ray(meanwhile: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Connect this process to a Ray of its own, calling `meanwhile` while that starts."""
    require_unconnected()
    parent = tempfile.gettempdir()
    # The sandbox hides folders of this name from steps.
    folder = Path(tempfile.mkdtemp("", "governor-ray-", parent if _fits(parent) else "/tmp"))
    with ExitStack() as stack:
        stack.callback(remove, folder)
        (folder / "token").write_text(secrets.token_hex(32))
        settings = _SETTINGS | {"RAY_AUTH_TOKEN_PATH": str(folder / "token")}
        log = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace", dir=folder))
        head = subprocess.Popen(
            [sys.executable, "-P", "-m", "governor.loops.head", folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd="/",
            env=_for_ray(settings),
            text=True,
            start_new_session=True,  # out of Ctrl-C's reach
        )
        stack.callback(head.communicate)
        meanwhile()
        stack.enter_context(environment(_for_ray(settings)))
        import_module("ray")  # slow, so it too is done while waiting
        if not (address := head.stdout and head.stdout.readline().strip()):
            log.seek(0)
            cause = ["it gave no reason", *log.read().strip().splitlines()][-1]
            raise InfrastructureError(f"Ray did not start: {cause}")
        connect(address, stack)
        yield


def require_unconnected() -> None:
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        raise GovernorError("This process is already connected to Ray. Call ray.shutdown() first.")


def _fits(parent: str) -> bool:
    return len(os.fsencode(parent)) <= _LONGEST_PARENT


def _for_ray(settings: Mapping[str, str]) -> dict[str, str]:
    """The user's own `RAY_` variables could name another cluster, or turn a safeguard off."""
    return {name: value for name, value in os.environ.items() if not name.startswith("RAY_")} | {**settings}


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)

    def become(wanted: Mapping[str, str]) -> None:
        for name in os.environ.keys() - wanted.keys():
            del os.environ[name]
        os.environ.update(wanted)

    become(variables)
    try:
        yield
    finally:
        become(before)


def connect(address: str, stack: ExitStack, runtime_env: Mapping[str, object] | None = None) -> None:
    import ray
    from ray._private import auto_init_hook, ray_constants, worker
    from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]
    from ray.job_config import JobConfig

    class Job(JobConfig):
        def _serialize(self) -> Any:
            # Otherwise actors import from the working folder first, where a candidate's files may lie.
            self._py_driver_sys_path.clear()
            return super()._serialize()

    # Ray reads its variables once, and the caller may have imported or used it before.
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()
    for module, switch in (
        (auto_init_hook, "enable_auto_connect"),  # after a lost connection, it would start a talkative Ray
        (ray_constants, "ENABLE_RAY_CLUSTER"),
        (ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV"),
        (worker, "_worker_logs_enabled"),  # news of a dead worker would go to standard output
    ):
        stack.callback(setattr, module, switch, getattr(module, switch))
        setattr(module, switch, False)
    stack.callback(ray.shutdown)
    debugger = os.environ.get("PYTHONBREAKPOINT")
    job: Any = None if address.startswith("ray://") else Job()
    ray.init(
        address, log_to_driver=False, logging_level=logging.ERROR, job_config=job, runtime_env=runtime_env
    )
    # Ray has put its own there. Steps would inherit it, and import their libraries again for the change.
    os.environ.pop("PYTHONBREAKPOINT", None)
    os.environ.update({} if debugger is None else {"PYTHONBREAKPOINT": debugger})
