"""What a cluster costs: a head and two workers on loopback, each with a file system of its own.

    python -m benchmarks.cluster

Proposals do nothing, and their rate stands beside the embedded Ray's. Then one training run is sent a large
file and writes a model of the same size, beside a bare socket that carries both into files.
"""

import argparse
import json
import os
import shutil
import socket
import tempfile
import threading
import time
from pathlib import Path

from benchmarks.throughput import STEPS
from governor import Candidate, Governor
from governor.loops.progress import Progress
from governor.loops.run import run
from governor.loops.training import on_cluster
from tests.cluster.nodes import Cluster

COPY = "import shutil\ndef copy(model):\n    shutil.copy('rows.bin', model)\n"


class Clock(Progress):
    def __init__(self) -> None:
        self.times: list[float] = []

    def decided(self, decision: object) -> None:
        self.times.append(time.perf_counter())


def open_gate(folder: Path, train: dict[str, object], proposals: int = 1) -> Governor:
    (folder / "steps.py").write_text(STEPS + COPY)
    (folder / "holdout.csv").write_text("id,x\n" + "".join(f"{row},{row}\n" for row in range(300)))
    judge = {"independence": "holdout", "data": "holdout.csv", "goal": "maximize"}
    space = {"x": {"low": 0, "high": 1}}
    policy = {
        "name": "no-op",
        "start": {"objective": {"x": 0.5}},
        "train": train,
        "predict": {"call": "steps:predict"},
        "checkers": {"judge": judge | {"score": {"call": "steps:score"}}},
        "loops": {"objective": {"proposals": proposals, "proposer": "random", "space": space}},
        "governor": {"judge": "judge", "claim": "model"},
        "tracking": {"enabled": False},
    }
    (folder / "policy.yaml").write_text(json.dumps(policy))
    return Governor.open(folder / "policy.yaml", home=folder / "home")


def rate(folder: Path, address: str | None, proposals: int) -> tuple[float, float]:
    """Seconds to the first decision, and decisions a second in the last three quarters."""
    with open_gate(folder, {"call": "steps:train", "parallel": 2}, proposals) as gate:
        began = time.perf_counter()
        run(gate, address=address, progress=(clock := Clock()))
        assert gate.status()["outcomes"]["invalid"] == 0
    later = clock.times[proposals // 4 :]
    return clock.times[0] - began, (len(later) - 1) / (later[-1] - later[0])


def carry(folder: Path, address: str, rows: Path) -> float:
    os.link(rows, folder / rows.name)
    with open_gate(folder, {"call": "steps:copy", "data": [rows.name]}) as gate, on_cluster(gate, address):
        began = time.perf_counter()
        gate.evaluator.train(Candidate(objective={"x": 0.5}), 1)
        return time.perf_counter() - began


def carry_bare(folder: Path, rows: Path) -> float:
    def through_socket(source: Path, target: Path) -> None:
        def send() -> None:
            with socket.create_connection(server.getsockname()) as line, source.open("rb") as file:
                line.sendfile(file)

        with socket.create_server(("127.0.0.1", 0)) as server:
            threading.Thread(target=send).start()
            with server.accept()[0] as line, line.makefile("rb") as stream, target.open("wb") as file:
                shutil.copyfileobj(stream, file, 1 << 20)

    began = time.perf_counter()
    through_socket(rows, folder / "sent")
    through_socket(shutil.copy(folder / "sent", folder / "model"), folder / "returned")
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--proposals", type=int, default=200)
    parser.add_argument("--megabytes", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:

        def new() -> Path:
            return Path(tempfile.mkdtemp(dir=root))

        (rows := new() / "rows.bin").write_bytes(os.urandom(1_000_000) * options.megabytes)
        first, embedded = rate(new(), None, options.proposals)
        print(f"{'embedded':10} first decision {first:4.1f} s; {embedded:5.1f} a second")
        with Cluster(new(), new()) as cluster:
            cluster.start_head("--ray-client-server-port", cluster.client_port)
            for name in ("a", "b"):
                cluster.start_worker(name)
            cluster.wait()
            os.environ.update(cluster.login)
            addresses = {"on a node": cluster.address, "ray://": f"ray://127.0.0.1:{cluster.client_port}"}
            for name, address in addresses.items():
                first, steady = rate(new(), address, options.proposals)
                seconds, bare = carry(new(), address, rows), carry_bare(new(), rows)
                print(
                    f"{name:10} first decision {first:4.1f} s; {steady:5.1f} a second, "
                    f"{steady / embedded:.2f}x; "
                    f"{options.megabytes} MB each way in {seconds:.1f} s, {seconds / bare:.1f}x a bare socket"
                )


if __name__ == "__main__":
    main()
