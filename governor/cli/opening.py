"""Opening the gate for a command that may train."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import governor


@contextmanager
def opened(
    policy: Path, address: str | None, *, arrivals: bool = True, networked_agent: bool = False
) -> Iterator[governor.Governor]:
    with governor.Governor.open(policy, arrivals=arrivals) as gate, ExitStack() as stack:
        if address is not None:
            from governor.loops.training import on_cluster

            stack.enter_context(on_cluster(gate, address, networked_agent=networked_agent))
        yield gate


@contextmanager
def working(task: str) -> Iterator[None]:
    """On a terminal, show that minutes of silence are work."""
    if not sys.stderr.isatty():
        yield
        return
    from governor.cli.progress import spinner

    with spinner(task):
        yield
