"""The mirror against kills, rivals, edits, and stores that vanish, fail or crawl."""

import contextlib
import os
import random
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from typing import get_args

import pytest

from governor.record.entries import Outcome, Proposal
from governor.record.mirror import follower
from governor.record.mirror.target import without_password, without_secrets_of
from governor.record.pages.history import last_event, waiting

FOLLOW = """
import sys
from pathlib import Path
from governor.policies.loader import load_policy
from governor.record.home import Home
from governor.record.mirror import Mirror
mirror = Mirror(Home(Path("home")), load_policy("policy.yaml"))
mirror.start()
print(mirror._child.pid, flush=True)
sys.stdin.read()
assert not {"mlflow", "numpy", "pandas"} & sys.modules.keys()
"""
SERVER = """
import os, sys, time
from mlflow.server import app, handlers
from werkzeug.serving import make_server
handlers.initialize_backend_stores("sqlite:///served.db", "sqlite:///served.db", os.path.abspath("artifacts"))
@app.before_request
def stall():
    while os.path.exists("stall"):
        time.sleep(0.05)
make_server("127.0.0.1", 0, app, threaded=True, fd=int(sys.argv[1])).serve_forever()
"""
AUDIT = """
import sys
def refuse(event, args):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print(args, file=open({log!r}, "a"))
        raise PermissionError(event)
sys.addaudithook(refuse)
open({log!r}, "a").close()
"""


def follow(record):
    """A program that opens a mirror and, when its input ends, leaves without closing it."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", FOLLOW], cwd=record.folder, text=True, **pipes)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def count_runs(record):
    with contextlib.closing(sqlite3.connect(record.store)) as store:
        return store.execute("SELECT count(*) FROM runs").fetchone()[0]


def test_kills_in_mid_write_leave_no_process_and_no_duplicate(record):
    moments = random.Random(0)
    for victim in ("child", "parent"):
        for _ in range(40):
            record.decide()
        before = count_runs(record)
        with follow(record) as parent:
            child = int(parent.stdout.readline())
            wait_until(lambda: count_runs(record) > before + 2)  # noqa: B023
            time.sleep(moments.uniform(0, 0.03))
            if victim == "child":
                os.kill(child, signal.SIGKILL)
            parent.kill()
        state = ["ps", "-o", "stat=", "-p", str(child)]
        wait_until(lambda: subprocess.run(state, capture_output=True).stdout.strip()[:1] in b"Z")  # noqa: B023
    record.flush()
    assert record.is_complete()
    assert len(record.client.search_model_versions()) == 1


def test_eight_processes_make_one_store_and_one_run_each(new_record):
    record = new_record()
    record.begin()
    for _ in range(10):
        record.decide()
    parents = [follow(record) for _ in range(8)]
    assert [(parent.communicate()[1], parent.returncode) for parent in parents] == [("", 0)] * 8
    assert record.is_complete()


def test_only_a_few_routine_events_wait_and_only_while_a_proposal_is_under_way(record):
    done, where = record.decide(), (record.home, record.mirror.target)
    assert not follower._can_wait(["proposed", "kept"], *where)
    record.journal.record(Proposal(**done.model_dump(include=set(Proposal.model_fields)) | {"id": "2"}))
    assert follower._can_wait(["proposed", "kept"], *where)
    assert not follower._can_wait(["kept", "champion"], *where)
    assert not follower._can_wait(["kept"] * 16, *where)
    record.flush()
    assert "1" in record.runs()


def test_the_verdict_of_a_sealed_test_never_waits(record):
    done, target, waits = record.decide(), record.mirror.target, set()
    record.journal.record(Proposal(**done.model_dump(include=set(Proposal.model_fields)) | {"id": "2"}))
    for outcome in get_args(Outcome):
        before = last_event(record.home, target.campaign)
        record.decide(outcome)
        if follower._can_wait(waiting(record.home, target.campaign, before, 16), record.home, target):
            waits.add(outcome)
    assert waits == {"kept", "discarded", "invalid"}


def test_a_store_deleted_in_use_is_built_again(record):
    record.decide()
    record.mirror.start()
    wait_until(lambda: record.mirror.target.mirrored == 4)
    shutil.rmtree(record.store.parent.rename(record.folder / "deleted"))
    record.decide()
    record.mirror.close()
    assert record.is_complete()


def test_a_rebuild_undoes_edits(record):
    record.decide()
    record.decide()
    record.flush()
    runs, client = record.runs(), record.client
    client.set_tag(runs["1"].info.run_id, "outcome", "accepted")
    client.delete_run(runs["2"].info.run_id)
    client.delete_registered_model_alias("trial", "champion")
    client.create_run(runs["1"].info.experiment_id, tags={"proposal": "1"})  # as a late server would
    record.mirror.rebuild()
    record.mirror.close()
    assert record.is_complete()
    assert record.runs()["1"].data.tags["outcome"] == "discarded"
    assert len(client.get_metric_history(runs["1"].info.run_id, "raw_gain")) == 1
    assert client.get_model_version_by_alias("trial", "champion").tags["proposal"] == "0"


def test_a_server_that_is_down_then_stalled_is_caught_up_later(record, empty_store, capfd):
    record.decide()
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        record.track(uri=f"http://ada:hunter2@{address}")
        record.flush()
        warning = capfd.readouterr().err
        assert "MLflow is behind" in warning
        assert "hunter2" not in warning + record.mirror.uri

        listener.listen()
        record.track(uri=f"http://{address}")
        shutil.copy(empty_store, record.folder / "served.db")
        (record.folder / "stall").touch()
        command = [sys.executable, "-c", SERVER, str(listener.fileno())]
        with subprocess.Popen(command, cwd=record.folder, pass_fds=[listener.fileno()]) as server:
            try:
                record.flush()
                assert "too slow" in capfd.readouterr().err
                (record.folder / "stall").unlink()
                assert record.client.get_experiment_by_name(record.mirror.experiment) is None
                record.decide()
                record.flush()
                assert record.is_complete()
                assert record.client.get_model_version_by_alias(record.mirror.experiment, "champion")
            finally:
                server.kill()


def test_the_mirror_contacts_nothing(record, monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(AUDIT.format(log=str(tmp_path / "contacts")))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    # MLflow keeps quiet by itself where it sees any of these.
    for name in os.environ.copy():
        if name.startswith(("MLFLOW_", "PYTEST_", "GITHUB_")) or name in ("CI", "DO_NOT_TRACK"):
            monkeypatch.delenv(name)
    record.decide()
    record.flush()
    monkeypatch.undo()
    assert record.is_complete()
    assert (tmp_path / "contacts").read_text() == ""


def test_no_process_starts_for_a_reader_or_when_tracking_is_off(record, monkeypatch):
    monkeypatch.delattr(subprocess, "Popen")
    record.mirror.close()
    record.track(enabled=False)
    record.mirror.start()
    record.flush()
    assert (record.mirror.uri, record.mirror.link("1")) == (None, None)


@pytest.mark.parametrize(
    "uri",
    ["postgresql://ada:hunter2@db/x", "mysql://ada:a b/@hunter2@db", "https://db/?a=1&password=hunter2"],
)
def test_a_password_is_never_shown(uri):
    assert "hunter2" not in without_password(uri)
    assert "db" in without_password(uri)
    assert without_secrets_of(uri, "no host 'Hunter2@db'") == "no host '***@db'"
