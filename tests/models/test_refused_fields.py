"""Servers that refuse a field which howsure chose to send, in any words."""

import json
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

import howsure
from howsure.core.sampling import Sampling
from howsure.core.schemas import checked_schema, strict_form
from howsure.models.server.negotiation import Attempt, Negotiator, Offer
from howsure.models.store import request_key
from tests.fake_server import Raw, completion, error
from tests.models.served import ask, first, model_on

pytestmark = pytest.mark.filterwarnings("ignore:m (refuses|gives no|takes no)|This kind")

SWEEP = [0.25, 0.5, 0.75, 1] * 3
WORDINGS = {
    "named": lambda name, body: error(400, f"Unsupported parameter: '{name}'.", param=name),
    "silent": lambda name, body: error(400, "Bad request"),
    "foreign": lambda name, body: Raw(422, "Paramètre non valide".encode()),
    "quoting": lambda name, body: error(400, f"Cannot process {body}"),
    "routed": lambda name, body: error(404, "No endpoints found that can handle the requested parameters."),
    "listed": lambda name, body: Raw(400, [{"error": {"message": f'Unknown name "{name}"'}}]),
    "crashing": lambda name, body: error(500, f"TypeError: unexpected keyword argument '{name}'"),
}
CLOSED = {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"], "additionalProperties": False}


def refusing(names, wording="named"):
    return lambda body: next((WORDINGS[wording](name, body) for name in names if name in body), None)


def dropped(result):
    return {name for sample in result.draws for name in sample.dropped or ()}


@pytest.mark.parametrize("wording", WORDINGS)
@pytest.mark.parametrize("names", [["top_p"], ["stop", "seed"], ["temperature", "top_p", "logprobs"]], ids="+".join)
def test_just_the_refused_fields_are_dropped_recorded_and_said_once(serve, names, wording):
    server = serve(refusing(names, wording))
    model = model_on(server)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        result = howsure.ask("Hi", model=model, stop=" to")
        before = len(server.bodies)
        howsure.ask("Again", model=model, stop=" to")
    assert (result.answer, result.confidence) == ("Reply", 1)
    assert {sample.dropped for sample in result.draws} == {tuple(sorted(names))}
    assert result.temperatures == ([None] * 12 if "temperature" in names else SWEEP)
    assert [warning.category for warning in caught].count(UserWarning) == len(names)
    assert (result.usage.requests, len(server.bodies) - before) == (before, 4)


@given(
    refused=st.sets(st.sampled_from(["temperature", "seed", "top_p", "top_k", "min_p", "stop"])),
    is_named=st.booleans(),
)
def test_any_set_of_refused_fields_is_found_exactly(refused, is_named):
    names = ["temperature", "seed", "top_p", "top_k", "min_p", "stop"]
    offers, negotiator = [Offer.of(name, **{name: 1}) for name in names], Negotiator()

    def send(terms):
        bad = [offer.name for offer in terms if offer.name in refused]
        return Attempt(terms, None, not bad, (bad[0] if is_named else "No") if bad else None)

    settled = negotiator.settle(offers, send(negotiator.terms(offers)), send, prompt=0)
    assert [offer.name for offer in settled.terms] == [name for name in names if name not in refused]
    assert negotiator.terms(offers) == settled.terms


@pytest.mark.parametrize(
    "words", ["`temperature` and `top_p` cannot both be specified", "temperature excludes nucleus sampling", "No"]
)
def test_a_temperature_is_never_lost_to_our_own_top_p(serve, words):
    result = ask(serve(lambda body: {"temperature", "top_p"} <= body.keys() and error(400, words)))
    assert (result.temperatures, dropped(result)) == (SWEEP, {"top_p"})


@pytest.mark.parametrize("words", ["'temperature' must be 1 or above 0.6", "No"])
def test_only_the_refused_values_are_dropped(serve, words):
    result = ask(serve(lambda body: body.get("temperature", 1) < 0.6 and error(400, words)))
    assert result.temperatures == [None, None, 0.75, 1] * 3


@pytest.mark.parametrize("wording", ["named", "silent"])
def test_the_token_limit_changes_its_name_and_is_never_dropped(serve, wording):
    server = serve(refusing(["max_tokens", "temperature"], wording))
    assert dropped(ask(server, max_tokens=9)) == {"temperature"}
    assert {body.get("max_tokens", body.get("max_completion_tokens")) for body in server.bodies} == {9}


def test_what_the_user_asked_for_is_never_dropped(serve):
    server = serve(refusing(["top_p"]))
    with pytest.raises(howsure.ModelError, match="top_p"):
        ask(server, top_p=0.5)
    assert all(body["top_p"] == 0.5 for body in server.bodies)


def test_openrouter_is_never_left_to_drop_a_field_itself(serve):
    server = serve(lambda body: "provider" in body and refusing(["temperature"], "routed")(body))
    assert ask(server, {"server": "openrouter"}).temperatures == [None] * 12
    assert all(body["provider"]["require_parameters"] for body in server.bodies)


def test_the_providers_own_error_is_shown(serve):
    server = serve(lambda body: error(400, "Provider returned error", metadata={"raw": "Images only"}))
    with pytest.raises(howsure.ModelError, match="Images only"):
        ask(server)


@pytest.mark.parametrize(
    "words", ["Too many tokens: {}", "Bad request", "max_tokens plus {} is too much", "Input: {1}"]
)
def test_a_bad_prompt_costs_few_trials_and_no_field(serve, words):
    def respond(body):
        prompt = body["messages"][0]["content"]
        return prompt.startswith("long") and error(400, words.format(prompt[4:], body))

    server = serve(respond)
    questions = ["fine", *(f"long{n}" for n in range(20)), "fine again"]
    *_, failed, last = howsure.ask_many(questions, model=model_on(server, concurrency=1), max_tokens=9)
    assert (failed.usage.requests, failed.confidence) == (4, None)
    assert (last.temperatures, dropped(last)) == (SWEEP, set())
    assert len(server.bodies) <= 22 * 4 + 6


def test_one_stray_refusal_drops_nothing(serve):
    result = ask(serve(first(error(400, "Bad request"))))
    assert (result.confidence, dropped(result)) == (1, set())


def test_a_field_that_one_prompt_cannot_have_is_kept_for_the_others(serve):
    server = serve(lambda body: body["messages"][0]["content"] == "odd" and refusing(["logprobs"])(body))
    results = howsure.ask_many(["fine", "odd", "fine again"], model=model_on(server, concurrency=1))
    assert [dropped(result) for result in results] == [set(), {"logprobs"}, set()]


def test_a_server_that_starts_to_refuse_is_followed(serve):
    server = serve(lambda body: len(server.bodies) > 4 and refusing(["temperature"], "silent")(body))
    results = howsure.ask_many(list("abcdefgh"), model=model_on(server, concurrency=1))
    assert (results[0].temperatures, results[-1].temperatures) == (SWEEP, [None] * 12)
    assert results[-1].usage.requests == 4


def with_rivals(body):
    token = {"token": "Yes", "logprob": -0.1}
    return completion(body, ["Yes"], logprobs={"content": [token | {"top_logprobs": [token]}]})


def test_fewer_rival_tokens_are_asked_for(serve):
    server = serve(
        lambda body: error(400, "Must be at most 5.") if body.get("top_logprobs", 0) > 5 else with_rivals(body)
    )
    assert model_on(server).abilities == {"logprobs", "top_logprobs"}


@pytest.mark.parametrize(("refused", "abilities"), [(["logprobs"], set()), ([], {"logprobs", "top_logprobs"})])
def test_abilities_are_found_where_thinking_takes_the_first_tokens(serve, refused, abilities):
    def respond(body):
        if body["max_tokens"] < 100:
            return error(400, "Could not finish the message because max_tokens or model output limit was reached.")
        return with_rivals(body)

    assert model_on(serve(lambda body: refusing(refused)(body) or respond(body))).abilities == abilities


class Pet(BaseModel):
    name: str


class Owner(BaseModel):
    pets: list[Pet]


def answering_json(body):
    return completion(body, ['{"a": 1}'] * body.get("n", 1))


def test_which_schemas_are_strict():
    strict = strict_form(checked_schema(checked_schema(Owner)))
    assert strict["additionalProperties"] is strict["$defs"]["Pet"]["additionalProperties"] is False
    assert strict_form(CLOSED) == CLOSED
    for schema in (Owner.model_json_schema(), CLOSED | {"required": []}, {"type": "array"}, {"type": "object"}):
        assert strict_form(schema) is None


def test_a_class_has_the_store_key_of_its_plain_schema():
    requests = [Sampling.of(seed=0, schema=schema).request([]) for schema in (Owner, Owner.model_json_schema())]
    assert request_key("m", requests[0]) == request_key("m", requests[1])


@pytest.mark.parametrize(
    ("refused", "sent", "lost", "is_in_prompt"),
    [
        ("nothing", '"strict": true', set(), False),
        ("strict", "json_schema", {"strict"}, False),
        ("json_schema", "json_object", {"response_format"}, True),
        ("type", "null", {"response_format"}, True),
    ],
)
def test_a_schema_is_sent_in_the_strongest_form_that_is_taken(serve, refused, sent, lost, is_in_prompt):
    def respond(body):
        return error(400, "No") if refused in json.dumps(body.get("response_format")) else answering_json(body)

    server = serve(respond)
    model = model_on(server)
    howsure.ask("Hi", model=model, schema=CLOSED)
    result = howsure.ask("Hi", model=model, schema=CLOSED)
    assert (result.confidence, dropped(result)) == (1, lost)
    assert sent in json.dumps(server.bodies[-1].get("response_format"))
    assert (json.dumps(CLOSED) in server.bodies[-1]["messages"][0]["content"]) == is_in_prompt


@pytest.mark.parametrize("kind", ["anthropic", "generic"])
def test_a_server_that_may_ignore_a_schema_is_told_it(serve, kind):
    server = serve(lambda body: "integer" in body["messages"][0]["content"] and answering_json(body))
    assert ask(server, {"server": kind}, schema=CLOSED).answer == '{"a": 1}'
