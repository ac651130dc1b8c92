"""What each MLflow run holds, worked out from the journal. Nothing here talks to MLflow."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from governor.candidate import Candidate, digest
from governor.record.changes import diff
from governor.record.entries import PROMOTE, Decision, Event
from governor.record.mirror import training
from governor.record.mirror.target import Target
from governor.record.pages import audits, campaign, findings, proposal
from governor.record.pages.blocks import COLOURS, Block
from governor.record.pages.history import START, History
from governor.record.pages.markdown import to_markdown
from governor.text import plain

_NAME_LIMIT, _KEY_LIMIT, _VALUE_LIMIT, _DESCRIPTION_LIMIT = 200, 200, 5_000, 7_800
_TAGGED = ("outcome", "reason", "change", "loop", "branch", "proposer", "parent")

Measure = tuple[str, float, int, int]
"""A metric's key, value, time and step."""


@dataclass
class Run:
    """It keeps within MLflow's limits, which would cut a value without a word."""

    id: str
    start: int
    time: int
    """Of the latest decision. Like `start`, in milliseconds."""
    status: str = "FINISHED"
    tags: dict[str, str] = field(default_factory=dict)
    params: dict[str, str] = field(default_factory=dict)
    metrics: list[Measure] = field(default_factory=list)
    files: dict[str, str | bytes] = field(default_factory=dict)
    training_files: Path | None = None

    def __post_init__(self) -> None:
        self.tags["proposal"] = self.id

    def name(self, text: str) -> None:
        text = " ".join(plain(text).split())
        self.tags["mlflow.runName"] = text if len(text) <= _NAME_LIMIT else f"{text[:_NAME_LIMIT]}…"

    def describe(self, blocks: Iterable[Block]) -> None:
        parts = to_markdown(blocks)
        fitting = sum(size <= _DESCRIPTION_LIMIT for size in accumulate(len(part) + 2 for part in parts))
        if fitting < len(parts):
            self.files["page.md"] = "\n\n".join(parts)
            parts[fitting:] = [
                "**The page is too long to go on here. All of it is in the artifact page.md.**"
            ]
        self.tags["mlflow.note.content"] = "\n\n".join(parts)

    def put(self, into: dict[str, str], values: Mapping[str, object], prefix: str = "") -> None:
        for key, value in values.items():
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            text, key = plain(text), _key(prefix + key)
            if len(text) > _VALUE_LIMIT:
                file = f"values/{digest(key)[:8]}.txt"
                self.files[file] = text
                text = f"{text[:_VALUE_LIMIT]}… (all {len(text):,} characters are in the artifact {file})"
            into[key] = text

    def measure(self, values: Mapping[str, object], prefix: str = "") -> None:
        # A column cuts a number at its right edge, where a tiny one has its exponent.
        self.metrics += [
            (_key(prefix + key), float(f"{value:.3g}" if abs(value) < 1e-6 else value), self.time, 0)
            for key, value in values.items()
            if isinstance(value, int | float) and math.isfinite(value)
        ]

    def configure(self, candidate: Candidate) -> None:
        self.put(self.params, candidate.objective, "objective.")
        self.put(self.params, candidate.structure, "structure.")
        self.put(self.params, candidate.files, "files.")


