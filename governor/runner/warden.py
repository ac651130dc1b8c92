"""The other end of the launcher: a warm process forks a warden for each step, and the warden its child.

The warm process imports libraries once and sees no request, so a child inherits nothing of another's.
The warden ends all that its child started when the child exits, time runs out or the governor is gone.
This runs in the user's Python, and imports only the standard library.
"""

from __future__ import annotations

import gc
import json
import os
import resource
import select
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from governor.runner import call, kernel, namespaces

_LINUX = sys.platform == "linux"
_started_with: dict[str, str] = {}


def serve() -> None:
    """Standard input is a socket. Each message brings a step's own socket, three streams and any frame."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "governor"]:
        del sys.modules[name]
    if sys.argv[1:]:
        call.import_libraries(sys.argv[1:])
        threading = sys.modules.get("threading")
        if (threading and threading.active_count() > 1) or _uses_gpu():
            # Neither a thread nor a CUDA context survives a fork, so start again cold.
            os.execv(sys.executable, [sys.executable, "-c", sys.orig_argv[2]])
        kernel.use_huge_pages()
    _started_with.update(os.environ)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    control = socket.socket(fileno=0)
    while handles := socket.recv_fds(control, 1, 7)[1]:
        if os.fork() == 0:
            try:
                control.detach()
                for number, handle in enumerate(handles[1:4]):
                    os.dup2(handle, number)
                    os.close(handle)
                _watch(socket.socket(fileno=handles[0]), handles[4:])
            finally:
                os._exit(0)
        for handle in handles:
            os.close(handle)
    os._exit(0)


def _uses_gpu() -> bool:
    return any("/dev/nvidia" in os.path.realpath(handle) for handle in Path("/proc/self/fd").iterdir())


def _tell(line: socket.socket, **news: object) -> None:
    with suppress(OSError):
        line.sendall(json.dumps(news).encode() + b"\n")


def _watch(line: socket.socket, frame: list[int]) -> None:
    heard = b""
    while not heard.endswith(b"\n") and (more := line.recv(1 << 16)):
        heard += more
    request, root, first = json.loads(heard), os.getuid() == 0, None
    try:
        if "namespaces" in request:
            for handle in (line.fileno(), *frame):
                os.set_inheritable(handle, False)
            # Its first process inherits the ignored SIGCHLD, and so leaves no orphan a zombie.
            first = namespaces.enter(frame, **request["namespaces"])
        elif _LINUX:
            kernel.adopt_orphans()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        child = os.fork()
    except OSError as error:
        _tell(line, fault=str(error))
        return
    if child == 0:
        if first:
            os.close(first.leash)
        _become_step(request, line, frame, root)
    _tell(line, group=child)
    news = _wait(child, line, request["timeout"])
    if first:
        _kill(first.pid)
        with suppress(ChildProcessError):
            while True:
                os.wait()
    else:
        _end_descendants(child, running="status" not in news)
    _tell(line, **news)
    line.close()  # the governor need not wait while this process is taken apart


def _become_step(request: dict[str, Any], line: socket.socket, frame: list[int], root: bool) -> NoReturn:
    try:
        if frame:
            namespaces.settle(frame)
        for handle in frame:
            os.close(handle)
        os.setsid()
        os.chdir(request["folder"])
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # the user's own limit is lower
            if request["largest_file"]:
                resource.setrlimit(resource.RLIMIT_FSIZE, (request["largest_file"],) * 2)
        if request["calls"] is not None:
            kernel.drop_privileges(root)
            if request["landlock"]:
                kernel.restrict_files(*request["landlock"])
            kernel.restrict_calls(bytes.fromhex(request["calls"]))
        if _LINUX:
            kernel.die_with_parent()
    except OSError as error:
        _tell(line, fault=str(error))
        os._exit(1)
    line.close()
    environment = request["environment"]
    if request["call"]:
        for name in _started_with.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment.items() - _started_with.items())
        # A sandbox lets it write only the bytecode of a copy, which is thrown away.
        sys.dont_write_bytecode |= request["calls"] is not None
        call.run(**request["call"])
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(request["words"][0], request["words"], environment)
    except (OSError, ValueError) as error:
        print(f"cannot run {request['words'][0]}: {error}", file=sys.stderr, flush=True)
    os._exit(127)


def _wait(child: int, line: socket.socket, timeout: float | None) -> dict[str, Any]:
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    deadline = time.monotonic() + (timeout or float("inf"))
    while True:
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            return {"status": os.waitstatus_to_exitcode(status)}
        if (left := deadline - time.monotonic()) <= 0:
            return {"timed_out": True}
        ready = select.select([line.fileno(), woken], [], [], min(left, 3600))[0]
        if line.fileno() in ready:
            return {}
        if ready:
            os.read(woken, 4096)


def _kill(pid: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(pid, signal.SIGKILL)


def _end_descendants(child: int, running: bool) -> None:
    """One that left the process group is handed to this process once its parent is dead."""
    if running:
        _kill(child)
    _kill(-child)
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for entry in Path("/proc").glob("[0-9]*"):
                    with suppress(OSError, IndexError):
                        if int((entry / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                            _kill(int(entry.name))
                time.sleep(0.001)
