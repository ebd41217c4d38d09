"""What the embedded model gives beyond samples, against the stock network."""

import json
from dataclasses import replace
from typing import Literal

import numpy as np
import pytest
import torch
from pydantic import BaseModel

import howsure
from howsure.core.sampling import Sampling
from tests.fake_server import completion
from tests.support import command
from tests.tiny_models import EOS, byte_tokenizer, save_tiny_model

HELLO = [{"role": "user", "content": "Hello"}]
GREEDY = Sampling.of(samples=1, temperatures=0, max_tokens=3, seed=0)


class Pet(BaseModel):
    kind: Literal["cat", "dog"]
    tame: bool

    model_config = {"extra": "forbid"}


@pytest.fixture(scope="module", params=["llama", "mistral", "recurrent"])
def pair(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    network = save_tiny_model(folder, request.param)
    return howsure.load_model(folder, device="cpu", dtype="float32"), network


def logprobs_after(network, text):
    tokens = byte_tokenizer().encode(text, add_special_tokens=False)
    with torch.no_grad():
        return tokens, network(torch.tensor([tokens])).logits[0].log_softmax(-1)


def test_hidden_states_do_not_depend_on_the_batch(pair):
    model, network = pair
    texts = ["Hi", "A much longer text. " * 25, "Hi there"]
    with torch.no_grad():
        expected = [
            network.base_model(torch.tensor([byte_tokenizer().encode(t)])).last_hidden_state[0].mean(0) for t in texts
        ]
    assert model.embed(texts) == pytest.approx(np.array(expected), abs=1e-3)


def test_given_replies_are_scored(pair):
    model, network = pair
    replies = ["yes", "yet another, " * 6]
    for reply, [sample] in zip(
        replies, model.sample([replace(GREEDY, reply=r).request(HELLO) for r in replies]), strict=True
    ):
        tokens, logprobs = logprobs_after(network, f"<s>[user]Hello</s>[assistant]{reply}")
        expected = [
            logprobs[at - len(reply) - 1, token].item() for at, token in enumerate([*tokens[-len(reply) :], EOS])
        ]
        assert (sample.text, sample.token_logprobs) == (reply, pytest.approx(expected, abs=1e-3))


def test_rival_tokens_and_entropy_after_an_opening(pair):
    model, network = pair
    [[sample]] = model.sample([replace(GREEDY, top_logprobs=True, opening="So:").request(HELLO)])
    following = logprobs_after(network, "<s>[user]Hello</s>[assistant]So:")[1][-1]
    assert sample.text.startswith("So:")
    assert max(sample.top_logprobs.values()) == pytest.approx(following.max().item(), abs=1e-3)
    assert sample.token_entropies[0] == pytest.approx(-(following.exp() @ following).item() / np.log(2), abs=1e-3)


def test_random_weights_follow_a_schema(pair):
    result = howsure.ask("A pet?", model=pair[0], schema=Pet, max_tokens=200, temperatures=[0, 1, 3], seed=0)
    pets = [Pet.model_validate_json(text) for text in result.samples]
    chosen = pets.pop(result.best)
    assert result.fields == {name: sum(getattr(pet, name) == value for pet in pets) / 11 for name, value in chosen}


def test_free_and_constrained_requests_share_a_batch(tiny_model):
    sampling = Sampling.of(samples=3, max_tokens=30, seed=0)
    requests = [s.request(HELLO) for s in (sampling, replace(sampling, schema={"type": "boolean"}))]
    free, held = tiny_model.sample(requests)
    assert [s.text for s in free] == [s.text for s in next(tiny_model.sample(requests[:1]))]
    assert all(isinstance(json.loads(sample.text), bool) for sample in held)


def test_json_that_is_cut_off_is_no_answer(tiny_model):
    result = howsure.ask("A pet?", model=tiny_model, schema=Pet, max_tokens=5)
    assert (result.abstained, result.non_answers) == (True, {"cut_off": 1})


@pytest.mark.parametrize("schema", [{"$ref": "#/nowhere"}, {"const": "\ud83d"}])
def test_a_schema_that_cannot_be_enforced_is_named(tiny_model, schema):
    with pytest.raises(howsure.HowsureError, match="cannot be enforced"):
        howsure.ask("A pet?", model=tiny_model, schema=schema)


def test_a_server_gets_the_schema(serve, tmp_path):
    replies = ['{"name": "Ann", "pets": [{"age": 3}]}', '{"pets": [{"age": 4}], "name": "ann"}', "Ann has a pet."]
    server = serve(lambda body: completion(body, replies))
    (tmp_path / "s.json").write_text('{"type": "object"}', encoding="utf-8-sig")
    options = ("-m", "m", "--base-url", server.url, "-n", 3, "--temperatures", 1, "--schema", tmp_path / "s.json")
    row = json.loads(command("ask", "Who?", "--json", *options).stdout)
    assert server.bodies[0]["response_format"]["json_schema"]["schema"] == {"type": "object"}
    assert (row["fields"], list(row["non_answers"])) == ({"name": 0.5, "pets[0].age": 0}, ["no_json"])
    assert howsure.score_many([row])[0].fields == row["fields"]


@pytest.mark.parametrize("value", [{"code": "```py\nx = 1\n```"}, {"note": "a </think> tag"}, "see [a] there"])
def test_json_may_quote_anything(value):
    text = json.dumps(value, indent=1)
    assert howsure.ask("Say it.", model=lambda prompt: text, schema={"description": "any"}).answer == text
