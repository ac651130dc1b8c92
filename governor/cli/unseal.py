import sys
from pathlib import Path

import click

from governor.cli.opening import opened, working
from governor.cli.output import address_option, emit, json_option, policy_argument


@click.command()
@policy_argument
@click.option("--yes", is_flag=True, help="Do not ask first, as it does in a terminal.")
@address_option
@json_option
def command(policy: Path, yes: bool, address: str | None, as_json: bool) -> None:
    """Retire the holdout for good, and show the champion's total gain and each sealed test's figures."""
    with opened(policy, address, arrivals=False) as gate:
        if sys.stdin.isatty() and not yes:
            click.confirm("This holdout will never confirm another change. Unseal it?", abort=True, err=True)
        with working("Measuring the gain"):
            figures = gate.unseal()
    low, high = ("unbounded" if figures[end] is None else f"{figures[end]:+.3g}" for end in ("low", "high"))
    lines = [
        "The holdout is retired.",
        f"Champion #{figures['champion']} gains {figures['gain']:+.3g} over the start.",
        f"95% interval, allowing for the holdout's reuse: {low} to {high}.",
        *(
            f"#{id} {test['check']}: "
            + (
                "a step failed"
                if test.get("gain") is None
                else f"gain {test['gain']:+.3g}, p = {test['p_value']:.2g}"
            )
            for id, tests in figures["tests"].items()
            for test in tests
        ),
    ]
    emit(figures, "\n".join(lines), as_json)
