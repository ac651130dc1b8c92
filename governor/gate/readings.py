"""What a reviewer is shown of the open rows, and the guardrails' say before any test."""

import numpy as np

from governor.candidate import Candidate
from governor.gate.bench import Bench
from governor.gate.checks import Check, direction, standing
from governor.gate.measured import Measured
from governor.record.entries import Evidence, ItemChange, Reading
from governor.record.state import State
from governor.stats.paired import Floats, Question, gain, margin_of

ITEMS_SHOWN = 5
SUBGROUPS_SHOWN = 50
_FEW = 4096


def other_checks(bench: Bench) -> list[Check]:
    """Advisory checkers: reported, never deciding."""
    deciding = {check.checker for check in (bench.judge, *bench.guardrails)}
    return [Check(name, name, Question()) for name in bench.holdouts if name not in deciding]


def measure_others(bench: Bench, candidate: Measured) -> None:
    for check in (*bench.guardrails, *other_checks(bench)):
        candidate.scores(check.checker, "open")


def measure_all(bench: Bench, candidate: Candidate) -> None:
    bench.of(candidate).scores(bench.judge.checker, "pilot")
    measure_others(bench, bench.of(candidate))


def rivals(bench: Bench, state: State) -> list[tuple[Check, Measured]]:
    """Each guardrail with the champion that it compares against."""
    places = {"champion": state.champion, "first": state.lineage[0]}
    checks = standing(bench.guardrails, **places)
    return [(check, bench.of(places[check.against].candidate)) for check in checks]


def broken_guardrail(bench: Bench, state: State, candidate: Measured) -> str | None:
    """A lead past a guardrail could never be accepted, and would take its children with it."""
    for check, rival in rivals(bench, state):
        sample = bench.sample(check, candidate, rival, "pilot")
        if sample.new.size and gain(sample, check.question).mean < margin_of(sample, check.question):
            return check.name
    return None


def with_readings(evidence: Evidence, bench: Bench, state: State, new: Measured, old: Measured) -> Evidence:
    judge = bench.judge.checker
    view = "open" if evidence.items == len(bench.holdouts[judge].views["open"]) else "glance"
    rows, sign = bench.holdouts[judge].views[view].rows, direction(bench.policy.checkers[judge])
    after, before = new.scores(judge, view), old.scores(judge, view)
    ids, changes = rows[bench.policy.checkers[judge].id].array, after - before

    def most(changes: Floats) -> list[ItemChange]:
        # The first few rows set a bar that few others reach, which spares sorting them all.
        bar = np.sort(changes[:_FEW])[-ITEMS_SHOWN:][0]
        moved = np.flatnonzero(changes > max(bar, 0))
        if bar > 0:
            moved = np.append(moved, np.flatnonzero(changes[:_FEW] == bar))
        top = moved[np.argsort(-changes[moved], kind="stable")[:ITEMS_SHOWN]]
        return [ItemChange(id=str(ids[row]), old=sign * before[row], new=sign * after[row]) for row in top]

    subgroups = [
        Reading(
            name=f"{by} = {value}",
            old=sign * before[at].mean(),
            new=sign * after[at].mean(),
            gain=changes[at].mean(),
        )
        for by in bench.holdouts[judge].items.subgroups
        for value, at in rows.groupby(by).indices.items()
    ]
    shown = {
        "better": most(changes),
        "worse": most(-changes),
        "subgroups": sorted(subgroups, key=lambda reading: reading.gain)[:SUBGROUPS_SHOWN],
        "guardrails": _read(bench, new, rivals(bench, state)),
        "advisory": _read(bench, new, [(check, old) for check in other_checks(bench)]),
    }
    return evidence.model_copy(update=shown)


def _read(bench: Bench, new: Measured, pairs: list[tuple[Check, Measured]]) -> list[Reading]:
    readings = []
    for check, old in pairs:
        sample, sign = bench.sample(check, new, old, "open"), direction(bench.policy.checkers[check.checker])
        if sample.new.size:
            reading = Reading(
                name=check.name,
                old=sign * sample.old.mean(),
                new=sign * sample.new.mean(),
                gain=gain(sample, check.question).mean,
                limit=margin_of(sample, check.question) if check in bench.guardrails else None,
            )
            readings.append(reading)
    return readings
