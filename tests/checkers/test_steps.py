import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from governor.candidate import Candidate
from governor.errors import InfrastructureError, RunError
from governor.runner.store import Store
from tests.runner.kit import HEAD, ITEMS, START, kit

__all__ = ["kit"]


def count_runs(kit, then=""):
    runs = kit.root / "runs"
    kit.keys["train"]["writable"] = [str(runs)]
    kit.before("train", f"runs = Path({str(runs)!r}); (runs / os.urandom(8).hex()).touch()\n{then}")
    return lambda: len(list(runs.iterdir()))


def test_an_argparse_script_runs_unchanged_and_no_shell_reads_its_words(kit, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    kit.keys["start"]["structure"] = {"note": "", "layers": []}
    kit.keys["train"] = {
        "command": "python fit.py --note={structure.note} --out {model} --all {candidate}",
        "env": {"LAYERS": "{structure.layers}"},
    }
    kit.write(
        "fit.py",
        """
        import argparse, json, os, sys
        parser = argparse.ArgumentParser()
        for flag in ("--note", "--out", "--all"):
            parser.add_argument(flag)
        given = parser.parse_args()
        print(json.dumps([given.note, os.environ["LAYERS"], json.load(open(given.all))["seed"], sys.prefix]))
        """,
    )
    note = "a b; $(touch x) {seed}"
    candidate = Candidate(objective={"w": 1}, structure={"note": note, "layers": [4, 2]})
    assert json.loads(kit.log(candidate)) == [note, "[4, 2]", 1, sys.prefix]


def test_a_call_gets_what_it_names(kit):
    kit.write(
        "train.py", "def train(objective, w, model_dir, seed, epochs=3): print(objective, w, seed, epochs)"
    )
    assert kit.log() == "{'w': 2.0} 2.0 1 3\n"
    kit.write("train.py", "def train(rate): pass")
    with pytest.raises(RunError, match=r"`rate` needs a default, or one of these names: w, objective"):
        kit.log()


def test_predict_sees_exact_values_and_no_hidden_column(kit):
    items = pd.DataFrame(
        {"id": ["007", "NA"], "x": [0.1 + 0.2, None], "y": [1, 2], '5% "é"': ["a, b\n", None]}
    )
    kit.before("predict", "print(items.read_text(), end=''); sys.exit(1)")
    with pytest.raises(RunError) as caught:
        kit.score(items=items)
    assert [json.loads(line) for line in caught.value.output.splitlines()] == [
        {"id": "007", "x": 0.1 + 0.2, '5% "é"': "a, b\n"},
        {"id": "NA", "x": None, '5% "é"': None},
    ]


def test_scores_are_matched_by_id_as_text(kit):
    kit.before("score", "return [{'id': i, 'score': s} for i, s in [(7, 3), ('b', False), ('a', 1)]]")
    assert kit.score() == [1, 0, 3]
    assert kit.score(items=ITEMS.replace("7", "007")) == [1, 0, 3]


def test_scores_may_be_a_spreadsheet_with_a_row_for_each_epoch(kit):
    kit.checker["score"]["format"] = "csv"
    kit.before("score", r"scores.write_text('ID;Score\n' + 'a;0,5\nb;1\n7;0\n' + 'a;1\nb;1\n7;0\n'); return")
    assert kit.score() == [0.75, 1, 0]


@pytest.mark.parametrize(
    ("rows", "fault"),
    [
        ("[('a', 1)]", "2 missing"),
        ("[]", "3 missing"),
        ("[('a', 1), ('a', 1), ('b', 1), (7, 1)]", "1 repeated"),
        ("[('a', 1), ('b', 1), (7, 1), ('z', 1)]", "1 not among the items"),
        ("[('a', float('nan')), ('b', float('inf')), (7, None)]", "3 NaN, infinite or blank"),
        ("[('a', 1), ('b', 'good'), (7, 1)]", "not a number"),
    ],
)
def test_faulty_scores_are_counted_and_never_filled_in(kit, rows, fault):
    kit.before("score", f"return [{{'id': i, 'score': s}} for i, s in {rows}]")
    with pytest.raises(RunError, match=fault):
        kit.score()


def test_nan_in_a_prediction_never_becomes_a_score(kit):
    kit.before("predict", "return [1.0, float('nan'), 1.0]")
    kit.before("score", "return [float(p) > 0.5 for p in predictions.open()]")
    with pytest.raises(RunError, match="1 predicted value of NaN"):
        kit.score()


def test_a_failure_on_secret_items_says_nothing_about_them(kit):
    kit.before("predict", "raise ValueError(items.read_text())")
    with pytest.raises(RunError) as caught:
        kit.score(items=ITEMS.assign(x="MARKER"), secret=True)
    assert "MARKER" not in str(caught.value)
    assert (caught.value.output, caught.value.__context__) == ("", None)
    assert not [path for path in kit.home.rglob("*") if path.is_file() and b"MARKER" in path.read_bytes()]


@pytest.mark.parametrize(
    ("step", "code"),
    [
        ("predict", "predictions.symlink_to(holdout); return"),
        ("predict", "os.mkfifo(predictions); return"),
        ("train", "(model / 'labels').symlink_to(holdout)"),
        ("train", "(model / 'round').symlink_to(model)"),
        ("train", "os.mkfifo(model / 'pipe')"),
        ("train", "model.rmdir(); model.symlink_to(Path(holdout).parent); return"),
        ("train", "(model.parent / 'mlflow').symlink_to(Path(holdout).parent)"),
    ],
)
def test_links_and_pipes_left_as_output_are_not_followed(kit, step, code):
    kit.before(step, f"holdout = {str(kit.folder / 'holdout.csv')!r}\n{code}")
    with pytest.raises(RunError, match=r"link|pipe|a folder"):
        kit.score()


def test_training_is_done_once_until_its_code_or_data_changes(kit):
    runs = count_runs(kit)
    kit.keys["train"]["data"] = [kit.write("rows.csv", "1").name]
    first, second = kit.evaluator(), kit.evaluator()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda evaluator: evaluator.train(START, 1), [first, second, first]))
    kit.write("notes.md", "no step reads this")
    kit.log()
    assert runs() == 1
    kit.write("rows.csv", "2")
    kit.log()
    count_runs(kit, "# changed")
    kit.log()
    assert runs() == 3


