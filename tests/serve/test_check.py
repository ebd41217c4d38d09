from fastapi.testclient import TestClient

from howsure.serve import create_app
from tests.api.test_check import CONVERSATION, POLICY, QUESTION, RIGHT, WRONG


def posted(path, body, model):
    with TestClient(create_app(model=model), base_url="http://localhost") as web:
        return web.post(path, json=body).json()


def test_passages_alone_cost_no_call():
    for given in ({"question": QUESTION, "context": [POLICY]}, {"question": CONVERSATION}):
        found = posted("/v1/check", {"response": WRONG, "threshold": 0.5, **given}, lambda prompt: 1 / 0)
        assert (found["abstained"], found["agreement"], found["spans"][0]["verdict"]) == (True, None, "contradicted")


def test_without_passages_the_model_draws_samples():
    found = posted("/v1/check", {"response": WRONG, "question": QUESTION}, lambda prompt, temperature: RIGHT)
    assert (found["answer"], len(found["confidences"])) == (WRONG, 13)
    assert found["confidence"] < 0.3
    assert "nothing to check" in posted("/v1/check", {"response": WRONG}, lambda prompt: RIGHT)["error"]["message"]


def test_temperature_zero_gives_the_greedy_answer_checked_against_a_sweep():
    drawn_at = []

    def model(prompt, temperature):
        drawn_at.append(temperature)
        return "Lyon" if temperature <= 0.25 else "Paris"

    body = {"model": "howsure", "messages": [{"role": "user", "content": "Capital of France?"}], "temperature": 0}
    reply = posted("/v1/chat/completions", body, model)
    assert (reply["choices"][0]["message"]["content"], reply["confidence"]) == ("Lyon", 0.25)
    assert sorted(drawn_at) == [0, *sorted([0.25, 0.5, 0.75, 1] * 3)]
