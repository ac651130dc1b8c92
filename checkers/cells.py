"""Giving cells their types, so that the same rows have the same values in every format."""

import contextlib
import datetime
import json
import math
import re
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from governor.checkers.sheet import UNNAMED, Cells, Sheet, fold
from governor.errors import DataError

# These mean "no value" only among numbers or truth values. Among words, NA may be Namibia.
_MISSING = pa.array(["", "na", "n/a", "#n/a", "nan", "null", "none"], pa.large_string())
_TRUE = pa.array(["true", "pass", "passed", "yes", "correct"], pa.large_string())
_FALSE = pa.array(["false", "fail", "failed", "no", "incorrect"], pa.large_string())

_GAPS = "'\u2019 \u00a0\u202f"  # between thousands, whatever the decimal mark
_PLAIN = r"[+-]?(((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity)"
_WHOLE = r"[+-]?\d+"
_EITHER_WAY = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
_NO_LIST = rf".*(,0\d|\d[.{_GAPS}]\d{{3}},).*"  # 1,05 or 1.234,5
_FIGURE = r"[+-]?[.,]?\d[\d.,]*(e[+-]?\d+)? ?%?"  # in any form, readable or not
_FAULT = r"#[^#\s]+[!?]|#{3,}|#n/[ad]|#nv|err:\d{3}"  # #DIV/0! or #WERT!, as spreadsheets save them
_MONEY = rf"[+-]?\p{{Sc}} ?{_FIGURE}|{_FIGURE}[{_GAPS}]?\p{{Sc}}"
_HEAD = 100  # cells, which rule out most readings of a column
_SUMMARIES = {"total", "totals", "grand_total", "sum", "mean", "average", "avg", "overall"}


def as_text(value: Any) -> str:
    """One spelling for a value from any format: 7, 7.0 and "7" are all "7", and no value is ""."""
    value = _plain(value)
    if isinstance(value, bool | dict | list):
        value = json.dumps(value, sort_keys=True, ensure_ascii=False, default=as_text)
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()  # JSON can hold half an emoji
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def texts(sheet: Sheet, column: str) -> pa.Array:
    """A column of names, such as ids. Padding is no part of a name, and none may be blank."""
    cells = pc.utf8_trim_whitespace(spelled(sheet, column))
    blank = pc.binary_length(cells).to_numpy() == 0
    if blank.any():
        raise sheet.error(column, int(blank.argmax()), "is blank. Fill it in, or delete the row.")
    # A data frame that held whole numbers as floats saves 7 as 7.0.
    untyped = not isinstance(sheet.columns[column], list)
    if untyped and _all(cells, r"-?(0|[1-9]\d*)\.0"):
        return pc.utf8_slice_codeunits(cells, 0, -2)
    return cells


def refuse_summary(sheet: Sheet, column: str) -> None:
    """A spreadsheet's last row may add up the others, and must not count as an item."""
    cells = sheet.columns[column]
    if isinstance(cells, list) or not len(cells):
        return
    last = len(cells) - 1
    if fold(cells[last].as_py()).rstrip(":") in _SUMMARIES and pc.index(cells, cells[last]).as_py() == last:
        raise sheet.error(
            column, last, "looks like a summary of the rows above. Delete the row, or move it up."
        )


def refuse_stray(sheet: Sheet, column: str, *, naming: bool) -> None:
    """A formula that failed, or the odd amount of money, must not turn a column of numbers into text."""
    cells = sheet.columns[column]
    number = f"{_number('.')}|{_number(',')}"
    if isinstance(cells, list) or not _all(_words(cells[:_HEAD]), f"{number}|{_FAULT}|{_MONEY}"):
        return
    words = _words(cells)
    if naming:  # where #N/A would be a name, and not a gap
        words = pc.if_else(pc.starts_with(cells, "#"), pc.ascii_lower(cells), words)
    numbers, faults, money = (_matches(words, pattern) for pattern in (number, _FAULT, _MONEY))
    if not numbers.true_count or pc.or_(numbers, pc.or_(faults, money)).false_count:
        return
    if faults.true_count:
        problem = "is a spreadsheet's error among numbers. Put its formula right, or delete the row."
        raise sheet.error(column, pc.index(faults, True).as_py(), problem)
    if 0 < money.true_count < numbers.true_count:
        problem = "has a currency sign, unlike most numbers there. Take the sign out."
        raise sheet.error(column, pc.index(money, True).as_py(), problem)


