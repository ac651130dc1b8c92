"""A table as its file holds it, before any cell is given a type, and the limits on such files."""

import difflib
import gzip
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa

from governor.errors import ColumnError, DataError

MAX_BYTES = 2 * 2**30
MAX_ROWS = 10_000_000
MAX_COLUMNS = 10_000
MAX_NESTING = 100

BROKEN_ARCHIVE = (zipfile.BadZipFile, zlib.error, struct.error, OSError, EOFError, RuntimeError)
UNNAMED = "Unnamed: "  # and the column's number, as pandas names a column with a blank header

# Text that has yet to be typed, or values that came with types of their own.
Cells: TypeAlias = pa.Array | list[Any]


@dataclass(frozen=True)
class Sheet:
    path: Path
    columns: dict[str, Cells]
    place: Callable[[int], str]
    """Where a row is in the file, as "line 7". It may be slow: only errors need it."""
    separator: str | None = None
    quote: bool = True
    """Whether messages may show what a cell holds."""
    metrics: tuple[str, ...] = ()
    """The columns that are scores. Only a log knows them."""
    systems: Sequence[str] = ()
    """Each row's system, for a log that can hold several."""
    notes: tuple[str, ...] = ()
    """What the user should know about how the file was read."""

    def find(self, name: str) -> str | None:
        """The column of this name, whatever its case or padding."""
        if name in self.columns:
            return name
        matches = [column for column in self.columns if fold(column) == fold(name)]
        if len(matches) > 1:
            raise DataError(f"{self.path}: {listed(matches)} could each be the column {name!r}. Rename one.")
        return matches[0] if matches else None

    def require(self, name: str) -> str:
        if (found := self.find(name)) is not None:
            return found
        spellings = {fold(column): column for column in self.columns}
        nearest = difflib.get_close_matches(fold(name), spellings, n=1)
        advice = f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""
        names = list(self.columns)
        # A label is often the last of many columns.
        has = (
            listed(names, 20) if len(names) <= 20 else f"{listed(names[:-5], 10)}, then {listed(names[-5:])}"
        )
        raise ColumnError(f"{self.path} has no column {name!r}.{advice} It has {has}.", name)

    def error(self, column: str, row: int, problem: str) -> DataError:
        """An error about one cell. `problem` follows the cell's value in the sentence."""
        cell = self.columns[column][row]
        value = cell.as_py() if isinstance(cell, pa.Scalar) else cell
        shown = brief(value) if self.quote and value not in (None, "") else "the cell"
        return DataError(f"{self.path}, {self.place(row)}, column {column!r}: {shown} {problem}")


def fold(name: str) -> str:
    return "_".join(name.casefold().replace("-", " ").split())


def brief(value: object) -> str:
    """A user's value for a message: short, on one line, with control characters escaped."""
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def listed(values: Iterable[object], most: int = 5) -> str:
    values = list(values)
    shown = ", ".join(brief(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def check_limit(path: Path, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise DataError(f"{path} has more than {limit:,} {unit}, which is the limit. Use a part of it.")


def read_bytes(path: Path) -> bytes:
    try:
        check_limit(path, path.stat().st_size, MAX_BYTES, "bytes")
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        with gzip.open(path) as packed:
            data = packed.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    check_limit(path, len(data), MAX_BYTES, "bytes")
    return data


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DataError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None


def kind_of(path: Path) -> str:
    """The ending that names the file's format: ".csv" for both `a.CSV` and `a.csv.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
