"""A real llama-server on loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress

import httpx2
import pytest

from tests.support import ROOT, needs


@pytest.fixture(scope="session")
def gguf_file(tmp_path_factory):
    from tests.llama import write_gguf

    weights = tmp_path_factory.mktemp("gguf") / "model.gguf"
    write_gguf(weights)
    return weights


@pytest.fixture(scope="session")
def llama_url(request):
    program = shutil.which("llama-server", path=f"{ROOT / '.tools/llama/bin'}{os.pathsep}{os.environ['PATH']}")
    needs(program, "llama-server is not installed; `make tools` installs it")
    weights, port = request.getfixturevalue("gguf_file"), free_port()
    options = f"--host 127.0.0.1 --port {port} --offline --no-ui -t 1 -np 4 -c 2048 --cache-ram 0".split()
    with subprocess.Popen(
        [program, "-m", weights, *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            wait_until_healthy(f"http://127.0.0.1:{port}/health")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until_healthy(url):
    with httpx2.Client(trust_env=False) as client:
        for _ in range(900):
            with suppress(httpx2.TransportError):
                if client.get(url).is_success:
                    return
            time.sleep(0.1)
    pytest.fail(f"The server at {url} did not start")
