"""Long JSON Lines are read by Arrow, and give what Python's parser gives."""

import pandas as pd
import pytest

from governor.checkers import records
from governor.checkers.logs import formats
from governor.checkers.tables import read_table
from governor.errors import DataError

LINES = [
    f'{{"id": "{n:03}", "day": "2024-01-02", "n": {n}, "x": {n / 7 if n % 2 else n}, "ok": true}}'
    for n in range(110)
]
QUICK = [
    '{"x": 5e-324, "id": "\\u00e9\\n\\ud83d\\ude00é", "n": -9223372036854775808}',
    '{"id": "a", "x": null, "n": null, "ok": null, "day": null}',
    '{"id": "1.0", "x": 0.1000000000000000055511151231257827}\r',
    '{"id": " ", "x": 1}',
    "{}",
]
SLOW = [
    *(
        f'{{"id": "a", {cell}}}'
        for cell in (
            *(
                f'"x": {x}'
                for x in ("NaN", "Inf", "-Infinity", "1e999", "9007199254740993", '"1"', "01", "true")
            ),
            *(f'"n": {n}' for n in ("1.5", "1.0", "9223372036854775808", "[1]")),
            *(f'"day": {day}' for day in ('"\\udc00"', '"\\ud800"', '"\t"', "7")),
            '"ok": 1',
            '"id": "b"',
            '"other": 1',
        )
    ),
    *(f'{{"id": "a"}}{end}' for end in (" null", "\0", ",", ' {"id": "b"}', "\n\n{}")),
    "null",
    "[1]",
    '{"id": "a"',
]


def outcome(path):
    try:
        return read_table(path, names=["id"])
    except DataError as error:
        return str(error)


@pytest.mark.parametrize("last", QUICK + SLOW, ids=ascii)
def test_an_odd_line_gives_the_same_table_or_the_same_error(tmp_path, monkeypatch, last):
    path, text = tmp_path / "rows.jsonl", "\n".join([*LINES, last, ""])
    path.write_text(text)
    assert bool(records.read_flat(path, text)) == (last in QUICK)
    found = outcome(path)
    monkeypatch.setattr(formats, "read_flat", lambda *_: None)
    if isinstance(expected := outcome(path), str):
        assert found == expected
    else:
        pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_a_tool_s_log_is_not_taken_for_a_plain_table(tmp_path):
    (path := tmp_path / "log.jsonl").write_text('{"id": 1, "testIdx": 0, "promptIdx": 0}\n' * 110)
    assert list(outcome(path)) == ["id", "score", "success"]
