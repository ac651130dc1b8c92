"""`governor demo`: copy a shipped example to a folder and run it."""

import hashlib
import itertools
import re
import shlex
from importlib import import_module
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from governor.cli.output import emit, json_option
from governor.errors import GovernorError
from governor.text import plain

POLICY = "policy.yaml"
UNTOUCHED = "untouched.csv"
"""Rows for the final comparison. They are never copied, so the project and its campaign do not have them."""
_STAMP = ".demo"
_MARKER = f"{POLICY}.home"
_EXTRAS = {"in-context": "torch", "reward-shaping": "gymnasium"}
_STORIES = {"reward-shaping": "shaping", "reward-model": "reward_model", "drift": "drift"}
_BORROWED = {"drift": [f"flights/{name}" for name in ("features.py", "predict.py", "train.py", "train.csv")]}
_EXAMPLES = {
    path.parent.name: path.parent
    for path in sorted(Path(str(files("governor.examples"))).glob(f"*/{POLICY}"))
}


@click.command()
@click.argument("name", type=click.Choice(_EXAMPLES), default="flights")
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to copy it.  [default: governor-demo]",
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    help="Sets the slices, the training seeds and the search.",
)
@json_option
def command(name: str, folder: Path | None, seed: int, as_json: bool) -> None:
    """Copy a shipped example to a folder and run it. Run it again to resume, or to see the result again."""
    if (extra := _EXTRAS.get(name)) and not find_spec(extra):
        raise GovernorError(f"The {name} example needs the `{extra}` extra. Add it with: pip install {extra}")
    from governor.policies.loader import load_policy

    policy = prepare(name, folder, seed)
    loops = load_policy(policy).loops
    runs = name in _STORIES or loops.objective or loops.structure
    data, text = _run(name, policy) if runs else ({}, _directions(name, policy))
    emit(data | {"policy": str(policy.resolve()), "seed": seed}, text, as_json)


def _run(name: str, policy: Path) -> tuple[dict[str, Any], str]:
    click.echo(plain(f"Running the {name} example in {policy.parent}\n{_opening(policy)}\n"), err=True)
    # These take a second to import, which `--help` and a refusal need not wait for.
    from governor.cli import demo_story
    from governor.cli.run import search, summary
    from governor.cli.text import status_text, table
    from governor.gate.campaign import Campaign
    from governor.gate.governor import Governor

    if name in _STORIES:
        story, moral = import_module(f"governor.cli.stories.{_STORIES[name]}").tell(policy, _EXAMPLES[name])
        with Campaign.open(policy) as campaign:
            data, decisions = campaign.status() | story, campaign.journal.decisions()
        status, morals = status_text(data), [moral]
    else:
        with Governor.open(policy) as gate:
            data, status = summary(gate, search(gate))
            decisions = gate.journal.decisions()
            hindsight = demo_story.hindsight(gate, decisions, _EXAMPLES[name] / UNTOUCHED)
            audits, audited = demo_story.audits(gate)
        data |= audits | {"hindsight": hindsight and hindsight.model_dump()}
        morals = [hindsight.text() if hindsight else "", *audited]
    data["decisions"] = [demo_story.brief(decision) for decision in decisions]
    argument = shlex.quote(str(policy))
    next_steps = {
        "Review it in MLflow": f"governor ui {argument}",
        "Read one decision": decisions and f"governor explain {argument} {decisions[-1].id}",
        "Make it your own": policy.parent / "README.md",
    }
    parts = [status, demo_story.verdicts(decisions), *morals, table(next_steps)]
    return data, "\n\n".join(filter(None, parts))


def _directions(name: str, policy: Path) -> str:
    """An example with no loops is driven from outside, and its policy opens by saying how."""
    return f"The {name} example is in {policy.parent}. Go there to run it.\n{_opening(policy)}"


def _opening(policy: Path) -> str:
    comment = itertools.takewhile(lambda line: line.startswith("# "), policy.read_text().splitlines())
    return "\n".join(line[2:] for line in comment)


def prepare(name: str, folder: Path | None, seed: int) -> Path:
    """The policy of a copy that has a home of its own. An earlier copy with the same seed is used again."""
    from governor.record.home import create_demo_home

    stamp = f"governor demo {name} --seed {seed}\n"
    folder = folder or _default_folder(stamp)
    if _stamp(folder) != stamp:
        _copy(_EXAMPLES[name], folder, seed)
        create_demo_home(folder / POLICY, hashlib.sha256(stamp.encode()).digest())
        (folder / _STAMP).write_text(stamp + (folder / _MARKER).read_text())
    return folder / POLICY


def _stamp(folder: Path) -> str | None:
    """The command that made a folder, if it is a demo's. Without its first marker it is the user's."""
    stamp, marker = folder / _STAMP, folder / _MARKER
    if not (stamp.is_file() and marker.is_file()):
        return None
    command, _, home = stamp.read_text().partition("\n")
    return command + "\n" if home == marker.read_text() else None


def _default_folder(stamp: str) -> Path:
    names = itertools.chain(["governor-demo"], (f"governor-demo-{number}" for number in itertools.count(2)))
    return next(path for path in map(Path, names) if not path.exists() or _stamp(path) == stamp)


def _copy(example: Path, folder: Path, seed: int) -> None:
    if earlier := _stamp(folder):
        raise GovernorError(
            f"{folder} holds the result of `{earlier.strip()}`; name another folder with --dir"
        )
    paths = [*example.iterdir(), *(example.parent / name for name in _BORROWED.get(example.name, []))]
    contents = {path.name: path.read_bytes() for path in paths if path.is_file()}
    contents.pop(UNTOUCHED, None)
    contents[POLICY] = re.sub(rb"(?m)^  seed: 0$", b"  seed: %d" % seed, contents[POLICY])
    folder.mkdir(parents=True, exist_ok=True)
    if taken := {*contents, _STAMP} & {path.name for path in folder.iterdir()}:
        raise GovernorError(f"{folder / min(taken)} would be overwritten; name another folder with --dir")
    for filename, content in contents.items():
        with (folder / filename).open("xb") as file:
            file.write(content)
