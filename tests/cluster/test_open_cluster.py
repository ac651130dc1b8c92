"""A cluster with no token, whose one node is the governor's own machine."""

import signal

import pytest

from tests.cluster.nodes import Cluster
from tests.cluster.test_cluster import governor
from tests.loops.conftest import STEPS, Project
from tests.loops.test_on_ray import OBJECTIVE, started, wait_for

PRY = """
_train = train
def train(weight, shape, seed, model):
    for path in ({holdout!r}, {secret!r}, {ray!r}):
        assert not can_read(Path(path)), path
    _train(weight, shape, seed, model)
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    root = tmp_path_factory.mktemp("open")
    with Cluster(root, root, token=False) as cluster:
        cluster.start_head(cpus=1)
        cluster.wait()
        yield cluster


def test_a_proposer_s_code_with_the_network_is_refused_before_it_runs(cluster, tmp_path):
    project = Project(tmp_path)
    project.write(train={"network": True}, editable={"objective": ["bonus.txt"]})
    words = ["submit", "policy.yaml", "--set", "objective.weight=3", "--address", cluster.address]
    ended = governor(project, *words, **cluster.login)
    assert (ended.returncode, "asks for no token" in ended.stderr) == (1, True), ended.stderr
    assert not project.runs("began")


def test_a_shared_disk_shows_no_secret_and_ctrl_c_leaves_nothing_on_the_node(cluster, tmp_path):
    project = Project(tmp_path)
    log = cluster.temporary / "session_latest" / "logs" / "raylet.out"
    assert log.read_text()
    hidden = {"holdout": project.folder / "holdout.csv", "secret": project.home / "secret", "ray": log}
    (project.folder / "steps.py").write_text(STEPS + PRY.format(**{k: str(v) for k, v in hidden.items()}))
    (project.folder / "pydantic.py").write_text("raise SystemExit('imported from the working folder')")
    project.write(loops={"objective": OBJECTIVE})
    (project.desk / "hold").touch()
    with started(project, GOVERNOR_ADDRESS=cluster.address, **cluster.login) as process:
        wait_for((project.desk / "held").exists, process)
        [depot] = cluster.root.glob("head/governor-ray-depots-*/*")
        process.send_signal(signal.SIGINT)
        _, err = process.communicate()
    assert (process.returncode, "Traceback" in err) == (130, False), err
    assert not depot.exists()
