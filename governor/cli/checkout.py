from pathlib import Path

import click

from governor.cli import client
from governor.cli.output import emit, json_option, policy_argument
from governor.errors import GovernorError

_NOTHING = "It has no editable files. `governor export` writes out the champion's model."


@click.command()
@policy_argument
@click.argument("which", default="champion")
@click.option("--to", "folder", type=click.Path(path_type=Path), help="Default: the policy's folder.")
@json_option
def command(policy: Path, which: str, folder: Path | None, as_json: bool) -> None:
    """Write out the editable files of `champion`, `lead` or a proposal's id.

    After a discard, `checkout POLICY lead` undoes the edit. It says where a copy of each replaced file is.
    """
    copies: dict[str, str] = {}
    if client.supervised():
        if folder or which not in ("champion", "lead"):
            raise GovernorError("Under `governor supervise`, name `lead` or `champion`, and leave out --to.")
        files, removed = client.checkout(which)
    else:
        files, copies = _checkout(policy, which.lstrip("#"), folder)
        removed = sorted(copies.keys() - set(files))
    lines = [
        f"Wrote {', '.join(files)}." if files else _NOTHING,
        *([f"Removed {', '.join(removed)}."] if removed else []),
        *(f"The old {name} is kept as {path}" for name, path in copies.items()),
    ]
    emit({"files": files, "removed": removed, "copies": copies}, "\n".join(lines), as_json)


def _checkout(policy: Path, which: str, folder: Path | None) -> tuple[list[str], dict[str, str]]:
    """The files written, and where each file that was replaced or removed now lies."""
    from governor.gate.campaign import Campaign
    from governor.gate.edits import take_editable

    with Campaign.open(policy) as campaign:
        place = (campaign.policy, campaign.store, folder or campaign.policy.folder)
        before = take_editable(*place)
        files = campaign.checkout(folder, which)
        lost = before.items() - take_editable(*place).items()
        return files, {name: str(campaign.store.path(content)) for name, content in sorted(lost)}
