"""What the launcher is asked to start, and how that ended."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from governor.runner.sandbox import Kind, Limits


@dataclass(frozen=True)
class Warm:
    """A process to fork from. Launches that name an equal one share it."""

    python: str = sys.executable
    environment: tuple[tuple[str, str], ...] = ()
    purpose: str = ""
    libraries: Sequence[str] = field(default=(), compare=False)


@dataclass(frozen=True)
class Launch:
    folder: Path
    environment: Mapping[str, str]
    sandbox: Kind
    limits: Limits
    words: Sequence[str] = ()
    call: Mapping[str, Any] | None = None
    """In place of words, the arguments of `call.run`."""
    warm: Warm = Warm()
    timeout: float | None = None
    largest_file: int | None = None
    streams: Literal["keep", "discard"] | list[int] = "keep"
    """What becomes of its output; or three of this process's descriptors, for its input and outputs."""
    halt: Path | None = None
    """Once this file exists the step is ended, and counts as finished."""


@dataclass(frozen=True)
class Exit:
    status: int | None
    """Negative for a signal; None if time ran out."""
    output: str
