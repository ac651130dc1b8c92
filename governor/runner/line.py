"""The governor's end of the socket to one warden."""

import json
import math
import os
import select
import selectors
import socket
import time
from contextlib import suppress
from typing import Any

from governor.runner.launch import Launch
from governor.runner.sandbox import idler

MAX_OUTPUT = 64 << 10
_POLL_SECONDS = 0.05


def follow(line: socket.socket, request: dict[str, Any], launch: Launch) -> tuple[dict[str, Any], bytes]:
    """Hand the step to its warden, and return the warden's news and the end of the output."""
    ours, theirs = socket.socketpair()
    reading, writing = os.pipe()
    with open(reading, "rb", buffering=0) as pipe:  # noqa: PTH123
        with ours, suppress(ConnectionError):  # the warden says why, or has gone
            with theirs, open(writing, "wb"), open(os.devnull, "r+b") as nothing:  # noqa: PTH123
                null = nothing.fileno()
                streams = {"keep": [null, writing, writing], "discard": [null] * 3}
                chosen = streams[launch.streams] if isinstance(launch.streams, str) else launch.streams
                entering = json.dumps([idler(), launch.limits.network]).encode()
                socket.send_fds(line, [entering], [theirs.fileno(), *chosen])
            ours.sendall(json.dumps(request).encode())
            ours.shutdown(socket.SHUT_WR)
        return _listen(line, pipe.fileno(), launch)


def _listen(line: socket.socket, pipe: int, launch: Launch) -> tuple[dict[str, Any], bytes]:
    """The clock is kept here: what a warden knew of one step's duration, the next could read."""
    news: dict[str, Any] = {}
    heard, output, running, deadline = b"", b"", True, math.inf
    with selectors.DefaultSelector() as selector, suppress(ConnectionError):
        for handle in (line.fileno(), pipe):
            selector.register(handle, selectors.EVENT_READ)
        while True:
            pause = min(deadline - time.monotonic(), _POLL_SECONDS if launch.halt else 3600)
            ready = selector.select(0 if not running else None if "stopped" in news else pause)
            if not ready and not running:
                return news, output
            for key, _ in ready:
                if not (more := os.read(key.fd, MAX_OUTPUT)):
                    selector.unregister(key.fd)
                if key.fd == pipe:
                    output = (output + more)[-MAX_OUTPUT:]
                    continue
                *messages, heard = (heard + more).split(b"\n")
                news.update(item for message in messages for item in json.loads(message).items())
                running = bool(more) and "status" not in news
            if "group" in news and deadline == math.inf and launch.timeout:
                deadline = time.monotonic() + launch.timeout
            late = time.monotonic() >= deadline
            if running and "stopped" not in news and (late or (launch.halt and launch.halt.exists())):
                news["stopped"] = "late" if late else "halted"
                line.shutdown(socket.SHUT_WR)
    return news, output


def has_hung_up(line: socket.socket) -> bool:
    """An idle warden says nothing else."""
    watcher = select.poll()
    watcher.register(line, select.POLLIN)
    return bool(watcher.poll(0))


def dismiss(line: socket.socket) -> None:
    """Also on Ctrl-C: the step must be dead before its folder is deleted."""
    with line, suppress(OSError):
        line.shutdown(socket.SHUT_WR)
        line.settimeout(5)
        while line.recv(4096):
            pass
