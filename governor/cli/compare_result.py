"""The result of `governor compare`, as data and in words."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from governor.checkers.pairing import Paired
from governor.errors import DataError
from governor.stats.winner import pick_winner

ALPHA = 0.05
CAVEAT = (
    "This cannot vouch for candidates that were built or tuned on these same items. "
    "For those, use fresh items or a policy's sealed test."
)


def judge(paired: Paired, minimize: bool, tried: int) -> dict[str, Any]:
    scores, groups = paired.scores, paired.groups
    sums = scores[0] - scores[1:] if minimize else scores[1:] - scores[0]
    for row in sums:  # averaging repeats leaves rounding errors, and one sign of them is no gain
        row[np.abs(row) < 1e-14 * np.abs(scores[0])] = 0
    sizes: NDArray[Any] = np.ones(scores.shape[1])
    if groups is not None:
        sums, sizes = np.array([np.bincount(groups, row) for row in sums]), np.bincount(groups, sizes)
    if len(sizes) < 2:
        unit = "items" if groups is None else "groups"
        raise DataError(f"A comparison needs two or more {unit}, and these files share {len(sizes)}.")
    pass_fail = groups is None and bool(((scores == 0) | (scores == 1)).all())
    # A fixed seed, so that the same files always give the same answer.
    rng = np.random.default_rng(0)
    winner = pick_winner(sums, sizes, rng, alpha=ALPHA, unseen=tried, known_loss=float(pass_fail))
    baseline, *others = (
        {"name": name, "mean": row.mean()} for name, row in zip(paired.names, scores, strict=True)
    )
    ranked = [other | {"gain": row.sum() / sizes.sum()} for other, row in zip(others, sums, strict=True)]
    return {
        "items": scores.shape[1],
        "groups": None if groups is None else len(sizes),
        "baseline": baseline,
        "best": others[winner.index],
        "gain": winner.gain,
        "corrected_gain": winner.corrected_gain,
        "lower_bound": winner.lower_bound,
        "confirmed": winner.lower_bound > 0,
        "alpha": ALPHA,
        "minimize": minimize,
        "tried": tried,
        "candidates": sorted(ranked, key=lambda candidate: -candidate["gain"]),
        "notes": paired.notes,
        "caveat": CAVEAT,
    }


def verdict(result: dict[str, Any]) -> str:
    best, baseline = result["best"]["name"], result["baseline"]["name"]
    if result["confirmed"]:
        return f"Confirmed: {best} is better than {baseline}."
    if result["gain"] > 0:
        return f"Not confirmed: the gain of {best} over {baseline} could be luck."
    return f"Not confirmed: no candidate scored better than {baseline}."


def describe(result: dict[str, Any]) -> str:
    count = len(result["candidates"]) + result["tried"]
    groups = f" in {result['groups']:,} groups" if result["groups"] else ""
    picked = f"allows for picking the best of {count:,}" if count > 1 else "one candidate, so no correction"
    rows = [
        ("Baseline", f"{result['baseline']['mean']:.6g}", result["baseline"]["name"]),
        ("Best", f"{result['best']['mean']:.6g}", result["best"]["name"]),
        ("Raw gain", f"{result['gain']:+.4g}", f"on {result['items']:,} items{groups}"),
        ("Corrected gain", f"{result['corrected_gain']:+.4g}", f"a forecast: {picked}"),
        (
            "Lower bound",
            f"{result['lower_bound']:+.4g}",
            f"with {1 - ALPHA:.0%} confidence, for the whole set",
        ),
    ]
    table = [f"  {label:<15}{figure:>11}  {remark}" for label, figure, remark in rows]
    direction = ["Lower is better, so a gain is a drop in the score."] if result["minimize"] else []
    return "\n".join([verdict(result), "", *table, "", *direction, *result["notes"], CAVEAT])
