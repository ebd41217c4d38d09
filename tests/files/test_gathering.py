"""Files with one sample to a row."""

import warnings

import pytest

from howsure.files.reading import read_rows

REPLIES = ["10", "10", "10", "20", "20", "20"]
APART, TOGETHER = [REPLIES[:3], REPLIES[3:]], [REPLIES]


def gathered(options=None, **columns):
    columns = {"question": ["Total?"] * 6, "response": REPLIES} | columns
    rows = [{name: values[at] for name, values in columns.items() if values} for at in range(6)]
    return [row.get("samples") for row in read_rows(rows, with_samples=True, **options or {})]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        *(({name: "aaabbb"}, APART) for name in ("id", "system_prompt", "System", "model_name", "LLM", "template")),
        ({"id": [0, 0, 0, 1, 1, 1]}, APART),
        ({"id": [0, "", "", 1, "", ""]}, APART),
        ({"id": "777777", "model": "aaabbb", "question": None}, APART),
        ({"model": ["a", "", "", "b", "", ""], "question": ["Total?", *[""] * 5]}, APART),
        ({"id": range(6)}, TOGETHER),
        ({"id": [1, 2, "", 4, 5, 6]}, TOGETHER),
        ({"temperature": [0.5] * 3 + [1] * 3, "seed": range(6), "prompt_tokens": [7, 7, 8, 7, 7, 7]}, TOGETHER),
    ],
)
def test_only_samples_of_one_question_are_gathered(columns, expected):
    with warnings.catch_warnings(action="error"):
        assert gathered(**columns) == expected


def test_an_unknown_column_that_parts_the_samples_is_pointed_out():
    with pytest.warns(UserWarning, match='differ in "Arm" were scored together'):
        assert gathered(Arm="aaabbb") == TOGETHER
    assert gathered({"columns": {"model": "Arm"}}, Arm="aaabbb") == APART


def test_a_question_that_differs_in_spacing_stays_one_text():
    rows = [{"question": question, "response": "Lima"} for question in ("Peru?", "Peru? ")]
    assert [row.question().text for row in read_rows(rows, with_samples=True)] == ["Peru?"]
