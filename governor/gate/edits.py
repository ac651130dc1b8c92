"""A candidate's editable files: taken from the project, and put back."""

import os
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from governor.candidate import Candidate
from governor.errors import GovernorError
from governor.policies.schema import Policy
from governor.record.changes import changed_files
from governor.record.entries import LoopName
from governor.runner.code import LOGS, reach
from governor.runner.edits import LARGEST_EDIT, open_inside
from governor.runner.folders import walk
from governor.runner.paths import is_editable, steps
from governor.runner.project import Snapshot
from governor.runner.store import Store, hash_file


def loop_of(policy: Policy, base: Candidate, candidate: Candidate) -> LoopName:
    """The outermost loop that a change belongs to."""
    patterns = [os.path.normpath(pattern) for pattern in policy.editable.structure]
    edited = any(
        fnmatchcase(name, pattern) or name.startswith(f"{pattern}/")
        for name in changed_files(base, candidate)
        for pattern in patterns
    )
    return "structure" if edited or base.structure != candidate.structure else "objective"


def take_editable(policy: Policy, store: Store, folder: Path) -> dict[str, str]:
    """Store the editable files as they lie, and return their hashes."""
    found = [
        path
        for pattern in (*policy.editable.objective, *policy.editable.structure)
        for match in folder.glob(pattern)
        for path in (walk(match) if match.is_dir() and not match.is_symlink() else [match])
        if "__pycache__" not in path.parts and (path.is_symlink() or not path.is_dir())
    ]
    names = sorted(path.relative_to(folder).as_posix() for path in found)
    return {name: store.put_bytes(_read(folder, name)) for name in names}


def outside_edits(policy: Policy, adopted: Snapshot, store: Store) -> list[str]:
    """The files that differ from the adopted project and are not editable.

    Runs start from the adopted project, so a new file matters only where a step would reach it.
    """
    folder = policy.folder

    def find(name: str) -> Path | None:
        path = folder / name
        return path if ".." not in path.parts and path.is_relative_to(folder) and _is_plain(path) else None

    def differs(name: str) -> bool:
        if name.endswith(LOGS) or not store.path(adopted.files[name]).stat().st_size:
            return False  # such as the file that a command's own output is sent to
        path = folder / name
        return hash_file(path) != adopted.files[name] if path.is_file() else name not in adopted.private

    known = adopted.files.keys() | adopted.links.keys()
    reached = {name for _, step in steps(policy) for name in reach(step, find).files if name.endswith(".py")}
    names = {name for name in adopted.files if differs(name)} | (reached - known)
    own = policy.path and policy.path.name
    return sorted(name for name in names if not is_editable(policy, name) and name != own)


def write_editable(policy: Policy, candidate: Candidate, store: Store, folder: Path) -> None:
    """Make the folder's editable files the candidate's. What they replace is kept in the store."""
    for name in take_editable(policy, store, folder).keys() - candidate.files.keys():
        (folder / name).unlink()
    for name, content in candidate.files.items():
        path = folder / name
        if not path.resolve().is_relative_to(folder.resolve()):
            raise GovernorError(f"{path} leads out of {folder}; remove the link.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(store.path(content).read_bytes())


def _is_plain(path: Path) -> bool:
    return os.path.isfile(path) and not path.is_symlink()  # noqa: PTH113  (any word of a command)


def _read(folder: Path, name: str) -> bytes:
    """Follow no link: one could lead to the holdout, and the file's text goes into the record."""
    with suppress(OSError), open_inside(folder.resolve(), name) as file:
        if len(content := file.read(LARGEST_EDIT + 1)) <= LARGEST_EDIT:
            return content
    raise GovernorError(
        f"Editable {name} must be an ordinary file, not a link, of at most {LARGEST_EDIT >> 20} MiB."
    )
