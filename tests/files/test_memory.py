"""Tables and columns in memory."""

import subprocess
import sys

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import howsure
from tests.planted import planted_rows
from tests.support import read_rows

ROWS = [
    {"id": 1, "question": "Peru?", "context": "It is Lima.", "samples": ["Lima", "Lima", None]},
    {"id": 2, "question": "Norway?", "context": None, "samples": ["Oslo", "Oslo", "Oslo"]},
]
TABLES = {
    "pandas": pd.DataFrame,
    "pandas with arrays": lambda rows: pa.Table.from_pylist(rows).to_pandas(),
    "pandas with NA": lambda rows: pd.DataFrame(rows).convert_dtypes(),
    "pandas with an index": lambda rows: pd.DataFrame(rows).set_index("id"),
    "pandas records": lambda rows: pa.Table.from_pylist(rows).to_pandas().to_dict("records"),
    "polars": pl.DataFrame,
    "lazy polars": pl.LazyFrame,
    "arrow": pa.Table.from_pylist,
    "datasets": datasets.Dataset.from_list,
    "datasets as numpy": lambda rows: datasets.Dataset.from_list(rows).with_format("numpy"),
    "streamed datasets": lambda rows: datasets.Dataset.from_list(rows).to_iterable_dataset(),
}
COLUMNS = {
    "pandas": pd.Series,
    "polars": pl.Series,
    "arrow": lambda values: pa.chunked_array([values]),
    "numpy": np.array,
    "datasets": lambda values: datasets.Dataset.from_dict({"column": values})["column"],
}


def echo(prompt):
    return prompt


@pytest.mark.parametrize("kind", TABLES)
def test_a_table_is_read_by_rows(kind, tmp_path):
    table = TABLES[kind](ROWS)
    asked = howsure.ask_many(table, model=echo, samples=2)
    assert [result.answer for result in asked] == ["It is Lima.\n\nPeru?", "Norway?"]
    assert [result.confidence for result in howsure.score_many(table)] == [0.5, 1]
    howsure.score_file(table, tmp_path / "table.jsonl")
    howsure.score_file(ROWS, tmp_path / "list.jsonl")
    assert read_rows(tmp_path / "table.jsonl") == read_rows(tmp_path / "list.jsonl")


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_column_is_a_list(kind, tmp_path):
    questions = COLUMNS[kind](["Peru?", "Norway?"])
    assert [result.answer for result in howsure.ask_many(questions, model=echo, samples=2)] == ["Peru?", "Norway?"]
    assert howsure.run(questions, tmp_path / "out.jsonl", model=echo, samples=2).failed == 0
    assert howsure.score(COLUMNS[kind]([42, 42, 7])).answer == "42"


def test_our_own_table_is_read_through_pandas(tmp_path):
    howsure.score_file(planted_rows(30), tmp_path / "scored.csv")
    assert (
        howsure.evaluate(pd.read_csv(tmp_path / "scored.csv")).auroc == howsure.evaluate(tmp_path / "scored.csv").auroc
    )


def test_a_missing_question_is_not_asked():
    asked, missing = howsure.ask_many(pd.Series(["Peru?", None]), model=echo, samples=2)
    assert (asked.answer, "question is empty" in missing.error) == ("Peru?", True)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (datasets.DatasetDict(test=datasets.Dataset.from_list(ROWS)), "with splits, give one"),
        (pd.DataFrame([["a", "b"]], columns=["question", "question"]), 'two columns named "question"'),
    ],
)
def test_what_is_no_table_of_rows_is_named(source, message):
    with pytest.raises(howsure.InputError, match=message):
        howsure.ask_many(source, model=echo)


@pytest.mark.slow
def test_no_table_library_is_imported():
    program = "import sys, howsure; howsure.score_many([['a', 'a']]); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"pandas", "polars", "pyarrow", "datasets"}.isdisjoint(imported)
