"""The part of a bubblewrap sandbox that all steps have in common, built once. Each step gets a copy.

A frame is read-only, no step ever runs in it, and it hides nothing: what is hidden can change between steps.
"""

import fcntl
import os
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from governor.errors import InfrastructureError

_OWNER = 0xB701  # NS_GET_USERNS

_lock = threading.Lock()
_frames: dict[tuple[str, ...], tuple[bytes, list[int]]] = {}


@contextmanager
def frame(command: tuple[str, ...]) -> Iterator[list[int]]:
    """The namespaces that this bubblewrap command makes, as descriptors in the order of joining."""
    # A disk that is mounted later would be missing from a frame, or writable in it.
    mounts = Path("/proc/self/mountinfo").read_bytes()
    with _lock:
        if command in _frames and _frames[command][0] != mounts:
            for handle in _frames.pop(command)[1]:
                os.close(handle)
        if command not in _frames:
            _frames[command] = mounts, _build(command)
        yield _frames[command][1]


def _build(command: tuple[str, ...]) -> list[int]:
    """The command ends in `cat`, whose echo shows that all is in place. The namespaces outlast it."""
    with subprocess.Popen(
        command, bufsize=0, stdin=-1, stdout=-1, stderr=-2, cwd="/", env={}, start_new_session=True
    ) as holder:
        assert holder.stdin and holder.stdout  # noqa: PT018
        with suppress(BrokenPipeError):
            holder.stdin.write(b"\0")
        said = b""
        while not said.endswith(b"\0"):
            if not (more := holder.stdout.read(4096)):
                raise InfrastructureError(
                    f"cannot start a step (bubblewrap): {said.decode(errors='replace').strip()}"
                )
            said += more
        inside = int(Path(f"/proc/{holder.pid}/task/{holder.pid}/children").read_text())
        mounts, user = (os.open(f"/proc/{inside}/ns/{kind}", os.O_RDONLY) for kind in ("mnt", "user"))
    # Without privileges, the mounts belong to an outer user namespace, and the user's own id to an inner one.
    owner = fcntl.ioctl(mounts, _OWNER)
    ours, outer, inner = (os.stat(each).st_ino for each in ("/proc/self/ns/user", owner, user))  # noqa: PTH116
    needed = [*[owner] * (outer != ours), mounts, *[user] * (inner != outer)]
    for handle in {owner, user} - {*needed}:
        os.close(handle)
    return needed
