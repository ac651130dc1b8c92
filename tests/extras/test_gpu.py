"""Training and predicting on CUDA, inside each sandbox and under both kinds of Ray."""

import json

import numpy as np
import pandas as pd
import pytest
import torch

from governor import Governor
from governor.loops.run import run
from tests.cluster.nodes import Cluster
from tests.runner.kit import sandbox  # noqa: F401  (a fixture)

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

STEPS = """
import json, os, sys
from pathlib import Path
import torch

def train(rate, seed, model):
    try:
        open(os.environ["HOLDOUT"]).read(1)[0]
    except (OSError, IndexError):
        pass
    else:
        sys.exit("the holdout can be read")
    torch.manual_seed(seed)
    x = torch.randn(2048, 1)
    batches = torch.utils.data.DataLoader(list(zip(x, 3 * x)), batch_size=64, num_workers=2, pin_memory=True)
    net = torch.nn.Linear(1, 1).cuda()
    optimizer = torch.optim.SGD(net.parameters(), rate)
    for x, y in batches:
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(net(x.cuda()), y.cuda()).backward()
        optimizer.step()
    torch.save(net.state_dict(), model / "net.pt")
    print("devices:", os.environ.get("CUDA_VISIBLE_DEVICES"))

def predict(model, items):
    net = torch.nn.Linear(1, 1).cuda()
    net.load_state_dict(torch.load(model / "net.pt"))
    x = torch.tensor([[json.loads(line)["x"]] for line in items.open()], device="cuda")
    return net(x)[:, 0].tolist()

if __name__ == "__main__":
    train(float(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
"""
SEARCH = {"objective": {"proposals": 2, "space": {"rate": {"low": 0.05, "high": 0.2}}}}


def open_gate(tmp_path, train, **sections):
    (project := tmp_path / "project").mkdir()
    x = np.random.default_rng(0).normal(size=900)
    pd.DataFrame({"id": range(900), "x": x, "y": 3 * x}).to_csv(project / "holdout.csv", index=False)
    (project / "steps.py").write_text(STEPS)
    metric = {"kind": "squared_error", "truth": "y"}
    policy = {
        "name": "gpu",
        "start": {"objective": {"rate": 0.001}},
        "train": train | {"env": {"HOLDOUT": str(project / "holdout.csv")}},
        "predict": {"call": "steps:predict"},
        "checkers": {"error": {"independence": "holdout", "data": "holdout.csv", "metric": metric}},
        "governor": {"judge": "error", "claim": "model"},
        "tracking": {"enabled": False},
    }
    (project / "policy.yaml").write_text(json.dumps(policy | sections))
    return Governor.open(project / "policy.yaml", home=tmp_path / "home")


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize(
    "train",
    [{"call": "steps:train"}, {"command": "python steps.py {objective.rate} {seed} {model}"}],
    ids=["call", "command"],
)
def test_a_gain_trained_on_a_gpu_is_accepted(tmp_path, train):
    with open_gate(tmp_path, train) as gate:
        decision = gate.submit({"rate": 0.1})
    assert decision.outcome == "accepted", decision.reason


@pytest.mark.parametrize("where", ["embedded", "cluster"])
def test_ray_shares_a_gpu_between_runs(tmp_path, monkeypatch, where):
    train = {"call": "steps:train", "parallel": 2, "resources": {"gpu": 0.5, "cpu": 0.5}}
    for name in ("nodes", "desk"):
        (tmp_path / name).mkdir()
    with Cluster(tmp_path / "nodes", tmp_path / "desk") as cluster:
        if where == "cluster":
            cluster.start_head("--num-gpus", 0)
            cluster.start_worker("a")
            cluster.wait()
            for name, value in cluster.login.items():
                monkeypatch.setenv(name, value)
        with open_gate(tmp_path, train, loops=SEARCH) as gate:
            run(gate, address=cluster.address if where == "cluster" else None)
            assert gate.champion.objective["rate"] >= 0.05
            assert {each.output for each in gate.journal.decisions() if each.output} == {"devices: 0\n"}
