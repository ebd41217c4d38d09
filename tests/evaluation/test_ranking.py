import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

from howsure.evaluation.consistency import differences, pair_totals
from howsure.evaluation.ranking import Ranking, log_losses
from tests.support import vector

PAIRS = st.lists(st.tuples(st.sampled_from([0, 0.1, 0.3, 0.35, 0.7, 1]), st.booleans()), min_size=2, max_size=40)


@pytest.mark.parametrize("case", ["evaluation", "evaluation_ties"])
def test_vectors(case):
    inputs, expected = vector(case)
    assert Ranking(inputs["confidence"], inputs["correct"]).figures(bins=inputs["bins"]) == pytest.approx(expected)


def test_one_class_leaves_only_auroc_undefined():
    inputs, expected = vector("auroc_one_class")
    figures = Ranking(inputs["confidence"], inputs["correct"]).figures()
    assert figures.pop("auroc") is expected
    assert None not in figures.values()


def test_the_ends_fall_inside_the_bins():
    assert Ranking([0, 0.92, 1], [1, 1, 0]).figures()["ece"] == pytest.approx(0.64)


def test_an_uncertainty_ranks_rightly_once_negated():
    assert Ranking(-np.array([0.1, 0.2, 1.5]), [1, 1, 0]).figures()["auroc"] == 1


def test_log_loss_is_finite_for_a_certain_mistake():
    assert np.isfinite(log_losses(np.array([1.00000003, 0]), np.array([0, 1]))).all()


@given(PAIRS.filter(lambda pairs: len({label for _, label in pairs}) == 2))
def test_against_scikit_learn(pairs):
    confidence, correct = zip(*pairs, strict=True)
    figures = Ranking(confidence, correct).figures()
    for name, reference in (("auroc", roc_auc_score), ("auprc", average_precision_score), ("brier", brier_score_loss)):
        assert figures[name] == pytest.approx(reference(correct, confidence))


@given(PAIRS, st.data())
def test_a_weight_is_a_number_of_repeats(pairs, data):
    weights = data.draw(st.lists(st.integers(0, 3), min_size=len(pairs), max_size=len(pairs)).filter(any))
    confidence, correct = np.array(pairs).T
    repeated = Ranking(confidence.repeat(weights), correct.repeat(weights)).figures()
    assert Ranking(confidence, correct).figures(np.array(weights, float)) == pytest.approx(repeated)


def test_consistency_vector():
    inputs, expected = vector("consistency_hypotheses")
    totals = np.array([pair_totals(np.array(q["matrix"]), q["correct"]) for q in inputs["questions"]])
    assert differences(totals, np.ones(2)) == pytest.approx(expected)
