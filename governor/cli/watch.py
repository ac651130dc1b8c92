"""`governor watch`: follow the champion on fresh items."""

from __future__ import annotations

from pathlib import Path
from time import sleep
from typing import TYPE_CHECKING, Any

import click

import governor
from governor.cli.output import address_option, emit, json_option, policy_argument
from governor.cli.text import finding_line, status_text
from governor.errors import GovernorError
from governor.log import warn
from governor.text import plain

if TYPE_CHECKING:
    from governor.watch import Watched


@click.command()
@policy_argument
@click.option("--once", is_flag=True, help="Look at what has arrived and exit, as from cron.")
@click.option("--run", "search", is_flag=True, help="After each look, do what `governor run` has left to do.")
@click.option("--renew", is_flag=True, help="Give the holdout the rows that were set aside.")
@address_option
@json_option
def command(policy: Path, once: bool, search: bool, renew: bool, address: str | None, as_json: bool) -> None:
    """Score the champion on the judge's arriving files, or on fresh items of its generator.

    If it has got worse, the old holdout is marked stale and the objective loop is opened again.
    """
    if search:
        from governor.loops.run import require_loops
        from governor.policies.loader import load_policy

        require_loops(load_policy(policy))
    watched = look(policy, search=search, address=address, renew=renew)
    try:
        while not once:
            _follow(policy, search=search, address=address)
    except KeyboardInterrupt:
        pass
    with governor.Campaign.open(policy) as campaign:
        status = campaign.status()
    news = "" if watched.findings or watched.files or not once else "Nothing new has arrived.\n\n"
    emit(status | _data(watched) if once else status, news + status_text(status), as_json)


def look(policy: Path, *, search: bool, address: str | None = None, renew: bool = False) -> Watched:
    """One round, told on standard error."""
    from governor.watch import watch

    watched = watch(policy, renew=renew)
    for finding in watched.findings:
        click.echo(plain(finding_line(finding.model_dump())), err=True)
    if watched.files and not watched.findings:
        click.echo(
            plain(f"Nothing to score in {', '.join(watched.files)}: set aside, or seen before."), err=True
        )
    if watched.renewed:
        click.echo("The holdout has taken in fresh items.", err=True)
    if search:
        from governor.cli.run import search as run_loops

        with governor.Governor.open(policy) as gate:
            click.echo(plain(run_loops(gate, address).message), err=True)
    return watched


def _follow(policy: Path, *, search: bool, address: str | None) -> None:
    """A file that is half written, or a step that fails once, must not end the watch."""
    from governor.policies.loader import load_policy

    sleep(load_policy(policy).watch.every)
    try:
        look(policy, search=search, address=address)
    except (GovernorError, OSError) as error:
        warn("This look failed, and will be tried again", cause=plain(str(error)))


def _data(watched: Watched) -> dict[str, Any]:
    looks = [finding.model_dump(exclude={"curves"}) for finding in watched.findings]
    return {"looks": looks, "files": watched.files, "renewed": watched.renewed}
