"""The in-context demo from end to end, with a fifth of its training."""

import json
import subprocess
import sys

from governor.cli.demo import prepare
from tests.docs.pages import blocks


def test_briefly_trained_transformers_already_show_the_effect(tmp_path, monkeypatch):
    monkeypatch.setenv("GOVERNOR_HOME", str(tmp_path / "home"))
    script = prepare("in-context", tmp_path / "demo", 0).with_name("transformer.py")
    script.write_text(script.read_text().replace("RATE = 2000,", "RATE = 400,"))
    command = ["-c", "from governor.cli import main; main()", "demo", "in-context", "--dir", script.parent]
    done = subprocess.run([sys.executable, *command, "--json"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["champion"]["structure"] == {"tasks": 128}
    few, many = (audit["references"] for audit in result["audits"])
    assert few["reference"] == "discrete_2"
    assert many["distances"]["ridge"]["high"] < few["distances"]["ridge"]["low"]

    (readme,) = blocks("examples/in-context/README.md")
    monkeypatch.chdir(script.parent)
    start, *_ = readme.run()
    assert "discrete_2" in start
    assert all(any(script.with_name(folder).glob("*.png")) for folder in ("start", "champion"))
