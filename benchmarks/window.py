"""Does TPE search as well on its window of candidates as on all of them?

python -m benchmarks.window [--proposals 300] [--seeds 8]

Each function has four settings and a least value of 0. A figure is the median, over seeds, of the least
value found.
"""

import argparse
import json
from time import process_time
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from optuna.samplers import TPESampler

from governor.candidate import Candidate
from governor.loops import samplers
from governor.loops.proposer import Brief
from governor.policies.schema import Dimension

SPACE = {name: Dimension(low=-5, high=5) for name in "abcd"}
LEAD = Candidate(objective=dict.fromkeys(SPACE, 4.0))
FUNCTIONS = {
    "bowl": lambda x: np.sum(x**2),
    "valley (Rosenbrock)": lambda x: np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2),
    "many dips (Rastrigin)": lambda x: np.sum(x**2 + 10 - 10 * np.cos(2 * np.pi * x)),
}


def search(name, function, proposals, seed):
    sampler, least = samplers.Sampler(name, "objective", SPACE), np.inf
    centre = np.random.default_rng(seed).uniform(-2, 2, len(SPACE))
    for number in range(proposals):
        brief = Brief(loop="objective", lead=LEAD, space=SPACE, number=number, proposals=proposals, seed=seed)
        values = sampler.ask(brief).values
        least = min(least, loss := float(function(np.array([*values.values()]) - centre)))
        evidence = SimpleNamespace(over_start=-loss)
        sampler.tell(SimpleNamespace(candidate=Candidate(objective=values), base=LEAD, evidence=evidence))
    return least


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--proposals", type=int, default=300)
    parser.add_argument("--seeds", type=int, default=8)
    options = parser.parse_args()
    plain = {
        "LATEST_SHOWN": options.proposals,
        "_tpe": lambda seed, _: TPESampler(seed=seed, n_startup_trials=0, constant_liar=True),
    }
    ways = {"TPE, window": ("tpe", {}), "TPE, all": ("tpe", plain), "random": ("random", {})}
    for way, (name, changes) in ways.items():
        began, line = process_time(), {"proposer": way}
        with patch.dict(vars(samplers), changes):
            for label, function in FUNCTIONS.items():
                found = [search(name, function, options.proposals, seed) for seed in range(options.seeds)]
                line[label] = float(f"{np.median(found):.3g}")
        each = (process_time() - began) / (len(FUNCTIONS) * options.seeds * options.proposals)
        print(json.dumps(line | {"CPU ms a proposal": round(1000 * each, 1)}), flush=True)


if __name__ == "__main__":
    main()
