"""One gate decision on a million rows, beside a plain numpy paired t-test on them.

python -m benchmarks.decision [--rows 1000000] [--repeats 7] [--case N]

A decision is a whole `gate.submit`, journal included, less the time spent inside `evaluate`. The claim is
`model`, MLflow is off and the holdout is already read. Each is followed by the t-test. Times are medians of
wall milliseconds, since a decision waits for the disk.
"""

import argparse
import itertools
import json
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
import pandas as pd
from scipy.special import stdtr

from benchmarks.rig.project import new_home
from governor import Governor

GROUP = 20
"""Rows in a group, on average."""
STEPS = (-0.2, -0.0004, 0.0005, 0.013)
"""Changes of skill that tend to be discarded early, discarded late, kept and accepted."""
CASES = list(itertools.product(("pass/fail", "real"), (False, True), (False, True)))


def t_test(new, old):
    differences = new - old
    t = differences.mean() / differences.std(ddof=1) * np.sqrt(len(differences))
    return stdtr(len(differences) - 1, -t)


class Scores:
    """The `evaluate` function. It looks up scores made beforehand, and keeps count of its own time."""

    def __init__(self, kind, rows):
        self.kind, self.ease = kind, np.random.default_rng(0).random(rows)
        self.made, self.spent = {}, 0.0

    def make(self, skill):
        if skill not in self.made:
            noise = np.random.default_rng(round(skill * 1e6)).normal(0, 0.1, len(self.ease))
            real = np.clip((self.ease + noise + skill) / 2, 0, 1)
            self.made[skill] = real if self.kind == "real" else (real > 0.5).astype(np.float64)
        return self.made[skill]

    def __call__(self, candidate, items, seed):
        began = perf_counter()
        scores = self.made[candidate.objective["skill"]][items["id"].to_numpy()]
        self.spent += perf_counter() - began
        return scores


def policy(data, grouped, ranged):
    judge = {"independence": "holdout", "data": str(data), "goal": "maximize"}
    judge |= ({"group": "site"} if grouped else {}) | ({"range": [0, 1]} if ranged else {})
    return {
        "name": "decision",
        "start": {"objective": {"skill": 0.3}},
        "checkers": {"judge": judge},
        "governor": {"judge": "judge", "claim": "model"},
        "tracking": {"enabled": False},
    }


def measure(gate, scores, repeats):
    """For each kind of decision, its seconds and the t-test's. One round warms up."""
    times = {}
    for turn, step in itertools.product(range(repeats + 1), STEPS):
        lead = gate.lead.objective["skill"]
        skill = round(lead + step + turn * 1e-6, 6)
        old, new = scores.make(lead), scores.make(skill)
        began, inside = perf_counter(), scores.spent
        decision = gate.submit({"skill": skill})
        own = perf_counter() - began - (scores.spent - inside)
        t_test(new, old)  # so that the peer finds its memory warm
        began = perf_counter()
        t_test(new, old)
        if turn:
            kind = f"{decision.outcome}, {decision.stages[-1].name} rows"
            times.setdefault(kind, []).append((own, perf_counter() - began))
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--case", type=int, action="append", choices=range(len(CASES)))
    options, rng = parser.parse_args(), np.random.default_rng(1)
    table = {"id": np.arange(options.rows), "site": rng.integers(options.rows // GROUP, size=options.rows)}
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "holdout.csv")
        pd.DataFrame(table | {"x": rng.random(options.rows).round(6)}).to_csv(data, index=False)
        for number in options.case or range(len(CASES)):
            kind, grouped, ranged = CASES[number]
            scores, home = Scores(kind, options.rows), new_home(Path(folder, str(number)))
            scores.make(0.3)
            with Governor.open(policy(data, grouped, ranged), evaluate=scores, home=home) as gate:
                gate.ready()
                for decision, times in measure(gate, scores, options.repeats).items():
                    wall, peer = (1000 * median(each) for each in zip(*times, strict=True))
                    figures = {"ms": wall, "t-test ms": peer, "ratio": wall / peer}
                    case = {"scores": kind, "groups": grouped, "range": ranged, "decision": decision}
                    case["count"] = len(times)
                    print(
                        json.dumps(case | {name: round(each, 1) for name, each in figures.items()}),
                        flush=True,
                    )


if __name__ == "__main__":
    main()
