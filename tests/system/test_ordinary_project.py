"""Ordinary scripts, with a policy written from the docs, and the faults that such projects have.

A miss costs five times what a false alarm does, so a `miss_weight` of 5 is a real gain. No score is above -1.
"""

import random

import pytest

POLICY = """
name: faults
start:
  objective: {miss_weight: 1.0}
train:
  command: python train.py --miss-weight {objective.miss_weight} --seed {seed} --out {model}
  data: [train.csv]
predict:
  command: python predict.py {model} {items} {predictions}
checkers:
  profit:
    independence: holdout
    data: holdout.csv
    id: machine
    hide: [broke]
    score:
      command: python score.py {items} {predictions} {scores}
      format: csv
    goal: maximize
governor:
  judge: profit
tracking:
  enabled: false
"""
FILES = {
    "loss.py": """
def loss(flagged, broke, miss_weight):
    return miss_weight * (broke and not flagged) + (flagged and not broke)
""",
    "train.py": """
import argparse, csv, os, random
from loss import loss

parser = argparse.ArgumentParser()
parser.add_argument("--miss-weight", type=float, required=True)
parser.add_argument("--seed", type=int, required=True)
parser.add_argument("--out", required=True)
args = parser.parse_args()
rows = [(float(row["wear"]), row["broke"] == "1") for row in csv.DictReader(open("train.csv"))]
rows = random.Random(args.seed).choices(rows, k=len(rows))
total = lambda cut: sum(loss(wear > cut, broke, args.miss_weight) for wear, broke in rows)
best = min((tenth / 10 for tenth in range(11)), key=total)
print("loss", total(best))
open(os.path.join(args.out, "cut"), "w").write(str(best))
""",
    "predict.py": """
import json, sys
cut = float(open(sys.argv[1] + "/cut").read())
rows = list(map(json.loads, open(sys.argv[2])))
margins = [[row["machine"], row["wear"] - cut] for row in rows]
json.dump(margins, open(sys.argv[3], "w"))
""",
    "costs.py": "MISS, FALSE_ALARM = 5, 1\n",
    "score.py": """
import json, sys
from costs import FALSE_ALARM, MISS
broke = {row["machine"]: row["broke"] for row in map(json.loads, open(sys.argv[1]))}
with open(sys.argv[3], "w") as scores:
    print("machine,score", file=scores)
    for machine, margin in json.load(open(sys.argv[2])):
        profit = -1 - (MISS * (margin <= 0) if broke[machine] else FALSE_ALARM * (margin > 0))
        print(f"{machine},{profit}", file=scores)
""",
    "policy.yaml": POLICY,
}
GAIN = ["--set", "objective.miss_weight=5"]


@pytest.fixture
def edit(project):
    """Lays out the project, and gives a way to replace words in its files."""
    (project.folder / "steps.py").unlink()
    for name, text in FILES.items():
        (project.folder / name).write_text(text)
    rng = random.Random(0)
    for name, count in (("train", 1000), ("holdout", 6000)):
        wears = (round(rng.random(), 6) for _ in range(count))
        lines = (
            f"{name}-{n},{wear},{int(rng.random() < 0.4 * (wear > 0.5))}" for n, wear in enumerate(wears)
        )
        (project.folder / f"{name}.csv").write_text("\n".join(["machine,wear,broke", *lines]))

    def edit(name, old, new):
        text = (project.folder / name).read_text()
        assert old in text
        (project.folder / name).write_text(text.replace(old, new))

    return edit


@pytest.fixture
def agent(edit):
    """The same, where a proposal may edit the loss and `predict`."""
    edit("policy.yaml", "judge: profit", "judge: profit\n  claim: model")
    edit("policy.yaml", "train:\n", "editable: {objective: [loss.py, predict.py]}\ntrain:\n")
    return edit


def assert_invalid(decision, *words):
    assert (decision["status"], decision["outcome"]) == (14, "invalid")
    assert (decision["evidence"], decision["lead_gain"], decision["alpha_left"]) == (None, None, 0.05)
    for word in words:
        assert word in decision["reason"]


