from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howsure.chain import estimators
from howsure.chain.split import PARTS, Nested, same_class, split_in_bits
from tests.support import VECTORS, vector


def cases(prefix):
    return [name for name in VECTORS if name == prefix or name.startswith(f"{prefix}_")]


def nested(checked, first=None, similarity=same_class):
    p, c, _ = np.indices(np.shape(checked)).reshape(3, -1)
    answers = [*np.array(checked if first is None else first, object).ravel(), *np.array(checked, object).ravel()]
    return Nested(p, c, similarity(answers))


def in_parts(expected):
    return {name: value for name, value in expected.items() if name not in ("a0", "aP", "aC")}


@pytest.mark.parametrize("name", cases("su"))
def test_surface(name):
    inputs, expected = vector(name)
    assert list(estimators.surface(**inputs).values()) == pytest.approx(list(expected.values()))


def test_aleatoric():
    inputs, expected = vector("au")
    cosine, *others = estimators.aleatoric(*(np.array(side, float) for side in inputs.values())).values()
    assert [estimators.scaled("au", cosine), *others] == pytest.approx(list(expected.values()))


@pytest.mark.parametrize("name", cases("eu"))
def test_epistemic(name):
    inputs, expected = vector(name)
    bits = estimators.epistemic(**inputs)
    assert {"bits": bits, "scaled": estimators.scaled("eu", bits)} == pytest.approx(expected)


@pytest.mark.parametrize("name", cases("ou"))
def test_operational(name):
    inputs, expected = vector(name)
    assert estimators.operational(**inputs) == pytest.approx(expected)


@pytest.mark.parametrize(
    "name", ["unanimous", "wording", "interpretation", "knowledge", "unparsable", "mixed_with_check"]
)
def test_split(name):
    inputs, expected = vector(f"nested_{name}")
    terms, wanted = nested(**inputs).terms(), in_parts(expected["gini"])
    assert {name: terms[name] for name in wanted} == pytest.approx(wanted)
    p, c, _ = np.indices(np.shape(inputs["checked"])).reshape(3, -1)
    assert split_in_bits(p, c, np.array(inputs["checked"], object).ravel()) == pytest.approx(expected["plugin_bits"])


def test_jackknife():
    inputs, expected = vector("nested_jackknife")
    errors = nested(**inputs).errors()
    assert {name: errors[name] for name in expected} == pytest.approx(expected)


def test_soft_similarity():
    inputs, expected = vector("nested_soft")

    def soft(answers):
        places = [inputs["labels"].index(answer) for answer in answers]
        return np.array(inputs["similarity"])[np.ix_(places, places)]

    assert nested(inputs["checked"], inputs["first"], soft).terms() == pytest.approx(in_parts(expected))


def test_the_split_is_exactly_unbiased():
    inputs, expected = vector("nested_exact_expectation")
    chances, total = np.array(inputs["answer_probabilities"]), np.zeros(3)
    for outcome in product([0, 1], repeat=8):
        answers = np.reshape(outcome, (2, 2, 2))
        # Over the reading of each cell, then over the wording of each paraphrase.
        chance = chances[:, :, answers].prod(axis=-1).mean(axis=1).prod(axis=-1).mean(axis=0).prod()
        total += chance * np.array([nested(answers).terms()[name] for name in PARTS])
    assert total == pytest.approx([expected[name] for name in PARTS])


@pytest.mark.parametrize("name", cases("nested_planted"))
def test_planted_sources_are_recovered_on_average(name):
    inputs, expected = vector(name)
    random, edges, found = np.random.default_rng(0), np.cumsum(inputs["answer_probabilities"], axis=-1), []
    for _ in range(600):
        cells = edges[random.integers(2, size=(8, 1, 1)), random.integers(2, size=(8, 2, 1))]
        terms = nested((random.random((8, 2, 2, 1)) > cells).sum(axis=-1)).terms()
        found.append([terms[part] for part in PARTS])
    assert np.mean(found, axis=0) == pytest.approx(expected["truth"], abs=0.025)
    assert np.std(found, axis=0) == pytest.approx(expected["sd_per_question"], abs=0.02)


@given(st.lists(st.sampled_from(["A", "B", None]), min_size=12, max_size=12), st.sets(st.integers(0, 11), max_size=3))
def test_the_parts_add_up_even_with_leaves_missing(answers, missing):
    kept = [at for at in range(12) if at not in missing]
    p, c, _ = np.indices((3, 2, 2)).reshape(3, -1)[:, kept]
    terms = Nested(p, c, same_class([answers[at] for at in kept] * 2)).terms()
    assert sum(terms[name] for name in PARTS) == pytest.approx(terms["total"])
