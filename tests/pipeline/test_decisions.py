"""Thresholds, fallbacks and early stopping."""

import numpy as np
import pytest

import howsure
from tests.planted import planted_rows
from tests.support import read_rows


class Replay(howsure.Model):
    def __init__(self, rows, name="replay"):
        self.name, self.drawn = name, 0
        self._samples = {row["question"]: row["samples"] for row in rows}

    def sample(self, requests):
        for request in requests:
            self.drawn += len(request.draws)
            texts = self._samples[request.messages[0]["content"]] if request.draws else []
            yield [howsure.Sample(texts[draw.place], usage=howsure.Usage(1, 10, 2)) for draw in request.draws]


SURE, SPLIT = ["Lima"] * 12, ["Lima", "Oslo"] * 6
SMALL = [{"question": q, "samples": s} for q, s in (("easy", SURE), ("hard", SPLIT), ("hopeless", SPLIT))]
LARGE = [{"question": q, "samples": s} for q, s in (("hard", ["Quito"] * 12), ("hopeless", SPLIT))]


def test_an_abstention_holds_no_answer():
    result = howsure.score(SPLIT, threshold=0.5)
    assert (result.abstained, result.answer, result.final_answer) == (True, None, None)
    assert result.confidence == pytest.approx(5 / 11)
    assert not howsure.score(SURE, threshold=1).abstained
    assert howsure.score(["Lima"], threshold=0.1).abstained


def test_only_doubtful_questions_move_on():
    large = Replay(LARGE, "large")
    easy, hard, broken, hopeless = howsure.ask_many(
        ["easy", "hard", "", "hopeless"], model=Replay(SMALL, "small"), threshold=0.7, fallback=large
    )
    assert [(r.answer, r.answered_by) for r in (easy, hard, hopeless)] == [
        ("Lima", "small"),
        ("Quito", "large"),
        (None, None),
    ]
    assert "empty" in broken.error
    assert large.drawn == 24
    assert [(step.model, step.abstained, step.usage.requests) for step in hard.steps] == [
        ("small", True, 12),
        ("large", False, 12),
    ]
    assert (hard.usage, hard.steps[0].samples) == ((24, 240, 48, None), SPLIT)


def test_a_function_is_the_last_resort():
    calls = []

    def person(question):
        calls.append(question)
        return "Rome"

    result = howsure.ask("hopeless", model=Replay(SMALL), threshold=0.7, fallback=[Replay(LARGE), person])
    assert (result.answer, result.confidence, result.error, result.answered_by) == (
        "Rome",
        None,
        None,
        "function:person",
    )
    assert calls == ["hopeless"]


def test_a_certificate_does_not_cover_a_later_model():
    calibration = howsure.fit(planted_rows(300), max_error=0.1, model="replay")
    fallback = howsure.Fallback(Replay(LARGE), calibration=calibration)
    easy, hard = howsure.ask_many(["easy", "hard"], model=Replay(SMALL), calibration=calibration, fallback=fallback)
    assert (easy.max_error, hard.answer, hard.calibrated, hard.max_error) == (0.1, "Quito", True, None)


@pytest.mark.parametrize("options", [{"fallback": lambda prompt: "x"}, {"early_stop": True}])
def test_a_threshold_is_needed(options):
    with pytest.raises(howsure.InputError, match="threshold"):
        howsure.ask("easy", model=Replay(SMALL), **options)


@pytest.mark.parametrize("threshold", [0.5, 0.8])
def test_early_stopping_keeps_the_decision_with_fewer_samples(threshold):
    rows = planted_rows(150, samples=32)
    model = Replay(rows)
    early = howsure.ask_many(
        [row["question"] for row in rows], model=model, samples=32, threshold=threshold, early_stop=True
    )
    full = howsure.score_many(rows, threshold=threshold)
    assert np.mean([a.abstained == b.abstained for a, b in zip(early, full, strict=True)]) >= 0.98
    assert model.drawn == sum(len(result.samples) for result in early) < 150 * 32 / 2


def test_a_few_equal_samples_are_not_called_certain_and_rescoring_agrees(tmp_path):
    first, second = tmp_path / "first.jsonl", tmp_path / "second.jsonl"
    howsure.run([{"question": "easy"}], first, model=Replay(SMALL), threshold=0.4, early_stop=True)
    [row] = read_rows(first)
    assert len(row["samples"]) == 4
    assert 0.8 < row["confidence"] < 0.95
    howsure.score_file(first, second)
    assert read_rows(second) == [row]


@pytest.mark.slow
@pytest.mark.parametrize("aggregator", ["platt", "views"])
def test_a_guarantee_covers_early_stopping_only_if_certified_with_it(aggregator):
    rows, unseen = planted_rows(400), planted_rows(200, seed=1)
    options = {
        "model": Replay(unseen),
        "calibration": howsure.fit(rows, max_error=0.15, early_stop=True, aggregator=aggregator, model="replay"),
    }
    results = howsure.ask_many([row["question"] for row in unseen], **options)
    right = [r.answer in row["answers"] for row, r in zip(unseen, results, strict=True) if r.max_error]
    assert len(right) > 100
    assert np.mean(right) >= 0.85
    assert options["model"].drawn < 200 * 12
    options["calibration"] = howsure.fit(rows, max_error=0.15, model="replay")
    assert not any(
        r.max_error for r in howsure.ask_many([row["question"] for row in unseen], early_stop=True, **options)
    )


def test_a_failed_step_loses_no_samples_and_is_counted(tmp_path):
    def broken(prompt):
        raise OSError("down")

    result = howsure.ask("hard", model=Replay(SMALL), threshold=0.7, fallback=broken)
    assert (result.abstained, result.samples) == (True, SPLIT)
    assert "down" in result.steps[1].error
    summary = howsure.run(
        [{"question": "hard"}], tmp_path / "o.jsonl", model=broken, threshold=0.7, fallback=Replay(LARGE)
    )
    assert summary.incomplete == 1
