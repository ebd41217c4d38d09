import asyncio
import threading
import time

import pytest

import howsure


def test_a_function_gets_the_sweep_and_distinct_seeds():
    calls = []

    def model(messages, temperature, seed):
        calls.append((messages, temperature, seed))
        return "Lima"

    result = howsure.ask("Capital of Peru?", model=model, samples=6, temperatures=[1, 0])
    assert (result.answer, result.confidence) == ("Lima", 1)
    assert all(messages == [{"role": "user", "content": "Capital of Peru?"}] for messages, _, _ in calls)
    assert result.temperatures == [0, 1, 0, 1, 0, 1]
    assert sorted(temperature for _, temperature, _ in calls) == [0, 0, 0, 1, 1, 1]
    assert len({seed for _, _, seed in calls}) == 6


def test_keywords_get_only_the_settings_that_are_set():
    seen = []
    howsure.ask("Hi", model=lambda prompt, **settings: seen.append((prompt, set(settings))) or "x", max_tokens=5)
    assert seen[0] == ("Hi", {"temperature", "seed", "max_tokens"})


def test_a_conversation_is_not_flattened_for_a_function_of_text():
    with pytest.raises(howsure.ModelError, match="name its first parameter `messages`"):
        howsure.ask("Hi", model=lambda prompt: "x", system="Be brief.")


def test_async_functions_work_from_every_kind_of_caller():
    loops = set()

    async def model(prompt):
        loops.add(asyncio.get_running_loop())
        await asyncio.to_thread(time.sleep, 0.001)
        return prompt.upper()

    async def notebook_cell():
        assert howsure.ask("blocking", model=model).answer == "BLOCKING"
        assert len(loops) == 1
        loops.clear()
        many = await howsure.ask_many_async(["one", "two"], model=model)
        assert [result.answer for result in many] == ["ONE", "TWO"]
        assert loops == {asyncio.get_running_loop()}
        assert (await howsure.score_async(["x", "x"])).confidence == 1

    assert howsure.ask("plain", model=model).answer == "PLAIN"
    asyncio.run(notebook_cell())


def test_a_failure_stays_with_its_own_question():
    def model(prompt):
        if prompt == "second":
            raise OSError("HTTP 500")
        time.sleep(0.01 * (prompt == "first"))
        return f"{prompt} reply"

    first, second, third = howsure.ask_many(["first", "second", "third"], model=model)
    assert (first.answer, third.answer) == ("first reply", "third reply")
    assert (second.answer, second.confidence, second.abstained) == (None, None, True)
    assert "HTTP 500" in second.error


def test_failed_samples_lower_the_confidence():
    result = howsure.ask("Hi", model=lambda prompt, temperature: "Lima" if temperature < 0.6 else 1 / 0)
    assert result.confidence == pytest.approx(5 / 11)
    assert result.non_answers == {"failed": 0.5}


def test_calls_overlap_up_to_the_cap():
    running, most = set(), 0
    three_at_once = threading.Barrier(3, timeout=10)

    def function(prompt):
        nonlocal most
        running.add(threading.get_ident())
        three_at_once.wait()
        most = max(most, len(running))
        return "x"

    results = howsure.ask_many(["a", "b", "c"], model=howsure.FunctionModel(function, concurrency=3))
    assert [result.confidence for result in results] == [1, 1, 1]
    assert most == 3


def test_cancelling_stops_the_calls():
    calls = []

    async def model(prompt):
        calls.append(prompt)
        await asyncio.sleep(0.02)
        return "x"

    async def main():
        task = asyncio.create_task(howsure.ask_many_async(["q"] * 500, model=model))
        while not calls:
            await asyncio.sleep(0.001)
        task.cancel()
        await asyncio.sleep(0.1)
        count = len(calls)
        await asyncio.sleep(0.1)
        assert len(calls) == count < 200

    asyncio.run(main())


@pytest.mark.parametrize("key", ["sk-proj-abcdef123456", "plain-secret-value"])
def test_keys_in_errors_are_masked(monkeypatch, key):
    monkeypatch.setenv("VENDOR_API_KEY", "plain-secret-value")

    def model(prompt):
        raise PermissionError(f"Incorrect API key provided: {key}")

    [result] = howsure.ask_many(["Hi"], model=model)
    assert result.error.endswith("Incorrect API key provided: ***")


def test_what_a_function_may_return():
    assert howsure.ask("Hi", model=lambda prompt: "").non_answers == {"empty": 1}
    with pytest.raises(howsure.ModelError, match="returned None"):
        howsure.ask("Hi", model=lambda prompt: None)
    with pytest.raises(howsure.ModelError, match="ended with abort"):
        howsure.ask("Hi", model=lambda prompt: howsure.Sample("The mayor", "abort"))
    assert howsure.ask("Hi", model=lambda prompt: "Lima\nQ: next", stop="\nQ:").answer == "Lima"
    sample = howsure.Sample("Lima is the", "length", token_logprobs=(-1.0, -3.0))
    result = howsure.ask("Hi", model=lambda prompt: sample)
    assert (result.cut_off, result.logprobs[0]) == (True, -2)
    with pytest.raises(howsure.ModelError, match="returned a dict"):
        howsure.ask("Hi", model=lambda prompt: {"content": "Lima"})


def test_a_function_that_takes_no_temperature_records_none():
    assert howsure.ask("Hi", model=lambda prompt: "Lima", samples=2).temperatures == [None, None]
    assert howsure.ask("Hi", model=lambda prompt, **settings: "Lima", samples=2).temperatures == [0.25, 0.5]
