"""CSV, TSV and xlsx as people save them: any usual separator, titles above the header, blank rows."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from governor.checkers.cells import alike, as_text
from governor.checkers.sheet import (
    BROKEN_ARCHIVE,
    MAX_BYTES,
    MAX_COLUMNS,
    MAX_ROWS,
    UNNAMED,
    Cells,
    Sheet,
    check_limit,
    fold,
    read_bytes,
    read_text,
)
from governor.errors import DataError

SEPARATORS = "\t;,|"
HEADER_SEARCH = 30  # rows
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")

# The default of 128 KiB a cell is less than one long prompt.
csv.field_size_limit(MAX_BYTES - 1)


def read_delimited(path: Path, expected: Collection[str]) -> Sheet:
    text = read_text(path)
    marks = [mark for mark in SEPARATORS if mark == "," or mark in text]
    tops = {mark: list(islice(_rows(text, mark), HEADER_SEARCH)) for mark in marks}
    separator = max(tops, key=lambda mark: _fit([cells for *_, cells in tops[mark]], mark, expected))
    first = _find_header(path, [cells for *_, cells in tops[separator]], expected)
    _, body, header = tops[separator][first]
    spaced = len(header) > 1 and all(name.startswith(" ") for name in header[1:])

    def rows() -> Iterator[tuple[int, int, list[str]]]:
        return islice(_rows(text, separator + " " * spaced, path), first + 1, None)

    columns = None if spaced else _split_quickly(text[body:], separator, len(header))
    if columns is None:
        columns = _split_with_care(path, rows(), header)
    return Sheet(
        path,
        _named(path, header, columns),
        lambda row: f"line {next(islice(rows(), row, None))[0]}",
        separator,
    )


def read_workbook(path: Path, expected: Collection[str]) -> Sheet:
    tabs = {title: rows for title, rows in _tabs(path).items() if rows}
    tops = {
        title: [list(map(as_text, row)) for _, row in rows[:HEADER_SEARCH]] for title, rows in tabs.items()
    }
    titles = [title for title in tabs if any(_mentions(row, expected) for row in tops[title])] or list(tabs)
    if len(titles) != 1:
        raise DataError(f"{path} has {len(titles)} sheets that could be the table. Save just one.")
    first = _find_header(path, tops[titles[0]], expected)
    body = tabs[titles[0]][first + 1 :]
    width = max(len(row) for _, row in tabs[titles[0]])
    header = (tops[titles[0]][first] + [""] * width)[:width]
    columns = [[row[at] if at < len(row) else None for _, row in body] for at in range(width)]
    # A cell's type in a workbook depends on how it was typed in, so it is read like a CSV's.
    texts = [pa.array(map(as_text, column), pa.large_string()) for column in columns]
    return Sheet(path, _named(path, header, texts), lambda row: f"row {body[row][0]}")


def _tabs(path: Path) -> dict[str, list[tuple[int, Sequence[Any]]]]:
    import openpyxl

    data = io.BytesIO(read_bytes(path))
    try:
        check_limit(
            path, sum(part.file_size for part in zipfile.ZipFile(data).infolist()), MAX_BYTES, "bytes"
        )
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            tabs = openpyxl.load_workbook(data, read_only=True, data_only=True).worksheets
            for tab in tabs:
                tab.reset_dimensions()  # some writers state them wrongly
            return {
                tab.title: [(at, row) for at, row in enumerate(tab.values, 1) if any(map(as_text, row))]
                for tab in tabs
                if tab.sheet_state == "visible"
            }
    except (*BROKEN_ARCHIVE, LookupError, TypeError, ValueError, SyntaxError):
        raise DataError(f"{path} is not a readable workbook. Save it again as xlsx or CSV.") from None


def _rows(text: str, separator: str, strict: Path | None = None) -> Iterator[tuple[int, int, list[str]]]:
    """Each row that is not blank: its first line, the offset of its end, and its cells.

    A space after `separator` skips spaces there. With the file's path as `strict`,
    a stray quote is an error.
    """
    end = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for found in _LINE.finditer(text):
            end = found.end()
            yield found[0]

    reader = csv.reader(
        lines(), delimiter=separator[0], skipinitialspace=separator[1:] == " ", strict=strict is not None
    )
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, end, cells
            line = reader.line_num + 1
    except csv.Error:
        raise DataError(
            f"{strict}, line {line}: a cell opens with a quote and does not end with one. "
            "Put the whole cell in quotes, and double those inside it."
        ) from None


def _fit(rows: list[list[str]], separator: str, expected: Collection[str]) -> tuple[int, float, bool]:
    """How well a separator explains the top of a file: a real one gives every row the same width."""
    named = max((_mentions(row, expected) for row in rows if len(row) > 1), default=0)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    share = max(widths.values(), default=0) / max(len(rows), 1)
    # A file of one column is read as comma-separated, whatever else a few of its cells hold.
    return (named, share, separator != "|") if share >= 0.5 else (named, 0, separator == ",")


def _mentions(row: Sequence[str], expected: Collection[str]) -> int:
    return len({fold(cell) for cell in row} & {fold(name) for name in expected})


def _find_header(path: Path, rows: list[list[str]], expected: Collection[str]) -> int:
    """The row that names the most expected columns, or else the first that is wider than a title."""
    if not rows:
        raise DataError(f"{path} is empty.")
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = Counter(filled).most_common(1)[0][0]
    # One name may be blank: data frames are saved with their index unnamed.
    wide = [at for at, row in enumerate(rows) if filled[at] + (not row[0].strip()) >= usual]
    mentions = [_mentions(row, expected) * (count > 1) for row, count in zip(rows, filled, strict=True)]
    best = mentions.index(max(mentions))
    if not mentions[best] or (mentions[best] == 1 and wide[0] < best and _is_data(rows, best, expected)):
        return wide[0]
    return best


def _is_data(rows: list[list[str]], at: int, expected: Collection[str]) -> bool:
    """Whether a row holds an expected name by chance, as one whose language is Indonesian holds `id`."""
    row, below = rows[at], rows[at + 1 :]
    place = next(place for place, cell in enumerate(row) if _mentions([cell], expected))
    recurs = any(other[place : place + 1] == [row[place]] for other in below)
    return recurs or any(any(map(alike, row, other)) for other in below[:1])


def _split_quickly(body: str, separator: str, width: int) -> list[pa.Array] | None:
    """Columns of text, or None unless every row is well quoted and as wide as the header."""
    # Arrow forgives a stray quote, and would swallow the rows after it.
    cell = rf'("([^"]|"")*"|[^"{separator}\r\n][^{separator}\r\n]*)?'
    if '"' in body and not pc.match_substring_regex(body, rf"^({cell}[{separator}\r\n])*{cell}$").as_py():
        return None
    names = [str(at) for at in range(width)]
    data = body.encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    columns = [column.combine_chunks() for column in table.columns]
    blank = np.flatnonzero(_blank(columns[0]))
    for column in columns[1:]:
        blank = blank[_blank(column.take(blank))]
    if not len(blank):
        return columns
    filled = np.delete(np.arange(table.num_rows), blank)
    return [column.take(filled) for column in columns]


def _split_with_care(
    path: Path, rows: Iterator[tuple[int, int, list[str]]], header: list[str]
) -> list[pa.Array]:
    """The slow way, which allows for stray separators at the ends of lines and can name a bad line."""
    width = len(header)
    needed = max(at for at, name in enumerate(header, 1) if name.strip())
    table = []
    for line, _, cells in rows:
        if len(cells) < needed or any(cell.strip() for cell in cells[width:]):
            raise DataError(
                f"{path}, line {line}: the header has {needed} cells and this row has {len(cells)}. "
                "Complete or delete the row, and put quotes around cells that hold the separator."
            )
        table.append(cells + [""] * (width - len(cells)))
    return [pa.array([cells[at] for cells in table], pa.large_string()) for at in range(width)]


def _blank(column: pa.Array) -> Any:
    return pc.binary_length(pc.utf8_trim_whitespace(column)).to_numpy() == 0


def _named(path: Path, header: list[str], columns: list[pa.Array]) -> dict[str, Cells]:
    check_limit(path, len(header), MAX_COLUMNS, "columns")
    check_limit(path, len(columns[0]), MAX_ROWS, "rows")
    named: dict[str, Cells] = {}
    for at, (name, column) in enumerate(zip(map(str.strip, header), columns, strict=True), 1):
        if name in named:
            raise DataError(
                f"{path}: columns {list(named).index(name) + 1} and {at} have one name. Rename one."
            )
        if name or not _blank(column).all():
            named[name or f"{UNNAMED}{at - 1}"] = column
    return named
