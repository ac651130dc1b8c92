"""What the record costs, and the review with many proposals: `python -m benchmarks.review [COUNT]`.

The mirror's costs are the processor time and peak memory of its own process. Linux only.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.browser import GOVERNOR, browsing, serving
from governor import Governor
from governor.record.pages.history import last_event

_STEPS = """
import json, sys, time
if sys.argv[1] == "train":
    time.sleep(5)
if sys.argv[1] == "predict":
    open(sys.argv[2], "w").write("none")
if sys.argv[1] == "score":
    with open(sys.argv[3], "w") as scores:
        for row in map(json.loads, open(sys.argv[2])):
            print(json.dumps({"id": row["id"], "score": row["x"]}), file=scores)
"""


def _policy(folder: Path, *, tracked: bool) -> Path:
    folder.mkdir()
    rows = np.random.default_rng(len(str(folder))).normal(size=3000)
    (folder / "rows.csv").write_text("id,x\n" + "".join(f"{id},{x}\n" for id, x in enumerate(rows)))
    (folder / "steps.py").write_text(_STEPS)
    step = f"{sys.executable} steps.py"
    judge = {"independence": "holdout", "data": "rows.csv", "goal": "maximize"}
    policy = {
        "name": folder.name,
        "start": {"objective": {"weight": 0.0}},
        "train": {"command": step + " train {objective.weight} {model}"},
        "predict": {"command": step + " predict {predictions} {items} {model}"},
        "checkers": {"judge": judge | {"score": {"command": step + " score {items} {scores} {predictions}"}}},
        "governor": {"judge": "judge", "claim": "model"},
        "tracking": {"enabled": tracked},
    }
    (folder / "policy.yaml").write_text(json.dumps(policy))
    return folder / "policy.yaml"


def _evaluate(candidate, items, seed):
    weight = candidate.objective["weight"]
    return np.sin(1e4 * weight * items["x"].to_numpy()) - (weight - 0.5) ** 2


@contextmanager
def _timed(label: str, count: int = 0) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds = time.perf_counter() - start
    print(f"{label}: {seconds:.1f} s" + (f", {count / seconds:.0f} a second" if count else ""), flush=True)


def _submit(policy: Path, weight: int) -> float:
    start = time.perf_counter()
    done = subprocess.run(
        [GOVERNOR, "submit", policy, "--set", f"objective.weight={weight}"], capture_output=True
    )
    assert done.returncode == 11, done.stderr
    return time.perf_counter() - start


def _mirror(gate: Governor, proposals: int) -> tuple[float, float]:
    """The mirror's milliseconds and megabytes so far, once it has written that many more proposals."""
    for weight in np.random.default_rng(gate.journal.next_id()).random(proposals):
        gate.submit({"weight": float(weight)})
    while gate.mirror.target.mirrored < last_event(gate.home, gate.policy.name):
        time.sleep(0.02)
    process = Path("/proc", str(gate.mirror._child.pid))
    ticks = sum(map(int, (process / "stat").read_text().split()[13:15]))
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())
    return ticks * 1000 / os.sysconf("SC_CLK_TCK"), int(kilobytes) / 1024


def _growth(policy: Path, count: int) -> None:
    for size in (min(100, count), count):
        with Governor.open(policy, evaluate=_evaluate) as gate:
            more = max(size + 1 - gate.journal.next_id(), 1)
            with _timed(f"{more} proposals, journal and MLflow", more):
                _, peak = _mirror(gate, more)
        with Governor.open(policy, evaluate=_evaluate) as gate:
            made = gate.journal.next_id() - 1
            fresh, _ = _mirror(gate, 1)
            *_, (singly, _) = (_mirror(gate, 1) for _ in range(20))
            together, _ = _mirror(gate, 300)
        print(
            f"The mirror after {made}: {(together - singly) / 300:.1f} ms a proposal at full speed, "
            f"{(singly - fresh) / 20:.0f} ms one at a time, {fresh / 1000:.2f} s for one in a fresh process; "
            f"{peak:.0f} MB"
        )


def _pages(policy: Path, count: int) -> None:
    with serving(policy) as links, browsing(links["password"]) as page:
        review = page.frame_locator("#governor")
        with _timed("the list, in a fresh browser"):
            page.goto(links["url"])
            page.get_by_role("link", name=re.compile(r"^#\d+ ")).first.wait_for()
        for label, link in {
            "a proposal's page": f"{links['url']}{count}",
            "the campaign's": links["campaign"],
        }.items():
            with _timed(f"{label}, with its charts"):
                page.goto(link)
                review.get_by_role("heading", level=1).wait_for()
                page.frames[-1].wait_for_load_state()


def main(count: int = 10_000) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["GOVERNOR_HOME"] = str(folder / "home")
        _growth(policy := _policy(folder / "many", tracked=True), count)
        _pages(policy, count)
        pair = [_policy(folder / f"one-{tracked}", tracked=tracked) for tracked in (False, True)]
        _, *rounds = [[_submit(policy, weight) for policy in pair] for weight in range(1, 5)]
        added = statistics.median(tracked - bare for bare, tracked in rounds)
        bare = statistics.median(bare for bare, _ in rounds) - 5
        print(f"A submit takes {bare:.1f} s beyond its 5 s of training, its predict and score steps included")
        print(f"MLflow adds {added:.1f} s to a submit with 5 s of training")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
