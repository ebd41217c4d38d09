"""The worked cases, through `score` wherever their inputs can be given as samples."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import howsure
from howsure import Sample
from howsure.answers.tokens import tokens
from howsure.core.maths import entropy, normalised
from howsure.metrics import METRICS, PRESETS, formulas
from howsure.metrics.probes import chance_of_true, stated_chance
from howsure.metrics.spans import support_in
from howsure.similarity.lexical import rouge_l
from howsure.similarity.support import entailed_share
from tests.support import vector

NAMES = ["Lima", "Oslo", "Rome", "Kyiv"]


def given_matrix(matrix):
    class Given(howsure.Similarity):
        def matrix(self, replies):
            return np.array(matrix)

    return Given()


def test_likelihood_metrics():
    inputs, expected = vector("npe_lnpe_se")
    texts = ["Lima", "It is Lima", "Oslo", "Lima"]
    samples = [
        Sample(text, token_logprobs=tuple(each)) for text, each in zip(texts, inputs["token_logprobs"], strict=True)
    ]
    assert list(howsure.score(samples, metrics="npe,lnpe,semantic_entropy").metrics.values()) == pytest.approx(
        list(expected.values())
    )


def test_sequence_scores_and_cocoa():
    inputs, expected = vector("sequence_scores_and_cocoa")
    matrix = np.eye(4)
    matrix[0, 1:] = matrix[1:, 0] = inputs["similarity_to_samples"]
    samples = [Sample(name, token_logprobs=tuple(inputs["token_logprobs"])) for name in NAMES]
    names = "sequence_probability sequence_surprise perplexity cocoa cocoa_mean min_token_probability"
    found = howsure.score(samples, similarity=given_matrix(matrix), metrics=names).metrics
    assert list(found.values()) == pytest.approx([*expected.values(), np.exp(-0.5)])


def test_lexical_similarity_is_an_uncertainty():
    inputs, expected = vector("lexical_similarity")
    assert howsure.score(inputs["samples"], metrics="lexical_similarity").metrics[
        "lexical_similarity"
    ] == pytest.approx(expected["uncertainty"])


@pytest.mark.parametrize("name", ["graph", "graph_two_blocks", "graph_identical"])
def test_graph_measures(name):
    inputs, expected = vector(name)
    matrix = np.array(inputs["similarity"])
    found = howsure.score(
        NAMES[: len(matrix)], similarity=given_matrix(matrix), metrics="degree eigenvalue_sum eccentricity"
    ).metrics
    assert found == pytest.approx({name: expected[name] for name in found}, abs=1e-8)
    assert np.linalg.norm(formulas.offsets(formulas.spectrum(matrix)), axis=1) == pytest.approx(
        expected["eccentricity_per_sample"], abs=1e-8
    )


@pytest.mark.parametrize("name", ["discrete_entropy", "discrete_entropy_all_singletons", "discrete_entropy_unanimous"])
def test_discrete_entropies(name):
    inputs, expected = vector(name)
    samples = [text for text, count in zip(NAMES, inputs["counts"], strict=False) for _ in range(count)]
    found = howsure.score(samples, metrics="discrete_entropy miller_madow_entropy chao_shen_entropy").metrics
    assert list(found.values()) == pytest.approx(list(expected.values()))


def test_kernel_entropy_and_density():
    inputs, expected = vector("kernel_language_entropy")
    assert formulas.kernel_entropy(np.array(inputs["weights"])) == pytest.approx(expected)
    inputs, expected = vector("semantic_density")
    assert formulas.semantic_density(*map(np.array, inputs.values())) == pytest.approx(expected)


def test_sar():
    inputs, expected = vector("sar")
    pairs = zip(inputs["token_logprobs"], inputs["similarity_without_token"], strict=True)
    logprobs = np.array([formulas.relevant_logprob(np.array(a), np.array(b)) for a, b in pairs])
    assert formulas.surprise(logprobs) == pytest.approx(expected["token_sar"])
    assert formulas.sar(logprobs, np.array(inputs["similarity"])) == pytest.approx(expected["sar"])


def test_spuq():
    inputs, expected = vector("spuq_comp")
    assert formulas.spuq(*(rouge_l(list(map(tokens, texts)))[0, 1:] for texts in inputs.values())) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("name", ["weighted", "text_only", "independent"])
def test_ipt_chains(name):
    inputs, expected = vector(f"ipt_chains_{name}")
    assert formulas.ipt_chains(*inputs.values()) == pytest.approx(expected)


def test_ipt_pairs():
    inputs, expected = vector("ipt_pairs")
    assert formulas.ipt_pairs(*inputs.values()) == pytest.approx(expected)


def test_ptrue_sums_the_variants_of_each_word():
    inputs, expected = vector("ptrue_comp")
    half = np.log(2)
    chances = [
        chance_of_true({"True": t - half, " true": t - half, "False": f, "The": -1})
        for t, f in inputs["logprob_true_false"]
    ]
    assert 1 - np.mean(chances) == pytest.approx(expected)
    assert chance_of_true({"The": -0.1}) is None
    assert chance_of_true({"True": -0.1, "The": -3}) < 1


@pytest.mark.parametrize(
    ("reply", "chance"),
    [
        ("0.7", 0.7),
        ("70%", 0.7),
        ("72.5%", 0.725),
        ("unsure", None),
        ("1", 0.01),
        ("8/10", 0.8),
        ("From 0 to 100: 90", 0.9),
        ("1871", None),
        ("150", None),
        ("The answer 42 is right. Confidence: 95%", 0.95),
        ("As 42 is right, 90", 0.9),
    ],
)
def test_stated_confidence(reply, chance):
    assert stated_chance(reply) == pytest.approx(chance)


def test_selfcheck():
    inputs, expected = vector("selfcheck_nli")
    entailment, contradiction = np.moveaxis(np.exp(inputs["entail_contra_logits_sentence_by_sample"]), -1, 0)
    assert 1 - entailed_share(entailment, contradiction).mean(axis=1) == pytest.approx(expected["sentences"])
    inputs, expected = vector("selfcheck_prompt")
    assert 1 - np.mean([support_in(Sample(verdict or "Perhaps so")) for verdict in inputs["verdicts"]]) == expected


def test_tiny_probabilities_do_not_underflow():
    assert normalised([-1000, -1001]) == pytest.approx([0.731, 0.269], abs=1e-3)
    samples = [Sample("Lima", token_logprobs=(-1000,)), Sample("Oslo", token_logprobs=(-1001,))]
    assert howsure.score(samples, metrics="semantic_entropy").metrics["semantic_entropy"] == pytest.approx(
        0.840, abs=1e-3
    )


def test_repeats_do_not_push_a_class_over_one():
    chances = [("Oslo", 0.5)] * 3 + [("It is Oslo", 0.2), ("Bergen", 0.1)]
    found = howsure.score(
        [Sample(t, token_logprobs=(np.log(p),)) for t, p in chances], metrics="semantic_entropy,discrete_entropy"
    )
    assert list(found.metrics.values()) == pytest.approx([entropy([1.7, 0.1]), entropy([0.8, 0.2])])


@given(st.lists(st.sampled_from(["Lima", "It is Lima", "Oslo", "", "I don't know.", None]), min_size=2, max_size=8))
def test_nothing_looks_surer_than_full_agreement(texts):
    def metrics(texts):
        samples = [text if text is None else Sample(text, token_logprobs=(-0.5,), tokens=(text,)) for text in texts]
        return howsure.score(samples, metrics="free").metrics

    found, surest = metrics(texts), metrics(["Lima"] * len(texts))
    if not {"Lima", "It is Lima", "Oslo"} & set(texts):
        assert set(found.values()) == {None}
        return
    for name in PRESETS["free"]:
        doubt = (found[name] - surest[name]) * (1 if METRICS[name].higher == "doubt" else -1)
        assert doubt >= -1e-6, name
        assert doubt > 0 or METRICS[name].needs or not {"", None} & set(texts), name
