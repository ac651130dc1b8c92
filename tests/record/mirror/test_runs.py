"""What MLflow shows of one campaign, which is mirrored once for all of these tests."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from governor.candidate import Candidate
from governor.record.entries import Forecast, Stake
from tests.docs.pages import blocks

LONG = "long " * 3000
ODD_KEYS = {"a[0]": 1, "a(0)": 2, "../up": 3, "a//b/": 4, "k" * 300: 5}
TRAINING = """
import mlflow
with mlflow.start_run():
    mlflow.log_param("epochs", 3)
    mlflow.set_tag("outcome", "accepted")
    for step in range(3):
        mlflow.log_metric("loss/train", 1 / (step + 1), step)
    mlflow.log_text("curves", "plots/loss.txt")
    mlflow.log_text("x" * 6_000_000, "checkpoint.txt")
"""


@pytest.fixture(scope="module")
def record(new_record):
    record = new_record()
    record.begin()
    for outcome in ("kept", "discarded", "rejected", "invalid", "exhausted"):
        record.decide(outcome)
    stake = Stake(champion="0", share=0.5, level=0.025, test="t test", exact=False, claim="model", seeds=0)
    record.decide("accepted", stake=stake)
    (model := record.folder / "model").mkdir()
    (model / "weights.txt").write_text("six")
    record.crown("6", "accepted", str(model))
    candidate = Candidate(objective={"prompt": LONG, **ODD_KEYS})
    record.decide(candidate=candidate, change=LONG, rationale=LONG + "the end")
    record.decide("kept", certified=False, proposer="override")
    record.crown("8", "override", certified=False)
    private = record.folder / "private"
    env = {"MLFLOW_TRACKING_URI": private.as_uri(), "MLFLOW_ALLOW_FILE_STORE": "true"}
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
    record.mirror.start()
    subprocess.run([sys.executable, "-c", TRAINING], env=env | quiet, cwd=record.folder, check=True)
    [artifacts] = private.glob("*/*/artifacts")
    (artifacts / "stolen").symlink_to(record.home.path / "secret")
    record.mirror.keep("9", private)
    record.decide()
    record.decide("rejected", proposer="promote", evidence=None, lead_gain=Forecast(gain=2, low=1, high=3))
    record.flush()
    record.crown("6", "rollback", str(model))
    record.flush()
    return record


def artifact(run, name):
    return Path(run.info.artifact_uri.removeprefix("file://"), name)


def test_every_outcome_is_a_top_level_run(record):
    runs = record.runs()
    for decision in record.journal.decisions():
        tags = runs[decision.id].data.tags
        assert (tags["outcome"], tags["reason"]) == (decision.outcome, decision.reason)
        assert (tags["loop"], tags["rank.cost"]) == ("objective", "holdout")
        assert "mlflow.parentRunId" not in tags
    assert runs["4"].info.status == "FAILED"


def test_a_run_shows_its_change_gains_and_evidence(record):
    run = record.runs()["6"]
    assert run.info.run_name == "#6 weight=7"
    assert run.data.params == {"objective.weight": "7"}
    wanted = {"raw_gain": 0.5, "corrected_gain": 0.25, "corrected_low": -0.1, "stake": 0.5}
    assert wanted.items() <= run.data.metrics.items()
    assert run.data.tags["mlflow.note.content"].startswith("**Accepted: Reason 6.**")
    assert "| row-7 | 3 | 1 |" in run.data.tags["mlflow.note.content"]
    assert "+objective.weight: 7" in artifact(run, "change.diff").read_text()


def test_a_failure_gets_no_gain(record):
    assert not {"raw_gain", "corrected_gain", "score"} & record.runs()["4"].data.metrics.keys()


def test_a_long_value_says_where_all_of_it_is(record):
    run = record.runs()["7"]
    for text in (run.data.params["objective.prompt"], run.data.tags["change"]):
        assert artifact(run, text.removesuffix(")").split()[-1]).read_text() == LONG
    assert run.info.run_name.endswith("…")
    assert "page.md" in run.data.tags["mlflow.note.content"]
    assert "the end" in artifact(run, "page.md").read_text()


def test_keys_that_mlflow_refuses_stay_apart(record):
    assert set(record.runs()["7"].data.params.values()) >= {str(value) for value in ODD_KEYS.values()}


def test_an_override_is_marked_everywhere(record):
    run = record.runs()["8"]
    [version] = record.client.search_model_versions(f"run_id = '{run.info.run_id}'")
    assert (run.data.tags["uncertified"], version.tags["certified"]) == ("true", "false")
    for text in (run.info.run_name, run.data.tags["mlflow.note.content"], version.description):
        assert "not certified" in text.lower()
    assert "override, not certified" in record.runs()["0"].data.tags["mlflow.note.content"]


def test_deployment_loads_the_champion_that_a_rollback_restored(record, tmp_path, monkeypatch):
    import mlflow

    assert [v.tags["proposal"] for v in record.client.search_model_versions()] == ["8", "6", "0"]
    (manual,) = blocks("review.md#loading-the-champion")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    try:
        folder = manual.run(tracking_uri=record.mirror.uri, experiment="trial")["folder"]
    finally:
        mlflow.set_tracking_uri(None)
    assert Path(folder, "weights.txt").read_text() == "six"
    assert json.loads(Path(folder, "governor/candidate.json").read_text())["objective"] == {"weight": 7}


def test_what_training_logged_is_filed_apart_from_the_verdict(record):
    run = record.runs()["9"]
    history = record.client.get_metric_history(run.info.run_id, "train.loss/train")
    assert sorted((point.step, point.value) for point in history) == [(0, 1), (1, 1 / 2), (2, 1 / 3)]
    assert run.data.params["train.epochs"] == "3"
    assert (run.data.tags["outcome"], run.data.tags["train.outcome"]) == ("discarded", "accepted")
    assert artifact(run, "train/plots/loss.txt").read_text() == "curves"


def test_a_link_or_a_huge_file_from_training_is_not_filed(record):
    folder = artifact(record.runs()["9"], "train")
    assert {path.name for path in folder.iterdir()} == {"plots", "left-out.txt"}
    assert "checkpoint.txt" in (folder / "left-out.txt").read_text()


def test_a_replaced_champion_no_longer_says_that_it_reigns(record):
    notes = {id: run.data.tags["mlflow.note.content"] for id, run in record.runs().items()}
    assert "was replaced" in notes["8"]
    assert "is the champion now" in notes["6"]


def test_a_promotion_has_a_corrected_gain_for_the_list(record):
    assert record.runs()["10"].data.metrics["corrected_gain"] == 2


def test_sealed_figures_arrive_with_unseal(record):
    assert "sealed." not in str([run.data.metrics for run in record.runs().values()])
    tests = {"6": [{"check": "cost", "passed": True, "gain": 0.4321, "p_value": 0.001}]}
    record.journal.append(
        "unsealed", gain=0.4, low=0.1, high=0.7, error_rate=0.02, tests=tests, champion="6", who="reviewer"
    )
    record.flush()
    runs = record.runs()
    assert runs["6"].data.metrics["sealed.cost.gain"] == 0.4321
    assert "0.4321" in runs["6"].data.tags["mlflow.note.content"]
    assert runs["0"].data.metrics["sealed.gain"] == 0.4
