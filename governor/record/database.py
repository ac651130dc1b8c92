"""The home's one SQLite file. A stake, its verdict and its decision can so share a transaction."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from governor.errors import GovernorError, InfrastructureError
from governor.runner.folders import require_space

VERSION = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS events (
    number INTEGER PRIMARY KEY, campaign TEXT NOT NULL, time REAL NOT NULL, kind TEXT NOT NULL,
    data TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS events_by_campaign ON events (campaign, number);
CREATE TABLE IF NOT EXISTS proposals (
    campaign TEXT, id INTEGER, key TEXT NOT NULL, outcome TEXT, event INTEGER NOT NULL,
    PRIMARY KEY (campaign, id)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS proposals_by_key ON proposals (campaign, key);
CREATE INDEX IF NOT EXISTS proposals_by_outcome ON proposals (campaign, outcome);
CREATE TABLE IF NOT EXISTS documents (
    campaign TEXT, name TEXT, data TEXT NOT NULL, PRIMARY KEY (campaign, name));
CREATE TABLE IF NOT EXISTS scores (
    campaign TEXT, candidate TEXT, name TEXT, data BLOB NOT NULL, PRIMARY KEY (campaign, candidate, name));
CREATE TABLE IF NOT EXISTS ledgers (
    number INTEGER PRIMARY KEY, generated_for TEXT UNIQUE, alpha REAL, share_left REAL NOT NULL DEFAULT 1,
    retired INTEGER NOT NULL DEFAULT 0, exposed INTEGER NOT NULL DEFAULT 0);
CREATE TABLE IF NOT EXISTS tests (
    number INTEGER PRIMARY KEY, campaign TEXT NOT NULL, proposal TEXT NOT NULL, ledgers TEXT NOT NULL,
    share REAL NOT NULL, fresh INTEGER NOT NULL, passed INTEGER, figures TEXT);
CREATE TABLE IF NOT EXISTS enrolments (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS readers (
    campaign TEXT, checker TEXT, digest TEXT, PRIMARY KEY (campaign, checker, digest));
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Database:
    """One connection, shared by threads."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        with self._guarded():
            self._connection = sqlite3.connect(
                path, timeout=600, isolation_level=None, check_same_thread=False
            )
            self._connection.execute("PRAGMA synchronous = FULL")
            version = self._connection.execute("PRAGMA user_version").fetchone()[0]
            if version == 0:
                self._connection.execute("PRAGMA journal_mode = WAL")
                self._connection.executescript(_SCHEMA)
        if version > VERSION:
            raise GovernorError(
                f"{path} has format {version}; this release reads {VERSION}. Upgrade the governor."
            )

    def query(self, sql: str, *values: object) -> list[Any]:
        with self._guarded():
            return self._connection.execute(sql, values).fetchall()

    @contextmanager
    def transaction(self, *, flush: bool = True) -> Iterator[None]:
        """All of the writes inside, or none. An inner transaction joins the outer one.

        With `flush` off, a power cut may undo it until the next one is flushed.
        """
        with self._guarded():
            if self._connection.in_transaction:
                yield
                return
            try:
                if not flush:
                    self._connection.execute("PRAGMA synchronous = NORMAL")
                with self._connection:
                    self._connection.execute("BEGIN IMMEDIATE")
                    yield
            finally:
                if not flush:
                    self._connection.execute("PRAGMA synchronous = FULL")

    def close(self) -> None:
        with self._guarded():
            self._connection.close()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            require_space(self.path.parent)
            raise InfrastructureError(f"Cannot use the journal {self.path}: {error}.") from error
