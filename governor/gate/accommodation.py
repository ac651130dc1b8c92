"""When the evaluation has been changed, a lead's gain is looked for on the earlier version too."""

import json

import numpy as np
import pandas as pd
from pydantic import BaseModel

from governor.candidate import digest
from governor.checkers.encoding import encode_columns
from governor.checkers.items import Batch
from governor.checkers.steps import StepEvaluator
from governor.errors import RunError
from governor.finding import Finding
from governor.gate import pins
from governor.gate.bench import Bench
from governor.gate.campaign import EARLIER, Campaign
from governor.gate.checks import direction
from governor.policies.schema import Checker
from governor.record.state import Place, State
from governor.runner.code import reach
from governor.runner.project import Snapshot
from governor.stats.alarms import roughly
from governor.stats.crossing import cross
from governor.stats.paired import Floats, Sample

FALSE_ALARMS = 0.01
MOST_ROWS = 5000
"""Of each slice, in the copy that outlasts the user's file."""
_CURRENT, _VIEWS = "evaluation", ("open", "guard")


class Version(BaseModel):
    """All that it takes to score on an evaluation again. It has no sealed row."""

    checker: Checker
    adopted: Snapshot
    pins: dict[str, str]
    cells: dict[str, dict[str, str]]
    """For each slice, each column as JSON."""
    units: dict[str, list[int]]

    def batch(self, view: str) -> Batch:
        rows = pd.DataFrame({name: json.loads(column) for name, column in self.cells[view].items()})
        return Batch(rows, np.array(self.units[view], np.int64))

    def survives_in(self, other: "Version") -> bool:
        """Files that have merely arrived since are no change."""
        return self.pins.items() <= other.pins.items()


def remember(campaign: Campaign, bench: Bench, state: State) -> None:
    """Keep this version. The one that it replaces stays too, until a person says that the task changed."""
    journal, now = campaign.journal, _version(campaign, bench, state)
    earlier = journal.document(EARLIER) or journal.document(_CURRENT)
    changed = earlier and not Version.model_validate_json(earlier).survives_in(now)
    with journal.transaction():
        journal.put_document(EARLIER, earlier if earlier and changed else "")
        journal.put_document(_CURRENT, now.model_dump_json())
    if not changed:
        state.vigil.settle("accommodated")


def forget(campaign: Campaign) -> None:
    for name in (EARLIER, _CURRENT):
        campaign.journal.put_document(name, "")


def examine(campaign: Campaign, bench: Bench, state: State) -> Finding | None:
    """Cross lead and champion with both versions. Call it before the stake: it must not see the verdict."""
    if not (document := campaign.journal.document(EARLIER)):
        return None
    version, sides = Version.model_validate_json(document), (state.lead, state.champion)
    # As in the sealed test's pilot, repeats displace a first run, which may have been lucky.
    runs = range(1, min(side.runs for side in sides)) or range(1)
    new, old = (bench.of(side.candidate) for side in sides)
    shown, on_new = (bench.sample(bench.judge, new, old, view, runs) for view in ("open", "pilot"))
    finding = Finding(name="unclear", about="evaluation", summary="", false_alarms=FALSE_ALARMS)
    try:
        opened, on_old = _on_earlier(bench, version, sides, runs)
    except RunError as error:
        summary = f"The evaluation was changed, and its earlier version no longer runs: {error}"
        return finding.model_copy(update={"summary": summary.rstrip(".") + ".", "advice": _ASK})
    figures = _cells("new", shown, direction(bench.policy.checkers[bench.judge.checker]))
    figures |= _cells("old", opened, direction(version.checker))
    gains = (
        f"On open rows it gains {np.mean(shown.new - shown.old):+.3g} under the new version, "
        f"and {np.mean(opened.new - opened.old):+.3g} under the old."
    )
    crossing = cross(on_new, on_old, FALSE_ALARMS)
    size = f"About {roughly(crossing.needed):,}" if np.isfinite(crossing.needed) else "More"
    summary, advice = {
        "none": ("The evaluation was changed, and the gain shows on the earlier version too.", ""),
        "accommodated": ("The gain exists only on the changed evaluation.", _ASK),
        "unclear": (
            "The evaluation was changed, and it is unclear whether the earlier version shows the gain.",
            f"{size} units scored the earlier way would settle it.",
        ),
    }[crossing.reading]
    update = {"name": crossing.reading, "summary": f"{summary} {gains}", "advice": advice, "figures": figures}
    return finding.model_copy(update=update)


def needs_person(finding: Finding) -> bool:
    return finding.advice == _ASK


_ASK = (
    "If the task really changed, use `governor approve`. "
    "If the evaluation was only fitted to the system, use `governor veto` and put it back."
)


def _cells(version: str, sample: Sample, sign: int) -> dict[str, float]:
    sides = {"lead": sample.new, "champion": sample.old}
    return {f"{who}_on_{version}": sign * float(scores.mean()) for who, scores in sides.items()}


def _on_earlier(
    bench: Bench, version: Version, sides: tuple[Place, Place], runs: range
) -> tuple[Sample, Sample]:
    """On its open rows, and on those with its guard rows."""
    steps, judge, batches = bench.evaluator, bench.judge.checker, [version.batch(view) for view in _VIEWS]
    earlier = (
        steps.as_of(judge, version.checker, version.adopted) if isinstance(steps, StepEvaluator) else None
    )

    def scores(side: Place, run: int, batch: Batch) -> Floats:
        secret = batch is not batches[0]
        if earlier is None or not len(batch):  # the caller's earlier function is gone; its rows are not
            return bench.score(side.candidate, bench.seed(run), judge, batch, secret=secret)
        found = earlier.score(side.candidate, bench.seed(run), judge, batch.rows, secret=secret)
        limits = version.checker.range if version.checker.clip else None
        return direction(version.checker) * (np.clip(found, *limits) if limits else found)

    def sample(batch: Batch) -> Sample:
        new, old = (np.array([scores(side, run, batch) for run in runs]) for side in sides)
        return Sample(new, old, batch.units)

    opened, guard = map(sample, batches)
    new, old = np.hstack([opened.new, guard.new]), np.hstack([opened.old, guard.old])
    return opened, Sample(new, old, Batch.join(batches).units)


def _version(campaign: Campaign, bench: Bench, state: State) -> Version:
    checker, adopted = campaign.policy.checkers[bench.judge.checker], pins.adopted_project(campaign.journal)
    code = set(adopted.private)
    for step in filter(None, (checker.score, checker.generate)):
        code |= reach(step, lambda name: adopted.find(campaign.store, name)).files
    settings = checker.model_dump(
        mode="json", include={"score", "metric", "generate", "goal", "range", "clip"}
    )
    cells, units = {}, {}
    for view in _VIEWS:
        batch = bench.holdouts[bench.judge.checker].views[view]
        if len(batch) > MOST_ROWS:
            batch = batch.where(batch.ranks <= batch.ranks[MOST_ROWS - 1])
        columns = encode_columns(batch.rows)
        cells[view] = {name: f"[{','.join(column.to_pylist())}]" for name, column in columns.items()}
        units[view] = batch.ranks.tolist()
    own = pins.of_judge(campaign.policy, state, code) | {"settings": digest(settings)}
    return Version(checker=checker, adopted=adopted, pins=own, cells=cells, units=units)
