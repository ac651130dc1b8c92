"""Do time and memory grow faster than the holdout? Linux only.

python -m benchmarks.scale [--rows 100000]

Each task is done at the usual size, at ten times that, and at a tiny size that shows its fixed cost.
Growth is the ratio of the first two once the fixed cost is taken off, so 10 is linear. Time is the
governor's processor time, which leaves out the steps' own.
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path

from benchmarks.rig.project import GOVERNOR, Project, settings

TOO_FAST = 15
"""Sorting alone would give 12."""
FLOORS = (0.3, 10)
"""Seconds and megabytes. A smaller difference from the fixed cost is noise."""


def governor(project, name, *words):
    """A command's processor seconds and peak megabytes."""
    return project.measure(GOVERNOR, name, project.folder / "policy.yaml", *words)[1:]


def add_rows(file, numbers):
    rng = random.Random(numbers.start)
    file.writelines(f"row-{n},any,{rng.random():.6f},{n % 7},{rng.random():.6f}\n" for n in numbers)


def by_rows(project, count):
    with (project.folder / "holdout.csv").open("w") as file:
        file.write("id,part,note,label,u\n")
        add_rows(file, range(count))
    yield "plan", governor(project, "plan")
    yield "first submit, accepted", governor(project, "submit", *settings(skill=0.7))
    yield "submit, discarded", governor(project, "submit", *settings(skill=0.1))
    yield "status", governor(project, "status")
    with (project.folder / "holdout.csv").open("a") as file:
        add_rows(file, range(count, count + count // 10))
    governor(project, "adopt")
    yield "submit after a tenth more rows", governor(project, "submit", *settings(skill=0.2))


def compare(sizes):
    results = []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            results.append(dict(by_rows(Project(Path(folder)), size)))
    for task in results[0]:
        line = {"task": task, "sizes": sizes}
        for index, unit in enumerate(("seconds", "megabytes")):
            fixed, usual, large = costs = [result[task][index] for result in results]
            growth = max(large - fixed, 0) / max(usual - fixed, FLOORS[index])
            line |= {unit: [round(cost, 1) for cost in costs], f"growth of {unit}": round(growth, 1)}
        print(json.dumps(line), flush=True)
        if max(line["growth of seconds"], line["growth of megabytes"]) > TOO_FAST:
            yield task


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=100_000)
    rows = parser.parse_args().rows
    worse = list(compare([1000, rows, 10 * rows]))
    sys.exit(f"Worse than linear: {'; '.join(worse)}." if worse else 0)


if __name__ == "__main__":
    main()
