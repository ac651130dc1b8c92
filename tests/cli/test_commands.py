"""The gate's commands, on a prompt that is judged by real steps."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

from governor import Governor
from governor.cli import main
from tests.world import rows

POLICY = """
name: prompt
start:
  objective: {skill: 0.5, loss: {a: 1, b: 2}}
  structure: {size: 1}
editable:
  objective: [prompt.txt]
predict:
  call: steps:predict
checkers:
  judge:
    independence: holdout
    data: holdout.csv
    hide: [u]
    score: {call: "scoring:score"}
    goal: maximize
governor: {judge: judge}
tracking: {enabled: false}
"""
PREDICT = """
def predict(skill, model, predictions):
    predictions.write_text(str(skill + (model / "prompt.txt").read_text().count("please") / 10))
"""
SCORE = """
import json
def score(items, predictions):
    rows = map(json.loads, items.read_text().splitlines())
    return {row["id"]: row["u"] < float(predictions.read_text()) for row in rows}
"""


@pytest.fixture
def governor(tmp_path, monkeypatch):
    project = tmp_path / "project"
    project.mkdir()
    files = {
        "policy.yaml": POLICY,
        "steps.py": PREDICT,
        "scoring.py": SCORE,
        "prompt.txt": "Go.\n",
        "notes.md": "a",
    }
    for name, text in files.items():
        (project / name).write_text(text)
    rows(1500).to_csv(project / "holdout.csv", index=False)
    monkeypatch.chdir(project)
    monkeypatch.setenv("GOVERNOR_HOME", str(tmp_path / "home"))

    def call(command, *words, code=0, text=False):
        result = CliRunner().invoke(
            main, [command, "policy.yaml", *words, *([] if text else ["--json"])], catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return result.output if text else json.loads(result.stdout)

    call.project = project
    return call


def test_a_review_in_the_terminal_from_first_proposal_to_unseal(governor):
    assert governor("status")["champion"]["objective"]["skill"] == 0.5
    assert "has not begun" in governor("approve", code=1)["error"]
    assert governor("submit", "--set", "objective.loss.a=3", code=11)["candidate"]["objective"]["loss"] == {
        "a": 3,
        "b": 2,
    }
    assert governor("submit", "--set", "objective.skill=oops", code=14)["outcome"] == "invalid"
    change = [
        "--set",
        "objective.skill=.7",
        "--set",
        "structure.size=2",
        "--why",
        "\x1b[2Jwider\nAlpha left  1",
    ]
    pending = governor("submit", *change, code=13)
    page = governor("explain", text=True)
    assert page.startswith(f"#{pending['id']} pending")
    assert "+objective.skill: 0.7" in page
    assert "submit, as a change of structure over #0" in page
    assert "\x1b" not in page
    assert page.count("\nAlpha left") == 1
    assert f"Open score      {pending['evidence']['score']:.4g}\n" in page
    assert "waits for" in governor("status", text=True)
    assert governor("approve", f"#{pending['id']}")["outcome"] == "accepted"
    assert governor("promote", code=11)["outcome"] == "discarded"
    status = governor("status")
    assert (status["champion"]["structure"], status["alpha_left"]) == ({"size": 2}, pending["alpha_left"])
    assert status["outcomes"] == dict.fromkeys(status["outcomes"], 0) | {
        "accepted": 1,
        "discarded": 2,
        "invalid": 1,
    }
    assert "no proposal '99'" in governor("explain", "99", code=1)["error"]
    assert "95% interval" in governor("unseal", text=True)
    assert governor("submit", "--set", "objective.skill=0.9", code=15)["outcome"] == "exhausted"
    assert governor("rollback")["champion"]["id"] == "0"
    assert governor("override", "--set", "objective.skill=0.1", "--why", "needed")["certified"] is False
    assert "NOT CERTIFIED" in governor("status", text=True)


def test_an_edit_is_a_candidate_and_an_edit_elsewhere_is_invalid(governor):
    prompt, notes, scorer = (governor.project / name for name in ("prompt.txt", "notes.md", "scoring.py"))
    governor("submit", code=11)
    prompt.write_text("Go, please, please.\n")
    accepted = governor("submit", "--why", "manners")
    assert (accepted["change"], accepted["stake"]["claim"]) == ("edit prompt.txt", "model")
    assert "-Go.\n+Go, please, please." in governor("explain")["diff"]

    prompt.write_text("Go!\n")
    governor("submit", code=11)
    assert governor("checkout", "lead")["files"] == ["prompt.txt"]
    assert prompt.read_text() == "Go, please, please.\n"

    notes.write_text("b")
    scorer.write_text(SCORE.replace('row["u"] <', "-1 <"))
    (governor.project / "json.py").write_text("")
    tampered = governor("submit", code=14)
    assert "json.py, notes.md, scoring.py" in tampered["reason"]
    (governor.project / "json.py").unlink()
    assert governor("adopt")["adopted"] == ["code scoring.py", "file notes.md"]
    assert governor("submit", "--set", "objective.skill=0.9", code=11)["evidence"]["raw_gain"] == 0

    prompt.unlink()
    prompt.symlink_to("holdout.csv")
    assert "not a link" in governor("submit", code=1)["error"]


def test_plan_says_what_the_data_can_detect_and_leaves_it_unused(governor):
    plan = governor("plan", "--sd", "0.3", "--gain", "0.02")
    assert sum(plan["slices"].values()) == 1500
    # One-sided at 0.045 with power 0.8 takes 2.54 standard errors.
    assert plan["detectable_gain"] == pytest.approx(2.54 * 0.3 / plan["slices"]["sealed"] ** 0.5, rel=0.1)
    assert plan["wanted"]["units_needed"] == pytest.approx(
        1500 * (plan["detectable_gain"] / 0.02) ** 2, rel=0.1
    )
    assert "ASSUMED" in governor("plan", text=True)
    policy = governor.project / "policy.yaml"
    rows(1500).assign(day=lambda table: table["id"] // 10).to_csv("holdout.csv", index=False)
    policy.write_text(POLICY.replace("hide:", "group: day\n    hide:"))
    assert sum(governor("plan")["slices"].values()) == 150
    policy.write_text(POLICY.replace("steps:predict", "steps:absent"))
    assert "policy.yaml:9" in governor("plan", code=1)["error"]


def test_plan_finds_what_would_stop_a_run(governor):
    def plan(loop, more="", **options):
        (governor.project / "policy.yaml").write_text(f"{POLICY}loops: {{objective: {loop}}}\n{more}")
        return governor("plan", **options)

    assert "no.py" in plan("{proposals: 3, proposer: {command: python no.py}}", code=1)["error"]
    loop, train = "{proposals: 30, space: {skill: {low: 0, high: 1}}}", "train: {call: 'steps:predict'}\n"
    assert "budget.runs" in plan(loop, train + "budget: {runs: 2}", code=1)["error"]
    text = plan(loop, train + "budget: {runs: 8}", text=True)
    assert "cannot pay for a sealed test" in text
    assert "nothing checks that the holdout was not trained on" in text
    assert plan(loop)["proposals"] == 30
    governor("submit", code=11)
    governor("pause")
    assert plan(loop)["proposals"] == 0


def test_plan_says_that_a_changed_script_stops_the_campaign(governor):
    policy = governor.project / "policy.yaml"
    policy.write_text(POLICY.replace("editable:\n  objective: [prompt.txt]\n", ""))
    (governor.project / "steps.py").write_text("def predict(skill, predictions): predictions.write_text('1')")
    governor("submit", code=11)
    assert governor("plan")["unadopted"] == []
    (governor.project / "scoring.py").write_text(f"{SCORE}# edited")
    assert "is stopped" in governor("plan", text=True)
    assert governor("plan")["unadopted"] == ["code scoring.py"]


def test_export_writes_the_champion_to_a_new_folder_only(governor):
    assert "no model yet" in governor("export", "../out", code=1)["error"]
    governor("submit", code=11)
    (governor.project / "prompt.txt").write_text("Go, please, please.\n")
    accepted = governor("submit")
    assert governor("export", "../out")["id"] == accepted["id"]
    out = governor.project.with_name("out")
    assert (out / "prompt.txt").read_text() == (out / "governor/files/prompt.txt").read_text() != "Go.\n"
    assert json.loads((out / "governor/candidate.json").read_text()) == accepted["candidate"]
    assert "already exists" in governor("export", "../out", code=1)["error"]
    governor("override", "--set", "objective.skill=0.1", "--why", "needed")
    assert "NOT CERTIFIED" in governor("export", "../other", text=True)


def test_a_misspelt_key_is_pointed_out(governor):
    assert "did you mean `skill`?" in governor("submit", "--set", "objective.skil=0.9", code=11, text=True)


def test_wrong_usage_exits_2_and_an_error_1(governor):
    assert "objective.KEY=VALUE" in governor("submit", "--set", "skill=1", code=2)["error"]
    assert "Did you mean 'status'?" in governor("stauts", code=2)["error"]
    assert "must be a number" in governor("plan", "--gain", "nan", code=2)["error"]
    assert "--nope" in governor("status", "--nope", code=2)["error"]
    assert "finite" in governor("submit", "--set", "objective.skill=nan", code=1)["error"]
    assert "no such file" in governor("submit", "--model", "absent", code=1)["error"]


@pytest.mark.parametrize("words", [["--help"], ["status", "policy.yaml"]])
def test_light_commands_load_no_heavy_library(governor, words):
    program = f"""
