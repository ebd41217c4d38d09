"""Ollama and LiteLLM can call out by themselves, so their tests, in isolated/, run in a network namespace."""

import os
import subprocess
import sys

import pytest

from tests.namespace import in_network_namespace
from tests.support import ROOT, needs

pytestmark = pytest.mark.slow


def run_isolated(name, **variables):
    line = [
        *in_network_namespace(),
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        "--show-capture=no",
        "--durations=4",
        f"tests/models/isolated/{name}",
    ]
    environment = os.environ | variables | {"HOWSURE_ISOLATED": "1"}
    finished = subprocess.run(line, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=400, check=False)
    assert finished.returncode == 0, finished.stdout[-6000:] + finished.stderr[-2000:]
    assert "skipped" not in finished.stdout.splitlines()[-1]


def test_ollama(request):
    needs((ROOT / ".tools/ollama/bin/ollama").exists(), "Ollama is not installed; `make tools` installs it")
    run_isolated("on_ollama.py", GGUF_FILE=str(request.getfixturevalue("gguf_file")))


def test_litellm():
    needs((ROOT / ".tools/litellm/installed").exists(), "LiteLLM is not installed; `make tools` installs it")
    run_isolated("on_litellm.py")
