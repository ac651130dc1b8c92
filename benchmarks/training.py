"""Training runs of 5 s through `governor run`, beside the same runs in a bare process pool.

    python benchmarks/training.py

A run is a `call` whose module imports scikit-learn. It sleeps, or it fits trees until it has used its seconds
of processor time. The governor also predicts, scores, decides and records each in MLflow, on the same cores.

    steady   the time from one run's start to the next's on a worker, after the first round
    whole    the command from start to exit: imports, Ray, MLflow's database and the start's own run

The governor trains the start alone, and then one round after another. The pool makes as many runs.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROWS = 300
STEPS = """
import json, os, sys, time

imported_before = "sklearn.ensemble" in sys.modules
import sklearn.ensemble


def sleep(seconds):
    time.sleep(seconds)


def compute(seconds):
    inputs, until = [[row % 17, row % 31] for row in range(300)], time.process_time() + seconds
    while time.process_time() < until:
        sklearn.ensemble.ExtraTreesRegressor(3).fit(inputs, range(300))


def train(x):
    began, shared = time.time(), hasattr(sklearn, "left_behind")
    sklearn.left_behind = x
    globals()[os.environ["KIND"]](float(os.environ["SECONDS"]))
    with open(os.environ["LOG"], "a") as log:
        print(json.dumps({"began": began, "shared": shared, "imported": not imported_before}), file=log)


def predict(items):
    return [json.loads(row)["x"] % 7 for row in items.open()]


def score(predictions):
    return [float(row) for row in predictions.open()]
"""
POOL = """
import multiprocessing, sys
import steps

with multiprocessing.get_context("fork").Pool(int(sys.argv[1])) as pool:
    pool.map(steps.train, range(int(sys.argv[2])), chunksize=1)
"""


def pool(project: Path, workers: int, proposals: int) -> list[object]:
    return [sys.executable, "-c", POOL, workers, proposals + 1]


def governor(project: Path, workers: int, proposals: int) -> list[object]:
    (project / "holdout.csv").write_text("id,x\n" + "".join(f"{row},{row}\n" for row in range(ROWS)))
    checker = {"independence": "holdout", "data": "holdout.csv", "goal": "maximize"}
    policy = {
        "name": "training",
        "start": {"objective": {"x": 0.5}},
        "train": {"call": "steps:train", "parallel": workers, "writable": [str(project.with_name("logs"))]},
        "predict": {"call": "steps:predict"},
        "checkers": {"judge": checker | {"score": {"call": "steps:score"}}},
        "loops": {"objective": {"proposals": proposals, "space": {"x": {"low": 0, "high": 1}}}},
        "governor": {"judge": "judge", "claim": "model"},
    }
    (project / "policy.yaml").write_text(json.dumps(policy))
    return [Path(sys.executable).with_name("governor"), "run", "policy.yaml", "--json"]


def measure(side, kind: str, options: argparse.Namespace) -> tuple[float, float]:
    """The steady and the whole time."""
    workers, proposals = options.workers, options.workers * options.rounds
    with tempfile.TemporaryDirectory() as folder:
        project, logs = Path(folder, "project"), Path(folder, "logs")
        project.mkdir()
        logs.mkdir()
        (project / "steps.py").write_text(STEPS)
        settings = {"KIND": kind, "SECONDS": str(options.seconds), "LOG": str(logs / "runs")}
        settings |= {"GOVERNOR_HOME": f"{folder}/home", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        command = list(map(str, side(project, workers, proposals)))
        began = time.perf_counter()
        ended = subprocess.run(
            command, cwd=project, env=os.environ | settings, capture_output=True, text=True
        )
        whole = time.perf_counter() - began
        if ended.returncode:
            sys.exit(f"{side.__name__} failed:\n{ended.stderr}")
        runs = [json.loads(line) for line in (logs / "runs").read_text().splitlines()]
    if len(runs) != proposals + 1:
        sys.exit(f"{side.__name__} made {len(runs)} runs of {proposals + 1}")
    if side is governor:
        if json.loads(ended.stdout)["outcomes"]["invalid"]:
            sys.exit(f"a proposal failed:\n{ended.stderr}")
        if any(run["shared"] or run["imported"] for run in runs):
            sys.exit("a run imported scikit-learn for itself, or saw what another had left in it")
    starts = sorted(run["began"] for run in runs)[1 + workers :]
    return statistics.mean(
        later - start for start, later in zip(starts, starts[workers:], strict=False)
    ), whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=10, help="proposals for each worker, at least 3")
    parser.add_argument("--kind", choices=["sleep", "compute"], help="only this one")
    options = parser.parse_args()
    if options.rounds < 3:
        parser.error("--rounds must be at least 3")
    print(
        f"{options.workers * options.rounds + 1} runs of {options.seconds:g} s on {options.workers} workers"
    )
    for kind in [options.kind] if options.kind else ["sleep", "compute"]:
        bare, ours = (measure(side, kind, options) for side in (pool, governor))
        for name, theirs, mine in zip(("steady", "whole"), bare, ours, strict=True):
            ratio = f"{mine / theirs - 1:+.1%}"
            print(f"{kind:8} {name:7} pool {theirs:6.2f} s, governor {mine:6.2f} s: {ratio}", flush=True)


if __name__ == "__main__":
    main()
