import json
import random

import pytest

import howsure
from howsure import Metric, Sample
from howsure.metrics import METRICS, PRESETS
from howsure.metrics.evidence import Counts
from tests.fake_server import completion, error
from tests.planted import planted_rows
from tests.simulated import QUESTION, simulated_model
from tests.support import Direct, assert_one_line_error, command, read_rows, vector, write_rows


def test_metrics_share_one_set_of_samples():
    model = Direct(lambda messages, seed: "Lima")
    howsure.ask("Where?", model=model, samples=5, metrics="degree,discrete_entropy,lexical_similarity")
    assert [len(request.draws) for request in model.requests] == [5]


def test_only_missing_samples_are_drawn(tmp_path):
    model = Direct(simulated_model("knowledge"))
    howsure.run([{"question": QUESTION}], tmp_path / "out.jsonl", model=model)
    summary = howsure.run([{"question": QUESTION}], tmp_path / "out.jsonl", model=model, metrics="vc_neg")
    assert (summary.reused, len(model.requests)) == (12, 1 + 3)
    howsure.score_file(tmp_path / "out.jsonl", tmp_path / "more.jsonl", model=model, metrics="vc_neg ptrue_votes")
    assert len(model.requests) == 1 + 3 + 3
    assert read_rows(tmp_path / "more.jsonl")[0]["metrics"] == pytest.approx({"vc_neg": -0.8, "ptrue_votes": 0})


def test_an_unreadable_rating_is_skipped():
    inputs, expected = vector("vc_neg")
    ratings = iter(inputs["stated_percent"])
    model = Direct(lambda messages, seed: str(next(ratings) or "unsure"))
    assert howsure.score(["Lima", "Oslo"], question="Where?", model=model, metrics="vc_neg").metrics[
        "vc_neg"
    ] == pytest.approx(expected)


def test_the_paper_preset_on_a_model_of_text_only():
    model = Direct(simulated_model("knowledge"))
    with pytest.warns(UserWarning, match="Unavailable") as warnings:
        result = howsure.ask(QUESTION, model=model, metrics="paper", seed=0)
    assert "ptrue_comp (replaced by ptrue_votes)" in " ".join(str(warning.message) for warning in warnings)
    assert list(result.metrics) == [
        "discrete_entropy",
        "vc_neg",
        "ptrue_votes",
        "lexical_similarity",
        "spuq_comp",
        "ipt_chains_text",
    ]
    assert None not in result.metrics.values()
    assert [draw.temperature for draw in model.requests[0].draws] == [1] * 32
    assert len(model.requests) == 1 + 3 + 3 + 2 * 5 + 4 * 4


@pytest.mark.parametrize(
    ("name", "words"), [("npe", "no log-probabilities"), ("ptrue_comp", "Use ptrue_votes"), ("ipt_pairs", "score")]
)
def test_an_unavailable_metric_is_reported_before_any_sample(name, words):
    model = Direct(lambda messages, seed: "Lima")
    with pytest.raises(howsure.InputError, match=f"{name} is unavailable.*{words}"):
        howsure.ask("Where?", model=model, metrics=name)
    assert model.requests == []


def test_a_server_is_tried_with_one_token(serve):
    server = serve(lambda body: error(400, "logprobs is not supported") if body.get("logprobs") else None)
    finished = command("ask", "Where?", "-m", "m", "--base-url", server.url, "--metrics", "npe")
    assert "npe is unavailable" in finished.stderr
    assert {body["max_tokens"] for body in server.bodies} == {1}


def test_rival_tokens_from_a_server(serve):
    top = [{"token": "True", "logprob": -0.6931472}, {"token": " false", "logprob": -1.3862944}]
    logprobs = {"content": [{**top[0], "top_logprobs": top}]}
    server = serve(lambda body: completion(body, logprobs=logprobs) if body.get("top_logprobs") else None)
    result = howsure.ask(
        "Where?", model=howsure.load_model("m", base_url=server.url), metrics="ptrue_comp,token_entropy"
    )
    assert result.metrics == pytest.approx({"ptrue_comp": 1 / 3, "token_entropy": 1.5})
    assert result.usage.requests == 4 + 3 + 1


