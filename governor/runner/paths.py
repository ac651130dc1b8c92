"""The paths that a policy names or implies, and what each is to the governor."""

import glob
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path

from governor.policies.schema import Policy, Step
from governor.runner.folders import exists, parents
from governor.runner.logins import login_files

HISTORIES = (".git", ".hg", ".jj", ".svn", ".dvc")
BYPRODUCTS = {
    *("__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".ipynb_checkpoints"),
    *(".cache", ".tox", ".nox", ".DS_Store", "mlruns", "mlflow.db", "wandb", "lightning_logs"),
}


def locate(policy: Policy, written: str) -> Path:
    """A path of the policy's, made absolute."""
    return Path(os.path.normpath(policy.folder.resolve() / Path(written).expanduser()))


def base_of(policy: Policy, written: str) -> Path:
    """The same, as far as its first wildcard."""
    return Path(*takewhile(lambda part: not re.search(r"[*?[]", part), locate(policy, written).parts))


def matches(policy: Policy, written: str) -> list[Path]:
    """What a path or glob of the policy's names now."""
    if (path := locate(policy, written)).exists():
        return [path]
    pattern = str(Path(written).expanduser())
    found = glob.glob(pattern, root_dir=policy.folder, recursive=True)  # noqa: PTH207  (may be absolute)
    return sorted(locate(policy, name) for name in found)


def checker_data(policy: Policy) -> list[Path]:
    """All but a low-ranked checker's files that are declared as training data too."""
    trained_on = training_data(policy)
    return [
        path
        for checker in policy.checkers.values()
        for path in (matches(policy, checker.data) if checker.data else [])
        if checker.independence in ("holdout", "external") or not any(map(path.is_relative_to, trained_on))
    ]


def checker_files(policy: Policy) -> list[Path]:
    listed = [name for checker in policy.checkers.values() if checker.score for name in checker.score.files]
    return [path for name in listed for path in matches(policy, name)]


def training_data(policy: Policy) -> list[Path]:
    return [path for name in (policy.train.data if policy.train else []) for path in matches(policy, name)]


def saved_paths(policy: Policy) -> list[Path]:
    """What lies there is an earlier run's, so it is neither pinned nor shown to any step."""
    return [locate(policy, name) for name in (policy.train.saves if policy.train else [])]


def tracking_files(policy: Policy) -> list[Path]:
    """A SQLite store, or the login to another kind."""
    scheme, _, name = (policy.tracking.uri or "").partition(":///")
    endings = ("", "-wal", "-shm", "-journal") if scheme == "sqlite" else ()
    return [locate(policy, name + ending) for ending in endings] + login_files(policy)


def histories(path: Path) -> list[Path]:
    """The version-control folders that could hold a copy of a path."""
    names = (f"{folder}/{name}" for folder in (str(path), *parents(str(path))) for name in HISTORIES)
    found = [Path(name.replace("//", "/")) for name in names if exists(name)]
    # In a worktree or submodule, `.git` is a file that points into the real one.
    for pointer in [history for history in found if history.is_file()]:
        target = (pointer.parent / pointer.read_text().removeprefix("gitdir:").strip()).resolve()
        found.append(target.parent.parent if target.parent.name == "worktrees" else target)
    return found


def steps(policy: Policy) -> Iterator[tuple[str, Step]]:
    """Each step that trains, predicts, scores or generates, with its key."""
    return ((key, step) for key, step in policy.steps.items() if not key.startswith("loops."))


def is_editable(policy: Policy, name: str) -> bool:
    patterns = map(os.path.normpath, (*policy.editable.objective, *policy.editable.structure))
    return any(fnmatchcase(name, pattern) or name.startswith(f"{pattern}/") for pattern in patterns)


def is_environment(path: Path) -> bool:
    return any(os.path.lexists(path / marker) for marker in ("pyvenv.cfg", "conda-meta"))
