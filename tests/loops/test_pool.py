"""A pool whose actors fail as they are told to. tests/cluster kills real nodes."""

from contextlib import closing

import pytest

from governor.errors import InfrastructureError, RunError
from governor.loops import persistence, pool
from governor.loops.actors import OutOfMemoryError

LOST, GREEDY = InfrastructureError("lost"), OutOfMemoryError("greedy")


class Crew:
    def __init__(self):
        self.faults, self.actors, self.killed = [], [], []

    def spawn(self):
        self.actors.append(object())
        return self.actors[-1]

    def engage(self, actor):
        return self

    def dismiss(self, actor):
        raise LOST

    def run(self, job, inputs, outputs):
        if self.faults:
            raise self.faults.pop(0)
        return "model"


@pytest.fixture
def train(monkeypatch):
    crew = Crew()
    monkeypatch.setattr(pool, "kill", crew.killed.append)
    monkeypatch.setattr(persistence, "FIRST_WAIT", 0)

    def train(*faults):
        crew.faults += faults
        return workers.run(None, None, None)

    with closing(workers := pool.Pool(crew, 1)):
        yield train
    assert crew.killed == crew.actors  # also the one that did not answer when it was dismissed


def test_a_lost_run_starts_again_under_any_command(train):
    assert train(LOST, LOST, LOST, LOST) == "model"
    with pytest.raises(persistence.GaveUpError, match="5 failures in a row: lost"):
        train(*[LOST] * 5)


def test_a_run_that_twice_fills_its_node_s_memory_is_the_candidate_s_failure(train):
    assert train(GREEDY, LOST) == train(GREEDY) == "model"
    with pytest.raises(RunError, match="out of memory"):
        train(GREEDY, LOST, GREEDY)
