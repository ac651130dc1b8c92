import json
import shutil
from pathlib import Path

import pytest

from governor.candidate import Candidate
from governor.policies.loader import load_policy
from governor.record.entries import Decision, Evidence, Forecast, ItemChange, Stage
from governor.record.home import Home
from governor.record.journal import Journal
from governor.record.mirror import Mirror

START = Candidate(objective={"weight": 1})


class Record:
    """A journal written as the gate writes one, and what MLflow shows of it."""

    def __init__(self, folder):
        self.folder = folder
        self.home = Home(folder / "home")
        self.journal = Journal(self.home.database, "trial")
        self.store = self.home.path / "mlflow" / "mlflow.db"
        self.track()

    def track(self, **tracking):
        checkers = {"cost": {"independence": "holdout", "data": "rows.csv", "goal": "minimize"}}
        policy = {"name": "trial", "checkers": checkers, "governor": {"judge": "cost"}, "tracking": tracking}
        (self.folder / "policy.yaml").write_text(json.dumps(policy))
        self.mirror = Mirror(self.home, load_policy(self.folder / "policy.yaml"))

    def begin(self):
        start = START.model_dump()
        self.journal.append("started", candidate=start, alpha=0.05, guard_budget=9)
        self.crown("0", "start")

    def decide(self, outcome="discarded", **fields):
        id = str(self.journal.next_id())
        evidence = Evidence(
            items=100,
            attempts=int(id),
            score=2,
            raw_gain=0.5,
            standard_error=None,
            worst_case=None,
            reported_gain=0.5,
            corrected=Forecast(gain=0.25, low=-0.1, high=0.6),
            over_start=0.75,
            better=[ItemChange(id="row-7", old=3, new=1)],
        )
        usual = {
            "id": id,
            "candidate": Candidate(objective={"weight": int(id) + 1}),
            "parent": "0",
            "base": START,
            "change": f"weight={int(id) + 1}",
            "loop": "objective",
            "judge": "cost",
            "goal": "minimize",
            "proposer": "tpe",
            "reason": f"Reason {id}.",
            "evidence": None if outcome == "invalid" else evidence,
            "stages": [Stage(name="open", passed=True, note="")],
            "checkers": {"cost": "holdout"},
        }
        self.journal.append("proposed", id=id)
        self.journal.record(decision := Decision(outcome=outcome, **usual | fields))
        return decision

    def crown(self, id, how, model=None, certified=True):
        candidate = START if id == "0" else self.journal.entry(id).candidate
        self.journal.append(
            "champion", id=id, candidate=candidate.model_dump(), model=model, how=how, certified=certified
        )

    def flush(self):
        self.mirror.wake()
        self.mirror.close()

    @property
    def client(self):
        from mlflow import MlflowClient

        return MlflowClient(self.mirror.target.uri, self.mirror.target.uri)

    def runs(self):
        """By proposal, having checked that none is there twice."""
        experiment = self.client.get_experiment_by_name(self.mirror.experiment)
        runs = self.client.search_runs([experiment.experiment_id])
        found = {run.data.tags["proposal"]: run for run in runs}
        assert len(found) == len(runs)
        return found

    def is_complete(self):
        statuses = {id: run.info.status for id, run in self.runs().items()}
        return statuses == {str(id): "FINISHED" for id in range(self.journal.next_id())}


@pytest.fixture(scope="session", autouse=True)
def _quiet_mlflow():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        patch.setenv("MLFLOW_MODEL_CATALOG_URI", "")
        yield


@pytest.fixture(scope="session")
def new_record(tmp_path_factory):
    return lambda: Record(tmp_path_factory.mktemp("record"))


@pytest.fixture(scope="session")
def empty_store(new_record) -> Path:
    record = new_record()
    record.track(uri="sqlite:///empty.db")
    record.journal.append("paused", who="", why="")
    record.flush()
    return record.folder / "empty.db"


@pytest.fixture
def record(new_record, empty_store):
    record = new_record()
    record.store.parent.mkdir()
    shutil.copy(empty_store, record.store)
    record.begin()
    yield record
    record.mirror.close()
