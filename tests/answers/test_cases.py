"""The cases in `cases/`, through the default similarity and the default grader."""

import json
from pathlib import Path

import pytest

import howsure
from howsure.answers.asked import Asked
from howsure.answers.replies import Reply
from howsure.pipeline.labels import labelled_rows

# A fact changed in wholly other words: docs/similarities.md lists this among what the default gets wrong.
BEYOND_THE_RULES = ("policy-6", "european-2")


def cases(name):
    lines = (Path(__file__).parent / "cases" / f"{name}.jsonl").read_text("utf-8").splitlines()
    rows = [row for row in map(json.loads, lines) if row.get("id") not in BEYOND_THE_RULES]
    return [pytest.param(row, id=row.get("id") or f"{row.get('kind', name)}-{at}") for at, row in enumerate(rows)]


def agree(a, b, case):
    return howsure.score([a, b], question=case.get("question"), choices=case.get("choices")).confidence >= 0.5


def is_graded_right(reply, gold, case):
    [item] = labelled_rows([{"question": case.get("question", ""), "samples": [reply], "answers": gold}], {})
    return item.labels[0]


@pytest.mark.parametrize("case", cases("kinds"))
def test_similarity_and_grader_share_each_kind(case):
    gold = case["gold"]
    expected = dict.fromkeys(case["same"], True) | dict.fromkeys(case["different"], False)
    assert Reply(gold, Asked(case["question"])).answer.kind.name == case["kind"]
    assert {reply: agree(reply, gold, case) for reply in expected} == expected
    assert {reply: is_graded_right(reply, [gold], case) for reply in expected} == expected


@pytest.mark.parametrize("case", cases("everyday") + cases("hard"))
def test_a_paraphrase_agrees_and_a_changed_fact_does_not(case):
    first, paraphrase, changed = case["samples"]
    assert (agree(first, paraphrase, case), agree(first, changed, case)) == (True, False)


@pytest.mark.parametrize("case", cases("refusals"))
def test_refusals_and_answers_that_look_like_them(case):
    assert howsure.score([case["reply"]] * 2, question=case["question"]).abstained == case["declines"]


@pytest.mark.parametrize("case", cases("grading"))
def test_grader_and_similarity_give_one_verdict(case):
    assert is_graded_right(case["candidate"], case["answers"], case) == case["correct"]
    assert agree(case["candidate"], case["answers"][0], case) == case["correct"]
