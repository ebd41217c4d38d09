"""Replies that are no sample, and the parts of a reply that are not its answer."""

import math
import uuid

import pytest

import howsure
from howsure.core.records import finish_reason
from howsure.models.server.responses import read_choice
from tests.fake_server import completion
from tests.models.served import ask, model_on

NO_TOKENS = {"prompt_tokens": 0, "completion_tokens": 0}


def changed(body, headers=(), **fields):
    response = completion(body)
    return response._replace(body=response.body | fields, headers=headers)


@pytest.mark.parametrize(
    "replay",
    [
        {"id": "chatcmpl-0123456789"},
        {"usage": NO_TOKENS},
        {"headers": [("X-Cache", "TCP_HIT")]},
        {"headers": [("cf-aig-cache-status", "HIT")]},
        {"headers": [("x-portkey-cache-status", "SEMANTIC HIT")]},
    ],
    ids=str,
)
def test_replayed_replies_fail(serve, replay):
    def respond(body):
        return changed(body, id="chatcmpl-0123456789") if len(server.bodies) == 1 else changed(body, **replay)

    server = serve(respond)
    result = ask(server, {"concurrency": 1}, threshold=0.7)
    assert (result.abstained, result.non_answers) == (True, {"failed": 0.75})
    assert "cache" in result.sample_errors[0]


@pytest.mark.parametrize(
    "habit",
    [{"id": "chatcmpl-412"}, {"id": None}, {"usage": NO_TOKENS}, {"headers": [("X-Cache", "Miss from cloudfront")]}],
    ids=str,
)
def test_a_servers_habits_are_no_replay(serve, habit):
    assert ask(serve(lambda body: changed(body, **habit))).confidence == 1


def test_a_cache_of_whole_requests_is_passed_with_another_seed(serve):
    cache = {}
    model = model_on(serve(lambda body: cache.setdefault(str(body), changed(body, id=uuid.uuid4().hex))))
    assert [howsure.ask("Hi", model=model, seed=0).confidence for _ in range(2)] == [1, 1]


@pytest.mark.parametrize(
    "reason", ["abort", "insufficient_system_resource", "SAFETY", "content_filter: RECITATION", "unknown", "new_one"]
)
def test_an_aborted_reply_fails(serve, reason):
    with pytest.raises(howsure.ModelError, match=f"ended the reply with {reason}"):
        ask(serve(lambda body: completion(body, finish_reason=reason)))


def test_a_missing_reason_fails_only_where_the_server_gives_reasons(serve):
    assert ask(serve(lambda body: completion(body, finish_reason=None))).confidence == 1
    server = serve(lambda body: body["temperature"] == 1 and completion(body, finish_reason=None))
    assert ask(server, {"concurrency": 1}).non_answers == {"failed": 0.25}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (
            "stop",
            ["STOP", "eos", "eos_token", "end_turn", "stop_sequence", "tool_calls", "COMPLETE", "FinishReason.STOP"],
        ),
        ("length", ["MAX_TOKENS", "model_length", "max_output_tokens", "model_context_window_exceeded"]),
        ("error", ["abort", "cancelled", "content_filter", "MALFORMED_FUNCTION_CALL", "time_limit"]),
        (None, [None, "", "unknown", math.nan]),
    ],
)
def test_finish_reasons(ours, theirs):
    assert {finish_reason(reason) for reason in theirs} == {ours}


def test_null_content_is_drawn_again(serve, tmp_path):
    server = serve(lambda body: len(server.bodies) <= 4 and completion(body, [None] * 3))
    results = [howsure.ask_many(["Hi"], model=model_on(server), store=tmp_path / "s.sqlite")[0] for _ in range(2)]
    assert [result.non_answers for result in results] == [{"failed": 1}, {}]


def choice_of(content, *tokens, **message):
    listed = [{"token": token, "logprob": -0.01} for token in tokens]
    return {"message": {"content": content, **message}, "finish_reason": "stop", "logprobs": {"content": listed}}


THOUGHT = ("<think>", "Maybe", " Canberra", "</think>", "\n\n")


@pytest.mark.parametrize(
    ("choice", "kept"),
    [
        (choice_of("Canberra", *THOUGHT, "Can", "berra"), ("Can", "berra")),
        (choice_of("Canberra", "Hm", " well", "Can", "berra", "", reasoning="Hm well"), ("Can", "berra", "")),
        (choice_of("".join(THOUGHT) + "Canberra", *THOUGHT, "Can", "berra"), ("Can", "berra")),
        (choice_of("end", *THOUGHT, "end", "<|im_end|>"), ("end", "<|im_end|>")),
        (choice_of("Can berra", *THOUGHT, "Can", "Ġberra"), ("Can", "Ġberra")),
        (choice_of("Canberra", "Can", "berra", reasoning="Hm"), ("Can", "berra")),
        (choice_of("", "<think>", "Hm", reasoning="Hm"), None),
        (choice_of("Canberra; or not", "Can", "berra", ";", " or", " not"), ("Can", "berra")),
    ],
)
def test_only_the_answers_tokens_are_kept(choice, kept):
    assert read_choice(choice, 1, [";"]).tokens == kept


def test_likelihoods_measure_the_answer(serve):
    choice = choice_of("Canberra", "<think>", "Maybe", " Sydney", "</think>", "Can", "berra")
    for token, logprob in zip(choice["logprobs"]["content"], [0, -3, -4, 0], strict=False):
        token["logprob"] = logprob
    result = ask(serve(lambda body: completion(body, **choice)), metrics="sequence_probability", spans="tokens")
    assert result.metrics["sequence_probability"] == pytest.approx(0.98, abs=0.001)
    assert ([span.text for span in result.spans], result.usage.completion_tokens) == (["Can", "berra"], 72)


def test_tokens_as_parallel_lists():
    choice = choice_of("Lima") | {"logprobs": {"tokens": ["Li", "ma"], "token_logprobs": [-0.2, -0.1]}}
    assert read_choice(choice, 1).token_logprobs == (-0.2, -0.1)


def test_hidden_thinking_gets_room_in_further_replies(serve):
    usage = {"prompt_tokens": 9, "completion_tokens": 90, "completion_tokens_details": {"reasoning_tokens": 80}}
    server = serve(lambda body: changed(body, usage=usage))
    ask(server, metrics="ptrue_votes", max_tokens=500)
    assert len(server.bodies) > 4
    assert {body["max_tokens"] for body in server.bodies} == {500}


def test_true_or_false_is_read_after_the_thinking(serve):
    def respond(body):
        choice = choice_of("True", *THOUGHT, "True", reasoning="Maybe")
        rivals = [{"token": "True", "logprob": math.log(0.8)}, {"token": "False", "logprob": math.log(0.2)}]
        for token in choice["logprobs"]["content"]:
            token["top_logprobs"] = rivals if token["token"] == "True" else [dict(token)]
        if body.get("max_tokens") == 1:
            choice = choice_of(None, "<think>", reasoning=" ") | {"finish_reason": "length"}
        return completion(body, **choice)

    assert ask(serve(respond), metrics="ptrue_comp").metrics["ptrue_comp"] == pytest.approx(0.2)


def test_a_sweep_that_is_ignored_is_not_recorded(serve):
    server = serve(lambda body: completion(body, message={"content": "9", "reasoning_content": "Hm"}), owner="deepseek")
    with pytest.warns(UserWarning, match="ignores temperatures"):
        assert {(sample.temperature, sample.dropped) for sample in ask(server).draws} == {(None, ("temperature",))}
