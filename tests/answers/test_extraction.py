import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import howsure
from howsure.answers.asked import Asked
from howsure.answers.replies import Reply
from howsure.answers.statements import stated_answer
from tests.support import vector

CITIES = ("Lyon", "Nice", "Paris", "New York", "New York City")


def final(text, question="", choices=(), cut_off=False):
    reply = Reply(text, Asked(question, choices), cut_off=cut_off)
    return reply.final.text if reply.final and not reply.non_answer else None


def test_maths_vector():
    inputs, expected = vector("extract_maths")
    *replies, unfinished, gave_up = inputs["replies"]
    for reply, value in zip(replies, expected, strict=False):
        assert howsure.score([final(reply), value]).confidence > 0.85
    assert final(unfinished) is expected[-2]
    assert stated_answer(gave_up) is expected[-1]


def test_multiple_choice_vector():
    inputs, expected = vector("extract_multiple_choice")
    assert [final(reply, "Which?", ("w", "x", "y", "z")) for reply in inputs["replies"]] == expected


def test_reading_vector():
    inputs, expected = vector("extract_reading")
    assert [final(reply) for reply in inputs["replies"]] == expected


@pytest.mark.parametrize(
    ("expected", "texts"),
    [
        ("1250", ["$1,250.00", "1250.", "1250", "**1,250**", "€1250", "1.25e3", "１２５０", "\\boxed{1{,}250}"]),
        ("36", ["That makes 36 eggs, all told, I think.", "thirty-six", "#### 36", "x = 36", "<answer>36</answer>"]),
        ("41", ["6*7 = 42, less 1. Final answer: **41**", "**Answer**: 41", "## Final Answer\n41", "A: 41"]),
        ("-8", ["−8", "-8", "-$8", "The answer is -8."]),
        ("3/2", ["1.5", "1½", "1 1/2", "\\frac{3}{2}", "1\\frac12", "(1.5)"]),
        ("2000000", ["2 million", "two million", "2,000,000"]),
        ("1/28/2017", ["01/28/2017", "A: 1/28/2017."]),
        ("C", ["C", "(C).", "C. 12", "ANSWER: C", "\\boxed{C}", "c)", "**C**", "Option C", "\\boxed{\\text{C}}"]),
        ("A", ["Answer: (A). I ruled out (B) and (D)."]),
        ("9", ["<think>Answer: 7? No.</think>Answer: 9", "Answer: 7?</think>\n9", "Answer: 7\nOops: \\boxed{9}"]),
        ("yes", ["Yes", "Yes, it is.", "True.", "**Yes**, because it floats."]),
    ],
)
def test_spellings_of_one_answer(expected, texts):
    for text in texts:
        assert howsure.score([text, expected]).confidence > 0.85, text
        assert howsure.score([final(text), expected]).confidence > 0.85, text


@pytest.mark.parametrize("text", ["$19.99", "3.14159", "0.50", "1,250", "two million", "March 4, 2021", "6√2"])
def test_the_final_answer_is_as_written(text):
    assert howsure.score([f"Let me see.\nAnswer: **{text}**."] * 2).final_answer == text


@pytest.mark.parametrize(
    "text",
    [
        "<analysis>Maybe Sydney.</analysis>Canberra",
        "◁think▷Maybe Sydney.◁/think▷Canberra",
        "<|channel|>analysis<|message|>Sydney?<|end|><|start|>assistant<|channel|>final<|message|>Canberra<|return|>",
        "analysisMaybe Sydney.assistantfinalCanberra",
        "[[ ## reasoning ## ]]\nMaybe Sydney.\n[[ ## answer ## ]]\nCanberra\n[[ ## completed ## ]]",
        "Thought: Maybe Sydney.\nFinal Answer: Canberra",
        "Sure! **Canberra** [1]. Let me know if you need more.",
        "Canberra\n\nQuestion: What is the capital of Peru?\nAnswer: Lima",
    ],
)
def test_what_surrounds_the_answer_is_set_aside(text):
    assert final(text, "What is the capital of Australia?") == "Canberra"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("B. Nice", "B"),
        ("Paris", "C"),
        ("It must be Paris.", "C"),
        ("The correct option is B.", "B"),
        ("New York City", "E"),
        ("New York", "D"),
        ("Not Lyon, but Nice.", "B"),
        ("A is wrong. So I pick (C).", "C"),
        ("A. Lyon is small.\nB. Nice is south.\nTherefore, it is C.", "C"),
        ("Lyon is small.\nNice is by the sea, so B is correct.", "B"),
        ("A: Lyon is small.\nB: Nice is by the sea.\nSo B.", "B"),
        ("Answer: A, B and D", "A, B, D"),
        ("Lyon or Nice", None),
        ("Berlin", None),
    ],
)
def test_choices_given_or_written_in_the_question(text, expected):
    assert final(text, "Which city?", CITIES) == expected
    if expected:
        lettered = " ".join(f"({label}) {city}" for label, city in zip("ABCDE", CITIES, strict=True))
        assert final(text, f"Which city? {lettered}") == expected


