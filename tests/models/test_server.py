import asyncio
import itertools
import multiprocessing
import socket
import time
from email.utils import formatdate

import pytest

import howsure
from howsure.models.server.address import locate
from howsure.models.server.failures import stated_wait
from tests.fake_server import RESET, Raw, completion, error
from tests.models.served import RETRY_NOW, ask, first, model_on
from tests.support import command


def test_a_sweep_takes_one_request_a_temperature(serve):
    server = serve()
    result = ask(server, {"price": (1000, 2000)}, seed=0)
    assert (result.answer, result.confidence, result.logprobs) == ("Reply to Hi", 1, [-0.5] * 12)
    assert result.temperatures == [0.25, 0.5, 0.75, 1] * 3
    assert sorted((body["temperature"], body["n"]) for body in server.bodies) == [
        (0.25, 3),
        (0.5, 3),
        (0.75, 3),
        (1, 3),
    ]
    assert result.usage == (4, 36, 36, pytest.approx(0.108))
    seeds = sorted(body["seed"] for body in server.bodies)
    assert min(b - a for a, b in itertools.pairwise(seeds)) > 128
    assert "max_tokens" not in server.bodies[0]


def test_temperature_zero_is_sent_and_never_with_n(serve):
    server = serve()
    ask(server, temperatures=[0, 1], samples=4)
    assert [(body["temperature"], "n" in body) for body in server.bodies if not body["temperature"]] == [(0, False)] * 2


@pytest.mark.parametrize(
    "respond",
    [
        lambda body: completion(body, [f"Seed {body['seed']}"]),
        lambda body: completion(body, [f"Seed {body['seed'] + n}" for n in range(min(4, body.get("n", 1)))]),
        lambda body: (
            error(400, "'n' must be at most 2") if body.get("n", 1) > 2 else completion(body, [f"Seed {body['seed']}"])
        ),
    ],
    ids=["ignores n", "caps n", "refuses n"],
)
def test_missing_choices_are_topped_up_with_new_seeds(serve, respond):
    result = ask(serve(respond), temperatures=1, samples=6)
    assert (len(set(result.samples)), result.non_answers) == (6, {})


@pytest.mark.parametrize(
    ("owner", "expected"),
    [
        ("llamacpp", {"top_k": 0, "top_p": 1, "min_p": 0}),
        ("vllm", {"top_k": -1, "top_p": 1, "repetition_penalty": 1, "presence_penalty": 0, "frequency_penalty": 0}),
        ("organization_owner", {"top_k": 0, "min_p": 0, "repeat_penalty": 1, "n": None}),
        ("nobody", {"top_k": None, "top_p": 1}),
        ("sglang", {"n": None}),
        ("library", {"n": None, "max_tokens": 5}),
    ],
)
@pytest.mark.filterwarnings("ignore:SGLang|Ollama|This kind")
def test_hidden_defaults_are_switched_off(serve, owner, expected):
    server = serve(owner=owner)
    assert len(ask(server, max_tokens=5).samples) == 12
    assert all({name: body.get(name) for name in expected} == expected for body in server.bodies)


@pytest.mark.filterwarnings("ignore:LiteLLM")
def test_gateways_are_told_not_to_replay_or_reroute(serve):
    server = serve()
    ask(server, {"server": "openrouter"})
    assert server.headers[-1]["X-OpenRouter-Cache"] == "false"
    assert server.bodies[-1]["provider"]["allow_fallbacks"] is False
    server = serve(lambda body: completion(body)._replace(headers=(("x-litellm-version", "1"),)), owner="openai")
    ask(server, {"concurrency": 1})
    assert server.bodies[-1]["cache"] == {"no-cache": True, "no-store": True}


def test_a_temperature_that_would_be_clamped_is_refused(serve):
    with pytest.raises(howsure.InputError, match="up to 1"):
        ask(serve(), {"server": "anthropic"}, temperatures=[1.5])


