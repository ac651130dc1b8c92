"""`governor compare`: is the best of these candidates really better than the baseline?"""

import sys
from pathlib import Path

import click

from governor.cli.output import EXIT_CODES, emit, json_option, plot_option

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("base", type=_PATH)
@click.argument("candidates", metavar="CANDIDATE...", nargs=-1, type=_PATH)
@click.option(
    "--score",
    "scores",
    metavar="NAME",
    multiple=True,
    help="The column or metric to compare, where there is a choice. Repeat it if the files' names differ.",
)
@click.option("--minimize", is_flag=True, help="Lower scores are better.")
@click.option("--group", metavar="COLUMN", help="Items with the same value here are not independent.")
@click.option("--id", "id_column", metavar="COLUMN", help="The column that pairs items.")
@click.option(
    "--tried", metavar="N", type=click.IntRange(0, 10**9), default=0, help="Candidates tried and not shown."
)
@click.option("--shared", is_flag=True, help="Use only the items that every file scores.")
@plot_option
@json_option
def command(
    base: Path,
    candidates: tuple[Path, ...],
    scores: tuple[str, ...],
    minimize: bool,
    group: str | None,
    id_column: str | None,
    tried: int,
    shared: bool,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Pair per-item scores by id, pick the best candidate and bound its gain over BASE.

    Each file is a table (CSV, TSV, JSON Lines, Parquet, xlsx) or a log from lm-evaluation-harness,
    Inspect, OpenAI evals, promptfoo, SWE-bench or JUnit. Exits 0 if the bound is above zero, else 12.
    """
    from governor.checkers.pairing import pair
    from governor.cli.compare_result import describe, judge, verdict

    paired = pair([base, *candidates], id=id_column, scores=scores, group=group, shared=shared)
    if len(paired.names) < 2:
        raise click.UsageError("Give at least one CANDIDATE to compare with BASE.")
    result = judge(paired, minimize, tried)
    if plot:
        from governor.cli.compare_plot import draw

        draw(result, verdict(result)).savefig(plot)
    emit(result, describe(result), as_json)
    sys.exit(EXIT_CODES["accepted" if result["confirmed"] else "rejected"])
