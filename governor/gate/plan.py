"""What a policy's data can detect, before any compute. Nothing is trained, pinned or spent."""

import math
from dataclasses import replace
from typing import Any

from governor.checkers.preflight import check_notify, preflight
from governor.checkers.slices import GUARD, OPEN, SEALED
from governor.gate.campaign import Campaign
from governor.gate.holdouts import Holdouts
from governor.gate.reach import Reach
from governor.gate.setup import rank
from governor.stats.power import Method, Spread

CHANGED = 0.1
"""With nothing measured or given: the share of pass/fail units on which two candidates differ."""


def plan(
    campaign: Campaign, gain: float | None, item_sd: float | None, seed_sd: float | None
) -> dict[str, Any]:
    policy, state, rules = campaign.policy, campaign.state, campaign.policy.governor
    if any(each.score or each.metric for each in policy.checkers.values()) or policy.train or policy.predict:
        preflight(policy)
    check_notify(policy)
    holdouts = Holdouts(campaign, list(policy.checkers))
    ranks = {name: rank(policy, name, holdouts) for name in policy.checkers}
    reach, slices, wealth = _size(campaign, holdouts)

    measured = Reach.from_json(state.reach) if state.reach else reach
    if item_sd is None and measured.spread:
        reach, basis = replace(reach, spread=measured.spread, method=measured.method), "measured"
    else:
        reach, basis = _assume(campaign, reach, item_sd), "given" if item_sd else "assumed"
    assert reach.spread
    spread = reach.spread if seed_sd is None else replace(reach.spread, seed_sd=seed_sd)
    reach = replace(reach, spread=spread, seeds=rules.seeds if spread.seed_sd else 1)

    exhaustion = reach.exhaustion(wealth, rules.alpha)
    detectable = math.inf if exhaustion else reach.detectable(wealth)
    wanted = gain and {
        "gain": gain,
        "chance": 0.0 if exhaustion else reach.best_chance(gain, wealth),
        "units_needed": reach.fresh_units(gain, rules.alpha),
        "seeds_needed": None if exhaustion else reach.seeds_needed(gain, wealth),
    }
    return {
        "name": policy.name,
        "judge": rules.judge,
        "checkers": ranks,
        "unit": reach.unit,
        "slices": slices,
        "alpha_left": wealth,
        "noise": {"basis": basis, "item_sd": spread.item_sd, "seed_sd": spread.seed_sd},
        "test": reach.method,
        "detectable_gain": detectable if math.isfinite(detectable) else None,
        "exhaustion": exhaustion,
        "wanted": wanted,
    }


def _size(campaign: Campaign, holdouts: Holdouts) -> tuple[Reach, dict[str, int], float]:
    name = campaign.policy.governor.judge
    if generate := campaign.policy.checkers[name].generate:
        sizes = dict.fromkeys(("open", "guard", "sealed"), generate.count)
        return Reach(generate.count, 1.0, "rows"), sizes, campaign.ledgers.wealth(campaign.state.ledgers)
    holdout = holdouts.enrol(name, keep=False)
    uses = {"open": OPEN, "guard": GUARD, "sealed": SEALED}
    sizes = {part: holdout.items.where(holdout.uses == use).unit_count for part, use in uses.items()}
    return holdout.reach, sizes, campaign.ledgers.wealth([holdout.ledger])


def _assume(campaign: Campaign, reach: Reach, item_sd: float | None) -> Reach:
    rules = campaign.policy.governor
    judge = campaign.policy.checkers[rules.judge]
    low, high = judge.range or (0, 0)
    method: Method = "betting" if judge.range and rules.aggregate == "mean" else "t"
    if item_sd is None and not judge.group and not rules.min_gain.value and rules.aggregate == "mean":
        method = "sign"
    sd = item_sd or math.sqrt(CHANGED) * (high - low or 1)
    return replace(reach, spread=Spread(sd, span=high - low), method=method)
