"""The short cuts that make a decision cheap give what the plain way gives."""

import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from governor.checkers.items import Batch
from governor.gate import batching, readings
from governor.record import shelf
from tests.world import rows


@pytest.mark.parametrize("count", [1, 3, 50, 1001])
@pytest.mark.parametrize("levels", [1, 2, 1000])
def test_the_probe_s_parts_are_the_quarters_of_a_stable_sort(count, levels):
    scores = np.random.default_rng(0).integers(levels, size=count).astype(float)
    parts = batching._unlike_parts(Batch(pd.DataFrame({"id": range(count)}), None), scores)
    quarters = np.array_split(np.argsort(scores, kind="stable"), 4)
    assert [np.flatnonzero(part).tolist() for part in parts] == [sorted(each) for each in quarters]


@pytest.mark.parametrize("digits", [0, 1, 6])
def test_the_items_shown_are_those_that_moved_most(world, monkeypatch, digits):
    monkeypatch.setattr(readings, "_FEW", 20)

    def evaluate(candidate, items, seed):
        return (items["u"] - items["v"]).round(digits) * (candidate.objective["skill"] != 0.5)

    with world.open(evaluate) as gate:
        evidence, items = gate.submit({"skill": 1}).evidence, gate.open_items()
    changes = (items["u"] - items["v"]).round(digits)
    for shown, sign in ((evidence.better, -1), (evidence.worse, 1)):
        expected = items["id"][np.argsort(sign * changes, kind="stable")[:5]]
        assert [int(each.id) for each in shown] == expected.tolist()


def test_rows_that_are_handed_out_carry_no_others_with_them(world):
    world.save(rows().assign(note=lambda table: "note " + table["id"].astype(str).str.zfill(4)))
    tables = []

    def evaluate(candidate, items, seed):
        tables.append(items)
        return items["u"] < candidate.objective["skill"]

    with world.open(evaluate) as gate:
        assert gate.submit({"skill": 0.9}).outcome == "accepted"
        tables.append(gate.open_items())
    for table in tables:
        sent = pickle.dumps(pa.Table.from_pandas(table))
        assert {note.decode() for note in re.findall(rb"note \d{4}", sent)} == set(table["note"])


def test_scores_are_kept_only_for_candidates_that_hold_a_place(world, monkeypatch):
    monkeypatch.setattr(shelf, "LARGEST_ROW", 10_000)

    def evaluate(candidate, items, seed):
        return candidate.objective["skill"] * items["u"]

    with world.open(evaluate, rules={"promote": "manual"}) as gate:
        for skill, outcome in ((0.6, "kept"), (0.7, "kept"), (0.699, "discarded"), (0.1, "discarded")):
            assert gate.submit({"skill": skill}).outcome == outcome
        assert len(gate._clerk.decider.bench._measured) == 2
    assert len(list(world.home.glob("scores/*/*"))) == 3  # the order, and two candidates' guard rows


@pytest.mark.parametrize("goal", ["maximize", "minimize"])
@pytest.mark.parametrize("size", [1, -1, 0.5])
def test_saved_scores_come_back_as_they_were(world, goal, size):
    def evaluate(candidate, items, seed):
        scored.append(len(items))
        return size * (items["u"] < 0.5)

    for _ in range(2):
        scored = []
        with world.open(evaluate, checker={"goal": goal}) as gate:
            expected = size * (gate.open_items()["u"] < 0.5)
            assert gate.open_scores(gate.champion).tolist() == expected.tolist()
    assert scored == [100]


def test_the_journal_does_no_more_work_for_a_late_proposal_than_for_an_early_one(world):
    world.save(rows(300))
    with world.open() as gate:

        def work(number):
            steps = []
            gate.home.database._connection.set_progress_handler(lambda: steps.append(1), 1)
            gate.submit({"skill": number / 1e4})
            gate.journal.undecided()
            return len(steps)

        counts = [work(number) for number in range(150)]
    assert 0 < counts[-1] <= counts[5]


def test_scipy_is_imported_for_every_sealed_test_and_for_nothing_before(tmp_path):
    script = """
import sys
from pathlib import Path
from tests.world import World, passes

def evaluate(candidate, items, seed):
    return passes(candidate, items, seed) if len(items) != 750 else 1 / 0  # no p-value is then reached

with World(Path(sys.argv[1])).open(evaluate) as gate:
    for skill in (0.499, 0.9):
        print(gate.submit({"skill": skill}).outcome, "scipy.special" in sys.modules)
"""
    said = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert said.split() == ["discarded", "False", "rejected", "True"]


def test_a_function_that_changes_its_rows_changes_no_later_call(world):
    rows().assign(chat=[[{"role": "user"}]] * 3000).to_json(
        world.folder / "holdout.jsonl", orient="records", lines=True
    )
    intact = []

    def spoil(items):
        intact.append(items["u"].max() > 0 and items["chat"].tolist() == [[{"role": "user"}]] * len(items))
        items["u"].array[:] = 0  # as `torch.from_numpy` would, past copy-on-write
        items["chat"][0][0]["role"] = "system"

    def evaluate(candidate, items, seed):
        scores = items["u"] < candidate.objective["skill"]
        spoil(items)
        return scores

    with world.open(evaluate, data="holdout.jsonl") as gate:
        spoil(gate.open_items())
        assert gate.submit({"skill": 0.9}).outcome == "accepted"
    assert all(intact)
