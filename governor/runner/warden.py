"""The other end of the launcher: a warm process forks wardens, and a warden a child for each step.

Only that child reads the request. All that a warden learns of a step is how it ended, and after anything but
a plain success it exits, so a child inherits nothing of another's. Forking is what a step costs most.
The warden ends all that its child started when the child exits, or the governor asks or is gone.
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
from typing import NoReturn

from governor.runner import call, kernel, namespaces

_LINUX = sys.platform == "linux"
_LIMITS = [getattr(resource, name) for name in dir(resource) if name.startswith("RLIMIT_")]
_started_with: dict[str, str] = {}


def serve() -> None:
    """Standard input is a socket. Each message brings a new warden's own socket, and any frame."""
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
    while handles := _receive(control, 1)[1]:
        if os.fork() == 0:
            try:
                os.dup2(1, control.detach())
                _attend(socket.socket(fileno=handles[0]), handles[1:])
            finally:
                os._exit(1)
        _close(handles)
    os._exit(0)


def _receive(line: socket.socket, size: int) -> tuple[bytes, list[int]]:
    text, handles, *_ = socket.recv_fds(line, size, 4)
    for handle in handles:
        os.set_inheritable(handle, False)
    return text, handles


def _close(handles: list[int]) -> None:
    for handle in handles:
        os.close(handle)


def _uses_gpu() -> bool:
    return any("/dev/nvidia" in os.path.realpath(handle) for handle in Path("/proc/self/fd").iterdir())


def _tell(line: socket.socket, **news: object) -> None:
    with suppress(OSError):
        line.sendall(json.dumps(news).encode() + b"\n")


def _attend(line: socket.socket, frame: list[int]) -> None:
    """Each message brings a socket with a step's request, three streams and the arguments of `enter`."""
    root, home, settings = os.getuid() == 0, [], _settings()
    try:
        if frame:
            home = namespaces.move_in(frame, line.fileno())
        elif _LINUX:
            kernel.adopt_orphans()
        while (message := _receive(line, 8192))[1]:
            handles = message[1]
            # The first process inherits this, and so leaves no orphan a zombie.
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            first = namespaces.enter(*json.loads(message[0])) if frame else None
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            if (child := os.fork()) == 0:
                _close([*home, first.leash] if first else [])
                _become_step(handles, line, frame, root)
            _close(handles)
            if not _watch(child, line, first, settings):
                return
            if frame:
                namespaces.leave(home)
    except OSError as error:
        _tell(line, fault=str(error))
    finally:
        line.close()  # the governor need not wait while this process is taken apart


def _settings() -> list[object]:
    """What a step with no namespaces can change in its parent, and the next would inherit."""
    scheduling = [os.sched_getscheduler(0), os.sched_getaffinity(0)] if _LINUX else []
    return [*map(resource.getrlimit, _LIMITS), os.getpriority(os.PRIO_PROCESS, 0), *scheduling]


def _watch(child: int, line: socket.socket, first: namespaces.First | None, settings: list[object]) -> bool:
    """Returns whether this process may go on to another step."""
    _tell(line, group=None if first else child)
    status = _wait(child, line)
    if first:
        _kill(first.pid)
        os.close(first.leash)
        tidy = _reap() == 1
    else:
        tidy = _end_descendants(child, running=status is None)
    again = tidy and status == 0 and _settings() == settings
    if status is not None:
        _tell(line, status=status, again=again)
    return again


def _become_step(handles: list[int], line: socket.socket, frame: list[int], root: bool) -> NoReturn:
    try:
        with open(handles[0], "rb") as source:  # noqa: PTH123
            request = json.loads(source.read())
        for number, handle in enumerate(handles[1:]):
            os.dup2(handle, number)
        if frame:
            namespaces.settle(frame, **request["namespaces"])
        _close([*handles[1:], *frame])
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


def _wait(child: int, line: socket.socket) -> int | None:
    """Its status, or None if the governor has hung up."""
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    try:
        while True:
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                return os.waitstatus_to_exitcode(status)
            if line.fileno() in select.select([line.fileno(), woken], [], [])[0]:
                return None
            os.read(woken, 4096)
    finally:
        signal.set_wakeup_fd(-1)
        _close([woken, wake])


def _reap() -> int:
    """Wait for every child, and count them."""
    count = 0
    with suppress(ChildProcessError):
        while os.wait():
            count += 1
    return count


def _kill(pid: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(pid, signal.SIGKILL)


def _end_descendants(child: int, running: bool) -> bool:
    """One that left the process group is handed to this process once its parent is dead.

    Returns whether there were none.
    """
    none = True
    if running:
        _kill(child)
    _kill(-child)
    with suppress(ChildProcessError):
        while True:
            ended, none = os.waitpid(-1, os.WNOHANG)[0], False
            if not ended:
                for entry in Path("/proc").glob("[0-9]*"):
                    with suppress(OSError, IndexError):
                        if int((entry / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                            _kill(int(entry.name))
                time.sleep(0.001)
    return none
