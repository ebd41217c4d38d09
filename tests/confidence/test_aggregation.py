import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import howsure
from howsure.confidence.operators import OPERATORS
from tests.support import vector


@pytest.mark.parametrize("case", ["operators", "operators_with_zero"])
def test_operator_vectors(case):
    inputs, expected = vector(case)
    rows = np.array([inputs["row"]], float)
    assert {name: operator(rows)[0] for name, operator in OPERATORS.items()} == pytest.approx(expected)


def test_mean_aggregation_vector():
    inputs, expected = vector("mean_aggregation_rougeL")
    result = howsure.score(inputs["samples"], similarity="ROUGE-L")
    assert result.confidences == pytest.approx(expected["confidence"])
    assert result.best == expected["selected"]


SAMPLES = st.lists(st.sampled_from(["Lima", "It is Lima", "Oslo", "Oslo or Lima", "", None]), min_size=2, max_size=9)


@given(SAMPLES.filter(any), st.sampled_from(list(OPERATORS)), st.randoms())
def test_order_does_not_matter_and_ties_go_to_the_earliest(samples, aggregator, random):
    result = howsure.score(samples, aggregator=aggregator)
    shuffled = random.sample(samples, len(samples))
    again = howsure.score(shuffled, aggregator=aggregator)
    assert dict(zip(samples, result.confidences, strict=True)) == dict(zip(shuffled, again.confidences, strict=True))
    assert result.best == next(
        n for n, text in enumerate(samples) if text and result.confidences[n] == result.confidence
    )
    assert result.confidence == max(result.confidences)
    assert sum(a.share for a in result.alternatives) + sum(result.non_answers.values()) == pytest.approx(1)


@given(SAMPLES.filter(any), st.sampled_from(["", " ", "...", None, "I don't know"]))
def test_a_non_answer_never_raises_the_confidence(samples, extra):
    assert howsure.score([*samples, extra]).confidence <= howsure.score(samples).confidence < 1.001
    assert howsure.score([*samples, extra]).confidence < 1


def test_repeats_are_counted_once_each():
    result = howsure.score(["Oslo"] * 3 + ["It is Oslo", "Bergen"])
    assert [(a.answer, a.share) for a in result.alternatives] == [("Oslo", 0.8), ("Bergen", 0.2)]


@pytest.mark.parametrize("samples", [[], ["Lima"], [None, None]])
def test_too_few_samples_have_no_confidence(samples):
    result = howsure.score(samples)
    assert result.confidence is None
    assert result.error


def test_a_function_sees_each_distinct_pair_once():
    pairs = []
    result = howsure.score(["a", "b", "a", "c", "b", "a"], similarity=lambda x, y: pairs.append(x + y) or 0.5)
    assert pairs == ["ab", "ac", "bc"]
    assert result.confidence == pytest.approx((2 + 3 * 0.5) / 5)


def test_a_class_and_an_aggregator_function_plug_in():
    class SameLength(howsure.Similarity):
        def matrix(self, replies):
            lengths = np.array([len(reply.text) for reply in replies])
            return lengths[:, None] == lengths

    result = howsure.score(["Paris", "Lima", "Oslo"], similarity=SameLength, aggregator=lambda row: row.sum() / 4)
    assert result.confidences == [0, 0.25, 0.25]


def test_rounding_is_clipped_and_worse_is_refused():
    assert howsure.score(["a", "b"], similarity=lambda a, b: 1.00000003).confidence == 1
    for value in (1.5, -0.5, float("nan"), None):
        with pytest.raises(howsure.InputError, match="0 to 1"):
            howsure.score(["a", "b"], similarity=lambda a, b, value=value: value)
