"""Two small worlds with one truth: `weight` is best at 3, and the structure `wide` adds 1 to every score."""

import json
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from governor import Governor

STEPS = """
import json, os, random, time
from contextlib import suppress
from pathlib import Path

def can_read(path):
    with suppress(OSError):
        return path.read_text()

def train(weight, shape, seed, model):
    if shape == "broken":
        raise SystemExit("no such shape")
    desk = Path(os.environ["DESK"])
    def log(event):
        with (desk / "log").open("a") as file:
            print(json.dumps([event, weight, shape, seed]), file=file)
    log("began")
    tokens = [str(path) for path in Path("/tmp").glob("governor-ray-*/token") if can_read(path)]
    with (desk / "seen").open("a") as file:
        settings = {name: value for name, value in os.environ.items() if name.startswith(("RAY_", "OMP_"))}
        print(json.dumps([tokens, os.nice(0), settings]), file=file)
    if weight and (desk / "hold").exists():
        with suppress(OSError):
            (desk / "hold").rename(desk / "held")  # the run that takes it waits until it is removed
            while (desk / "held").exists():
                time.sleep(0.02)
    bonus = float(Path("bonus.txt").read_text())
    (model / "quality").write_text(str(bonus + (shape == "wide") - (weight - 3) ** 2 / 4))
    log("ended")

def predict(model, items):
    assert not os.environ.get("PYTHONBREAKPOINT", "").startswith("ray.")
    quality = float((model / "quality").read_text())
    rows = map(json.loads, items.read_text().splitlines())
    return [{"guess": quality + random.Random(f"{row['id']} {quality}").gauss(0, 0.3)} for row in rows]

def score(predictions):
    return [json.loads(line)["guess"] for line in predictions.read_text().splitlines()]
"""


def policy_in(folder, **sections):
    holdout = folder / "holdout.csv"
    holdout.write_text("id,label\n" + "".join(f"{row},hush-{row}\n" for row in range(600)))
    judge = {"independence": "holdout", "data": str(holdout), "hide": ["label"], "goal": "maximize"}
    policy = {
        "name": "search",
        "start": {"objective": {"weight": 0.0}, "structure": {"shape": "narrow"}},
        "checkers": {"quality": judge},
        "governor": {"judge": "quality", "claim": "model"} | sections.pop("governor", {}),
        "tracking": {"enabled": False},
    }
    return policy | sections


def evaluate(candidate, items, seed, seed_noise):
    weight, shape = candidate.objective["weight"], candidate.structure["shape"]
    if shape == "broken":
        raise ValueError("no such shape")
    noise = np.random.default_rng(zlib.crc32(candidate.key.encode())).normal(0, 0.3, 600)
    noise += np.random.default_rng([seed, zlib.crc32(candidate.key.encode())]).normal(0, seed_noise)
    return (shape == "wide") - (weight - 3) ** 2 / 4 + noise[items["id"].astype(int)]


def fixed_home(path):
    path.mkdir(exist_ok=True)
    (path / "secret").write_bytes(bytes(32))  # the same slices and seeds in every run of a test
    return path


@pytest.fixture
def open_gate(tmp_path):
    """A campaign scored in this process, which needs no Ray."""

    def open_gate(home="home", seed_noise=0, **sections):
        scorer = partial(evaluate, seed_noise=seed_noise)
        return Governor.open(
            policy_in(tmp_path, **sections), evaluate=scorer, home=fixed_home(tmp_path / home)
        )

    return open_gate


class Project:
    """A campaign with real steps. Its training logs to `desk`, and can be held up from there."""

    def __init__(self, root: Path):
        self.folder, self.desk, self.home = root / "project", root / "desk", fixed_home(root / "home")
        self.policy = self.folder / "policy.yaml"
        self.folder.mkdir()
        self.desk.mkdir()
        (self.folder / "steps.py").write_text(STEPS)
        (self.folder / "bonus.txt").write_text("0")

    def write(self, train=None, **sections):
        policy = policy_in(self.folder, **sections)
        desk = {"env": {"DESK": str(self.desk)}, "writable": [str(self.desk)]}
        policy |= {
            "train": {"call": "steps:train", **desk, **(train or {})},
            "predict": {"call": "steps:predict"},
        }
        policy["checkers"]["quality"]["score"] = {"call": "steps:score"}
        self.policy.write_text(json.dumps(policy, indent=1))
        return self.policy

    def open(self):
        return Governor.open(self.policy, home=self.home)

    def runs(self, event):
        log = self.desk / "log"
        lines = map(json.loads, log.read_text().splitlines() if log.exists() else [])
        return [tuple(run) for kind, *run in lines if kind == event]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="module")
def module_project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("loops"))
