"""Every audit that a campaign's policy allows, on the judge's open rows and on no others."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from governor.audit import samples
from governor.audit.detection import infer_costs
from governor.audit.exponent import infer_exponent
from governor.audit.gap import Split, split_gap
from governor.audit.probabilities import check_probabilities, thresholds
from governor.audit.references import choose_reference
from governor.audit.report import Report
from governor.audit.scaling import MOST_RUNS, TooFewRunsError, fit_scaling
from governor.candidate import Candidate, digest
from governor.checkers import metrics
from governor.checkers.sheet import listed
from governor.errors import GovernorError
from governor.gate.checks import direction
from governor.gate.governor import Governor
from governor.policies.placeholders import fill
from governor.policies.schema import Metric
from governor.policies.values import ANY_TRUTH
from governor.record.state import Place


class Skipped(Report):
    """An audit that the campaign cannot support yet."""

    def panels(self) -> Iterator[Any]:
        yield from ()


def audit_campaign(gate: Governor, which: str = "champion") -> tuple[str, dict[str, Report]]:
    """Audit `champion`, `lead` or an earlier champion's id. Returns its id and the reports, as journalled."""
    place = _find(gate, which)
    subject = Subject(gate, place.candidate)
    reports = dict(subject.behaviour())
    if gate.policy.audit.bounded is not None or gate.policy.audit.scale:
        try:
            reports["gap"] = subject.split()
        except TooFewRunsError as error:
            reports["gap"] = Skipped(verdict=f"The gap cannot be split yet. {error}")
    if not reports:
        raise gate.policy.error(
            f"checkers.{gate.policy.governor.judge}",
            "gives an audit nothing to read. It needs a `metric` in place of `score`, as in `governor demo` "
            "(accuracy needs probabilities too), or `audit.ideal` with `bounded` or `scale`. "
            "Or save its predictions as a table, and see `governor audit --help`",
        )
    kept = {name: _keep(gate, report) for name, report in reports.items()}
    gate.journal.append("audited", id=place.id, items=len(subject.rows), audits=kept)
    gate.mirror.wake()
    return place.id, reports


