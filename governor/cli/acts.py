"""A person's say. Each act is journalled with who and why, and none moves the ledger."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import governor
from governor.cli.change import changes_to, model_option, set_option, show
from governor.cli.opening import opened
from governor.cli.output import address_option, emit, id_argument, json_option, policy_argument
from governor.cli.text import status_text

who_option = click.option("--who", help="Your name, for the record. Default: your login.")
why_option = click.option("--why", "--reason", "why", default="", help="Your reason, for the record.")


def _act(function: Any) -> click.Command:
    return click.command()(policy_argument(who_option(why_option(json_option(function)))))


def _show_status(campaign: governor.Campaign, as_json: bool) -> None:
    status = campaign.status()
    emit(status, status_text(status), as_json)


@_act
@id_argument
def approve(policy: Path, id: str | None, as_json: bool, **said: str) -> None:
    """Make the pending proposal the champion."""
    with governor.Campaign.open(policy) as campaign:
        decision = campaign.approve(id, **said)
        show(decision, campaign.mirror.link(decision.id), as_json)


@_act
@id_argument
def veto(policy: Path, id: str | None, as_json: bool, **said: str) -> None:
    """Turn down the pending proposal, and send the lead back to the champion."""
    with governor.Campaign.open(policy) as campaign:
        decision = campaign.veto(id, **said)
        show(decision, campaign.mirror.link(decision.id), as_json)


@_act
@id_argument
def rollback(policy: Path, id: str | None, as_json: bool, **said: str) -> None:
    """Return to an earlier champion, by default the previous one. The start is 0."""
    with governor.Campaign.open(policy) as campaign:
        campaign.rollback(id, **said)
        _show_status(campaign, as_json)


@_act
def pause(policy: Path, as_json: bool, **said: str) -> None:
    """Take no new proposals. Those that are running are finished."""
    with governor.Campaign.open(policy) as campaign:
        campaign.pause(**said)
        _show_status(campaign, as_json)


@_act
def resume(policy: Path, as_json: bool, **said: str) -> None:
    """Take proposals again. It also keeps a champion that `watch` found worse than the last."""
    with governor.Campaign.open(policy) as campaign:
        campaign.resume(**said)
        _show_status(campaign, as_json)


@_act
def adopt(policy: Path, as_json: bool, **said: str) -> None:
    """Accept the policy, code and data as they now stand. Champion and lead are then measured again."""
    with governor.Campaign.open(policy) as campaign:
        changes = campaign.adopt(**said)
    emit(
        {"adopted": changes},
        f"Adopted: {', '.join(changes)}." if changes else "Nothing has changed.",
        as_json,
    )


@_act
@set_option
@model_option
@address_option
def override(
    policy: Path,
    settings: dict[str, Any],
    model: Path | None,
    address: str | None,
    as_json: bool,
    **said: str,
) -> None:
    """Install a change as champion with no test. It needs --why, and is marked as not certified."""
    with opened(policy, address) as gate:
        changes = changes_to(dict(gate.champion), settings)
        decision = gate.override(changes["objective"], changes["structure"], model=model, **said)
        show(decision, gate.mirror.link(decision.id), as_json)
