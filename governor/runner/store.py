"""Files and folders, kept by the hash of their content."""

import hashlib
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from governor.candidate import digest
from governor.errors import GovernorError
from governor.runner.folders import scratch, walk


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def hash_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _hash(path: Path) -> str:
    if not path.is_dir():
        return hash_file(path)
    entries = {}
    for entry in walk(path):
        if entry.is_symlink():
            content = f"link to {entry.readlink()}"
        else:
            content = "folder" if entry.is_dir() else hash_file(entry)
        entries[entry.relative_to(path).as_posix()] = content
    # The suffix keeps a file that holds this very listing from taking the name of the folder.
    return digest(["folder", entries]) + "d"


class Store:
    """An entry appears whole or not at all, and never changes. Several processes may share a store."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._staging = self.root / "staging"

    def __contains__(self, digest: str) -> bool:
        return self.path(digest).exists()

    def path(self, digest: str) -> Path:
        return self.root / digest

    def put(self, path: Path) -> str:
        """Copy in a user's file or folder, following links, and return its hash."""
        if path.is_file() and (known := hash_file(path)) in self:
            return known
        if not stat.S_ISDIR(mode := path.stat().st_mode) and not stat.S_ISREG(mode):
            raise GovernorError(f"{path}: not a file or folder")
        with scratch(self._staging) as staging:
            copy = shutil.copytree if path.is_dir() else shutil.copyfile
            copy(path, staging / "entry")
            return self.take(staging / "entry")

    def put_bytes(self, content: bytes) -> str:
        with scratch(self._staging) as staging:
            (staging / "entry").write_bytes(content)
            return self.take(staging / "entry")

    def take(self, path: Path) -> str:
        """Move in a file or folder from the same disk, and return its hash."""
        name = _hash(path)
        for entry in walk(path) if path.is_dir() else [path]:
            mode = entry.lstat().st_mode
            if stat.S_ISREG(mode):
                entry.chmod(0o555 if mode & stat.S_IXUSR else 0o444)
        self.root.mkdir(parents=True, exist_ok=True)
        try:
            path.rename(self.path(name))
        except OSError:
            if name not in self:
                raise
        return name

    def remove(self, digest: str) -> None:
        with scratch(self._staging) as doomed, suppress(FileNotFoundError):
            self.path(digest).rename(doomed / "entry")

    def fingerprint(self, path: Path) -> str:
        """Changes when data that is too large to keep does. A file is read once, a folder's files never."""
        if path.is_dir():
            files = {str(file.relative_to(path)): file.lstat() for file in walk(path) if file.is_file()}
            return digest({name: [info.st_size, info.st_mtime_ns] for name, info in files.items()})
        info = path.stat()
        note = self.root / "seen" / digest([str(path), info.st_size, info.st_mtime_ns, info.st_ctime_ns])
        if not note.is_symlink():
            note.parent.mkdir(parents=True, exist_ok=True)
            # A link is the one kind of file that is made, with its content, in one step.
            with suppress(FileExistsError):
                note.symlink_to(hash_file(path))
        return str(note.readlink())
