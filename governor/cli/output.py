"""What every command shares: its options, and how it prints."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from governor.text import plain

EXIT_CODES = {
    "accepted": 0,
    "kept": 10,
    "discarded": 11,
    "rejected": 12,
    "pending": 13,
    "invalid": 14,
    "exhausted": 15,
}

policy_argument = click.argument("policy", type=click.Path(path_type=Path))
id_argument = click.argument("id", required=False, callback=lambda _, __, id: id and id.lstrip("#"))
address_option = click.option(
    "--address",
    envvar="GOVERNOR_ADDRESS",
    help="Train on this Ray cluster: HOST:6379 or `auto` on one of its nodes, else ray://HOST:10001.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def _picture(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.BadParameter("the name must end in .png, .svg or .pdf.")
    return path


plot_option = click.option(
    "--plot",
    metavar="FILE",
    type=click.Path(path_type=Path),
    callback=_picture,
    help="Draw the result (.png, .svg, .pdf).",
)


def emit(data: Mapping[str, Any], text: str, as_json: bool) -> None:
    """A command's result, on standard output."""
    click.echo(json.dumps(data, allow_nan=False) if as_json else plain(text))


def emit_error(message: str, as_json: bool) -> None:
    click.echo(f"Error: {plain(message)}", err=True)
    emit_json_error(message, as_json)


def emit_json_error(message: str, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps({"error": message}))
