"""A courier and its worker in one process. tests/cluster puts Ray and separate file systems between them."""

import os
import pickle
import threading
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

from governor import Candidate
from governor.errors import GovernorError, RunError
from governor.runner.remote import pieces
from governor.runner.remote.cargo import Cargo
from governor.runner.remote.courier import Courier
from governor.runner.remote.depot import WRITTEN, Depot
from governor.runner.remote.worker import Worker
from governor.runner.store import Store
from tests.checkers.test_supervision import Project
from tests.runner.kit import ITEMS, START


class Wire:
    """Keeps all that goes to the worker."""

    def __init__(self, worker):
        self.worker, self.sent = worker, b""

    def __getattr__(self, name):
        return partial(self.call, name)

    def call(self, name, *arguments):
        self.sent += (message := pickle.dumps(arguments))
        return getattr(self.worker, name)(*pickle.loads(message))


@pytest.fixture
def connect(tmp_path, monkeypatch):
    workers = []

    def connect(evaluator, shared_disk=False):
        if not shared_disk:
            monkeypatch.setattr(Depot, "_has", lambda *_: False)
        workers.append(Worker(Depot(tmp_path / "depots", "run"), os.environ))
        cargo, wire = Cargo(evaluator.models.policy, evaluator.store), Wire(workers[-1])
        evaluator.executor = Courier(wire, cargo, threading.Lock())
        return wire

    yield connect
    for worker in workers:
        worker.leave()
    assert not list((tmp_path / "depots").glob("*"))


@pytest.fixture
def supervised(tmp_path, connect):
    with Project(tmp_path / "project").gate(retries=1) as gate:
        gate.ready()
        connect(gate.evaluator)
        yield gate


def trained(kit, connect, seeds=(1,), **options):
    evaluator = kit.evaluator()
    wire = connect(evaluator, **options)
    for seed in seeds:
        assert list(evaluator.score(START, seed, "judge", ITEMS, secret=False)) == [12, 24, 36]
    return evaluator.models.log(START, seeds[-1]), wire.sent


def test_any_tree_arrives_whole_in_bounded_messages(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "MESSAGE_BYTES", 10_000)
    (source := tmp_path / "source" / "hollow").mkdir(parents=True)
    source = source.parent
    contents = {"empty": b"", "large": os.urandom(95_000), os.fsdecode(b"odd\xff name"): b"x"}
    for name, content in contents.items():
        (source / name).write_bytes(content)
    (source / "large").chmod(0o555)
    (source / "link").symlink_to("large")
    for message in pieces.messages(pieces.tree(source)):
        assert sum(len(content) for *_, content in message) < 20_000
        pieces.assemble(copy := tmp_path / "copy", message)
    assert {name: (copy / name).read_bytes() for name in contents} == contents
    assert (str((copy / "link").readlink()), (copy / "hollow").is_dir()) == ("large", True)
    assert [(copy / name).stat().st_mode & 0o111 for name in ("large", "empty")] == [0o111, 0]


@pytest.mark.usefixtures("sandbox")
def test_data_in_and_beside_the_project_is_sent_once_and_read_from_the_copy(kit, connect):
    kit.write("data/a.txt", "inside-rows")
    kit.write("../corpus/b.txt", "beside-rows")
    kit.write("../elsewhere/c.txt", "linked-rows")
    (kit.folder / "data" / "more").symlink_to(kit.root / "elsewhere")
    (kit.root / "elsewhere" / "loop").symlink_to(kit.root / "elsewhere")
    kit.keys["train"]["data"] = ["data", "../corpus"]
    kit.before(
        "train",
        """
        for name in ("data/a.txt", "../corpus/b.txt", "data/more/c.txt"):
            print(open(name).read(), "depots" in os.path.realpath(name), os.access(name, os.R_OK))
        """,
    )
    log, sent = trained(kit, connect, seeds=(1, 2))
    assert log == "inside-rows True True\nbeside-rows True True\nlinked-rows True True\n"
    assert [sent.count(rows) for rows in (b"inside-rows", b"beside-rows", b"def train")] == [1, 1, 1]


def test_data_that_the_node_has_already_is_not_sent(kit, connect):
    kit.write("a.txt", "inside-rows")
    kit.keys["train"]["data"] = ["a.txt"]
    kit.before("train", "print(open('a.txt').read())")
    log, sent = trained(kit, connect, shared_disk=True)
    assert (log, b"inside-rows" in sent) == ("inside-rows\n", False)


def test_nothing_of_a_checker_s_is_sent(kit, connect):
    holdout = ITEMS.assign(note="hush-row").to_csv(index=False)
    (kit.folder / "holdout.csv").unlink()
    kit.checker["data"] = "../tables/holdout.csv"
    for name in ("../tables/holdout.csv", "copy.csv", "bulk/copy.csv"):
        kit.write(name, holdout)
    for number in range(500):
        kit.write(f"bulk/{number}.txt", "bulk-row")
    (kit.folder / "bulk" / "holdout").symlink_to(kit.root / "tables" / "holdout.csv")
    (kit.folder / "bulk" / "home").symlink_to(kit.home)
    kit.write("../home/secret", "hush-home")
    kit.write("../tables/train-1.txt", "training-row")
    kit.write("../tables/everything.txt", "hush-undeclared")
    for name in ("answers.txt", "../answers/key.txt", "scored/log.txt"):
        kit.write(name, "hush-scorer")
    kit.keys["train"]["data"] = ["../tables/train-*.txt"]
    kit.checker["score"] |= {"files": ["answers.txt", "../answers"], "writable": ["scored"]}
    _, sent = trained(kit, connect)
    assert (sent.count(b"bulk-row"), sent.count(b"training-row")) == (500, 1)
    assert b"hush-" not in sent


