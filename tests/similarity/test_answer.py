import pytest

import howsure

CAPITAL = "What is the capital of France?"


def similarity(a, b, question=None, **options):
    return howsure.score([a, b], question=question, **options).confidence


@pytest.mark.parametrize(
    ("question", "a", "b"),
    [
        (CAPITAL, "Paris", "The capital of France is Paris."),
        (CAPITAL, "Paris", "Paris, not Lyon."),
        (CAPITAL, "It's Paris.", "Paris is the capital. It lies on the Seine and is known for the Louvre."),
        (None, "Paris", "It is Paris."),
        ("Who wrote Middlemarch?", "Eliot", "Middlemarch was written by George Eliot."),
        ("Who stars in it?", "Brosnan", "Tomorrow Never Dies stars Brosnan."),
        ("How many legs?", "8", "It has eight legs, in 4 pairs."),
        ("How long is it?", "3", "It takes 3 hours."),
        ("How far is it?", "5 km", "It is 5 kilometres away."),
        ("How many?", "3.500.000", "three million five hundred thousand"),
        ("Is Paris in France?", "Yes", "Absolutely! It is the capital."),
        ("What is 1 + 1? A. 1 B. 2 C. 3", "B", "2"),
        (None, "def f():\n    cost = 3 * 4\n    return cost", "def f():\n    total = 3 * 4\n    return total"),
        ("Who painted it?", "Dalí", "Dali"),
        ("When did they land?", "1969", "They landed on July 20, 1969."),
        ("How many legs?", "eight", "It has 8 legs."),
        ("What is 6 * 7?", "6 * 7 = 42", "Six sevens: 7, 14, 21, 28, 35, 42.\nSo the answer is 42."),
        ("Who is buried in Grant's tomb?", "Grant", "Grant."),
        ("Ann is a baker. She lives in Oslo. Where does Ann live?", "Oslo", "Ann resides in Oslo."),
        ("Is ice lighter than water?", "Yes, it floats.", "Yes. Its density is lower."),
        (None, '{"a": 1, "b": [2]}', '```json\n{"b": [2], "a": 1.0}\n```'),
        (None, "SELECT s.name FROM singer AS s", "select name from singer;"),
        ("法国的首都是哪里？", "巴黎", "法国的首都是巴黎。"),
    ],
)
def test_one_answer_in_other_words(question, a, b):
    assert similarity(a, b, question) > 0.7
    assert len(howsure.score([a, b], question=question).alternatives) == 1


