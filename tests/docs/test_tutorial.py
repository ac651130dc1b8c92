"""The tutorial's own files and commands, with the output that it shows."""

import json
from pathlib import Path

import joblib

from governor import Campaign
from tests.docs.pages import blocks
from tests.servers import assert_mirrored


def test_following_the_tutorial_makes_cost_weighting_the_champion(here):
    for block in blocks("tutorial.md"):
        if block.language == "console":
            block.run()
        else:
            block.save()

    with Campaign.open("policy.yaml") as campaign:
        status = campaign.status()
        assert_mirrored(status["tracking_uri"], status["experiment"], campaign.journal)
    assert status["champion"]["objective"] == {"weight": 6}
    assert (status["outcomes"]["invalid"], sum(status["outcomes"].values())) == (0, 3)
    assert joblib.load("champion/model.joblib").class_weight == {0: 1, 1: 6}
    assert json.loads(Path("champion/governor/candidate.json").read_text())["objective"] == {"weight": 6}
