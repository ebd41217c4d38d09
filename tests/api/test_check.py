"""Checking an answer that the user already has."""

import asyncio
import csv
import json
import pickle
import random

import pandas as pd
import pytest

import howsure
from howsure.grounding import Checker, Claim, Support
from tests.support import Direct, command, read_rows, write_rows

POLICY = "You can return items within 30 days of delivery. Return shipping costs $4.99."
QUESTION = "How long do I have to return an item?"
RIGHT, WRONG = "You can return items within 30 days.", "You can return items within 90 days."
CONVERSATION = [
    {"role": "user", "content": [{"type": "text", "text": QUESTION}]},
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "1", "type": "function", "function": {"name": "policy", "arguments": "{}"}}],
    },
    {"role": "tool", "tool_call_id": "1", "content": POLICY},
]


def saying(text):
    return Direct(lambda messages, seed: text)


@pytest.fixture(autouse=True)
def no_model_is_loaded_unasked(monkeypatch):
    monkeypatch.setattr("howsure.models._load_embedded", lambda *_: pytest.fail("The default model was loaded."))


def test_each_sentence_gets_a_verdict_with_its_place_and_evidence():
    answer = f" <think>Hmm.</think>\nGreat question! {WRONG} Return shipping costs $4.99. Refunds arrive by cheque."
    passages = ["Our shop is in Leeds.", POLICY]
    found = howsure.check(answer, question=QUESTION, context=passages)
    assert [span.verdict for span in found.spans] == [None, "contradicted", "supported", "unsupported"]
    assert all(answer[span.start : span.end] == span.text for span in found.spans)
    evidence = found.spans[1].evidence
    assert (evidence.passage, passages[1][evidence.start : evidence.end]) == (1, evidence.text)
    assert "30 days" in evidence.text
    assert found.confidence == found.support < 0.5
    assert found.agreement is None


@pytest.mark.parametrize("context", [POLICY, ["", POLICY], {"returns": POLICY}, [{"id": 7, "text": POLICY}]])
def test_passages_come_as_a_text_a_list_or_records(context):
    right, wrong = (howsure.check(answer, context=context, threshold=0.5) for answer in (RIGHT, WRONG))
    assert (right.answer, wrong.answer, wrong.abstained) == (RIGHT, None, True)


def test_the_result_is_about_the_given_answer_and_shows_what_the_samples_favour():
    for against in ({"samples": ["Paris"] * 3 + ["Lyon"]}, {"model": saying("Paris"), "samples": 4}):
        found = howsure.check("Lyon", question="Capital of France?", **against)
        assert (found.answer, found.best, len(found.samples)) == ("Lyon", 0, 5)
        assert found.confidence <= 0.25
        assert (found.alternatives[0].answer, found.favoured.answer) == ("Lyon", "Paris")
    assert howsure.check("Paris", samples=["Paris", "Paris", "Lyon"]).favoured is None


def test_the_confidence_is_the_weaker_of_support_and_agreement():
    unanimous = howsure.check(WRONG, question=QUESTION, context=POLICY, model=saying(WRONG))
    assert unanimous.agreement == 1
    assert unanimous.confidence == unanimous.support < 0.3
    disputed = howsure.check(RIGHT, question=QUESTION, context=POLICY, samples=[WRONG] * 3)
    assert disputed.support > 0.7
    assert disputed.confidence == disputed.agreement < 0.3


def test_ask_run_and_score_use_their_context(tmp_path):
    options = {"model": saying(WRONG), "threshold": 0.5, "seed": 0}
    assert howsure.ask(QUESTION, context=[POLICY], **options).abstained
    assert howsure.score([WRONG] * 5, question=QUESTION, context=POLICY).confidence < 0.3
    assert howsure.ask(QUESTION, context=POLICY, checker="none", **options).confidence == 1
    for name in ("out.jsonl", "out.csv"):
        assert howsure.run([{"question": QUESTION, "context": POLICY}], tmp_path / name, **options).abstained == 1
        howsure.score_file(tmp_path / name, tmp_path / "again.jsonl")
        [again], [first] = (read_rows(tmp_path / name) for name in ("again.jsonl", "out.jsonl"))
        assert {name: again[name] for name in first} == first


def test_a_supported_minority_beats_a_contradicted_majority():
    result = howsure.score([WRONG] * 3 + [RIGHT] * 3, question=QUESTION, context=POLICY)
    assert result.answer == RIGHT


def test_a_users_own_support_column_stays_theirs(tmp_path):
    rows = [
        {"samples": ["a", "a"], "support": "Because."},
        {"samples": [RIGHT] * 2, "context": POLICY, "support": "So."},
    ]
    howsure.score_file(rows, tmp_path / "once.csv")
    howsure.score_file(tmp_path / "once.csv", tmp_path / "twice.jsonl")
    plain, checked = read_rows(tmp_path / "twice.jsonl")
    assert (plain["support"], checked["input_support"]) == ("Because.", "So.")
    assert checked["support"] > 0.7


