"""Built-in judges: their scores, and all that must never become one."""

import math

import pandas as pd
import pytest

from governor.checkers import metrics
from governor.checkers.exchange import match_predictions
from governor.checkers.items import arrange
from governor.errors import DataError, PolicyError, RunError
from governor.policies.loader import load_policy
from tests.runner.kit import kit

__all__ = ["kit"]

COSTS = {"kind": "costs", "costs": {"pass": {False: 0, True: 11}, "flag": {0: 2, 1: 0}, "ask": 1.5}}


def policy(metric, checker=(), **sections):
    judge = {
        "independence": "holdout",
        "data": "rows.csv",
        "metric": {"truth": "y", **metric},
        **dict(checker),
    }
    return load_policy(
        {"name": "m", "checkers": {"judge": judge}, "governor": {"judge": "judge"}, **sections}
    )


def score(metric, truth, **columns):
    return list(
        metrics.score(policy(metric).checkers["judge"].metric, pd.Series(truth), pd.DataFrame(columns))
    )


@pytest.mark.parametrize(
    ("metric", "truth", "columns", "scores"),
    [
        ({"kind": "accuracy"}, [1, 0, 1], {"prediction": [True, "0.0", "no idea"]}, [1, 1, 0]),
        ({"kind": "squared_error"}, [1, 2], {"Prediction": [4, 1.5]}, [9, 0.25]),
        ({"kind": "power", "exponent": 1.5}, [0, 4], {"prediction": [4, 0]}, [8, 8]),
        ({"kind": "log_loss"}, [True, False], {"probability": [0.5, 1]}, [math.log(2), math.log(1e15)]),
        ({"kind": "log_loss"}, ["b"], {"probability_a": [0.505], "probability_b": [0.505]}, [math.log(2)]),
        (COSTS, [1, 0, 0, 1], {"prediction": ["pass", "flag", "pass", "ask"]}, [11, 2, 0, 1.5]),
    ],
)
def test_scores(metric, truth, columns, scores):
    assert score(metric, truth, **columns) == pytest.approx(scores)


@pytest.mark.parametrize(
    ("metric", "columns", "message"),
    [
        ({"kind": "accuracy"}, {"prediction": [1, None]}, "1 of 2 values are blank or NaN"),
        ({"kind": "accuracy"}, {"prediction": [0.9, 0.2]}, "holds probabilities"),
        ({"kind": "accuracy"}, {"guess": [1, 0]}, "no column `prediction`, only 'guess'"),
        ({"kind": "squared_error"}, {"prediction": [1, math.inf]}, "NaN, infinite or not numbers"),
        ({"kind": "squared_error"}, {"prediction": [[1], "two"]}, "2 values of 'prediction'"),
        ({"kind": "log_loss"}, {"probability": [1.2, 0]}, "outside 0 to 1"),
        ({"kind": "log_loss"}, {"probability_0": [1, 1], "probability_1": [1, 1]}, "do not add up to 1"),
        ({"kind": "log_loss"}, {"probability_a": [1, 1]}, "are not those of 'y'"),
        (COSTS, {"prediction": ["flag", "shrug"]}, "such as 'shrug', are not among the actions"),
    ],
)
def test_an_unusable_prediction_is_never_scored(metric, columns, message):
    with pytest.raises(DataError, match=message):
        score(metric, [1, 0], **columns)


@pytest.mark.parametrize(
    ("ids", "message"),
    [("a", "1 missing"), ("abc", "1 not among the items"), ("aab", "1 repeated"), ("abab", "2 repeated")],
)
def test_each_item_needs_exactly_one_prediction(tmp_path, ids, message):
    (path := tmp_path / "p.csv").write_text("id,prediction\n" + "".join(f"{id},1\n" for id in ids))
    with pytest.raises(RunError, match=message):
        match_predictions(path, "predict", "id", pd.Index(["a", "b"]))


def test_a_step_is_judged_with_no_scoring_code_and_never_sees_the_truth(kit):
    del kit.checker["score"], kit.checker["hide"], kit.checker["goal"]
    kit.checker["metric"] = {"kind": "power", "exponent": 1, "truth": "y"}
    kit.before("predict", "assert '\"y\"' not in items.read_text()")
    assert kit.score() == [8, 16, 24]
    kit.before("predict", "return [1, float('nan'), 3]")
    with pytest.raises(RunError, match="NaN"):
        kit.score()
    kit.checker["metric"]["format"] = "csv"
    kit.before("predict", r"predictions.write_text('id,prediction\n7,30\nb,21\na,12\n'); return")
    assert kit.score() == [2, 1, 0]


@pytest.mark.parametrize(
    ("metric", "truth"), [(COSTS, "hush"), ({"kind": "squared_error"}, "hush"), (COSTS, None)]
)
def test_a_truth_that_cannot_be_scored_is_found_before_training_and_not_shown(metric, truth):
    with pytest.raises(PolicyError, match=r"metric\.truth") as caught:
        arrange(policy(metric), "judge", pd.DataFrame({"id": ["a", "b"], "y": [1, truth]}), "k" * 16)
    assert "hush" not in str(caught.value)


def test_a_misspelt_class_beside_a_wildcard_is_named(capsys):
    metric = {"kind": "costs", "costs": {"pass": {"fruad": 9, "*": 0}, "flag": 1}}
    arrange(policy(metric), "judge", pd.DataFrame({"id": ["a", "b"], "y": ["fraud", "ok"]}), "k" * 16)
    assert "fruad" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("metric", "more", "message"),
    [
        ({"kind": "power"}, {}, "needs `exponent"),
        ({"kind": "accuracy", "exponent": 2}, {}, "has no effect"),
        ({"kind": "accuracy"}, {"checker": {"goal": "minimize"}}, "is there to maximize"),
        ({"kind": "accuracy"}, {"checker": {"score": {"call": "a:b"}}}, "not both"),
        ({"kind": "costs", "costs": {"a": {0: 1}, "b": {0: 1, 1: 2}}}, {}, "costs.a: has no cost for '1'"),
        (COSTS, {"audit": {"ideal": 0, "bounded": "best"}}, "counts only if its constraint was measured"),
        (COSTS, {"audit": {"scale": ["width"]}}, "is not in `start.structure`"),
        (COSTS, {"audit": {"references": ["ridge"]}}, "two or more"),
        (COSTS, {"audit": {"references": ["y", "ridge"]}}, "could read 'ridge'"),
        (COSTS, {"loops": {"steer": True}}, "chooses between two loops"),
    ],
)
def test_a_faulty_policy_says_what_to_change(metric, more, message):
    with pytest.raises(PolicyError, match=message):
        policy(metric, **more)
