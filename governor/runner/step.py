"""Running one step of a policy in a private copy of the project."""

import errno
import json
import os
import re
import shutil
import signal
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from governor.errors import GovernorError, InfrastructureError, RunError
from governor.policies.placeholders import fill, names_in
from governor.policies.schema import Step
from governor.runner import kernel
from governor.runner.call import NEEDS
from governor.runner.code import import_roots
from governor.runner.failure import UNMOUNTED, describe
from governor.runner.folders import disk_full, scratch
from governor.runner.launch import Launch, Warm
from governor.runner.launcher import Launcher
from governor.runner.project import Snapshot
from governor.runner.sandbox import Access, Kind, Limits, temporary_folder
from governor.runner.saves import gather, make_room
from governor.runner.site import Site
from governor.runner.store import Store

T = TypeVar("T")

LARGEST_FILE = 4 << 30
HALT = "halt"
NO_SANDBOX = (
    "a proposer's code needs a sandbox, and this machine has neither a working bubblewrap nor Landlock; "
    "install bubblewrap, or write `isolation: none` to go ahead with uncertified decisions"
)

# Libraries are imported outside the sandbox, so a candidate's own files may choose only among these.
_COMMON = re.compile(r"(numpy|pandas|scipy|sklearn|torch|xgboost|lightgbm|pyarrow|gymnasium)(\.[A-Za-z]\w*)*")
_NEVER_WARM = re.compile(r"(governor|ray|mlflow|tensorflow|keras)\b")


@dataclass(frozen=True)
class Task:
    key: str
    """Where the step stands in the policy."""
    step: Step
    site: Site
    project: Snapshot
    output: str
    """The placeholder for what it writes."""
    filename: str
    values: Mapping[str, Any] = field(default_factory=dict)
    """Placeholders. A path is shown read-only. With `objective` comes `candidate`, a file of the three."""
    edited: Mapping[str, str] = field(default_factory=dict)
    """A candidate's files."""
    readable: tuple[Path, ...] = ()
    strict: bool = False
    secret: bool = False
    id_column: str = "id"
    live: Path | None = None
    """For a supervised run. Each try's `{checkpoints}` is a numbered folder here, and `HALT` ends it."""


@cache
def available(work: Path) -> Kind:
    """The best sandbox that works here. Containers often have bubblewrap and forbid its use."""
    kinds: list[Kind] = ["bubblewrap"] * bool(shutil.which("bwrap"))
    for kind in [*kinds, "landlock"] if kernel.landlock_version() >= 3 else kinds:
        with scratch(work) as folder:
            (folder / "tmp").mkdir()
            limits = Limits(folder, {folder: Access.WRITE})
            try:
                if Launcher().run(Launch(folder, {}, kind, limits, ["true"])).status == 0:
                    return kind
            except InfrastructureError:
                continue
    return "none"


def _fill(text: str, values: Mapping[str, Any]) -> str:
    parts = {part: values.get(part, {}) for part in ("objective", "structure")}
    settings = {f"{part}.{key}": value for part, mapping in parts.items() for key, value in mapping.items()}
    try:
        return fill(text, {**values, **settings})
    except KeyError as error:
        raise RunError(f"the candidate has no {error.args[0]}") from None


