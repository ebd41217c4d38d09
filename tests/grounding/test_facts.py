import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from howsure.core.errors import InputError
from howsure.grounding import resolve_checker
from tests.grounding.cases import CONTRADICTED, NO_CLAIM, POLICY, SUPPORTED, UNSUPPORTED
from tests.grounding.checking import check, check_all, verdicts


def by_answer(cases):
    return pytest.mark.parametrize(("passage", "question", "answer"), cases, ids=[case[-1][:50] for case in cases])


@by_answer(SUPPORTED)
def test_a_faithful_answer_has_a_high_support(passage, question, answer):
    assert check(answer, passage, question).confidence >= 0.7


@by_answer(CONTRADICTED)
def test_a_contradicted_answer_has_next_to_none(passage, question, answer):
    support = check(answer, passage, question)
    assert support.confidence < 0.15
    assert "contradicted" in verdicts(support)


@by_answer(UNSUPPORTED)
def test_what_the_passage_lacks_is_not_supported(passage, question, answer):
    assert check(answer, passage, question).confidence < 0.5


@pytest.mark.parametrize(("question", "answer"), NO_CLAIM)
def test_some_answers_claim_nothing(question, answer):
    support = check(answer, POLICY, question)
    assert support.confidence is None
    assert {(claim.verdict, claim.confidence) for claim in support.claims} == {(None, 1)}


def test_every_sentence_is_listed_with_its_evidence():
    answer = "Sure!\n\n## Returns\n- You have 30 days to return items.\n- Return shipping costs $9.\n\nAnything else?"
    support = check(answer, ["", "We sell kettles.", POLICY])
    assert verdicts(support) == [None, None, "supported", "contradicted", None]
    evidence = support.claims[3].evidence
    assert (evidence.passage, evidence.text) == (2, "Return shipping costs $4.99.")
    assert support.confidence <= support.claims[3].confidence


def test_a_fact_that_one_passage_supports_is_supported():
    passages = ["The fee is $5. Pets are not allowed.", "The fee is $7. Pets are allowed."]
    supports = check_all(["The fee is $7.", "Pets are allowed.", "The fee is $5.", "The fee is $6."], passages)
    assert [verdicts(each) for each in supports] == [["supported"]] * 3 + [["contradicted"]]
    assert [each.claims[0].evidence.passage for each in supports[:3]] == [1, 1, 0]


def test_each_value_of_a_json_answer_is_a_claim():
    answer = '{"days": 30, "city": "Berlin", "free": false, "reasoning": "I looked at some other things."}'
    support = check(answer, POLICY)
    found = [(claim.text, claim.verdict) for claim in support.claims[:3]]
    assert found == [("30", "supported"), ("Berlin", "unsupported"), ("false", None)]
    assert support.claims[3].verdict is None


def test_evidence_in_a_record_is_its_field_or_a_sentence_of_it():
    review = 'The caf\u00e9 is "cosy" \U0001f600.\n' * 10 + "A latte costs $4. Nothing more to tell."
    passage = "\n".join(json.dumps(record) for record in ({"parking": False}, {"review": review}))
    parking, latte = check("There is parking. A latte costs $6.", passage).claims
    assert (parking.verdict, parking.evidence.text) == ("contradicted", '"parking": false')
    assert (latte.verdict, latte.evidence.text) == ("contradicted", "A latte costs $4.")


def test_with_no_passage_nothing_is_supported():
    assert verdicts(check("The fee is $5.", [" "])) == ["unsupported"]
    assert check_all([], POLICY) == []


@pytest.mark.slow
def test_the_end_of_a_long_passage_counts():
    passage = "Filler words go on and on without any stop " * 12_000 + ". The gate code is 4417."
    right, wrong = check_all(["The gate code is 4417.", "The gate code is 4418."], passage)
    assert (verdicts(right), verdicts(wrong)) == (["supported"], ["contradicted"])
    assert right.claims[0].evidence.end == len(passage)


PIECES = [
    *"Fee is not $5 30 days May Pro 3. März 退货 。 : - ** [1] { } , . ? 1e999 0 Yes no".split(),
    "\n",
    '"',
    "\ud83d",
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=20).map(" ".join)
records = st.recursive(
    st.none() | st.booleans() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
).map(json.dumps)


@pytest.mark.slow
@given(texts | records, st.lists(texts | records, max_size=3), texts)
def test_offsets_and_verdicts_hold_for_any_text(answer, passages, question):
    answer = answer.strip()
    support = check(answer, passages, question)
    for claim in support.claims:
        assert answer[claim.start : claim.end] == claim.text
        assert 0 <= claim.confidence <= 1
        assert (claim.verdict in ("supported", None)) == (claim.confidence >= 0.5)
        assert claim.verdict is None or support.confidence <= claim.confidence
        if quote := claim.evidence:
            assert passages[quote.passage][quote.start : quote.end] == quote.text


def test_checkers_are_named_without_being_loaded():
    names = [resolve_checker(name).name for name in (None, "Judge", "nli:no/such", "tokens:no/such")]
    assert names == ["facts", "judge", "nli:no/such", "tokens:no/such"]


@pytest.mark.parametrize(
    ("checker", "message"),
    [("fax", "choose from facts"), ("tokens", "needs a model"), ("facts:x", "takes no model"), (3, "must be a name")],
)
def test_a_wrong_checker_is_refused(checker, message):
    with pytest.raises(InputError, match=message):
        resolve_checker(checker)


def test_a_long_series_of_figures_is_looked_up():
    series = ", ".join(str(1000 + 7 * step) for step in range(100))
    assert check(f"The readings were {series}.", f"The readings were {series}.").confidence > 0.9
    assert (
        check(f"The readings were {series}.".replace("1070", "1071"), f"The readings were {series}.").confidence < 0.5
    )
