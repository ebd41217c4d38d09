import pytest
from hypothesis import given
from hypothesis import strategies as st

import howsure
from howsure.answers.asked import Asked
from howsure.answers.facts import Conflict, conflict_between, read_facts
from howsure.answers.replies import Reply
from howsure.answers.short_texts import value_key
from howsure.similarity import AnswerSimilarity

POLICY = "Items can be returned within 30 days. Return shipping costs $4.99. Refunds are sent by Acme Bank."


@pytest.mark.parametrize(
    ("sentence", "conflict"),
    [
        ("Return shipping costs $14.99.", Conflict.VALUE),
        ("Return shipping is free.", Conflict.DENIAL),
        ("Items cannot be returned.", Conflict.DENIAL),
        ("Items are excluded from returns.", Conflict.DENIAL),
        ("Refunds are sent by Zenith Bank.", Conflict.NAME),
        ("Items can be exchanged within 30 days.", Conflict.WORDING),
        ("You have a month to return items.", None),
        ("Gift cards never expire.", None),
    ],
)
def test_a_sentence_against_a_passage(sentence, conflict):
    assert conflict_between(read_facts(sentence), read_facts(POLICY)) is conflict


def test_steps_in_another_order():
    facts = read_facts("Back up, then migrate."), read_facts("Migrate, then back up.")
    assert conflict_between(*facts) is Conflict.ORDER


def test_one_change_among_hundreds_of_values_is_seen():
    lines = [f"Room {room} costs ${3 * room}." for room in range(100, 400)]
    changed = [*lines[:250], "Room 350 costs $7.", *lines[251:]]
    assert howsure.score([" ".join(lines), " ".join(changed)]).confidence < 0.5


def test_only_what_rules_guessed_is_in_doubt():
    asked = Asked("How long is the warranty?")
    replies = [Reply(text, asked) for text in ("2 years", "24 months", "3 years", "It covers you for quite a while.")]
    assert AnswerSimilarity().compare(replies).in_doubt[0].tolist() == [False, False, False, True]


@pytest.mark.parametrize(
    ("statement", "other", "is_doubtful"),
    [
        ("Sale items can be returned.", "Sale items cannot be returned.", True),
        ("Return shipping is free.", "Return shipping costs $4.99.", True),
        ("The warranty lasts 2 years.", "The warranty lasts 24 months.", False),
        ("Sure!", "Of course.", False),
        ("Let me know if you need more.", "Goodbye.", False),
    ],
)
def test_a_sentence_is_doubtful_if_other_samples_contradict_it(statement, other, is_doubtful):
    opening = "We accept returns by post."
    result = howsure.score([f"{opening} {statement}", f"{opening} {other}"], spans="sentences")
    assert [(span.text, span.doubtful) for span in result.spans] == [(opening, False), (statement, is_doubtful)]


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("1,299.00", "1299", True),
        ("3 March 2021", "2021-03-03", True),
        ("500mg", "0.5 g", True),
        ("\\frac{1}{2}", "0.5", True),
        ("Acme Inc.", "acme inc", True),
        ("DE89 3704 0044", "DE8937040044", True),
        ("01234", "1234", False),
        ("C++", "C#", False),
        (">=", "<=", False),
        ("/tmp/a", "tmp/a", False),
        ("a.b@x.com", "a@b.x.com", False),
    ],
)
def test_keys_of_short_texts(a, b, same):
    assert (value_key(a) == value_key(b)) == same


WORDS = "Yes, No. not Paris 30 days $5 per month March 3 and or free costs . , the Lyon 2021 - then 5 pm".split()
TEXTS = st.lists(st.sampled_from(WORDS), min_size=1, max_size=10).map(" ".join)


@given(TEXTS, TEXTS, st.sampled_from(["", "When?", "Can I?", "How much is it?", "Put them in order."]))
def test_the_order_of_two_replies_does_not_matter(a, b, question):
    forward, backward = (howsure.score(pair, question=question).confidence for pair in ([a, b], [b, a]))
    assert forward == pytest.approx(backward)
