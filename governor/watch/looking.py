"""A round of watching: look at what is fresh, journal what it shows, and act."""

from dataclasses import dataclass, field
from pathlib import Path

from governor.errors import RunError
from governor.finding import Finding
from governor.gate import accommodation, pins
from governor.gate.bench import Bench
from governor.gate.books import PolicySource
from governor.gate.campaign import Campaign
from governor.gate.governor import Evaluators, Governor
from governor.gate.notify import notify
from governor.gate.reach import Reach
from governor.policies.checks import NO_FRESH_ITEMS
from governor.policies.loader import load_policy
from governor.policies.schema import Policy
from governor.record.state import State
from governor.watch import fresh
from governor.watch.fresh import Fresh
from governor.watch.log import Log
from governor.watch.reading import Reader

_ADVICE = {
    "world": "The old holdout is stale, and the objective loop is open again: use `governor run`.",
    "hold": "No other change is tested until you go back with `governor rollback`, or keep it with `resume`.",
    "rollback": "It was rolled back.",
}


@dataclass
class Watched:
    findings: list[Finding] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    """Those that were looked at."""
    renewed: bool = False
    """Whether the holdout took in fresh items."""


def watch(
    policy: PolicySource | Policy,
    *,
    evaluate: Evaluators = None,
    home: str | Path | None = None,
    renew: bool = False,
) -> Watched:
    """Look once at every file that has arrived, or at one draw of the generator.

    `renew` gives the holdout the rows that were set aside, whether or not it needs them.
    """
    loaded, watched = policy if isinstance(policy, Policy) else load_policy(policy), Watched()
    judge = loaded.checkers[loaded.governor.judge]
    if not (judge.generate or judge.arrives):
        raise loaded.error(f"checkers.{loaded.governor.judge}.data", f"nothing to watch: {NO_FRESH_ITEMS}")
    with Campaign(loaded, home) as campaign:
        state = campaign.state
        idle = (
            judge.arrives and state.vigil.on and not fresh.unread(campaign, state, Log.load(campaign.journal))
        )
        if idle and not renew and not _needs_rows(campaign, state, Log.load(campaign.journal)):
            return watched
    again = True
    while again:  # an alarm changes the champion or its rows, so the files after it get a gate of their own
        with Governor(loaded, home, evaluate, arrivals=False) as gate:
            before = len(watched.findings)
            try:
                with gate.turn() as (state, bench):
                    again = _round(gate, bench, state, watched, renew=renew) and judge.arrives
            finally:
                gate.mirror.wake()
                for finding in watched.findings[before:]:
                    if finding.alarm:
                        notify(loaded, finding)
    return watched


def _round(gate: Governor, bench: Bench, state: State, watched: Watched, *, renew: bool) -> bool:
    """Whether it ended on an alarm. Each look is one transaction with all that follows from it."""
    journal, log = gate.journal, Log.load(gate.journal)
    state.vigil.on = True
    journal.save(state)
    generates = bench.holdouts[bench.judge.checker].draw
    for items in [fresh.generated(gate, bench, log)] if generates else fresh.arrived(gate, bench, state, log):
        try:
            findings, since = _read(bench, state, log, items)
        except RunError as error:
            raise RunError(f"On {items.file or 'fresh items'}, {error}", error.output) from None
        with journal.transaction():
            for finding in findings:
                gate.report(state, finding)
            bench.save(state)  # first, since a renewal must drop these scores too
            _act(gate, state, log, findings, since)
            journal.save(state)
            log.save(journal)
        watched.findings += findings
        watched.files += [items.file] if items.file else []
        watched.renewed |= any(finding.name == "world_moved" for finding in findings)
        if any(finding.alarm for finding in findings):
            return True
    if _waiting(gate, state, log) and not state.pending and (renew or _needs_rows(gate, state, log)):
        with journal.transaction():
            _renew(gate, state, log)
        watched.renewed = True
    return False


def _read(bench: Bench, state: State, log: Log, items: Fresh) -> tuple[list[Finding], int]:
    """The findings, and the first block after any fall."""
    if items.seen:
        log.files[items.file], log.reads = items.seen, log.reads + 1
    if not len(items.items):
        return [], 0
    reader, rules = Reader(bench, state, log.reign), bench.policy.watch
    sums = reader.sums(state.champion, items)
    log.reign, log.looks = reader.reign, log.looks + 1
    state.vigil.fresh += len(sums)
    change = reader.change(items, sums, log.looks)
    if change and change.alarm:
        return [change.model_copy(update={"advice": _ADVICE[rules.regressed]})], 0
    world, shift = reader.world(items, sums, log.looks)
    update = {"advice": _ADVICE["world"]} if world.alarm else {}
    return [*filter(None, [change]), world.model_copy(update=update)], shift.since


def _act(gate: Governor, state: State, log: Log, findings: list[Finding], since: int) -> None:
    """Nothing here moves a ledger."""
    names = {finding.name: finding for finding in findings}
    if "regressed" in names and gate.policy.watch.regressed == "rollback":
        last = state.lineage[-2]
        gate.journal.append("rolled_back", id=last.id, who="governor", why=names["regressed"].summary)
        gate.return_to(state, last)
    if "world_moved" in names:
        reign, vigil, order = log.reign, state.vigil, list(log.files)
        if order:
            recent = order[order.index(reign.sources[since]) :]
            files = {*order, *pins.taken_in(gate.policy, state)}
            vigil.stale = sorted({*vigil.stale, *files.difference(recent)})
            vigil.stale_ledgers += state.ledgers[:1]
        reign.reference, reign.blocks, reign.sources = None, reign.blocks[since:], reign.sources[since:]
        if not vigil.unsettled("accommodated"):  # only a person can answer that
            accommodation.forget(gate)
        gate.unsettle(state, "the world moved")
        _renew(gate, state, log)


def _waiting(campaign: Campaign, state: State, log: Log) -> dict[str, str]:
    """The files that were looked at and are not in the holdout yet, with their fingerprints."""
    policy = campaign.policy
    paths = set(pins.judges_files(policy)) - fresh.unread(campaign, state, log).keys()
    names = {pins.file_name(policy, path) for path in paths}.difference(pins.taken_in(policy, state))
    return {name: seen.fingerprint for name, seen in log.files.items() if name in names}


def _needs_rows(campaign: Campaign, state: State, log: Log) -> bool:
    """A holdout that can confirm nothing, or a new one that would double while the objective is behind."""
    waiting = _waiting(campaign, state, log)
    if not waiting or not state.reach:
        return False
    if Reach.from_json(state.reach).exhaustion(
        campaign.ledgers.wealth(state.ledgers), campaign.policy.governor.alpha
    ):
        return True
    sizes = {name: seen.set_aside for name, seen in log.files.items() if name not in state.vigil.stale}
    return state.vigil.unsettled("world_moved") and 2 * sum(sizes.get(name, 0) for name in waiting) >= sum(
        sizes.values()
    )


def _renew(gate: Governor, state: State, log: Log) -> None:
    waiting, vigil = _waiting(gate, state, log), state.vigil
    pins.take_in(state, waiting)
    vigil.renewals += 1
    if vigil.unsettled("world_moved"):
        vigil.reopened_at = gate.journal.next_id()
    gate.outdate(state, [f"fresh items of {name}" for name in waiting] or ["fresh items from the generator"])