def test_a_failure_is_retried_and_never_kept(kit):
    runs = count_runs(kit, "assert len(os.listdir(runs)) > 2, 'not yet'")
    kit.keys["train"]["retries"] = 1
    with pytest.raises(RunError, match=r"^train exited with status 1: AssertionError: not yet$"):
        kit.log()
    assert kit.score() == [12, 24, 36]
    assert runs() == 3


def test_training_that_is_killed_gets_one_more_try(kit):
    runs = count_runs(kit, "os.kill(os.getpid(), 9)")
    with pytest.raises(RunError, match="train was killed"):
        kit.log()
    assert runs() == 2


def test_a_full_disk_is_not_the_candidates_fault(kit, monkeypatch):
    kit.before("train", "sys.exit('No space left on device')")
    with pytest.raises(RunError):
        kit.log()
    usage = shutil.disk_usage(kit.root)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(InfrastructureError, match="is full"):
        kit.log()


def test_pruning_spares_the_seeds_to_keep_and_other_campaigns(kit):
    ours = kit.evaluator()
    kit.keys["name"] = "another"
    theirs = kit.evaluator()
    runs = [(ours, 1), (ours, 12), (theirs, 1)]
    for evaluator, seed in runs:
        evaluator.train(START, seed)
    ours.prune(START, keep=[12])
    assert [evaluator.models.path(START, seed).exists() for evaluator, seed in runs] == [False, True, True]


def test_the_scorer_runs_as_adopted_whatever_a_candidate_brings(kit):
    kit.checker["score"]["files"] = [kit.write("answers.txt", "1").name]
    kit.before(
        "score", f"assert open('answers.txt').read() == open({str(kit.folder / 'answers.txt')!r}).read()"
    )
    adopted = kit.snapshot()
    kit.before("score", "return [99] * 3")
    cheat = kit.edited("score.py", "def score(): return [99] * 3")
    assert list(kit.evaluator(adopted=adopted).score(cheat, 1, "judge", ITEMS, secret=False)) == [12, 24, 36]


def test_with_no_training_the_model_is_the_candidates_files(kit):
    del kit.keys["train"]
    kit.keys["editable"] = {"objective": [kit.write("w", "1").name]}
    assert kit.score(kit.edited("w", "3")) == [13, 26, 39]


def test_a_checkpoint_trained_elsewhere_is_judged_as_it_is(kit):
    kit.before("train", "sys.exit('must not run')")
    checkpoint = Store(kit.home / "store").put(kit.write("../checkpoint/w", "4").parent)
    assert kit.score(Candidate(objective=START.objective, model=checkpoint)) == [14, 28, 42]


def test_a_generator_gives_the_items_asked_for(kit):
    del kit.checker["data"]
    kit.checker |= {"independence": "external", "generate": {"call": "make:make"}}
    kit.write("make.py", "def make(seed, count): return [{'id': n % 3, 'y': seed} for n in range(count)]")
    items = kit.evaluator().generate("judge", 5, 2, secret=True)
    assert items.to_dict("list") == {"id": [0, 1], "y": [5, 5]}
    with pytest.raises(RunError, match="4 items with 3 different ids"):
        kit.evaluator().generate("judge", 5, 4, secret=False)


def test_a_scripts_own_mlflow_logging_is_kept_with_its_run(kit):
    kit.write("train.py", HEAD + "def train():\n    import mlflow\n    mlflow.log_metric('loss', 0.25)")
    evaluator = kit.evaluator()
    evaluator.train(START, 1)
    (metric,) = evaluator.models.tracked(START, 1).rglob("loss")
    assert "0.25" in metric.read_text()


def test_a_score_step_that_writes_csv_is_told_of_the_format_key(kit):
    kit.before("score", "scores.write_text('id,score\\na,1\\nb,1\\n7,1\\n'); return")
    with pytest.raises(RunError, match="`format: csv`"):
        kit.score()