@pytest.mark.parametrize(
    ("question", "a", "b"),
    [
        (CAPITAL, "The capital of France is Paris.", "The capital of France is Lyon."),
        (CAPITAL, "It is Paris.", "It is not Paris."),
        (CAPITAL, "Lyon", "Paris, not Lyon."),
        ("Can you name the capital?", "Yes, it is Paris.", "Yes, it is Lyon."),
        ("Who wrote it?", "George Eliot", "George Orwell"),
        ("Which king?", "Henry I", "Henry II"),
        ("Which vitamin?", "It is vitamin A.", "It is vitamin C."),
        ("Which language?", "C++", "C#"),
        ("Which god?", "Mars", "Mary"),
        ("When did they land?", "July 20, 1969", "July 21, 1969"),
        ("When did they land?", "They landed on July 20, 1969.", "They landed on July 20, 1979."),
        ("Is aspirin safe?", "Aspirin is safe for most adults.", "Aspirin isn't safe for most adults."),
        ("Which is older, Oxford or Harvard?", "Oxford is older than Harvard.", "Harvard is older than Oxford."),
        ("What is 6 * 7?", "We multiply. 6 * 7 = 42", "We multiply. 6 * 7 = 48"),
        (None, '{"paid": true}', '{"paid": false}'),
        (None, "SELECT a FROM t WHERE b > 3", "SELECT a FROM t WHERE b < 3"),
        (None, "```python\nreturn a + b\n```", "```python\nreturn a - b\n```"),
        (None, "👍", "👎"),
        ("A lodestone or loadstone has what property?", "A lodestone is magnetic.", "A lodestone is porous."),
        ("Find both lengths.", "(a) 2.1 ft, (b) 1.6 ft", "(a) 1.8 ft, (b) 1.9 ft"),
        ("How many moons?", "As of 2023, it has 146 moons.", "As of 2023, it has 83 moons."),
        ("How old was he?", "He died on May 5, 1791, at the age of 35.", "He died on May 5, 1791, at the age of 42."),
        ("How long is it?", "3 hours", "3 days"),
        ("How much is it?", "$5M", "$5B"),
        ("How much is it?", "$5", "€5"),
        ("What year was it?", "410 AD", "410 BC"),
        ("When does it boil?", "100°C", "100°F"),
        ("How tall is he?", "He is 5 feet 10 inches tall.", "He is 5 feet 2 inches tall."),
        ("How many?", "one hundred twenty", "one hundred and fifty"),
        ("Solve x^2-5x+6=0", "The solutions are x = 2 and x = 3.", "The solutions are x = 1 and x = 3."),
        ("Compute the derivative.", "The derivative is 2x + 1.", "The derivative is 2x - 1."),
        ("Classify as positive or negative: I loved it.", "The review is positive.", "The review is negative."),
        ("Sentiment (positive/negative) of: I loved it", "Label: positive", "Label: negative"),
        ("What is a young cow or bull?", "A young cow or bull is a calf.", "A young cow or bull is a foal."),
        ("Name three.", "Answer:\n- Madrid\n- Toledo\n- Vigo", "Answer:\n- Madrid\n- Bilbao\n- Malaga"),
        ("Who wrote it?", "The answer is simple. Austen wrote it.", "The answer is simple. Dickens wrote it."),
        ("Is it safe?", "It is safe at low doses with food.", "It is unsafe at low doses with food."),
        (CAPITAL, "Great question! It is Paris.", "Great question! It is Lyon."),
        ("When?", "September 2, 1945", "August 2, 1945"),
        (None, "def f(a, b):\n    return a + b", "def f(a, b):\n    return a - b"),
        ("Which? A. x B. y C. z", "The correct answers are A and B.", "The correct answers are A and C."),
    ],
)
def test_other_answers_in_like_words(question, a, b):
    assert similarity(a, b, question) < 0.5
    assert len(howsure.score([a, b], question=question).alternatives) == 2


@pytest.mark.parametrize("name", ["answer", "exact"])
@pytest.mark.parametrize(
    ("a", "b"),
    [("1e-12", "2e-12"), ("3:00", "4:00"), ("4 and 9", "9"), ("2.5", "25"), ("−8", "8"), ("(1, 2)", "[1, 2]")],
)
def test_different_values_differ(name, a, b):
    assert similarity(a, b, similarity=name) <= 0.1


def test_the_typical_summary_is_chosen():
    question = "Summarize: " + "Ann calls the hotel to move her booking to Friday. The clerk agrees. " * 9
    summaries = [
        "A guest complains that the pool is closed.",
        "Ann asks the hotel to move her booking to Friday, and the clerk agrees.",
        "The clerk moves Ann's hotel booking to Friday.",
        "Ann phones the hotel. Her booking is moved to Friday.",
    ]
    result = howsure.score(summaries, question=question)
    assert result.confidences[0] < 0.1 < 0.4 < min(result.confidences[1:])


def test_cut_off_prose_is_compared_and_flagged():
    cut = howsure.Sample("The capital is Paris, which lies on the", "length")
    result = howsure.score([cut, cut, "Paris"], question=CAPITAL)
    assert result.cut_off
    assert result.confidence > 0.85


def test_a_reply_cut_off_while_repeating_the_question_has_not_answered():
    result = howsure.score([howsure.Sample("The capital of France is", "length")] * 12, question=CAPITAL)
    assert (result.abstained, result.non_answers) == (True, {"cut_off": 1})
