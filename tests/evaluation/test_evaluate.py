import pytest
from sklearn.metrics import roc_auc_score

import howsure
from tests.planted import planted_rows, with_labels
from tests.support import read_rows, vector, write_rows

ROWS = planted_rows(150)


def test_the_top_figures_are_for_the_chosen_answers(tmp_path):
    scored = tmp_path / "scored.jsonl"
    howsure.score_file(ROWS, scored)
    rows, evaluation = read_rows(scored), howsure.evaluate(scored)
    right = [row["answer"] in row["answers"] for row in rows]
    assert evaluation.auroc == pytest.approx(roc_auc_score(right, [row["confidence"] for row in rows]))
    assert evaluation.ats == pytest.approx(sum(right) / 150)
    assert evaluation.intervals["auroc"][0] < evaluation.auroc < evaluation.intervals["auroc"][1]
    assert evaluation.all_samples["samples"] == 1800
    assert evaluation.risk_coverage[-1][1:] == pytest.approx((1, 1 - evaluation.ats))
    assert evaluation.verdict.startswith("Agreement signals correctness")
    assert howsure.evaluate(with_labels(ROWS)).auroc == evaluation.auroc


def test_ats_vector():
    inputs, expected = vector("ats")
    rows = [
        {"id": n, "samples": ["x", "y", "z"], "confidences": c, "best": c.index(max(c)), "correct": y}
        | {"settings": {"howsure_format": 1}}
        for n, (c, y) in enumerate(zip(inputs["confidence"], inputs["correct"], strict=True))
    ]
    assert howsure.evaluate(rows).ats == pytest.approx(expected)


def test_intervals_do_not_shrink_with_copies_of_samples():
    def width(rows):
        low, high = howsure.evaluate(rows).all_samples["intervals"]["brier"]
        return high - low

    assert width([row | {"samples": row["samples"] * 4} for row in ROWS]) > 0.8 * width(ROWS)


def test_a_consistently_wrong_model_gets_a_plain_no():
    flipped = [row | {"correct": [not label for label in row["correct"]]} for row in with_labels(ROWS)]
    assert howsure.evaluate(flipped).verdict.startswith("Agreement does not signal correctness")


def test_one_class_is_explained():
    evaluation = howsure.evaluate([{"id": n, "samples": ["x", "x"], "correct": True} for n in range(3)])
    assert (evaluation.auroc, evaluation.ats, evaluation.brier) == (None, 1, 0)
    assert "every chosen answer is right" in evaluation.notes[0]


def test_methods_are_paired_by_question_not_by_order(tmp_path):
    first, same, worse = (tmp_path / name for name in ("first.jsonl", "same.csv", "worse.jsonl"))
    howsure.score_file(ROWS, first)
    howsure.score_file(ROWS[::-1], same)
    howsure.score_file(ROWS, worse, aggregator="max")
    _, unchanged, changed = howsure.evaluate(first, same, worse, compare=["jaccard"]).compared
    assert unchanged.differences["auroc"] == (0, (0, 0))
    assert changed.differences["auroc"].interval[1] < 0


def test_confidences_from_elsewhere_can_be_evaluated():
    rows = [{"Confidence": c, "Correct": y} for c, y in (("0,9", "Yes"), (0.6, "no"), (0.2, False))]
    assert howsure.evaluate(rows).auroc == 1


def test_a_label_on_the_chosen_answer_does_not_follow_a_new_choice(tmp_path):
    first, second = tmp_path / "first.jsonl", tmp_path / "second.jsonl"
    howsure.score_file([{"samples": ["a b c d", "a b c e", "f", "f", "a b c g"]}], first, similarity="exact")
    howsure.score_file(write_rows(first, [read_rows(first)[0] | {"correct": True}]), second, similarity="jaccard")
    [row] = read_rows(second)
    assert (row["best"], row["correct"]) == (0, [None, None, True, None, None])


@pytest.mark.parametrize(
    ("change", "message"),
    [({"correct": [1]}, "Row 1: .* 1 entries for 12 samples"), ({"correct": "maybe"}, "Row 1: The label 'maybe'")],
)
def test_bad_labels_are_named(change, message):
    with pytest.raises(howsure.InputError, match=message):
        howsure.evaluate([ROWS[0] | change])


def test_a_comparison_leaves_out_choices_that_have_no_label():
    split = ["a b c d", "a b c e", "f", "f", "a b c g"]
    rows = [
        {"id": 0, "samples": ["x", "x"], "correct": [1, 1]},
        {"id": 1, "samples": split, "correct": [0] + [None] * 4},
    ]
    evaluation = howsure.evaluate(rows, compare=["exact"])
    assert (evaluation.questions, evaluation.compared[0].differences["ats"].value) == (1, 0)
    assert "1 questions are left out" in evaluation.notes[-1]