class Subject:
    """A candidate that the campaign holds, with the open rows."""

    def __init__(self, gate: Governor, candidate: Candidate) -> None:
        self._gate, self._candidate, self._rules = gate, candidate, gate.policy.audit
        self._judge, self.rows = gate.policy.checkers[gate.policy.governor.judge], gate.open_items()
        self._groups = self.rows[self._judge.group] if self._judge.group else None

    def behaviour(self) -> Iterator[tuple[str, Report]]:
        metric, groups = self._judge.metric, self._groups
        if not metric or (predictions := self._gate.open_predictions(self._candidate)) is None:
            return
        truth, conditions = self.rows[metric.truth], self._given("condition", self._rules.condition)
        beliefs = None if metric.power else metrics.probabilities(predictions)
        if metric.power:
            errors = metrics.errors(truth, predictions)
            yield "loss", infer_exponent(errors, conditions, groups=groups, stated=metric.power)
        elif beliefs is not None:
            yield "probabilities", check_probabilities(truth, predictions, metric.costs, groups=groups)
        if metric.kind == "costs":
            yield from self._costs(metric, metrics.labels(truth), metrics.actions(predictions), conditions)
        if self._rules.references:
            columns = (self._given("references", name) for name in self._rules.references)
            references = {column.name: column for column in columns}
            own = beliefs[max(beliefs.columns)] if metric.kind == "log_loss" and beliefs is not None else None
            yield (
                "references",
                choose_reference(
                    metrics.column(predictions, metrics.PREDICTION) if own is None else own,
                    references,
                    conditions,
                    groups=groups,
                    stated=next(iter(references)),
                    classes=metric.kind in ("accuracy", "costs"),
                ),
            )

    def split(self) -> Split:
        rules, maximize = self._rules, self._judge.goal == "maximize"
        scores, ideal = self._gate.open_scores(self._candidate), self._given("ideal", rules.ideal)
        if rules.bounded is not None:
            bounded = self._given("bounded", rules.bounded)
            return split_gap(
                scores, ideal, bounded, measured=rules.measured, groups=self._groups, maximize=maximize
            )
        floor = samples.numbers(ideal if ideal is not None else 0, "The ideal score", len(scores))
        gap = samples.mean(scores - floor, samples.units_of(self._groups, len(scores)))
        runs = self._runs(float(scores.mean()))
        return fit_scaling(
            [score for _, score in runs],
            {name: [run.structure[name] for run, _ in runs] for name in rules.scale},
            actual=0,
            ideal=None if ideal is None else float(floor.mean()),
            recipes=[self._recipe(run) for run, _ in runs],
            maximize=maximize,
            shared_error=(gap.high - gap.low) / 2,
        )

    def _costs(
        self, metric: Metric, truth: Any, actions: Any, conditions: Any
    ) -> Iterator[tuple[str, Report]]:
        """The boundary of the action that suits the positive class, whether or not abstaining lies below."""
        classes = sorted({*truth, *(each for row in metric.costs.values() for each in row)} - {ANY_TRUTH})
        if len(classes) != 2:
            return
        if classes != ["0", "1"]:  # a base rate is that of the rarer class, wherever the alphabet puts it
            classes.sort(key=lambda each: -np.sum(truth == each))
        *below, (action, at) = thresholds(metrics.cost_matrix(metric.costs, classes)).items()
        if below:
            prior, stated = self._given("prior", self._rules.prior), (1 - at) / at
            yes = (truth == classes[1], actions == action)
            found = infer_costs(*yes, conditions, groups=self._groups, prior=prior, stated=stated)
            note = (
                f"A yes is {action!r} in place of {below[-1][0]!r}, "
                f"and the prior is the base rate of {metric.truth} = {classes[1]!r}."
            )
            yield "costs", found.model_copy(update={"notes": [note, *found.notes]})

    def _runs(self, score: float) -> list[tuple[Candidate, float]]:
        """This candidate first, then each other whose recipe was run at several sizes, or is this one's."""
        gate, state = self._gate, self._gate.state
        first = state.lineage[0].candidate
        start, found = float(gate.open_scores(first).mean()), {}
        for each in gate.journal.decisions(2 * MOST_RUNS):  # a steered run asks before each proposal
            if each.evidence and int(each.id) >= state.adopted_at:
                # A poor run is scored on few rows. Its paired gain still puts it on the scale of them all.
                found[each.candidate.key] = (
                    each.candidate,
                    start + direction(self._judge) * each.evidence.over_start,
                )
        found[first.key] = first, start
        found.pop(self._candidate.key, None)
        runs = [(self._candidate, score), *list(found.values())[1 - MOST_RUNS :]]
        recipes = pd.Series([self._recipe(run) for run, _ in runs])
        return [runs[0], *(runs[at] for at in np.flatnonzero(recipes.duplicated(keep=False)) if at)]

    def _recipe(self, run: Candidate) -> str:
        rest = {name: value for name, value in run.structure.items() if name not in self._rules.scale}
        return digest([run.objective, rest, run.files, run.model])

    def _given(self, key: str, written: str | float | None) -> Any:
        """A column of the open rows, whose name may depend on the structure. A number stands as it is."""
        if not isinstance(written, str):
            return written
        name = fill(
            written, {f"structure.{each}": value for each, value in self._candidate.structure.items()}
        )
        if name not in self.rows:
            problem = f"the judge's items have no column {name!r}, only {listed(self.rows.columns, 20)}"
            raise self._gate.policy.error(f"audit.{key}", problem)
        return self.rows[name]


def _find(gate: Governor, which: str) -> Place:
    state = gate.state
    # Waking the gate would finish an open test, and an audit must be no cause of a look at sealed rows.
    if state.trial or not state.begun:
        raise GovernorError(
            "A sealed test is open. Wait for it, or finish it with `governor promote`."
            if state.trial
            else f"Campaign {gate.policy.name} has not begun. Start it with `run` or `submit`."
        )
    held = {place.id: place for place in (*state.lineage, state.lead, state.pending) if place}
    places = {"champion": state.champion, "lead": state.lead, **held}
    if which not in places:
        raise GovernorError(f"The campaign keeps no model of {which!r}. Choose from: {', '.join(places)}.")
    return places[which]


def _keep(gate: Governor, report: Report) -> dict[str, Any]:
    """All that the record needs, so that showing it takes no statistics."""
    picture = io.BytesIO()
    report.figure().savefig(picture, format="png")
    return {
        "data": report.data(),
        "tables": report.tables(),
        "picture": gate.store.put_bytes(picture.getvalue()),
    }
