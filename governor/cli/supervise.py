"""`governor supervise`."""

from pathlib import Path

import click

from governor.cli.opening import opened
from governor.cli.output import address_option, emit, json_option, policy_argument


@click.command()
@policy_argument
@click.argument("words", nargs=-1, required=True, metavar="-- COMMAND...")
@click.option("--network", is_flag=True, help="Let the command use the network, as a hosted model needs.")
@click.option(
    "--writable",
    multiple=True,
    type=click.Path(path_type=Path),
    help="A path that it may write, such as its own settings folder. May be repeated.",
)
@address_option
@json_option
def command(
    policy: Path,
    words: tuple[str, ...],
    network: bool,
    writable: tuple[Path, ...],
    address: str | None,
    as_json: bool,
) -> None:
    """Run an agent or script in the sandbox, in a copy of the project with the lead's files.

    There, `governor submit`, `status` and `checkout` work, and nothing else of the governor can be reached.
    Exits as the command does.
    """
    from governor.cli.supervision import supervise
    from governor.cli.text import status_text

    with opened(policy, address, networked_agent=network) as gate:
        exit_code = supervise(gate, words, network=network, writable=writable, output=2 if as_json else 1)
        status = gate.status()
    emit({**status, "exit_code": exit_code}, status_text(status), as_json)
    raise SystemExit(exit_code)
