from pathlib import Path
from typing import Any

import click

from governor.cli import client
from governor.cli.change import changes_to, finish, model_option, set_option
from governor.cli.opening import opened, working
from governor.cli.output import address_option, json_option, policy_argument
from governor.errors import GovernorError


@click.command()
@policy_argument
@set_option
@model_option
@click.option("--why", "--rationale", "rationale", default="", help="Your reason, for the record.")
@address_option
@json_option
def command(
    policy: Path,
    settings: dict[str, Any],
    model: Path | None,
    rationale: str,
    address: str | None,
    as_json: bool,
) -> None:
    """Put one change, merged over the lead, through the gate. Editable files are taken as they lie.

    Exits 0 accepted, 10 kept, 11 discarded, 12 rejected, 13 pending, 14 invalid, 15 exhausted.
    """
    if client.supervised():
        from governor.record.entries import Decision

        if model:
            raise GovernorError("Under `governor supervise` the governor trains; leave out --model.")
        changes = changes_to(client.ask("status")["lead"], settings)
        finish(Decision.model_validate(client.ask("submit", **changes, rationale=rationale)), None, as_json)

    with opened(policy, address) as gate:
        changes = changes_to(dict(gate.lead), settings)
        fresh, runs = gate.journal.next_id(), gate.policy.train and not model and gate.expected_runs(1)
        with working(f"Judging it: about {runs} training run(s), if it is tested" if runs else "Judging it"):
            decision = gate.submit(**changes, model=model, rationale=rationale)
        if int(decision.id) < fresh:
            click.echo(f"This very candidate was proposed before, as #{decision.id}.", err=True)
        finish(decision, gate.mirror.link(decision.id), as_json)