class StepRunner:
    """Safe to call from several threads."""

    def __init__(self, work: Path, environ: Mapping[str, str] = os.environ) -> None:
        self.work = work.resolve()
        self.launcher = Launcher()
        self.environ = environ

    def sandbox(self, site: Site) -> Kind:
        kind = available(self.work) if site.isolated else "none"
        if kind == "none" and site.needs_sandbox:
            raise GovernorError(NO_SANDBOX)
        return kind

    def run(self, task: Task, store: Store, collect: Callable[[Path, str], T]) -> T:
        """`collect` gets the output's path and what was printed, once nothing of the step is running.

        A `RunError` from it is a failed try like any other.
        """
        tries, forgiven = task.step.retries + 1, False
        while True:
            with scratch(self.work) as folder:
                launch = self.prepare(task, store, folder)
                ended = self.launcher.run(launch)
                printed = ended.output.replace(f"{launch.folder}/", "").replace(f"{folder}/", "../")
                try:
                    if ended.status != 0:
                        raise RunError(describe(task.key, launch, ended, task.site.project))
                    gather(getattr(task.step, "saves", ()), launch.folder, folder / task.filename)
                    return collect(folder / task.filename, printed)
                except RunError as error:
                    # A step may delete what it half wrote, but its word alone does not excuse it.
                    enough = 1 << 30 if os.strerror(errno.ENOSPC) in printed else 4 << 20
                    if shutil.disk_usage(folder).free < enough:
                        raise disk_full(self.work) from None
                    if (ended.status == -signal.SIGKILL or UNMOUNTED in printed) and not forgiven:
                        forgiven = True  # it may not be the candidate's doing
                    elif (tries := tries - 1) == 0:
                        # A folder's random name would make equal failures read differently.
                        message = re.sub(rf"{re.escape(str(self.work))}/\w+/(project/)?", "", str(error))
                        raise RunError(message, printed) from None

    def warm_up(self, task: Task, store: Store) -> tuple[dict[str, str], Warm]:
        """Start the process that a step forks from. Returns it after the variables that never vary."""
        fixed = task.site.environment(self.environ)
        fixed |= {name: fill(value, {}) for name, value in task.step.env.items() if not names_in(value)}
        warm = _warm(task, store, fixed)
        warm = warm if task.step.call or _uncompiled(warm) else Warm()
        self.launcher.warm_up(warm)
        return fixed, warm

    def prepare(self, task: Task, store: Store, folder: Path) -> Launch:
        """Lay out a step's folder, and say how to start it there."""
        step, site, copy = task.step, task.site, folder / "project"
        if not task.key.startswith("loops."):
            copy = site.surround(copy)
        task.project.copy_to(copy, store)
        make_room(getattr(step, "saves", ()), copy)
        (folder / "tmp").mkdir()
        values = {**task.values, task.output: folder / task.filename}
        if task.output == "model":
            values["model"].mkdir()
        if task.live:
            values["checkpoints"] = task.live / str(len(list(task.live.iterdir())))
            values["checkpoints"].mkdir()
        if "objective" in values:
            candidate = {name: values[name] for name in ("objective", "structure", "seed")}
            values["candidate"] = folder / "candidate.json"
            values["candidate"].write_text(json.dumps(candidate))
        fixed, warm = self.warm_up(task, store)  # it starts while the first step's sandbox is being chosen
        sandbox = self.sandbox(site)
        own = {
            "PWD": str(copy),
            "TMPDIR": str(temporary_folder(sandbox, folder)),
            "MLFLOW_TRACKING_URI": (folder / "mlflow").as_uri(),
            "MLFLOW_ALLOW_FILE_STORE": "true",
        }
        environment = fixed | own | {name: _fill(value, values) for name, value in step.env.items()}
        # Where the project is itself installed, its copy must come first.
        roots = [str(copy / root) for root in import_roots(step) if (copy / root).is_dir()]
        if step.command:
            environment["PYTHONPATH"] = os.pathsep.join(filter(None, [*roots, environment.get("PYTHONPATH")]))
        words = [_fill(word, values) for word in step.command or ()]
        if words[:1] == ["python"] and "PATH" not in step.env:
            words[0] = str(site.interpreter)
        call = None
        if step.call:
            call = {
                "target": step.call,
                "roots": roots,
                "values": {n: str(v) if isinstance(v, Path) else v for n, v in values.items()},
                "paths": [name for name, value in values.items() if isinstance(value, Path)],
                "output": task.output,
                "id_column": task.id_column,
            }
        return Launch(
            copy,
            environment,
            sandbox,
            self._limits(task, store, folder, [*words, *environment.values()], values.get("checkpoints")),
            words,
            call,
            warm,
            step.timeout,
            LARGEST_FILE if task.strict else None,
            "discard" if task.secret else "keep",
            task.live and task.live / HALT,
        )

    def _limits(
        self, task: Task, store: Store, folder: Path, texts: list[str], shared: Path | None
    ) -> Limits:
        paths = task.site.paths(task.step, task.project, self.environ, cached=not task.strict)
        paths |= dict.fromkeys([self.work, store.root], Access.NONE)
        given = [*task.readable, *(value for value in task.values.values() if isinstance(value, Path))]
        paths |= dict.fromkeys(given, Access.READ) | dict.fromkeys([folder, shared or folder], Access.WRITE)
        named = [Path(name) for text in texts for name in re.findall(r"/tmp/[^\s:,'\"]+", text)]
        named = [*named, *(path for path, access in paths.items() if access)]
        return Limits(folder, paths, task.step.network, task.strict, named)


def _warm(task: Task, store: Store, fixed: dict[str, str]) -> Warm:
    reached, trusted = (task.project.reach(store, task.step, stop) for stop in ((), task.edited))
    libraries = [
        module
        for file, modules in sorted(reached.libraries.items())
        for module in modules
        if not _NEVER_WARM.match(module) and (file in trusted.libraries or _COMMON.fullmatch(module))
    ]
    # A library may read a variable as it is imported, which must then wait until the variable is set.
    if reached.sets_variables or any(map(names_in, task.step.env.values())):
        libraries = []
    # Steps that import the same share a process. A candidate's imports vary, and never reach another step's.
    purpose = task.key if libraries and task.edited else " ".join(libraries)
    return Warm(str(task.site.interpreter), tuple(sorted(fixed.items())), purpose, [*NEEDS, *libraries])


def _uncompiled(warm: Warm) -> bool:
    """uv installs no bytecode and a step may not write any, so each would compile its libraries again.

    Starting one command from a process that has imported them puts that right for good.
    """
    if dict(warm.environment).get("PYTHONDONTWRITEBYTECODE"):
        return False
    names = {module.partition(".")[0] for module in warm.libraries} - {*NEEDS}
    sites = Path(warm.python).parents[1].glob("lib/python*/site-packages")
    packages = (site / name for site in sites for name in names)
    return any(os.access(each, os.W_OK) and not (each / "__pycache__").exists() for each in packages)
