"""JSON, JSON Lines and Parquet: formats whose values come with types of their own."""

import json
import re
from collections.abc import Callable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from governor.checkers.sheet import (
    MAX_BYTES,
    MAX_COLUMNS,
    MAX_NESTING,
    MAX_ROWS,
    Cells,
    Sheet,
    check_limit,
    read_bytes,
)
from governor.errors import DataError

_DECODER = json.JSONDecoder()
_CONTENT = re.compile(r"\S")
_HEAD = 100  # lines, which give the columns their types
_ARROW_TYPES: dict[frozenset[type], pa.DataType] = {
    frozenset({str}): pa.string(),
    frozenset({bool}): pa.bool_(),
    frozenset({int}): pa.int64(),
    frozenset({float}): pa.float64(),
    frozenset({int, float}): pa.float64(),
}


def parse_json(path: Path, text: str) -> tuple[list[Any], Callable[[int], str]]:
    """The values in JSON Lines, in an array or alone in a file, and a way to say where each one is."""
    values: list[Any] = []
    starts: list[int] = []
    end = 0

    def place(index: int) -> str:
        return f"line {text.count(chr(10), 0, starts[index]) + 1}"

    while content := _CONTENT.search(text, end):
        starts.append(start := content.start())
        try:
            value, end = _DECODER.raw_decode(text, start)
            deep = end - start > 2 * MAX_NESTING and _too_deep(value)
        except RecursionError:
            deep = True
        except json.JSONDecodeError as error:
            # A row that was cut short is only noticed on a later line.
            where = place(-1) if values else f"line {error.lineno}"
            raise DataError(f"{path}, {where}: this is not valid JSON ({error.msg}).") from None
        except ValueError:
            raise DataError(f"{path}, {place(-1)}: a number has too many digits.") from None
        if deep:
            raise DataError(f"{path}, {place(-1)}: values are nested past the limit of {MAX_NESTING} levels.")
        values.append(value)
        check_limit(path, len(values), MAX_ROWS, "rows")
    if len(values) == 1 and isinstance(values[0], list):
        return values[0], lambda index: f"element {index + 1}"
    return values, place


def read_flat(path: Path, text: str) -> Sheet | None:
    """Long JSON Lines at Arrow's speed. None unless each line is one object of the same plain columns."""
    text = text.rstrip()
    lines = text.count("\n") + 1
    # Arrow takes `null` for a row, and a NUL for the end.
    objects = text.startswith("{") + text.count("\n{")
    if not _HEAD < lines == objects <= MAX_ROWS or "\0" in text:
        return None
    import pyarrow.json

    try:
        head = [json.loads(line[0]) for line in islice(re.finditer(".+", text), _HEAD)]
        kinds = {name: frozenset(type(row.get(name)) for row in head) - {type(None)} for name in head[0]}
        schema = pa.schema({name: _ARROW_TYPES[kind] for name, kind in kinds.items()})
        if not 0 < len(schema) <= min(MAX_COLUMNS, MAX_BYTES // 8 // lines):
            return None
        table = pyarrow.json.read_json(
            pa.BufferReader(text.encode()),
            pyarrow.json.ReadOptions(use_threads=False),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)
    except (ValueError, KeyError, RecursionError, pa.ArrowException):
        return None
    # Such a number may have been a whole one that lost digits, or a word that only Arrow knows: Inf.
    floats = (column for column in table.columns if column.type == pa.float64())
    if len(table) != lines or not all(pc.all(pc.less(pc.abs(column), 2.0**53)).as_py() for column in floats):
        return None
    columns: dict[str, Cells] = {
        name: column.to_pylist() if column.null_count else column.to_numpy().tolist()
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
    return Sheet(path, columns, lambda row: f"line {row + 1}")


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        level = [item for item in level if isinstance(item, dict | list)]
        if not level:
            return False
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
    return True


def from_records(path: Path, records: Sequence[Any], place: Callable[[int], str]) -> Sheet:
    if not records:
        raise DataError(f"{path} is empty.")
    check_limit(path, len(records), MAX_ROWS, "rows")
    for row, record in enumerate(records):
        if not isinstance(record, dict):
            raise DataError(
                f'{path}, {place(row)}: a row must be an object, such as {{"id": 1, "score": 0.5}}.'
            )
    names = dict.fromkeys(chain.from_iterable(records))
    check_limit(path, len(names), MAX_COLUMNS, "columns")
    # Rows that share no keys would otherwise take memory by the square of the file's size.
    check_limit(path, len(names) * len(records), MAX_BYTES // 8, "cells")
    return Sheet(path, {name: [record.get(name) for record in records] for name in names}, place)


def read_parquet(path: Path) -> Sheet:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(read_bytes(path)))
        check_limit(path, file.metadata.num_rows, MAX_ROWS, "rows")
        check_limit(path, len(file.schema_arrow), MAX_COLUMNS, "columns")
        unpacked = sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups))
        check_limit(path, unpacked, MAX_BYTES, "bytes")
        table = file.read(use_threads=False)
    except (pa.ArrowException, OSError):
        raise DataError(f"{path} is not a readable Parquet file. Write it again.") from None
    columns: dict[str, Cells] = {
        # By way of its digits, 0.1 in single precision is the 0.1 that a CSV of it holds.
        name: (
            column.cast(pa.string()).cast(pa.float64()) if column.type == pa.float32() else column
        ).to_pylist()
        for name, column in zip(table.column_names, table.columns, strict=True)
        # pandas saves an unnamed index like this. It may hold ids, but whole numbers only count the rows.
        if not (name.startswith("__index_level_") and pa.types.is_integer(column.type))
    }
    return Sheet(path, columns, lambda row: f"row {row + 1}")
