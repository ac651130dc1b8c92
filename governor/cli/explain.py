from pathlib import Path

import click

import governor
from governor.cli.output import emit, id_argument, json_option, policy_argument
from governor.cli.text import explanation, finding_line
from governor.errors import GovernorError


@click.command()
@policy_argument
@id_argument
@json_option
def command(policy: Path, id: str | None, as_json: bool) -> None:
    """Show a proposal's verdict, change and evidence. By default, the pending one, or else the latest."""
    from governor.record.changes import diff
    from governor.record.entries import Decision
    from governor.record.pages.bundle import whole_change
    from governor.record.pages.history import History

    with governor.Campaign.open(policy) as campaign:
        id = id or campaign.state.pending_id
        entry = campaign.journal.entry(id) if id else next(iter(campaign.journal.decisions(1)), None)
        if not isinstance(entry, Decision):
            raise GovernorError(
                f"Proposal {id} has no decision yet." if id else "No proposal has been decided yet."
            )
        change, link = diff(entry, campaign.store), campaign.mirror.link(entry.id)
        history = History(campaign.home, campaign.policy.name)
        whole, events = whole_change(entry, history), history.events("finding", id=entry.id)
    findings = list({event.data["about"]: event.data for event in events}.values())
    more = {"diff": change, "tested_diff": whole and whole[1], "link": link, "diagnoses": findings}
    text = explanation(entry, "\n".join(whole) if whole else change, link)
    emit(
        entry.model_dump(mode="json") | more,
        "\n\n".join([text, *map(finding_line, findings)]),
        as_json,
    )