def test_a_conversation_with_tools_is_sent_whole_and_its_results_are_the_passages():
    model = saying(WRONG)
    found = howsure.check(WRONG, question=CONVERSATION, model=model)
    assert (found.agreement, found.spans[0].verdict) == (1, "contradicted")
    [request] = model.requests
    assert [message["role"] for message in request.messages] == ["user", "assistant", "tool"]
    assert request.messages[1]["tool_calls"] == CONVERSATION[1]["tool_calls"]
    assert howsure.check(RIGHT, question=CONVERSATION).confidence > 0.7


@pytest.mark.parametrize("answer", ["The passages do not mention a warranty.", "Hello! How can I help you today?"])
def test_an_answer_that_claims_nothing_is_not_sure(answer):
    found = howsure.check(answer, context=POLICY)
    assert (found.confidence, found.abstained, found.support) == (0, True, None)
    assert {span.verdict for span in found.spans} == {None}


@pytest.mark.parametrize(
    ("answer", "given", "message"),
    [
        (RIGHT, {"question": QUESTION}, "nothing to check the answer against"),
        (" ", {"context": POLICY}, "answer is empty"),
        (None, {"context": POLICY}, "answer is empty"),
        (RIGHT, {"context": [" "]}, "context is empty"),
        (RIGHT, {"context": "", "samples": [RIGHT]}, "context is empty"),
        (RIGHT, {"context": [{"a set"}]}, "holds a set"),
        (RIGHT, {"context": ["x" * 2_000_001] * 2}, "over 4,000,000 characters"),
        (RIGHT, {"context": POLICY, "checker": "judge"}, "name the model that judges"),
        (RIGHT, {"context": POLICY, "checker": "none"}, "nothing to agree with"),
    ],
    ids=range(9),
)
def test_what_cannot_be_checked_is_named(answer, given, message):
    with pytest.raises(howsure.InputError, match=message):
        howsure.check(answer, **given)


def test_a_model_that_is_down_is_no_verdict_on_the_answer():
    with pytest.raises(howsure.ModelError, match="ZeroDivision"):
        howsure.check(RIGHT, question=QUESTION, model=lambda prompt, temperature: 1 / 0)


def test_bad_rows_get_errors_and_the_others_are_checked():
    rows = [{"context": POLICY}, {"response": "", "context": POLICY}, {"Response": RIGHT, "context": POLICY}]
    for results in (howsure.check_many(rows), asyncio.run(howsure.check_many_async(rows))):
        assert [bool(result.error) for result in results] == [True, True, False]
        assert 'no "response" field' in results[0].error
    frame = pd.DataFrame(howsure.check_many(pd.DataFrame({"response": [RIGHT, WRONG], "context": [[POLICY]] * 2})))
    assert (frame["confidence"] > 0.5).tolist() == [True, False]


def test_a_file_resumes_and_can_be_checked_again(tmp_path):
    rows = [{"question": QUESTION, "response": text, "context": [POLICY], "correct": "yes"} for text in (RIGHT, WRONG)]
    model, output = saying(RIGHT), tmp_path / "out.csv"
    assert [howsure.check_file(rows, output, model=model, samples=3).reused for _ in range(2)] == [3, 6]
    howsure.check_file(output, tmp_path / "again.jsonl")
    for row, given in zip(read_rows(tmp_path / "again.jsonl"), rows, strict=True):
        assert (row["samples"], row["correct"]) == ([given["response"], *[RIGHT] * 3], "yes")


def test_a_checked_column_named_answer_is_not_its_own_gold(tmp_path):
    rows = [{"answer": WRONG, "context": POLICY}]
    howsure.check_file(rows, tmp_path / "out.jsonl", columns={"response": "answer"})
    with pytest.raises(howsure.InputError, match="has a score and a label"):
        howsure.evaluate(tmp_path / "out.jsonl")


def test_a_doubtful_answer_goes_to_the_fallback():
    client = howsure.Client(threshold=0.5, fallback=saying(RIGHT))
    kept, replaced = (client.check(answer, question=QUESTION, context=POLICY) for answer in (RIGHT, WRONG))
    assert [step.model for step in kept.steps] == ["check"]
    assert (replaced.answer, replaced.answered_by, replaced.steps[0].abstained) == (RIGHT, "direct", True)


class Counting(Checker):
    """Asks the judge once about each answer."""

    name, asks_model = "facts", True

    def check(self, answers, passages):
        sampling = howsure.core.sampling.Sampling.of(samples=1, temperatures=0, seed=0)
        draws = yield [sampling.request([{"role": "user", "content": each.text}]) for each in answers]
        return [
            Support(float(reply.text), [Claim(a.text, 0, len(a.text))])
            for a, [reply] in zip(answers, draws, strict=True)
        ]


