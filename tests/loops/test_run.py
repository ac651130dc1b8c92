"""The order of the loops, their limits and their resumption. The scores come from `evaluate=`, so no Ray."""

from itertools import groupby

import pytest

from governor.errors import GovernorError, InfrastructureError, PolicyError
from governor.loops.progress import Progress
from governor.loops.proposer import Suggestion
from governor.loops.run import run

WEIGHT = {"weight": {"low": 0, "high": 6}}


def objective(proposals, **more):
    return {"objective": {"proposals": proposals, "space": WEIGHT, **more}}


def structure(*shapes, **more):
    space = {"shape": {"choices": list(shapes)}}
    return {"structure": {"proposals": 5, "space": space, "approval": False, **more}}


class Watcher(Progress):
    def __init__(self, react=lambda decision: None):
        self.said, self.seen, self._react = [], [], react

    def say(self, message):
        self.said.append(message)

    def decided(self, decision):
        self.seen.append(decision)
        self._react(decision)


def weights(gate):
    return [
        each.candidate.objective["weight"]
        for each in gate.journal.decisions()
        if each.proposer == "objective loop"
    ]


def test_each_new_structure_gets_one_objective_search_and_then_faces_the_gate(open_gate):
    loops = objective(8) | structure("narrow", "wide", "broken", objective_proposals=3)
    with open_gate(loops=loops) as gate:
        assert run(gate).ending == "finished"
        made = [each for each in gate.journal.decisions() if each.proposer.endswith(" loop")]
        assert gate.champion.structure == {"shape": "wide"}
        assert abs(gate.champion.objective["weight"] - 3) < 1
        assert list(gate.state.leads) == ["main"]
    searches = {
        shape: list(group) for shape, group in groupby(made, lambda each: each.candidate.structure["shape"])
    }
    assert next(iter(searches)) == "narrow"
    assert [each.proposer for each in searches["narrow"]] == ["objective loop"] * 8
    assert [each.outcome for each in searches["broken"]] == ["invalid"]
    steps = [(each.proposer, each.branch == "main") for each in searches["wide"]]
    assert steps == [("structure loop", False), *[("objective loop", False)] * 3, ("structure loop", True)]
    assert len(made) == 14


def test_the_structure_loop_runs_alone_and_waits_for_a_person_by_default(open_gate):
    loops = {"structure": {"proposals": 3, "space": {"shape": {"choices": ["narrow", "wide"]}}}}
    with open_gate(loops=loops) as gate:
        run(gate)
        assert gate.status()["outcomes"]["pending"] == 1
        assert gate.champion.structure == {"shape": "narrow"}
        assert run(gate).message.startswith("Nothing to do.")


def test_a_run_announces_no_more_structures_than_there_are_and_warns_of_a_moved_start(open_gate):
    watcher, loops = Watcher(), objective(2) | structure("narrow", "wide")
    with open_gate(loops=loops) as gate:
        gate.ready()
    with open_gate(loops=loops, start={"objective": {"weight": 1}, "structure": {"shape": "narrow"}}) as gate:
        run(gate, progress=watcher)
        assert len(weights(gate)) == 4
    assert "start.objective.weight: is ignored" in watcher.said[0]
    assert watcher.said[1] == "Up to 5 proposals."
    with open_gate(loops=objective(2) | structure("narrow", "broken")) as gate:
        run(gate)
        assert gate.status()["outcomes"]["invalid"] == 1


def test_a_policy_without_loops_is_refused(open_gate):
    with open_gate() as gate, pytest.raises(PolicyError, match=r"loops\.objective"):
        run(gate)


@pytest.mark.parametrize("proposer", ["tpe", "random", "qmc"])
def test_an_interrupted_search_makes_the_proposals_of_an_uninterrupted_one(open_gate, proposer):
    def interrupt(decision):
        raise KeyboardInterrupt

    loops = objective(7, proposer=proposer) | structure("narrow", "wide", objective_proposals=4)
    with open_gate("straight", loops=loops) as gate:
        run(gate)
        expected = weights(gate)
    interruptions = 0
    while True:
        with open_gate("broken", loops=loops) as gate:
            try:
                run(gate, progress=Watcher(interrupt))
            except KeyboardInterrupt:
                interruptions += 1
            else:
                assert weights(gate) == expected
                break
    assert len(expected) == 11 < interruptions