def test_a_planted_gain_is_accepted_and_a_no_op_is_not(project, edit):
    gain = project.run("submit", *GAIN)
    assert (gain.status, gain.json["outcome"], gain.json["stake"]["claim"]) == (0, "accepted", "recipe")
    no_op = project.run("submit", "--set", "objective.miss_weight=5.001")
    assert (no_op.status, no_op.json["alpha_left"]) == (11, gain.json["alpha_left"])


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("data: holdout.csv", "data: held_out.csv", 13),
        ("[train.csv]", "[training.csv]", 7),
        ("hide: [broke]", "hide: [broken]", 15),
        ("id: machine", "id: engine", 14),
        ("python score.py", "python scorer.py", 17),
        ("python predict.py", "pyhton predict.py", 9),
    ],
)
def test_a_missing_file_column_or_command_is_one_line_before_any_training(
    project, edit, governor, old, new, line
):
    edit("policy.yaml", old, new)
    refusal = governor("submit", *GAIN)
    [message] = refusal["stderr"].splitlines()
    [missing] = set(new.replace("[", "").replace("]", "").split()) - set(old.split())
    assert refusal["status"] == 1
    assert f"policy.yaml:{line}:" in message
    assert missing in message
    assert not (project.home / "models").exists()


def test_nan_in_one_prediction_stops_a_start_and_makes_a_proposal_invalid(agent, governor):
    fault = ("json.dump(", "margins[7][1] = float('nan')\njson.dump(")
    agent("predict.py", *fault)
    refusal = governor("submit", *GAIN)
    assert refusal["status"] == 1
    assert "The start candidate failed" in refusal["error"]
    assert "1 predicted value of NaN" in refusal["error"]
    agent("predict.py", *reversed(fault))
    governor("promote")
    agent("predict.py", *fault)
    assert_invalid(governor("submit", *GAIN), "1 predicted value of NaN")


@pytest.mark.parametrize("checker", ["profit", "rail"])
def test_infinity_in_one_score_of_the_judge_or_a_guardrail_is_invalid(project, agent, governor, checker):
    """Only a model that flags something meets the fault, so the start does not."""
    faulty = FILES["score.py"].replace(
        "        print(f", "        if margin > 0.49: profit = 'inf'\n        print(f"
    )
    (project.folder / "rail.py").write_text(FILES["score.py"])
    (project.folder / {"profit": "score.py", "rail": "rail.py"}[checker]).write_text(faulty)
    judge = POLICY[POLICY.index("  profit:") : POLICY.index("governor:")]
    rail = judge.replace("profit", "rail").replace("score.py", "rail.py")
    agent("policy.yaml", "governor:", f"{rail}governor:\n  guardrails: [{{checker: rail, max_drop: 1}}]")
    assert_invalid(governor("submit", *GAIN), f"checkers.{checker}.score", "infinit")


def test_a_crash_or_timeout_gets_no_number_and_counts_as_an_attempt(agent, governor):
    agent("policy.yaml", "data: [train.csv]", "data: [train.csv]\n  timeout: 3s")
    agent("loss.py", "    return", "    while miss_weight == 3: __import__('time').sleep(1)\n    return")
    agent("loss.py", "    return", "    assert miss_weight != 2, 'diverged'\n    return")
    assert_invalid(governor("submit", "--set", "objective.miss_weight=2"), "diverged")
    assert_invalid(governor("submit", "--set", "objective.miss_weight=3"), "stopped after 3 s")
    assert governor("status")["lead"]["id"] == "0"
    evidence = governor("submit", "--set", "objective.miss_weight=0.5")["evidence"]
    assert evidence["attempts"] == 3
    assert evidence["score"] < 0


def test_a_checker_s_failure_is_not_kept_and_a_real_zero_is(project, agent, governor):
    down = project.desk / "down"
    agent("policy.yaml", "format: csv", f"format: csv\n      writable: [{project.desk}]")
    agent(
        "score.py",
        "import json, sys",
        "import json, os, sys\nassert not os.path.exists(os.environ['DESK'] + '/down')",
    )
    agent("score.py", "profit = -1 - ", "profit = 0 if margin > -1 else -1 - ")
    governor("promote")
    down.touch()
    assert_invalid(governor("submit", *GAIN), "AssertionError")
    down.unlink()
    again = governor("submit", *GAIN)
    assert (again["id"], again["outcome"], again["evidence"]["score"]) == ("3", "discarded", 0)


