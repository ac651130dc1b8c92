import pytest

from governor.errors import PolicyError, RunError
from governor.runner.pinned import pinned_code
from tests.runner.kit import HEAD

SCORES = [12, 24, 36]


def saving(kit, code, saves="out/w"):
    kit.keys["train"] = {"command": "python train.py {objective.w}", "saves": saves}
    kit.write("train.py", HEAD + code)
    kit.before("predict", "model = model / 'out'")


@pytest.mark.parametrize("saves", ["out/w", "out/"])
def test_what_a_script_saves_at_a_fixed_path_reaches_predict(kit, saves):
    saving(kit, "open('out/w', 'w').write(sys.argv[1])", saves)
    earlier = kit.write("out/w", "9" * (5 << 20))  # too large to be copied
    assert kit.score() == SCORES
    assert earlier.stat().st_size == 5 << 20


def test_an_earlier_run_s_file_is_neither_pinned_nor_taken_for_the_model(kit):
    saving(kit, "PATH = 'out/w'")
    kit.write("out/w", "2")
    assert "out/w" not in pinned_code(kit.policy())
    with pytest.raises(RunError, match="did not leave out/w"):
        kit.score()


def test_a_folder_left_empty_is_no_model(kit):
    saving(kit, "", "out/")
    with pytest.raises(RunError, match="left nothing in out/"):
        kit.score()


@pytest.mark.parametrize(
    "code",
    [
        "os.rmdir('out'); os.symlink({outside!r}, 'out')",
        "os.symlink({outside!r} + '/w', 'out/w')",
        "open('out/w', 'w').write('2'); os.symlink({outside!r}, '../model/out')",
    ],
)
def test_no_link_makes_it_move_a_file_outside(kit, code):
    outside = kit.write("../outside/w", "kept").resolve()
    saving(kit, code.format(outside=str(outside.parent)))
    with pytest.raises(RunError, match="link"):
        kit.score()
    assert outside.read_text() == "kept"


@pytest.mark.parametrize("path", ["../w", "/tmp/w", ".", "holdout.csv"])
def test_the_path_must_be_the_script_s_own_and_inside_the_project(kit, path):
    saving(kit, "", path)
    with pytest.raises(PolicyError, match=r"train\.saves\.0"):
        kit.policy()


@pytest.mark.parametrize(
    ("saves", "cause"),
    [
        ("out/*.pt", "wildcard"),
        ("out/{seed}.pt", "placeholder"),
        (["out/w", "out/"], "overlaps out/w"),
        ("data", "leave out data/train.csv"),
    ],
)
def test_a_list_that_cannot_work_is_refused_before_any_training(kit, saves, cause):
    saving(kit, "", saves)
    kit.keys["train"]["data"] = ["data/train.csv"]
    with pytest.raises(PolicyError, match=cause):
        kit.policy()