def test_a_reply_that_the_server_cannot_parse_is_drawn_with_another_seed(serve):
    server = serve(first(error(500, "Failed to parse input at pos 22")))
    assert ask(server, temperatures=1).confidence == 1
    assert server.bodies[0]["seed"] != server.bodies[1]["seed"]


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"message": {"content": None, "reasoning": "Hmm"}, "finish_reason": "length"}, "cut_off"),
        ({"message": {"content": None, "refusal": "That is against policy."}}, "refusal"),
        ({"message": {"content": None}, "finish_reason": "content_filter"}, "failed"),
        ({"message": {"content": ""}}, "empty"),
        ({"message": 7}, "failed"),
    ],
)
def test_replies_without_an_answer_never_agree(serve, choice, cause):
    server = serve(lambda body: completion(body, **choice))
    [result] = howsure.ask_many(["Hi"], model=model_on(server))
    assert (result.abstained, result.non_answers, len(server.bodies)) == (True, {cause: 1}, 4)
    assert "None" not in result.samples


@pytest.mark.filterwarnings("ignore:m gives no log")
def test_reasoning_is_kept_apart_and_sentinels_are_missing_data(serve):
    choice = {
        "message": {"content": "9", "reasoning_content": "Answer: 7?"},
        "logprobs": {"content": [{"logprob": -9999}]},
    }
    row = ask(serve(lambda body: completion(body, **choice))).to_dict()
    assert (row["answer"], row["reasoning"][0], row["logprobs"][0]) == ("9", "Answer: 7?", None)


@pytest.mark.parametrize("prompt", ["word " * 9000, "北京是中国的首都。" * 2000], ids=["English", "Chinese"])
def test_a_silently_cut_prompt_fails(serve, prompt):
    def respond(body):
        response = completion(body)
        return response._replace(body=response.body | {"usage": {"prompt_tokens": 4096}})

    with pytest.raises(howsure.ModelError, match="read only 4,096 tokens"):
        howsure.ask(prompt, model=model_on(serve(respond)))


def test_a_failing_prompt_shifts_no_answers(serve):
    def respond(body):
        prompt = body["messages"][0]["content"]
        return {
            "two": error(500, "boom")._replace(headers=RETRY_NOW),
            "long": error(400, "exceeds the context size"),
        }.get(prompt)

    one, two, long, three = howsure.ask_many(["one", "two", "long", "three"], model=model_on(serve(respond)))
    assert (one.answer, three.answer) == ("Reply to one", "Reply to three")
    assert (two.confidence, two.usage.requests, long.usage.requests) == (None, 4 * 9, 4)
    assert "HTTP 500: boom" in two.error


@pytest.mark.parametrize(
    "fault",
    [
        error(503, "busy"),
        RESET,
        Raw(200, b'{"choi'),
        Raw(200, {"error": {"code": 502}}),
        Raw(200, {"choices": []}),
        "stall",
    ],
    ids=str,
)
@pytest.mark.slow
def test_passing_faults_are_retried(serve, fault):
    faults = first(fault)
    server = serve(lambda body: time.sleep(3) if (response := faults(body)) == "stall" else response)
    result = ask(server, {"timeout": 1.5})
    assert (result.confidence, result.usage.requests) == (1, 5)


def test_a_wait_is_honoured_under_the_cap_without_blocking_the_loop(serve):
    times, limited = [], first(error(429, "slow down")._replace(headers=(("retry-after-ms", "400"),)))

    def respond(body):
        time.sleep(0.002)
        if body["messages"][0]["content"] == "0":
            times.append(time.monotonic())
            return limited(body)
        return None

    server = serve(respond)

    async def main():
        task = asyncio.create_task(
            howsure.ask_many_async(list(map(str, range(200))), model=model_on(server), temperatures=1)
        )
        ticks = 0
        while not task.done():
            ticks += 1
            await asyncio.sleep(0.01)
        return ticks, task.result()

    ticks, results = asyncio.run(main())
    assert [result.answer for result in results] == [f"Reply to {n}" for n in range(200)]
    assert times[1] - times[0] >= 0.4
    assert 1 < server.most_in_flight <= 8 < ticks


