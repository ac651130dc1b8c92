"""The one table reader, for a checker's data, for its scores and for `governor compare`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from governor.checkers import cells, records, spreadsheets
from governor.checkers.logs import formats
from governor.checkers.sheet import Sheet, kind_of
from governor.errors import ColumnError, DataError


def read_table(
    path: Path,
    *,
    text: Collection[str] = (),
    names: Collection[str] = (),
    columns: Collection[str] = (),
    quote: bool = True,
) -> pd.DataFrame:
    """Read a file's rows, or raise a `DataError` that says where it is unclear.

    The columns named must exist, and come back under the spelling asked for. Those in `text` are never
    typed and never blank; those in `names` are typed where that loses nothing. With `quote` off the
    file is a holdout, and no message shows what a cell holds.
    """
    wanted = [*text, *names, *columns]
    sheet = replace(read_sheet(path, wanted), quote=quote)
    if not quote:
        _check_holdout(sheet, wanted, names)
    asked = {sheet.require(name): name for name in wanted}
    frame = {}
    for column in sheet.columns:
        name = asked.get(column, column)
        if name in text:
            frame[name] = cells.texts(sheet, column).to_pandas()
        elif name in names:
            frame[name] = cells.names(sheet, column)
        else:
            frame[name] = cells.typed(sheet, column)
        if not quote and isinstance(frame[name].dtype, pd.StringDtype):
            cells.refuse_stray(sheet, column, naming=name in names)
    table = pd.DataFrame(frame, copy=False)
    return _one_row_each(table, sheet, asked) if sheet.metrics else table


def _check_holdout(sheet: Sheet, wanted: Collection[str], names: Collection[str]) -> None:
    missing = [name for name in wanted if sheet.find(name) is None]
    if missing and not cells.has_header(sheet):
        raise ColumnError(
            f"{sheet.path} has no column {missing[0]!r}. Check the name, or add a header row. "
            "The first row is not shown, as it may be data.",
            missing[0],
        )
    for name in names:
        cells.refuse_summary(sheet, sheet.require(name))


def _one_row_each(table: pd.DataFrame, sheet: Sheet, asked: Mapping[str, str]) -> pd.DataFrame:
    """A log has a row for each epoch or system, and a checker needs one for each item."""
    ids: pd.Series[str] = cells.texts(sheet, "id").to_pandas()
    for metric in sheet.metrics:
        if cells.holds_numbers(sheet, metric):
            values = pd.Series(cells.numbers(sheet, metric))
            means = values.groupby(ids).transform("mean")
            table[asked.get(metric, metric)] = means.mask(values.isna().groupby(ids).transform("any"))
    return table[~ids.duplicated()].reset_index(drop=True)


def read_sheet(path: Path, expected: Collection[str]) -> Sheet:
    """`expected` holds names that the header may have, which tell it from a title."""
    if path.is_dir():
        return formats.read_folder(path)
    match kind_of(path):
        case ".csv" | ".tsv" | ".tab" | ".txt":
            return spreadsheets.read_delimited(path, expected)
        case ".xlsx" | ".xlsm":
            return spreadsheets.read_workbook(path, expected)
        case ".jsonl" | ".ndjson" | ".json":
            return formats.read_json(path)
        case ".parquet" | ".pq":
            return records.read_parquet(path)
        case ".eval":
            return formats.read_eval(path)
        case ".xml":
            return formats.read_xml(path, [path])
    if not path.exists():
        raise DataError(f"{path} cannot be read: No such file or directory.")
    raise DataError(f"{path}: save it as .csv, .tsv, .jsonl, .json, .parquet or .xlsx, with that ending.")
