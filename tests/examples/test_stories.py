"""Quick checks of the examples that tell a story. benchmarks/stories.py runs them whole, on many seeds."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from governor import Governor
from governor.cli import main
from governor.cli.demo import prepare
from governor.cli.stories import drift
from governor.watch import watch
from tests.docs.pages import blocks

FLIGHTS = Path(__file__).parents[2] / "examples" / "flights" / "holdout.csv"


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.setenv("GOVERNOR_HOME", str(tmp_path / "home"))

    def copy(name, *edits):
        policy = prepare(name, tmp_path / name, 0)
        text = policy.read_text() + "tracking: {enabled: false}\n"
        for old, new in edits:
            text = text.replace(old, new)
        policy.write_text(text)
        monkeypatch.chdir(policy.parent)
        return policy

    return copy


def demo(policy):
    return CliRunner().invoke(main, ["demo", policy.parent.name, "--dir", str(policy.parent), "--json"])


def test_the_helpful_shaping_is_accepted_and_the_farmed_one_earns_more_and_is_refused(copy):
    policy = copy("reward-shaping", ("claim: recipe", "claim: model"), ("count: 200", "count: 60"))
    helpful, farmed = json.loads(demo(policy).stdout)["rewards"]
    assert (helpful["outcome"], farmed["outcome"]) == ("accepted", "discarded")
    assert farmed["own_reward"] > helpful["own_reward"]

    (readme,) = blocks("examples/reward-shaping/README.md")
    Path("reward.py").write_text(Path("reward_farmable.py").read_text() + "# my own\n")
    submitted, explained = readme.run()
    assert submitted.startswith("#3 discarded")
    assert "+# my own" in explained


def test_without_gymnasium_one_line_says_how_to_install_it(copy, monkeypatch):
    monkeypatch.setattr("governor.cli.demo.find_spec", lambda _: None)
    assert "pip install gymnasium" in json.loads(demo(copy("reward-shaping")).stdout)["error"]


def test_a_weak_penalty_overoptimizes_the_reward_model(copy):
    with Governor.open(copy("reward-model", ("2.0", "0.02"), ("count: 1000", "count: 300"))) as gate:
        gate.ready()
        assert gate.status()["findings"] == ["system_moved"]

    (readme,) = blocks("examples/reward-model/README.md")
    submitted, explained = readme.run()
    assert re.match("#1 (accepted|kept|discarded|rejected)", submitted)
    assert "+objective.kl_penalty: 0.2" in explained


def test_the_months_hold_still_until_the_costs_change(copy):
    policy, flights = copy("drift"), pd.read_csv(FLIGHTS)
    for month in (3, 8):
        drift._deliver(flights, month, policy.parent / "arrivals")
        names = [finding.name for finding in watch(policy).findings]
    assert names[:3] == ["none"] * 3
    assert "world_moved" in names

    (readme,) = blocks("examples/drift/README.md")
    drift._deliver(flights, 9, policy.parent / "arrivals")
    (printed,) = readme.run()
    assert "arrivals/2013-09.csv" in printed
    assert re.search("Champion +#[1-9]", printed)