def test_a_finished_campaign_does_nothing_until_proposals_is_raised(open_gate):
    with open_gate(loops=objective(4)) as gate:
        run(gate)
        before, events = weights(gate), list(gate.journal.events())
        assert run(gate).message == "Nothing to do. The search has finished. Raise `proposals` to go on."
        assert list(gate.journal.events()) == events
    with open_gate(loops=objective(7)) as gate:
        run(gate)
        assert weights(gate)[:4] == before
        assert len(set(weights(gate))) == len(weights(gate)) == 7


def test_an_undecided_proposal_is_finished_and_a_person_s_is_not_counted_as_the_loop_s(open_gate):
    with open_gate(loops=objective(2)) as gate:
        left = gate.propose({"weight": 9.0})
    with open_gate(loops=objective(2)) as gate:
        run(gate)
        assert gate.journal.entry(left.id).outcome == "discarded"
        assert len(weights(gate)) == 2


def test_the_seed_changes_the_proposals(open_gate):
    found = []
    for seed in (0, 1):
        with open_gate(f"home-{seed}", loops=objective(3) | {"seed": seed}) as gate:
            run(gate)
            found.append(set(weights(gate)))
    assert found[0].isdisjoint(found[1])


@pytest.mark.parametrize(("promote", "champions"), [("auto", 2), ("manual", 1)])
def test_a_run_closes_with_a_test_of_a_promising_lead_unless_that_is_manual(open_gate, promote, champions):
    class Silent:
        def ask(self, brief):
            return None

        def tell(self, decision):
            pass

    with open_gate(loops=objective(1), governor={"promote": promote}) as gate:
        proposal = gate.propose({"weight": 3.0})
        assert gate.decide(proposal, test=False).outcome == "kept"
        run(gate, objective=Silent)
        assert len(gate.state.lineage) == champions


@pytest.mark.parametrize(("runs", "seed_noise"), [(5, 0), (14, 0), (33, 0), (21, 0.03), (34, 0.03)])
def test_the_budget_of_runs_is_never_passed_and_leaves_room_for_a_test(open_gate, runs, seed_noise):
    watcher, loops = Watcher(), objective(6) | structure("narrow", "wide", objective_proposals=50)
    with open_gate(
        loops=loops, budget={"runs": runs}, governor={"claim": "recipe"}, seed_noise=seed_noise
    ) as gate:
        assert run(gate, progress=watcher).ending == "runs"
        assert gate.state.runs <= runs
        assert weights(gate)
        assert (len(gate.state.lineage) > 1) == (runs > 5)
        assert any("cannot pay for a sealed test" in line for line in watcher.said) == (runs == 5)
        assert any("may end the search" in line for line in watcher.said)
        assert run(gate).message.startswith("Nothing to do. The budget of training runs is spent.")


def test_a_budget_that_the_start_could_pass_is_refused(open_gate):
    with open_gate(loops=objective(5), budget={"runs": 4}, governor={"claim": "recipe"}) as gate:
        with pytest.raises(PolicyError, match=r"budget\.runs"):
            run(gate)
        assert gate.state.runs == 0


def test_the_budget_of_time_holds_across_runs(open_gate, monkeypatch):
    now = [0.0]
    monkeypatch.setattr("governor.loops.limits.monotonic", lambda: now[0])

    class Slow:
        def ask(self, brief):
            now[0] += 60
            return Suggestion(values={"weight": 6 - brief.number / 100})

        def tell(self, decision):
            pass

    for time, proposals in (("3m", 3), ("3m", 3), ("5m", 5)):
        with open_gate(loops=objective(50), budget={"time": time}) as gate:
            assert run(gate, objective=Slow).ending == "time"
            assert len(weights(gate)) == proposals
        now[0] += 1000


