"""A real LiteLLM proxy with its cache on, before a fake server that shows what reaches it."""

import json
import os
import subprocess

import httpx2
import pytest

import howsure
from tests.fake_server import FakeServer, completion, error
from tests.llama_server import free_port, wait_until_healthy
from tests.support import ROOT

KEY = "sk-for-the-test"
OFFLINE = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "BLOG_POSTS", "POLICY_TEMPLATES", "AUTOROUTER_PRESETS")

pytestmark = pytest.mark.filterwarnings("ignore:LiteLLM hides|.* refuses|.* gives no log")


def respond(body):
    """Each sample differs, so any agreement is a cache's."""
    if body["model"] == "broke":
        return error(400, "Your credit balance is too low to access the API.")
    if body["model"].startswith("gpt-5") and body.get("temperature", 1) != 1:
        return error(400, "Unsupported value: 'temperature'.")
    return completion(body, [f"{body.get('seed', 0) + number}" for number in range(body.get("n", 1))])


@pytest.fixture(scope="module")
def upstream():
    with FakeServer(respond) as server:
        yield server


@pytest.fixture(scope="module")
def proxy(upstream, tmp_path_factory):
    def route(name, model, **settings):
        behind = {"model": f"openai/{model}", "api_base": upstream.url, "api_key": "none", **settings}
        return {"model_name": name, "litellm_params": behind}

    routes = [route("plain", "plain"), route("broke", "broke"), route("thinker", "gpt-5")]
    config = {
        "model_list": [*routes, route("dropping", "gpt-5", drop_params=True)],
        "litellm_settings": {"cache": True, "cache_params": {"type": "local"}, "telemetry": False},
        "router_settings": {"num_retries": 0, "disable_cooldowns": True},
        "general_settings": {"master_key": KEY},
    }
    home, port = tmp_path_factory.mktemp("litellm"), free_port()
    (home / "config.yaml").write_text(json.dumps(config))
    environment = os.environ | {f"LITELLM_LOCAL_{name}": "True" for name in OFFLINE} | {"HOME": str(home)}
    line = [ROOT / ".tools/litellm/bin/litellm", "--config", "config.yaml", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(line, cwd=home, env=environment) as server:
        try:
            wait_until_healthy(f"http://127.0.0.1:{port}/health/liveliness")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def model_on(proxy, name, **options):
    return howsure.load_model(name, base_url=proxy, headers={"Authorization": f"Bearer {KEY}"}, **options)


def test_its_cache_is_on(proxy):
    body = {"model": "plain", "messages": [{"role": "user", "content": "Twice"}]}
    with httpx2.Client(headers={"Authorization": f"Bearer {KEY}"}, trust_env=False) as client:
        ids = [client.post(f"{proxy}/chat/completions", json=body).json()["id"] for _ in range(4)]
    assert len(set(ids)) < 4


def test_it_is_detected_and_no_sample_is_a_replay(proxy, upstream):
    before = len(upstream.bodies)
    for _ in range(2):
        with pytest.warns(UserWarning, match="LiteLLM"):
            result = howsure.ask("Pick one.", model=model_on(proxy, "plain"), seed=0)
        assert (len(set(result.samples)), result.non_answers) == (12, {})
    assert len(upstream.bodies) - before == 8


def test_a_cache_that_cannot_be_passed_gives_no_certainty(proxy):
    model = model_on(proxy, "plain", concurrency=1, extra_body={"seed": 7, "n": 1, "cache": {"ttl": 600}})
    result = howsure.ask("Pick another.", model=model, temperatures=1, threshold=0.5)
    assert result.abstained
    assert result.non_answers["failed"] > 0.5
    assert "cache" in result.sample_errors[0]


@pytest.mark.parametrize("name", ["thinker", "dropping"])
def test_a_temperature_that_does_not_reach_the_model_is_not_recorded(proxy, name):
    result = howsure.ask("Think.", model=model_on(proxy, name))
    assert (result.temperatures, result.non_answers) == ([None, None, None, 1] * 3, {})


def test_an_empty_account_behind_it_stops_the_run(proxy):
    with pytest.raises(howsure.ModelError, match="quota"):
        howsure.ask_many(list("abcdefghij"), model=model_on(proxy, "broke"))


def test_an_unknown_model_stops_the_run(proxy):
    with pytest.raises(howsure.ModelError, match="has no model 'absent'"):
        howsure.ask("Hi", model=model_on(proxy, "absent"))
