"""The one way in which a user's program is started."""

import os
import signal
import socket
import subprocess
import sys
import threading
import weakref
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from governor.errors import InfrastructureError
from governor.runner.frame import frame
from governor.runner.launch import Exit, Launch, Warm
from governor.runner.line import dismiss, follow, has_hung_up
from governor.runner.sandbox import confinement, frame_command

# The user's Python may not have this package installed, and must not see the libraries beside it.
_START = f"""import sys
sys.path[:] = filter(None, sys.path)
sys.modules["governor"] = type(sys)("governor")
sys.modules["governor"].__path__ = [{str(Path(__file__).parents[1])!r}]
from governor.runner.warden import serve
serve()"""


class _Warden(NamedTuple):
    line: socket.socket
    frame: list[int]
    """The numbers of the namespaces that it has joined."""
    network: bool
    """Once it has left the machine's network, it cannot go back."""


class Launcher:
    """Safe to call from several threads. Nothing that it starts outlives it, or this process."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._warm: dict[Warm, tuple[subprocess.Popen[bytes], socket.socket]] = {}
        self._lines: set[socket.socket] = set()
        self._idle: dict[Warm, list[_Warden]] = {}
        self._closed = False
        weakref.finalize(self, _stop, self._warm, self._idle)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for line in self._lines:
                with suppress(OSError):
                    line.shutdown(socket.SHUT_WR)
            _stop(self._warm, self._idle)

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
            "largest_file": launch.largest_file,
            **confinement(launch.sandbox, launch.limits),
        }
        warden, news = self._engage(launch), dict[str, Any]()
        try:
            news, output = follow(warden.line, request, launch)
        finally:
            self._release(launch.warm, warden, again=news.get("again", False) and "stopped" not in news)
        if "fault" in news:
            raise InfrastructureError(f"cannot start a step ({launch.sandbox}): {news['fault']}")
        if "status" not in news and news.get("stopped") != "late":
            if launch.halt and launch.halt.exists():
                return Exit(0, output.decode(errors="replace"))
            if news.get("group"):
                with suppress(OSError):
                    os.killpg(news["group"], signal.SIGKILL)
            raise InfrastructureError(f"the process that watches a step was stopped ({launch.warm.python})")
        return Exit(news.get("status"), output.decode(errors="replace"))

    def _engage(self, launch: Launch) -> _Warden:
        """One that is idle, or a new one."""
        warm, framed = launch.warm, launch.sandbox == "bubblewrap"
        with self._lock, ExitStack() as stack:
            self.warm_up(warm)
            try:
                namespaces = stack.enter_context(frame(frame_command(launch.limits))) if framed else []
                kind = [os.fstat(handle).st_ino for handle in namespaces], launch.limits.network
                idle = self._idle.setdefault(warm, [])
                for gone in [each for each in idle if each.frame != kind[0] or has_hung_up(each.line)]:
                    idle.remove(gone)
                    dismiss(gone.line)
                if warden := next((each for each in idle if each[1:] == kind), None):
                    idle.remove(warden)
                else:
                    line, theirs = socket.socketpair()
                    with theirs, line:
                        socket.send_fds(self._warm[warm][1], [b"."], [theirs.fileno(), *namespaces])
                        warden = _Warden(line.dup(), *kind)
            except OSError as error:
                raise _cannot_start(warm, error) from None
            self._lines.add(warden.line)
            return warden

    def _release(self, warm: Warm, warden: _Warden, *, again: bool) -> None:
        with self._lock:
            self._lines.discard(warden.line)
            if again and not self._closed:
                self._idle[warm].append(warden)
                return
        dismiss(warden.line)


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


def _stop(
    warm: dict[Warm, tuple[subprocess.Popen[bytes], socket.socket]], idle: dict[Warm, list[_Warden]]
) -> None:
    while idle:
        for warden in idle.popitem()[1]:
            dismiss(warden.line)
    while warm:
        process, control = warm.popitem()[1]
        control.close()
        process.kill()
        process.wait()