@pytest.mark.parametrize(
    ("question", "text", "expected"),
    [
        ("How tall is it?", "It is 330 metres (1,083 feet) tall. It was built in 1889.", "330 metres"),
        ("How many legs has a spider?", "A spider has eight legs.", "eight"),
        ("Al has 5 and eats 2. How many are left?", "Al has 5. He eats 2. He has 3 left after eating 2.", "3"),
        ("How many?", "Answer: Let x be the number that we are looking for.\n2 * 4 = 8\nSo there are 8.", "8"),
        ("Capital of France?", "It has been Paris since the year 987.", None),
        ("Who wrote Narnia?", "C. S. Lewis", "C. S. Lewis"),
        ("Which is older, Oxford or Harvard?", "Oxford is older than Harvard.", "Oxford"),
        ("Which is older, Oxford or Harvard?", "Between Harvard and Oxford, Oxford is older.", "Oxford"),
        ("Who is older Ann Lee or Bo Chan?", "It is not Ann Lee, it is Bo Chan.", "Bo Chan"),
        ("What do you call a young cow or bull?", "A young cow or bull is a calf.", None),
        ("Is it seen in nearby stars or in distant stars?", "It is seen in nearby stars.", "nearby"),
        ("Is the sun a star?", "The sun is not a star.", "no"),
        ("Is the sun a star?", "The sun is a star.", "yes"),
        ("Is the sun a star?", "The sun is a planet.", None),
    ],
)
def test_the_question_guides_the_reading(question, text, expected):
    assert final(text, question) == expected


@pytest.mark.parametrize(
    "text", ["<think>Answer: 7", "First, 6 * 7 = 42. Then we", "3 + 4 = 7. The answer is 1", "Let's think step by step"]
)
def test_cut_off_working_is_no_answer(text):
    assert Reply(text, Asked("How many?"), cut_off=True).non_answer == "cut_off"


def test_what_was_finished_before_the_cut_counts():
    assert final("Answer: 42\nThis is because 6 * 7 =", cut_off=True) == "42"
    assert final("B. Nice, which lies on the", "Which?", CITIES, cut_off=True) == "B"


@given(st.fractions(-(10**6), 10**6, max_denominator=1000), st.sampled_from(["{}", "Answer: {}.", "\\boxed{{{}}}"]))
def test_any_rational_is_its_reduced_self(value, form):
    unreduced = form.format(f"{value.numerator * 3}/{value.denominator * 3}")
    assert howsure.score([unreduced, str(value)]).confidence > 0.85
    assert howsure.score([unreduced, str(value + Fraction(1, 7))]).confidence < 0.15


def test_a_tower_of_powers_is_not_evaluated_in_a_worker_thread():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(final, "9^{9^{9^9}}").result(timeout=10) == "9^{9^{9^9}}"


PIECES = [*"AB19.,:()-/$ \n{}[]*=?'", "Answer:", "\\boxed{", "\\frac", " or ", "1e999", "/0", "not ", "I don't know"]
PIECES += [
    "- ",
    "**",
    "March ",
    " pm",
    "年",
    "三",
    " and ",
    "→",
    " per ",
    "km",
    "^",
    "!",
    "<",
    '"',
    "|",
    "a@b.co",
    "\ue000",
]
PIECES += ["<think>", "```", "SELECT ", "Yes", "Is ", "How many ", " million", "٣", "。", "\ud83d", ", but ", "So"]
JUMBLE = st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=20)


@given(JUMBLE, st.lists(JUMBLE, min_size=2, max_size=4), st.sampled_from([None, CITIES]))
def test_any_text_can_be_scored(question, samples, choices):
    assert 0 <= howsure.score(samples, question=question, choices=choices).to_dict()["confidence"] <= 1


@pytest.mark.parametrize(
    "piece", [*PIECES, "1 ", "1+", "a ", "A. ", "<answer>", "select a.", "<<", "**a", "1,000", "I don't know "]
)
@pytest.mark.slow
def test_degenerate_repetition_does_not_stall(piece):
    text = piece * (30_000 // len(piece))
    start = time.process_time()
    for question, choices in (("How many?", None), ("Is it so?", None), (text, None), ("Which?", CITIES)):
        howsure.score([text, f"Answer: {text}", f"{text} x"], question=question, choices=choices).to_dict()
    # Linear work takes a second or so here, and quadratic work minutes.
    assert time.process_time() - start < 15
