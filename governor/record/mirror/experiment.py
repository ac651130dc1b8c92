"""A campaign's experiment. Writing a run a second time changes nothing, so any write can be repeated."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunInfo, RunTag, ViewType
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from governor.record.mirror import tables
from governor.record.mirror.artifacts import Artifacts
from governor.record.mirror.runs import Run
from governor.record.mirror.target import Target
from governor.record.mirror.views import VIEWS

_CURSOR = "governor.mirrored"
_REQUESTS_AT_ONCE = 8
_BYSTANDERS = 64
"""How many other runs a search by time may bring along."""


def find_run(client: MlflowClient, experiment: str, id: str) -> list[RunInfo]:
    """A proposal's runs, the finished one first. Only a write that was cut off makes more than one."""
    runs = client.search_runs([experiment], f"tags.proposal = '{int(id)}'", ViewType.ALL)
    return _best_first(run.info for run in runs)


def _best_first(runs: Iterable[RunInfo]) -> list[RunInfo]:
    return sorted(runs, key=lambda run: (run.lifecycle_stage, run.status == "RUNNING"))


class Experiment:
    def __init__(self, client: MlflowClient, target: Target, artifacts: Artifacts) -> None:
        self._client = client
        self._artifacts = artifacts
        found = client.get_experiment_by_name(target.experiment)
        if found is None:
            found = client.get_experiment(client.create_experiment(target.experiment, target.artifacts))
        self._entity, self.id = found, found.experiment_id
        if found.lifecycle_stage == "deleted":
            client.restore_experiment(self.id)
        noted = found.tags.get(_CURSOR, "")
        # The store knows whether it was wiped; the home, whether the tag was edited or a rebuild asked for.
        self.mirrored = min(int(noted) if noted.isdecimal() else 0, target.mirrored)
        if not self.mirrored:
            client.set_experiment_tag(self.id, "mlflow.experimentKind", "custom_model_development")
            for name, view in VIEWS.items():
                client.set_experiment_tag(self.id, f"mlflow.sharedViewState.{name}", json.dumps(view))

    def acknowledge(self, event: int) -> None:
        self._client.set_experiment_tag(self.id, _CURSOR, str(event))

    def write(self, runs: Sequence[Run]) -> dict[str, RunInfo]:
        """Each proposal's run in MLflow."""
        found, store = self._existing(runs), self._client._tracking_client.store
        if not isinstance(store, SqlAlchemyStore):
            with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
                written = pool.map(lambda run: self._send(run, found.get(run.id)), runs)
                return {run.id: info for run, info in zip(runs, written, strict=True)}
        for run in runs:
            if run.id in found:
                self._send(run, found[run.id])
        if new := [run for run in runs if run.id not in found]:
            with tables.creating(store, self._entity, new) as infos:
                for run, info in zip(new, infos, strict=True):
                    self._upload(run, info)
                    found[run.id] = info
        return found

    def sweep(self) -> None:
        """A slow server may create a run long after the process that asked for it gave up."""
        for run in self._client.search_runs([self.id], "attributes.status = 'RUNNING'"):
            if (id := run.data.tags.get("proposal", "")).isdecimal():
                self._keep_one(find_run(self._client, self.id, id))

    def _send(self, run: Run, info: RunInfo | None) -> RunInfo:
        tags = run.tags
        if info is None:
            info, tags = self._client.create_run(self.id, run.start, tags).info, {}
        self._client.log_batch(
            info.run_id,
            [Metric(*measure) for measure in run.metrics],
            [Param(*item) for item in run.params.items()],
            [RunTag(*item) for item in tags.items()],
            synchronous=True,
        )
        self._upload(run, info)
        if (info.status, info.end_time) != (run.status, run.time):
            self._client.set_terminated(info.run_id, run.status, run.time)
        return info

    def _upload(self, run: Run, info: RunInfo) -> None:
        self._artifacts.put(info, run.files)
        if run.training_files and any(run.training_files.iterdir()):
            self._artifacts.put_folder(info, run.training_files, "train")

    def _existing(self, runs: Sequence[Run]) -> dict[str, RunInfo]:
        """Searched for by their starts, which the journal fixes. A search by tag reads every run's tags."""
        if not runs:
            return {}
        runs = sorted(runs, key=lambda run: run.start)
        span = f"attributes.start_time >= {runs[0].start} AND attributes.start_time <= {runs[-1].start}"
        near = self._client.search_runs([self.id], span, ViewType.ALL, len(runs) + _BYSTANDERS)
        if near.token and (half := len(runs) // 2):
            return self._existing(runs[:half]) | self._existing(runs[half:])
        found = defaultdict(list)
        for each in near:
            found[each.data.tags.get("proposal")].append(each.info)
        if near.token:
            found[runs[0].id] = find_run(self._client, self.id, runs[0].id)
        return {run.id: self._keep_one(_best_first(found[run.id])) for run in runs if found[run.id]}

    def _keep_one(self, runs: Sequence[RunInfo]) -> RunInfo:
        for extra in runs[1:]:
            if extra.lifecycle_stage == "active" and extra.status == "RUNNING":
                self._client.delete_run(extra.run_id)
        if runs[0].lifecycle_stage == "deleted":
            self._client.restore_run(runs[0].run_id)
        return runs[0]
