"""The code that a candidate may not change."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from governor.policies.schema import Policy, Step
from governor.runner.code import SCRIPTS, reach
from governor.runner.folders import walk
from governor.runner.paths import (
    BYPRODUCTS,
    checker_data,
    is_editable,
    is_environment,
    locate,
    matches,
    saved_paths,
    steps,
    training_data,
)
from governor.runner.store import hash_file


def pinned_code(policy: Policy) -> dict[str, str]:
    """The hash of each file that a step reaches and that a candidate may not change."""
    folder = policy.folder.resolve()
    written = (locate(policy, name) for _, step in steps(policy) for name in step.writable)
    data = {*checker_data(policy), *training_data(policy), *saved_paths(policy), *written}

    def find(name: str) -> Path | None:
        if not os.path.isfile(os.path.join(folder, name)):  # noqa: PTH113, PTH118  (any word)
            return None
        path = folder / name
        inside = not name.startswith(("/", "../")) and not is_environment(folder / name.partition("/")[0])
        return path if inside and data.isdisjoint((path, *path.parents)) else None

    names = set()
    for key, step in steps(policy):
        found = reach(step, find, stop=lambda name: is_editable(policy, name))
        # One module may hold every step. A checker that does open such a file gets it as it was adopted.
        reached = found.files - {name for name in found.mentioned if is_editable(policy, name)}
        for path in (path for name in getattr(step, "files", []) for path in matches(policy, name)):
            files = [file for file in (walk(path) if path.is_dir() else [path]) if file.is_file()]
            reached |= {os.path.relpath(file, folder) for file in files if file.parent.name not in BYPRODUCTS}
        reached |= set(_scripts_by_path(policy, step))
        editable = {name for name in reached if is_editable(policy, name)}
        if editable and key.endswith((".score", ".generate")):
            raise policy.error(
                key,
                f"uses {min(editable)}, which is editable, so a candidate could write its own score; "
                "move what the checker needs to a file that is not editable",
            )
        names |= reached - editable
    return {name: hash_file(folder / name) for name in sorted(names)}


def _scripts_by_path(policy: Policy, step: Step) -> Iterator[str]:
    """The scripts that a command names by a path from outside the project, and those that they import."""
    folder = policy.folder.resolve()
    for word in step.command or ():
        if word.startswith(("/", "../")) and word.endswith(SCRIPTS):
            script = locate(policy, word)
            found = reach(Step(command=[script.name]), partial(_script_in, script.parent)).files
            for path in (script.parent / name for name in found):
                yield str(path.relative_to(folder) if path.is_relative_to(folder) else path)


def _script_in(folder: Path, name: str) -> Path | None:
    return folder / name if name.endswith(SCRIPTS) and os.path.isfile(folder / name) else None  # noqa: PTH113
