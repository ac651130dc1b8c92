"""Linux's means of confining this process, and of making its forks cheap. None can be undone.

Like `warden`, this runs in the user's Python, and imports only the standard library.
"""

from __future__ import annotations

import ctypes
import errno
import os
import re
import signal
import socket
import stat
import struct
import sys
from array import array
from contextlib import suppress
from pathlib import Path
from typing import Any

# Landlock's rights over files.
LIST = 1 << 3
READ = 1 << 0 | 1 << 2 | LIST
MOVE = 1 << 13
CONNECT = 1 << 16
EVERYTHING = (1 << 17) - 1
_FOR_FILES = 0b111 | 1 << 14 | 1 << 15 | CONNECT

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_SET_PDEATHSIG, _SET_SECCOMP, _SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVS = 1, 22, 36, 38
_COLLAPSE, _HUGE_PAGE = 25, 2 << 20

_libc = ctypes.CDLL(None, use_errno=True)
# Looked up here once, and not in each child.
_NAMES = ("capget", "capset", "madvise", "mount", "prctl", "setns", "syscall", "umount2", "unshare")
_FUNCTIONS: dict[str, Any] = {name: getattr(_libc, name, None) for name in _NAMES}

# Each system call's number on x86-64 and on ARM64.
_ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_SOCKET = (41, 198)
_SOCKET_PAIR = (53, 199)
_KEYS_AND_RINGS = [(248, 217), (249, 218), (250, 219), (425, 425)]
_SYSTEM_V = [(29, 194), (64, 190), (68, 186), (240, 180)]
_METADATA = [
    *[(90, None), (91, 52), (268, 53), (452, 452)],  # chmod
    *[(92, None), (93, 55), (94, None), (260, 54)],  # chown
    *[(132, None), (235, None), (261, None), (280, 88)],  # utime
    *[(188, 5), (189, 6), (190, 7), (197, 14), (198, 15), (199, 16), (463, 463), (466, 466)],  # xattr
]


def libc_call(name: str, *arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = _FUNCTIONS[name](*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
    return result


def landlock_version() -> int:
    """0 where there is none."""
    if sys.platform == "linux" and os.uname().machine in _ARCHITECTURES:
        with suppress(OSError):
            return libc_call("syscall", _CREATE_RULESET, None, 0, 1)
    return 0


def adopt_orphans() -> None:
    libc_call("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def die_with_parent() -> None:
    libc_call("prctl", _SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def use_huge_pages() -> None:
    """A fork, and the exit after it, then handle one entry for each 2 MiB of this memory, and not 512."""
    with suppress(OSError):
        for start, end in re.findall(
            r"(?m)^(\w+)-(\w+) rw-p \w+ \S+ 0 ", Path("/proc/self/maps").read_text(errors="replace")
        ):
            first = -(-int(start, 16) // _HUGE_PAGE) * _HUGE_PAGE
            for page in range(first, int(end, 16) - _HUGE_PAGE + 1, _HUGE_PAGE):
                with suppress(OSError):  # it is unused, or Linux is older than 6.1
                    libc_call("madvise", page, _HUGE_PAGE, _COLLAPSE)


def drop_privileges(root: bool) -> None:
    """Root keeps only its way past file modes, which it needs for volumes that others own."""
    libc_call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    header, held = struct.pack("Ii", 0x20080522, 0), array("I", bytes(24))
    libc_call("capget", header, held.buffer_info()[0])
    kept = held[0] & 0b10 if root else 0
    libc_call("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0))


def restrict_files(handled: int, rules: list[tuple[str, int]]) -> None:
    """Of the handled rights, leave only those that the rules grant. Also cuts off other processes."""
    version = landlock_version()
    handled &= EVERYTHING if version >= 9 else (1 << 16) - 1 if version >= 5 else (1 << 15) - 1
    attributes = struct.pack("QQQ", handled, 0, 0b11 if version >= 6 else 0)
    ruleset = libc_call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    for path, rights in rules:
        try:
            handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except (FileNotFoundError, PermissionError):
            continue
        rights &= handled if stat.S_ISDIR(os.fstat(handle).st_mode) else handled & _FOR_FILES
        if rights:
            libc_call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, handle), 0)
        os.close(handle)
    libc_call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def restrict_calls(program: bytes) -> None:
    if program:
        code = array("Q", program)
        libc_call("prctl", _SET_SECCOMP, 2, struct.pack("HP", len(code), code.buffer_info()[0]), 0, 0)


def call_filter(*, network: bool, unix_sockets: bool, traces: bool) -> bytes:
    """Refuse what file rules cannot. `traces` are marks that outlast a process without being files."""
    if os.uname().machine not in _ARCHITECTURES:
        return b""
    column, architecture = _ARCHITECTURES[os.uname().machine]
    load, equal, at_least, has_bit, end = 0x20, 0x15, 0x35, 0x45, 0x06
    allow, refuse, pretend = 0x7FFF0000, 0x50000 | errno.EPERM, 0x50000
    answers: dict[int | None, int] = dict.fromkeys((call[column] for call in _KEYS_AND_RINGS), refuse)
    if not traces:
        answers.update(dict.fromkeys((call[column] for call in _SYSTEM_V), refuse))
        # Copying a file sets its times and mode, and should still work.
        answers.update(dict.fromkeys((call[column] for call in _METADATA), pretend))
    # Each line is (operation, lines to skip if true, if false, operand). Offsets 0, 4, 16 and 24 hold the
    # call's number, its architecture and its first two arguments. Another architecture has other numbers.
    program = [(load, 0, 0, 4), (equal, 1, 0, architecture), (end, 0, 0, refuse)]
    program += [(load, 0, 0, 0), (at_least, 0, 1, 0x40000000), (end, 0, 0, refuse)]
    for number, answer in answers.items():
        if number is not None:
            program += [(equal, 0, 1, number), (end, 0, 0, answer)]
    if not unix_sockets:  # one of a datagram pair can still send to any address
        program += [(equal, 0, 4, _SOCKET_PAIR[column]), (load, 0, 0, 24), (has_bit, 0, 1, socket.SOCK_DGRAM)]
        program += [(end, 0, 0, refuse), (end, 0, 0, allow)]
    program += [
        (equal, 1, 0, _SOCKET[column]),
        (end, 0, 0, allow),
        (load, 0, 0, 16),
        (equal, 0, 1, socket.AF_UNIX),
    ]
    program += [(end, 0, 0, allow if unix_sockets else refuse)]
    program += [(end, 0, 0, allow if network else 0x50000 | errno.ENETUNREACH)]
    return b"".join(struct.pack("HBBI", *line) for line in program)
