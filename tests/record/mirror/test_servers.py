"""The mirror against a real server and a real PostgreSQL, which are killed at the worst moments."""

import tarfile
import threading
import time
from pathlib import Path

import psycopg
import pytest
import requests

from governor.candidate import Candidate
from governor.errors import GovernorError
from tests.servers import PASSWORD, USER, assert_mirrored, mlflow_server, postgres

HOSTILE = "nul \0 é😀 %s '" + "long " * 3000
ODD_FILES = {"a#b.txt", "50%41.txt", "line\nbreak", "what?", "\udcff.bin", "odd-names.tar"}
REQUESTS = [
    "experiments/create",
    "runs/create",
    "runs/log-batch",
    "decision.json",
    "runs/update",
    "registered-models/create",
    "model-versions/create",
    "registered-models/alias",
]


@pytest.fixture(scope="module")
def database():
    with postgres() as database:
        yield database


@pytest.fixture(scope="module")
def server(database):
    with mlflow_server(database.create("mlflow")) as server:
        yield server


@pytest.fixture
def record(new_record, server, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    record = new_record()
    record.track(uri=server.uri)
    record.begin()
    yield record
    record.mirror.close()


def write(record):
    """What the mirror's process does, without the seconds that it takes to start."""
    from governor.record.mirror.writer import Writer

    writer = Writer(record.home, record.mirror.target, lambda size: None)
    while writer.advance():
        pass


def check(record):
    assert_mirrored(record.mirror.target.uri, record.mirror.experiment, record.journal)


def read_back(record, folder):
    """All that MLflow's client tells of each run, apart from the ids that a store chooses."""
    client, found = record.client, {}
    for run in client.search_runs([client.get_experiment_by_name(record.mirror.experiment).experiment_id]):
        id, info = run.data.tags["proposal"], dict(run.info)
        location = client.get_experiment(info.pop("experiment_id")).artifact_location
        assert info.pop("artifact_uri") == f"{location}/{info.pop('run_id')}/artifacts"
        (files := folder / id).mkdir(parents=True)
        client.download_artifacts(run.info.run_id, "", str(files))
        found[id] = {
            **info,
            "tags": run.data.tags,
            "params": run.data.params,
            "latest": {key: repr(value) for key, value in run.data.metrics.items()},
            "points": sorted(
                (key, point.step, point.timestamp, repr(point.value))
                for key in run.data.metrics
                for point in client.get_metric_history(run.info.run_id, key)
            ),
            "files": {path.relative_to(files): path.read_bytes() for path in files.rglob("*.*")},
        }
    return found


def save(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_rows_written_directly_read_back_as_the_clients_do_whatever_the_text(record, database, tmp_path):
    record.decide("invalid", output=HOSTILE, reason=HOSTILE)
    candidate = Candidate(objective={HOSTILE: HOSTILE, "a[0]": [1], "é" * 300: 1e-9})
    record.decide("accepted", candidate=candidate, change=HOSTILE, rationale=HOSTILE, proposer=HOSTILE)
    logged = {
        "params/note": HOSTILE,
        "tags/\udcff": HOSTILE,
        "metrics/loss": "5 1 0\n5 1 0\n6 inf 1\n7 -inf 1\n3 0.5 2\n3 0.25 2\n",
        "metrics/broken": "5 1 0\n6 nan 1\n6 nan 1\n",
        "artifacts/plots/loss.txt": "curves",
    }
    save(record.mirror.target.training_logs("2"), logged)
    record.crown("2", "accepted", str(save(tmp_path / "model", {"weights.txt": "two"})))
    write(record)
    served = read_back(record, tmp_path / "served")
    assert served["2"]["latest"]["train.broken"] == "nan"
    assert served["2"]["files"][Path("model/weights.txt")] == b"two"
    for number, uri in enumerate([database.create("direct"), "sqlite:///own.db"]):
        record.track(uri=uri)
        record.flush()
        check(record)
        assert read_back(record, tmp_path / str(number)) == served


def test_files_with_names_that_a_server_refuses_are_kept_in_an_archive(record, tmp_path):
    model = save(tmp_path / "model", dict.fromkeys([*ODD_FILES, "real/é 1.txt"], "kept"))
    (model / "link").symlink_to("real")
    record.crown(record.decide("accepted").id, "accepted", str(model))
    write(record)
    folder = Path(
        record.client.download_artifacts(record.runs()["1"].info.run_id, "model", str(tmp_path / "a"))
    )
    assert (folder / "link/é 1.txt").read_text() == "kept"
    with tarfile.open(folder / "odd-names.tar") as archive:
        assert {each.name: archive.extractfile(each).read() for each in archive} == dict.fromkeys(
            ODD_FILES, b"kept"
        )


def test_a_request_that_was_applied_but_never_answered_doubles_nothing(record, server):
    record.crown(record.decide("accepted").id, "accepted")
    record.decide("invalid")
    for request in REQUESTS:
        server.start(fatal=request)
        with pytest.raises(Exception, match=r"API request to .* failed"):
            write(record)
    server.start()
    write(record)
    check(record)


def test_an_old_proposal_decided_again_and_a_late_version_double_nothing(record, database):
    record.track(uri=database.uri("mlflow"))
    first = record.decide("pending")
    for _ in range(70):
        record.decide()
    write(record)
    record.journal.record(first.decided("accepted", "Approved."))
    record.decide()
    run = record.runs()["0"].info
    record.client.create_model_version(
        record.mirror.experiment, run.artifact_uri, run.run_id, {"proposal": "0"}
    )
    record.crown("0", "rollback")
    write(record)
    check(record)


def test_a_closing_command_waits_for_a_restart_of_server_and_database(record, server, database, capfd):
    record.mirror.start()
    while not record.mirror.target.mirrored:
        time.sleep(0.01)
    server.kill()
    database.kill()
    record.crown(record.decide("accepted").id, "accepted")
    (closing := threading.Thread(target=record.mirror.close)).start()
    for restart in (server.start, database.start):
        closing.join(1)
        restart()
    closing.join()
    assert "MLflow is behind" not in capfd.readouterr().err
    check(record)


def test_a_wrong_password_is_named_and_not_shown(record, server, database, monkeypatch, capfd):
    record.decide()
    server.start(login=True)
    try:
        user = {"username": "ada", "password": PASSWORD}  # not an administrator, who may do anything
        url = f"{server.uri}/api/2.0/mlflow/users/create"
        requests.post(url, json=user, auth=(USER, PASSWORD)).raise_for_status()
        monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "ada")
        monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORD)
        write(record)
        check(record)
        record.decide()
        monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", "hunter2")
        record.flush()
    finally:
        server.start()
    record.track(uri=database.uri("mlflow").replace(PASSWORD, "hunter2"))
    record.flush()
    warnings = capfd.readouterr().err
    assert "refused the login; check MLFLOW_TRACKING_USERNAME" in warnings
    assert "password authentication failed" in warnings
    assert "hunter2" not in warnings


def test_the_database_of_another_mlflow_is_not_migrated(record, database):
    from governor.record.mirror.store import ensure_tables

    record.track(uri=(uri := database.create("older")))
    with psycopg.connect(uri) as connection:
        connection.execute("CREATE TABLE alembic_version AS SELECT '451aebb31d03' AS version_num")
    with pytest.raises(GovernorError, match="another version of MLflow"):
        ensure_tables(record.home, record.mirror.target)