def test_retry_after_may_be_a_date():
    assert stated_wait({"retry-after": formatdate(time.time() + 30, usegmt=True)}) == pytest.approx(30, abs=2)
    assert stated_wait({"retry-after": "soon"}) is None


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (error(401, "Incorrect API key provided: secret-value"), "refused access .* check the key in MY_VARIABLE"),
        (error(429, "No credit", type="insufficient_quota"), "quota .* is used up"),
        (error(429, "Limit", code="project_spend_limit_exceeded"), "quota"),
        (error(402, "Pay"), "quota"),
        (error(400, "Your credit balance is too low to access the API."), "quota"),
        (error(422, "Budget has been exceeded!", type="budget_exceeded"), "quota"),
        (error(429, "Quota", details=[{"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}]), "quota"),
        (error(429, "Daily limit")._replace(headers=(("Retry-After", "3600"),)), "a wait of 60 minutes"),
        (error(404, "This model is only supported in v1/responses."), "takes no chat completions"),
        (error(404, "The model does not exist"), "has no model 'm'"),
        (Raw(307, b"", (("Location", "/elsewhere"),)), "redirects"),
    ],
)
def test_a_hopeless_run_stops_at_once(serve, monkeypatch, response, message):
    monkeypatch.setenv("MY_VARIABLE", "secret-value")
    server = serve(lambda body: response)
    with pytest.raises(howsure.ModelError, match=message) as caught:
        howsure.ask_many(["Hi"] * 100, model=model_on(server, api_key_env="MY_VARIABLE"))
    assert len(server.bodies) <= 12
    assert "secret-value" not in str(caught.value)


def test_answers_from_before_the_quota_ran_out_are_returned(serve):
    server = serve(lambda body: body["messages"][0]["content"] == "late" and error(402, "Pay"))
    early, late = howsure.ask_many(["early", "late"], model=model_on(server, concurrency=1))
    assert early.answer == "Reply to early"
    assert "quota" in late.error


def test_explaining_with_nothing_to_show_raises(serve):
    with pytest.raises(howsure.ModelError, match="quota"):
        howsure.explain_many(["Why?"], model=model_on(serve(lambda body: error(402, "Pay"))), embedder="none")


def test_a_server_that_is_not_running_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        model = howsure.load_model("m", base_url=f"http://user:hunter2@127.0.0.1:{unused.getsockname()[1]}")
        with pytest.raises(howsure.ModelError, match=r"Cannot reach 127\.0\.0\.1:\d+ "):
            howsure.ask("Hi", model=model)


def test_a_key_goes_only_to_its_own_service(serve, monkeypatch):
    own, other = serve(), serve()
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")
    monkeypatch.setenv("OPENAI_BASE_URL", own.url)
    monkeypatch.setenv("HTTP_PROXY", own.url)
    for name in ("m", "openai:m"):
        howsure.ask("Hi", model=howsure.load_model(name, base_url=other.url))
    assert not own.headers
    assert {headers["Authorization"] for headers in other.headers} == {None}
    howsure.ask("Hi", model="openai:m")
    assert {headers["Authorization"] for headers in own.headers} == {"Bearer sk-for-openai"}


def test_addresses(monkeypatch):
    assert locate("openai:gpt", None, None)[:3] == ("gpt", "https://api.openai.com/v1", "OPENAI_API_KEY")
    assert locate("m", "https://api.openai.com/v1/", None).key_variable == "OPENAI_API_KEY"
    for url in ("https://api.openai.com.example/v1", "http://api.openai.com/v1"):
        assert locate("m", url, None).key_variable is None
    assert locate("ollama:llama3:8b", None, None).model == "llama3:8b"
    for path in ("", "openai", "openai/v1", "openai/v1/"):
        monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"https://mine.openai.azure.com/{path}")
        assert locate("azure:d", None, None).url("models") == "https://mine.openai.azure.com/openai/v1/models"
    with pytest.raises(howsure.InputError, match="OPENAI_API_KEY holds no key"):
        howsure.load_model("openai:gpt")
    with pytest.raises(howsure.InputError, match="no web address"):
        howsure.load_model("m", base_url="localhost:8000")


def test_the_environment_alone_sends_no_prompt_anywhere(serve, monkeypatch, tiny_folder):
    server = serve()
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert howsure.ask("Hi", model=tiny_folder, max_tokens=1).settings["backend"] == "embedded"
    assert not server.headers


@pytest.mark.filterwarnings("ignore:m gives no log")
def test_forbidden_log_probabilities_are_no_bad_key(serve):
    server = serve(lambda body: body.get("logprobs") and error(403, "You are not allowed to request logprobs"))
    assert ask(server).confidence == 1


@pytest.mark.filterwarnings("ignore:m takes no seed")
def test_a_refused_field_that_the_user_insists_on_is_not_sent_for_ever(serve):
    server = serve(lambda body: error(404, "No endpoints found that can handle the requested parameters."))
    with pytest.raises(howsure.ModelError, match="No endpoints"):
        ask(server, {"extra_body": {"logprobs": False}})
    assert len(server.bodies) <= 5


@pytest.mark.parametrize("options", [{"early_stop": True}, {"fallback": lambda prompt: "x"}])
def test_work_in_rounds_also_keeps_what_was_paid_for(serve, options):
    server = serve(lambda body: len(server.bodies) > 60 and error(402, "Pay"))
    results = howsure.ask_many(list(map(str, range(50))), model=model_on(server), threshold=0.2, **options)
    assert (len(results), results[0].answer) == (50, "Reply to 0")


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_model_works_after_a_fork(serve):
    model = model_on(serve())
    howsure.ask("Hi", model=model)
    child = multiprocessing.get_context("fork").Process(target=lambda: howsure.ask("Hi", model=model), daemon=True)
    child.start()
    child.join(20)
    assert child.exitcode == 0


@pytest.mark.slow
def test_a_fallback_on_the_command_line_keeps_the_service_and_its_cap(serve, monkeypatch):
    server = serve(lambda body: time.sleep(0.01) or (body["model"] == "small" and completion(body, ["I don't know."])))
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "for-the-fake")
    finished = command("ask", "Hi", "-m", "openai:small", "--concurrency", 1, "--threshold", 0.5, "--fallback", "big")
    assert "big: answered at 1.00" in finished.stdout
    assert server.most_in_flight == 1


