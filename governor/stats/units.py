"""Rows grouped into independent units."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.integer[Any]]


class Grouping:
    """Units are counted in the order of their codes.

    A unit's rows usually lie together, so the work is done on each stretch of equal codes, with no sort
    of the rows.
    """

    def __init__(self, codes: Codes) -> None:
        self.codes = codes
        self._starts = np.flatnonzero(np.append(len(codes) > 0, codes[1:] != codes[:-1]))
        self._lengths = np.diff(self._starts, append=len(codes))
        self._units = np.unique(codes[self._starts], return_inverse=True)[1]
        self.sizes: Floats = np.bincount(self._units, self._lengths).astype(np.float64)

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def ranks(self) -> NDArray[np.int64]:
        """Each row's unit, counted from 0."""
        return np.repeat(self._units, self._lengths)

    def sums(self, values: Floats) -> Floats:
        """From shape (seeds, rows) to (seeds, units)."""
        stretches = (np.add.reduceat(line, self._starts, dtype=float) for line in values)
        return np.array([np.bincount(self._units, line) for line in stretches], float)
