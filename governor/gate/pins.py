"""What a campaign holds fixed until a person adopts a change: the rules, the steps' code and the data."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

from governor.candidate import Candidate, digest
from governor.errors import GovernorError
from governor.gate.edits import outside_edits
from governor.policies.schema import Policy
from governor.record.home import Home, known_homes
from governor.record.journal import Journal
from governor.record.state import State
from governor.runner.folders import exists
from governor.runner.paths import checker_data, checker_files, matches, training_data
from governor.runner.pinned import pinned_code
from governor.runner.project import Snapshot, snapshot
from governor.runner.store import Store

if TYPE_CHECKING:
    from governor.gate.books import Books

_CODE, _DATA, _ARRIVING = "code ", "data ", "arriving data "
_SECTIONS = {"train", "predict", "checkers", "governor", "editable", "isolation", "watch"}


def take_pins(policy: Policy, store: Store, *, vouched: bool) -> dict[str, str]:
    """A hash for each thing, under the name that a message gives it."""
    # Left at their defaults, keys that a later release adds change no pin.
    sections = policy.model_dump(
        mode="json", include=_SECTIONS, exclude={"train": {"parallel", "resources"}}, exclude_defaults=True
    )
    pins = {f"policy section {name}": digest(value) for name, value in sections.items() if value}
    pins["the keys of start"] = digest([sorted(policy.start.objective), sorted(policy.start.structure)])
    pins["whether `evaluate` gives the scores"] = str(vouched)
    pins |= {_CODE + name: content for name, content in pinned_code(policy).items()}
    files = [("training data ", path) for path in training_data(policy)]
    for checker in policy.checkers.values():
        if checker.data:
            kind = _ARRIVING if checker.arrives else _DATA
            files += [(kind, path) for path in matches(policy, checker.data)]
    return pins | {kind + file_name(policy, path): store.fingerprint(path) for kind, path in files}


def differences(state: State, now: dict[str, str]) -> list[str]:
    return sorted(name for name in state.pins.keys() | now.keys() if state.pins.get(name) != now.get(name))


def arrivals(state: State, now: dict[str, str]) -> list[str]:
    """New files under a checker's glob are what the policy expects, and need no person."""
    return [name for name in now if name.startswith(_ARRIVING) and name not in state.pins]


def is_taken_in(policy: Policy, state: State, path: Path) -> bool:
    """A file that arrives while a test is open or pending waits, so that the rows stay those of the test."""
    return not state.begun or any(kind + file_name(policy, path) in state.pins for kind in (_DATA, _ARRIVING))


def file_name(policy: Policy, path: Path) -> str:
    """A policy file moves with its project. A mapping has only the folder that it is opened from."""
    return os.path.relpath(path, policy.folder.resolve()) if policy.path else str(path)


def judges_files(policy: Policy) -> list[Path]:
    data = policy.checkers[policy.governor.judge].data
    return matches(policy, data) if data else []


def taken_in(policy: Policy, state: State) -> list[str]:
    """The judge's files that its holdout is made of."""
    return [file_name(policy, path) for path in judges_files(policy) if is_taken_in(policy, state, path)]


def take_in(state: State, files: dict[str, str]) -> None:
    state.pins |= {_ARRIVING + name: fingerprint for name, fingerprint in files.items()}


def without_waiting(policy: Policy, state: State, now: dict[str, str]) -> dict[str, str]:
    """A watched judge's new files stay out of the holdout until `governor watch` hands them over."""
    if not (state.begun and (policy.wants_watching or state.vigil.on) and taken_in(policy, state)):
        return now
    waiting = {_ARRIVING + file_name(policy, path) for path in judges_files(policy)} - state.pins.keys()
    return {name: pin for name, pin in now.items() if name not in waiting}


def without_arrivals(pinned: dict[str, str]) -> dict[str, str]:
    return {name: pin for name, pin in pinned.items() if not name.startswith(_ARRIVING)}


