import json
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from governor.cli import main
from tests.docs.pages import blocks


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def audit(line):
    run = CliRunner().invoke(main, ["audit", *shlex.split(line), "--json"], catch_exceptions=False)
    return run.exit_code, json.loads(run.stdout)


def test_the_manuals_first_example_runs_and_a_spreadsheets_copy_gives_the_same():
    shots, shown = blocks("audit.md#which-loss")
    shots.run()
    shown.run()
    code, result = audit("loss shots.csv --stated 2 --plot loss.png")
    assert (code, result["identified"], result["agrees"]) == (0, True, False)
    assert result["interval"][0] < 1 < result["interval"][1] < 1.2
    assert Path("loss.png").stat().st_size > 10_000
    saved = Path("shots.csv").read_text().replace(",", ";").replace(".", ",").replace("error", "Error")
    Path("saved.csv").write_text(f"\ufeffShots\n\n{saved}", newline="\r\n")
    assert audit("loss saved.csv --stated 2")[1] == result


@pytest.mark.parametrize(
    ("table", "line", "message"),
    [
        ("condition,error\na,1\na,\n", "loss t.csv", "line 3, column 'error': the cell is blank"),
        ("condition,error\n", "loss t.csv", "t.csv has no rows"),
        ("condition,err\na,1\n", "loss t.csv", "Did you mean 'err'?"),
        ("truth,prediction\nspam,ham\n", "costs t.csv", "--positive"),
        ("truth,prediction\n1,0.7\n", "costs t.csv", "each 0 or 1, or a positive class"),
        ("truth,probability\ncat,0.7\n", "probabilities t.csv", "'cat' has no probability"),
        ("n,score\n1,3\n2,2\n", "scaling t.csv --size n", "counts only if it was varied"),
    ],
)
def test_a_table_that_cannot_be_audited_gets_its_cause(table, line, message):
    Path("t.csv").write_text(table)
    code, result = audit(line)
    assert code == 1
    assert message in result["error"]


def test_each_question_reads_its_columns():
    outcomes = ["spam,spam,0.9,0.1"] * 90 + ["spam,ham,0.4,0.6"] * 60 + ["ham,ham,0.1,0.9"] * 140
    rows = [*outcomes, *["ham,spam,0.6,0.4"] * 10]
    Path("mail.csv").write_text("\n".join(["truth,prediction,probability_spam,probability_ham", *rows]))
    Path("costs.csv").write_text("action,ham,spam\nham,0,3\nspam,1,0\n")
    assert audit("costs mail.csv --positive spam --prior 0.5")[1]["ratio"] == pytest.approx(0.34, abs=0.02)
    assert audit("probabilities mail.csv --costs costs.csv")[1]["gain"]["value"] == pytest.approx(0.6)
    Path("t.csv").write_text(
        "run,n,score,b\n" + "".join(f"r{n},{n},{1 + 4 / n},{n % 3}\n" for n in range(1, 41))
    )
    assert audit("references t.csv --prediction n --reference n --reference b")[1]["reference"] == "n"
    assert audit("gap t.csv --actual n --ideal 0 --bounded b --measured b")[1]["next_loop"] == "objective"
    scaled = audit("scaling t.csv --size n --actual r2 --ideal 0.5 --plot fit.svg")[1]
    assert (scaled["price"]["value"], scaled["remainder"]["value"]) == pytest.approx((2, 0.5), abs=0.01)


def test_the_manuals_other_commands_answer_their_questions():
    (costs,) = blocks("audit.md#which-costs")
    (references,) = blocks("audit.md#which-reference")
    (probabilities,) = blocks("audit.md#is-retraining-needed")
    (splits,) = blocks("audit.md#which-loop-should-move")
    rng = np.random.default_rng(0)
    chance, noise = rng.random(2000), rng.normal(size=(3, 2000))
    truth, spam = rng.random(2000) < chance, chance < 0.1
    flagged = 2.5 * spam + noise[0] > 1.25 + np.log(9 / 5) / 2.5  # the ideal criterion for a cost of 5
    sizes = pd.DataFrame([(2**n, 2**d) for n in range(4) for d in range(4)], columns=["parameters", "tokens"])
    tables = {
        "mail": {"truth": np.where(spam, "spam", "ham"), "prediction": np.where(flagged, "spam", "ham")},
        "probes": {"prediction": noise[0] + noise[1] / 10, "ridge": noise[0], "nearest": noise[2]},
        "forecasts": {"truth": truth.astype(int), "probability": chance},
        "scores": {"ideal": noise[0], "bounded": noise[1] + 0.1, "actual": noise[2] + 1},
        "runs": sizes.assign(
            score=1.69 + 2 / sizes["parameters"] + 3 / sizes["tokens"] + noise[0, :16] / 100
        ),
    }
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(f"{name}.csv", index=False)
    commands = [command for block in (costs, references, probabilities, splits) for command in block.commands]
    cost, reference, rule, gap, scaling = (audit(shlex.join(each.words[2:]))[1] for each in commands)
    assert cost["agrees"]
    assert reference["reference"] == "ridge"
    assert rule["apply_costs"]
    assert "0.154" in rule["verdict"]
    assert (gap["next_loop"], scaling["next_loop"]) == ("objective", "structure")


def test_the_in_context_demo_says_how_to_get_pytorch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    run = CliRunner().invoke(main, ["demo", "in-context"])
    assert (run.exit_code, run.stderr.count("\n"), list(Path().iterdir())) == (1, 1, [])
    assert "pip install torch" in run.stderr