@pytest.mark.parametrize("logprobs", [None, [], [None, -0.1]])
def test_absent_logprobs_are_not_certainty(logprobs):
    with pytest.warns(UserWarning, match="unavailable"):
        [result] = howsure.score_many(
            [{"samples": ["Lima", "Oslo"], "logprobs": logprobs}], metrics="perplexity,discrete_entropy"
        )
    assert result.metrics == {"perplexity": None, "discrete_entropy": 1}


@pytest.mark.filterwarnings("ignore:ptrue_comp")
@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet"])
def test_rescoring_gives_the_same_metrics(tiny_model, tmp_path, ending):
    names = [name for name in METRICS if "nli" not in METRICS[name].needs]
    options = {"model": tiny_model, "samples": 4, "max_tokens": 6, "seed": 0}
    howsure.run([{"question": "Hi there?"}], tmp_path / f"out.{ending}", metrics=names, **options)
    howsure.score_file(tmp_path / f"out.{ending}", tmp_path / "again.jsonl", metrics="free")
    expected = howsure.ask("Hi there?", metrics=names, **options).metrics
    assert read_rows(tmp_path / "again.jsonl")[0]["metrics"] == pytest.approx(expected)
    assert None not in [expected[name] for name in (*PRESETS["free"], "ipt_pairs", "token_entropy")]


def test_metrics_of_your_own():
    length = Metric("length", lambda evidence: [len(reply.text) for reply in evidence.answers])
    assert howsure.score(["Oslo", "Quito", "Quito"], metrics=[length]).metrics == {"length": 5}
    with pytest.raises(howsure.InputError, match="one number"):
        howsure.score(["Oslo", "Quito"], metrics=Metric("odd", lambda evidence: [1, 2, 3]))
    with pytest.raises(howsure.InputError, match="its own npe"):
        howsure.register_metric(Metric("npe", len))


def with_telling_logprobs(rows):
    """Only the log-probabilities know which questions are hopeless."""
    chance = random.Random(0)
    for row in rows:
        hopeless = chance.random() < 0.4
        row["answers"] = ["Kyiv"] if hopeless else row["answers"]
        row["token_logprobs"] = [[-chance.random() - 2 * hopeless]] * len(row["samples"])
        row["tokens"] = [[text] for text in row["samples"]]
    return rows


@pytest.mark.parametrize("metrics", ["lnpe", "lnpe,discrete_entropy", "free"])
@pytest.mark.slow
def test_fit_makes_metrics_the_confidence(metrics, tmp_path):
    rows = with_telling_logprobs(planted_rows(300))
    howsure.fit(rows[:200], tmp_path / "c.json", metrics=metrics)
    howsure.score_file(rows[200:], tmp_path / "out.jsonl", calibration=tmp_path / "c.json", threshold=0.5)
    evaluation = howsure.evaluate(tmp_path / "out.jsonl")
    assert howsure.evaluate(rows[200:]).auroc < 0.7 < 0.85 < evaluation.auroc
    assert evaluation.decisions["error"] < 0.25


def test_a_calibration_on_a_metric_that_asks_the_model():
    rows = [
        row | result.to_dict()
        for row in planted_rows(40)
        for result in [
            howsure.score(row["samples"], question=row["question"], model=Direct(lambda m, s: "70"), metrics="vc_neg")
        ]
    ]
    for row in rows:
        del row["settings"]["measured_with"]
    calibration, model = howsure.fit(rows, metrics="vc_neg", model="direct"), Direct(simulated_model("consistent"))
    assert howsure.ask(QUESTION, model=model, calibration=calibration).metrics == pytest.approx({"vc_neg": -0.8})
    with pytest.raises(howsure.InputError, match="needs vc_neg"):
        howsure.score(["Lima", "Oslo"], calibration=calibration)
    with pytest.raises(howsure.InputError, match='metrics="spuq_comp"'):
        howsure.fit(rows, metrics="spuq_comp")


@pytest.mark.slow
def test_evaluate_compares_metrics_in_their_own_directions(tmp_path):
    source = write_rows(tmp_path / "in.jsonl", with_telling_logprobs(planted_rows(100)))
    command(
        "score", source, "-o", tmp_path / "out.csv", "--metrics", "lnpe,Sequence-Probability", "--metrics", "degree"
    )
    found = json.loads(command("evaluate", tmp_path / "out.csv", "--json").stdout)["metrics"]
    assert min(found["lnpe"]["auroc"]["value"], found["sequence_probability"]["auroc"]["value"]) > 0.85
    assert found["lnpe"]["lead"]["interval"][0] > 0 > found["degree"]["lead"]["interval"][0]
    assert "lnpe" in command("evaluate", tmp_path / "out.csv").stdout
    assert_one_line_error(command("score", source, "-o", tmp_path / "x.csv", "--metrics", "vc_neg"), "name the model")


