"""Connecting to a Ray cluster that is already running."""

import os
import re
import shutil
import socket
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import governor
from governor.errors import GovernorError, InfrastructureError
from governor.loops.cluster import QUIET, connect, environment, require_unconnected

_ADDRESS = re.compile(r"(ray://)?([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}")
_KNOCK_SECONDS = 10
_NO_UV = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}


@contextmanager
def joined(address: str) -> Iterator[None]:
    """The workers get this package through Ray, so theirs cannot be another version."""
    require_unconnected()
    with ExitStack() as stack:
        stack.enter_context(environment({"GRPC_VERBOSITY": "ERROR", **os.environ, **QUIET}))
        if address == "auto":
            address = os.environ.get("RAY_ADDRESS") or address
        _check(address := _only_cluster() if address == "auto" else address)
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "More than 10MB of messages")  # Ray Client, of any training data
        package = _copy_package(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        if not address.startswith("ray://"):
            _clusters_here()
        stack.push(_connected(address, package))
        yield


def _connected(address: str, package: Path, tries: int = 3) -> ExitStack:
    with ExitStack() as stack:
        try:
            # Ray Client's server needs the setting too, if the head was started by `uv run`.
            connect(address, stack, {"py_modules": [str(package)], "env_vars": _NO_UV})
            return stack.pop_all()
        except Exception as error:  # noqa: BLE001  (those of Ray and gRPC share no base class)
            lines = [line.strip() for line in str(error).splitlines() if line.strip()]
            cause = " ".join(lines[-1:] if "Traceback" in str(error) else lines)[:600] or type(error).__name__
    # The head starts a server for each client, and now and then that dies at birth.
    if tries > 1 and re.search("client server failed|ZombieProcess", cause):
        return _connected(address, package, tries - 1)
    raise GovernorError(f"Cannot join Ray at {address}: {cause}")


def _check(address: str) -> None:
    # Given anything else, such as `local`, Ray would start a cluster with its own, talkative defaults.
    if not _ADDRESS.fullmatch(address) or int(address.rpartition(":")[2]) > 65535:
        raise GovernorError(
            f"{address!r} is no address of a Ray cluster. On one of its nodes, give HOST:6379 or `auto`; "
            "anywhere else, ray://HOST:10001."
        )
    if address.startswith("ray://") and not find_spec("grpc"):
        raise GovernorError("A ray:// address needs Ray Client: pip install 'ray[client]'")
    place = urlsplit(f"//{address.removeprefix('ray://')}")
    try:
        socket.create_connection((place.hostname, place.port or 0), _KNOCK_SECONDS).close()
    except OSError as error:  # Ray would try for minutes
        raise InfrastructureError(f"Nothing answers at {address}: {error.strerror or error}.") from None


def _clusters_here() -> list[str]:
    """The addresses of those that have a node on this machine, apart from other commands' private ones."""
    import_module("ray")
    import psutil  # Ray's own copy

    found = set()
    for process in psutil.process_iter(["name", "cmdline"]):
        if process.info["name"] == "raylet":
            flags = dict(word.partition("=")[::2] for word in process.info["cmdline"] or ())
            if "--gcs-address" in flags and "governor-ray-" not in flags.get("--temp_dir", ""):
                found.add(flags["--gcs-address"])
    if not found:
        raise GovernorError(
            "No node of Ray runs on this machine. From outside a cluster, its address is ray://HOST:10001."
        )
    return sorted(found)


def _only_cluster() -> str:
    """Ray would take any, even one that has stopped, and wait for it."""
    first, *others = found = _clusters_here()
    if others:
        raise GovernorError(f"This machine is in several clusters. Name one: {', '.join(found)}.")
    return first


def _copy_package(folder: Path) -> Path:
    """Ray follows no links, and a checkout's parts are links."""
    left_out = shutil.ignore_patterns("__pycache__", "examples")
    return Path(shutil.copytree(Path(governor.__file__).parent, folder / "governor", ignore=left_out))
