"""Setting up a SQL store. A SQLite one appears whole, commits cheaply, and can be deleted while in use."""

import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import Any

import mlflow.store.tracking.sqlalchemy_store  # slow, so not left until MLflow is being timed
import sqlalchemy
from mlflow.store.db.utils import _get_latest_schema_revision, _get_schema_version, _initialize_tables

from governor.errors import GovernorError
from governor.record.home import Home
from governor.record.mirror.target import Target


def ensure_store(home: Home, target: Target) -> None:
    """MLflow would build it in place, where a kill or a second process leaves it unusable."""
    if target.file is None or not target.missing:
        return
    with home.lock("mlflow"):
        if not target.missing:
            return
        shutil.rmtree(target.receipts, ignore_errors=True)
        target.file.parent.mkdir(parents=True, exist_ok=True)
        draft = target.file.with_name(f".{target.file.name}.{home.id}")
        draft.unlink(missing_ok=True)
        for path, ending in product((draft, target.file), ("journal", "wal", "shm")):
            Path(f"{path}-{ending}").unlink(missing_ok=True)
        with closing(sqlite3.connect(":memory:")) as memory:
            engine = sqlalchemy.create_engine(
                "sqlite://", creator=lambda: memory, poolclass=sqlalchemy.StaticPool
            )
            _initialize_tables(engine)  # type: ignore[no-untyped-call]
            memory.execute("VACUUM INTO ?", [str(draft)])
        if target.file.is_relative_to(home.path):
            with closing(sqlite3.connect(draft)) as connection:
                connection.execute("PRAGMA journal_mode = WAL")
        if target.missing:
            draft.replace(target.file)
        draft.unlink(missing_ok=True)


def ensure_tables(home: Home, target: Target, building: Callable[[], None] = lambda: None) -> None:
    """Check a database that the policy names, and set up an empty one.

    MLflow would answer a wrong password by trying for minutes. It would also migrate an older database in
    place, and so lock out the server that it belongs to.
    """
    if target.served or (target.file and target.file.is_relative_to(home.path)):
        return
    engine = sqlalchemy.create_engine(target.uri, poolclass=sqlalchemy.NullPool)
    if (found := _get_schema_version(engine)) is None:  # type: ignore[no-untyped-call]
        building()
        with home.lock("mlflow"):
            _initialize_tables(engine)  # type: ignore[no-untyped-call]
    elif found != _get_latest_schema_revision():  # type: ignore[no-untyped-call]
        raise GovernorError(
            f"The database at tracking.uri belongs to another version of MLflow than {mlflow.__version__}. "
            "Name its server in tracking.uri or, if it is older, back it up and run `mlflow db upgrade`."
        )


def tune_connections(file: Path) -> None:
    """Applies to every SQLAlchemy connection that this process makes from now on."""

    def identity() -> int | None:
        return file.stat().st_ino if file.exists() else None

    @sqlalchemy.event.listens_for(sqlalchemy.Pool, "connect")
    def connect(connection: sqlite3.Connection, record: Any) -> None:
        record.info["file"] = identity()
        # A power cut may then undo the last commits. The cursor goes with them, so they are written again.
        if connection.execute("PRAGMA journal_mode").fetchone() == ("wal",):
            connection.execute("PRAGMA synchronous = NORMAL")

    @sqlalchemy.event.listens_for(sqlalchemy.Pool, "checkout")
    def checkout(connection: sqlite3.Connection, record: Any, proxy: Any) -> None:
        if record.info["file"] != identity():
            raise sqlalchemy.exc.DisconnectionError("the store was replaced")
