import datetime
import gzip
import json
import math

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from governor.checkers import cells, records, sheet
from governor.checkers.cells import as_text
from governor.checkers.tables import read_sheet, read_table
from governor.errors import DataError

ROWS = {
    "id": ["007", "NA", "7"],
    "day": [1, 2, 30],
    "size": [0.1, None, 1234.5],
    "text": ["NA", "007", 'é, "b";\nc'],
    "late": [True, False, True],
    "date": ["2024-03-09", "2024-03-10", "2024-03-11"],
}
WRITERS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "a.csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "german.csv": lambda frame, path: frame.to_csv(
        path, index=False, sep=";", decimal=",", encoding="utf-8-sig"
    ),
    "a.TSV": lambda frame, path: frame.to_csv(path, index=False, sep="\t", lineterminator="\r\n"),
    "a.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "a.json": lambda frame, path: frame.to_json(path, orient="records", indent=2),
    "a.parquet": lambda frame, path: frame.astype({"size": "float32", "date": "datetime64[s]"}).to_parquet(
        path
    ),
    "a.xlsx": lambda frame, path: frame.astype({"date": "datetime64[s]"}).to_excel(path, index=False),
}


def as_scores(path, score="score"):
    found = read_sheet(path, ["id", score])
    return cells.numbers(found, found.require(score)).tolist()


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.csv", scored=False, **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if scored:
            return {"score": as_scores(path), "id": read_table(path, text=["id"])["id"].tolist()}
        return read_table(path, **options).to_dict("list")

    return read


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_values(tmp_path, name):
    WRITERS[name](pd.DataFrame(ROWS), tmp_path / name)
    table = read_table(tmp_path / name, text=["id", "day"])
    pd.testing.assert_frame_equal(table, pd.DataFrame(ROWS | {"day": ["1", "2", "30"]}), check_exact=True)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=8))
def test_floats_round_trip_exactly(tmp_path_factory, values):
    folder = tmp_path_factory.mktemp("floats")
    (folder / "a.csv").write_text("id,x\n" + "".join(f"a,{value!r}\n" for value in values))
    (folder / "a.jsonl").write_text("\n".join(json.dumps({"x": value}) for value in values))
    for path in folder.iterdir():
        assert read_table(path)["x"].tolist() == as_scores(path, "x") == values


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffID , Score\r\na,0.5\r\nb,1200\r\n",
        "Results of May\n\nid,score\na,0.5\n\n,\nb,1200\n",
        "Score;model A;\n;;\nid;score;\na;0,5;\nb;1.200;\n",
        "Run 1, May\nBy us, again\nid;score\na;0,5\nb;1200,0\n",
        "sep=;\nid;score\na;0,5\nb;1\u00a0200\n",
        'id,score\n"a","0,5"\n"b","1200"\n',
        'id,score\na,0.5,\n  \nb,"1,200",\n',
        'id, score\n a, 50%\n"b", "1200"',
        "id\tscore\ra\t5E-1\rb\t+1200.\r",
        "id|score\na|.5\nb|1'200\n",
    ],
)
def test_spreadsheets_forms_are_read(read, content):
    assert read(content, scored=True) == {"id": ["a", "b"], "score": [0.5, 1200]}


def test_a_title_is_skipped_with_no_column_named(read):
    assert read("Results\nx,y\n1,2\n3,4\n") == {"x": [1, 3], "y": [2, 4]}


def test_an_unnamed_index_and_a_single_column_are_read(read):
    assert read(",x\n0,2\n1,3\n") == {"Unnamed: 0": [0, 1], "x": [2, 3]}
    assert read("prompt\nfirst; second\nthird\nfourth\n") == {"prompt": ["first; second", "third", "fourth"]}


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ("x;y\n1,234;0,5\n", 1.234),
        ("x;y\n1.234;0,5\n", 1234),
        ("x\ty\n1.234\t0,5\n", 1234),
        ("x\ty\n1.234\t2\n", 1.234),
        ('x,y\n"1,234",0.5\n', 1234),
        ('x,y\n"1,2",0.5\n', "1,2"),
        ("x,y\n\u22122,1\n", -2),
        ("x,y\n007,1\n", "007"),
        ("x,y\nNA,1\n", "NA"),
        ("x,y\n9007199254740993,1\n", 9007199254740993),
    ],
)
def test_a_cell_is_typed_by_what_the_file_shows(read, content, value):
    assert read(content)["x"] == [value]


def test_na_among_numbers_is_no_value(read):
    first, second = read("x,y\n1,a\nN/A,b\n")["x"]
    assert first == 1
    assert math.isnan(second)