def proposal_run(decision: Decision, time: float, history: History, target: Target) -> Run:
    status = "FAILED" if decision.outcome == "invalid" else "FINISHED"
    run = Run(decision.id, int((history.proposed(decision.id) or time) * 1000), int(time * 1000), status)
    certified = proposal.is_certified(decision, history)
    mark = "[not certified] " if not certified else "promote: " if decision.proposer == PROMOTE else ""
    run.name(f"#{decision.id} {mark}{decision.change}")
    run.describe([*proposal.opening(decision, history), *proposal.evidence(decision, history, target.policy)])
    run.configure(decision.candidate)
    run.put(run.tags, {name: getattr(decision, name) for name in _TAGGED})
    # Only the exceptions are tagged: "certified: true" on a mere lead would mislead.
    marks = {"uncertified": not certified, "vouched": decision.vouched, "network": decision.network}
    run.put(run.tags, {name: True for name, applies in marks.items() if applies})
    run.tags["mlflow.runColor"] = COLOURS[decision.outcome]
    run.put(run.tags, decision.checkers, "rank.")
    run.put(
        run.tags, {stage.name: "passed" if stage.passed else "failed" for stage in decision.stages}, "stage."
    )
    run.measure({"alpha_left": decision.alpha_left, "guard_left": decision.guard_left})
    if found := decision.evidence:
        run.measure(dict(found))
        run.measure(dict(found.corrected), "corrected_")
    elif decision.lead_gain:  # a promotion, whose change is the lead's over the champion
        run.measure(dict(decision.lead_gain), "corrected_")
    if decision.stake:
        run.measure({"stake": decision.stake.share, "level": decision.stake.level})
    for check in history.sealed(decision.id):
        run.measure(check, f"sealed.{check['check']}.")
    run.files["decision.json"] = decision.model_dump_json(indent=1)
    run.files["change.diff"] = plain(diff(decision, history.store))
    if (kept := target.training_logs(decision.id)).exists():
        _file_training(run, kept)
    _file_audits(run, history)
    return run


def campaign_run(history: History) -> Run | None:
    """The campaign's page. It is also the run of the start, which is the first champion."""
    for started in history.events("started")[:1]:
        run = Run(START, int(started.time * 1000), int(started.time * 1000))
        run.name("Campaign overview")
        parts = (campaign.standing, findings.of_campaign, campaign.lineage, campaign.interventions)
        run.describe(block for part in parts for block in part(history))
        run.configure(Candidate.model_validate(started.data["candidate"]))
        for event in history.events("unsealed"):
            run.time = int(event.time * 1000)
            run.measure(event.data, "sealed.")
        _file_audits(run, history)
        return run
    return None


def campaign_series(decided: Event) -> list[Measure]:
    """A decision's points on the campaign run's curves."""
    decision = Decision.model_validate(decided.data)
    values = {"campaign.alpha_left": decision.alpha_left, "campaign.guard_left": float(decision.guard_left)}
    if decision.evidence:
        values["campaign.over_start"] = decision.evidence.over_start
    if decision.lead_gain:
        values["campaign.lead_over_champion"] = decision.lead_gain.gain
    return [(key, value, int(decided.time * 1000), int(decision.id)) for key, value in values.items()]


def _file_audits(run: Run, history: History) -> None:
    for event in history.events("audited", id=run.id):
        run.time = max(run.time, int(event.time * 1000))  # so that MLflow takes these metrics for the latest
    for name, audit in audits.latest(history, run.id).items():
        data, prefix = audit["data"], f"audit.{name}."
        run.put(run.tags, {"verdict": data["verdict"]}, prefix)
        run.measure(data | dict(zip(("low", "high"), data.get("interval", ()), strict=False)), prefix)
        for key, value in data.items():
            run.measure(value if isinstance(value, dict) else {}, f"{prefix}{key}.")
        run.files[f"audit/{name}.json"] = json.dumps(data, indent=1)
        run.files[f"audit/{name}.png"] = history.store.path(audit["picture"]).read_bytes()


def _file_training(run: Run, kept: Path) -> None:
    """Under a prefix, so that a script cannot pass its own words off as the gate's."""
    logged = training.read(kept)
    run.put(run.params, logged.params, "train.")
    run.put(run.tags, logged.tags, "train.")
    run.metrics += [
        (_key(f"train.{key}"), *point) for key, points in logged.metrics.items() for point in points
    ]
    run.training_files = kept / "artifacts"


def _key(name: str) -> str:
    """A name that MLflow takes. One that had to change gains a hash, so that two never merge."""
    safe = re.sub(r"[^\w.\- :/]|(?<=[./])/|/$|(?<=/)\.", "_", name)[:_KEY_LIMIT]
    return name if safe == name else f"{safe}-{digest(name)[:6]}"
