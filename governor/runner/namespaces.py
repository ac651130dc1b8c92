"""Making a step's own namespaces from a copy of bubblewrap's frame.

bubblewrap could do it all, but it reads the whole table of mounts again after each one that it makes.
Like `warden`, this runs in the user's Python, and imports only the standard library.
"""

from __future__ import annotations

import errno
import fcntl
import os
import re
import socket
import stat
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from governor.runner.kernel import libc_call

HOST = "/tmp/host"
"""Where a frame keeps the whole machine, under `read` and under `write`, to mount from."""
READ, WRITE = "read", "write"

_NEW_MOUNTS, _NEW_IPC, _NEW_PIDS, _NEW_NETWORK = 0x20000, 0x8000000, 0x20000000, 0x40000000
_READ_ONLY, _NO_SUID, _NO_DEVICES, _NO_EXEC, _AGAIN = 1, 2, 4, 8, 32
_BIND, _RECURSIVE, _PRIVATE = 1 << 12, 1 << 14, 1 << 18
_PLAIN = _NO_SUID | _NO_DEVICES
_DETACH = 2
# In the table of mounts: a writable one that is not the frame's own.
_WRITABLE = re.compile(rf"(?m)^(?:\S+ ){{4}}(?!/tmp |{HOST} |{HOST}/{WRITE}[ /]|/dev/)(\S+) rw".encode())
_SET_FLAGS, _UP = 0x8914, struct.pack("16sH22x", b"lo", 1)


class First(NamedTuple):
    """The first process of a process namespace. When it ends, the kernel ends all the others."""

    pid: int
    leash: int
    """It ends once nobody holds this descriptor."""


def move_in(frame: list[int], line: int) -> list[int]:
    """Return in a child, with the namespaces that it goes back to after each step.

    It may go back only to a process namespace that was made inside the frame.
    """
    for handle in frame[:2]:
        libc_call("setns", handle, 0)
    libc_call("unshare", _NEW_PIDS)
    if os.fork():
        os.close(line)
        with suppress(ChildProcessError):
            os.wait()
        os._exit(0)
    return [os.open(f"/proc/self/ns/{kind}", os.O_RDONLY) for kind in ("mnt", "pid")]


def enter(idler: str, network: bool) -> First:
    """In the warden, whose next child is then in the process namespace too."""
    libc_call("unshare", _NEW_MOUNTS | _NEW_IPC | _NEW_PIDS | (0 if network else _NEW_NETWORK))
    held, leash = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, held, number) for number in range(3)]
    first = os.posix_spawn(idler, [idler], {}, file_actions=streams)
    os.close(held)
    return First(first, leash)


def leave(home: list[int]) -> None:
    """In the warden, after a step. Its private /tmp and shared memory go with its namespaces."""
    for handle in home:
        libc_call("setns", handle, 0)
    libc_call("unshare", _NEW_IPC)


def settle(frame: list[int], network: bool, devices: list[str], mounts: list[tuple[str, str, str]]) -> None:
    """In that child. A mount is a view, a path in it and the place to show it. With no view, it is hidden."""
    _shut_out_new_disks()
    if not network:
        with socket.socket(type=socket.SOCK_DGRAM) as any_socket:
            fcntl.ioctl(any_socket, _SET_FLAGS, _UP)
    # The new /tmp covers the views, which stay within reach from the working folder.
    os.chdir(HOST)
    _mount("tmpfs", "/tmp", _PLAIN, "mode=755")
    _mount("tmpfs", "/dev/shm", _PLAIN, "mode=755")
    _mount("devpts", "/dev/pts", _NO_SUID | _NO_EXEC, "newinstance,ptmxmode=0666,mode=620")
    # A device can still be written to, but its mode and times, which outlast the step, cannot.
    for device in filter(os.path.exists, devices):
        _freeze(device)
    masks = [place for view, path, place in mounts if _show(view, path, place)]
    for place in masks:
        _mount("", place, _AGAIN | _READ_ONLY | _PLAIN)
    libc_call("umount2", b".", _DETACH)
    os.chdir("/")
    _mount("proc", "/proc", _PLAIN | _NO_EXEC)
    # Root needs no privilege to change the machine through these.
    for path in ("/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus"):
        if os.access(path, os.F_OK):
            _mount(path, path, _BIND)
            _mount("", path, _AGAIN | _BIND | _READ_ONLY | _PLAIN | _NO_EXEC)
    for handle in frame[2:]:
        libc_call("setns", handle, 0)


def _shut_out_new_disks() -> None:
    """A disk that the machine mounts arrives writable, and one may have reached the frame already."""
    _mount("", "/", _PRIVATE | _RECURSIVE)
    with open("/proc/self/mountinfo", "rb") as table:
        late = _WRITABLE.findall(table.read())
    for name in late:
        try:
            _freeze(os.fsdecode(re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), name)))
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.EACCES, errno.EINVAL):  # no path leads to it
                raise


def _freeze(place: str) -> None:
    if not (flags := os.statvfs(place).f_flag) & _READ_ONLY:
        _mount("", place, _AGAIN | _BIND | _READ_ONLY | flags & (_PLAIN | _NO_EXEC))


def _mount(source: str, place: str, flags: int, options: str = "") -> None:
    name = os.fsencode(source)
    libc_call("mount", name, os.fsencode(place), name, flags, options.encode())


@contextmanager
def _exactly(path: str) -> Iterator[str]:
    """A name that stays with what is there now. Another step may have put a link on the way to it."""
    handle = os.open(path, os.O_PATH)
    try:
        name = f"/proc/self/fd/{handle}"
        if os.readlink(name).lower() != os.path.join(HOST, path).lower():  # some disks ignore case
            raise OSError(errno.ELOOP, "it has been replaced by a link")
        yield name
    finally:
        os.close(handle)


def _show(view: str, path: str, place: str, tries: int = 3) -> bool:
    """Returns whether it has hidden a folder, which is writable until the mounts inside it are made."""
    original = (view or READ) + path
    try:
        folder = stat.S_ISDIR(os.stat(original).st_mode)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return False  # it has gone, or is out of this user's reach
    try:
        if not os.access(place, os.F_OK):
            if not os.access(parent := place.rpartition("/")[0], os.F_OK):
                os.makedirs(parent)
            (os.mkdir if folder else os.mknod)(place)
        if folder and not view:
            _mount("tmpfs", place, _PLAIN, "mode=755")
            return True
        # A mount keeps the flags of its view, and no device can be opened in either.
        if view:
            with _exactly(original) as source, _exactly(place) as target:
                _mount(source, target, _BIND | _RECURSIVE)
        else:
            _mount(f"{READ}/dev/null", place, _BIND)
    except OSError as error:
        if tries == 1:
            raise OSError(error.errno, error.strerror, place) from None
        return _show(view, path, place, tries - 1)  # it may have been replaced meanwhile
    return False
