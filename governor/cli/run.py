"""`governor run`: the three loops."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import governor
from governor.cli.output import address_option, emit, json_option, policy_argument
from governor.cli.text import status_text

if TYPE_CHECKING:
    from governor.gate.governor import Governor
    from governor.loops.run import Report


@click.command()
@policy_argument
@address_option
@json_option
def command(policy: Path, address: str | None, as_json: bool) -> None:
    """Run the search loops on a private local Ray, or on a cluster. Run it again to resume."""
    from governor.loops.run import require_loops
    from governor.policies.loader import load_policy

    require_loops(load_policy(policy))  # before opening it, which pins the policy and slices the holdout
    with governor.Governor.open(policy) as gate:
        data, text = summary(gate, search(gate, address))
    emit(data, text, as_json)


def search(gate: Governor, address: str | None = None) -> Report:
    """Run the loops, with live progress on standard error."""
    from governor.cli.progress import terminal_progress
    from governor.loops.run import run

    with terminal_progress() as progress:
        return run(gate, progress=progress, address=address)


def summary(gate: Governor, report: Report) -> tuple[dict[str, Any], str]:
    status = gate.status()
    link = gate.mirror.link(status["pending"])
    data = status | {"ending": report.ending, "message": report.message, "link": link}
    review = f"\n\nReview, while `governor ui` runs: {link}" if link else ""
    return data, f"{report.message}\n\n{status_text(status)}{review}"
