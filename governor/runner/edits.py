"""Reading back what a proposer changed in its copy of the project."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from governor.errors import RunError
from governor.policies.schema import Policy
from governor.runner.code import LOGS
from governor.runner.folders import MAX_FILES, walk
from governor.runner.paths import is_editable
from governor.runner.project import Snapshot
from governor.runner.store import Store, hash_bytes

LARGEST_EDIT = 16 << 20


@contextmanager
def open_inside(folder: Path, name: str) -> Iterator[BinaryIO]:
    """Open an ordinary file and follow no link on the way, even while its owner is moving things about."""
    with ExitStack() as stack:
        handle = None
        for part in (str(folder), *Path(name).parts):
            handle = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=handle)
            stack.callback(os.close, handle)
        if handle is None or not stat.S_ISREG(os.fstat(handle).st_mode):
            raise FileNotFoundError(name)
        yield stack.enter_context(open(handle, "rb", closefd=False))


def changes(policy: Policy, given: Snapshot, copy: Path, store: Store) -> Iterator[tuple[str, bytes | None]]:
    """Each changed file, with the start of its content, or None if it is no longer an ordinary file.

    Logs do not count, nor do new files that are not editable: runs never see either.
    """
    present = (path for path in islice(walk(copy), MAX_FILES) if not path.is_dir())
    names = (path.relative_to(copy).as_posix() for path in present if "__pycache__" not in path.parts)
    for name in sorted({*given.files, *(name for name in names if is_editable(policy, name))}):
        before = given.find(store, name)
        try:
            with open_inside(copy, name) as file:
                content = file.read(max(LARGEST_EDIT, before.stat().st_size if before else 0) + 1)
        except OSError:
            content = None
        changed = content is None or hash_bytes(content) != given.files.get(name)
        if changed and (is_editable(policy, name) or not name.endswith(LOGS)):
            yield name, content


def read_edits(policy: Policy, given: Snapshot, copy: Path, store: Store) -> dict[str, str]:
    """Store the editable files as they now are. A change to any other that was `given` is a `RunError`."""
    files = {name: content for name, content in given.files.items() if is_editable(policy, name)}
    for name, content in changes(policy, given, copy, store):
        if not is_editable(policy, name):
            raise RunError(f"{name} was edited, and the policy does not list it under `editable`; undo that")
        if content is None:
            raise RunError(f"{name} was deleted, or is not an ordinary file; put it back")
        if len(content) > LARGEST_EDIT:
            raise RunError(f"{name} is over {LARGEST_EDIT >> 20} MiB, the limit for an edited file")
        files[name] = store.put_bytes(content)
    return files