def test_a_pause_ends_the_run_and_it_goes_on_after_resume(open_gate):
    with open_gate(loops=objective(5)) as gate:
        assert run(gate, progress=Watcher(lambda _: gate.pause())).ending == "paused"
        assert run(gate).message.startswith("Nothing to do. The campaign is paused.")
        assert len(weights(gate)) == 1
        gate.resume()
        assert run(gate).ending == "finished"
        assert len(weights(gate)) == 5


@pytest.mark.parametrize("verdict", ["approve", "veto"])
def test_the_search_goes_on_from_a_person_s_verdict(open_gate, verdict):
    def review(decision):
        if decision.outcome == "pending" and not reviewed:
            reviewed.append(getattr(gate, verdict)())

    reviewed = []
    with open_gate(loops=objective(6, approval=True)) as gate:
        run(gate, progress=Watcher(review))
        following = gate.journal.entry(str(int(reviewed[0].id) + 1))
        assert following.parent == (reviewed[0].id if verdict == "approve" else "0")


def test_a_run_stops_when_the_holdout_is_exhausted(open_gate):
    with open_gate(loops=objective(20), governor={"alpha": 1e-9}) as gate:
        assert run(gate).ending == "exhausted"
        assert len(weights(gate)) <= 1
        assert run(gate).message.startswith("Nothing to do. The holdout is exhausted")


def test_five_failures_of_the_machine_in_a_row_stop_the_run_and_spend_nothing(open_gate, monkeypatch):
    monkeypatch.setattr("governor.loops.persistence.FIRST_WAIT", 0)
    with open_gate(loops=objective(3)) as gate:
        gate.ready()
        train, failures = gate.evaluator.train, [5]

        def flaky(candidate, seed):
            if failures[0]:
                failures[0] -= 1
                raise InfrastructureError("the disk is full")
            train(candidate, seed)

        gate.evaluator.train = flaky
        with pytest.raises(InfrastructureError, match="5 failures in a row: the disk is full"):
            run(gate)
        assert gate.status()["alpha_left"] == 0.05
        assert gate.journal.decisions() == []
        failures[0] = 4
        run(gate)
        assert len(weights(gate)) == 3
        assert gate.status()["outcomes"]["invalid"] == 0


def test_fifty_refusals_in_a_row_are_summed_up_once_as_they_happen(open_gate):
    watcher = Watcher()
    loops = {"objective": {"proposals": 52, "space": {"weight": {"low": 8, "high": 9}}, "proposer": "random"}}
    with open_gate(loops=loops) as gate:
        run(gate, progress=watcher)
    [summary] = [line for line in watcher.said if "in a row" in line]
    assert "50 discarded" in summary
    assert "can still confirm" in summary


def test_a_second_run_of_one_campaign_is_refused(open_gate):
    def run_again(decision):
        with open_gate(loops=objective(1)) as other, pytest.raises(GovernorError, match="another process"):
            run(other)

    watcher = Watcher(run_again)
    with open_gate(loops=objective(1)) as gate:
        run(gate, progress=watcher)
    assert watcher.seen


def test_a_proposer_s_repeats_and_faults_use_up_proposals_and_train_nothing(open_gate):
    class Careless:
        def ask(self, brief):
            values = [{"weight": 2}, {"weight": 2}, {"weight": 7}, {"wieght": 1}, {"weight": float("nan")}]
            return Suggestion(values=values[brief.number])

        def tell(self, decision):
            pass

    with open_gate(loops=objective(5)) as gate:
        run(gate, objective=Careless)
        reasons = [each.reason for each in gate.journal.decisions() if each.outcome == "invalid"]
        assert gate.state.runs == 2
        assert run(gate, objective=Careless).message.startswith("Nothing to do.")
    assert "objective.weight must be a number from 0 to 6, not 7" in reasons[0]
    assert "objective.wieght is not a key that this loop searches" in reasons[1]
    assert "finite" in reasons[2]
