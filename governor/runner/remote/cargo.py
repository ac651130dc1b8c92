"""What a worker needs beside a job's small files, and what must never be sent to it."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from governor.policies.schema import Policy
from governor.runner.executor import Job
from governor.runner.paths import base_of, is_environment, locate, steps, training_data
from governor.runner.remote.pieces import Entry
from governor.runner.sandbox import Access, access_to
from governor.runner.store import Store


@dataclass(frozen=True)
class Parcel:
    """A linked file or folder."""

    named: Path
    """Its path as the project has it, through any links."""
    real: Path
    stamp: str
    """Its fingerprint. A worker that has the same under the same path needs no copy."""


@dataclass(frozen=True)
class Manifest:
    parcels: list[Parcel]
    fixed: list[Parcel]
    """Training data that cannot be sent: it has an absolute path, or lies in a `writable` folder."""
    written: dict[Path, bool]
    """The paths that training may write, as seen from the project, and whether each is a folder."""


class Cargo:
    """For one opening of a campaign: data is fingerprinted once."""

    def __init__(self, policy: Policy, store: Store) -> None:
        assert policy.train
        self._store = store
        self._data = training_data(policy)
        self._written = [locate(policy, name) for name in policy.train.writable if not _is_absolute(name)]
        # What a checker writes can tell of its rows.
        self._unsent = {locate(policy, name) for _, step in steps(policy) for name in step.writable}
        absolute = (base_of(policy, name) for name in policy.train.data if _is_absolute(name))
        self._fixed = [path for path in absolute if not path.is_relative_to(policy.folder.resolve())]
        self._fixed += [path for path in self._data if not self._unsent.isdisjoint((path, *path.parents))]
        self._stamps: dict[Path, str] = {}

    def manifest(self, job: Job) -> Manifest:
        project, may_go = job.site.project, self._sieve(job)
        linked = [project / name for name in job.project.links]
        beside = [path for path in job.site.beside if any(data.is_relative_to(path) for data in self._data)]
        beside = [path for path in beside if not any(parent in beside for parent in path.parents)]
        return Manifest(
            [
                self._parcel(path)
                for path in (*linked, *beside)
                if may_go(path.resolve()) and not is_environment(path)
            ],
            [self._parcel(path) for path in self._fixed],
            {path: not path.is_file() for path in self._written},
        )

    def contents(self, parcel: Parcel, job: Job) -> Iterator[Entry]:
        """No more than the sandbox would let training read; and outside the project, only `train.data`."""
        may_go, inside = self._sieve(job), parcel.named.is_relative_to(job.site.project)
        declared = set(self._data)
        above = {parent for path in self._data for parent in path.parents}

        def visit(path: Path, route: tuple[Path, ...]) -> Iterator[Entry]:
            real = Path(os.path.realpath(path))
            wanted = inside or path in above or not declared.isdisjoint((path, *path.parents))
            if not wanted or real in route or not may_go(real) or not os.access(real, os.R_OK):
                return
            if real.is_file() or real.is_dir():
                yield path.relative_to(parcel.named.parent), real
            for child in path.iterdir() if real.is_dir() else ():
                yield from visit(child, (*route, real))

        return visit(parcel.named, tuple(parcel.real.parents))

    def _parcel(self, path: Path) -> Parcel:
        if (real := path.resolve()) not in self._stamps:
            self._stamps[real] = self._store.fingerprint(real)
        return Parcel(path, real, self._stamps[real])

    def _sieve(self, job: Job) -> Callable[[Path], bool]:
        """Whether a real path may be sent. A holdout's glob hides its folder, but not training data there."""
        unsent = {path.resolve() for path in self._unsent}
        view = job.site.view(job.project, os.environ)
        paths = {path: access for path, access in view.items() if unsent.isdisjoint(path.parents)}
        paths |= dict.fromkeys(unsent, Access.NONE)
        on_the_way = {parent for path, access in paths.items() if access for parent in path.parents}
        return lambda path: bool(access_to(path, paths)) or path in on_the_way


def _is_absolute(written: str) -> bool:
    return Path(written).expanduser().is_absolute()
