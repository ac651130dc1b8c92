"""A campaign on two Ray workers, recorded by an MLflow server on PostgreSQL. Several tests read one run."""

import json
import os
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from governor import Campaign
from tests.cluster.nodes import Cluster
from tests.docs.pages import blocks
from tests.loops.conftest import STEPS, Project
from tests.loops.test_on_ray import OBJECTIVE, audited, started, wait_for
from tests.servers import assert_mirrored, mlflow_server, postgres

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="gives each node its own mounts")

LOOK_AROUND = """
_train = train
def train(weight, shape, seed, model):
    import governor.adapters.checkpoints
    assert Path("corpus.bin").read_bytes() == bytes(range(256)) * 80_000
    assert Path("../tables/extra.txt").read_text() == "beside"
    node, names = os.environ["NODE"], sorted(name for name in os.environ if name.startswith(("RAY_", "KEY")))
    with open(Path(os.environ["DESK"], "nodes"), "a") as file:
        print(json.dumps([node, weight, shape, seed, names, os.path.exists({project!r})]), file=file)
    _train(weight, shape, seed, model)
    (model / "weights").write_bytes(bytes(9_000_000))
"""


def lay_out(root):
    project = Project(root)
    (project.folder / "steps.py").write_text(STEPS + LOOK_AROUND.format(project=str(project.folder)))
    (project.folder / "corpus.bin").write_bytes(bytes(range(256)) * 80_000)
    (root / "tables").mkdir()
    (root / "tables" / "extra.txt").write_text("beside")
    return project


def write(project, resources=None, **sections):
    train = {"parallel": 2, "data": ["../tables/extra.txt"], "resources": resources or {"licence": 1}}
    project.write(train=train, loops={"objective": OBJECTIVE | {"proposals": 6}}, **sections)


def governor(project, *words, **variables):
    command = [Path(sys.executable).with_name("governor"), *words]
    environment = audited(project) | variables
    return subprocess.run(command, cwd=project.folder, env=environment, capture_output=True, text=True)


def visits(project):
    return [json.loads(line) for line in (project.desk / "nodes").read_text().splitlines()]


def content(folder):
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return b"".join(path.read_bytes() for path in files if path.is_file() and not path.is_symlink())


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    project = lay_out(tmp_path_factory.mktemp("cluster"))
    with Cluster(tmp_path_factory.mktemp("nodes"), project.desk) as cluster, postgres() as database:
        cluster.start_head("--ray-client-server-port", cluster.client_port)
        for name in ("a", "b"):
            cluster.start_worker(name, licence=1)
        with mlflow_server(database.create("mlflow")) as server:
            cluster.wait()
            yield SimpleNamespace(project=project, cluster=cluster, server=server)


@pytest.fixture(scope="module")
def ordeal(site):
    """One run hangs. The server is killed, then that run's node, and the server comes back."""
    project, cluster, seen = site.project, site.cluster, SimpleNamespace()
    write(project, tracking={"uri": site.server.uri})
    (project.desk / "hold").touch()
    with started(project, "--address", cluster.address, "--json", KEY="private", **cluster.login) as process:
        wait_for(lambda: len(project.runs("ended")) == 6, process)
        with Campaign.open(project.policy, home=project.home) as campaign:
            wait_for(lambda: len(campaign.journal.decisions()) == 5, process)  # all but the one held
            wait_for(lambda: campaign.mirror.target.mirrored, process)
        [seen.held] = set(project.runs("began")) - set(project.runs("ended"))
        [seen.lost] = [node for node, *run, _, _ in visits(project) if tuple(run) == seen.held]
        seen.on_nodes = content(cluster.root) + content(cluster.temporary)
        site.server.kill()
        cluster.kill(seen.lost)
        wait_for(lambda: len(project.runs("ended")) == 7, process)
        site.server.start()
        out, seen.err = process.communicate()
    assert process.returncode == 0, seen.err
    seen.result, seen.visits, seen.ended = json.loads(out), visits(project), project.runs("ended")
    with Campaign.open(project.policy, home=project.home) as campaign:
        seen.decisions = campaign.journal.decisions()
        seen.undecided = campaign.journal.undecided()
        assert_mirrored(site.server.uri, seen.result["experiment"], campaign.journal)
    return seen


def test_the_campaign_finishes_with_nothing_lost_or_doubled(ordeal):
    assert ordeal.result["ending"] == "finished"
    assert abs(ordeal.result["champion"]["objective"]["weight"] - 3) < 1.5
    assert Path(ordeal.result["champion"]["model"], "weights").stat().st_size == 9_000_000
    assert sum(each.proposer == "objective loop" for each in ordeal.decisions) == 6
    assert (ordeal.result["outcomes"]["invalid"], ordeal.undecided) == (0, [])
    assert len(ordeal.ended) == len(set(ordeal.ended)) == 7
    assert f"Ray lost the WeightsLoop actor on {socket.gethostname()}" in ordeal.err
    assert "behind the journal" not in ordeal.err


def test_a_hung_run_stalls_no_other_and_moves_when_its_node_dies(ordeal):
    places = [node for node, *run, _, _ in ordeal.visits if tuple(run) == ordeal.held]
    assert (places[0], sorted(places)) == (ordeal.lost, ["a", "b"])
    assert Counter(node for node, *_ in ordeal.visits)[places[1]] >= 6


def test_workers_get_code_and_data_but_no_row_and_no_key(ordeal):
    assert b"def train" in ordeal.on_nodes
    assert b"hush-" not in ordeal.on_nodes
    assert all(seen == [[], False] for *_, names, project in ordeal.visits if (seen := [names, project]))


def test_nothing_off_the_machine_is_contacted_and_nothing_stays_on_a_worker(site, ordeal):
    assert "refused" not in (site.project.desk / "audit.log").read_text()
    [survivor] = {"a", "b"} - {ordeal.lost}
    [depots] = (site.cluster.root / survivor).glob("governor-ray-depots-*")
    assert not list(depots.iterdir())


def test_the_page_s_commands_and_code_run_from_inside_and_outside_the_cluster(site, ordeal):
    project, cluster = site.project, site.cluster
    commands, code = blocks("cluster.md")
    before, client = len(visits(project)), f"127.0.0.1:{cluster.client_port}"
    for command in commands.commands:
        words = [
            word.replace("head:6379", cluster.address).replace("head:10001", client) for word in command.words
        ]
        ended = governor(project, *words[1:], **cluster.login)
        assert ended.returncode in (0, 10, 11), ended.stderr
    script = [sys.executable, "-c", code.text.replace("head:6379", cluster.address)]
    subprocess.run(script, cwd=project.folder, env=audited(project) | cluster.login, check=True)
    assert [weight for _, weight, *_ in visits(project)[before:]] == [4, 5]
    assert "refused" not in (project.desk / "audit.log").read_text()


@pytest.mark.parametrize(
    ("resources", "token", "words"),
    [
        ({"gpu": 1}, True, "train.resources.gpu: one run needs 1, but the cluster's largest"),
        (None, False, "token"),
    ],
)
def test_a_cluster_that_cannot_be_used_is_one_line(site, tmp_path, resources, token, words):
    write(project := lay_out(tmp_path), resources)
    login = site.cluster.login if token else {}
    ended = governor(project, "run", "policy.yaml", "--address", site.cluster.address, **login)
    assert ended.returncode == 1
    assert words in ended.stderr.splitlines()[-1]
    assert "Traceback" not in ended.stderr
