"""Items as the JSON Lines that a step reads. pandas' own writer rounds numbers, and Python's is slow."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from governor.checkers.cells import arrow_text, as_text
from governor.runner.call import encode_each

Columns = dict[str, pa.Array]
"""Each cell as JSON."""

_TEXT = pa.large_string()
_ROWS_AT_ONCE = 4096


def encode_columns(items: pd.DataFrame) -> Columns:
    return {str(name): _encode(column) for name, column in items.items()}


def write_items(path: Path, columns: Columns, hide: Iterable[str] = ()) -> Path:
    hidden = set(hide)
    shown = [name for name in columns if name not in hidden]
    keys = [f"{', ' if place else '{'}{json.dumps(name)}: " for place, name in enumerate(shown)]
    with path.open("wb") as file:
        for start in range(0, len(columns[shown[0]]) if shown else 0, _ROWS_AT_ONCE):
            cells = (columns[name].slice(start, _ROWS_AT_ONCE) for name in shown)
            lines = _joined(*(part for pair in zip(keys, cells, strict=True) for part in pair), "}\n")
            file.write(lines.buffers()[-1][: pc.sum(pc.binary_length(lines)).as_py()])
    return path


def _encode(column: "pd.Series[Any]") -> pa.Array:
    """Arrow spells the cells that it spells just as Python does, and Python the others."""
    others = np.zeros(len(column), bool)
    if column.dtype == "str":
        cells = arrow_text(column)
        others = np.array(pc.match_substring_regex(cells, r'[^ -~]|["\\]').fill_null(False))
        cells = _joined('"', cells, '"')
    elif column.dtype == np.float64:
        size, cells = np.abs(column.to_numpy()), pa.array(column).cast(_TEXT)
        others = (size >= 1e9) | ((size < 1e-4) & (size > 0))  # an exponent, or infinity
        if (whole := size == np.floor(size)).any():
            cells = pc.replace_with_mask(cells, whole, _joined(cells.filter(whole), ".0"))
    elif column.dtype in (np.int64, np.bool_):
        cells = pa.array(column).cast(_TEXT)
    else:
        cells, others = pa.nulls(len(column), _TEXT), column.notna().to_numpy()
    if others.any():
        spelled = pa.array(encode_each(column[others].tolist(), _plain), _TEXT)
        cells = pc.replace_with_mask(cells, others, spelled)
    return cells.fill_null("null")


def _joined(*parts: "str | pa.Array") -> pa.Array:
    typed = (pa.scalar(part, _TEXT) if isinstance(part, str) else part for part in (*parts, ""))
    return pc.binary_join_element_wise(*typed)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else as_text(value)