@pytest.mark.parametrize(("owner", "warning"), [("nobody", "top-k or min-p"), ("library", "top 40")])
def test_cut_offs_that_cannot_be_switched_off_are_named(serve, owner, warning):
    with pytest.warns(UserWarning, match=warning):
        ask(serve(owner=owner))


def test_a_pinned_provider_keeps_the_other_guards(serve):
    server = serve()
    ask(server, {"server": "openrouter", "extra_body": {"provider": {"only": ["one"]}}})
    assert server.bodies[0]["provider"] == {"only": ["one"], "allow_fallbacks": False, "require_parameters": True}


def test_one_short_reply_does_not_end_the_use_of_n(serve):
    server = serve(lambda body: len(server.bodies) == 3 and completion(body, ["One"]))
    howsure.ask_many(list(map(str, range(50))), model=model_on(server, concurrency=1))
    assert len(server.bodies) == 201


def test_samples_record_what_was_sent_and_who_replied(serve):
    server = serve(lambda body: completion(body | {"model": "m-2027"}))
    result = ask(server, {"extra_body": {"temperature": 0.9}})
    assert {(sample.temperature, sample.model, sample.dropped) for sample in result.draws} == {(0.9, "m-2027", None)}


def test_the_users_fields_take_the_place_of_ours(serve):
    server = serve()
    result = ask(server, {"extra_body": {"max_tokens": 7, "n": 5}}, max_tokens=9)
    assert len(result.samples) == 12
    assert {(body["max_tokens"], "max_completion_tokens" in body) for body in server.bodies} == {(7, False)}
