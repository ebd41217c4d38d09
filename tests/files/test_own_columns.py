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


@pytest.mark.parametrize("restyle", [str.upper, str.title, lambda header: header.replace("_", " ")])
def test_our_own_table_is_read_whatever_its_letter_case(own, tmp_path, restyle):
    (source, columns), scored = own, tmp_path / "scored.csv"
    howsure.score_file(source, scored, columns=columns, threshold=0.9)
    expected = howsure.evaluate(scored).to_dict()
    header, rest = scored.read_text("utf-8").split("\n", 1)
    scored.write_text(f"{restyle(header)}\n{rest}", "utf-8")
    assert howsure.evaluate(scored).to_dict() == expected
    howsure.score_file(scored, tmp_path / "again.jsonl")
    assert [row["settings"]["threshold"] for row in read_rows(tmp_path / "again.jsonl")] == [0.9, 0.9]


@pytest.mark.parametrize("name", ["alternatives", "Alternatives"])
def test_a_named_column_makes_way_for_ours_and_keeps_its_role(tmp_path, name):
    row = {"question": "Which?", name: ["Lima", "Cusco"], "samples": ["A", "Lima", "B"], "Confidence": "high"}
    howsure.score_file([row], tmp_path / "scored.jsonl", columns={"choices": name})
    howsure.score_file(tmp_path / "scored.jsonl", tmp_path / "again.jsonl")
    [again] = read_rows(tmp_path / "again.jsonl")
    assert (again["input_alternatives"], again["input_confidence"]) == (["Lima", "Cusco"], "high")
    assert again["confidence"] == howsure.score(row["samples"], question="Which?", choices=row[name]).confidence


def test_fields_that_differ_only_in_case_are_both_kept(tmp_path):
    howsure.score_file([{"samples": ["a", "b"], "Confidence": "high", "confidence": 3}], tmp_path / "scored.jsonl")
    [row] = read_rows(tmp_path / "scored.jsonl")
    assert (row["input_confidence"], row["input_input_confidence"]) == ("high", 3)


def test_a_named_column_that_run_moves_keeps_its_role(tmp_path):
    rows = [{"question": "What is the capital of Peru?", "Reasoning": gold} for gold in ("Lima", "Cusco")]
    howsure.run(rows, tmp_path / "run.jsonl", model=lambda prompt: "Lima", columns={"answers": "Reasoning"})
    assert howsure.evaluate(tmp_path / "run.jsonl").ats == 0.5


def test_a_sheet_keeps_its_labels_without_the_number_of_the_chosen_sample(own, tmp_path):
    howsure.score_file(own[0], tmp_path / "scored.jsonl", columns=own[1])
    howsure.export_sheet(tmp_path / "scored.jsonl", tmp_path / "sheet.jsonl")
    rows = [row | {"correct": "Lima" in row["answer"]} for row in read_rows(tmp_path / "sheet.jsonl")]
    trimmed = [{name: value for name, value in row.items() if name != "best"} for row in rows]
    assert howsure.evaluate(trimmed).to_dict() == howsure.evaluate(rows).to_dict()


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
    howsure.explain_file(source, output, columns=columns, model=lambda messages: "Cusco", embedder="none", budget=44)
    assert howsure.report(output).entries[0].question == "What is the capital of Peru?"


def test_numbered_columns_are_not_confused_with_our_answer(tmp_path):
    rows = [{"question": "Where?", "Answer 1": "Lima", "Answer 2": "Lima", "Expected answer": "Lima"}]
    howsure.score_file(rows, tmp_path / "out.jsonl", columns={"samples": "Answer"})
    assert howsure.evaluate(tmp_path / "out.jsonl").all_samples["samples"] == 2


def test_a_question_under_an_unknown_name_is_pointed_out(own, tmp_path):
    with pytest.warns(UserWarning, match='"question": "Customer asks"'):
        howsure.score_file(own[0], tmp_path / "out.jsonl", columns={"samples": "Reply"})


def test_a_column_that_no_row_has_is_one_error_and_no_output(tmp_path):
    with pytest.raises(howsure.InputError, match='"sample": "NAME"'):
        howsure.score_file([{"question": "Where?", "Answer": "Lima"}] * 3, tmp_path / "out.jsonl")
    assert not (tmp_path / "out.jsonl").exists()
