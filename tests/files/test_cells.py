"""What a cell of text is read as."""

import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import howsure
from howsure.files.literals import parsed
from howsure.files.reading import read_rows
from tests.support import write_rows


def only_row(path, **cells):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["question", *cells], ["Which?", *cells.values()]])
    [row] = read_rows(path, with_samples=True)
    return row


@pytest.mark.parametrize("column", ["gold", "answers", "answer"])
@pytest.mark.parametrize(
    ("cell", "gold"),
    [
        *((whole, [whole]) for whole in ("[2, 5]", "[2, 5)", "[-1.50, 2]", "[[1, 0], [0, 1]]", "{5, 2}", '{"a": 1}')),
        ("['2', '5']", ["2", "5"]),
        ("['Lima' nan]", ["Lima"]),
        ("[42]", ["42"]),
        ("{'text': array(['Lima'], dtype=object), 'answer_start': array([3], dtype=int32)}", ["Lima"]),
    ],
)
def test_a_gold_cell_is_a_list_only_of_texts(tmp_path, column, cell, gold):
    assert only_row(tmp_path / "a.csv", samples='["x", "x"]', **{column: cell}).gold() == gold
    howsure.score_file(tmp_path / "a.csv", tmp_path / "scored.csv")
    assert next(read_rows(tmp_path / "scored.csv", with_samples=True)).gold() == gold


def test_gold_from_json_survives_our_own_table(tmp_path):
    for fields, gold in (({"answers": [1990, 1991]}, ["1990", "1991"]), ({"gold": "[2, 5]"}, ["[2, 5]"])):
        howsure.score_file(write_rows(tmp_path / "a.jsonl", [{"samples": ["x", "x"], **fields}]), tmp_path / "a.csv")
        assert next(read_rows(tmp_path / "a.csv", with_samples=True)).gold() == gold


def test_lists_as_pandas_writes_them(tmp_path):
    chat = np.array([{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Capital?"}])
    row = {
        "messages": chat,
        "samples": ["Paris", np.nan, np.str_("Lyon")],
        "correct": np.array([True, True, False]),
        "logprobs": np.array([-0.5, -1.0, -2.0]),
    }
    pd.DataFrame([row]).to_csv(tmp_path / "a.csv")
    [read] = read_rows(tmp_path / "a.csv", with_samples=True)
    assert [(s.text, s.finish_reason, s.logprob) for s in read.samples()] == [
        ("Paris", None, -0.5),
        ("", "error", -1),
        ("Lyon", None, -2),
    ]
    assert (read.labels(3), read.question().text) == ([True, True, False], "Capital?")


@given(st.lists(st.none() | st.booleans() | st.integers(-9, 9) | st.text("ab ,:'\"\\\n[])nan", max_size=6), max_size=5))
def test_any_printed_list_reads_back(values):
    assert parsed(repr(values)) == parsed(str(np.array(values, object))) == values


@pytest.mark.parametrize("cell", ["[1 2 ... 8 9]", "[Paris, Lyon]", "['open", "[" * 100_000], ids=range(4))
def test_what_is_no_whole_list_stays_text(cell):
    assert parsed(cell) == cell
