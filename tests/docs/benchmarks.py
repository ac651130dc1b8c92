"""The manual's benchmark commands. As a script, it has each read its options and stop there."""

import argparse
import re
import runpy
import shlex
import sys
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import click

from tests.docs.pages import PAGES, ROOT

FIRST_ROWS = None
"""For one that has no size to set: it is stopped once it has printed the start of its table."""
TINY = {
    "arena": "--scale 0.001 --rule governor --rule feng --out OUT",
    "audit.blind": FIRST_ROWS,
    "audit.coverage": "1",
    "audit.steering": "1",
    "calibration": FIRST_ROWS,
    "cluster": "--proposals 8 --megabytes 20",
    "commands": "--rows 2000 --repeats 1",
    "compare": "--candidates 3 --items 300 --resamples 20",
    "decision": "--rows 5000 --repeats 1",
    "demo": "--seeds 1",
    "diagnosis": "--cases 3",
    "kills": "--kills 2 --jobs 1",
    "length": "--proposals 200 --only submit",
    "published": FIRST_ROWS,
    "review": "20",
    "scale": "--rows 1000",
    "stories": "reward-model --seeds 1",
    "window": "--proposals 20 --seeds 1",
    "throughput": "--short 2 --long 8",
    "training": "--seconds 0.05 --rounds 3 --workers 2 --kind compute",
}
"""What to add to each command for a run of seconds. Of an option that is given twice, the last counts."""
_COMMAND = re.compile(r"python (?:-m )?benchmarks[./][^`#\n]+")


def documented():
    """Each command's words after `python`."""
    lines = {line.strip() for page in PAGES.values() for line in _COMMAND.findall(page.read_text())}
    return [shlex.split(line)[1:] for line in sorted(lines)]


def split(words):
    """The module under `benchmarks`, and its arguments."""
    target, *arguments = words[words[0] == "-m" :]
    return target.removesuffix(".py").replace("/", ".").removeprefix("benchmarks."), arguments


def filled(arguments, folder):
    return [str(folder) if word in ("FOLDER", "OUT") else word for word in arguments]


class OptionsReadError(Exception):
    pass


def read_options(name, arguments):
    def stop(parser, parse=argparse.ArgumentParser.parse_args):
        parse(parser)
        raise OptionsReadError

    path = ROOT.joinpath("benchmarks", *name.split("."))
    source = (path / "__main__.py" if path.is_dir() else path.with_suffix(".py")).read_text()
    has_options = "parse_args(" in source or "@click.command" in source
    assert '__name__ == "__main__"' in source
    assert has_options or not arguments, f"{name} takes no options"
    with (
        patch.object(sys, "argv", [name, *arguments]),
        patch.object(argparse.ArgumentParser, "parse_args", stop),
        patch.object(click.Command, "invoke", side_effect=OptionsReadError),
        suppress(OptionsReadError),
    ):
        runpy.run_module(f"benchmarks.{name}", run_name="__main__" if has_options else None)


if __name__ == "__main__":
    for name, arguments in map(split, documented()):
        read_options(name, filled(arguments, Path.cwd()))