def of_judge(policy: Policy, state: State, code: set[str]) -> dict[str, str]:
    """The pins of the judge's data, and of these files of code."""
    names = {kind + name for name in taken_in(policy, state) for kind in (_DATA, _ARRIVING)}
    names |= {_CODE + name for name in code}
    return {name: pin for name, pin in state.pins.items() if name in names}


def blocking(policy: Policy, state: State, now: dict[str, str]) -> list[str]:
    """The changes that stop the campaign.

    Where a proposer edits files, steps run from the adopted project, and changed code is a proposal's fault.
    """
    changed = set(differences(state, now)) - set(arrivals(state, now))
    return sorted(name for name in changed if not (has_editable(policy) and name.startswith(_CODE)))


def changes(campaign: "Books", state: State, *, vouched: bool) -> list[str]:
    """All that an adoption would take in."""
    if not state.begun:
        return []
    policy, journal, store = campaign.policy, campaign.journal, campaign.store
    found = differences(state, without_waiting(policy, state, take_pins(policy, store, vouched=vouched)))
    if has_editable(policy) and not state.vouched:
        edited = outside_edits(policy, adopted_project(journal), store)
        found += [f"file {name}" for name in edited if _CODE + name not in found]
    return found


def stopped(changed: list[str]) -> GovernorError:
    return GovernorError(
        f"Changed since the campaign pinned it: {', '.join(changed)}. "
        "Undo the change, or accept it with `governor adopt` (in Python, `Governor.open(..., adopt=True)`)."
    )


def adopt(campaign: "Books", state: State, *, vouched: bool) -> None:
    """Pin things as they stand. Every score and belief is then stale; the ledger is not."""
    policy, journal, home, store = campaign.policy, campaign.journal, campaign.home, campaign.store
    state.pins = without_waiting(policy, state, take_pins(policy, store, vouched=vouched))
    state.vouched = vouched
    journal.put_document("secrets", json.dumps([str(path) for path in checker_files(policy)]))
    # An earlier version of a holdout still holds sealed rows.
    used = json.loads(journal.document("holdouts") or "[]") if state.begun else []
    journal.put_document("holdouts", json.dumps(sorted({*used, *map(str, checker_data(policy))})))
    project = Snapshot() if vouched else snapshot(policy, store, hidden_paths(policy, journal, home))
    journal.put_document("project", project.model_dump_json())
    journal.put_document("unadopted", "[]")
    forget_scores(campaign, state)
    # A new key in `start` renames every candidate. The champions' models stay under their old names.
    published = {place.candidate.key for place in state.lineage}
    leads = [place.candidate for place in state.leads.values()]
    state.dropped = [each for each in (*state.dropped, *leads) if each.key not in published]
    for place in (*state.lineage, *state.leads.values()):
        known = place.candidate
        place.candidate = Candidate(
            objective=policy.start.objective | known.objective,
            structure=policy.start.structure | known.structure,
            files=known.files,
            model=known.model,
        )


def forget_scores(campaign: "Books", state: State) -> None:
    campaign.shelf.clear()
    state.ready, state.findings, state.adopted_at = False, [], campaign.journal.next_id()
    for place in (*state.lineage, *state.leads.values()):
        place.runs, place.steady, place.batched, place.tested, place.memory = 1, None, None, False, {}


def unadopted(journal: Journal) -> list[str]:
    """The changes that last stopped the campaign."""
    return list(json.loads(journal.document("unadopted") or "[]"))


def adopted_project(journal: Journal) -> Snapshot:
    return Snapshot.model_validate_json(journal.document("project") or "{}")


def hidden_paths(policy: Policy, journal: Journal, home: Home) -> list[Path]:
    """What no step may read: the homes, and the checker data of every campaign in this one."""
    lists = (*journal.documents("holdouts"), *journal.documents("secrets"))
    others = {Path(path) for listed in lists for path in json.loads(listed)}
    paths = [home.path, *known_homes(), *checker_data(policy), *(others - set(training_data(policy)))]
    return [path for path in dict.fromkeys(paths) if exists(str(path)) and path not in checker_files(policy)]


def has_editable(policy: Policy) -> bool:
    return bool(policy.editable.objective or policy.editable.structure)
