from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from governor import Campaign, Governor, GovernorError
from tests.world import passes, rows


def test_a_clear_gain_becomes_the_champion_and_is_charged_to_the_ledger(world):
    with world.open() as gate:
        decision = gate.submit(objective={"skill": 0.6})
        assert (decision.outcome, gate.champion.objective) == ("accepted", {"skill": 0.6})
        assert [stage.name for stage in decision.stages] == ["open", "guard", "sealed"]
        assert decision.stake.exact
        assert decision.vouched
        assert decision.alpha_left == pytest.approx(0.05 * decision.stake.share)


def test_a_loss_and_a_no_op_are_discarded_for_free(world):
    with world.open() as gate:
        decisions = [gate.submit(change) for change in ({"skill": 0.4}, {"unused": 1}, {})]
        assert [(each.outcome, each.alpha_left) for each in decisions] == [("discarded", 0.05)] * 3
        assert gate.lead.objective == {"skill": 0.5}


def test_a_lower_score_is_the_gain_where_the_goal_is_to_minimize(world):
    with world.open(checker={"goal": "minimize"}) as gate:
        assert gate.submit({"skill": 0.6}).outcome == "discarded"
        decision = gate.submit({"skill": 0.4})
    assert decision.outcome == "accepted"
    assert decision.evidence.raw_gain > 0
    assert decision.evidence.score == pytest.approx(0.4, abs=0.07)


def test_a_gain_that_the_sealed_rows_lack_is_rejected_and_not_tested_twice(world):
    with world.open(world.overfit()) as gate:
        decision = gate.submit({"fitted": 0.1})
        assert (decision.outcome, gate.champion.objective) == ("rejected", {"skill": 0.5})
        assert decision.alpha_left == pytest.approx(0.05 * (1 - decision.stake.share))
        again = gate.promote()
        assert (again.outcome, again.alpha_left) == ("discarded", decision.alpha_left)


def test_manual_promotion_bundles_steps_into_one_test(world):
    with world.open(rules={"promote": "manual"}) as gate:
        assert gate.promote().outcome == "discarded"
        steps = [gate.submit({"skill": 0.55}), gate.submit({"note": "a", "skill": 0.6})]
        assert [(step.outcome, step.alpha_left) for step in steps] == [("kept", 0.05)] * 2
        assert gate.champion.objective == {"skill": 0.5}
        assert gate.promote().outcome == "accepted"
        assert gate.champion.objective == {"skill": 0.6, "note": "a"}


def test_the_same_candidate_twice_gets_the_stored_decision(world):
    calls = []
    with world.open(lambda *arguments: calls.append(1) or passes(*arguments)) as gate:
        first, work = gate.submit({"skill": 0.6}), len(calls)
        assert gate.submit({"skill": np.float64(0.6)}) == first
        assert len(calls) == work
    with world.open() as gate:
        assert gate.submit({"skill": 0.6}) == first
        assert sum(gate.status()["outcomes"].values()) == 1


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda scores: 1 / 0, "ZeroDivisionError"),
        (lambda scores: np.append(scores[1:], np.nan), "NaN or infinity for 1 of"),
        (lambda scores: np.append(scores[1:], np.inf), "NaN or infinity for 1 of"),
        (lambda scores: scores[3:], "97 scores for 100 items"),
        (lambda scores: scores.mean(), "1 scores for 100 items"),
        (lambda scores: None, "1 scores"),
        (lambda scores: scores + 1.0, "outside its range"),
    ],
)
def test_a_failure_is_invalid_and_is_not_cached(world, fault, words):
    broken = [True]

    def evaluate(candidate, items, seed):
        scores = passes(candidate, items, seed)
        return fault(scores) if broken and candidate.objective["skill"] != 0.5 else scores

    with world.open(evaluate, checker={"range": [0, 1]}) as gate:
        decision = gate.submit({"skill": 0.7})
        assert (decision.outcome, decision.evidence, decision.alpha_left) == ("invalid", None, 0.05)
        assert words in decision.reason
        broken.clear()
        retried = gate.submit({"skill": 0.7})
        assert (retried.outcome, retried.evidence.attempts) == ("accepted", 2)


@pytest.mark.parametrize(("scale", "outcome"), [(1e160, "invalid"), (1e-200, "discarded")])
def test_scores_too_large_or_small_to_square_end_in_a_decision(world, scale, outcome):
    def evaluate(candidate, items, seed):
        return candidate.objective.get("scale", 0) * items[["u"]]

    with world.open(evaluate) as gate:
        assert gate.submit({"scale": scale}).outcome == outcome


def test_clip_takes_scores_into_their_range(world):
    with world.open(
        lambda *arguments: 5.0 * passes(*arguments), checker={"range": [0, 2], "clip": True}
    ) as gate:
        assert gate.submit({"skill": 0.7}).evidence.score == pytest.approx(1.4, abs=0.15)


