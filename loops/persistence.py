"""Trying again after the machine's failures. They are no evidence about a candidate."""

import threading
from collections.abc import Callable
from typing import TypeVar

from governor.errors import InfrastructureError

T = TypeVar("T")

MAX_FAILURES = 5
FIRST_WAIT = 0.1


class GaveUpError(InfrastructureError):
    """One that `persist` does not try again."""


def persist(work: Callable[[], T], stopped: threading.Event, say: Callable[[str], None]) -> T:
    failures = 0
    while True:
        try:
            return work()
        except GaveUpError:
            raise
        except InfrastructureError as error:
            cause = str(error).rstrip(".")
            if (failures := failures + 1) == MAX_FAILURES:
                raise GaveUpError(
                    f"Stopped after {failures} failures in a row: {cause}. Run again to resume."
                ) from error
            if stopped.wait(FIRST_WAIT * 2 ** (failures - 1)):
                raise
            say(f"Trying again: {cause}.")
