"""What one look's items say: of the world, and of the latest change."""

import math

import numpy as np

from governor.candidate import digest
from governor.finding import Finding
from governor.gate import pins
from governor.gate.bench import Bench
from governor.gate.checks import direction
from governor.record.state import Place, State
from governor.stats.alarms import roughly
from governor.stats.curse import worst_case
from governor.stats.drift import Block, Shift, compare_sides, find_shift
from governor.stats.paired import Floats, Question, gain
from governor.stats.power import FEWEST_APPROXIMATE
from governor.watch.fresh import Fresh
from governor.watch.log import Reign

LONGEST_CHECK = 50_000
"""Units after which a change that has not proved worse is let be."""


class Reader:
    """For the present champion. Its two questions share the policy's false-alarm rate."""

    def __init__(self, bench: Bench, state: State, reign: Reign) -> None:
        self._bench, self._state, self._judge = bench, state, bench.judge.checker
        self._rules, self._sign = bench.policy.watch, direction(bench.policy.checkers[self._judge])
        self._unit = "groups" if bench.policy.checkers[self._judge].group else "rows"
        number, key = len(state.lineage), digest(pins.without_arrivals(state.pins))
        if (reign.number, reign.key) != (number, key):
            accepted = any(change.how == "accepted" for change in state.vigil.changes[-1:])
            # An adoption does not reopen a check that has ended, or that a person has answered.
            checking = reign.checking if reign.number == number else accepted
            reign = Reign(number=number, key=key, reference=self._reference(), checking=checking)
        self.reign = reign

    def sums(self, place: Place, fresh: Fresh) -> Floats:
        """A champion's published model on each unit."""
        bench = self._bench
        scores = bench.score(place.candidate, bench.seed(0), self._judge, fresh.items, secret=False)
        return fresh.items.totals(scores * fresh.weights)

    def change(self, fresh: Fresh, sums: Floats, look: int) -> Finding | None:
        reign, state = self.reign, self._state
        if not reign.checking:
            return None
        last, new = state.lineage[-2], state.champion
        # In units of an average group, so that their mean is the gain for each row.
        reign.gains += ((sums - self.sums(last, fresh)) * len(sums) / fresh.weights.sum()).tolist()
        reign.checks += 1
        gains, rate = np.array(reign.gains), self._rules.false_alarms / 2
        verdict = compare_sides(gains, reign.checks, rate)
        reign.checking = verdict == "unclear" and len(gains) < LONGEST_CHECK
        mean = float(gains.mean())
        summary = f"#{new.id} gains {mean:+.3g} over #{last.id} on {len(gains):,} fresh {self._unit}"
        said = {"name": "none", "summary": f"{summary}, so the change holds."}
        if verdict == "worse":
            reign.reference = None  # the holdout flattered it, which is no sign that the world moved
            said = {"name": "regressed", "summary": f"{summary}: it does worse than the champion before it."}
        elif verdict == "unclear":
            needed = max(16 * gains.var() / mean**2 if mean else math.inf, 2 * len(gains), FEWEST_APPROXIMATE)
            said = {"name": "unclear", "summary": f"{summary}.", "advice": self._settle(needed - len(gains))}
        return Finding(
            about="change", id=new.id, false_alarms=rate, figures={"look": look, "gain": mean}, **said
        )

    def world(self, fresh: Fresh, sums: Floats, look: int) -> tuple[Finding, Shift]:
        reign, rules, champion = self.reign, self._rules, self._state.champion
        reign.blocks.append(block := Block.of(sums, fresh.items.totals(fresh.weights)))
        reign.sources.append(fresh.file)
        rate, margin = rules.false_alarms / 2, Question(rules.min_drop.value, rules.min_drop.relative)
        shift = find_shift(reign.reference, reign.blocks, rate, margin)
        figures = {
            "look": look,
            "score": self._sign * block.mean,
            "error": block.estimate.se,
            "units": block.units,
        }
        opened = self._bench.of(champion.candidate).scores(self._judge, "open")
        earlier = Block.join(reign.blocks[: shift.since if shift.reading != "none" else -1])
        before = earlier.mean if earlier.units else opened.mean() if len(opened) else math.nan
        figures["before"] = self._sign * before
        later = Block.join(reign.blocks[shift.since :]) if shift.reading != "none" else block
        source = reign.sources[shift.since if shift.reading != "none" else -1]
        summary = (
            f"#{champion.id} scores {self._sign * later.mean:.4g} on {later.units:,.0f} fresh {self._unit}"
            + (f" {'of' if later.units == block.units else 'since'} {source}" if source else "")
            + (f", against {self._sign * before:.4g} " if math.isfinite(before) else "")
            + ("before." if earlier.units else "on the open rows." if len(opened) else ".")
        )
        said = {
            "none": {"name": "none", "summary": f"No sign that the world has moved. {summary}"},
            "fallen": {"name": "world_moved", "summary": f"The frozen champion has got worse. {summary}"},
            "unclear": {"name": "unclear", "summary": summary, "advice": self._settle(shift.needed)},
        }[shift.reading]
        finite = {name: value for name, value in figures.items() if math.isfinite(value)}
        return Finding(about="world", id=champion.id, false_alarms=rate, figures=finite, **said), shift

    def _settle(self, units: float) -> str:
        if not math.isfinite(units):
            return "The earlier items are too few to settle so small a difference. Only a further fall would."
        return f"Scoring about {roughly(units):,} more fresh {self._unit} would settle it."

    def _reference(self) -> Block | None:
        """The champion on the guard rows, with the guard's noise, less the most that selection added."""
        bench, state = self._bench, self._state
        guard, champion = bench.holdouts[self._judge].views["guard"], bench.of(state.champion.candidate)
        if guard.unit_count < 2:
            return None
        scores = champion.scores(self._judge, "guard")
        block = Block.of(guard.totals(scores), guard.totals())
        won = gain(
            bench.sample(bench.judge, champion, bench.of(state.lineage[0].candidate), "guard"), Question()
        )
        luck = min(max(won.mean, 0), worst_case(won.se, max(bench.journal.attempts(state.champion.id), 1)))
        rng = np.random.default_rng(bench.home.seed("watch", bench.policy.name, champion.candidate.key))
        noise = rng.laplace(0, bench.policy.governor.guard.noise) * block.estimate.se
        return block._replace(mean=block.mean - luck + noise)
