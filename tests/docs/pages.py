"""The manual's code blocks, for the tests that run them.

A test takes a section's blocks as `first, second = blocks("page.md#section")`, or in a `for` loop, so that it
cannot pass over a new one. test_pages.py fails for a block that no test takes in one of these ways.
"""

import re
import runpy
import subprocess
import sys
import textwrap
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch
from urllib.parse import urlsplit

from click.testing import CliRunner

from governor.cli import main
from governor.cli.output import EXIT_CODES

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
PAGES |= {str(page.relative_to(ROOT)): page for page in sorted(ROOT.glob("examples/*/*.md"))}
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
_PARTS = re.compile(rf"{FENCED.pattern}|^#+ ([^\n]+)", FENCED.flags)


class Command(NamedTuple):
    line: str
    shown: str = ""
    """What the page says that it prints. `...` stands for any text."""

    @property
    def words(self):
        """As a shell gives them to the program."""
        split = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {self.line}"], text=True)
        return split.split("\0")[:-1]

    def run(self):
        """Returns what it printed. Python runs in this process, which has paid for its imports."""
        program, *words = ["bash"] if re.search("[>|&]", self.line) else self.words
        if (program, *words[:1]) == ("governor", "ui"):
            printed = _served(words)
        elif program == "governor":
            result = CliRunner().invoke(main, words, catch_exceptions=False)
            assert result.exit_code in EXIT_CODES.values(), result.output
            printed = result.stdout
        elif program == "python" and words[0].endswith(".py"):
            with patch.object(sys, "argv", words):
                runpy.run_path(words[0], run_name="__main__")
            printed = ""
        else:
            shell = ["bash", "-c", f'PATH="$0:$PATH"; {self.line}', Path(sys.executable).parent]
            printed = subprocess.check_output(shell, text=True)
        pattern = ".*".join(map(re.escape, self.shown.strip().split("...")))
        assert not self.shown or re.fullmatch(pattern, printed.strip(), re.DOTALL), printed
        return printed


def _served(words):
    """What a server printed, once its first link has asked for the login."""
    command = [Path(sys.executable).with_name("governor"), *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            printed = server.stdout.readline()
            link = urlsplit(printed.split()[-1])
            with closing(HTTPConnection(link.netloc, timeout=120)) as connection:
                connection.request("GET", link.path)
                assert connection.getresponse().status == HTTPStatus.UNAUTHORIZED
        finally:
            server.terminate()
        return printed + server.stdout.read()


class Block(NamedTuple):
    place: str
    language: str
    text: str

    @property
    def commands(self):
        """Each line of `sh`; in `console`, each line after `$` with the output below it."""
        text = self.text.replace("\\\n", "")
        if self.language == "sh":
            return [Command(line) for line in text.splitlines() if line.strip()]
        assert (self.language, text[:2]) == ("console", "$ ")
        return [Command(*part.split("\n", 1)) for part in re.split(r"(?m)^\$ ", text)[1:]]

    def run(self, **names):
        """Python, with these names set, returns its variables. Commands return what each printed."""
        if self.language != "python":
            return [command.run() for command in self.commands]
        exec(compile(self.text, self.place, "exec"), names)
        return names

    def save(self):
        """Write it to the file that its first line names."""
        path = Path(re.match(r"# (\S+)\n", self.text)[1])
        path.write_text(self.text)
        return path


def anchor(heading):
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def anchors(page):
    return {anchor(heading) for *_, heading in _PARTS.findall(page.read_text()) if heading}


def blocks(place, *languages):
    """Those of a page, or those directly under one heading, as in `audit.md#which-loss`."""
    name, found, section = place.partition("#")[0], [], ""
    for language, text, heading in _PARTS.findall(PAGES[name].read_text()):
        if heading:
            section = f"{name}#{anchor(heading)}"
        elif place in (name, section) and language in (languages or [language]):
            found.append(Block(section, language, textwrap.dedent(text)))
    assert found, f"{place} has no such block"
    return found


def merged(base, more):
    """A policy with a page's part of one laid over it."""
    if not isinstance(base, dict) or not isinstance(more, dict):
        return more
    return base | {key: merged(base.get(key), value) for key, value in more.items()}
