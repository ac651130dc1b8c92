"""The pages' charts, as SVG. The review server draws them when a browser asks."""

import io
import math
import threading
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from governor.record.entries import OVERRIDE, PROMOTE
from governor.record.pages import finding_charts
from governor.record.pages.blocks import COLOURS
from governor.record.pages.findings import found
from governor.record.pages.history import History, Point

RIVALS = 500
_MARKERS = {"exhausted": "s", "invalid": "x", "rejected": "X", "pending": "D", "accepted": "*"}
_DRAWING = threading.Lock()  # matplotlib's font cache is not safe between threads


def draw(name: str, history: History, id: int, format: str = "svg") -> bytes:
    with _DRAWING:
        figure = Figure(figsize=(9, 2.2 if name == "budgets" else 3.4), layout="constrained")
        if name == "rivals":
            _rivals(figure.subplots(), history.points(until=id, last=RIVALS))
        elif name == "progress":
            _progress(figure.subplots(), history)
        elif name == "training":
            for finding in found(history, "training", str(id))[-1:]:
                finding_charts.training(figure, finding)
        elif name == "watch":
            finding_charts.watch(figure, found(history, "world"))
        else:
            _budgets(figure, history)
        for axes in figure.axes:
            axes.spines[["top", "right"]].set_visible(False)
        if name != "budgets":
            figure.legend(loc="outside right upper", frameon=False)
        picture = io.BytesIO()
        figure.savefig(picture, format=format)
        return picture.getvalue()


def _rivals(axes: Axes, points: Sequence[Point]) -> None:
    measured = [(p.outcome, p.raw_gain, p.corrected_gain or 0) for p in points if p.raw_gain is not None]
    axes.axhline(0, color="#c5cbd3", linewidth=0.8)
    axes.axline((0, 0), slope=1, color="#c5cbd3", linestyle="--", linewidth=0.8, label="no correction")
    _scatter(axes, measured)
    for _, raw, corrected in measured[-1:]:
        axes.scatter(
            raw, corrected, s=260, facecolor="none", edgecolor="black", label="this proposal", zorder=4
        )
    among = f"the latest {RIVALS} proposals" if len(points) == RIVALS else "the proposals so far"
    axes.set(xlabel=f"Raw gain over the lead of the time, among {among}", ylabel="Corrected gain")
    axes.margins(0.08)


def _progress(axes: Axes, history: History) -> None:
    points = history.points()
    # An override has no gain on record, so its reign is a gap in the lines.
    level = defaultdict(lambda: math.nan, {p.id: p.over_start for p in points if p.over_start is not None})
    level["0"] = 0
    ids = [0, *(int(point.id) for point in points)]
    best = list(accumulate((point.over_start or 0 for point in points), max, initial=0.0))
    leads, reigns = {0: 0.0} | {int(point.id): level[point.lead] for point in points}, []
    for event in history.events("champion", "vetoed"):
        if event.kind == "champion":
            reigns.append((history.position(event), level[event.data["id"]]))
        if event.kind == "vetoed" or event.data["how"] == "rollback":
            leads[history.position(event)] = reigns[-1][1]
    reigns += [(max(ids[-1], place), height) for place, height in reigns[-1:]]
    axes.step(
        ids, best, where="post", color=COLOURS["rejected"], linestyle=":", label="keep-the-best's claim"
    )
    axes.step(*zip(*sorted(leads.items()), strict=True), where="post", color=COLOURS["kept"], label="lead")
    axes.step(
        *zip(*reigns, strict=True),
        where="post",
        color=COLOURS["accepted"],
        linewidth=4,
        alpha=0.5,
        label="champion",
    )
    marks = [(p.outcome, int(p.id), level[p.lead if p.proposer == PROMOTE else p.id]) for p in points]
    _scatter(axes, [mark for mark in marks if not math.isnan(mark[2])])
    overrides = [int(point.id) for point in points if point.proposer == OVERRIDE]
    unscored = [id for _, id, height in marks if math.isnan(height) and id not in overrides]
    for label, places, top, colour in (
        ("override, not certified", overrides, 1, "black"),
        ("no score", unscored, 0.05, COLOURS["invalid"]),
    ):
        if places:
            axes.vlines(places, 0, top, colour, label=label, transform=axes.get_xaxis_transform())
    axes.set(xlabel="Proposal", ylabel="Gain over the start, open slice")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _budgets(figure: Figure, history: History) -> None:
    points, started = history.points(), history.latest("started")
    ids = [0, *(int(point.id) for point in points)]
    curves = {
        "Alpha left in the ledger": [started.get("alpha"), *(point.alpha_left for point in points)],
        "Guard answers left": [started.get("guard_budget"), *(point.guard_left for point in points)],
    }
    for axes, (title, values) in zip(figure.subplots(1, 2), curves.items(), strict=True):
        # Few proposals change a budget, and a corner for each of 10,000 would make megabytes.
        corners = [n for n in range(len(ids)) if n in (0, len(ids) - 1) or values[n] != values[n - 1]]
        across, up = [ids[n] for n in corners], [values[n] for n in corners]
        axes.step(across, up, where="post", color=COLOURS["kept"])
        axes.fill_between(across, up, step="post", color=COLOURS["kept"], alpha=0.12)
        axes.set(title=title, xlabel="Proposal", ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _scatter(axes: Axes, marks: Sequence[tuple[str, float, float]]) -> None:
    for outcome, colour in COLOURS.items():
        if places := [(x, y) for kind, x, y in marks if kind == outcome]:
            size = {"accepted": 150, "discarded": 18 if len(places) < 200 else 5}.get(outcome, 40)
            order = 1 if outcome == "discarded" else 3
            across, up = zip(*places, strict=True)
            axes.scatter(
                across,
                up,
                s=size,
                color=colour,
                marker=_MARKERS.get(outcome, "o"),
                label=outcome,
                zorder=order,
            )
