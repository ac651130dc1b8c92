"""Opening the gate for a command that may train."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from governor.gate.governor import Governor


@contextmanager
def opened(
    policy: Path, address: str | None, *, arrivals: bool = True, networked_agent: bool = False
) -> Iterator[Governor]:
    with Governor.open(policy, arrivals=arrivals) as gate, ExitStack() as stack:
        if address is not None:
            from governor.loops.training import on_cluster

            stack.enter_context(on_cluster(gate, address, networked_agent=networked_agent))
        yield gate
