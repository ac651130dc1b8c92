"""A run's files, in a folder of this machine or behind a server."""

import os
import tarfile
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mlflow import MlflowException
from mlflow.entities import RunInfo
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.utils.file_utils import local_file_uri_to_path
from mlflow.utils.uri import validate_path_is_safe

ODD_NAMES = "odd-names.tar"


class Artifacts:
    def __init__(self, tracking_uri: str, uploading: Callable[[int], None]) -> None:
        """`uploading` is told the bytes of each wait that is due to a user's files."""
        self._tracking_uri = tracking_uri
        self._uploading = uploading

    def put(self, run: RunInfo, files: Mapping[str, str | bytes]) -> None:
        if _is_local(run):
            _write(Path(local_file_uri_to_path(run.artifact_uri)), files)  # type: ignore[no-untyped-call]
        elif files:
            with tempfile.TemporaryDirectory() as folder:
                _write(Path(folder), files)
                self._repository(run).log_artifacts(folder)

    def put_folder(self, run: RunInfo, folder: Path, under: str) -> None:
        """Files that a server would refuse or rename go into one archive, so that none is lost."""
        repository = self._repository(run)
        files = [Path(root, name) for root, _, names in os.walk(folder, followlinks=True) for name in names]
        if _is_local(run):
            self._uploading(sum(file.stat().st_size for file in files))
            repository.log_artifacts(str(folder), under)
            return

        def upload(file: Path, name: Path) -> None:
            self._uploading(file.stat().st_size)
            repository.log_artifact(str(file), str(under / name.parent))

        names = {file: file.relative_to(folder) for file in files}
        odd = {file: name for file, name in names.items() if not _is_servable(f"{under}/{name}")}
        for file, name in names.items():
            if file not in odd:
                upload(file, name)
        if odd:
            self._uploading(sum(file.stat().st_size for file in odd))
            with tempfile.TemporaryDirectory() as scratch:
                with tarfile.open(archive := Path(scratch, ODD_NAMES), "w", dereference=True) as tar:
                    for file, name in odd.items():
                        tar.add(file, name)
                upload(archive, Path(ODD_NAMES))

    def _repository(self, run: RunInfo) -> Any:
        # The client's own methods would first fetch the whole run again.
        return get_artifact_repository(run.artifact_uri, self._tracking_uri)


def _is_local(run: RunInfo) -> bool:
    return bool(run.artifact_uri.startswith("file:"))


def _is_servable(name: str) -> bool:
    with suppress(MlflowException, ValueError):
        return (
            name.isprintable() and not name.endswith(f"/{ODD_NAMES}") and validate_path_is_safe(name) == name
        )
    return False


def _write(folder: Path, files: Mapping[str, str | bytes]) -> None:
    for parent in {(folder / name).parent for name in files}:
        parent.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
