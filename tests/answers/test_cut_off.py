import pytest

import howsure

LETTERS = 'Take the last letters of the words in "Ada Ben Cyd Dov" and join them.'
DATE = "Yesterday was April 30, 2021. What is the date one week from today?"


def scored(text, question):
    return howsure.score([howsure.Sample(text, "length")] * 3, question=question, threshold=0.9)


@pytest.mark.parametrize(
    ("question", "text"),
    [
        (LETTERS, "The last letter of 'Ada' is 'a'. The last letter of 'Ben' is 'n'. The last"),
        (LETTERS, "The last letter of 'Ada' is 'a'. Next"),
        (None, "The last letter of 'Ada' is 'a'. The last letter of 'Ben' is 'n'. The last"),
        (DATE, "Yesterday was April 30, 2021, so today is 05/01/2021.\nOne week from"),
        ("Al has 5 pears and eats 2. How many are left?", "Al starts with 5 pears. He eats 2 of them, so"),
        ("Who directed the film that won Best Picture in 1998?", "The film that year was Titanic, and it was"),
        ("Who wrote Middlemarch?", "Middlemarch was written by George"),
        ("How tall is the tower?", "The tower is 33"),
        ("Which are the Baltic states?", "Estonia, Latvia and"),
        ("Extract the total as JSON.", '{"total": 12'),
        ("Rate the essay from 1 to 10.", "It is clear and well argued. Score: 1"),
    ],
)
def test_what_was_cut_off_before_its_answer_is_no_answer(question, text):
    result = scored(text, question)
    assert (result.abstained, result.confidence, result.non_answers) == (True, 0, {"cut_off": 1})


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("Who wrote Middlemarch?", "Middlemarch was written by George Eliot, who also"),
        ("Who wrote Middlemarch?", "George Eliot. She was born in"),
        ("Can I return it?", "Yes, as long as you"),
        ("Explain photosynthesis to a child.", "Plants turn sunlight into food. They do this by"),
        (LETTERS, "Answer: andv\nThe last letter of 'Ada' is"),
    ],
)
def test_what_had_answered_counts_and_is_flagged(question, text):
    result = scored(text, question)
    assert (result.abstained, result.confidence, result.cut_off) == (False, 1, True)


def test_a_reply_that_only_loops_on_not_knowing_is_a_refusal():
    result = howsure.score(["I don't know " * 6000, "B", "B"], choices=["x", "y"])
    assert (result.final_answer, result.non_answers) == ("B", {"refusal": pytest.approx(1 / 3)})
