"""A step gets the bytes that Python's own JSON writer would give."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from governor.checkers import encoding


def written(folder, items, hide=()):
    return encoding.write_items(folder / "items", encoding.encode_columns(items), hide).read_text()


def expected(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(
        st.fixed_dictionaries(
            {
                "text": st.none() | st.text(),
                '"é" %s': st.none() | st.floats(allow_nan=False),
                "whole": st.integers(-(2**63), 2**63 - 1),
                "flag": st.booleans(),
                "nested": st.none() | st.lists(st.text(max_size=2), max_size=2),
            }
        ),
        min_size=1,
    )
)
def test_every_kind_of_cell_is_written_as_json(tmp_path_factory, rows):
    rows = [dict(sorted(row.items())) for row in rows]
    assert written(tmp_path_factory.getbasetemp(), pd.DataFrame(rows)) == expected(rows)


def test_floats_of_every_size_keep_their_digits_and_stay_floats(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(size=5000) * 10.0 ** rng.integers(-8, 20, 5000)
    values = np.concatenate([values, values.round(), values.round(3), 10.0 ** np.arange(-8, 23), [-0.0]])
    assert written(tmp_path, pd.DataFrame({"x": values})) == expected({"x": x} for x in values.tolist())


@pytest.mark.parametrize("count", [0, 1, 7])
def test_a_part_of_joined_files_is_written_without_its_hidden_columns(tmp_path, monkeypatch, count):
    monkeypatch.setattr(encoding, "_ROWS_AT_ONCE", 3)
    files = [pd.DataFrame({"label": "secret", "id": [f"{n}{end}" for n in range(5)]}) for end in "aé"]
    items = pd.concat(files, ignore_index=True)[2 : 2 + count]
    assert written(tmp_path, items, ["label"]) == expected({"id": id} for id in items["id"])
