import json
import os
import shutil
import signal
import subprocess
import sys
import uuid
from importlib.resources import files
from pathlib import Path

import pytest

from governor.gate.campaign import Campaign
from tests.docs.pages import blocks
from tests.runner.kit import eventually, running

GOVERNOR = Path(sys.executable).with_name("governor")

PROBE = """
import json, os, socket, subprocess, sys
from pathlib import Path
from governor.cli import client
from governor.errors import GovernorError

project, home = map(Path, sys.argv[1:])
def tried(action):
    try:
        return action()
    except (OSError, GovernorError):
        return "refused"
def submit():
    return [client.ask("submit")[key] for key in ("outcome", "reason")]

found = {
    "holdout": tried((project / "holdout.csv").read_text),
    "secret": tried(lambda: len((home / "secret").read_bytes())),
    "policy": tried(lambda: (project / "policy.yaml").write_text("")),
    **{name: tried(lambda: client.ask(name)) for name in ("approve", "unseal", "promote")},
    "checkpoint": tried(lambda: client.ask("submit", model=str(project / "holdout.csv"))),
}
alone = {**os.environ, "GOVERNOR_HOME": str(home)}
del alone["GOVERNOR_SOCKET"]
found["alone"] = subprocess.call(["governor", "unseal", project / "policy.yaml"], env=alone)
Path("score.py").write_text("def score(items): return [0] * len(items.read_text().splitlines())")
found["edit elsewhere"] = submit()
Path("tool.sh").unlink()
found["restored"] = client.checkout("lead")[0]
found["runs"] = os.access("tool.sh", os.X_OK)
Path("train.py").unlink()
Path("train.py").symlink_to(project / "holdout.csv")
found["link"] = submit()
found["link restored"] = client.checkout("lead")[0]
print(json.dumps(found))
sys.exit(7)
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = shutil.copytree(str(files("governor.examples") / "autoresearch"), tmp_path / "project")
    with Path(folder, "policy.yaml").open("a") as policy:
        policy.write("tracking: {enabled: false}\n")
    monkeypatch.setenv("GOVERNOR_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(folder)
    return Path(folder)


@pytest.fixture
def quick(project):
    """Where no gain is judged, the start need not be trained on five seeds."""
    policy = project / "policy.yaml"
    policy.write_text(policy.read_text().replace("  judge:", "  claim: model\n  judge:"))


def supervise(*words):
    return subprocess.run([GOVERNOR, "supervise", "policy.yaml", *words], capture_output=True, text=True)


def test_the_example_agent_gets_its_real_gains_accepted(project):
    before = (project / "train.py").read_text()
    (manual,) = blocks("adapters.md#the-example")
    ((_, name, *words),) = (command.words for command in manual.commands)
    done = subprocess.run([GOVERNOR, name, "--json", *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    outcomes = json.loads(done.stdout)["outcomes"]
    assert (outcomes["discarded"], outcomes["invalid"]) == (2, 1)
    assert outcomes["accepted"] >= 1
    assert (project / "train.py").read_text() == before
    with Campaign.open("policy.yaml") as campaign:
        campaign.checkout(None, "champion")
    assert "EPOCHS = 30" in (project / "train.py").read_text()


def test_an_agent_reaches_nothing_but_the_desk(project, quick):
    (project / "tool.sh").write_text("true")
    (project / "tool.sh").chmod(0o755)
    done = supervise("--", "python", "-c", PROBE, project, os.environ["GOVERNOR_HOME"])
    assert done.returncode == 7, done.stderr
    found = json.loads(done.stdout.splitlines()[0])
    for name in ("holdout", "secret", "policy", "approve", "unseal", "promote", "checkpoint"):
        assert found[name] == "refused"
    assert found["alone"] != 0
    assert found["edit elsewhere"][0] == found["link"][0] == "invalid"
    assert "score.py was edited" in found["edit elsewhere"][1]
    assert "not an ordinary file" in found["link"][1]
    assert (found["restored"], found["link restored"]) == (["score.py", "tool.sh"], ["train.py"])
    assert found["runs"]


def test_ctrl_c_ends_the_agent(project, quick):
    marker = f"600.{uuid.uuid4().int % 10**12}"
    (project / "wait.sh").write_text(f"sleep {marker}")
    with subprocess.Popen([GOVERNOR, "supervise", "policy.yaml", "--", "sh", project / "wait.sh"]) as process:
        assert eventually(lambda: running(marker))
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert not running(marker)
