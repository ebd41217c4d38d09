"""Run by test_cluster.py inside a network namespace: the same job locally, on two nodes, and with a worker killed."""

import os
import signal
import sys
from pathlib import Path

import ray
from ray.cluster_utils import Cluster

import howsure

folder, weights = Path(sys.argv[1]), sys.argv[2]
questions = [{"question": f"Question {n}" if n != 5 else ""} for n in range(40)]


def mortal(prompt, seed):
    """Kills the first worker that meets question 30, and notes which nodes it ran on."""
    if ray.is_initialized():
        (folder / f"node-{ray.get_runtime_context().get_node_id()}").touch()
        if prompt == "Question 30" and not (folder / "killed").exists():
            (folder / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
    return f"{prompt}: {seed % 3}"


embedded = howsure.load_model(weights, device="cpu", dtype="float32")
jobs = {"function": {"model": mortal}, "embedded": {"model": embedded, "max_tokens": 6}}
for name, options in jobs.items():
    howsure.run(questions, folder / f"{name}-local.jsonl", seed=0, **options)
cluster = Cluster()
try:
    for _ in range(2):
        cluster.add_node(num_cpus=1, include_dashboard=False, object_store_memory=100 * 2**20)
    for name, options in jobs.items():
        howsure.run(questions, folder / f"{name}-ray.jsonl", seed=0, ray=cluster.address, **options)
    assert (
        howsure.run(questions, folder / "function-ray.jsonl", seed=0, ray=cluster.address, model=mortal).reused
        == 39 * 12
    )
finally:
    ray.shutdown()
    cluster.shutdown()
