"""Files of any size, as messages of a bounded one."""

import os
import stat
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from governor.runner.folders import walk

MESSAGE_BYTES = 8 << 20
_OVERHEAD = 4096  # so that a message of empty files is bounded too

Entry = tuple[Path, Path]
"""A name at the other end, and the file, folder or link to send under it."""
Piece = tuple[str, int, bytes]
"""A name, its mode, and the next bytes of its content or the target of its link."""


def tree(folder: Path) -> Iterator[Entry]:
    yield Path(), folder
    yield from ((path.relative_to(folder), path) for path in walk(folder))


def messages(entries: Iterable[Entry]) -> Iterator[list[Piece]]:
    message, size = list[Piece](), 0
    for piece in (piece for entry in entries for piece in _pieces(*entry)):
        message.append(piece)
        if (size := size + len(piece[2]) + _OVERHEAD) >= MESSAGE_BYTES:
            yield message
            message, size = [], 0
    if message:
        yield message


def _pieces(name: Path, path: Path) -> Iterator[Piece]:
    mode = path.lstat().st_mode
    if not stat.S_ISREG(mode):
        yield str(name), mode, bytes(path.readlink()) if stat.S_ISLNK(mode) else b""
        return
    with path.open("rb") as file:
        yield str(name), mode, file.read(MESSAGE_BYTES)
        yield from ((str(name), mode, more) for more in iter(partial(file.read, MESSAGE_BYTES), b""))


def assemble(folder: Path, message: list[Piece]) -> None:
    for name, mode, content in message:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISDIR(mode):
            path.mkdir(exist_ok=True)
        elif stat.S_ISLNK(mode):
            path.symlink_to(os.fsdecode(content))
        else:
            with path.open("ab") as file:
                file.write(content)
            path.chmod(0o755 if mode & stat.S_IXUSR else 0o644)