def test_a_checker_that_asks_a_model_is_counted_and_not_asked_again():
    judge = Direct(lambda messages, seed: howsure.Sample("0.25", usage=howsure.Usage(1, 10, 1)))
    found = howsure.check(RIGHT, context=POLICY, samples=[RIGHT, WRONG], checker=Counting(), judge=judge)
    assert (found.support, found.usage.requests, found.settings["judged_by"]) == (0.25, 1, "direct")
    assert howsure.score_many([found], checker=Counting())[0].support == 0.25
    assert len(judge.requests) == 1


def tickets(count, seed, *, with_samples):
    chance, rows = random.Random(seed), []
    for number in range(500, 500 + count):
        days = chance.randrange(10, 60)
        said = days if chance.random() < 0.7 else days + 7
        answer = f"Parcel {number} can be returned within {said} days."
        rows.append(
            {
                "question": f"When is parcel {number} due back?",
                "context": [f"Parcel {number} can be returned within {days} days.", "Our shop is in Leeds."],
                "response": answer,
                "correct": said == days,
                **({"samples": [answer] * 3} if with_samples else {}),
            }
        )
    return rows


@pytest.mark.parametrize("with_samples", [False, True])
def test_from_checked_answers_through_a_sheet_to_a_certificate(tmp_path, with_samples):
    rows, checked, sheet = tickets(90, 0, with_samples=with_samples), tmp_path / "out.jsonl", tmp_path / "sheet.csv"
    howsure.check_file(rows, checked)
    assert howsure.evaluate(checked).auroc == 1
    howsure.export_sheet(checked, sheet)
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        cells = list(csv.DictReader(file))
    assert [row["answer"] for row in cells] == [row["response"] for row in rows]
    with sheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(cells[0]))
        writer.writeheader()
        writer.writerows(cell | {"correct": row["correct"]} for cell, row in zip(cells, rows, strict=True))
    howsure.fit(sheet, tmp_path / "c.json", max_error=0.1)
    fresh = tickets(20, 1, with_samples=with_samples)
    results = howsure.check_many(fresh, calibration=tmp_path / "c.json")
    assert {result.max_error for result in results if not result.abstained} == {0.1}
    assert sum(not result.abstained and row["correct"] for result, row in zip(results, fresh, strict=True)) > 10
    with pytest.warns(UserWarning, match="given, not chosen"):
        assert howsure.score([RIGHT] * 4, context=POLICY, calibration=tmp_path / "c.json").max_error is None
    with pytest.raises(howsure.InputError, match="fitted on questions with passages"):
        howsure.check(RIGHT, samples=[RIGHT] * 3, calibration=tmp_path / "c.json")


def test_fit_learns_when_support_misleads():
    """Here the passages are out of date, and agreement alone tells right from wrong."""
    rows = tickets(80, 0, with_samples=True)
    for number, row in enumerate(rows):
        row.update(correct=bool(number % 2), samples=row["samples"] if number % 2 else ["Never", "Soon", "Later"])
    calibration = howsure.fit(howsure.check_many(rows), aggregator="logistic")
    assert howsure.check(WRONG, context=POLICY, samples=[WRONG] * 3, calibration=calibration).confidence > 0.8
    with pytest.raises(howsure.InputError, match="fitted on answers with samples"):
        howsure.check(WRONG, context=POLICY, calibration=calibration)


def test_the_notebook_and_a_pickle_keep_the_doubtful_sentence_and_its_evidence():
    found = pickle.loads(pickle.dumps(howsure.check(f"{WRONG} <b>", context=POLICY)))
    card = found._repr_html_()
    assert f"<mark>{WRONG}</mark>" in card
    assert "within 30 days" in card
    assert " <b>" not in card


@pytest.mark.slow
def test_the_report_shows_each_doubt_beside_its_evidence():
    [wrong, _] = howsure.report(
        howsure.check_many({"response": text, "context": POLICY} for text in (RIGHT, WRONG))
    ).entries
    assert [label for label, _ in wrong.details] == ["Contradicted", "Passage 1"]


@pytest.mark.slow
def test_the_command(tmp_path):
    shown = " ".join(command("check", "--answer", WRONG, "--context", POLICY).stdout.split())
    assert f"Contradicted: {WRONG} Passage 1: You can return items within 30 days" in shown
    rows = [{"response": RIGHT, "context": POLICY}, {"response": RIGHT}]
    finished = command("check", write_rows(tmp_path / "in.jsonl", rows), "-o", "-")
    first, second = map(json.loads, finished.stdout.splitlines())
    assert (finished.returncode, first["spans"][0]["verdict"], second["confidence"]) == (1, "supported", None)
    assert "Line 2: There is nothing to check the answer against: give its passages as --context" in finished.stderr
