"""What was found of the gap between objective and task, on a proposal's page or the campaign's."""

from collections.abc import Iterator

from governor.finding import Finding
from governor.record.pages.blocks import Block, Caution, Cell, Chart, Heading, Link, Table, figure, moment
from governor.record.pages.history import START, History

LATEST_ALARMS = 10


def found(history: History, about: str, id: str | None = None) -> list[Finding]:
    return [Finding(**event.data) for event in history.events(about, id=id)]


def of_proposal(history: History, id: str) -> Iterator[Block]:
    for finding in found(history, "evaluation", id)[-1:]:
        yield from _told("On both versions of the evaluation", finding)
        if cells := finding.figures:
            rows: list[list[Cell]] = [
                [who.capitalize(), figure(cells[f"{who}_on_old"]), figure(cells[f"{who}_on_new"])]
                for who in ("champion", "lead")
            ]
            yield Table(["Mean on open rows", "Earlier version", "Changed version"], rows)
    for finding in found(history, "training", id)[-1:]:
        yield from _told("The start's training" if id == START else "Along training", finding)
        yield Chart(f"training/{id}", "The proxy and the checker's score at each checkpoint")


def of_campaign(history: History) -> Iterator[Block]:
    if alarms := history.events("alarm", last=LATEST_ALARMS):
        yield Heading("Findings")
        yield Table(
            ["Finding", "Of", "When", "Evidence"],
            [[e.data["name"], Link(e.data["id"]), moment(e.time), e.data["summary"]] for e in alarms],
        )
    for finding in _standing(history, "change", ("champion", "resumed")):
        yield from _told("Against the champion before it", finding)
    if history.latest("world"):
        yield Heading("On fresh items")
        yield from map(_words, _standing(history, "world", ("champion",)))
        yield Chart("watch", "The champion's score at each look")
    yield from of_proposal(history, START)


def _standing(history: History, about: str, answers: tuple[str, ...]) -> list[Finding]:
    """The latest finding, unless an event of one of those kinds has come since."""
    events = history.events(about, *answers, last=1)
    return [Finding(**event.data) for event in events if event.kind == "finding"]


def _told(title: str, finding: Finding) -> Iterator[Block]:
    yield Heading(title)
    yield _words(finding)


def _words(finding: Finding) -> Block:
    text = f"{finding.name}: {finding.summary} {finding.advice}".strip()
    return Caution(text) if finding.alarm else text