import sys
from governor.cli import main
main({words}, standalone_mode=False)
assert not sys.modules.keys() & {{"numpy", "pandas", "scipy", "mlflow", "ray"}}
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_no_command_s_help_loads_a_library_but_click():
    program = """
import sys
from governor.cli import main
for name in main.list_commands(None):
    main([name, "--help"], standalone_mode=False)
    assert not sys.modules.keys() & {"numpy", "pydantic", "rich", "structlog"}, name
"""
    subprocess.run([sys.executable, "-c", program], check=True, stdout=subprocess.DEVNULL)


def test_a_terminal_sees_that_submit_is_at_work_and_that_a_repeat_is_one(governor, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    (screen, terminal), shown = os.openpty(), b""
    command = [Path(sys.executable).with_name("governor"), "submit", "policy.yaml", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as reader:  # Linux ends it with an error
            while part := reader.read(4096):
                shown += part
        assert json.load(process.stdout)["id"] == "1"
    assert b"Judging it" in shown
    assert b"proposed before" not in shown
    assert "proposed before, as #1" in governor("submit", code=11, text=True)


def test_deleting_an_editable_file_is_invalid(governor):
    policy = governor.project / "policy.yaml"
    policy.write_text(POLICY.replace("[prompt.txt]", "['*.txt']"))
    (extra := governor.project / "extra.txt").write_text("More.")
    governor("submit", code=11)
    extra.unlink()
    assert "extra.txt (deleted)" in governor("submit", code=14)["reason"]
    with Governor.open(policy) as gate:
        assert "extra.txt (deleted)" in gate.submit(files={"extra.txt": None, "prompt.txt": "Other."}).reason