@pytest.mark.parametrize("folder", ["tables", "../tables"])
def test_training_data_is_sent_from_a_folder_that_a_holdout_s_glob_hides(kit, connect, folder):
    (kit.folder / "holdout.csv").unlink()
    kit.write(f"{folder}/holdout-1.csv", ITEMS.assign(note="hush-row").to_csv(index=False))
    kit.write(f"{folder}/train.txt", "training-row")
    kit.write(f"{folder}/more/a.txt", "further-row")
    kit.write("../tables/everything.txt", "hush-undeclared")
    for name in ("holdout-1.csv", kit.root / "tables" / "everything.txt"):
        (link := kit.folder / folder / "more" / Path(name).name).symlink_to(link.parents[1] / name)
    kit.checker["data"] = f"{folder}/holdout-*.csv"
    kit.keys["train"]["data"] = [f"{folder}/train*.txt", f"{folder}/more"]
    kit.before("train", f"print(open('{folder}/train.txt').read(), open('{folder}/more/a.txt').read())")
    (here := kit.evaluator()).train(START, 2)
    log, sent = trained(kit, connect)
    assert log == here.models.log(START, 2) == "training-row further-row\n"
    assert [sent.count(rows) for rows in (b"training-row", b"further-row", b"hush-row")] == [1, 1, 0]
    assert folder == "tables" or b"hush-" not in sent


def test_what_training_may_write_stays_on_the_node(kit, connect, monkeypatch):
    kit.keys["train"]["writable"] = ["logs", "../runs"]
    kit.before("train", "for name in ('logs', '../runs'): Path(name, 'note').write_text('kept')")
    evaluator = kit.evaluator()
    (kit.folder / "logs").rmdir()  # as on another machine
    connect(evaluator)
    evaluator.train(START, 1)
    outlets = kit.root / "user" / WRITTEN / kit.root.relative_to("/")
    assert [(outlets / name / "note").read_text() for name in ("project/logs", "runs")] == ["kept"] * 2


def test_data_with_an_absolute_path_must_be_on_the_node(kit, connect):
    kit.keys["train"]["data"] = [str(kit.write("../far.txt", "rows"))]
    with pytest.raises(GovernorError, match=r"lacks the training data .*far\.txt") as caught:
        trained(kit, connect)
    assert not isinstance(caught.value, RunError)  # no verdict on the candidate


def test_a_crash_is_the_candidate_s_and_no_model_stays_on_the_node(kit, connect, tmp_path):
    trained(kit, connect)
    kit.before("train", "(model / 'w').touch(); print('so far'); sys.exit('no good')")
    with pytest.raises(RunError, match="no good") as caught:
        trained(kit, connect)
    assert "so far" in caught.value.output
    assert not list((tmp_path / "depots").rglob("w"))


def test_a_depot_lasts_until_its_last_worker_leaves(tmp_path):
    (tmp_path / "depots" / "of-a-killed-run").mkdir(parents=True)
    first, second = (Depot(tmp_path / "depots", "run") for _ in range(2))
    first.leave()
    assert [path.name for path in (tmp_path / "depots").iterdir()] == ["run"]
    second.leave()
    assert not list((tmp_path / "depots").iterdir())


@pytest.mark.parametrize(
    ("plan", "skill"),
    [
        ("patient", "84"),
        ("hump; echo 1 > $model/skill", "84"),
        ("report 0 20; report 1 30; echo 40 > $model/skill", "40"),
        ("if [ $(basename $box) = 0 ]; then report 0 90; exit 1; fi; report 0 20; report 1 30", "30"),
    ],
)
def test_a_supervised_run_is_followed_stopped_and_kept_as_it_is_here(supervised, plan, skill):
    steps, candidate = supervised.evaluator, Candidate(objective={"plan": plan})
    steps.train(candidate, 1)
    assert (steps.models.path(candidate, 1) / "skill").read_text().strip() == skill
    assert "reached 12" not in steps.models.log(candidate, 1)


def test_a_supervised_run_that_starts_again_on_another_worker_is_judged_afresh(supervised, connect, tmp_path):
    steps, first = supervised.evaluator, supervised.evaluator.executor
    connect(steps)
    second = steps.executor

    def run(job, inputs, outputs):
        lost = Candidate(objective={"plan": "report 0 90; report 1 91"})
        first.run(job.model_copy(update={"candidate": lost}), inputs, Store(tmp_path / "lost"))
        return second.run(job, inputs, outputs)

    steps.executor = SimpleNamespace(run=run)
    steps.train(candidate := Candidate(objective={"plan": "report 0 20; report 1 30"}), 1)
    assert (steps.models.path(candidate, 1) / "skill").read_text() == "30\n"


def test_a_bad_report_ends_a_supervised_run(supervised):
    with pytest.raises(RunError, match="step 0 does not come after step 1"):
        supervised.evaluator.train(Candidate(objective={"plan": "report 1 20; report 0 20; sleep 600"}), 1)
