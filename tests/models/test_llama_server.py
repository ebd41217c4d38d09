"""`ask` and `run` against a real llama-server."""

import json
import os
import shutil
import socket
import subprocess
import time

import httpx2
import pytest

import howsure
from tests.support import ROOT, command, needs, read_rows, write_rows

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    program = shutil.which("llama-server", path=f"{ROOT / '.tools/llama/bin'}{os.pathsep}{os.environ['PATH']}")
    needs(program, "llama-server is not installed; `make tools` installs it")
    from tests.llama import write_gguf

    weights = tmp_path_factory.mktemp("gguf") / "model.gguf"
    write_gguf(weights)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --offline --no-ui -t 2 -np 4 -c 2048 --cache-ram 0".split()
    with subprocess.Popen(
        [program, "-m", weights, *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            _wait_until_healthy(f"http://127.0.0.1:{port}/health")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _wait_until_healthy(url):
    with httpx2.Client(transport=httpx2.HTTPTransport(retries=6), trust_env=False) as client:
        for _ in range(300):
            if client.get(url).is_success:
                return
            time.sleep(0.1)
    pytest.fail("llama-server did not start")


def test_ask(url):
    options = ("--model", "smol", "--base-url", url, "--max-tokens", 10, "--seed", 0, "-n", 8)
    row = json.loads(command("ask", "What is the capital of France?", "--json", *options).stdout)
    assert "Paris" in row["answer"]
    assert row["confidence"] > 0.5
    assert all(logprob < 0 for logprob in row["logprobs"])
    # The server itself counts only each request's first choice.
    assert (row["usage"]["requests"], row["usage"]["completion_tokens"] > 50) == (4, True)


def test_more_choices_than_slots_at_a_heat_that_the_servers_defaults_would_hide(url):
    model = howsure.load_model("smol", base_url=url, retries=0)
    result = howsure.ask("What is the capital of France?", model=model, samples=6, temperatures=3, max_tokens=3, seed=0)
    assert [sample.error for sample in result.draws] == [None] * 6
    assert len(set(result.samples)) == 6
    assert "failed" not in result.non_answers
    assert sum(filter(None, result.logprobs)) / 6 < -6


def test_run_names_a_long_prompt_and_resumes(url, tmp_path):
    source = write_rows(tmp_path / "in.jsonl", [{"question": "Name a colour."}, {"question": "word " * 900}])
    args = ("run", source, "-o", tmp_path / "out.jsonl", "-m", "smol", "--base-url", url, "--max-tokens", 4, "-n", 4)
    assert "Line 2" in command(*args).stderr
    answered, too_long = rows = read_rows(tmp_path / "out.jsonl")
    assert len(answered["samples"]) == 4
    assert "context" in too_long["error"]
    assert "Reused 4 stored samples" in command(*args).stderr
    assert read_rows(tmp_path / "out.jsonl")[0] == rows[0]
