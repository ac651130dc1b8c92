"""The code in docs/adapters.md, run as it is printed against the real libraries."""

import json
import math
import re
import subprocess
import sys
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import optuna
import pytest

from governor import Campaign, Governor
from governor.adapters.optuna import GateCallback
from governor.adapters.settings import score
from tests.docs.pages import blocks

(OPTUNA,) = blocks("adapters.md#optuna")
(AS_OBJECTIVE,) = blocks("adapters.md#optuna-with-no-validation-data-of-your-own")
(RAY_TUNE,) = blocks("adapters.md#ray-tune")
GEPA_POLICY, GEPA = blocks("adapters.md#a-prompt-optimiser-gepa")
POLICY = {
    "name": "adapted",
    "start": {"objective": {"weight": 0.0}, "structure": {"shape": "narrow"}},
    "checkers": {"quality": {"independence": "holdout", "data": "holdout.csv", "goal": "maximize"}},
    "loops": {"structure": {"proposals": 1, "approval": False, "space": {"shape": {"choices": ["wide"]}}}},
    "governor": {"judge": "quality", "claim": "model"},
    "tracking": {"enabled": False},
}
TUNE = """
import numpy as np
from governor.loops.cluster import local_ray

def evaluate(candidate, items, seed):
    weight = candidate.objective["weight"]
    return -((weight - 3) ** 2) / 4 + 0.3 * np.sin(items["id"].astype(int) * (weight + 1))

def trainable(config):
    return {"quality": -((config["weight"] - 3) ** 2)}

with local_ray():
    exec(RECIPE)
gate.close()
"""


def recipe(block):
    assert block.text.count("# added") <= 5
    return block.text


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "secret").write_bytes(bytes(32))
    (folder := tmp_path / "project").mkdir()
    (folder / "holdout.csv").write_text("id,x\n" + "".join(f"{row},{row}\n" for row in range(600)))
    (folder / "policy.yaml").write_text(json.dumps(POLICY))
    monkeypatch.setenv("GOVERNOR_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(folder)


def luck(candidate, items):
    return np.random.default_rng(zlib.crc32(candidate.key.encode())).normal(0, 0.3, 600)[
        items["id"].astype(int)
    ]


def real(candidate, items, seed):
    return luck(candidate, items) - (candidate.objective["weight"] - 3) ** 2 / 4


def objective(trial):
    trial.suggest_categorical("shape", ["wide"])
    return -((trial.suggest_float("weight", 0, 6) - 3) ** 2)


def test_an_optuna_study_s_bests_go_through_the_gate_and_a_real_gain_is_accepted():
    exec(recipe(OPTUNA), names := {"evaluate": real, "objective": objective})
    with names["gate"] as gate:
        values = [trial.value for trial in names["study"].trials]
        records = [
            number for number, value in enumerate(values) if value > max(values[:number], default=-math.inf)
        ]
        submitted = [each.rationale for each in gate.journal.decisions() if each.proposer == "optuna"]
        assert [int(text.split()[1]) for text in submitted] == records
        assert abs(gate.champion.objective["weight"] - 3) < 1
        assert gate.champion.structure == {"shape": "wide"}


def test_an_optuna_study_s_gain_that_the_holdout_does_not_share_changes_nothing():
    exec(recipe(OPTUNA), names := {"evaluate": lambda c, items, _: luck(c, items), "objective": objective})
    with names["gate"] as gate:
        assert len(gate.journal.decisions()) > 1
        assert gate.champion.objective == {"weight": 0.0}


def test_the_gate_can_be_a_study_s_objective():
    exec(recipe(AS_OBJECTIVE), names := {"evaluate": real})
    with names["gate"] as gate:
        assert abs(names["study"].best_params["weight"] - 3) < 1
        assert abs(gate.champion.objective["weight"] - 3) < 1
        assert math.isnan(score(gate, {"weight": "heavy"}))


def test_the_start_s_own_parameters_score_zero():
    with Governor.open("policy.yaml", evaluate=real) as gate:
        assert score(gate, {"weight": 0.0}) == 0
        assert score(gate, {"weight": 3.0}) == score(gate, {"weight": 3.0}) > 2


def test_a_resumed_study_s_earlier_best_is_submitted():
    study = optuna.create_study(direction="maximize")
    study.enqueue_trial({"weight": 3.0})
    study.optimize(objective, 1)
    with Governor.open("policy.yaml", evaluate=real) as gate:
        study.optimize(objective, 3, callbacks=[GateCallback(gate)])
        assert [each.candidate.objective for each in gate.journal.decisions()] == [{"weight": 3.0}]


def test_failed_trials_are_passed_over_and_a_pareto_front_is_submitted():
    outcomes = iter([(math.nan, 0), (1, 0), (0, 1), (0, 0)])
    study = optuna.create_study(directions=["maximize"] * 2)
    with Governor.open("policy.yaml", evaluate=real) as gate:
        study.optimize(
            lambda trial: (trial.suggest_float("weight", 0, 6), next(outcomes))[1],
            4,
            callbacks=[GateCallback(gate)],
        )
        assert [each.rationale.split()[1] for each in gate.journal.decisions()] == ["1", "2"]


def test_a_study_stops_when_the_holdout_is_exhausted():
    Path("holdout.csv").write_text("id,x\n" + "".join(f"{row},{row}\n" for row in range(12)))
    exec(recipe(OPTUNA), names := {"evaluate": real, "objective": objective})
    with names["gate"]:
        assert len(names["study"].trials) == 1


def test_a_tune_run_s_best_is_accepted(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))  # where Tune keeps its results
    script = f"RECIPE = {recipe(RAY_TUNE)!r}\n{TUNE}"
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    with Campaign.open("policy.yaml") as campaign:
        assert (campaign.champion.objective, campaign.champion.structure) == (
            {"weight": 3.0},
            {"shape": "wide"},
        )
        assert campaign.journal.decisions()[0].proposer == "tune"


