"""What holds for every page."""

import ast
import re

import click
import pytest
from ruamel.yaml import YAML

from governor.cli import main
from governor.policies.loader import load_policy
from tests.docs.pages import FENCED, PAGES, ROOT, anchors, blocks, merged

BLOCKS = [block for name, page in PAGES.items() if "```" in page.read_text() for block in blocks(name)]
FRAGMENTS = [block for block in BLOCKS if block.language == "yaml" and not block.place.startswith("deploy")]
AROUND = {
    "name": "around",
    "start": {
        "objective": {"weight": 1.0, "late_weight": 1.0},
        "structure": {"features": "schedule", "layers": 2, "width": 8, "rows": 500, "tasks": 2},
    },
    "checkers": {
        name: {"independence": "holdout", "data": f"{name}/*.csv", "goal": "minimize"}
        for name in ("cost", "gold")
    },
    "governor": {"judge": "cost"},
}
"""The rest of the policy, for a page that shows only a part."""


def taken():
    """The blocks that some test unpacks or loops over."""
    for source in (path.read_text() for path in ROOT.glob("tests/**/*.py")):
        for node in ast.walk(ast.parse(source if "blocks(" in source else "")):
            match node:
                case ast.Assign([ast.Tuple()], call) | ast.For(iter=call) | ast.comprehension(iter=call):
                    if re.fullmatch(r"blocks\(('[^']+'(, )?)+\)", ast.unparse(call)):
                        yield from blocks(*map(ast.literal_eval, call.args))


def test_every_block_is_run_by_some_test():
    run = {*taken(), *FRAGMENTS}
    assert [(block.place, block.text) for block in BLOCKS if block not in run] == []


@pytest.mark.parametrize("block", FRAGMENTS, ids=lambda block: block.place)
def test_yaml_is_a_policy_or_a_part_of_one(block):
    written = YAML(typ="safe").load(block.text)
    load_policy(written if "name" in written else merged(AROUND, written))


@pytest.mark.parametrize("name", PAGES)
def test_every_link_leads_somewhere(name):
    page = PAGES[name]
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def options(command):
    """Its own, and those of the commands under it."""
    context = click.Context(command)
    names = command.list_commands(context) if isinstance(command, click.Group) else []
    own = {flag for each in command.get_params(context) for flag in each.opts}
    return own.union(*(options(command.get_command(context, name)) for name in names))


def spans(page):
    text = page.read_text()
    lines = [line.removeprefix("$ ") for _, code in FENCED.findall(text) for line in code.splitlines()]
    return [*re.findall(r"`([^`]+)`", FENCED.sub("", text)), *(x for x in lines if x.startswith("governor "))]


@pytest.mark.parametrize("name", PAGES)
def test_every_command_and_option_that_is_mentioned_exists(name):
    others = {"--log_samples", "--tune"}  # lm-evaluation-harness's and the arena's
    for span in spans(PAGES[name]):
        words = span.partition(" -- ")[0].partition(" #")[0].split()
        flags = set(re.findall(r"(?<![\w-])--[a-z][\w-]*", " ".join(words)))
        if words[0] == "governor" and words[1:] and words[1][0].isalpha():
            words.pop(0)
            assert words[0] in main.list_commands(None), span
        if command := main.get_command(None, words[0]):
            if isinstance(command, click.Group) and words[1:]:
                command = command.get_command(None, words[1]) or command
            assert flags <= options(command), span
        elif words[0].startswith("--") and not re.search("deploy|cluster|figures", name):
            assert flags <= options(main) | others, span


def test_every_command_is_in_the_reference():
    assert set(main.list_commands(None)) <= {span.split()[0] for span in spans(PAGES["commands.md"])}
