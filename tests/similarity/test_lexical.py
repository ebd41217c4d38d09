import pytest
from hypothesis import given
from hypothesis import strategies as st

from howsure.answers.asked import Asked
from howsure.answers.replies import Reply
from howsure.answers.tokens import tokens
from howsure.similarity import resolve_similarity
from tests.support import vector

LEXICAL = ["jaccard", "rouge1", "rougeL"]


def matrix(name, texts):
    return resolve_similarity(name).matrix([Reply(text, Asked()) for text in texts])


@pytest.mark.parametrize("case", ["basic", "reordered", "disjoint", "empty", "keeps_sign", "cyrillic", "cjk"])
def test_vectors(case):
    inputs, expected = vector(f"similarity_{case}")
    assert {name: matrix(name, inputs.values())[0, 1] for name in LEXICAL} == pytest.approx(expected)


def test_rouge_l_matrix_vector():
    inputs, expected = vector("mean_aggregation_rougeL")
    assert matrix("rougeL", inputs["samples"]).tolist() == [pytest.approx(row) for row in expected["matrix"]]


@pytest.mark.parametrize("name", [*LEXICAL, "exact"])
@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("東京です", "東京です", 1),
        ("Москва", "Киев", 0),
        ("किताब", "कातिब", 0),
        ("Straße", "STRASSE", 1),
        ("caf\u00e9", "cafe\u0301", 1),
        ("2.5", "25", 0),
        (".5", "5", 0),
        ("10²", "102", 0),
        ("(2.5)", "2.5", 1),
        ("−8", "-8", 1),
        ("−8", "8", 0),
        ("", "Lima", 0),
    ],
)
def test_scripts_and_numbers(name, a, b, expected):
    assert matrix(name, [a, b])[0, 1] == expected


def test_a_hyphen_is_no_minus():
    assert tokens("1914-18, COVID-19 and x = -5.") == ["1914", "18", "covid", "19", "and", "x", "-5"]


def longest_common(a, b):
    if not a or not b:
        return 0
    return 1 + longest_common(a[1:], b[1:]) if a[0] == b[0] else max(longest_common(a[1:], b), longest_common(a, b[1:]))


WORDS = st.lists(st.sampled_from(["ant", "bee", "cat", "7"]), min_size=1, max_size=6)


@given(WORDS, WORDS)
def test_against_the_definitions(a, b):
    expected = {
        "jaccard": len(set(a) & set(b)) / len(set(a) | set(b)),
        "rouge1": 2 * sum(min(a.count(word), b.count(word)) for word in set(a)) / len(a + b),
        "rougeL": 2 * longest_common(a, b) / len(a + b),
    }
    assert {name: matrix(name, [" ".join(a), " ".join(b)])[1, 0] for name in LEXICAL} == pytest.approx(expected)


@given(st.text("aZ09.-_ )'\n", max_size=12))
def test_plain_ascii_has_the_tokens_of_any_other_text(text):
    assert [*tokens(text), "é"] == tokens(f"{text} é")
