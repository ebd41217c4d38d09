import functools
import resource
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

import howsure
from howsure.models.store import SampleStore
from tests.fake_server import completion, error
from tests.support import assert_one_line_error, command, read_rows, write_rows

QUESTIONS = [{"question": f"Question {n}"} for n in range(40)]


def by_seed(body):
    return completion(body, [["red", "blue"][(body["seed"] + n) % 2] for n in range(body.get("n", 1))])


def drawn(server):
    return sum(body.get("n", 1) for body in server.bodies)


@pytest.fixture
def job(tmp_path, serve):
    class Job:
        server = serve(by_seed)
        source, output = write_rows(tmp_path / "in.jsonl", QUESTIONS), tmp_path / "out.jsonl"
        store = tmp_path / "out.jsonl.samples.sqlite"
        args = ("run", source, "-o", output, "--model", "m", "--base-url", server.url)

        def run(self, name="m", **options):
            self.server.bodies.clear()
            model = howsure.load_model(name, base_url=self.server.url, price=(1, 1))
            return howsure.run(self.source, self.output, model=model, **options)

    return Job()


def test_the_same_run_again_draws_nothing_and_more_samples_only_the_rest(job):
    job.run()
    rows = read_rows(job.output)
    assert job.run().reused == 480
    assert (read_rows(job.output), drawn(job.server)) == (rows, 0)
    job.run(samples=16)
    assert drawn(job.server) == 40 * 4
    assert [row["samples"][:12] for row in read_rows(job.output)] == [row["samples"] for row in rows]


@pytest.mark.parametrize(
    "change",
    [{"name": "other"}, {"temperatures": 0.9}, {"max_tokens": 5}, {"seed": 1}, {"system": "Hm."}, {"stop": "x"}],
)
def test_another_model_or_setting_misses(job, change):
    job.source = QUESTIONS[:2]
    job.run(temperatures=0.3)
    assert job.run(**{"temperatures": 0.3} | change).reused == 0


def test_two_functions_of_one_name_do_not_share_samples(tmp_path):
    def saying(text):
        return lambda prompt: text

    summaries = [
        howsure.run(QUESTIONS[:1], tmp_path / "o.jsonl", model=saying(text)) for text in ("red", "blue", "red")
    ]
    assert [summary.reused for summary in summaries] == [0, 0, 12]


def test_the_embedded_model_resumes_too(tmp_path, tiny_model):
    first, second = (howsure.run(QUESTIONS[:3], tmp_path / "o.jsonl", model=tiny_model, max_tokens=3) for _ in range(2))
    assert (first.spent.requests, second.spent.requests, second.reused) == (3, 0, 36)


def test_ask_stores_nothing_unless_told_to(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = iter(["red", "half \ud83d", "red"] * 2)
    model = howsure.FunctionModel(lambda prompt: next(texts), name="m", concurrency=1)
    howsure.ask("Hi", model=model, samples=3)
    assert not list(tmp_path.iterdir())
    for _ in range(2):
        assert howsure.ask("Hi", model=model, samples=3, store="s.sqlite").samples == ["red", "half \ud83d", "red"]


def test_failed_samples_are_drawn_again(job):
    job.server.respond = lambda body: body["temperature"] == 1 and error(413, "no")
    assert job.run().incomplete == 40
    job.server.respond = by_seed
    assert (job.run().incomplete, drawn(job.server)) == (0, 40 * 3)


def test_a_budget_stops_the_spending_and_a_dry_run_counts_what_is_left(job):
    model = howsure.load_model("m", base_url=job.server.url)
    assert howsure.estimate(job.source, job.output, model=model, max_tokens=10).usage[:3] == (160, 160 * 7, 4800)
    assert not job.server.headers
    assert not job.store.exists()
    summary = job.run(token_budget=500)
    assert 500 <= summary.spent.prompt_tokens + summary.spent.completion_tokens <= 500 + 8 * 19
    assert "budget of 500 tokens is spent" in summary.errors[-1]
    left = 480 - drawn(job.server)
    assert howsure.estimate(job.source, job.output, model=model).samples == left
    assert (job.run().failed, drawn(job.server)) == (0, left)


@pytest.mark.slow
def test_a_killed_run_repeats_only_what_was_in_flight(job):
    def kill_midway(body):
        if len(job.server.bodies) >= 80:
            process.kill()
        return by_seed(body)

    job.server.respond = kill_midway
    process = subprocess.Popen([sys.executable, "-m", "howsure", *job.args])
    assert process.wait(60) == -signal.SIGKILL
    assert not job.output.exists()
    job.server.respond = by_seed
    assert command(*job.args).returncode == 0
    assert 160 <= len(job.server.bodies) <= 160 + 8
    assert [row["question"] for row in read_rows(job.output)] == [row["question"] for row in QUESTIONS]


@pytest.mark.slow
def test_a_full_disk_loses_nothing_that_was_stored(job):
    job.run(samples=4)
    before, size = job.output.read_bytes(), 150_000

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    assert_one_line_error(command(*job.args, preexec_fn=fill_the_disk), "sample store", "free some space")
    assert job.output.read_bytes() == before
    assert job.run().reused > 160


@pytest.mark.slow
def test_a_second_run_on_one_output_is_refused(job):
    started, release = threading.Event(), threading.Event()
    job.server.respond = lambda body: started.set() or (release.wait(30) and None)
    first = threading.Thread(target=job.run)
    first.start()
    started.wait(30)
    assert_one_line_error(command(*job.args), "Another run is using")
    release.set()
    first.join()
    assert [row["confidence"] for row in read_rows(job.output)] == [1] * 40


def test_other_and_newer_files_are_left_alone(tmp_path):
    text, foreign, newer = (tmp_path / name for name in ("notes.txt", "foreign.db", "newer.db"))
    text.write_text("Not a database. " * 100)
    SampleStore(newer).close()
    for path, script in ((foreign, "CREATE TABLE t (x)"), (newer, "PRAGMA user_version = 2")):
        with closing(sqlite3.connect(path)) as database:
            database.executescript(script)
    for path, message in ((text, "move it away"), (foreign, "not a howsure"), (newer, "newer howsure")):
        before = path.read_bytes()
        with pytest.raises(howsure.InputError, match=message):
            SampleStore(path)
        assert path.read_bytes() == before


def test_no_key_reaches_a_file(job, tmp_path, monkeypatch):
    monkeypatch.setenv("MINE", "hunter2hunter2")
    job.server.respond = lambda body: body["temperature"] == 1 and error(413, "Bad header: Bearer hunter2hunter2")
    finished = command(*job.args, "--api-key-env", "MINE")
    assert "Bad header" in job.output.read_text()
    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.iterdir())
    assert "hunter2" not in finished.stderr


def test_a_functions_settings_count_even_under_a_decorator(tmp_path):
    settings = {"model": "small"}

    def inner(prompt):
        return settings["model"]

    outer = functools.wraps(inner)(lambda prompt: inner(prompt))
    for name in ("small", "large"):
        settings["model"] = name
        howsure.run(QUESTIONS[:1], tmp_path / "o.jsonl", model=outer)
        assert read_rows(tmp_path / "o.jsonl")[0]["answer"] == name
