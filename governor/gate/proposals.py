"""Turning what a proposer hands in to a frozen candidate."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from governor.candidate import Candidate
from governor.errors import GovernorError
from governor.gate import edits, pins
from governor.gate.campaign import Campaign
from governor.policies.schema import Policy
from governor.record.changes import summary
from governor.record.entries import Decision, Proposal
from governor.record.state import Place, State
from governor.runner.paths import is_editable
from governor.runner.store import Store

MAX_SETTINGS = 1 << 20
MAX_RATIONALE = 100_000
MAX_DEPTH = 32


def freeze(
    campaign: Campaign,
    base: Candidate,
    objective: Mapping[str, Any] | None,
    structure: Mapping[str, Any] | None,
    files: Mapping[str, str | bytes | None] | None,
    model: str | Path | None,
) -> tuple[Candidate, str | None]:
    """The candidate, and its fault if it edits what it may not."""
    policy, store = campaign.policy, campaign.store
    kept, outside = base.files, [name for name in files or () if not _may_edit(policy, name)]
    if files is not None:
        kept = {name: content for name, content in kept.items() if name not in files} | {
            name: store.put_bytes(text.encode() if isinstance(text, str) else text)
            for name, text in files.items()
            if text is not None and name not in outside
        }
    elif pins.has_editable(policy):
        kept = edits.take_editable(policy, store, policy.folder)
    if pins.has_editable(policy) and (files is None or None in files.values()) and not campaign.state.vouched:
        adopted = pins.adopted_project(campaign.journal)
        if files is None:
            outside = edits.outside_edits(policy, adopted, store)
        # A run starts from the adopted project, so it would still find a file that was deleted since.
        outside += [
            f"{name} (deleted)" for name in adopted.files if name not in kept and is_editable(policy, name)
        ]
    candidate = Candidate(
        objective=_merge("objective", base.objective, objective),
        structure=_merge("structure", base.structure, structure),
        files=kept,
        model=_keep(campaign, Path(model)) if model else None if policy.train else base.model,
    )
    fault = f"It edits what is not editable: {', '.join(outside)}. Undo that, or have a person `adopt` it."
    return candidate, fault if outside else None


def draft(
    campaign: Campaign, parent: Place, candidate: Candidate, proposer: str, id: str = "", **details: Any
) -> Proposal:
    """A proposal under the next id. Call it in the transaction that records it."""
    if len(details.get("rationale", "")) > MAX_RATIONALE:
        raise GovernorError(f"A rationale may have at most {MAX_RATIONALE:,} characters.")
    return Proposal(
        id=id or str(campaign.journal.next_id()),
        candidate=candidate,
        parent=parent.id,
        base=parent.candidate,
        change=summary(parent.candidate, candidate),
        loop=edits.loop_of(campaign.policy, parent.candidate, candidate),
        proposer=proposer,
        **details,
    )


def _keep(campaign: Campaign, checkpoint: Path) -> str:
    """Its name in the store. Each campaign has a folder there, so that pruning takes nothing of another's."""
    if not checkpoint.exists():
        raise GovernorError(f"{checkpoint}: no such file or folder")
    folder = f"checkpoints/{campaign.policy.name}"
    return f"{folder}/{Store(campaign.store.path(folder)).put(checkpoint)}"


def _may_edit(policy: Policy, name: str) -> bool:
    return name == os.path.normpath(name) and not name.startswith(("/", "../")) and is_editable(policy, name)


def _merge(section: str, base: Mapping[str, Any], changes: Mapping[str, Any] | None) -> dict[str, Any]:
    """The changes laid over the base, as plain JSON values. Nested mappings merge too."""
    if not isinstance(changes, Mapping | None):
        raise GovernorError(f"{section} must be a mapping of names to values, not {type(changes).__name__}.")
    try:
        text = json.dumps(dict(changes or {}), allow_nan=False, ensure_ascii=False, default=_plain).encode()
        plain = json.loads(text)
    except (TypeError, ValueError, RecursionError) as error:
        raise GovernorError(
            f"{section} must hold finite numbers, text, lists and mappings: {error}."
        ) from None
    if len(text) > MAX_SETTINGS or _depth(plain) > MAX_DEPTH:
        raise GovernorError(
            f"{section} is over {MAX_SETTINGS >> 20} MiB or {MAX_DEPTH} levels; put it in an editable file."
        )
    return _merged(dict(base), plain)


def still_stands(twin: Proposal, state: State) -> bool:
    """Whether an earlier proposal of the same candidate answers for a new one. A failure never does."""
    if not isinstance(twin, Decision) or twin.outcome == "pending":
        return True
    if twin.outcome in ("invalid", "exhausted") or int(twin.id) < state.adopted_at:
        return False
    refused = twin.outcome == "rejected" and twin.stake and twin.stake.champion == state.champion.id
    return bool(refused) or int(twin.id) >= state.reset_at


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    nested = {key for key in changes if isinstance(changes[key], dict) and isinstance(base.get(key), dict)}
    return base | changes | {key: _merged(base[key], changes[key]) for key in nested}


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # numpy's and torch's numbers and arrays
        return value.tolist()
    raise TypeError(f"found {type(value).__name__}")


def _depth(value: Any) -> int:
    level, depth = [value], 0
    while level := [
        part
        for each in level
        if isinstance(each, dict | list)
        for part in (each.values() if isinstance(each, dict) else each)
    ]:
        depth += 1
    return depth
