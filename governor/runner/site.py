"""The surroundings of a campaign's steps: their Python, their variables, and what is kept from them."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from governor.policies.schema import Policy, Step
from governor.runner.caches import caches, follow, installers, real_path, user_folder
from governor.runner.folders import exists
from governor.runner.logins import login_variables
from governor.runner.paths import (
    base_of,
    checker_data,
    checker_files,
    histories,
    locate,
    matches,
    steps,
    tracking_files,
)
from governor.runner.project import Snapshot
from governor.runner.sandbox import Access

_PACKAGE = Path(__file__).parents[1]
_THREADS = re.compile(r"\w+_(NUM|MAX|MAXIMUM)_THREADS")
_OURS = ("RAY_", "GOVERNOR_", "MLFLOW_")


class Site(BaseModel):
    project: Path
    python: Path
    hidden: list[Path]
    training: dict[Path, Path]
    """The training data outside the project, and its real paths."""
    beside: list[Path]
    """What the policy names by a path that starts with `..`."""
    writable: list[Path]
    """What any step may write."""
    threads: dict[str, str]
    """The user's settings, which Ray would replace with its own."""
    login: list[str]
    """The variables that would let a step into the tracking store."""
    isolated: bool
    needs_sandbox: bool
    moved: dict[Path, Path] = {}
    """On another machine, where each linked path lies."""

    @classmethod
    def of(cls, policy: Policy, hidden: Sequence[Path]) -> "Site":
        """As things stand now: a checker's files may keep arriving."""
        project, data = policy.folder.resolve(), [*checker_data(policy), *checker_files(policy), *hidden]
        named = {path.resolve() for path in data}
        for pattern in (checker.data for checker in policy.checkers.values() if checker.data):
            base = base_of(policy, pattern)
            data += [base] if base.is_dir() and not project.is_relative_to(base.resolve()) else []
        folders = {project, *(form.parent for path in data for form in (path, path.resolve()))}
        # Compiled code holds every constant of its source.
        sources = [path for path in data if path.suffix == ".py"]
        data += [file for path in sources for file in path.parent.glob(f"__pycache__/{path.stem}.*")]
        data += [history for folder in folders for history in histories(folder)]
        listed = [
            name
            for _, step in steps(policy)
            for key in ("data", "files", "writable")
            for name in getattr(step, key, ())
        ]
        training = []
        for name in policy.train.data if policy.train else ():
            base = base_of(policy, name)
            only_by_glob = base in data and named.isdisjoint((base.resolve(), *base.resolve().parents))
            training += matches(policy, name) if only_by_glob else [base]  # else the folder would hide them
        outside = {path: real_path(path) for path in training if not path.is_relative_to(project)}
        beside = {base_of(policy, name) for name in listed if os.path.normpath(name).startswith("../")}
        return cls(
            project=project,
            python=find_python(project),
            hidden=sorted({path.resolve() for path in (*data, *tracking_files(policy))}),
            training={
                path: real for path, real in outside.items() if path == real or named.isdisjoint(real.parents)
            },
            beside=sorted(
                path for path in beside if project not in path.parents and not project.is_relative_to(path)
            ),
            writable=[
                real_path(locate(policy, name)) for step in policy.steps.values() for name in step.writable
            ],
            threads={name: os.environ[name] for name in filter(_THREADS.fullmatch, os.environ)},
            login=login_variables(policy),
            isolated=policy.isolation != "none",
            needs_sandbox=policy.isolation != "none" and runs_proposers_code(policy),
        )

    @property
    def interpreter(self) -> Path:
        """On another machine, the worker's own Python stands in."""
        return self.python if self.python.exists() else Path(sys.executable)

    def place(self, path: Path) -> Path:
        top = next((each for each in (path, *path.parents) if each in self.moved), None)
        return self.moved[top] / path.relative_to(top) if top else path

    def surround(self, root: Path) -> Path:
        """Link what lies beside the project below `root`, and return the place of its copy among them."""
        top = Path(os.path.commonpath([self.project, *self.beside]))
        for path in self.beside:
            if not any(map(self.beside.__contains__, path.parents)):
                (link := root / path.relative_to(top)).parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(self.place(path))
        return root / self.project.relative_to(top)

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        kept = {
            name: value
            for name, value in inherited.items()
            if not (name.startswith(_OURS) or name in self.login or _THREADS.fullmatch(name))
        }
        path = os.pathsep.join([str(self.interpreter.parent), inherited.get("PATH", os.defpath)])
        quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": "", "PYTHONUNBUFFERED": "1"}
        # `uv run` would otherwise write to its cache, and install the working copy into the environment.
        frozen = {"UV_NO_CACHE": "1", "UV_NO_SYNC": "1"}
        return kept | self.threads | quiet | frozen | {"PATH": path}

    def view(self, project: Snapshot, inherited: Mapping[str, str]) -> dict[Path, Access]:
        """What no step may see, and the data that shows even in a folder that is hidden."""
        rays = (path.resolve() for path in _ray_paths(inherited))
        hidden = {*self.hidden, *map(Path, project.withheld), *rays}
        data = {self.project / name: Path(real) for name, real in project.links.items()} | self.training
        shown = (
            real
            for path, real in data.items()
            if hidden.isdisjoint(real.parents) or follow(path, [*self.writable, *caches(inherited)]) == real
        )
        return dict.fromkeys(shown, Access.READ) | dict.fromkeys(hidden, Access.NONE)

    def paths(
        self, step: Step, project: Snapshot, inherited: Mapping[str, str], *, cached: bool
    ) -> dict[Path, Access]:
        """What a step may write, what it may only read, and what it may not see."""
        named = [Path(os.path.normpath(self.project / Path(name).expanduser())) for name in step.writable]
        usual, view = caches(inherited), self.view(project, inherited)
        guarded = installers(usual[0])

        def real(names: Iterable[str | Path]) -> list[Path]:
            return [path for name in names if (path := follow(name, [*self.writable, *named, *usual]))]

        asked = real(map(self.place, named))
        # A folder has to exist before it can be opened up or protected.
        for folder in [*asked, *map(Path, guarded[:2] if cached else [])]:
            with suppress(OSError):
                folder.mkdir(parents=True)
        python = self.interpreter
        protected = [self.project, python.parents[1], python.resolve().parents[1], _PACKAGE]
        protected += [Path(sys.prefix), *real(name for name in guarded if exists(name))]
        hidden = {path: access for path, access in view.items() if access is Access.NONE}
        writable = real(name for name in usual if cached and os.access(name, os.W_OK)) + asked
        writable = [path for path in writable if hidden.keys().isdisjoint((path, *path.parents))]
        return (
            view
            | dict.fromkeys(writable, Access.WRITE)
            | {path.resolve(): Access.READ for path in dict.fromkeys(protected) if os.access(path, os.R_OK)}
            | hidden
        )