def test_json_keeps_nested_values_and_spells_ids_as_text(read):
    content = '{"id": 7.0, "x": {"a": [1, null]}, "t": "42"}\n\n'
    content += '{"id": 9007199254740993, "x": [], "t": "a\u2028b"}\n'
    expected = {"id": ["7", "9007199254740993"], "x": [{"a": [1, None]}, []], "t": ["42", "a\u2028b"]}
    assert read(content, "a.jsonl", text=["id"]) == expected


def test_one_value_has_one_spelling():
    assert {as_text(value) for value in (7, 7.0, "7", np.int64(7), np.float64(7))} == {"7"}
    assert {as_text(value) for value in (None, math.nan, "")} == {""}
    assert as_text({"b": 1, "a": True}) == as_text({"a": True, "b": 1})
    assert as_text(datetime.datetime(2024, 3, 9)) == "2024-03-09"


def test_the_sheet_with_the_columns_is_found_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "on the run"])
    for row in (["Results"], [], ["ID", "Score"], [7, 0.5], [], [8, "oops"]):
        (book["data"] if "data" in book else book.create_sheet("data")).append(row)
    book.save(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx", text=["id"])["id"].tolist() == ["7", "8"]
    with pytest.raises(DataError, match="row 6, column 'Score': 'oops'"):
        as_scores(tmp_path / "a.xlsx")
    with pytest.raises(DataError, match="2 sheets"):
        read_table(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,scores\na,1\n", r"no column 'score'. Did you mean 'scores'\? It has 'id', 'scores'"),
        ("a.csv", "id,Score,SCORE\na,1,2\n", "could each be"),
        ("a.csv", "id,score,score\na,1,2\n", "columns 2 and 3 have one name"),
        ("a.csv", "T\nid;score\na;1\n\nb;1,234\n", "line 5, column 'score': '1,234' may have a decimal mark"),
        ("a.csv", "id;score\na;0,5\nb;0.5\nc;0,7\n", "line 3.*is not a number like the others"),
        ("a.csv", 'id,score\n"a\na",1\nb,#DIV/0!\n', "line 4.*#DIV/0!"),
        ("a.csv", "id,score\na,1\n,2\n", "line 3, column 'id': the cell is blank"),
        ("a.csv", "id,score\na,1\nb,0,5\nc,1\n", "line 3: the header has 2 cells and this row has 3"),
        ("a.csv", "id,score\na,1\nb\n", "line 3: the header has 2 cells and this row has 1"),
        ("a.csv", 'id,score,t\na,1,"x\nb,1,"y\nc,1,z\n', "line 2: a cell opens with a quote"),
        ("a.csv", b"id,score\n\xe9,1\n", "line 2: this is not UTF-8"),
        ("a.csv", " \n", "is empty"),
        ("a.csv.gz", gzip.compress(b"id,score\n", mtime=0)[:-4], "cannot be read"),
        ("a.jsonl", '{"id": 1}\n{"id": 2\n{"id": 3}', "line 2: this is not valid JSON"),
        ("a.jsonl", '{"id": 1}\n3', "line 2: a row must be an object"),
        ("a.jsonl", '{"id": "\\ud800", "score": 1}', "not valid Unicode"),
        ("a.jsonl", '{"x": ' + "[" * 101 + "]" * 101 + "}", "limit of 100 levels"),
        ("a.jsonl", "[" * 5000, "limit of 100 levels"),
        ("a.parquet", "id,score", "not a readable Parquet file"),
        ("a.xlsx", "id,score", "not a readable workbook"),
        ("a.xls", "id,score", "save it as .csv"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_unclear_file_is_refused_with_its_cause(read, name, content, message):
    with pytest.raises(DataError, match=message):
        read(content, name, scored=True)


def test_a_damaged_workbook_is_refused(read, tmp_path):
    openpyxl.Workbook().save(tmp_path / "a.xlsx")
    data = bytearray((tmp_path / "a.xlsx").read_bytes())
    data[data.index(b"xl/workbook.xml") + len("xl/workbook.xml")] = 0xFF
    with pytest.raises(DataError, match="not a readable workbook"):
        read(bytes(data), "a.xlsx")


def test_cells_can_be_kept_out_of_messages(read):
    with pytest.raises(DataError, match="line 2, column 'x': the cell") as caught:
        read("id;x\na;1,234\n", quote=False)
    assert "1,234" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "marker,labels,0.5\nb,cat,1\nc,dog,2\n"),
        ("a.csv", "marker,id,NA\nb,en,1\nc,de,2\n"),
        ("a.csv", "marker,,x\nb,1,y\nc,2,z\n"),
        ("a.json", '{"marker": 1, "b": 0}'),
    ],
)
def test_a_holdout_with_no_header_shows_none_of_its_rows(read, name, content):
    with pytest.raises(DataError, match="add a header row") as caught:
        read(content, name, names=["id"], columns=["label"], quote=False)
    assert "marker" not in str(caught.value)
    assert "labels" not in str(caught.value)


