from pathlib import Path

import click

from governor.cli.change import finish
from governor.cli.opening import opened, working
from governor.cli.output import address_option, json_option, policy_argument


@click.command()
@policy_argument
@address_option
@json_option
def command(policy: Path, address: str | None, as_json: bool) -> None:
    """Test the lead against the champion now. With no lead worth testing, nothing is spent.

    Exits as `submit` does.
    """
    with opened(policy, address) as gate:
        with working("Testing the lead"):
            decision = gate.promote()
        finish(decision, gate.mirror.link(decision.id), as_json)
