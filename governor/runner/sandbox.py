"""What a step may reach, said once and translated for bubblewrap and for Landlock."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal

from governor.runner import kernel
from governor.runner.folders import parents
from governor.runner.namespaces import HOST, READ, WRITE

Kind = Literal["bubblewrap", "landlock", "none"]

MAX_TMP_ENTRIES = 64

_TMP = "/tmp"
# On disk, unlike the rest of a private /tmp, and short enough to hold a socket's name.
_OWN_TMP = "/tmp/governor-step"
_GPUS = re.compile("(nvidia|accel|neuron).*|dri|kfd|dxg|infiniband")
_DEVICES = ("null", "zero", "full", "random", "urandom")


class Access(IntEnum):
    NONE = 0
    READ = 1
    WRITE = 2


@dataclass(frozen=True)
class Limits:
    work: Path
    """The step's own folder. Its temporary files go in `tmp` there."""
    paths: dict[Path, Access]
    """By real path. The deepest entry above a file decides; with none, it can be read."""
    network: bool = False
    strict: bool = False
    """Nothing may outlast the step but what it writes in its folder."""
    named: Sequence[Path] = ()
    """Paths that the step is known to need, so that they show through a private /tmp."""

    def access(self, path: Path) -> Access:
        return access_to(path, self.paths)


def access_to(path: Path, paths: dict[Path, Access]) -> Access:
    return next((paths[each] for each in (path, *path.parents) if each in paths), Access.READ)


def confinement(kind: Kind, limits: Limits) -> dict[str, Any]:
    """The warden's instructions."""
    version = kernel.landlock_version()
    if kind == "none":
        return {"landlock": None, "calls": None}
    if kind == "landlock":
        calls = _filter(limits.network, version >= 9, not limits.strict)
        return {"landlock": (kernel.EVERYTHING, _rules(limits)), "calls": calls}
    # A read-only mount does not keep a process from connecting to a socket on it.
    sockets = [(path, kernel.CONNECT) for path in (str(limits.work), f"{limits.work}/tmp")]
    mounts = list(_mounts(limits, [] if version >= 9 else _sockets()))
    devices = ["/dev/tty", *_devices()]
    return {
        "namespaces": {"network": limits.network, "devices": devices, "mounts": mounts},
        "landlock": version >= 6 and (kernel.MOVE | kernel.CONNECT, [("/", kernel.MOVE), *sockets]),
        "calls": _filter(True, True, True),
    }


def frame_command(limits: Limits) -> tuple[str, ...]:
    """How bubblewrap builds what `namespaces` starts from."""
    words = [_bwrap(os.environ.get("PATH")), "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev"]
    for device in _gpus():
        words += ["--dev-bind", device, device]
    # Steps share this /dev, so it is read-only, and a place to mount on cannot be made there later.
    for path in sorted(map(str, limits.paths)):
        if path.startswith("/dev/") and not f"{path}/".startswith("/dev/shm/"):
            words += ["--ro-bind-try", path, path]
    words += ["--remount-ro", "/dev", "--tmpfs", _TMP, "--tmpfs", HOST]
    return (*words, "--ro-bind", "/", f"{HOST}/{READ}", "--bind", "/", f"{HOST}/{WRITE}", idler())


def temporary_folder(kind: Kind, work: Path) -> Path:
    return Path(_OWN_TMP) if kind == "bubblewrap" else work / "tmp"


@cache
def _filter(network: bool, unix_sockets: bool, traces: bool) -> str:
    return kernel.call_filter(network=network, unix_sockets=unix_sockets, traces=traces).hex()


@cache
def _bwrap(path: str | None) -> str:
    return shutil.which("bwrap", path=path) or "bwrap"


@cache
def idler() -> str:
    return shutil.which("cat", path=os.defpath) or shutil.which("cat") or "cat"


def _gpus() -> list[str]:
    return [f"/dev/{name}" for name in sorted(filter(_GPUS.fullmatch, os.listdir("/dev")))]


def _devices() -> list[str]:
    return [*_gpus(), *(f"/dev/{name}" for name in _DEVICES)]


def _sockets() -> list[str]:
    names = set(re.findall(rb" (/.*)", Path("/proc/net/unix").read_bytes()))
    paths = [path for path in (*map(os.fsdecode, names), "/run/docker.sock") if os.access(path, os.W_OK)]
    return [os.path.realpath(path) for path in paths if Path(path).is_socket()]


