from pathlib import Path

import click

from governor.cli.output import emit, json_option, policy_argument


@click.command()
@policy_argument
@click.argument("folder", type=click.Path(path_type=Path))
@json_option
def command(policy: Path, folder: Path, as_json: bool) -> None:
    """Copy the champion's trained model to a new FOLDER, with its settings in governor/candidate.json."""
    from governor.gate.campaign import Campaign

    with Campaign.open(policy) as campaign:
        champion = campaign.export(folder)
    mark = "" if champion.certified else "\nNOT CERTIFIED: the promise does not cover this champion."
    emit(
        {"id": champion.id, "folder": str(folder.resolve()), "certified": champion.certified},
        f"Wrote champion #{champion.id} to {folder}.{mark}",
        as_json,
    )