def test_a_nested_metric_is_named_as_tune_names_it():
    from governor.adapters import tune

    settings = {"weight": 3.0}
    trial = SimpleNamespace(
        trial_id="a", last_result={"eval": {"quality": 1}}, config=settings, evaluated_params=settings
    )
    with Governor.open("policy.yaml", evaluate=real) as gate:
        tune.GateCallback(gate, "eval/quality", "max").on_trial_complete(0, [], trial)
        assert gate.lead.objective == settings


@pytest.mark.parametrize("memorises", [False, True])
def test_a_prompt_from_gepa_is_accepted_only_if_it_helps_beyond_its_examples(memorises):
    def task_lm(messages):
        """Spells a word backwards if it is told to, or if the prompt gives that very answer."""
        prompt, word = (message["content"] for message in messages)
        return word[::-1] if "backwards" in prompt or word[::-1] in prompt else word

    def reflection_lm(prompt):
        answers = " ".join(re.findall(r"correct answer is '(\w+)'", prompt))
        return f"```\n{f'Good answers: {answers}' if memorises else 'Spell the word backwards.'}\n```"

    examples = [{"input": f"seen{n}", "answer": f"seen{n}"[::-1], "additional_context": {}} for n in range(6)]
    rows = "".join(f"{n},word{n},{f'word{n}'[::-1]}\n" for n in range(200))
    Path("questions.csv").write_text(f"id,input,answer\n{rows}")
    Path("policy.yaml").write_text(GEPA_POLICY.text + "tracking: {enabled: false}\n")
    exec(GEPA.text, names := {"task_lm": task_lm, "reflection_lm": reflection_lm, "examples": examples})
    with names["gate"] as gate:
        result = names["result"]
        assert result.val_aggregate_scores[result.best_idx] > result.val_aggregate_scores[0]
        prompt = "Answer the question." if memorises else "Spell the word backwards."
        assert gate.champion.objective == {"system_prompt": prompt}
