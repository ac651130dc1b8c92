from pathlib import Path
from typing import Any

import click

from governor.cli.output import emit, json_option, policy_argument

_BASES = {
    "measured": "measured in this campaign",
    "given": "as given",
    "assumed": "ASSUMED: pass/fail scores, with a tenth of the units changing. Give your own with --sd",
}


def _size(written: str, least: float = 1e-100) -> float:
    if not least <= float(written) <= 1e100:
        raise ValueError(f"it must be a number from {least:g} to 1e100.")
    return float(written)


def _spread(written: str) -> float:
    return _size(written, 0)


@click.command()
@policy_argument
@click.option("--gain", type=_size, metavar="G", help="A gain above min_gain that you want confirmed.")
@click.option("--sd", type=_size, metavar="S", help="SD of a row's (or group's) change in score.")
@click.option("--seed-sd", type=_spread, metavar="S", help="SD of the gain over reruns.")
@json_option
def command(policy: Path, gain: float | None, sd: float | None, seed_sd: float | None, as_json: bool) -> None:
    """Check a policy and its files, and say what its data can confirm and what a run will cost."""
    from governor.checkers.preflight import check_step
    from governor.gate import pins
    from governor.gate.campaign import Campaign
    from governor.gate.plan import plan
    from governor.loops.limits import Limits
    from governor.policies.doubts import doubts
    from governor.runner.site import Site

    with Campaign.open(policy) as campaign:
        rules, found, limits = campaign.policy, plan(campaign, gain, sd, seed_sd), Limits(campaign)
        for key, step in rules.steps.items():
            if key.startswith("loops."):  # the gate checks only its own steps
                check_step(rules, key, step, Site.of(rules, ()))
        state = campaign.state
        now = pins.take_pins(rules, campaign.store, vouched=state.vouched) if state.begun else {}
        changed = pins.blocking(rules, state, now)
        stops = [str(pins.stopped(changed))] if changed else []
        proposals, each = limits.proposals_due(), campaign.test_runs()
        found |= {
            "proposals": proposals,
            "expected_runs": campaign.expected_runs(proposals),
            "runs_per_test": each,
            "warnings": stops + doubts(rules, dict(state.lineage[0].candidate)),
            "unadopted": changed,
        }
        alone = [f"A sealed test takes up to {each} training runs."] if each else []
        cost = limits.cost() if proposals else alone
    emit(found, _text(found, cost), as_json)


def _text(found: dict[str, Any], cost: list[str]) -> str:
    from governor.cli.text import table

    noise, unit, smallest = found["noise"], found["unit"], found["detectable_gain"]
    confirms = smallest and f"gains from {smallest:.3g} above min_gain, four times in five"
    sds = f"SD {noise['item_sd']:.3g} over {unit}, {noise['seed_sd']:.3g} over seeds"
    verdict = "is stopped" if found["unadopted"] else "can run" if found["warnings"] else "is sound"
    rows = {
        "Policy": f"{found['name']} {verdict}",
        "Warnings": "\n".join(found["warnings"]),
        "Checkers": ", ".join(f"{name} ({rank})" for name, rank in found["checkers"].items()),
        "Slices": ", ".join(f"{count:,} {name}" for name, count in found["slices"].items()) + f" {unit}",
        "Alpha left": f"{found['alpha_left']:.3g}",
        "Noise": f"{sds}; {_BASES[noise['basis']]}",
        "Can confirm": found["exhaustion"] or confirms or "nothing: there are too few units",
        "Cost": "\n".join(cost),
    }
    if wanted := found["wanted"]:
        units, seeds = wanted["units_needed"], wanted["seeds_needed"]
        rows[f"A gain of {wanted['gain']:g}"] = "\n".join(
            [
                f"is confirmed {wanted['chance']:.0%} of the time. For 80%:",
                f"a holdout of {units:,} {unit}"
                if units
                else f"no number of {unit} is enough with these seeds",
                f"{seeds:,} seed(s) a side" if seeds else f"no number of seeds is enough with these {unit}",
            ]
        )
    return table(rows)