def _ray_paths(inherited: Mapping[str, str]) -> list[Path]:
    user = user_folder(inherited)
    folders = {Path(name) for name in ("/tmp", tempfile.gettempdir(), inherited.get("RAY_TMPDIR", "/tmp"))}
    found = [folder / "ray" for folder in folders]
    for folder in folders:
        with suppress(OSError):
            names = os.listdir(folder)  # noqa: PTH208  (`glob` takes five times as long)
            found += [folder / name for name in names if name.startswith("governor-ray-")]
    found += [user / ".ray", Path(inherited.get("RAY_AUTH_TOKEN_PATH") or user / ".ray")]
    found += [Path("/var/run/secrets", name) for name in ("ray.io", "kubernetes.io")]  # a pod's tokens
    return [path for path in found if os.path.lexists(path)]


def runs_proposers_code(policy: Policy) -> bool:
    loops = (policy.loops.objective, policy.loops.structure)
    editable = policy.editable.objective or policy.editable.structure
    return bool(editable) or any(loop and isinstance(loop.proposer, Step) for loop in loops)


def find_python(project: Path) -> Path:
    """The active environment's, the project's, or the governor's unless that is a tool's private one."""
    for environment in (os.environ.get("VIRTUAL_ENV"), project / ".venv", project / "venv"):
        if environment and (python := Path(environment, "bin", "python").absolute()).exists():
            return python
    is_tool = any(Path(sys.prefix, name).exists() for name in ("uv-receipt.toml", "pipx_metadata.json"))
    return Path((is_tool and (shutil.which("python") or shutil.which("python3"))) or sys.executable)
