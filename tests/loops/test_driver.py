"""Several proposals at once, with real steps. A step waits for a file or for another step, never a clock."""

import threading
from itertools import accumulate

import pytest

from governor.loops.driver import Driver
from governor.loops.limits import Limits
from governor.loops.objective import ObjectiveLoop
from governor.loops.progress import Progress
from governor.loops.proposer import Suggestion
from governor.loops.structure import StructureLoop, Tally

STEPS = """
import os, random, time
from pathlib import Path

desk = Path(os.environ.get("DESK", ""))

def log(*words):
    with (desk / "log").open("a") as file:
        print(*words, file=file)

def count(*words):
    return sum(line.split()[:len(words)] == [*map(str, words)] for line in (desk / "log").open())

def wait_for(condition):
    deadline = time.monotonic() + 120  # against a hang only
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)

def train(weight, seed, model):
    log("began", weight, seed)
    {train}
    (model / "quality").write_text(str(weight + random.Random(str([weight, seed])).gauss(0, {seed_noise})))
    log("ended", weight, seed)

def predict(weight, model, items):
    {predict}
    quality, ids = float((model / "quality").read_text()), items.read_text().splitlines()
    return [quality + random.Random(str([row, weight])).gauss(0, 0.3) for row in ids]

def score(predictions):
    return [float(line) for line in predictions.open()]
"""


class Watcher(Progress):
    def __init__(self, gate, react=lambda: None):
        self.gate, self.react, self.under_way = gate, react, []

    def proposed(self):
        self.under_way.append(len(self.gate.journal.undecided()))

    def decided(self, decision):
        self.react()


def open_gate(project, proposals, train="", predict="", seed_noise=0, **sections):
    (project.folder / "steps.py").write_text(
        STEPS.format(train=train, predict=predict, seed_noise=seed_noise)
    )
    loops = {"objective": {"proposals": proposals, "space": {"weight": {"low": -99, "high": 99}}}}
    project.write(train={"parallel": 2}, loops=loops, **sections)
    return project.open()


def search(gate, weights, lanes=2, progress=None):
    class Listed:
        def ask(self, brief):
            return Suggestion(values={"weight": weights[brief.number]})

        def tell(self, decision):
            pass

    def new_loops():
        objective = ObjectiveLoop(gate.policy, Listed, Tally.of(gate.journal).objective)
        return StructureLoop(gate.policy, Listed, 0, objective)

    return Driver(gate, new_loops, Limits(gate, gate.promising), progress or Progress()).search(lanes)


def logged(project):
    return [line.split() for line in (project.desk / "log").read_text().splitlines()]


def most_at_once(events):
    return max(accumulate(1 if kind == "began" else -1 for kind, *_ in events))


def test_the_next_run_starts_while_the_last_is_scored_up_to_a_bound(project):
    scored_late = (
        f"global desk; desk = Path('{project.desk}'); wait_for(lambda: not weight or count('ended') > 4)"
    )
    with open_gate(project, 7, predict=scored_late) as gate:
        assert search(gate, range(-1, -8, -1), progress=(watcher := Watcher(gate))) == "finished"
        assert [each.outcome for each in gate.journal.decisions()] == ["discarded"] * 7
    assert max(watcher.under_way) == 4
    assert most_at_once(logged(project)) <= 2


def test_one_lane_decides_each_proposal_before_it_makes_the_next(project):
    with open_gate(project, 3) as gate:
        search(gate, [-1, -2, -3], lanes=1, progress=(watcher := Watcher(gate)))
    assert watcher.under_way == [1, 1, 1]


def test_a_close_call_s_slow_repeat_stalls_no_other_proposal(project):
    # The first proposal's repeats wait for the last proposal, which is made only after others are decided.
    slow = "wait_for(lambda: weight != 1 or count('began', 1) == 1 or count('ended', -6))"
    after_it = "wait_for(lambda: weight >= 0 or count('began', 1) > 1)"
    rules = {"claim": "recipe", "promote": "manual"}
    with open_gate(project, 6, f"{slow}; {after_it}", seed_noise=0.1, governor=rules) as gate:
        search(gate, [1, -2, -3, -4, -5, -6])
        assert (gate.lead.objective, gate.state.lead.runs > 1) == ({"weight": 1}, True)
        assert gate.status()["outcomes"]["invalid"] == 0
        assert gate.state.runs == len(logged(project)) / 2


def test_a_sealed_test_trains_on_every_worker(project):
    company = "wait_for(lambda: weight != 3 or count('began', 3) != 2)"
    with open_gate(project, 1, company, governor={"claim": "recipe"}) as gate:
        search(gate, [3])
        assert gate.champion.objective == {"weight": 3}


def test_the_budget_of_runs_is_met_exactly(project):
    with open_gate(project, 20, budget={"runs": 6}, governor={"promote": "manual"}) as gate:
        assert search(gate, range(-1, -21, -1)) == "runs"
        assert gate.state.runs == len(logged(project)) / 2 == 6


@pytest.mark.parametrize("stop", ["pause", "interrupt"])
def test_a_stop_makes_no_more_proposals_and_resuming_loses_or_doubles_none(project, stop):
    weights, threads = range(-1, -7, -1), {*threading.enumerate()}

    def react():
        made.append(len(watcher.under_way))
        if stop == "interrupt":
            raise KeyboardInterrupt
        if not gate.state.paused:
            gate.pause()

    with open_gate(project, 6) as gate:
        made, watcher = [], Watcher(gate, react)
        if stop == "pause":
            assert search(gate, weights, progress=watcher) == "paused"
            assert not gate.journal.undecided()
            gate.resume()
        else:
            with pytest.raises(KeyboardInterrupt):
                search(gate, weights, progress=watcher)
        assert len(watcher.under_way) == made[0]
    for thread in {*threading.enumerate()} - threads:
        thread.join()
    with project.open() as gate:
        search(gate, weights)
        decided = [each.candidate.objective["weight"] for each in gate.journal.decisions()]
        assert sorted(decided, reverse=True) == [*weights]
        assert gate.state.runs == 1 + len(weights)
        assert gate.status()["outcomes"]["invalid"] == 0
