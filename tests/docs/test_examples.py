"""The pages' examples, on a project with the steps of steps.md: y is 3 x, and `weight` is the slope."""

import json
import os
import shutil
from pathlib import Path
from unittest.mock import Mock

import jsonschema
import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

from governor import Campaign, Governor
from governor.loops.program import Answer
from governor.runner.checkpoints import Report
from tests.docs.pages import ROOT, blocks, merged

AGENT = """#!/bin/sh
echo "$1" > ~/.my-agent/heard
echo SCALE = 3 > loss.py
governor submit policy.yaml
"""


def save_rows(path, seed=0):
    x, noise = np.random.default_rng(seed).normal(size=(2, 400))
    Path(path).parent.mkdir(exist_ok=True)
    pd.DataFrame({"id": np.arange(400) + 400 * seed, "x": x, "y": 3 * x + noise}).to_csv(path, index=False)


@pytest.fixture
def project(here):
    """Writes the policy, with a page's part of one laid over it."""
    steps, code = blocks("steps.md#calls")
    code.save()
    save_rows("holdout.csv")

    def write(part="{}", **more):
        judge = {"independence": "holdout", "data": "holdout.csv", "hide": ["y"], "goal": "minimize"}
        policy = {"name": "slope", "start": {"objective": {"weight": 1.0}}, "checkers": {"cost": judge}}
        policy |= {"governor": {"judge": "cost", "claim": "model"}, "tracking": {"enabled": False}}
        for layer in (*map(YAML(typ="safe").load, (steps.text, part)), more):
            policy = merged(policy, layer)
        YAML().dump(policy, Path("policy.yaml"))

    return write


def status():
    with Campaign.open("policy.yaml") as campaign:
        return campaign.status()


def test_the_python_api(here, capsys):
    (example,) = blocks("commands.md#python")
    example.run()
    assert capsys.readouterr().out == "{'slope': 1.9}\n"


def test_a_backup_restores_a_campaign(project):
    (backup,) = blocks("durability.md#backing-up")
    project()
    with Governor.open("policy.yaml") as gate:
        assert gate.submit({"weight": 3}).outcome == "accepted"
    before = status()
    backup.run()
    *_, home, copy = backup.commands[0].words
    shutil.rmtree(home)
    shutil.move(copy, home)
    assert status() == before
    assert Path(before["champion"]["model"], "slope.txt").read_text() == "3.0"


def test_edits_are_submitted_by_hand_and_then_by_a_supervised_agent(project, tmp_path, monkeypatch):
    (editable,) = blocks("adapters.md#a-coding-agent")
    (by_hand,) = blocks("adapters.md#edit-submit-keep-or-revert")
    supervised, afterwards = blocks("adapters.md#supervise-an-agent")
    project(editable.text, train={"call": "model:train"}, governor={"promote": "manual"})
    Path("loss.py").write_text("SCALE = 1\n")
    Path("model.py").write_text("import fit, loss\ndef train(model): fit.train(model, 0, loss.SCALE)\n")

    start, submit, explain, checkout = by_hand.commands
    start.run()
    Path("loss.py").write_text("SCALE = -1\n")
    assert submit.run().startswith("#2 discarded")
    assert "+SCALE = -1" in explain.run()
    checkout.run()
    assert Path("loss.py").read_text() == "SCALE = 1\n"

    (agent := tmp_path / "bin" / "my-agent").parent.mkdir()
    agent.write_text(AGENT)
    agent.chmod(0o755)
    monkeypatch.setenv("PATH", f"{agent.parent}:{os.environ['PATH']}")
    supervised.run()
    assert (Path.home() / ".my-agent/heard").read_text() == "Follow program.md\n"
    assert " accepted " in afterwards.run()[0]
    assert Path("loss.py").read_text() == "SCALE = 3\n"


def test_a_search_from_python_is_then_watched(project, capsys, monkeypatch):
    (search,) = blocks("loops.md#from-python")
    arriving, watching = blocks("watch.md#watching")
    project(arriving.text, loops={"objective": {"proposals": 1, "space": {"weight": {"choices": [3]}}}})
    save_rows("arrivals/0.csv")
    search.run()
    assert capsys.readouterr().out == "finished {'weight': 3}\n"

    save_rows("arrivals/1.csv", seed=1)
    monkeypatch.setattr("governor.cli.watch.sleep", Mock(side_effect=KeyboardInterrupt))
    until_stopped, once = watching.run()
    assert "none [world]" in until_stopped
    assert once.startswith("Nothing new has arrived.")


def test_compare_prints_what_its_page_shows(here):
    (example,) = blocks("compare.md")
    rng = np.random.default_rng(0)
    Path("runs").mkdir()
    ease = rng.random(1000)
    for name, skill in {"base": 0.6, "runs/a": 0.59, "runs/b": 0.67, "runs/c": 0.64}.items():
        passed = ease + rng.normal(0, 0.15, 1000) < skill
        pd.DataFrame({"score": passed.astype(int)}).to_csv(f"{name}.csv", index_label="id")
    example.run()


def test_an_installed_governor_gives_an_editor_the_schema(project):
    (command,) = blocks("policy.md#in-an-editor")
    project()
    command.run()
    schema = Path("policy.schema.json").read_text()
    assert schema == (ROOT / "docs/policy.schema.json").read_text()
    jsonschema.validate(YAML(typ="safe").load(Path("policy.yaml")), json.loads(schema))


def test_the_json_that_a_program_is_told_to_write_is_understood():
    (answer,) = blocks("loops.md#any-program", "json")
    (checkpoint,) = blocks("watch.md#the-protocol")
    assert Answer.model_validate_json(answer.text).values == {"weight": 2.5}
    assert Report.model_validate_json(checkpoint.text).kl == 4.1
