"""The record, put in words for a terminal."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from governor.audit import Report
    from governor.record.entries import Decision, Forecast, Reading


def decision_line(decision: Decision) -> str:
    return _line(decision.model_dump(include={"id", "outcome", "change", "reason"}))


def finding_line(finding: Mapping[str, Any]) -> str:
    about = finding["about"] + (
        f" of #{finding['id']}" if finding["about"] in ("training", "evaluation") else ""
    )
    rest = "(settled)" if finding["settled"] else finding["advice"]
    return f"{finding['name']} [{about}] {finding['summary']} {rest}".strip()


def status_text(status: Mapping[str, Any]) -> str:
    champion, lead = status["champion"], status["lead"]
    outcomes = ", ".join(f"{count} {outcome}" for outcome, count in status["outcomes"].items() if count)
    reach = status["detectable_gain"] and f"can confirm gains of about {status['detectable_gain']:.3g} and up"
    rows = {
        "Campaign": status["name"] + (" (paused)" if status["paused"] else ""),
        "Champion": _place(champion) + ("" if champion["certified"] else "  NOT CERTIFIED"),
        "Model": champion["model"],
        "Lead": "the champion" if lead["id"] == champion["id"] else f"{_place(lead)}  (not certified)",
        "Pending": status["pending"] and f"#{status['pending']} waits for `governor approve` or `veto`",
        "Stopped by": ", ".join(status["unadopted"])
        and f"{', '.join(status['unadopted'])}; see `governor adopt`",
        "Proposals": f"{outcomes or 'none'}; {status['runs']} training runs",
        "Alpha left": f"{status['alpha_left']:.3g} of {status['alpha']:g}",
        "Holdout": status["exhaustion"] or reach,
        "Guard": f"{status['guard_left']} answers left" if status["guard_left"] else "budget spent",
        "Findings": ", ".join(status["findings"]),
        "Diagnoses": "\n".join(map(finding_line, status["diagnoses"])),
        "Pace": status["pace"],
        "Refusals": "; ".join(f"{count} x {cause}" for cause, count in status["refusals"].items()),
    }
    return table(rows)


def latest_text(status: Mapping[str, Any]) -> str:
    return "\n".join(_line(decision) for decision in status["latest"])


def explanation(decision: Decision, diff: str, link: str | None) -> str:
    stake = decision.stake
    rows = {
        "Proposed by": f"{decision.proposer}, as a change of {decision.loop} over #{decision.parent}",
        "Rationale": decision.rationale,
        "Checkers": ", ".join(f"{name} ({rank})" for name, rank in decision.checkers.items()),
        **{
            f"{stage.name.title()} stage": f"{'passed' if stage.passed else 'failed'}. {stage.note}"
            for stage in decision.stages
        },
        **dict(_evidence(decision)),
        "Over champion": decision.lead_gain and _forecast(decision.lead_gain),
        "Stake": stake and f"{stake.share:.0%} of the ledger against #{stake.champion}, claim: {stake.claim}",
        "Caveats": stake and "\n".join(stake.caveats),
        "Alpha left": f"{decision.alpha_left:.3g}",
        "Notes": "\n".join(_notes(decision)),
        "Output": decision.outcome == "invalid" and decision.output.strip(),
        "Review": link,
    }
    return "\n\n".join(filter(None, [decision_line(decision), diff, table(rows)]))


def audit_text(report: Report) -> str:
    tables = (
        f"{title}, with 95% intervals\n{table({f'  {name}': found for name, found in rows.items()})}"
        for title, rows in report.tables().items()
    )
    return "\n\n".join(filter(None, [report.verdict, *tables, "\n".join(report.notes)]))


def _evidence(decision: Decision) -> Iterator[tuple[str, str]]:
    if not (evidence := decision.evidence):
        return
    worst = (
        evidence.worst_case
        and f"; the best of {evidence.attempts} may be inflated by {evidence.worst_case:.3g}"
    )
    yield "Open score", f"{evidence.score:.4g}"
    yield "Raw gain", f"{evidence.raw_gain:+.3g} on {evidence.items} open items{worst or ''}"
    yield "Corrected gain", _forecast(evidence.corrected)
    for title, items in (("Most better", evidence.better), ("Most worse", evidence.worse)):
        yield title, ", ".join(f"{item.id} ({item.old:.3g} to {item.new:.3g})" for item in items)
    groups = {
        "Subgroups": evidence.subgroups,
        "Guardrails": evidence.guardrails,
        "Advisory": evidence.advisory,
    }
    for title, readings in groups.items():
        yield title, "\n".join(map(_reading, readings))


def _notes(decision: Decision) -> Iterator[str]:
    if not decision.certified:
        yield "NOT CERTIFIED: the promise does not cover this decision."
    if decision.vouched:
        yield "The caller vouches for the scores."
    if decision.network:
        yield "`predict` could reach the network."


def _line(decision: Mapping[str, Any]) -> str:
    return f"#{decision['id']} {decision['outcome']} [{decision['change']}] {decision['reason']}"


def _place(place: Mapping[str, Any]) -> str:
    settings = {
        key: json.dumps(value, ensure_ascii=False)
        for section in ("objective", "structure")
        for key, value in place[section].items()
    }
    return " ".join([f"#{place['id']}", *(f"{key}={value}" for key, value in settings.items())])


def _forecast(forecast: Forecast) -> str:
    return f"{forecast.gain:+.3g} ({forecast.low:+.3g} to {forecast.high:+.3g}), a forecast"


def _reading(reading: Reading) -> str:
    limit = "" if reading.limit is None else f", least allowed {reading.limit:+.3g}"
    return f"{reading.name}: {reading.old:.4g} to {reading.new:.4g} (gain {reading.gain:+.3g}{limit})"


def table(rows: Mapping[str, object]) -> str:
    """Empty rows are left out. A value's later lines are indented, so none can pose as a row."""
    shown = {title: str(value) for title, value in rows.items() if value}
    width = max(map(len, shown)) + 2
    return "\n".join(
        title.ljust(width) + value.replace("\n", "\n" + " " * width) for title, value in shown.items()
    )
