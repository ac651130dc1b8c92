"""What the commands that make a decision share."""

from __future__ import annotations

import json
import math
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from governor.cli.output import EXIT_CODES, emit
from governor.cli.text import decision_line
from governor.text import plain

if TYPE_CHECKING:
    from governor.record.entries import Decision

_NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d+)?")


def _settings(_: click.Context, __: click.Parameter, written: tuple[str, ...]) -> dict[str, dict[str, Any]]:
    settings: dict[str, dict[str, Any]] = {"objective": {}, "structure": {}}
    for setting in written:
        name, equals, value = setting.partition("=")
        section, _dot, key = name.strip().partition(".")
        if not equals or section not in settings or not key:
            raise click.BadParameter(f"write {setting!r} as objective.KEY=VALUE or structure.KEY=VALUE.")
        settings[section][key] = _value(value)
    return settings


def _value(written: str) -> Any:
    """A number, JSON, or else the text itself."""
    if _NUMBER.fullmatch(written):
        return int(written) if written.lstrip("+-").isdigit() else float(written)
    if written.lower() in ("nan", "inf", "-inf"):
        return math.nan  # refused by the gate, with the reason
    try:
        return json.loads(written.lower() if written in ("True", "False") else written)
    except (ValueError, RecursionError):
        return written


set_option = click.option(
    "--set",
    "settings",
    multiple=True,
    callback=_settings,
    metavar="objective.KEY=VALUE",
    help="A change; may be repeated.",
)
model_option = click.option(
    "--model", type=click.Path(path_type=Path), help="A checkpoint trained elsewhere."
)


def nest(settings: dict[str, Any], base: dict[str, Any]) -> dict[str, Any]:
    """`optimizer.lr` reaches into a mapping that the candidate has; any other dotted key is just a name."""
    nested: dict[str, Any] = {}
    for key, value in settings.items():
        head, _, rest = key.partition(".")
        if rest and key not in base and isinstance(base.get(head), dict):
            inner = {
                name.partition(".")[2]: each for name, each in settings.items() if name.startswith(f"{head}.")
            }
            nested[head] = nest(inner, base[head])
        else:
            nested[key] = value
    return nested


def changes_to(base: Mapping[str, Any], settings: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """The `objective` and `structure` to lay over a candidate's. A key that it lacks is usually a slip."""
    from governor.policies.messages import suggest

    changes = {section: nest(values, base[section]) for section, values in settings.items()}
    for section, values in changes.items():
        for name in values:
            if name not in base[section]:
                hint = suggest(name, base[section])
                click.echo(plain(f"Warning: {section}.{name} is not a key so far; {hint}"), err=True)
    return changes


def show(decision: Decision, link: str | None, as_json: bool) -> None:
    if decision.outcome == "invalid" and decision.output:
        click.echo(plain(decision.output.rstrip()), err=True)
    caveats = decision.stake.caveats if decision.stake else []
    marks = [] if decision.certified else ["NOT CERTIFIED: the promise does not cover this decision."]
    lines = [
        decision_line(decision),
        *caveats,
        *marks,
        *([f"Review, once `governor ui` is up: {link}"] if link else []),
    ]
    emit(decision.model_dump(mode="json") | {"link": link}, "\n".join(lines), as_json)


def finish(decision: Decision, link: str | None, as_json: bool) -> NoReturn:
    show(decision, link, as_json)
    sys.exit(EXIT_CODES[decision.outcome])
