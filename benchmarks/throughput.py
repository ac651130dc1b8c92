"""No-op proposals a second, each recorded in MLflow, beside Ray Tune's no-op trials.

    python -m benchmarks.throughput [--server]

Each side runs twice in a fresh process, short and long. The rate is the extra proposals over the extra
time, which leaves out start-up; the whole time is shown too. Every MLflow run is counted afterwards.

    tune       Ray Tune with its MLflow callback and `reuse_actors`: a function returns a number
    tune-best  the same without Tune's own log files and checkpoints, and with SQLite set up as ours is
    function   the loops with `evaluate=`: a function returns 300 scores, and the gate weighs them
    steps      `governor run` on Ray: train, predict and score are each a sandboxed process

All write to SQLite or, with --server, to one MLflow server on PostgreSQL. Of the milliseconds a proposal,
`run` overlaps, `close` is the wait for MLflow, and `processor` is the main process's own time.
"""

import argparse
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

ROWS = 300
SERVER = os.environ.get("BENCHMARK_SERVER")
SETTINGS = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": "", "OMP_NUM_THREADS": "1"}
LONGER = {"tune": 1, "tune-best": 1, "function": 15, "steps": 4}
"""Proposals made while the mirror is still starting cost no time, so the short run has to outlast that."""
STEPS = """
def train(model):
    pass

def predict(predictions):
    predictions.write_text("none")

def score(items):
    return [number % 7 for number, _ in enumerate(items.read_text().splitlines())]
"""


def tune(count: int, *, best: bool = False) -> dict[str, float]:
    from governor.loops.cluster import local_ray

    file = Path("mlflow.db").resolve()
    if best:
        os.environ.update(TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1", TUNE_GLOBAL_CHECKPOINT_S="3600")
    if best and not SERVER:
        from governor.record.mirror.store import tune_connections

        with closing(sqlite3.connect(file)) as store:
            store.execute("PRAGMA journal_mode = WAL")
        tune_connections(file)
    with local_ray():
        from ray import tune
        from ray.air.integrations.mlflow import MLflowLoggerCallback

        callback = MLflowLoggerCallback(SERVER or f"sqlite:///{file}", experiment_name="no-op")
        tune.Tuner(
            lambda config: {"score": 0.0},
            param_space={"x": tune.uniform(0, 1)},
            tune_config=tune.TuneConfig(num_samples=count, reuse_actors=True),
            run_config=tune.RunConfig(storage_path=str(Path.cwd()), callbacks=[callback], verbose=0),
        ).fit()
    return {}


def govern(count: int, evaluate: Callable[..., Any] | None) -> dict[str, float]:
    """Returns the seconds spent in each of the gate's calls."""
    from governor import Governor
    from governor.loops.run import run

    (project := Path("project")).mkdir()
    (project / "steps.py").write_text(STEPS)
    (project / "holdout.csv").write_text("id,x\n" + "".join(f"{row},{row}\n" for row in range(ROWS)))
    checker = {"independence": "holdout", "data": "holdout.csv", "goal": "maximize"}
    policy = {
        "name": "no-op",
        "start": {"objective": {"x": 0.5}},
        "train": {"call": "steps:train", "parallel": 1 if evaluate else os.cpu_count()},
        "predict": {"call": "steps:predict"},
        "checkers": {"judge": checker | {"score": {"call": "steps:score"}}},
        "loops": {
            "objective": {"proposals": count, "proposer": "random", "space": {"x": {"low": 0, "high": 1}}}
        },
        "governor": {"judge": "judge", "claim": "model"},
        "tracking": {"uri": SERVER} if SERVER else {},
    }
    (project / "policy.yaml").write_text(json.dumps(policy))
    gate, spent = Governor.open(project / "policy.yaml", evaluate=evaluate, home="home"), Counter()

    def time_calls(name: str) -> None:
        method = getattr(gate, name)

        def timed(*arguments: Any, **options: Any) -> Any:
            began = time.perf_counter()
            result = method(*arguments, **options)
            spent[name] += time.perf_counter() - began
            return result

        setattr(gate, name, timed)

    for name in ("propose", "run", "decide", "close"):
        time_calls(name)
    run(gate)
    assert gate.status()["outcomes"]["invalid"] == 0
    gate.close()  # waits until MLflow has every proposal
    return spent


SIDES = {
    "tune": tune,
    "tune-best": lambda count: tune(count, best=True),
    "function": lambda count: govern(
        count, lambda candidate, items, seed: [n % 7 for n in range(len(items))]
    ),
    "steps": lambda count: govern(count, None),
}


def measure(side: str, count: int, server: str | None) -> tuple[float, dict[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, str(Path(__file__).resolve()), "--side", side, "--long", str(count)]
        settings = SETTINGS | ({"BENCHMARK_SERVER": server} if server else {})
        began, since = time.perf_counter(), int(time.time() * 1000)
        ended = subprocess.run(command, cwd=folder, env=os.environ | settings, capture_output=True, text=True)
        seconds = time.perf_counter() - began
        if ended.returncode:
            sys.exit(f"{side} failed:\n{ended.stderr}")
        recorded = finished_runs(server or f"sqlite:///{next(Path(folder).rglob('mlflow.db'))}", since)
        if recorded < count:
            sys.exit(f"{side} recorded {recorded} of {count} runs")
    return seconds, json.loads(ended.stdout.splitlines()[-1])


def finished_runs(uri: str, since: int) -> int:
    os.environ.update(SETTINGS)
    from mlflow import MlflowClient

    client, wanted = MlflowClient(uri), f"attributes.status = 'FINISHED' AND attributes.start_time >= {since}"
    experiments = [each.experiment_id for each in client.search_experiments()]
    return len(client.search_runs(experiments, wanted, max_results=50_000))


def compare(sides: list[str], sizes: tuple[int, int], server: str | None) -> None:
    rates = {}
    for side in sides:
        few, many = (size * (1 if server else LONGER[side]) for size in sizes)
        (short, before), (long, after) = (measure(side, count, server) for count in (few, many))
        if long <= short:
            print(f"{side:9} has no rate: {many} took no longer than {few}. Try more, on a quiet machine.")
            continue
        rates[side] = (many - few) / (long - short)
        peers = [peer for peer in rates if peer.startswith("tune") and peer != side]
        ratios = "".join(f", {rates[side] / rates[peer]:.1f}x {peer}" for peer in peers)
        times = f"{few} take {short:.1f} s and {many} take {long:.1f} s"
        print(f"{side:9} {rates[side]:6.1f} a second{ratios}; {times}")
        parts = [f"{name} {(after[name] - before[name]) / (many - few) * 1000:.1f}" for name in after]
        print(f"{'':9} ms a proposal: {', '.join(parts)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--short", type=int, default=40)
    parser.add_argument("--long", type=int, default=340)
    parser.add_argument("--only", nargs="+", choices=SIDES, default=list(SIDES))
    parser.add_argument("--server", action="store_true")
    parser.add_argument("--side", choices=SIDES, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        print(json.dumps({**SIDES[options.side](options.long), "processor": time.process_time()}))
    elif options.server:
        from tests.servers import mlflow_server, postgres

        with postgres() as database, mlflow_server(database.create("mlflow")) as server:
            compare(options.only, (options.short, options.long), server.uri)
    else:
        compare(options.only, (options.short, options.long), None)


if __name__ == "__main__":
    main()