def names(sheet: Sheet, column: str) -> "pd.Series[Any]":
    """The same, for a user's code to read: typed like any other column, where that changes no name."""
    if (whole := _plainly_whole(sheet.columns[column])) is not None:
        return pd.Series(whole)
    spellings: pd.Series[str] = texts(sheet, column).to_pandas()
    try:
        values = pd.Series(typed(sheet, column))
    except DataError:  # unclear as a number, but clear as a name
        return spellings
    if values.dtype.kind == "f" and (values.abs() < 2**53).all() and (values % 1 == 0).all():
        values = values.astype(np.int64)
    written = spellings.str.replace(",", ".") if sheet.separator == ";" else spellings
    lossless = values.dtype.kind in "if" and spell(values).eq(written.str.removesuffix(".0")).all()
    return values if lossless or values.dtype.kind == "b" else spellings


def spell(column: "pd.Series[Any]") -> "pd.Series[str]":
    """`as_text` for a whole column."""
    plain = column.dtype.kind == "i" or isinstance(column.dtype, pd.StringDtype)
    return column.astype(str) if plain else column.map(as_text)


def arrow_text(column: "pd.Series[str]") -> pa.Array:
    """In one piece: a column that was joined from several files has a piece for each."""
    return pa.table({"text": column})["text"].cast(pa.large_string()).combine_chunks()


def numbers(sheet: Sheet, column: str) -> NDArray[np.float64]:
    """A column that must hold numbers, percentages or pass/fail words. No value is NaN."""
    cells = sheet.columns[column]
    if isinstance(cells, list) and set(map(type, cells)) <= {int, float, bool, type(None)}:
        with contextlib.suppress(OverflowError):
            return np.array(cells, np.float64)
    cells = spelled(sheet, column)
    with contextlib.suppress(pa.ArrowInvalid):
        values = np.array(cells.cast(pa.float64()), np.float64)
        # A fraction shows that a point does not separate thousands.
        if sheet.separator in (",", None) or ((values != 0) & (np.abs(values) < 1)).any():
            return values
    words = _words(cells)
    words = pc.if_else(pc.is_in(words, _TRUE), "1", pc.if_else(pc.is_in(words, _FALSE), "0", words))
    words = pc.replace_substring_regex(words, f"[{_GAPS}]?%$", "e-2")
    plain = _with_decimal_point(sheet, column, words)
    if plain is None:
        fits = max(
            (_matches(words, _number(mark)).fill_null(True) for mark in ".,"), key=lambda f: f.true_count
        )
        row = pc.index(fits, False).as_py()
        raise sheet.error(column, row, "is not a number like the others. Write it in the form 1234.5.")
    return np.array(plain.cast(pa.float64()), np.float64)


def holds_numbers(sheet: Sheet, column: str) -> bool:
    """Whether most cells do. One mistyped score must not make another column the only choice."""
    fits = _could_be_scores(_words(spelled(sheet, column)))
    return bool(fits.true_count > fits.false_count)


def alike(one: str, other: str) -> bool:
    """Whether two cells differ only in their numbers, as q7 and q12 do. A header is unlike its column."""
    return bool(re.search(r"\d", one)) and re.sub(r"\d+", "0", one) == re.sub(r"\d+", "0", other)


def has_header(sheet: Sheet) -> bool:
    """Whether the columns' names are surely no data: keys that rows share, or a name over numbers."""
    for name, cells in sheet.columns.items():
        if isinstance(cells, list):
            return len(cells) > 1
        head = _could_be_scores(_words(pa.array([name], pa.large_string())))
        body = _could_be_scores(_words(cells))
        if head.false_count and body.true_count > 1 and not body.false_count and not name.startswith(UNNAMED):
            return True
    return False


def _could_be_scores(words: pa.Array) -> pa.Array:
    return pc.or_(_matches(words, _FIGURE), pc.is_in(words, pa.concat_arrays([_TRUE, _FALSE])))


def typed(sheet: Sheet, column: str) -> Any:
    """A column as a user would expect it: numbers or truth values if all its cells are, else untouched."""
    cells = sheet.columns[column]
    if isinstance(cells, list):
        try:
            return _from_values(cells)
        except UnicodeEncodeError as error:
            raise _not_unicode(sheet, column, cells.index(error.object)) from None
    if (whole := _plainly_whole(cells)) is not None:
        return whole
    words = _words(cells)
    if words.null_count < len(words):
        if _all(words, "true|false"):
            return _from_values(pc.equal(words, "true").to_pylist())
        # Where commas separate cells, a quoted "1,2" is more likely a list than a number.
        lists = sheet.separator in (",", None) and pc.match_substring(words, ",").true_count
        thousands = lists and _all(words, _number(".")) and _uses(sheet, ".")
        if not lists or thousands or (_all(words, _number(",")) and _uses(sheet, ",", _NO_LIST)):
            plain = _with_decimal_point(sheet, column, words)
            if plain is not None:
                return _from_digits(plain)
    return pc.if_else(pc.equal(cells, ""), None, cells).to_pandas()


