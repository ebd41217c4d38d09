import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import howsure


def prompt_sent(question, **options):
    sent = []
    howsure.ask(question, model=lambda messages: sent.append(messages) or "A", **options)
    return sent[0]


def test_a_prompt_is_sent_unchanged():
    assert prompt_sent(" {braces} \n") == [{"role": "user", "content": " {braces} \n"}]
    turns = [("user", "Hi"), ("assistant", "Hello"), ("user", "Why?")]
    conversation = [{"role": role, "content": content} for role, content in turns]
    assert prompt_sent(conversation) == conversation


def test_context_and_choices_fill_a_template():
    [message] = prompt_sent("Which {one}?", context="A passage.", choices=["x", "y"])
    assert message["content"].startswith("A passage.\n\nQuestion: Which {one}?\nA. x\nB. y\n")
    [message] = prompt_sent("Why?", context="Because.", template="Q: {question} C: {context}")
    assert message["content"] == "Q: Why? C: Because."


@pytest.mark.parametrize(
    ("question", "options", "message"),
    [
        (" \n", {}, "question is empty"),
        (42, {}, "must be a text"),
        ([{"role": "assistant", "content": "Hi"}], {}, "end it with a user message"),
        ("x" * 4_000_001, {}, "over 4,000,000 characters"),
        ("Hi", {"choices": "abc"}, "list of texts"),
        ("Hi", {"samples": 0}, "from 1 to 1024"),
        ("Hi", {"samples": 10**9}, "from 1 to 1024"),
        ("Hi", {"temperatures": [-1]}, "0 or above"),
        ("Hi", {"temperatures": [float("nan")]}, "0 or above"),
        ("Hi", {"max_tokens": 0}, "1 or more"),
        ("Hi", {"stop": [""]}, "stop string is empty"),
        ("Hi", {"similarity": "cosine"}, "Unknown similarity 'cosine': choose from answer"),
        ("Hi", {"aggregator": "sum"}, "Unknown aggregator"),
        ("Hi", {"template": "{question.__class__}"}, "must hold {question}"),
        ("Hi", {"template": "{question}", "context": "Lost."}, "add {context}"),
    ],
    ids=range(15),
)
def test_bad_input_is_named(question, options, message):
    with pytest.raises(howsure.InputError, match=message):
        howsure.ask(question, model=lambda prompt: "x", **options)


def test_one_text_is_not_taken_for_a_list():
    with pytest.raises(howsure.InputError, match="list of texts"):
        howsure.score("Paris")
    with pytest.raises(howsure.InputError, match="Give a list"):
        howsure.ask_many("Hi", model=lambda prompt: "x")


def test_the_answer_is_as_written_less_its_reasoning():
    result = howsure.score(["<think>Hmm, 7?</think>\nThe answer is **9**."] * 2)
    assert (result.answer, result.final_answer) == ("The answer is **9**.", "9")
    assert result.samples[0].startswith("<think>")


def test_score_many_takes_lists_and_rows():
    results = howsure.score_many([["x", "x"], {"Samples": ["x", "y"], "logprobs": []}, {"question": "Hi"}])
    assert [result.confidence for result in results] == [1, 0, None]
    assert 'no "samples" field' in results[2].error


def test_the_core_is_light():
    program = (
        "import sys, howsure, howsure.cli; howsure.score(['a', 'b']);"
        "print([name for name in ('torch', 'transformers', 'sklearn', 'scipy') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("call", "keyword", "hint"),
    [
        (howsure.ask, "temperature", "Did you mean 'temperatures'"),
        (howsure.ask, "n", "Did you mean 'samples'"),
        (howsure.explain, "dtype", "go to load_model"),
        (howsure.evaluate, "column", "Did you mean 'columns'"),
        (howsure.load_model, "baseurl", "Did you mean 'base_url'"),
    ],
)
def test_a_wrong_keyword_gets_a_hint(call, keyword, hint):
    with pytest.raises(TypeError, match=hint):
        call("x", **{keyword: 1})


def test_threads_do_not_queue_for_a_slow_similarity():
    both = threading.Barrier(2, timeout=5)
    with ThreadPoolExecutor(2) as pool:
        scoring = [pool.submit(howsure.score, ["a", "b"], similarity=lambda a, b: both.wait() * 0) for _ in range(2)]
    assert [each.result().confidence for each in scoring] == [0, 0]
