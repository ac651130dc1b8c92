"""A run's progress on standard error: a line for each decision, over a live bar on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from governor.cli.text import decision_line
from governor.loops.progress import Progress
from governor.record.entries import Decision
from governor.text import plain

_STYLES = {
    "accepted": "bold green",
    "kept": "green",
    "pending": "yellow",
    "rejected": "red",
    "invalid": "red",
}


class Lines(Progress):
    def say(self, message: str) -> None:
        self._print(plain(message), "")

    def decided(self, decision: Decision) -> None:
        self._print(plain(decision_line(decision)), _STYLES.get(decision.outcome, "dim"))

    def _print(self, line: str, style: str) -> None:
        print(line, file=sys.stderr, flush=True)


class Bar(Lines):
    def __init__(self, bar: bars.Progress) -> None:
        self._bar, self._task = bar, bar.add_task("", total=None)

    def expect(self, proposals: int) -> None:
        self._bar.update(self._task, total=proposals)

    def proposed(self) -> None:
        self._bar.advance(self._task)

    def _print(self, line: str, style: str) -> None:
        self._bar.console.print(Text(line, style), soft_wrap=True)  # as Text, so that brackets are not markup


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield Lines()
        return
    with _live(bars.TextColumn("Proposals"), bars.BarColumn(), bars.MofNCompleteColumn()) as bar:
        yield Bar(bar)


def spinner(task: str) -> bars.Progress:
    line = _live(bars.SpinnerColumn(), bars.TextColumn(task))
    line.add_task("", total=None)
    return line


def _live(*columns: bars.ProgressColumn) -> bars.Progress:
    return bars.Progress(
        *columns,
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
