import itertools

import numpy as np
import pandas as pd

from governor.checkers.identity import _MAYBE_NUMBER, mark, same_rows


def test_marks_are_those_that_stored_journals_hold():
    marks = mark(pd.DataFrame({"id": ["a"], "x": [1.5], "y": ["text"], "z": [None]}), "id")
    assert (int(marks.ids[0]), int(marks.content[0])) == (5998658409832145221, 10394350453548253625)


def test_a_value_is_the_same_whatever_type_its_column_got():
    plain = pd.DataFrame({"id": ["a", "b"], "x": [7, 0], "y": [np.nan, 2.5]})
    mixed = pd.DataFrame({"id": ["a", "b", "c"], "x": ["7", "0", "n"], "y": [None, 2.5, {"k": 1}]})
    assert list(mark(mixed, "id").content[:2]) == list(mark(plain, "id").content)


def test_rows_with_equal_values_are_told_apart_by_id():
    table = pd.DataFrame({"id": [str(n) for n in range(200)], "x": [0, 0, *range(2, 200)]})
    assert list(same_rows(mark(table[::-1], "id"), mark(table, "id"))) == list(range(199, -1, -1))


def test_no_word_that_pandas_takes_for_a_number_is_passed_over():
    parts = [
        "",
        " ",
        "\t",
        "\0",
        "-",
        "+",
        ".",
        "7",
        "9" * 19,
        "e",
        "E",
        "Inf",
        "infinity",
        "nan",
        "x",
        "\u0663",
    ]
    words = pd.Series(["".join(each) for each in itertools.product(parts, repeat=3)])
    numbers = words[pd.to_numeric(words, errors="coerce").notna()]
    assert len(numbers) > 100
    assert numbers.str.contains(_MAYBE_NUMBER).all()


def test_half_an_emoji_in_a_nested_or_mixed_cell_is_part_of_its_row():
    texts = ["cut \ud83d", "cut \ud83e", "cut "]
    for cells in ([[{"content": text}] for text in texts], texts):
        table = pd.DataFrame({"id": range(4), "x": pd.Series([*cells, 1], dtype=object)})
        assert len(set(mark(table, "id").content)) == 4
