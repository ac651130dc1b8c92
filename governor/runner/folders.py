"""Working folders, and care with what a step leaves in them."""

import errno
import fcntl
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path

from governor.errors import InfrastructureError, RunError

MAX_FILES = 100_000
MAX_DEPTH = 64
RESERVE = 64 << 20

_in_use: set[str] = set()
"""This process's scratch folders, whose locks need not be tried."""


def walk(folder: Path) -> Iterator[Path]:
    """Everything below a folder, parents first. Links are listed and not followed."""
    waiting = [folder]
    while waiting:
        with os.scandir(waiting.pop()) as scan:
            entries = list(scan)
        for entry in entries:
            yield Path(entry.path)
            if entry.is_dir(follow_symlinks=False):
                waiting.append(Path(entry.path))


def parents(path: str) -> Iterator[str]:
    """Of an absolute path, nearest first. For what is done at each step, where `Path` is too slow."""
    while path != "/":
        yield (path := path.rpartition("/")[0] or "/")


def exists(path: str) -> bool:
    """Several times as quick as `Path.exists` where there is nothing."""
    return os.access(path, os.F_OK)


def _reclaim(path: Path) -> None:
    """Undo a step's `chmod`."""
    mode = path.lstat().st_mode
    if not stat.S_ISLNK(mode):
        path.chmod(mode & 0o755 | (0o700 if stat.S_ISDIR(mode) else 0o600))


def remove(folder: Path) -> None:
    # What cannot be deleted now is left for the next sweep.
    with suppress(OSError, RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
        if folder.exists():
            _reclaim(folder)
            for path in walk(folder):
                _reclaim(path)
            shutil.rmtree(folder)


@contextmanager
def locked(folder: Path, how: int) -> Iterator[None]:
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(handle, how)
        yield
    finally:
        os.close(handle)


def sweep(parent: Path) -> None:
    """The kernel drops a dead process's locks, so a folder that can be locked has no owner."""
    for name in os.listdir(parent):  # noqa: PTH208
        if f"{parent}/{name}" not in _in_use:
            with suppress(OSError), locked(parent / name, fcntl.LOCK_EX | fcntl.LOCK_NB):
                remove(parent / name)


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """A new private folder, deleted after use or, if this process is killed, by the next user of `parent`.

    A full disk inside the block is an `InfrastructureError`.
    """
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            with locked(parent, fcntl.LOCK_EX):
                sweep(parent)
                folder = Path(tempfile.mkdtemp(prefix="", dir=parent))
                stack.enter_context(locked(folder, fcntl.LOCK_EX))
                _in_use.add(str(folder))
                stack.callback(_in_use.discard, str(folder))
            stack.callback(remove, folder)
            yield folder
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise disk_full(parent) from None
        raise


def disk_full(folder: Path) -> InfrastructureError:
    return InfrastructureError(f"the disk that holds {folder} is full; free some space and run again")


def require_space(folder: Path) -> None:
    """Work that fails for lack of room frees some as it ends, so nearly full counts as full."""
    usage = shutil.disk_usage(folder)
    if usage.free < min(RESERVE, usage.total // 8):
        raise disk_full(folder)


def check_file(path: Path, step: str, name: str) -> None:
    """Refuse an output that is missing, or that would make the governor read something else or hang."""
    _reclaim(path.parent)
    if not os.path.lexists(path):
        raise RunError(f"{step} did not write {name}")
    if not stat.S_ISREG(path.lstat().st_mode):
        raise RunError(f"{step} must write {name} as one ordinary file, not a link, pipe or folder")
    _reclaim(path)


def check_folder(folder: Path, step: str, name: str) -> None:
    """Leave a folder that is safe to move, copy and read: files, folders, and links among them."""
    _reclaim(folder.parent)
    if folder.is_symlink() or not folder.is_dir():
        raise RunError(f"{step} must leave {name} a folder, and write its files inside")
    _reclaim(folder)
    links = []
    for count, path in enumerate(islice(walk(folder), MAX_FILES + 1), 1):
        if count > MAX_FILES or len(path.parts) - len(folder.parts) > MAX_DEPTH:
            raise RunError(f"{step} left over {MAX_FILES:,} files or {MAX_DEPTH} levels of folders in {name}")
        if path.is_symlink():
            links.append(path)
        elif not path.is_file() and not path.is_dir():
            raise RunError(f"{step} left a pipe or socket in {name}: {path.name!r}")
        _reclaim(path)
    targets = {link: Path(os.path.realpath(link)) for link in links}
    holders = {parent for link in links for parent in link.parents}
    for link, target in targets.items():
        # A link to a folder that holds links could make a copy go round for ever.
        if not target.is_relative_to(folder) or not target.exists() or target in holders:
            raise RunError(f"{step} left a link that leads out of {name}: {link.name!r}; copy the file there")
    for link, target in targets.items():
        link.unlink()
        link.symlink_to(os.path.relpath(target, link.parent))
