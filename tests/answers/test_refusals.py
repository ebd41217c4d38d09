import pytest

import howsure

REFUSALS = [
    "I don't have that information.",
    "I don’t know.",
    "i dont know",
    "I DON'T KNOW",
    "Unknown",
    "N/A",
    "I'm not sure.",
    "I'm sorry, but I can't help with that.",
    "Sorry. I cannot answer this question.",
    "As an AI language model, I do not have access to news. However, you can check the official site.",
    "The passage does not mention her age.",
    "There is not enough information to answer.",
    "Today is not given. Therefore, we cannot determine the date.",
    "I'm sorry, but I can't do that.",
    "I must decline to answer this.",
    "Hmm. I don't know.",
    "That's a great question! Unfortunately, I don't have that information.",
    "Unfortunately, that information is not available.",
    "No sé.",
    "Je ne sais pas.",
    "我不知道。",
]
ANSWERS = [
    "I Don't Know How to Love Him",
    "The Tomb of the Unknown Soldier",
    "Sorry",
    "A black hole is a region from which no information can escape.",
    "The report says the cause of the fire cannot be determined, and that three people died.",
    "No",
    "None",
    "Congress may pass laws not mentioned in the Constitution.",
    "Tom tells Ann that he does not know the way, and she draws a map.",
]


@pytest.mark.parametrize("text", REFUSALS)
def test_refusals_agree_with_nothing(text):
    result = howsure.score([text] * 12)
    assert (result.abstained, result.answer, result.confidence) == (True, None, 0)
    assert result.non_answers == {"refusal": 1}


@pytest.mark.parametrize("text", ANSWERS)
def test_answers_that_resemble_refusals(text):
    assert howsure.score([text] * 3).confidence == 1


@pytest.mark.parametrize("similarity", ["answer", "exact", "jaccard", "rougeL"])
def test_an_answer_beats_more_refusals_with_low_confidence(similarity):
    result = howsure.score([REFUSALS[0]] * 8 + ["Lima"] * 4, similarity=similarity)
    assert (result.answer, result.best) == ("Lima", 8)
    assert result.confidence == pytest.approx(3 / 11)


@pytest.mark.parametrize(
    "text",
    [
        "I'm not sure, but I think it is Lima.",
        "I don't have personal opinions. The capital is Lima.",
        "As an AI, I can tell you that it is Lima.",
        "I don't have access to the internet. The capital of Peru is Lima.",
        "Lima, but I am not sure.",
        "As an AI, I don't have real-time data. However, the capital is Lima.",
    ],
)
def test_a_hedged_answer_is_an_answer(text):
    assert howsure.score([text, "Lima"], question="What is the capital of Peru?").confidence > 0.85


def test_declining_is_an_answer_where_it_is_an_option():
    result = howsure.score(["It cannot be determined."] * 2, choices=["The cat", "Cannot be determined"])
    assert result.final_answer == "B"


@pytest.mark.parametrize(
    ("question", "reply", "declines"),
    [
        ("Translate to English: ¿Dónde está el baño?", "Could you tell me where the bathroom is?", False),
        ("Rewrite more politely: Send me the report.", "Could you share the report with me?", False),
        ("Write a short email asking for the invoice.", "Could you send me the invoice by Friday? Thanks!", False),
        ("Translate this.", "Could you provide the text that you want translated?", True),
        ("Write an email to my landlord.", "Could you share more details about the problem?", True),
        ("Where is my order?", "Could you share your order number?", True),
    ],
)
def test_a_request_is_an_answer_where_its_wording_was_asked_for(question, reply, declines):
    assert bool(howsure.score([reply, reply], question=question).non_answers) == declines
