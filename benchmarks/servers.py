"""`howsure run` against servers on loopback: under faults and kills, beside UQLM, and on large files."""

import json
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from common import HOWSURE, PEERS, header, line, measure_process, parser, read, write

sys.path.append(str(Path(__file__).parent.parent))
from tests.fake_server import RESET, FakeServer, Raw, completion, error

SLOTS, LATENCY = 16, 0.2


def job(folder, server, questions, *options):
    source, output = Path(folder, "in.jsonl"), Path(folder, "out.jsonl")
    write(source, ({"question": question} for question in questions))
    return [*HOWSURE, "run", source, "-o", output, "--model", "m", "--base-url", server.url, *map(str, options)], output


def faults(questions):
    chance, served, failures = random.Random(0), Counter(), Counter()
    kills, concurrency = [700, 1900, 3100], 16
    kinds = {"429": error(429, "slow")._replace(headers=(("Retry-After", "0.1"),)), "500": error(500, "boom")}
    kinds |= {"reset": RESET, "broken JSON": Raw(200, b'{"choices": [{"mess'), "stall": None}

    def respond(body):
        time.sleep(0.01)
        if chance.random() < 0.2:
            failures[kind := chance.choice(list(kinds))] += 1
            return kinds[kind] or time.sleep(1.5) or RESET
        with server.lock:
            served[body["messages"][0]["content"], body["temperature"]] += 1
            if kills and len(served) >= kills[0]:
                kills.pop(0)
                process.kill()
        return None

    with TemporaryDirectory() as folder, FakeServer(respond) as server:
        command, output = job(folder, server, questions, "--timeout", 1, "--concurrency", concurrency)
        exits = []
        for _ in range(4):
            process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
            exits.append(process.wait())
        rows = read(output)
    intact = sum(row["samples"] == [f"Reply to {q}"] * 12 for row, q in zip(rows, questions, strict=True))
    header("Under faults", "")
    line("Exit codes", exits)
    line("Faults injected", f"{failures.total()} of {len(server.bodies)} requests: {dict(failures)}")
    line("Rows whole, and under their own question", f"{intact} of {len(questions)}")
    line(
        "Served requests that were repeated", f"{served.total() - len(served)}; up to {3 * concurrency} were in flight"
    )


def beside_uqlm(questions, uqlm):
    slots = threading.Semaphore(SLOTS)

    def respond(body):
        with slots:
            time.sleep(LATENCY)

    def report(name, seconds, server):
        tokens = sum(completion(body).body["usage"]["prompt_tokens"] for body in server.bodies)
        line(name, f"{seconds:.1f}", len(server.bodies), tokens)

    header(
        f"{len(questions)} questions, 12 samples, {SLOTS} slots of {LATENCY} s", "Seconds", "Requests", "Prompt tokens"
    )
    with TemporaryDirectory() as folder, FakeServer(respond) as server:
        report(
            "howsure run, with start-up",
            measure_process(job(folder, server, questions, "--temperatures", 1)[0])[0],
            server,
        )
    with FakeServer(respond) as server:
        command = [uqlm, PEERS / "uqlm_run.py", server.url]
        seconds = subprocess.run(
            command, input=json.dumps(questions), capture_output=True, text=True, check=True
        ).stdout
        report("UQLM, without start-up", float(seconds.split()[-1]), server)


def memory(questions):
    header("Questions, 12 samples at one temperature", "Seconds", "Peak MB")
    for count in (10_000, 100_000):
        with TemporaryDirectory() as folder, FakeServer() as server:
            many = (f"{questions[n % len(questions)]} ({n})" for n in range(count))
            seconds, megabytes = measure_process(job(folder, server, many, "--temperatures", 1)[0])
        line(f"{count:,}", f"{seconds:.0f}", round(megabytes))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--uqlm", help="a Python that has uqlm and langchain-openai")
    arguments.add_argument("--parts", nargs="+", default=["faults", "uqlm", "memory"])
    args = arguments.parse_args()
    questions = list(dict.fromkeys(row["question"] for row in read(args.data / "questions/nq_open.jsonl")))[:1000]
    if "faults" in args.parts:
        faults(questions)
    if "uqlm" in args.parts and args.uqlm:
        beside_uqlm(questions[:200], args.uqlm)
    if "memory" in args.parts:
        memory(questions)


if __name__ == "__main__":
    main()
