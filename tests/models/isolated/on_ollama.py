"""A real Ollama, with a small real model."""

import json
import os
import subprocess

import pytest

import howsure
from howsure.core.sampling import Sampling
from tests.llama_server import wait_until_healthy
from tests.support import ROOT

# The namespace is empty, so the usual port is free.
URL = "http://127.0.0.1:11434"
MODELFILE = """FROM {weights}
TEMPLATE "<|im_start|>user\n{{{{ .Prompt }}}}<|im_end|>\n<|im_start|>assistant\n"
PARAMETER num_ctx 1024
PARAMETER num_thread 1
"""

pytestmark = pytest.mark.filterwarnings("ignore:Ollama samples")


@pytest.fixture(scope="module", autouse=True)
def ollama(tmp_path_factory):
    home, program = tmp_path_factory.mktemp("ollama"), ROOT / ".tools/ollama/bin/ollama"
    environment = os.environ | {"HOME": str(home), "OLLAMA_HOST": URL, "OLLAMA_NO_CLOUD": "1"}
    environment["OLLAMA_MODELS"] = str(home / "models")
    (home / "Modelfile").write_text(MODELFILE.format(weights=os.environ["GGUF_FILE"]))
    with subprocess.Popen([program, "serve"], env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until_healthy(URL)
            subprocess.run([program, "create", "smol"], cwd=home, env=environment, capture_output=True, check=True)
            yield
        finally:
            server.terminate()


def test_it_is_detected_and_answers_with_log_probabilities():
    model = howsure.load_model("smol", base_url=URL)
    with pytest.warns(UserWarning, match="top 40"):
        result = howsure.ask("What is the capital of France?", model=model, max_tokens=10, seed=0, samples=4)
    assert "Paris" in result.answer
    assert "failed" not in result.non_answers
    assert all(logprob < 0 for logprob in result.logprobs)
    assert {(sample.model, sample.dropped) for sample in result.draws} == {("smol", None)}
    assert model.abilities == {"logprobs", "top_logprobs"}


def test_seeds_vary_the_samples_and_repeat_a_run():
    options = {"model": "ollama:smol", "temperatures": 2, "samples": 4, "max_tokens": 4, "seed": 1}
    first, second = (howsure.ask("Tell me a story.", **options).samples for _ in range(2))
    assert first == second
    assert len(set(first)) > 1


def test_a_schema_is_enforced():
    schema = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
    schema["additionalProperties"] = False
    result = howsure.ask("Is ice cold?", model="ollama:smol", schema=schema, samples=2, max_tokens=30, seed=0)
    assert json.loads(result.answer).keys() == {"ok"}


def test_a_prompt_that_it_cuts_fails():
    request = Sampling.of(samples=1, max_tokens=1).request([{"role": "user", "content": "北京是中国的首都。" * 100}])
    [[sample]] = howsure.load_model("ollama:smol").sample([request])
    assert "read only 1,02" in sample.error


def test_an_unknown_model_stops_the_run():
    with pytest.raises(howsure.ModelError, match="has no model 'absent'"):
        howsure.ask("Hi", model="ollama:absent")


def test_melleas_own_backend_samples_without_the_top_40():
    from howsure.mellea import TemperatureSweep, start_session

    def first_words(**options):
        session = start_session("ollama", "smol", base_url=URL, model_options={"num_predict": 1, "seed": 0, **options})
        result = session.instruct("Hi", with_confidence=True, strategy=TemperatureSweep([50], 2))
        return result.scored.samples

    assert first_words() == first_words(top_k=0) != first_words(top_k=40)
