"""What a campaign keeps so as not to work it out again: above all, its candidates' scores."""

import os
import secrets
from collections.abc import Mapping
from contextlib import suppress

from governor.errors import InfrastructureError
from governor.record.database import Database
from governor.runner.folders import require_space

LARGEST_ROW = 1 << 18
"""Bytes. SQLite would write more than that twice, and again to delete it, so the row names a file."""


class Shelf:
    """Named pieces of bytes for each owner. All are dropped when the pins change."""

    def __init__(self, database: Database, campaign: str) -> None:
        self._database, self._campaign = database, campaign
        self._folder = database.path.with_name("scores") / campaign

    def get(self, owner: str) -> dict[str, bytes]:
        sql = "SELECT name, data FROM scores WHERE campaign = ? AND candidate = ?"
        pieces = {}
        for name, data in self._database.query(sql, self._campaign, owner):
            if not isinstance(data, str):
                pieces[name] = data
                continue
            with suppress(FileNotFoundError):  # dropped meanwhile
                content = (self._folder / data).read_bytes()
                if data.startswith(f"{len(content)}-"):  # else cut short, as by a copy that was interrupted
                    pieces[name] = content
        return pieces

    def put(self, owner: str, pieces: Mapping[str, bytes | memoryview]) -> None:
        with self._database.transaction():  # which keeps `sweep` from a file that has no row yet
            files = self._write({name: data for name, data in pieces.items() if _size(data) > LARGEST_ROW})
            for name, data in pieces.items():
                row = (self._campaign, owner, name, files.get(name, data))
                self._database.query("REPLACE INTO scores VALUES (?, ?, ?, ?)", *row)

    def drop(self, owner: str) -> None:
        self._database.query("DELETE FROM scores WHERE campaign = ? AND candidate = ?", self._campaign, owner)

    def clear(self) -> None:
        self._database.query("DELETE FROM scores WHERE campaign = ?", self._campaign)

    def sweep(self) -> None:
        """Delete the files that no row names: those of dropped pieces, and what a kill has left."""
        if self._folder.exists():
            sql = "SELECT data FROM scores WHERE campaign = ? AND typeof(data) = 'text'"
            with self._database.transaction():
                named = {name for (name,) in self._database.query(sql, self._campaign)}
                for file in self._folder.iterdir():
                    if file.name not in named:
                        file.unlink()

    def _write(self, pieces: Mapping[str, bytes | memoryview]) -> dict[str, str]:
        """Each piece's file, which is on the disk before any row names it."""
        files = {name: f"{_size(data)}-{secrets.token_hex(16)}" for name, data in pieces.items()}
        if not files:
            return files
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            for name, file in files.items():
                (self._folder / file).write_bytes(pieces[name])
            for file in (*files.values(), "."):
                descriptor = os.open(self._folder / file, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)
        except OSError as error:
            require_space(self._database.path.parent)
            raise InfrastructureError(f"Cannot write to {self._folder}: {error.strerror}.") from error
        return files


def _size(data: bytes | memoryview) -> int:
    return memoryview(data).nbytes