def _tmp_entries(limits: Limits) -> set[str]:
    """What shows of the real /tmp. Each mount takes time, so a crowded one shows only its newest entries."""
    with os.scandir(_TMP) as scan:
        entries = frozenset(e.path for e in scan if not e.is_symlink() and (e.is_dir() or e.is_file()))
    named = {"/".join(str(path).split("/")[:3]) for path in limits.named}
    return {*_newest(entries), *(path for path in named & entries if os.access(path, os.R_OK))}


@lru_cache(1)
def _newest(entries: frozenset[str]) -> list[str]:
    ages = {}
    for entry in entries:
        with suppress(OSError):
            if os.access(entry, os.R_OK):
                ages[entry] = -os.lstat(entry).st_mtime
    return sorted(ages, key=ages.__getitem__)[:MAX_TMP_ENTRIES]


def _mounts(limits: Limits, sockets: list[str]) -> Iterator[tuple[str, str, str]]:
    """Outermost first, for `namespaces.settle`."""
    yield WRITE, f"{limits.work}/tmp", _OWN_TMP
    paths = dict.fromkeys(_tmp_entries(limits), limits.access(Path(_TMP)))
    paths |= {str(path): access for path, access in limits.paths.items()}
    paths |= dict.fromkeys(sockets, Access.NONE)
    # A mount on the root would cover nothing, and `/..` would lead into it.
    if (everything := paths.pop("/", Access.READ)) is not Access.READ:
        tops = {f"/{name}" for name in os.listdir("/")} - {"/dev", "/proc", "/sys"}
        paths = {top: everything for top in tops if not os.path.islink(top)} | paths
    paths.pop(_TMP, None)

    def above(path: str) -> Access | None:
        return next((paths[parent] for parent in parents(path) if parent in paths), None)

    # A folder that was moved would take what is covered in it along. A mount point cannot be moved.
    covered = [path for path in paths if paths[path] is not Access.WRITE and above(path) is Access.WRITE]
    held = {parent for path in covered for parent in parents(path) if above(parent) is Access.WRITE}
    views = {Access.NONE: "", Access.READ: READ, Access.WRITE: WRITE}
    for path, access in sorted((dict.fromkeys(held, Access.WRITE) | paths).items()):
        outer, replaced = above(path), f"{path}/".startswith((f"{_TMP}/", "/dev/"))
        if path in held or access != (Access.READ if outer is None and not replaced else outer):
            # No step can make a link in a hidden folder, so one that is there is the user's.
            yield views[access], os.path.realpath(path) if outer is Access.NONE else path, path


def _rules(limits: Limits) -> list[tuple[str, int]]:
    """Landlock only grants, and for whole trees. To leave a path out, grant each thing beside it."""
    paths = {"/dev": Access.NONE, **dict.fromkeys(_devices(), Access.WRITE)}
    paths |= {str(path): access for path, access in limits.paths.items()}
    rights = {Access.READ: kernel.READ, Access.WRITE: kernel.EVERYTHING}
    inside: dict[str, list[str]] = {}
    for path in paths:
        for parent in parents(path):
            inside.setdefault(parent, []).append(path)
    shared = not limits.strict and "/dev/shm" not in inside
    rules = [("/dev/shm", kernel.EVERYTHING & ~kernel.CONNECT)] if shared else []

    def grant(path: str, inherited: Access) -> None:
        access, below, start = paths.get(path, inherited), inside.get(path, []), f"{path.rstrip('/')}/"
        least = min([access, *map(paths.__getitem__, below)])
        if least:
            own = start.startswith(f"{limits.work}/")
            rules.append((path, rights[least] if own else rights[least] & ~kernel.CONNECT))
        elif access and not any(paths[other] is Access.NONE and os.path.isdir(other) for other in below):
            rules.append((path, kernel.LIST))
        names = {other.removeprefix(start).partition("/")[0] for other in below}
        if least < access:
            with suppress(OSError):
                names.update(os.listdir(path))
        for child in (start + name for name in names):
            if child in inside or child in paths:
                grant(child, access)
            elif access:
                rules.append((child, rights[access] & ~kernel.CONNECT))

    grant("/", Access.READ)
    return rules