def test_the_listing():
    assert list(json.loads(command("metrics", "--json").stdout)["metrics"]) == list(METRICS)
    assert "16 calls" in command("metrics").stdout


@pytest.mark.slow
def test_nli_metrics():
    names = "discrete_entropy_nli semantic_entropy_nli kernel_entropy semantic_density luq"

    def metrics(*texts):
        return howsure.score([Sample(text, token_logprobs=(-1,)) for text in texts], metrics=names).metrics

    same = metrics("She is a pilot.", "She works as a pilot.", "she is a pilot")
    neutral = metrics("She is a pilot.", "She lives in Peru.", "She is a pilot who lives in Peru.")
    assert (same["discrete_entropy_nli"], neutral["discrete_entropy_nli"]) == pytest.approx((0, 1.585), abs=1e-3)
    rival = metrics("She is a pilot.", "She is not a pilot.", "She has no job.")
    assert [same[name] < rival[name] for name in names.split()[1:]] == [True, True, False, True]


@pytest.mark.slow
def test_every_metric_doubts_an_obscure_question_more(default_model):
    questions = ["What is the capital of France?", "Who was the mayor of Ghent in 1907?"]
    easy, hard = howsure.ask_many(questions, model=default_model, metrics="all", max_tokens=32, seed=0)
    # This model's opinion of itself is noise.
    for name in METRICS.keys() - {"vc_neg", "ptrue_votes", "ptrue_comp", "ipt_chains"}:
        assert (hard.metrics[name] > easy.metrics[name]) == (METRICS[name].higher == "doubt"), name


@pytest.mark.parametrize("way", [{"metrics": "lnpe"}, {"aggregator": "platt", "score": "logprob"}])
@pytest.mark.parametrize("other", [None, Sample("I don't know.", token_logprobs=(-0.01,))])
def test_failures_lower_a_confidence_that_does_not_see_agreement(way, other):
    calibration = howsure.fit(with_telling_logprobs(planted_rows(100)), **way)
    sure = Sample("Lima", token_logprobs=(-0.01,))
    assert howsure.score([sure] * 12, calibration=calibration).confidence > 0.8
    assert howsure.score([sure] + [other] * 11, calibration=calibration).confidence < 0.01


def test_no_guarantee_for_a_metric_that_was_measured_another_way():
    model = Direct(lambda messages, seed: "90" if "Proposed" in messages[-1]["content"] else "Lima")
    rows = planted_rows(200)
    rows = [
        row | result.to_dict()
        for row, result in zip(rows, howsure.score_many(rows, model=model, metrics="vc_neg"), strict=True)
    ]
    calibration = howsure.fit(rows, metrics="vc_neg", max_error=0.4)
    assert howsure.score_many(rows[:1], calibration=calibration)[0].settings["measured_with"] == "model direct"
    options = {"question": "Where?", "calibration": calibration}
    assert howsure.score(["Lima"] * 12, model=model, **options).max_error == 0.4
    for change in ({"model": model, "counts": Counts(ratings=1)}, {"model": Direct(lambda m, s: "90", "other")}):
        with pytest.warns(UserWarning, match="metrics by"):
            assert howsure.score(["Lima"] * 12, **options, **change).max_error is None


def test_failed_calls_for_metrics_are_reported(tmp_path):
    model = Direct(lambda messages, seed: Sample.failed("down") if "Proposed" in messages[-1]["content"] else "Lima")
    with pytest.warns(UserWarning, match="vc_neg is unavailable"):
        assert (
            howsure.run([{"question": "Where?"}], tmp_path / "out.jsonl", model=model, metrics="vc_neg").incomplete == 1
        )
    assert read_rows(tmp_path / "out.jsonl")[0]["sample_errors"] == ["down"]


def test_a_model_that_thinks_keeps_its_room_when_it_rates():
    model = Direct(lambda messages, seed: "<think>Hm.</think>80")
    howsure.ask("Where?", model=model, max_tokens=2000, metrics="vc_neg")
    assert {request.sampling.max_tokens for request in model.requests} == {2000}
