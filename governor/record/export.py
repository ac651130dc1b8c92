"""A champion as a folder that stands on its own."""

import shutil
import stat
import tempfile
from pathlib import Path

from governor.candidate import Candidate
from governor.errors import GovernorError
from governor.record.state import Place
from governor.runner.store import Store


def write_candidate(candidate: Candidate, store: Store, folder: Path) -> None:
    """What goes beside a model, in its folder `governor`."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "candidate.json").write_text(candidate.model_dump_json(indent=1), encoding="utf-8")
    for name, digest in candidate.files.items():
        (folder / "files" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(store.path(digest), folder / "files" / name)


def export(place: Place, store: Store, folder: Path) -> None:
    """A new folder appears whole or not at all, and nothing is replaced."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise GovernorError(f"{folder} already exists and was left as it is; name a new folder.")
    if place.model and not Path(place.model).is_dir():
        raise GovernorError(f"The champion's model is no longer at {place.model}.")
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    # An empty folder is filled and not replaced: it may be a mounted volume, or where the user stands.
    there = folder.exists()
    with tempfile.TemporaryDirectory(dir=folder if there else folder.parent) as staging:
        whole = Path(staging, "model")
        if place.model:
            shutil.copytree(place.model, whole, copy_function=_copy_writable)
        shutil.rmtree(whole / "governor/files", ignore_errors=True)  # the model may be an earlier export
        write_candidate(place.candidate, store, whole / "governor")
        for part in list(whole.iterdir()) if there else [whole]:
            part.rename(folder / part.relative_to(whole))


def _copy_writable(source: str, target: str) -> None:
    shutil.copy(source, target)
    Path(target).chmod(Path(target).stat().st_mode | stat.S_IWUSR)
