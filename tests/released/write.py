"""Writes a file of every format. Release 0.1.0 wrote those in `files` with it; they are never written again."""

import os
import random
import sys
from pathlib import Path

import howsure
from tests.fake_server import FakeServer, completion
from tests.planted import planted_rows
from tests.simulated import QUESTION, simulated_model
from tests.studies import planted

QUESTIONS = [
    {"id": 1, "question": "Which city is the capital of Peru?", "answer": "Lima"},
    {"id": 2, "question": "Which is larger?", "context": "Oslo is small.", "choices": ["Lima", "Oslo"], "answer": "A"},
    {"id": 3, "question": "=Où est le café?", "answer": "Quito"},
]
DRAWING = {"samples": 4, "max_tokens": 8, "system": "Be brief."}
# A store knows a server by its address. Nothing listens here once the files are written.
PORT = 47613
STUDY = """questions = 4
chains = 2
label_samples = 2
metric_samples = 2
metrics = ["discrete_entropy", "lnpe"]
"""


def function(messages, temperature, seed):
    text = random.Random(seed).choice(["A. Lima", "A. Lima", "B. Oslo"])
    return howsure.Sample(text, "stop", token_logprobs=(-0.5, -0.25), tokens=(text[:2], text[2:]))


def named_function(function=function):
    return howsure.FunctionModel(function, name="made-up", logprobs=True)


class _FixedPort(FakeServer):
    def server_bind(self):
        self.server_address = ("127.0.0.1", PORT)
        super().server_bind()


def main():
    os.chdir(sys.argv[1])
    for name in ("results.jsonl", "results.json", "results.csv", "results.parquet"):
        options = {"metrics": "free", "spans": "sentences", "store": "store.sqlite", **DRAWING}
        howsure.run(QUESTIONS, name, model=named_function(), **options)
    howsure.export_sheet("results.jsonl", "sheet.csv")
    howsure.run(QUESTIONS, os.devnull, store="store.sqlite", **DRAWING)
    rows = planted_rows(120, samples=4)
    howsure.fit(rows, "calibration-certified.json", max_error=0.3, coverage=0.8, similarity="exact", model="made-up")
    howsure.fit(rows, "calibration-default.json", max_error=0.3, model="made-up")
    for method in ("isotonic", "bayes", "logistic", "views"):
        howsure.fit(rows[:14], f"calibration-{method}.json", aggregator=method, similarity="exact")
    howsure.score_file(rows[:3], "calibrated.jsonl", calibration="calibration-certified.json")
    explaining = {"model": simulated_model("knowledge"), "embedder": "none", "budget": 64, "store": None, "seed": 0}
    howsure.explain_file([{"question": QUESTION}], "explained.jsonl", **explaining)
    with _FixedPort(lambda body: completion(body) if body["model"] == "m" else planted.respond(body)) as server:
        model = howsure.load_model("m", base_url=server.url, extra_body={"reasoning_effort": "low"})
        howsure.run(QUESTIONS, os.devnull, model=model, store="store.sqlite", schema={"type": "object"}, **DRAWING)
        config = STUDY
        for name in ("weak", "strong"):
            config += f'[[models]]\nname = "{name}"\nbase_url = "{server.url}"\nembedder = "none"\n'
        for name, start in (("towns", 0), ("ports", 100)):
            planted.write_rows(Path(f"{name}.jsonl"), planted.rows_from(start, 4))
            config += f'[[datasets]]\nname = "{name}"\npath = "{name}.jsonl"\n'
        Path("study.toml").write_text(config)
        howsure.study("study.toml", "study")
        model = howsure.load_model("weak", base_url=server.url)
        howsure.select("towns.jsonl", "advice.json", profiles="study", model=model, embedder="none", store=None)


if __name__ == "__main__":
    main()
