"""Is a long campaign as fast and as small as a short one? Linux only.

python -m benchmarks.length [--proposals 10000] [--only submit|random|tpe] [--keep FOLDER]

A proposal's time is the median of the hundred that end at number 150, and of the last hundred. The
commands then take turns on the TPE campaign and on one of 100 proposals, each in a fresh process.
With `--keep`, the two campaigns are built once. MLflow is off; `benchmarks.review` times it. No sealed test
is made, or so long a search could exhaust its holdout and end.
"""

import argparse
import json
import resource
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from time import perf_counter, process_time

import numpy as np

from benchmarks.rig.project import GOVERNOR, Project, settings
from governor import Governor
from governor.loops.progress import Progress
from governor.loops.run import run

SHORT, TURNS = 100, 3
SPACE = {"skill": {"low": 0.1, "high": 0.9}, "jitter": {"low": 0, "high": 0.001}}
RESUME = """import sys
from governor import Governor
from governor.loops.run import run
with Governor.open(sys.argv[1], evaluate=lambda c, items, _: items["u"] < c.objective["skill"]) as gate:
    run(gate)"""


class Meter(Progress):
    def __init__(self):
        self.readings = []

    def decided(self, decision):
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        self.readings.append((perf_counter(), process_time(), peak))


def evaluate(candidate, items, seed):
    return items["u"] < candidate.objective["skill"]


def plan(project, proposals, sampler="tpe"):
    loops = {"objective": {"proposals": proposals, "space": SPACE, "proposer": sampler}}
    project.write(loops=loops, rules={"promote": "manual"})
    return project.folder / "policy.yaml"


def search(root, way, proposals):
    project, meter = Project(root), Meter()
    policy = plan(project, proposals, "random" if way == "submit" else way)
    with Governor.open(policy, evaluate=evaluate, home=project.home) as gate:
        if way == "submit":
            for skill in np.random.default_rng(0).uniform(0.1, 0.9, proposals):
                meter.decided(gate.submit({"skill": skill}))
        else:
            run(gate, progress=meter)
    assert len(meter.readings) >= proposals, f"the search ended after {len(meter.readings)} proposals"
    windows = np.array(meter.readings[49:150]), np.array(meter.readings[-101:])
    return [(*np.median(np.diff(each[:, :2], axis=0), axis=0), each[-1, 2]) for each in windows]


def commands(project, proposals):
    """Each resumed run has one more proposal to make."""
    with Governor.open(plan(project, proposals), evaluate=evaluate, home=project.home, adopt=True) as gate:
        gate.ready()  # the home is a copy, and the policy names other folders
    for turn in range(1, TURNS + 1):
        policy = plan(project, proposals + turn)
        yield "resume `run` in Python", project.measure(sys.executable, "-c", RESUME, policy)
    Governor.open(policy, home=project.home, adopt=True).close()  # the steps take over from `evaluate`
    project.measure(GOVERNOR, "submit", policy, *settings(skill=0.2))
    for turn in range(1, TURNS + 1):
        plan(project, proposals + TURNS + turn)
        for name, *words in ("status",), ("explain",), ("submit", *settings(skill=turn / 100)), ("run",):
            yield f"governor {name}", project.measure(GOVERNOR, name, policy, *words)


def report(task, short, long):
    line = {"task": task}
    for unit, before, after in zip(("seconds", "CPU seconds", "MB"), short, long, strict=True):
        line[unit] = {"short": float(f"{before:.3g}"), "long": float(f"{after:.3g}")}
        line[unit]["ratio"] = round(after / before, 2)
    print(json.dumps(line), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--proposals", type=int, default=10_000)
    parser.add_argument("--only", choices=["submit", "random", "tpe"])
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    sizes = (SHORT, options.proposals)
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, max_tasks_per_child=1) as apart:
        kept = options.keep or Path(folder, "kept")
        for way in [options.only] if options.only else ["submit", "random", "tpe"]:
            if not (root := kept / f"{way} {options.proposals}").exists():
                report(f"a proposal, {way}", *apart.submit(search, root, way, options.proposals).result())
        if way != "tpe":
            return
        if not (root := kept / f"tpe {SHORT}").exists():
            search(root, "tpe", SHORT)
        projects, costs = [Project(Path(folder, str(size))) for size in sizes], {}
        for project, size in zip(projects, sizes, strict=True):
            shutil.copytree(kept / f"tpe {size}" / "home", project.home, symlinks=True, dirs_exist_ok=True)
        for (task, short), (_, long) in zip(*map(commands, projects, sizes), strict=True):
            costs.setdefault(task, []).append([short, long])
        for task, turns in costs.items():
            report(task, *np.median(turns, axis=0))


if __name__ == "__main__":
    main()
