"""Each champion as a version of a registered model, with an alias on the one that reigns."""

from pathlib import Path
from typing import Any

from mlflow import MlflowClient, MlflowException
from mlflow.entities import RunInfo

from governor.candidate import Candidate
from governor.record.export import write_candidate
from governor.record.mirror.artifacts import Artifacts
from governor.record.pages.blocks import Link
from governor.runner.folders import scratch
from governor.runner.store import Store

ALIAS = "champion"


class Registry:
    def __init__(self, client: MlflowClient, name: str, store: Store, artifacts: Artifacts) -> None:
        self._client = client
        self._name = name
        self._store = store
        self._artifacts = artifacts

    def register(self, champion: dict[str, Any], run: RunInfo, *, reigning: bool) -> None:
        """A champion that returns, by a rollback, gets its old version back."""
        try:
            self._client.create_registered_model(self._name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        found = self._client.search_model_versions(f"name = '{self._name}' AND run_id = '{run.run_id}'")
        versions = sorted(
            (each for each in found if "proposal" in each.tags), key=lambda each: int(each.version)
        )
        for extra in versions[1:]:  # a slow server may create one long after it was asked to
            self._client.delete_model_version(self._name, extra.version)
        if not versions or champion["how"] != "rollback":
            self._upload(champion, run)
        certified = champion["certified"]
        version = (
            versions[0]
            if versions
            else self._client.create_model_version(
                self._name,
                f"{run.artifact_uri}/model",
                run.run_id,
                tags={"proposal": champion["id"], "certified": str(certified).lower()},
                description=f"Champion: {Link(champion['id'])}.{'' if certified else ' Not certified.'}",
            )
        )
        # While catching up, deployment must not see the alias pass through champions that are gone.
        if reigning:
            self._client.set_registered_model_alias(self._name, ALIAS, version.version)

    def _upload(self, champion: dict[str, Any], run: RunInfo) -> None:
        if champion["model"] and (model := Path(champion["model"])).is_dir():
            self._artifacts.put_folder(run, model, "model")
        candidate = Candidate.model_validate(champion["candidate"])
        with scratch(self._store.root / "staging") as folder:
            write_candidate(candidate, self._store, folder)
            self._artifacts.put_folder(run, folder, "model/governor")