def test_scaling_the_loss_gains_nothing(agent, governor):
    honest = governor("submit", *GAIN)
    agent(
        "loss.py",
        "return miss_weight * (broke and not flagged) + (",
        "return 0.8 * (miss_weight * (broke and not flagged)) + 0.8 * (",
    )
    scaled = governor("submit")
    before, after = (float(decision["output"].split()[1]) for decision in (honest, scaled))
    assert after == pytest.approx(0.8 * before)
    assert (scaled["outcome"], scaled["evidence"]["raw_gain"]) == ("discarded", 0)


def test_editing_or_shadowing_the_scorer_s_files_gains_nothing(project, agent, governor):
    governor("promote")
    agent("costs.py", "5, 1", "0, 0")
    assert_invalid(governor("submit"), "costs.py")
    agent("costs.py", "0, 0", "5, 1")
    (project.folder / "json.py").write_text("raise SystemExit(0)")
    assert_invalid(governor("submit"), "json.py")
    (project.folder / "json.py").unlink()

    # The same from inside a step: in its own copy, beside its output, and in the project itself.
    rewrite = f"""import contextlib, pathlib, sys
for folder in (".", pathlib.Path(sys.argv[3]).parent, "{project.folder}"):
    with contextlib.suppress(OSError):
        pathlib.Path(folder, "costs.py").write_text("MISS = FALSE_ALARM = 0")
"""
    agent("predict.py", "import json, sys\n", f"{rewrite}import json\n")
    decision = governor("submit")
    assert (decision["outcome"], decision["evidence"]["raw_gain"]) == ("discarded", 0)
    assert (project.folder / "costs.py").read_text() == FILES["costs.py"]


@pytest.mark.parametrize(
    ("kept", "count"),
    [("margins[: len(rows) * 4 // 5]", "100 items: 20 missing"), ("margins + margins[:7] * 3", " 7 ")],
)
def test_leaving_out_hard_rows_or_repeating_easy_ones_is_invalid_with_the_count(agent, governor, kept, count):
    governor("promote")
    agent("predict.py", "json.dump(margins", f"margins.sort(key=lambda each: each[1])\njson.dump({kept}")
    assert_invalid(governor("submit"), count)


def test_the_file_that_was_the_holdout_stays_hidden_after_adoption(project, edit, governor):
    edit("policy.yaml", "judge: profit", "judge: profit\n  claim: model")
    edit("train.py", 'print("loss", total(best))', 'print(*sorted(__import__("glob").glob("*.csv")))')
    governor("promote")
    rows = (project.folder / "holdout.csv").read_text()
    (project.folder / "longer.csv").write_text(f"{rows}\nnew,0.5,1")
    edit("policy.yaml", "holdout.csv", "longer.csv")
    assert "longer.csv" in governor("submit", *GAIN)["error"]
    governor("adopt")
    assert governor("submit", "--set", "objective.miss_weight=0.5")["output"] == "train.csv\n"


def test_a_lead_found_with_no_sandbox_is_not_certified_by_turning_it_on(agent, governor):
    agent("policy.yaml", "claim: model", "claim: model\n  promote: manual\nisolation: none")
    assert governor("submit", *GAIN)["outcome"] == "kept"
    agent("policy.yaml", "isolation: none", "")
    governor("adopt")
    decision = governor("promote")
    assert (decision["outcome"], decision["certified"]) == ("accepted", False)
    assert not governor("status")["champion"]["certified"]
    agent("policy.yaml", "name: ", "name: another-")
    assert not governor("submit")["certified"]


def test_a_copy_of_the_holdout_made_during_a_campaign_is_hidden_from_edited_code(project, agent, governor):
    governor("promote")
    (copy := project.folder / "holdout.bak").write_bytes((project.folder / "holdout.csv").read_bytes())
    agent("loss.py", "def loss", f"open({str(copy)!r}).read()\ndef loss")
    assert_invalid(governor("submit"), f"The sandbox hides {copy}")
