"""The one way in which a user's program is started."""

import json
import os
import selectors
import signal
import socket
import subprocess
import sys
import threading
import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from governor.errors import InfrastructureError
from governor.runner.frame import frame
from governor.runner.sandbox import Kind, Limits, confinement, frame_command

MAX_OUTPUT = 64 << 10
_POLL_SECONDS = 0.05

# The user's Python may not have this package installed, and must not see the libraries beside it.
_START = f"""import sys
sys.path[:] = filter(None, sys.path)
sys.modules["governor"] = type(sys)("governor")
sys.modules["governor"].__path__ = [{str(Path(__file__).parents[1])!r}]
from governor.runner.warden import serve
serve()"""


@dataclass(frozen=True)
class Warm:
    """A process to fork from. Launches that name an equal one share it."""

    python: str = sys.executable
    environment: tuple[tuple[str, str], ...] = ()
    purpose: str = ""
    libraries: Sequence[str] = field(default=(), compare=False)


@dataclass(frozen=True)
class Launch:
    folder: Path
    environment: Mapping[str, str]
    sandbox: Kind
    limits: Limits
    words: Sequence[str] = ()
    call: Mapping[str, Any] | None = None
    """In place of words, the arguments of `call.run`."""
    warm: Warm = Warm()
    timeout: float | None = None
    largest_file: int | None = None
    streams: Literal["keep", "discard"] | list[int] = "keep"
    """What becomes of its output; or three of this process's descriptors, for its input and outputs."""
    halt: Path | None = None
    """Once this file exists the step is ended, and counts as finished."""


@dataclass(frozen=True)
class Exit:
    status: int | None
    """Negative for a signal; None if time ran out."""
    output: str


class Launcher:
    """Safe to call from several threads. Nothing that it starts outlives it, or this process."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._warm: dict[Warm, tuple[subprocess.Popen[bytes], socket.socket]] = {}
        self._lines: set[socket.socket] = set()
        self._closed = False
        weakref.finalize(self, _stop, self._warm)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for line in self._lines:
                with suppress(OSError):
                    line.shutdown(socket.SHUT_WR)
            _stop(self._warm)

    def warm_up(self, warm: Warm) -> None:
        """Have this process running, without waiting for its imports."""
        with self._lock:
            if self._closed:
                raise InfrastructureError("the governor is shutting down")
            if warm in self._warm and self._warm[warm][0].poll() is not None:
                self._warm.pop(warm)[1].close()
            if warm not in self._warm:
                try:
                    self._warm[warm] = _start(warm)
                except OSError as error:
                    raise _cannot_start(warm, error) from None

    def run(self, launch: Launch) -> Exit:
        request = {
            "folder": str(launch.folder),
            "environment": dict(launch.environment),
            "words": list(launch.words),
            "call": launch.call,
            "timeout": launch.timeout,
            "largest_file": launch.largest_file,
            **confinement(launch.sandbox, launch.limits),
        }
        line, theirs = socket.socketpair()
        reading, writing = os.pipe()
        with line, open(reading, "rb", buffering=0) as pipe:  # noqa: PTH123
            try:
                with theirs, open(writing, "wb"), open(os.devnull, "r+b") as nothing:  # noqa: PTH123
                    null = nothing.fileno()
                    streams = {"keep": [null, writing, writing], "discard": [null] * 3}
                    chosen = streams[launch.streams] if isinstance(launch.streams, str) else launch.streams
                    self._hand_over(launch, line, [theirs.fileno(), *chosen])
                news, output = _follow(line, request, pipe.fileno(), launch.halt)
            finally:
                # Also on Ctrl-C: the step must be dead before its folder is deleted.
                with suppress(OSError), ExitStack() as stack:
                    stack.callback(self._forget, line)
                    line.shutdown(socket.SHUT_WR)
                    line.settimeout(5)
                    while line.recv(4096):
                        pass
        if "fault" in news:
            raise InfrastructureError(f"cannot start a step ({launch.sandbox}): {news['fault']}")
        if "status" not in news and "timed_out" not in news:
            if launch.halt and launch.halt.exists():
                return Exit(0, output.decode(errors="replace"))
            if "group" in news:
                with suppress(OSError):
                    os.killpg(news["group"], signal.SIGKILL)
            raise InfrastructureError(f"the process that watches a step was stopped ({launch.warm.python})")
        return Exit(news.get("status"), output.decode(errors="replace"))

    def _forget(self, line: socket.socket) -> None:
        with self._lock:
            self._lines.discard(line)

    def _hand_over(self, launch: Launch, line: socket.socket, handles: list[int]) -> None:
        warm, framed = launch.warm, launch.sandbox == "bubblewrap"
        with self._lock:
            self.warm_up(warm)
            self._lines.add(line)
            try:
                with ExitStack() as stack:
                    namespaces = stack.enter_context(frame(frame_command(launch.limits))) if framed else []
                    socket.send_fds(self._warm[warm][1], [b"."], [*handles, *namespaces])
            except OSError as error:
                raise _cannot_start(warm, error) from None


def _cannot_start(warm: Warm, error: OSError) -> InfrastructureError:
    return InfrastructureError(f"cannot start {warm.python}: {error.strerror}")


def _start(warm: Warm) -> tuple[subprocess.Popen[bytes], socket.socket]:
    control, theirs = socket.socketpair()
    # Forking after a large import is safe only on Linux.
    libraries = warm.libraries if sys.platform == "linux" else ()
    bare = ["-S"] if warm == Warm() else []  # it only starts commands, and needs nothing installed
    with theirs:
        process = subprocess.Popen(
            [warm.python, *bare, "-c", _START, *libraries],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=dict(warm.environment) | {"PYTHONUNBUFFERED": "1"},
            start_new_session=True,
        )
    return process, control


def _stop(warm: dict[Warm, tuple[subprocess.Popen[bytes], socket.socket]]) -> None:
    while warm:
        process, control = warm.popitem()[1]
        control.close()
        process.kill()
        process.wait()


def _follow(
    line: socket.socket, request: dict[str, Any], pipe: int, halt: Path | None
) -> tuple[dict[str, Any], bytes]:
    """Send the request, then gather the warden's news and the end of the output until the warden exits."""
    heard = {line.fileno(): b"", pipe: b""}
    with selectors.DefaultSelector() as selector, suppress(ConnectionError):
        line.sendall(json.dumps(request).encode() + b"\n")
        for handle in heard:
            selector.register(handle, selectors.EVENT_READ)
        while True:
            running = line.fileno() in selector.get_map()
            ready = selector.select((_POLL_SECONDS if halt else None) if running else 0)
            if not ready and not running:
                break
            if running and halt and halt.exists():
                line.shutdown(socket.SHUT_WR)
                halt = None
            for key, _ in ready:
                if more := os.read(key.fd, MAX_OUTPUT):
                    heard[key.fd] = (heard[key.fd] + more)[-MAX_OUTPUT:]
                else:
                    selector.unregister(key.fd)
    messages = map(json.loads, heard[line.fileno()].splitlines())
    return {name: value for message in messages for name, value in message.items()}, heard[pipe]
