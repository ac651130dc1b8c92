"""A node's copies of one run's code and data. Its workers share them, and the last to leave deletes them."""

import fcntl
import os
import socket
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from governor.candidate import digest
from governor.errors import GovernorError
from governor.runner.executor import Job
from governor.runner.folders import locked, sweep
from governor.runner.remote.cargo import Manifest, Parcel
from governor.runner.store import Store

WRITTEN = "governor-writable"


class Depot:
    def __init__(
        self, parent: Path, run: str, hidden: Sequence[Path] = (), shown: Sequence[Path] = ()
    ) -> None:
        """The real paths of the node's own that no step may see, and that steps need all the same."""
        parent.mkdir(0o700, exist_ok=True)
        if parent.lstat().st_uid != os.getuid():
            raise GovernorError(f"{parent} belongs to another user; set TMPDIR to another folder")
        self.root, self._held = parent.resolve() / run, ExitStack()
        with locked(parent, fcntl.LOCK_EX):
            self.root.mkdir(exist_ok=True)
            self._held.enter_context(locked(self.root, fcntl.LOCK_SH))
            sweep(parent)
        self._hidden, self._shown = [*hidden, self.root.parent], shown
        self.store = Store(self.root / "store")
        self._here: dict[Parcel, bool] = {}

    def leave(self) -> None:
        with locked(self.root.parent, fcntl.LOCK_EX):
            self._held.close()
            sweep(self.root.parent)

    def lacks(self, job: Job, manifest: Manifest) -> tuple[list[str], list[Parcel]]:
        for parcel in manifest.fixed:
            # A copied folder has other times, and reading it whole to compare would take too long.
            if not (parcel.real.is_dir() or self._has(parcel)):
                raise GovernorError(
                    f"The node {socket.gethostname()} lacks the training data {parcel.named}. To have it "
                    "sent, name it by a path from the policy's folder, outside any `writable` one."
                )
        files = [name for name in job.digests if name not in self.store]
        return files, [parcel for parcel in manifest.parcels if not self._place(parcel).exists()]

    def shelve(self, arrived: Path) -> None:
        """Move in what has come whole, under the names that `shelf` gives."""
        for path in arrived.glob("*/*"):
            (self.root / path.parent.name).mkdir(exist_ok=True)
            with suppress(FileExistsError):
                path.rename(self.root / path.relative_to(arrived))

    def settle(self, job: Job, manifest: Manifest) -> Job:
        """The same job, with this node's paths."""
        moved = {parcel.named: self._place(parcel) for parcel in manifest.parcels}
        sent = job.site.model_copy(update={"moved": moved})
        written = {path: _outlet(path, is_folder) for path, is_folder in manifest.written.items()}
        for path, outlet in written.items():
            if (gap := sent.place(path)).is_relative_to(self.root):  # it was left out of a parcel
                with suppress(FileExistsError):
                    gap.symlink_to(outlet)
        site = job.site.model_copy(
            update={
                "moved": moved | written,
                "training": job.site.training | {path: path for path in (*moved.values(), *self._shown)},
                "hidden": [*job.site.hidden, *self._hidden],
            }
        )
        links = {
            name: str(site.moved.get(site.project / name, path)) for name, path in job.project.links.items()
        }
        project = job.project.model_copy(update={"links": links})
        return job.model_copy(update={"site": site, "project": project})

    def _place(self, parcel: Parcel) -> Path:
        return parcel.real if self._has(parcel) else self.root / shelf(parcel) / parcel.named.name

    def _has(self, parcel: Parcel) -> bool:
        if parcel not in self._here:
            readable = os.access(parcel.real, os.R_OK)
            self._here[parcel] = readable and self.store.fingerprint(parcel.real) == parcel.stamp
        return self._here[parcel]


def shelf(parcel: Parcel) -> Path:
    return Path("linked", digest([str(parcel.named), parcel.stamp]))


def _outlet(path: Path, is_folder: bool) -> Path:
    """Where a `writable` path lies here. What training writes there must outlast the depot."""
    if os.access(path, os.W_OK):
        return path.resolve()
    outlet = Path.home().resolve() / WRITTEN / path.relative_to("/")
    (outlet if is_folder else outlet.parent).mkdir(parents=True, exist_ok=True)
    outlet.touch()
    return outlet