def test_a_holdout_with_a_header_lists_its_columns(read):
    with pytest.raises(DataError, match=r"Did you mean 'labels'\? It has 'id', 'labels'"):
        read("id,labels\na,0\nb,1\n", names=["id"], columns=["label"], quote=False)


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        *(("y", cell, "spreadsheet's error") for cell in ("#DIV/0!", "#NAME?", "#WERT!", "#NV", "Err:502")),
        *(("y", cell, "currency sign") for cell in ("$12", "-$1,200.50", "12,5 €")),
        ("day", "#N/A", "spreadsheet's error"),
    ],
)
def test_one_odd_cell_does_not_turn_a_holdouts_numbers_into_text(tmp_path, column, cell, cause):
    frame = pd.DataFrame({"day": range(150), "y": 0.5}, dtype=object)
    frame.loc[120, column] = cell
    for name in ("a.csv", "german.csv", "a.xlsx"):
        frame.to_excel(tmp_path / name, index=False) if "xlsx" in name else WRITERS[name](
            frame, tmp_path / name
        )
        with pytest.raises(DataError, match=f" 122, column '{column}': the cell .*{cause}") as caught:
            read_table(tmp_path / name, names=["day"], quote=False)
        assert cell not in str(caught.value)


@pytest.mark.parametrize(
    "column", [["1", "#wow!", "fine"], ["$1", "$2", "3"], ["007", "#REF!", "8"], ["#1", "2", "3:4"]]
)
def test_a_holdouts_real_text_is_left_alone(read, column):
    assert read("\n".join(["y", *column]), quote=False)["y"] == column


def test_a_lookup_that_found_nothing_is_a_gap_among_a_holdouts_numbers(tmp_path):
    (tmp_path / "a.csv").write_text("id,y\n1,2\n2,#N/A\n3,4\n")
    assert read_table(tmp_path / "a.csv", names=["id"], quote=False)["y"].sum() == 6


def test_a_holdouts_total_is_no_item(read):
    with pytest.raises(DataError, match=r"line 4.*summary"):
        read("id,y\n1,5\n2,6\nTotal,11\n", names=["id"], quote=False)
    assert read("id,op\n1,sum\n2,sum\n", names=["id", "op"], quote=False)["op"] == ["sum", "sum"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("g,y\n1.0,a\n2.0,b\n", [1, 2]),
        ("g,y\n007,a\n8,b\n", ["007", "8"]),
        ("g,y\n1.1,a\n1.10,b\n", ["1.1", "1.10"]),
        ("g,y\n0.5,a\n2,b\n", [0.5, 2.0]),
        ("g;y\n0,5;a\n2;b\n", [0.5, 2.0]),
        ("g;y\n1.001;a\n1.002;b\n", ["1.001", "1.002"]),
    ],
)
def test_names_are_typed_where_that_changes_none(read, content, expected):
    assert repr(read(content, names=["g"])["g"]) == repr(expected)


def test_limits_are_stated(read, tmp_path, monkeypatch):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(sheet.MAX_BYTES + 1)
    with pytest.raises(DataError, match="more than 2,147,483,648 bytes"):
        read_table(tmp_path / "big.csv")
    with pytest.raises(DataError, match="more than 10,000 columns"):
        read(json.dumps(dict.fromkeys(range(10_001))), "a.jsonl")
    monkeypatch.setattr(records, "MAX_ROWS", 2)
    with pytest.raises(DataError, match="more than 2 rows"):
        read('{"a": 1}\n' * 3, "a.jsonl")


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["12,5", "3,05"], [12.5, 3.05]),
        (["1.234,5", "7"], [1234.5, 7]),
        (["1,2", "3,4"], ["1,2", "3,4"]),
        (["1,05", "1,05,3"], ["1,05", "1,05,3"]),
    ],
)
def test_a_workbook_s_decimal_commas_are_numbers_where_they_cannot_be_lists(tmp_path, written, expected):
    pd.DataFrame({"id": ["a", "b"], "x": written}).to_excel(tmp_path / "a.xlsx", index=False)
    assert read_table(tmp_path / "a.xlsx")["x"].tolist() == expected
