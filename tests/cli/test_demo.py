import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from governor.cli import main
from governor.cli.demo import prepare
from governor.cli.demo_story import Hindsight, Pick
from governor.errors import GovernorError
from governor.policies.loader import load_policy
from governor.record.home import find_home
from tests.docs.pages import ROOT, blocks


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.setenv("GOVERNOR_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def secret(policy):
    home = find_home(policy)
    home.database.close()
    return home.id, home.secret("slices")


def test_each_copy_has_its_own_home_and_the_seed_sets_its_secret_and_search(here):
    first, twin, other = (
        prepare("flights", here / name, seed) for name, seed in zip("abc", (1, 1, 2), strict=True)
    )
    ids, secrets = zip(*map(secret, (first, twin, other)), strict=True)
    assert len(set(ids)) == 3
    assert secrets[0] == secrets[1] != secrets[2]
    assert [load_policy(path).loops.seed for path in (first, other)] == [1, 2]


def test_the_untouched_rows_are_not_in_the_project(here):
    folder = prepare("flights", None, 0).parent
    assert sorted(path.name for path in folder.glob("*.csv")) == ["holdout.csv", "train.csv"]


def test_the_same_demo_keeps_its_folder_home_and_edits(here):
    policy = prepare("flights", None, 0)
    before = secret(policy)
    (policy.parent / "train.py").write_text("mine")
    assert prepare("flights", None, 0) == policy
    assert secret(policy) == before
    assert (policy.parent / "train.py").read_text() == "mine"


def test_the_default_folder_steps_aside_for_another_seed_or_a_users_own(here):
    Path("governor-demo").mkdir()
    folders = [prepare("flights", None, seed).parent.name for seed in (0, 1, 0)]
    assert folders == ["governor-demo-2", "governor-demo-3", "governor-demo-2"]


@pytest.mark.parametrize("marker", [None, "another home"])
def test_a_copy_that_was_made_into_a_users_own_project_is_not_run_as_the_demo(here, marker):
    path = prepare("flights", None, 0).with_name("policy.yaml.home")
    path.unlink()
    if marker:
        path.write_text(marker)
    assert prepare("flights", None, 0).parent.name == "governor-demo-2"


def test_a_named_folder_is_never_written_over(here):
    Path("train.py").write_text("mine")
    result = CliRunner().invoke(main, ["demo", "--dir", "."])
    assert result.exit_code == 1
    assert "train.py would be overwritten" in result.stderr
    assert [path.name for path in here.iterdir()] == ["train.py"]
    assert Path("train.py").read_text() == "mine"

    prepare("flights", here / "demo", 0)
    with pytest.raises(GovernorError, match="holds the result of `governor demo flights --seed 0`"):
        prepare("flights", here / "demo", 1)


def test_an_example_that_an_agent_drives_is_copied_with_its_directions(here):
    result = CliRunner().invoke(main, ["demo", "autoresearch"])
    assert result.exit_code == 0
    assert "governor supervise policy.yaml" in result.stdout
    assert load_policy("governor-demo/policy.yaml").name == "autoresearch"


def test_a_difference_that_rounds_to_nothing_is_not_shown_as_a_loss():
    best, champion = (Pick(id=id, open_gain=1, untouched_gain=gain) for id, gain in (("1", 1), ("2", 1.0001)))
    hindsight = Hindsight(checker="cost", rows=9, start_score=2, keep_the_best=best, champion=champion)
    assert "-0.000" not in hindsight.text()


@pytest.fixture(scope="module")
def governor(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")

    def call(*arguments, inside="."):
        finished = subprocess.run(
            [Path(sys.executable).with_name("governor"), *arguments],
            cwd=folder / inside,
            env=os.environ | {"GOVERNOR_HOME": str(folder / "home")},
            capture_output=True,
            text=True,
            check=False,
        )
        assert finished.returncode == 0, finished.stderr
        return finished

    return call


@pytest.fixture(scope="module")
def finished(governor):
    (readme,) = blocks("README.md")
    demo, tests = (command.words for command in readme.commands)
    assert " ".join(tests) in (ROOT / ".ci/run").read_text().splitlines()  # which is what runs this test
    assert demo[:3] == ["uv", "run", "governor"]
    return governor(*demo[3:], "--json")


@pytest.fixture
def result(finished):
    return json.loads(finished.stdout)


def test_the_gate_accepts_cost_weighting_then_the_weather_and_refuses_lucky_tuning(result):
    first, *_, last = (each for each in result["decisions"] if each["outcome"] == "accepted")
    assert (first["loop"], first["structure"]) == ("objective", {"features": "schedule"})
    assert (last["loop"], last["structure"]) == ("structure", {"features": "weather"})
    assert result["champion"]["objective"]["late_weight"] > 2.5
    assert any(each["outcome"] == "discarded" and each["raw_gain"] > 0 for each in result["decisions"])
    assert result["outcomes"]["invalid"] == result["outcomes"]["pending"] == 0


def test_the_champions_gain_is_real_on_untouched_flights(result):
    hindsight = result["hindsight"]
    assert hindsight["champion"]["untouched_gain"] > 0.4 * hindsight["start_score"]
    assert hindsight["keep_the_best"]["open_gain"] >= hindsight["champion"]["open_gain"]


def test_progress_is_on_standard_error_and_the_result_matches_status(governor, finished, result):
    assert "A missed delay costs 11" in finished.stderr.partition("#1")[0]
    assert finished.stderr.count(" accepted [") >= result["outcomes"]["accepted"]
    status = json.loads(governor("status", result["policy"], "--json").stdout)
    for key in ("champion", "outcomes", "findings", "alpha_left", "tracking_uri", "experiment"):
        assert result[key] == status[key]


def test_the_audit_finds_that_the_champion_minds_a_missed_delay_more_than_a_false_alarm(governor, result):
    (manual,) = blocks("audit.md#a-campaigns-champion", "sh")
    (command,), project = manual.commands, Path(result["policy"]).parent
    costs = json.loads(governor(*command.words[1:], "--json", inside=project).stdout)["audits"]["costs"]
    assert costs["stated"] == pytest.approx(5.5)
    assert 1.5 < costs["interval"][0] < costs["interval"][1] < 15


def test_running_it_again_spends_nothing_and_tells_the_story(governor, result):
    text = governor("demo").stdout
    assert f"{result['runs']} training runs" in text
    assert f"{result['hindsight']['keep_the_best']['open_gain']:+.3f}" in text
    assert all(part in text for part in ("Accepted", "Discarded", "governor ui governor-demo/policy.yaml"))


def test_the_commands_that_the_demo_s_readme_suggests_work(result, monkeypatch):
    """Last, since it adds a proposal."""
    (readme,) = blocks("examples/flights/README.md")
    monkeypatch.chdir(project := Path(result["policy"]).parent)
    monkeypatch.setenv("GOVERNOR_HOME", str(project.parent / "home"))
    status, served, audit, submitted = readme.run()
    assert "features=weather" in status
    assert "Waiting for review" in served
    assert "It acts as if a miss costs" in audit
    assert "[late_weight=9]" in submitted
