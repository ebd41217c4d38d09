import asyncio
import json
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

import howsure
from tests.planted import planted_rows
from tests.support import Direct, read_rows


def echo(prompt):
    return f"Answer: {prompt}"


def guessing(prompt, seed):
    return str(random.Random(seed).randrange(10**6))


def test_options_are_checked_at_once_and_the_model_is_loaded_on_first_use():
    with pytest.raises(howsure.InputError, match="from 1 to 1024"):
        howsure.Client("no/such-model", samples=0)
    with howsure.Client("no/such-model", threshold=0.7) as client:
        assert client.score(["a", "b"]).abstained


def test_a_copy_changes_only_what_it_names():
    client = howsure.Client(guessing, samples=6, threshold=0.7, seed=1)
    fewer = client.with_options(samples=4, threshold=None).ask("Which?")
    assert (len(fewer.samples), fewer.abstained) == (4, False)
    whole = client.ask("Which?")
    assert (whole.samples[:4], len(whole.samples), whole.abstained) == (fewer.samples, 6, True)


def test_without_a_seed_each_call_draws_afresh():
    client = howsure.Client(guessing)
    assert client.ask("Which?").samples != client.ask("Which?").samples


def test_copies_share_one_loaded_model(serve):
    server = serve()
    with howsure.Client("m", base_url=server.url, concurrency=2) as client:
        [model] = client.load()
        assert client.with_options(samples=2).load() == [model]
        assert (model.concurrency, client.ask("Hi").confidence) == (2, 1)


def test_threads_and_tasks_share_a_client_and_its_store(tmp_path):
    model = Direct(lambda messages, seed: messages[-1]["content"])
    questions = [f"Word{n}" for n in range(40)]

    async def together(client):
        async with client.with_options(samples=4) as fewer:
            return await asyncio.gather(*map(fewer.ask_async, questions))

    with howsure.Client(model, store=tmp_path / "s.sqlite") as client, ThreadPoolExecutor(8) as pool:
        assert [result.answer for result in pool.map(client.ask, questions)] == questions
        assert [result.answer for result in asyncio.run(together(client))] == questions
        assert client.ask("Word0").answer == "Word0"
    assert len(model.requests) == 40


def test_closing_frees_the_store(tmp_path):
    with howsure.Client(echo, store=tmp_path / "s.sqlite") as client:
        client.ask("Hi")
    with pytest.raises(howsure.InputError, match="closed"):
        client.ask("Hi")
    assert howsure.run([{"question": "Hi"}], tmp_path / "o.jsonl", model=echo, store=tmp_path / "s.sqlite").reused == 12


def test_a_token_budget_spans_calls_and_copies():
    client = howsure.Client(echo, token_budget=30, concurrency=1)
    client.ask("Hi")
    with pytest.raises(howsure.ModelError, match="budget of 30 tokens"):
        client.with_options(samples=2).ask("Again")


def test_a_calibration_is_read_once(tmp_path):
    howsure.fit(planted_rows(60), tmp_path / "c.json", aggregator="platt")
    client = howsure.Client(calibration=tmp_path / "c.json")
    with pytest.raises(howsure.InputError, match="is the input"):
        client.score_file(planted_rows(2), tmp_path / "c.json")
    (tmp_path / "c.json").unlink()
    assert client.with_options(threshold=0.5).score(["a"] * 12).calibrated


def test_a_result_is_the_row_that_run_writes(tmp_path):
    rows = [{"ticket": 7, "Prompt": "Lima", "answer": "Lima"}]
    [result] = howsure.ask_many(rows, model=echo, seed=0)
    howsure.run(rows, tmp_path / "out.jsonl", model=echo, seed=0)
    assert [json.loads(json.dumps(dict(result)))] == read_rows(tmp_path / "out.jsonl")
    assert (result.question, result["ticket"], result["input_answer"]) == ("Lima", 7, "Lima")


def test_results_pass_straight_into_evaluate_fit_and_report():
    rows = planted_rows(80)
    results = howsure.score_many(rows)
    assert howsure.evaluate(results).auroc == howsure.evaluate(rows).auroc
    bare = [howsure.score(row["samples"], question=row["question"]) for row in rows]
    labels = [result.answer in row["answers"] for result, row in zip(bare, rows, strict=True)]
    assert howsure.evaluate(bare, labels=labels).auroc == howsure.evaluate(rows).auroc
    assert howsure.fit(bare, labels=pd.Series(labels), aggregator="platt").report.questions == 80
    assert howsure.report(bare[:20], labels=labels[:20]).entries[0].question.startswith("Which city")
    with pytest.raises(howsure.InputError, match="79 labels for 80 rows"):
        howsure.evaluate(bare, labels=labels[1:])
    with pytest.raises(howsure.InputError, match="not one Evaluation"):
        howsure.report(howsure.evaluate(results))


def test_results_make_a_data_frame():
    frame = pd.DataFrame(howsure.ask_many([{"id": 1, "question": "Lima"}, {"id": 2, "question": ""}], model=echo))
    assert list(frame.columns[:3]) == ["id", "question", "answer"]
    assert frame["confidence"].isna().tolist() == [False, True]


def test_a_result_can_be_pickled_whatever_compared_its_samples():
    result = howsure.ask("Lima", model=echo, similarity=lambda a, b: 1, metrics="degree", spans="sentences")
    again = pickle.loads(pickle.dumps(result))
    assert dict(again) == dict(result)
    assert (again.answer, again.alternatives, again.draws) == (result.answer, result.alternatives, result.draws)


def test_a_result_can_be_returned_from_fastapi():
    app = FastAPI()

    @app.get("/plain")
    def plain():
        return howsure.ask("Lima", model=echo)

    @app.get("/annotated")
    def annotated() -> list[howsure.Result]:
        return howsure.ask_many(["Lima"], model=echo)

    with TestClient(app) as web:
        for body in (web.get("/plain").json(), *web.get("/annotated").json()):
            assert (body["question"], body["final_answer"], body["alternatives"][0]["share"]) == ("Lima", "Lima", 1)
