"""Their real runs take minutes even at a tiny size, so smoke.py has those."""

import subprocess
import sys

from tests.docs.benchmarks import TINY, documented, split
from tests.docs.pages import ROOT, blocks


def test_each_documented_benchmark_loads_and_takes_its_options():
    done = subprocess.run(
        [sys.executable, "-m", "tests.docs.benchmarks"], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_each_has_a_smoke_run():
    assert {split(words)[0] for words in documented()} <= TINY.keys()
    for block in blocks("arena.md"):
        assert all(command.words[1:] in documented() for command in block.commands)
