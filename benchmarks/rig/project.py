"""A project folder, a home with a fixed secret, and what can be seen of a campaign from outside."""

import csv
import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path

from benchmarks.rig.command import Command
from governor import Governor

GOVERNOR = Path(sys.executable).with_name("governor")
ROWS = 1200
START = {"skill": 0.3, "fitted": 0, "jitter": 0, "crash": "never", "print": False}
# A child's peak starts from the size of its parent, so a small process stands between.
_METER = """import resource, subprocess, sys, time
began, status = time.perf_counter(), subprocess.call(sys.argv[1:], stdout=2)
print(time.perf_counter() - began, *resource.getrusage(resource.RUSAGE_CHILDREN)[:3])
sys.exit(status)"""


def new_home(folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "secret").write_text("rig")
    (folder / "id").write_text("0123456789abcdef")
    return folder


def marker(rng):
    return f"marker{rng.getrandbits(48):012x}"


@cache
def slices():
    """The slice of each id under the rig's secret, learned from what a scoring function is shown."""
    rng, shown = random.Random(0), set()
    ids = [marker(rng) for _ in range(ROWS)]

    def evaluate(candidate, items, seed):
        shown.update(items["id"])
        return [0] * len(items)

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "ids.csv").write_text("\n".join(["id", *ids]))
        policy = {
            "name": "slices",
            "checkers": {"j": {"independence": "holdout", "data": f"{folder}/ids.csv", "goal": "maximize"}},
            "governor": {"judge": "j", "claim": "model"},
            "tracking": {"enabled": False},
        }
        with Governor.open(policy, evaluate=evaluate, home=new_home(Path(folder, "home"))) as gate:
            visible = set(gate.open_items()["id"])
    return {id: "open" if id in visible else "guard" if id in shown else "sealed" for id in ids}


def holdout(variant):
    """Each text cell is a marker of its own. Only the sealed rows depend on the variant."""
    for id, part in slices().items():
        part = f"sealed {variant}" if part == "sealed" else part
        rng = random.Random(id + part)
        yield {"id": id, "part": part, "note": marker(rng), "label": marker(rng), "u": round(rng.random(), 4)}


def settings(**objective):
    return [word for key, value in objective.items() for word in ("--set", f"objective.{key}={value}")]


class Project:
    def __init__(self, root, variant="a", seconds=0):
        self.root = root
        self.folder, self.desk, self.tmp = folders = [root / name for name in ("project", "desk", "tmp")]
        for folder in folders:
            folder.mkdir(parents=True)
        self.home, self.rows = new_home(root / "home"), list(holdout(variant))
        # Not in the policy, where a path would give equal models different names.
        self.env = {"GOVERNOR_HOME": str(self.home), "DESK": str(self.desk), "TRAINING_SECONDS": str(seconds)}
        (self.desk / "log").touch()
        shutil.copy(Path(__file__).with_name("steps.py"), self.folder)
        with (self.folder / "holdout.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, self.rows[0])
            writer.writeheader()
            writer.writerows(self.rows)
        self.write()

    def step(self, words, **env):
        return {"command": f"python -S steps.py {words}", "env": env, "writable": [str(self.desk)]}

    def write(self, file="policy.yaml", claim="model", rules=(), **sections):
        judge = {"independence": "holdout", "data": "holdout.csv", "hide": ["label", "u"], "goal": "maximize"}
        policy = {
            "name": Path(file).stem,
            "start": {"objective": START, "structure": {"size": 0}},
            "train": self.step("train {candidate} {model}"),
            "predict": {"command": "python -S steps.py predict {model} {items} {predictions}"},
            "checkers": {"judge": judge | {"score": self.step("score {items} {predictions} {scores}")}},
            "governor": {"judge": "judge", "claim": claim, **dict(rules)},
            "tracking": {"enabled": False},
        }
        (self.folder / file).write_text(json.dumps(policy | sections, indent=1))

    def start(self, name, *words, policy="policy.yaml", under=()):
        env = os.environ | self.env | {"TMPDIR": str(self.tmp), "OMP_NUM_THREADS": "1"}
        return Command([*under, GOVERNOR, name, policy, *words, "--json"], self.folder, env)

    def run(self, *words, **options):
        with self.start(*words, **options) as command:
            return command.wait()

    def measure(self, *words):
        """A command's wall seconds, processor seconds and peak megabytes."""
        env = os.environ | self.env | {"OMP_NUM_THREADS": "1"}
        ended = subprocess.run([sys.executable, "-S", "-c", _METER, *words], env=env, capture_output=True)
        if ended.returncode not in (0, 10, 11):
            sys.exit(ended.stderr.decode())
        wall, user, system, kilobytes = map(float, ended.stdout.split())
        return wall, user + system, kilobytes / 1024

    def log(self, kind):
        """What the steps have noted of their work."""
        lines = (self.desk / "log").read_text().split("\n")[:-1]
        return [entry[1:] for entry in map(json.loads, lines) if entry[0] == kind]

    def models(self):
        """The recipe of each model that the home holds."""
        return [json.loads(path.read_text()) for path in self.home.glob("models/*/*/model/recipe.json")]

    def query(self, sql, file="journal.db"):
        with closing(sqlite3.connect(f"file:{self.home / file}?mode=ro", uri=True, timeout=60)) as database:
            return database.execute(sql).fetchall()

    def events(self):
        rows = self.query("SELECT campaign, kind, data FROM events ORDER BY number")
        return [{"campaign": campaign, "kind": kind, **json.loads(data)} for campaign, kind, data in rows]

    def decisions(self):
        return [event for event in self.events() if event["kind"] == "decided"]

    def stakes(self):
        """Each sealed test's proposal, share and verdict."""
        return self.query("SELECT proposal, share, passed FROM tests ORDER BY number")

    def mirrored(self):
        """The proposal and outcome of each run in MLflow, deleted runs included."""
        tag = "(SELECT value FROM tags WHERE run_uuid = runs.run_uuid AND key = '{}')"
        sql = f"SELECT {tag.format('proposal')}, {tag.format('outcome')}, status FROM runs"
        return sorted(self.query(sql, "mlflow/mlflow.db"), key=lambda run: int(run[0]))
