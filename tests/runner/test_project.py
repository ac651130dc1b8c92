import itertools
import shutil
import sys

import pytest

from governor.errors import PolicyError
from governor.runner.code import LARGE_FILE
from governor.runner.pinned import pinned_code
from governor.runner.project import LARGE_FOLDER, Snapshot, snapshot
from governor.runner.store import Store

STEPS = {"train.py", "predict.py", "score.py"}


def test_a_snapshot_leaves_out_checker_data_and_clutter(kit):
    kit.write("copy.txt", (kit.folder / "holdout.csv").read_text())
    (kit.folder / "alias.csv").symlink_to("holdout.csv")
    for name in (".git/HEAD", "env/pyvenv.cfg", "__pycache__/x.pyc", "policy.yaml.home", "state/secret"):
        kit.write(name, "x")
    kit.home = kit.folder / "state"
    taken = kit.snapshot()
    assert taken.files.keys() == {*STEPS, "policy.yaml"}
    assert taken.links.keys() == {"env"}
    assert Snapshot.model_validate_json(taken.model_dump_json()) == taken


def test_large_paths_and_training_data_are_linked(kit):
    kit.keys["train"]["data"] = ["rows.csv", "tables"]
    kit.checker["data"] = "tables/test.csv"
    for name in (
        "rows.csv",
        "tables/train.csv",
        "tables/test.csv",
        *(f"images/{n}" for n in range(LARGE_FOLDER)),
    ):
        kit.write(name, name)
    kit.write("weights.bin", "x" * (LARGE_FILE + 1))
    assert kit.snapshot().links.keys() == {"rows.csv", "tables/train.csv", "images", "weights.bin"}


def test_a_project_may_lie_inside_the_home(kit, sandbox):
    kit.home = kit.root
    assert kit.score() == [12, 24, 36]


def test_pinned_code_follows_commands_and_imports(kit):
    kit.keys["train"] = {"command": "bash run.sh --config=conf/a.yaml {model}", "data": ["rows.csv"]}
    kit.checker["score"]["files"] = ["answers"]
    kit.write("run.sh", "python -m tools.fit rows.csv")
    kit.write("tools/fit.py", "from . import losses\nimport numpy")
    kit.write("tools/losses.py", "def f():\n    from shared.maths import square")
    for name in ("conf/a.yaml", "src/shared/maths.py", "answers/key.txt", "rows.csv", "unused.py"):
        kit.write(name, "")
    assert pinned_code(kit.policy()).keys() == STEPS - {"train.py"} | {
        *(
            "run.sh",
            "conf/a.yaml",
            "tools/fit.py",
            "tools/losses.py",
            "src/shared/maths.py",
            "answers/key.txt",
        )
    }


def test_a_small_file_that_code_names_is_pinned_unless_a_step_writes_it(kit):
    kit.keys["train"]["writable"] = ["out"]
    names = ("settings.json", "words.txt", "run.log", "out/count.txt", "model.json")
    for name in names:
        kit.write(name, "1")
    kit.write(
        "train.py", "open({!r}); WORDS = {!r}; open({!r}); open({!r}); join(model, {!r})".format(*names)
    )
    assert pinned_code(kit.policy()).keys() == {*STEPS, "settings.json", "words.txt"}


def test_a_scorer_outside_the_project_is_pinned_with_its_helpers(kit, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    for name, text in {"judge.py": "import costs; open('log.txt')", "costs.py": "", "log.txt": ""}.items():
        (elsewhere / name).write_text(text)
    kit.checker["score"] = {"command": f"python {elsewhere}/judge.py {{items}} {{predictions}} {{scores}}"}
    outside = {name for name in pinned_code(kit.policy()) if name.startswith("/")}
    assert outside == {f"{elsewhere}/judge.py", f"{elsewhere}/costs.py"}


def test_shadowing_a_module_that_the_scorer_imports_changes_the_pin(kit):
    before = pinned_code(kit.policy())
    kit.write("json.py", "")
    assert pinned_code(kit.policy()).keys() - before.keys() == {"json.py"}


def test_editing_an_editable_file_leaves_the_pin(kit):
    kit.keys["editable"] = {"objective": ["train.py"]}
    before = pinned_code(kit.policy())
    kit.write("extra.py", "")
    kit.before("train", "import extra")
    assert pinned_code(kit.policy()) == before


def test_a_scorer_may_not_use_an_editable_file(kit):
    kit.keys["editable"] = {"objective": ["loss.py"]}
    kit.write("loss.py", "")
    kit.before("score", "import loss")
    with pytest.raises(PolicyError, match=r"policy.yaml.*loss.py, which is editable"):
        pinned_code(kit.policy())


def test_a_linked_folder_does_not_bring_the_holdout_along(kit):
    for name in ("train.csv", "test.csv"):
        kit.write(f"../disk/{name}", name)
    (kit.folder / "data").symlink_to(kit.root / "disk")
    (kit.folder / "round").symlink_to(kit.folder)
    kit.checker["data"] = "data/test.csv"
    taken = kit.snapshot()
    assert {name for name in (*taken.files, *taken.links) if name.startswith(("data", "round"))} == {
        "data/train.csv"
    }


def test_a_low_ranked_checker_may_use_the_training_data(kit):
    kit.keys["train"]["data"] = [kit.write("rows.csv", "id,y").name]
    kit.keys["checkers"]["fit"] = {**kit.checker, "independence": "self", "data": "rows.csv"}
    kit.before("train", "print(open('rows.csv').read())")
    assert kit.log() == "id,y\n"


def test_a_writable_folder_in_the_project_gets_what_training_writes(kit):
    kit.keys["train"]["writable"] = ["features"]
    kit.before("train", "Path('features/cached').write_text('x')")
    kit.log()
    assert (kit.folder / "features" / "cached").exists()


def test_a_copy_of_an_earlier_holdout_is_shown_only_as_declared_training_data(kit):
    earlier, _ = (kit.write(name, "id\n1\n") for name in ("earlier.csv", "rows.csv"))
    assert kit.snapshot([earlier]).withheld == [str(kit.folder / "rows.csv")]
    kit.keys["train"]["data"] = ["rows.csv"]
    assert kit.snapshot([earlier]).links.keys() == {"rows.csv"}


@pytest.mark.parametrize("place", [".", "wandb", "notes"])
@pytest.mark.parametrize("folder", [False, True], ids=["file", "folder"])
def test_what_is_deleted_at_any_moment_of_a_snapshot_does_not_spoil_it(kit, place, folder):
    """As an editor's swap file is, or that of another command. Each turn deletes it one look later."""
    rows = (kit.folder / "holdout.csv").read_text()
    copy, policy = kit.write(f"{place}/z.csv", rows), kit.policy()
    brief = kit.folder / place / "brief.csv"

    def count_down(frame, event, function):
        nonlocal looks
        if event == "c_call" and brief in frame.f_locals.values() and (looks := looks - 1) == 0:
            shutil.rmtree(brief) if folder else brief.unlink()

    for turn in itertools.count(1):
        looks = turn
        kit.write(brief / "inner" if folder else brief, rows.replace("10", f"{turn:02}"[-2:]))
        sys.setprofile(count_down)
        try:
            taken = snapshot(policy, Store(kit.root / f"store-{turn}"), [])
        finally:
            sys.setprofile(None)
        assert {name for name in taken.files if "brief" not in name} == {*STEPS, "policy.yaml"}
        assert str(copy) in taken.withheld
        if brief.exists():
            break
    assert turn > 1