def test_a_start_that_fails_stops_the_campaign_and_pins_nothing(world):
    broken = world.open(lambda _, items, __: np.full(len(items), np.nan))
    with broken as gate, pytest.raises(GovernorError, match=r"start candidate failed.*NaN"):
        gate.submit({"skill": 0.6})
    world.save(rows().assign(day=lambda table: table["id"] // 10))
    with world.open(checker={"group": "day"}) as gate:
        assert gate.submit({"skill": 0.7}).outcome == "accepted"


def test_a_series_is_matched_by_its_index_and_arguments_can_be_changed_freely(world):
    def evaluate(candidate, items, seed):
        scores = pd.Series(passes(candidate, items, seed), items.index).sort_values()
        items["u"], candidate.objective["skill"] = 0.0, 0.0
        return scores

    with world.open(evaluate) as gate:
        evidence = gate.submit({"skill": 0.6}).evidence
        assert evidence.better
        assert not evidence.worse
        assert gate.champion.objective == {"skill": 0.6}


@pytest.mark.parametrize("value", [float("nan"), object(), "x" * (2 << 20), "\ud800"], ids=range(4))
def test_a_value_that_cannot_be_recorded_is_refused(world, value):
    with world.open() as gate, pytest.raises(GovernorError, match="objective"):
        gate.submit({"skill": value})


def test_a_change_merges_into_nested_settings(world):
    with world.open(start={"objective": {"skill": 0.5, "loss": {"a": 1, "b": 2}}}) as gate:
        assert gate.submit({"loss": {"a": 3}}).candidate.objective["loss"] == {"a": 3, "b": 2}


def test_three_rows_all_won_are_too_little_evidence(world):
    world.save(rows(3).assign(u=[0.6, 0.7, 0.8]))
    with world.open() as gate:
        decisions = [gate.submit({"skill": 1.0}), gate.promote()]
    assert [each.outcome for each in decisions] == ["exhausted"] * 2
    assert "Too little evidence" in decisions[0].reason
    assert "fresh rows" in decisions[0].reason


def test_fifty_refusals_in_a_row_are_summed_up_with_what_is_in_reach(world):
    with world.open() as gate:
        for step in range(49):
            gate.submit({"skill": 0.2 + step / 1000})
        assert not gate.status()["refusals"]
        gate.submit({"skill": "text"})
        status = gate.status()
    assert sorted(status["refusals"].values()) == [1, 49]
    assert status["exhaustion"] is None
    assert 0 < status["detectable_gain"] < 0.2


def test_a_side_search_has_its_own_lead_and_faces_the_gate_once(world):
    loops = {"structure": {"proposals": 1, "approval": False, "space": {"size": {"choices": [1, 2]}}}}
    start = {"objective": {"skill": 0.5}, "structure": {"size": 1}}
    with world.open(start=start, loops=loops) as gate:
        opening = gate.submit({"skill": 0.3}, {"size": 2}, branch="wide")
        better = gate.submit({"skill": 0.7}, branch="wide")
        assert (opening.outcome, better.outcome, better.alpha_left) == ("kept", "kept", 0.05)
        assert gate.lead.structure == {"size": 1}
        pair = gate.submit_branch("wide")
        assert (pair.outcome, pair.loop) == ("accepted", "structure")
        assert (gate.champion.objective, gate.champion.structure) == ({"skill": 0.7}, {"size": 2})


def test_a_policy_file_is_tied_to_its_home(world, tmp_path):
    path = tmp_path / "policy.yaml"
    path.write_text(pd.Series(world.policy()).to_json())
    with Governor.open(path, evaluate=passes, home=world.home) as gate:
        gate.submit({"skill": 0.6})
    with pytest.raises(GovernorError, match="another home"):
        Governor.open(path, evaluate=passes, home=tmp_path / "fresh")
    with Campaign.open(path, home=world.home) as campaign:
        assert campaign.champion.objective == {"skill": 0.6}


def test_a_run_that_waits_for_the_journal_cannot_hold_up_the_decision_that_is_writing_it(world, monkeypatch):
    with world.open() as gate:
        candidate = gate.propose({"skill": 0.4}).candidate
        with gate.turn() as (state, bench), ThreadPoolExecutor() as pool:
            read = bench._shelf.get

            def read_after_a_save(key):
                pool.submit(bench.save, state).result(timeout=60)  # against a deadlock only
                return read(key)

            monkeypatch.setattr(bench._shelf, "get", read_after_a_save)
            assert bench.of(candidate).candidate == candidate


def test_a_promotion_is_no_attempt(world):
    with world.open() as gate:
        assert gate.submit({"skill": 0.1}).evidence.attempts == 1
        waiting = gate.propose({"skill": 0.2})
        idle = [gate.promote() for _ in range(2)]
        assert [(each.id, each.outcome) for each in idle] == [("3", "discarded"), ("4", "discarded")]
        assert gate.decide(waiting).evidence.attempts == 2
        assert gate.submit({"skill": 0.3}).evidence.attempts == 3


def test_a_run_counts_with_its_own_decision_though_the_process_ends_between(world):
    with world.open() as gate:
        waiting = gate.propose({"skill": 0.2})
        gate.run(waiting)
        before = gate.state.runs
        gate.submit({"skill": 0.1})
        assert gate.state.runs == before + 1
    with world.open() as gate:
        gate.run(waiting)
        gate.decide(waiting)
        assert gate.state.runs == before + 2


def test_an_interrupted_promotion_keeps_no_run_of_the_lead_out_of_the_count(world):
    with world.open() as gate:
        gate.propose(proposer="promote")
        before, bench = gate.state.runs, gate._clerk.decider.bench
        bench.train(gate.lead, bench.seed(7))
        gate.submit({"skill": 0.1})
        assert gate.state.runs == before + 2
