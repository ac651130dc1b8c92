"""Each documented benchmark, run at a tiny size. `.ci/run` names this file; plain `pytest` skips it."""

import os
import signal
import subprocess
import sys
from itertools import islice

import pytest

from tests.docs.benchmarks import FIRST_ROWS, TINY, documented, filled, split
from tests.docs.pages import ROOT

ONE_EACH = {name: ["-m", f"benchmarks.{name}"] for name in TINY}
ONE_EACH |= {split(words)[0]: words for words in documented()}


@pytest.mark.parametrize("name", ONE_EACH)
def test_a_benchmark_runs_and_prints_figures(name, tmp_path):
    words = filled([*ONE_EACH[name], *(TINY[name] or "").split()], tmp_path)
    command = [sys.executable, "-u", *words]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, process_group=0) as process:
        if TINY[name] is FIRST_ROWS:
            *_, printed = rows = list(islice(filter(str.strip, process.stdout), 3))
            os.killpg(process.pid, signal.SIGKILL)
            assert len(rows) == 3
        else:
            printed = process.stdout.read()
            assert process.wait() == 0
    assert any(map(str.isdigit, printed))
