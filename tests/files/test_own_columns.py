"""Columns that a user has named once keep their roles in every later command."""

import csv

import pytest

import howsure
from tests.support import read_rows

REPLIES = [["The capital of Peru is Lima.", "The capital of Peru is Cusco.", "Lima"], ["Cusco", "It is Cusco.", "Lima"]]


@pytest.fixture(params=["Soll", "answer", "Answer"])
def own(request, tmp_path):
    """A table, and the names of its columns."""
    with (tmp_path / "own.csv").open("w", newline="") as file:
        header = ["Customer asks", request.param, "Reply 1", "Reply 2", "Reply 3"]
        csv.writer(file).writerows([header, *(["What is the capital of Peru?", "Lima", *row] for row in REPLIES)])
    return tmp_path / "own.csv", {"question": "Customer asks", "answers": request.param, "samples": "Reply"}


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize("repeated", [False, True])
def test_a_scored_file_remembers_them(own, tmp_path, suffix, repeated):
    (source, columns), scored = own, tmp_path / f"scored.{suffix}"
    howsure.score_file(source, scored, columns=columns)
    again = {"columns": columns} if repeated else {}
    howsure.score_file(scored, tmp_path / "again.jsonl", **again)
    expected = [howsure.score(row, question="What is the capital of Peru?").confidence for row in REPLIES]
    assert [row["confidence"] for row in read_rows(tmp_path / "again.jsonl")] == expected
    assert howsure.evaluate(tmp_path / "again.jsonl", **again).ats == 0.5
    howsure.export_sheet(scored, tmp_path / "sheet.jsonl", **again)
    row = read_rows(tmp_path / "sheet.jsonl")[1]
    assert (row["question"], row["samples"]) == ("What is the capital of Peru?", REPLIES[1])


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_a_run_and_an_explanation_remember_them(own, tmp_path, suffix):
    (source, columns), output = own, tmp_path / f"out.{suffix}"
    howsure.run(source, output, columns=columns, model=lambda prompt: "Cusco")
    assert howsure.evaluate(output).ats == 0
    howsure.explain_file(source, output, columns=columns, model=lambda prompt: "Cusco", embedder="none", budget=44)
    assert howsure.report(output).entries[0].question == "What is the capital of Peru?"


def test_numbered_columns_are_not_confused_with_our_answer(tmp_path):
    rows = [{"question": "Where?", "Answer 1": "Lima", "Answer 2": "Lima", "Expected answer": "Lima"}]
    howsure.score_file(rows, tmp_path / "out.jsonl", columns={"samples": "Answer"})
    assert howsure.evaluate(tmp_path / "out.jsonl").all_samples["samples"] == 2


def test_a_question_under_an_unknown_name_is_pointed_out(own, tmp_path):
    with pytest.warns(UserWarning, match='--column "question=Customer asks"'):
        howsure.score_file(own[0], tmp_path / "out.jsonl", columns={"samples": "Reply"})


def test_a_column_that_no_row_has_is_one_error_and_no_output(tmp_path):
    with pytest.raises(howsure.InputError, match="--column sample=NAME"):
        howsure.score_file([{"question": "Where?", "Answer": "Lima"}] * 3, tmp_path / "out.jsonl")
    assert not (tmp_path / "out.jsonl").exists()
