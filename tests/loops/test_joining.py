"""Finding a cluster, and losing it. No test here may start or join a Ray, so `ray.init` is replaced."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import ray

from governor.errors import GovernorError
from governor.loops import actors, joining
from governor.loops.cluster import connect
from governor.loops.joining import joined
from governor.loops.persistence import GaveUpError
from tests.cluster.nodes import free_port


@pytest.fixture(autouse=True)
def joins(monkeypatch):
    joins = []
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    monkeypatch.setattr(ray, "init", lambda address=None, **_: joins.append(address))
    return joins


@pytest.mark.parametrize(
    ("address", "folders", "words"),
    [
        ("local", [], "is no address"),
        ("http://127.0.0.1:8265", [], "is no address"),
        ("127.0.0.1:{}", [], "Nothing answers"),
        ("auto", ["governor-ray-private"], "No node of Ray runs on this machine"),
        ("auto", ["ray", "governor-ray-private"], "Nothing answers"),
        ("auto", ["ray", "other"], "several clusters. Name one: 127.0.0.1:"),
    ],
)
def test_a_wrong_address_starts_nothing(joins, monkeypatch, address, folders, words):
    lines = [[f"--temp_dir=/tmp/{name}", f"--gcs-address=127.0.0.1:{free_port()}"] for name in folders]
    nodes = [SimpleNamespace(info={"name": "raylet", "cmdline": line}) for line in lines]
    monkeypatch.setattr("psutil.process_iter", lambda _: nodes)
    with pytest.raises(GovernorError, match=words), joined(address.format(free_port())):
        pass
    assert joins == []


def test_a_lost_connection_is_one_line_and_ray_starts_no_cluster_in_its_place(joins):
    with ExitStack() as stack:
        connect("ray://127.0.0.1:9", stack)
        for call in (actors.nodes, lambda: actors.spawn(dict)):
            with pytest.raises(GaveUpError, match="connection to Ray is lost"):
                call()
    assert joins == ["ray://127.0.0.1:9"]


@pytest.mark.parametrize(("said", "tries"), [("Starting Ray client server failed.", 3), ("wrong token", 1)])
def test_only_a_client_server_that_dies_at_birth_is_tried_again(monkeypatch, tmp_path, said, tries):
    closed = []

    def connect(address, stack, runtime_env):
        stack.callback(closed.append, address)
        raise ConnectionError(said)

    monkeypatch.setattr(joining, "connect", connect)
    with pytest.raises(GovernorError, match=said):
        joining._connected("ray://127.0.0.1:1", tmp_path)
    assert len(closed) == tries
