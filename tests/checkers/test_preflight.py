import pytest

from governor.checkers.preflight import preflight
from governor.errors import PolicyError
from governor.gate.campaign import Campaign
from governor.gate.plan import plan
from tests.runner.kit import kit

__all__ = ["kit"]


@pytest.mark.parametrize(
    ("train", "message"),
    [
        ({"command": "no-such-program {model}"}, "not on the PATH"),
        ({"command": "python trian.py {model}"}, r"there is no .*trian\.py"),
        ({"command": "./train.py {model}"}, "not executable"),
        ({"command": "python -m no_such_module {model}"}, "no module `no_such_module`"),
        ({"call": "trian:train"}, r"no trian\.py"),
        ({"call": "train:trian"}, "did you mean `train`"),
        ({"call": "train:train", "data": ["rows.csv"]}, r"there is no .*rows\.csv"),
    ],
)
def test_what_is_missing_is_named_with_its_line(kit, train, message):
    kit.keys["train"] = train
    policy = kit.policy()
    with pytest.raises(PolicyError, match=rf"policy\.yaml.*\d.*{message}"):
        preflight(policy)


def test_a_checker_needs_predict_and_score(kit):
    del kit.checker["score"]
    with pytest.raises(PolicyError, match="no `score`"):
        preflight(kit.policy())
    del kit.keys["predict"]
    with pytest.raises(PolicyError, match="add a `predict`"):
        preflight(kit.policy())


def test_no_code_is_run_to_check_it(kit):
    kit.write("train.py", f"open({str(kit.root / 'ran')!r}, 'w')\nfrom os import getcwd as train")
    preflight(kit.policy())
    assert not (kit.root / "ran").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [("./tell.sh {decision}", "there is no"), ("sh tell.sh", "there is no"), ("no-such-mailer", "PATH")],
)
def test_plan_names_a_notify_command_that_could_not_start(kit, command, message):
    kit.keys["notify"] = {"accepted": "true", "pending": command}
    with (
        Campaign(kit.policy(), kit.home) as campaign,
        pytest.raises(PolicyError, match=f"notify.pending: .*{message}"),
    ):
        plan(campaign, None, None, None)
