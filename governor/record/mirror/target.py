"""Where a campaign is mirrored, and how far that has got. Known without asking MLflow."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from governor.candidate import digest
from governor.policies.schema import Policy
from governor.record.home import Home
from governor.runner.logins import SECRET

_SQLITE = "sqlite:///"


def without_password(uri: str) -> str:
    return SECRET.sub(r"\1\3***", uri)


def without_secrets_of(uri: str, text: str) -> str:
    """A library that misreads a password's `@` or `/` may quote any piece of it, as a host or a port."""
    for match in SECRET.finditer(uri):
        for piece in re.findall(r"[^@/:?#\s]+", match[2] or match[4] or ""):
            text = re.sub(rf"(?i)(?<![^\W_]){re.escape(piece)}(?![^\W_])", "***", text)
    return text


@dataclass(frozen=True)
class Target:
    home: str
    campaign: str
    uri: str
    experiment: str
    """Also the name of the registered model."""
    policy: str
    """The policy's file name, for the commands that pages show."""

    @classmethod
    def of(cls, home: Home, policy: Policy) -> Self:
        uri, experiment = policy.tracking.uri, f"{policy.name}-{home.id[:6]}"  # other homes may share it
        if uri is None:
            uri, experiment = f"{_SQLITE}{home.path}/mlflow/mlflow.db", policy.name
        elif uri.startswith(_SQLITE):
            uri = f"{_SQLITE}{policy.folder / uri.removeprefix(_SQLITE)}"
        return cls(
            str(home.path), policy.name, uri, experiment, policy.path.name if policy.path else "POLICY"
        )

    @property
    def folder(self) -> Path:
        return Path(self.home, "mlflow")

    @property
    def file(self) -> Path | None:
        """The store, if it is SQLite."""
        return (
            Path(self.uri.removeprefix(_SQLITE).partition("?")[0]) if self.uri.startswith(_SQLITE) else None
        )

    @property
    def served(self) -> bool:
        """Whether the URI names a server, and not a database."""
        return not self.uri.startswith(("sqlite", "postgresql", "mysql", "mssql"))

    @property
    def artifacts(self) -> str | None:
        """Where a new experiment keeps its files. A server chooses for itself."""
        # Databases other than SQLite hold a run's location to 200 characters, and `é` takes six.
        name = self.experiment if self.file else digest(self.experiment)[:8]
        return None if self.served else (self.folder / "artifacts" / name).as_uri()

    @property
    def missing(self) -> bool:
        """Whether the store is yet to be made. Connecting to a deleted one leaves an empty file."""
        return self.file is not None and not (self.file.exists() and self.file.stat().st_size)

    @property
    def lock(self) -> str:
        return f"mirror-{digest([self.uri, self.campaign])}"

    def training_logs(self, id: str) -> Path:
        return Path(self.home, "logs", self.campaign, id)

    @property
    def receipts(self) -> Path:
        return self.folder / "receipts" / digest(self.uri)

    @property
    def mirrored(self) -> int:
        """The last event known to be in the store."""
        return 0 if self.missing else int(_read(self.receipts / self.campaign) or 0)

    def acknowledge(self, event: int) -> None:
        _write(self.receipts / self.campaign, str(event))

    @property
    def port(self) -> int:
        """Where the review was last served. Until then, a port of this campaign's own."""
        usual = 20_000 + int(digest([self.home, self.campaign]), 16) % 10_000
        return int(_read(self._port_file) or usual)

    def remember_port(self, port: int) -> None:
        _write(self._port_file, str(port))

    def link(self, page: str = "") -> str:
        return f"http://127.0.0.1:{self.port}/open/{page}"

    @property
    def _port_file(self) -> Path:
        return Path(self.home, "ports", self.campaign)


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except FileNotFoundError:
        return ""


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}")
    draft.write_text(text)
    draft.replace(path)
