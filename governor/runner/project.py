"""The user's project as steps see it."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from governor.candidate import digest
from governor.policies.schema import Policy, Step
from governor.runner.caches import caches, follow, lies_in
from governor.runner.code import LARGE_FILE, Reach, reach
from governor.runner.folders import MAX_FILES
from governor.runner.paths import (
    BYPRODUCTS,
    HISTORIES,
    checker_data,
    checker_files,
    is_editable,
    is_environment,
    locate,
    saved_paths,
    steps,
    tracking_files,
    training_data,
)
from governor.runner.pinned import pinned_code
from governor.runner.store import Store

LARGE_FOLDER = 500
MAX_COPIED = 64 << 20
MAX_ENTRIES = 20_000

_REACHES_KEPT = 16
_reached: dict[object, Reach] = {}


class Snapshot(BaseModel):
    """A project at one moment. Names are relative to its folder."""

    model_config = ConfigDict(frozen=True)

    files: dict[str, str] = {}
    """Small files, by their hash in the store."""
    executable: list[str] = []
    links: dict[str, str] = {}
    """Large paths, virtual environments and training data, by where they lie."""
    private: list[str] = []
    """The files and links that only checkers may read."""
    withheld: list[str] = []
    """Where the copies of checker data and the version histories lie that were left out."""
    data: str = ""
    """Changes when the training data does."""

    def for_candidate(self, files: Mapping[str, str]) -> "Snapshot":
        """What `train` and `predict` see: a candidate's files in, the checkers' own out."""
        private = set(self.private)
        public = {name: content for name, content in self.files.items() if name not in private}
        links = {name: path for name, path in self.links.items() if name not in private and name not in files}
        return self.model_copy(update={"files": public | dict(files), "links": links, "private": []})

    def find(self, store: Store, name: str) -> Path | None:
        return store.path(self.files[name]) if name in self.files else None

    def reach(self, store: Store, step: Step, stop: Collection[str] = ()) -> Reach:
        """What a step reaches without opening the files in `stop`. Callers share the answer."""
        key = (str((step.command, step.call, step.env)), frozenset(self.files.items()), frozenset(stop))
        if (found := _reached.get(key)) is None:
            if len(_reached) >= _REACHES_KEPT:
                _reached.clear()
            found = _reached[key] = reach(step, partial(self.find, store), stop.__contains__)
        return found

    def copy_to(self, folder: Path, store: Store) -> None:
        for parent in {folder, *((folder / name).parent for name in (*self.files, *self.links))}:
            parent.mkdir(parents=True, exist_ok=True)
        for name, content in self.files.items():
            shutil.copyfile(store.path(content), folder / name)
        for name in self.files.keys() & self.executable:
            (folder / name).chmod(0o755)
        for name, target in self.links.items():
            (folder / name).symlink_to(target)


def _is_bulk(folder: Path) -> bool:
    below = (name for _, folders, files in os.walk(folder) for name in (*folders, *files))
    sample = list(islice(below, LARGE_FOLDER))
    code = folder.name != "node_modules" and any(name.endswith(".py") for name in sample)
    return len(sample) == LARGE_FOLDER and not code


def _named_like(folder: Path, originals: Iterable[Path]) -> Iterator[Path]:
    """The first files below a folder that end as one of the originals does. Only names are read."""
    endings = tuple({path.suffix for path in originals})
    found = islice(((parent, name) for parent, _, names in os.walk(folder) for name in names), MAX_FILES)
    return (Path(parent, name) for parent, name in found if name.endswith(endings))


@contextmanager
def _unless_deleted(path: Path) -> Iterator[None]:
    """An editor, or another command, may delete a file of its own between two looks at it."""
    try:
        yield
    except FileNotFoundError as error:
        if str(error.filename) != str(path):
            raise


def snapshot(policy: Policy, store: Store, hidden: Sequence[Path]) -> Snapshot:
    """The policy's folder as it is now, without checker data, copies of it, or anything in `hidden`."""
    folder = policy.folder.resolve()
    private = set(checker_files(policy))
    secret = {
        path.resolve() for path in (*hidden, *checker_data(policy), *tracking_files(policy), store.root)
    }
    secret -= set(folder.parents)
    sizes = {}
    for path in filter(Path.is_file, secret):
        with _unless_deleted(path):  # SQLite's side files come and go
            sizes[path] = path.stat().st_size
    data = training_data(policy)
    writable = {locate(policy, name) for _, step in steps(policy) for name in step.writable}
    for path in writable:
        if folder in path.parents and not os.path.lexists(path):
            path.mkdir(parents=True, exist_ok=True)
    linked = {*data, *writable}
    pinned = {folder / name for name in pinned_code(policy)}
    edited = {locate(policy, name) for name in (*policy.editable.objective, *policy.editable.structure)}
    saved = saved_paths(policy)
    # A link to one of these folders would bring along what must be left out or replaced.
    opened = {parent for path in (*secret, *private, *edited, *saved) for parent in path.parents}
    opened |= {parent for path in pinned for parent in path.parents} - linked - private
    marker = policy.path and folder / f"{policy.path.name}.home"

    judged, declared = ({path.resolve() for path in paths} for paths in (checker_data(policy), data))

    def is_copy(path: Path) -> bool:
        """One that is deleted while it is compared counts as a copy."""
        # An earlier holdout, or another campaign's, may be declared as training data.
        among = sizes if declared.isdisjoint((path, *path.parents)) else judged
        try:
            size = path.stat().st_size if os.access(path, os.R_OK) and path.is_file() else 0
            twins = (other for other in among if size and sizes.get(other) == size)
            return any(store.fingerprint(other) == store.fingerprint(path) for other in twins)
        except FileNotFoundError:
            return True

    def copies_in(path: Path) -> list[str]:
        """A folder that is not copied can still be read where it lies."""
        return [str(file.resolve()) for file in _named_like(path, sizes) if is_copy(file)]

    def is_planted(path: Path, real: Path) -> bool:
        """Whether a step could have made it lead anywhere. It is then linked, and the sandbox decides."""
        places: list[str | Path] = [*writable, *caches(os.environ)]
        return path != real and follow(path, places) != real and not lies_in(places, real)

    files, links, executable, withheld = {}, {}, [], []
    room = MAX_COPIED
    waiting = sorted(folder.iterdir(), reverse=True)
    while waiting:
        path = waiting.pop()
        name, real = path.relative_to(folder).as_posix(), path.resolve()
        ours = not private.isdisjoint((path, *path.parents))
        if path == marker or not os.access(path, os.R_OK):
            continue
        if not ours and not secret.isdisjoint((real, *real.parents)):
            continue
        if path.name in HISTORIES or (not ours and is_copy(real)):
            withheld.append(str(real))
        elif path.name in BYPRODUCTS or path in saved:
            withheld += copies_in(real)
        elif path.is_dir():
            whole = path in linked or path.is_symlink() or is_environment(path) or _is_bulk(path)
            if any(parent.resolve() == real for parent in path.parents):
                continue
            if path in opened or real in opened or not whole:
                with _unless_deleted(path):
                    waiting += sorted(path.iterdir(), reverse=True)
            else:
                links[name] = str(real)
                withheld += [] if ours or is_environment(path) else copies_in(real)
        elif path.is_file():
            with _unless_deleted(path):
                size = path.stat().st_size
                small = size <= min(LARGE_FILE, room) and linked.isdisjoint((path, *path.parents))
                wanted = small or path.suffix == ".py" or is_editable(policy, name)
                if wanted and not is_planted(path, real):
                    files[name] = store.put(path)
                    room -= size
                    executable += [name] if os.access(path, os.X_OK) else []
                else:
                    links[name] = str(real)
        if len(files) + len(links) > MAX_ENTRIES:
            raise policy.error(
                "name", f"{folder} holds over {MAX_ENTRIES:,} files; give the project a folder of its own"
            )
    return Snapshot(
        files=files,
        executable=executable,
        links=links,
        private=[n for n in (*files, *links) if not private.isdisjoint((folder / n, *(folder / n).parents))],
        withheld=withheld,
        data=digest([store.fingerprint(path) for path in data]),
    )
