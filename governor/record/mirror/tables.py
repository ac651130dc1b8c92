"""New runs written straight to a SQL store, many in a transaction. MLflow's client takes ten times longer.

The rows are those that its client would write, which a test checks.
"""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from mlflow.entities import Experiment, RunInfo
from mlflow.store.tracking.dbmodels.models import SqlLatestMetric, SqlMetric, SqlParam, SqlRun, SqlTag
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from sqlalchemy import bindparam

from governor.record.mirror.runs import Run

_SOURCE = {"source_type": "UNKNOWN", "source_name": "", "entry_point_name": "", "source_version": ""}


@contextmanager
def creating(store: SqlAlchemyStore, experiment: Experiment, runs: Sequence[Run]) -> Iterator[list[RunInfo]]:
    """The runs stand as running until the block ends, so that a finished run has its artifacts."""
    infos = [_info(experiment, run) for run in runs]
    rows: dict[Any, list[dict[str, Any]]] = {
        model: [] for model in (SqlRun, SqlTag, SqlParam, SqlMetric, SqlLatestMetric)
    }
    for run, info in zip(runs, infos, strict=True):
        for model, row in _rows(store, run, info):
            rows[model].append({"run_uuid": info.run_id, **row})
    with store.engine.begin() as connection:
        for model, values in rows.items():
            if values:
                connection.execute(model.__table__.insert(), values)
    yield infos
    ends = [
        {"id": info.run_id, "status": run.status, "end_time": run.time}
        for run, info in zip(runs, infos, strict=True)
    ]
    with store.engine.begin() as connection:
        connection.execute(SqlRun.__table__.update().where(SqlRun.run_uuid == bindparam("id")), ends)


def _info(experiment: Experiment, run: Run) -> RunInfo:
    # Ids that rise with time land at the ends of the indexes. Random ones would each touch another page.
    id = f"{run.start:012x}{secrets.token_hex(10)}"
    location = f"{experiment.artifact_location.rstrip('/')}/{id}/artifacts"
    return RunInfo(id, experiment.experiment_id, "unknown", "RUNNING", run.start, None, "active", location)


def _rows(store: SqlAlchemyStore, run: Run, info: RunInfo) -> Iterator[tuple[Any, dict[str, Any]]]:
    names = ("user_id", "status", "start_time", "lifecycle_stage", "artifact_uri")
    own = {"name": run.tags["mlflow.runName"], "experiment_id": int(info.experiment_id)}
    yield SqlRun, own | _SOURCE | {name: getattr(info, name) for name in names}
    for model, pairs in ((SqlTag, run.tags), (SqlParam, run.params)):
        for key, value in pairs.items():
            yield model, {"key": key, "value": value}
    points = set()
    for key, number, time, step in run.metrics:
        is_nan, number = store.sanitize_metric_value(number)
        points.add((step, time, float(number), is_nan, key))
    latest = {}
    for step, time, number, is_nan, key in sorted(points):
        latest[key] = {"key": key, "value": number, "timestamp": time, "step": step, "is_nan": is_nan}
        yield SqlMetric, latest[key]
    for row in latest.values():
        yield SqlLatestMetric, row