def _plainly_whole(cells: Cells) -> NDArray[np.int64] | None:
    """The commonest column needs no patterns: whole numbers, each written just as it prints."""
    if not isinstance(cells, list) and len(cells) and not cells.null_count and _all(cells[:_HEAD], _WHOLE):
        with contextlib.suppress(pa.ArrowInvalid):
            values = cells.cast(pa.int64())
            if values.cast(cells.type).equals(cells):
                return np.array(values)
    return None


def _plain(value: Any) -> Any:
    """Values that JSON lacks, as JSON would hold them."""
    if isinstance(value, datetime.datetime) and value.tzinfo is None and value.time() == datetime.time():
        value = value.date()
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return str(value)
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    return value.item() if isinstance(value, np.generic) else value


def _from_values(values: list[Any]) -> Any:
    kinds = set(map(type, values))
    if not kinds <= {str, int, float, bool, dict, list, type(None)}:
        values = list(map(_plain, values))
        kinds = set(map(type, values))
    if kinds == {bool}:
        return np.array(values)
    if kinds == {int} and -(2**63) <= min(values) <= max(values) < 2**63:
        return np.array(values, np.int64)
    present = kinds - {type(None)}
    if present and present <= {int, float} and all(abs(v) <= 2**53 for v in values if type(v) is int):
        return np.array(values, np.float64)
    return pd.Series(values, dtype=None if present == {str} else object)


def _from_digits(plain: pa.Array) -> Any:
    values = np.array(plain.cast(pa.float64()), np.float64)
    if not _all(plain, _WHOLE):
        return values
    if np.isinf(values).any():
        return plain.to_pandas()
    if np.nanmax(np.abs(values)) >= 2**53:  # a float would lose the last digits
        return _from_values([digits and int(digits) for digits in plain.to_pylist()])
    return values if plain.null_count else values.astype(np.int64)


def spelled(sheet: Sheet, column: str) -> pa.Array:
    cells = sheet.columns[column]
    if not isinstance(cells, list):
        return cells
    spellings = cells
    if set(map(type, cells)) != {str}:
        spellings = [str(cell) if type(cell) in (str, int) else as_text(cell) for cell in cells]
    try:
        return pa.array(spellings, pa.large_string())
    except UnicodeEncodeError as error:
        raise _not_unicode(sheet, column, spellings.index(error.object)) from None


def _not_unicode(sheet: Sheet, column: str, row: int) -> DataError:
    return sheet.error(column, row, "is not valid Unicode.")


def _words(cells: pa.Array) -> pa.Array:
    words = pc.ascii_lower(pc.utf8_trim_whitespace(cells))
    if pc.starts_with(words, "\u2212").true_count:  # the typographer's minus
        words = pc.replace_substring(words, "\u2212", "-")
    return pc.if_else(pc.is_in(words, _MISSING), None, words)


def _matches(words: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(words, f"^({pattern})$")


def _all(words: pa.Array, pattern: str) -> bool:
    return not any(_matches(part, pattern).false_count for part in (words[:_HEAD], words[_HEAD:]))


def _number(mark: str) -> str:
    """A number with this decimal mark. A leading zero, as in 007, makes a code instead."""
    between = _GAPS + ("," if mark == "." else ".")
    whole = rf"0|[1-9]\d*|[1-9]\d{{0,2}}([{between}]\d{{3}})+"
    return rf"[+-]?((({whole})([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?|inf|infinity)"


def _with_decimal_point(sheet: Sheet, column: str, words: pa.Array) -> pa.Array | None:
    """The column's numbers in the form 1234.5, or None if they are not all numbers of one form."""
    plain = _all(words, _PLAIN)
    if plain and (sheet.separator in (",", None) or not _all(words, f"{_WHOLE}|{_EITHER_WAY}")):
        return words
    marks = [mark for mark in ".," if _all(words, _number(mark))]
    if not marks:
        return None
    if len(marks) == 2 and (unclear := _matches(words, _EITHER_WAY + "(e.*)?")).true_count:
        marks = [mark for mark in marks if _uses(sheet, mark)]
        if plain and sheet.separator != ";" and not marks:
            return words
        if len(marks) != 1:
            raise sheet.error(
                column,
                pc.index(unclear, True).as_py(),
                "may have a decimal mark or a thousands separator. Write it with four decimals, or none.",
            )
    between = _GAPS + ("," if marks[0] == "." else ".")
    return pc.replace_substring(pc.replace_substring_regex(words, f"[{between}]", ""), ",", ".")


def _uses(sheet: Sheet, mark: str, proof: str = ".*") -> bool:
    """Whether some column can only be read with this decimal mark, and has a cell that matches `proof`."""
    other = "," if mark == "." else "."
    columns = (_words(cells) for cells in sheet.columns.values() if not isinstance(cells, list))
    return any(
        _all(words, _number(mark)) and not _all(words, _number(other)) and _matches(words, proof).true_count
        for words in columns
    )
