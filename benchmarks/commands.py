"""How long does each command take, beside a bare Python and the import of pandas?

python -m benchmarks.commands [--rows 200000] [--repeats 5]

Each is a new process, on a small campaign and a large one. A figure is the least of its repeats, in seconds
on the clock and on the processor. The latter leaves out the sandboxed steps.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.rig.project import GOVERNOR, new_home
from governor.cli import main as cli

SMALL = 2000
STEPS = """
import json
def predict(slope, items):
    return [slope * json.loads(row)["x"] for row in items.open()]
"""
JUDGE = {"independence": "holdout", "data": "in/*.csv", "metric": {"kind": "squared_error", "truth": "y"}}
POLICY = {
    "name": "timed",
    "start": {"objective": {"slope": 1.0}},
    "predict": {"call": "steps:predict"},
    "checkers": {"error": JUDGE},
    "governor": {"judge": "error"},
    "watch": {"every": 60},
    "tracking": {"enabled": False},
}


def seconds(folder, words, repeats):
    """On the clock, and on the processor."""
    # An installed package has its bytecode.
    env = os.environ | {"GOVERNOR_HOME": str(folder / "home"), "PYTHONDONTWRITEBYTECODE": ""}

    def clocks():
        return np.array([time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])])

    def once():
        before = clocks()
        done = subprocess.run(words, cwd=folder / "project", env=env, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{words} exited {done.returncode}: {done.stdout}{done.stderr}")
        return clocks() - before

    return np.min([once() for _ in range(repeats)], axis=0)


def save_rows(path, count, batch):
    rng = np.random.default_rng(batch)
    x, side = rng.normal(size=count), rng.choice([-1, 1], count)
    error = side * (rng.gamma(2, size=count) - 2)
    columns = {"id": np.arange(count) + batch * 10**8, "x": x, "y": 3 * x + error, "condition": side}
    (rows := pd.DataFrame(columns).round(5)).to_csv(path, index=False)
    return rows


def starts(folder, repeats):
    (folder / "project").mkdir()
    yield "`python -c pass`", seconds(folder, [sys.executable, "-c", "pass"], repeats)
    yield "`python -c 'import pandas'`", seconds(folder, [sys.executable, "-c", "import pandas"], repeats)
    yield "`governor --help`", seconds(folder, [GOVERNOR, "--help"], repeats)
    helps = {name: seconds(folder, [GOVERNOR, name, "--help"], repeats) for name in cli.list_commands(None)}
    slowest = max(helps, key=lambda name: helps[name][1])
    yield f"the slowest command's `--help`, that of `{slowest}`", helps[slowest]
    yield "`init`", seconds(folder, [GOVERNOR, "init"], 1)


def campaign(folder, count, repeats):
    def timed(line, repeats=1):
        return f"`{line}`", seconds(folder, [GOVERNOR, *line.split()], repeats)

    new_home(folder / "home")
    (project := folder / "project").joinpath("in").mkdir(parents=True)
    (project / "steps.py").write_text(STEPS)
    (project / "policy.yaml").write_text(json.dumps(POLICY))
    rows = save_rows(project / "in/0.csv", count, 0)
    for name, slope in {"base": 1, "new": 3}.items():
        errors = rows[["id", "condition"]].assign(error=slope * rows["x"] - rows["y"])
        errors.assign(score=-(errors["error"] ** 2)).round(5).to_csv(folder / f"{name}.csv", index=False)
    yield timed("plan policy.yaml")
    yield timed("submit policy.yaml --set objective.slope=3")
    yield timed("status policy.yaml", repeats)
    yield timed("explain policy.yaml", repeats)
    yield timed("export policy.yaml ../model")
    yield timed("compare ../base.csv ../new.csv")
    yield timed("audit loss ../new.csv")
    yield timed("audit policy.yaml")
    save_rows(project / "in/1.csv", count // 10, 1)
    yield timed("watch policy.yaml --once")
    yield timed("unseal policy.yaml --yes")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        print("| Start-up | Seconds | Processor |\n|---|---|---|")
        for command, (clock, processor) in starts(Path(name), options.repeats):
            print(f"| {command} | {clock:.2f} | {processor:.2f} |", flush=True)
        print(f"\n| Seconds (processor) | {SMALL:,} rows | {options.rows:,} rows |\n|---|---|---|")
        sizes = {"small": SMALL, "large": options.rows}
        both = (campaign(Path(name, size), count, options.repeats) for size, count in sizes.items())
        for pair in zip(*both, strict=True):
            cells = " | ".join(f"{clock:.2f} ({processor:.2f})" for _, (clock, processor) in pair)
            print(f"| {pair[0][0]} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
