"""Ray contacts outside addresses by itself, so it starts only in a network namespace with nothing but loopback."""

import os
import subprocess
import sys
from tempfile import TemporaryDirectory

import pytest

from tests.namespace import in_network_namespace
from tests.support import ROOT, read_rows


@pytest.mark.slow
def test_two_nodes_give_the_local_rows_even_when_a_worker_is_killed(tmp_path, tiny_folder):
    isolated = in_network_namespace()
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    # Ray's socket paths must be short.
    with TemporaryDirectory() as sockets:
        settings = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_TMPDIR": sockets}
        finished = subprocess.run(
            [*isolated, sys.executable, ROOT / "tests/cluster_run.py", tmp_path, tiny_folder],
            env=os.environ | settings | {"HOME": str(tmp_path)},
            capture_output=True,
            text=True,
            timeout=400,
            check=False,
        )
    assert finished.returncode == 0, finished.stderr[-3000:]
    assert (tmp_path / "killed").exists()
    assert len(list(tmp_path.glob("node-*"))) == 2
    assert read_rows(tmp_path / "function-ray.jsonl") == read_rows(tmp_path / "function-local.jsonl")
    for remote, local in zip(
        *(read_rows(tmp_path / f"embedded-{where}.jsonl") for where in ("ray", "local")), strict=True
    ):
        assert remote.pop("logprobs") == pytest.approx(local.pop("logprobs"), abs=1e-4)
        assert remote == local
