"""`governor audit`: what is a system really optimizing, and which loop should move?"""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from governor import audit
from governor.cli.opening import opened
from governor.cli.output import address_option, emit, id_argument, json_option, plot_option, policy_argument
from governor.cli.text import audit_text

if TYPE_CHECKING:
    from governor.cli.audit_table import Table

_PATH = click.Path(path_type=Path)


def _positive(written: str) -> float:
    if not 0 < float(written) < math.inf:
        raise ValueError("it must be a number above 0.")
    return float(written)


def _read(file: Path, *columns: str) -> Table:
    from governor.cli.audit_table import Table

    return Table(file, *columns)


def _column(name: str, meaning: str) -> Callable[..., Any]:
    return click.option(f"--{name}", metavar="COLUMN", default=name, show_default=True, help=meaning)


_truth = _column("truth", "The right answer.")
_prediction = _column("prediction", "What the system said or did.")
_condition = click.option("--condition", metavar="COLUMN", help="Names the condition.  [default: condition]")
_group = click.option("--group", metavar="COLUMN", help="Rows with the same value here are not independent.")
_maximize = click.option("--maximize", is_flag=True, help="Higher scores are better.")


class _Questions(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        policy = args[0].lower().endswith((".yaml", ".yml"))
        return super().resolve_command(ctx, ["champion", *args] if policy else args)


@click.group(cls=_Questions)
def command() -> None:
    """Infer what a system optimizes from what it does. `governor audit POLICY` audits the champion."""


@command.command()
@policy_argument
@id_argument
@click.option("--plots", metavar="FOLDER", type=_PATH, help="Save a picture of each audit there.")
@address_option
@json_option
def champion(policy: Path, id: str | None, plots: Path | None, address: str | None, as_json: bool) -> None:
    """Audit a campaign's champion on its open rows.

    ID may be `lead`, or an earlier champion's. The result goes in the journal and in MLflow.
    """
    with opened(policy, address) as gate:
        id, reports = audit.audit_campaign(gate, id or "champion")
        link = gate.mirror.link(id)
    for name, report in reports.items() if plots else ():
        assert plots
        plots.mkdir(parents=True, exist_ok=True)
        report.figure().savefig(plots / f"{name}.png")
    data = {"id": id, "audits": {name: report.data() for name, report in reports.items()}, "link": link}
    texts = [f"Audit of #{id}, on open rows.", *map(audit_text, reports.values()), link and f"Review: {link}"]
    emit(data, "\n\n".join(filter(None, texts)), as_json)


def _question(ask: Callable[..., audit.Report]) -> click.Command:
    """A command that reads a table and prints one report."""

    @wraps(ask)
    def answer(plot: Path | None, as_json: bool, **options: Any) -> None:
        report = ask(**options)
        if plot:
            report.figure().savefig(plot)
        emit(report.data(), audit_text(report), as_json)

    made = command.command()(click.argument("file", type=_PATH)(answer))
    return plot_option(json_option(made))


@_question
@_column("error", "The action less its target, with its sign.")
@_column("condition", "Names the condition.")
@_group
@click.option("--stated", metavar="P", type=_positive, help="The exponent of the task's own loss.")
def loss(file: Path, error: str, condition: str, group: str | None, stated: float | None) -> audit.Report:
    """Which power of the error does it minimize?"""
    table = _read(file, error, condition)
    return audit.infer_exponent(
        table.numbers(error), table.names(condition), groups=table.names(group), stated=stated
    )


@_question
@_truth
@_prediction
@_condition
@_group
@click.option("--positive", metavar="CLASS", help="The class that is a yes, unless that is 1, true or yes.")
@click.option("--prior", metavar="RATE|COLUMN", help="The base rate that it was trained on, or told.")
@click.option("--ideal-sensitivity", metavar="D|COLUMN", help="The ideal observer's d', for the efficiency.")
@click.option("--stated", metavar="RATIO", type=_positive, help="The task's cost of a miss, in false alarms.")
def costs(file: Path, truth: str, prediction: str, positive: str | None, **given: Any) -> audit.Report:
    """What does a miss cost it, in false alarms?"""
    table = _read(file, truth, prediction)
    truths, actions = table.yeses([truth, prediction], positive)
    return audit.infer_costs(
        truths,
        actions,
        table.names(given["condition"], "condition"),
        groups=table.names(given["group"]),
        prior=table.figure(given["prior"], "prior"),
        ideal_sensitivity=table.figure(given["ideal_sensitivity"], "ideal_sensitivity"),
        stated=given["stated"],
    )


@_question
@click.option(
    "--reference", "names", metavar="COLUMN", multiple=True, required=True, help="Give it two or more times."
)
@_prediction
@_condition
@_group
@click.option("--classes", is_flag=True, help="Numbers are names of classes, not amounts.")
@click.option("--stated", metavar="COLUMN", help="The reference that is ideal for the task.")
def references(
    file: Path, names: tuple[str, ...], prediction: str, classes: bool, **given: Any
) -> audit.Report:
    """Which reference policy does it act as?"""
    table = _read(file, prediction, *names)
    return audit.choose_reference(
        table.values(prediction),
        {name: table.values(name) for name in names},
        table.names(given["condition"], "condition"),
        groups=table.names(given["group"]),
        stated=given["stated"],
        classes=classes,
    )


@_question
@_truth
@_group
@click.option("--costs", metavar="FILE|JSON", help="A table with `action` and a column for each class.")
def probabilities(file: Path, truth: str, group: str | None, costs: str | None) -> audit.Report:
    """Is it calibrated, and is applying the costs enough?

    FILE has `probability` (of class 1) or `probability_CLASS`, and may have the actions as `prediction`.
    """
    import pandas as pd

    from governor.checkers.metrics import PREDICTION, PROBABILITY
    from governor.cli.audit_table import read_cost_table

    table = _read(file, truth, PROBABILITY, PREDICTION)
    said: dict[str, Any] = {name: table.numbers(name) for name in table.starting(PROBABILITY)}
    said |= {PREDICTION: table.names(PREDICTION)} if table.has(PREDICTION) else {}
    try:
        matrix = costs and (json.loads(costs) if costs.startswith("{") else read_cost_table(Path(costs)))
    except ValueError as error:
        raise click.BadParameter(f"it is not JSON: {error}.", param_hint="--costs") from None
    return audit.check_probabilities(
        table.names(truth), pd.DataFrame(said), matrix or None, groups=table.names(group)
    )


@_question
@_column("actual", "The system's score on each row.")
@_column("ideal", "The best policy's with the same information, or a number.")
@_column("bounded", "The best policy's under the constraint, or a number.")
@click.option(
    "--measured", metavar="TEXT", help="The constraint. It counts only if it was measured or varied."
)
@_group
@_maximize
def gap(file: Path, actual: str, ideal: str, bounded: str, group: str | None, **given: Any) -> audit.Report:
    """Which loop should move? From reference policies."""
    table = _read(file, actual, ideal, bounded)
    return audit.split_gap(
        table.numbers(actual), table.figure(ideal), table.figure(bounded), groups=table.names(group), **given
    )


@_question
@click.option("--size", "sizes", metavar="COLUMN", multiple=True, required=True, help="N, and again for D.")
@_column("score", "Each run's mean score.")
@click.option("--ideal", metavar="SCORE", type=float, help="The best possible, known from outside the runs.")
@click.option("--recipe", metavar="COLUMN", help="Tells apart runs that differ in more than size.")
@click.option("--actual", metavar="NAME", help="The run to audit, by its `run` column.  [default: the best]")
@_maximize
def scaling(file: Path, sizes: tuple[str, ...], score: str, actual: str | None, **given: Any) -> audit.Report:
    """Which loop should move? From runs of several sizes."""
    table = _read(file, score, *sizes)
    return audit.fit_scaling(
        table.numbers(score),
        {name: table.numbers(name) for name in sizes},
        actual=None if actual is None else table.position("run", actual),
        recipes=table.names(given.pop("recipe")),
        **given,
    )
