"""Every feature through each interface that offers it, small and large, beside the peers. Each has its own process."""

import json
import random
import re
import statistics
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from common import HOWSURE, from_peer, header, line, measure_process, parser, read, served, timed, write

MODEL = "ibm-granite/granite-4.0-350m"
SAMPLING = {"max_tokens": 24, "seed": 0}
GREETING = {"question": "Hello?"}
GREETED = GREETING | {"samples": ["Hi there", "Hello there", "Good morning"]}
SINGLE_CALLS = 21
# Options, and the peer that does the same work.
SCORING = {
    "score": ({}, None),
    "jaccard": ({"similarity": "jaccard"}, "polygraph"),
    "rougeL": ({"similarity": "rougeL"}, "polygraph"),
    "graph": ({"similarity": "jaccard", "metrics": "degree,eigenvalue_sum,eccentricity"}, "polygraph"),
    "exact": ({"similarity": "exact"}, "uqlm"),
    "embedding": ({"similarity": "embedding"}, "uqlm"),
    "sentences": ({"spans": "sentences"}, None),
}
# Rows, length of text, and samples a row.
USUAL = [
    (1, "short", 12),
    (1000, "short", 12),
    (10_000, "short", 12),
    (100, "long", 12),
    (1000, "short", 4),
    (30, "short", 128),
]
SIZES = {
    "rougeL": [(300, "short", 12), (20, "long", 12)],
    "embedding": [(200, "short", 12), (20, "long", 12)],
    "sentences": [(100, "long", 12), (1000, "long", 12)],
}


def peak_megabytes(process="self"):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[1]) / 1024


def apart(work, *args):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *args).result()


def as_command(*arguments):
    # A child's peak memory starts at its parent's, so a small process starts it.
    return apart(measure_process, [*HOWSURE, *arguments])


def flags(options):
    return [str(part) for name, value in options.items() for part in (f"--{name.replace('_', '-')}", value)]


def recorded_rows(data, count, length, samples):
    """From replies that no similarity was developed on: five systems' graded answers, and people's dialogues."""
    chance = random.Random(0)
    if length == "long":
        texts = [row["context"] for row in read(data / "questions/dialogsum.jsonl")]
        return [{"question": "Write a dialogue.", "samples": chance.sample(texts, samples)} for _ in range(count)]
    replies = [row for row in read(data / "graded/evouna_nq.jsonl") if len(row["candidate"]) < 120]
    rows = []
    for number in range(count):
        # Neighbours answer the same few questions, so a row has both repeats and rivals.
        start = number % (len(replies) - samples)
        near = chance.choices(replies[start : start + samples // 2], k=samples)
        labels = [reply["correct"] and reply["question"] == near[0]["question"] for reply in near]
        rows.append(
            {
                "id": number,
                "question": near[0]["question"],
                "samples": [r["candidate"] for r in near],
                "correct": labels,
            }
        )
    return rows


def in_python(name, calls, options):
    """The median over the calls. Where there are several, the first only warms up."""
    import howsure

    seconds = [timed(getattr(howsure, name), given, **options) for given in calls]
    return statistics.median(seconds[1:] or seconds), peak_megabytes()


def in_mellea(rows, options):
    from mellea.backends import ModelOption

    from howsure.mellea import start_session

    session = start_session(model_options={ModelOption.MAX_NEW_TOKENS: options["max_tokens"], ModelOption.SEED: 0})
    session.instruct("Hello?", with_confidence=True)
    return timed(lambda: [session.instruct(row["question"], with_confidence=True) for row in rows]), peak_megabytes()


def on_server(options, send, rows):
    with served(*flags(options)) as (client, process), ThreadPoolExecutor(16) as pool:
        send(client, GREETED)
        return timed(lambda: list(pool.map(partial(send, client), rows))), peak_megabytes(process)


def send_score(client, row):
    client.post("/score", body={name: row[name] for name in ("question", "samples")}, cast_to=object)


def send_chat(client, row):
    client.chat.completions.create(model="howsure", messages=[{"role": "user", "content": row["question"]}])


def show(feature, given, interface, ours, peer=None):
    beside = (f"{peer[0]:.3g}", round(peer[1]), f"{peer[0] / ours[0]:.1f}") if peer else ("", "", "")
    line(feature, given, interface, f"{ours[0]:.3g}", round(ours[1]), *beside)


def start_up(args, _):
    for module, peer in (("lm_polygraph", args.polygraph), ("uqlm", args.uqlm)):
        theirs = peer and min(measure_process([peer, "-c", f"import {module}"]) for _ in range(2))
        show(
            "import",
            f"beside {module}",
            "Python",
            min(measure_process([sys.executable, "-c", "import howsure"]) for _ in range(3)),
            theirs,
        )
    show("import", "", "Mellea", measure_process([sys.executable, "-c", "import howsure.mellea"]))
    show("--help", "", "command", as_command("--help"))


def scoring(args, folder):
    # One row is too quick to time once, and a repeat of it could come from a cache.
    singles = [[row] for row in recorded_rows(args.data, SINGLE_CALLS * 10, *USUAL[0][1:])[::10]]
    for feature, (options, peer) in SCORING.items():
        for size in SIZES.get(feature, USUAL):
            rows, given = recorded_rows(args.data, *size), "{:,} × {} × {}".format(*size)
            calls = [[GREETED], *(singles if len(rows) == 1 else [rows])]
            python = peer and getattr(args, peer)
            theirs = python and from_peer(python, f"{peer}_paths.py", calls, feature)
            show(feature, given, "Python", apart(in_python, "score_many", calls, options), theirs)
            if feature == "score" and size in USUAL[:3]:
                write(folder / "in.jsonl", rows)
                show(feature, given, "command", as_command("score", folder / "in.jsonl", "-o", folder / "out.jsonl"))
                show(
                    feature,
                    given,
                    "server",
                    on_server({"model": "HuggingFaceTB/SmolLM2-135M-Instruct"}, send_score, rows),
                )


def labels(args, folder):
    scored = folder / "scored.jsonl"
    for count in (1000, 10_000):
        write(folder / "in.jsonl", recorded_rows(args.data, count, "short", 12))
        as_command("score", folder / "in.jsonl", "-o", scored)
        for feature, output in (("fit", "c.json"), ("evaluate", None), ("report", "page.html")):
            options = {"output": folder / output} if output else {}
            show(feature, f"{count:,} rows", "Python", apart(in_python, feature, [scored], options))
            show(feature, f"{count:,} rows", "command", as_command(feature, scored, *flags(options)))


def sampling(args, folder):
    questions = [{"question": row["question"]} for row in read(args.data / "questions/truthfulqa.jsonl")[::7]]

    def python(name, rows, options):
        return apart(in_python, name, [[GREETING], rows], options)

    for count in (1, 10, 100):
        rows, given = questions[:count], f"{count} × 24 tokens × 12"
        peer = args.polygraph if count < 100 else None
        theirs = peer and from_peer(peer, "polygraph_paths.py", [[GREETING], rows], "ask", MODEL)
        show("ask", given, "Python", python("ask_many", rows, SAMPLING), theirs)
        write(folder / "in.jsonl", rows)
        show(
            "ask",
            given,
            "command",
            as_command("run", folder / "in.jsonl", "-o", folder / f"{count}.jsonl", *flags(SAMPLING)),
        )
        show("ask", given, "server", on_server(SAMPLING, send_chat, rows))
        if count < 100:
            show("ask", given, "Mellea", apart(in_mellea, rows, SAMPLING))
    schema = json.dumps({"type": "object", "properties": {"answer": {"type": "string"}}, "required": ["answer"]})
    changes = {
        "× 4": {"samples": 4},
        "× 128": {"samples": 128},
        "× 12, 128 tokens": {"max_tokens": 128},
        "× 12, schema": {"schema": schema},
        "× 32, paper's metrics": {"metrics": "paper"},
    }
    for given, change in changes.items():
        show("ask", f"3 {given}", "Python", python("ask_many", questions[:3], SAMPLING | change))
    for count in (1, 10):
        options = SAMPLING | {"budget": 44}
        write(folder / "in.jsonl", questions[:count])
        show("explain", f"{count} × 44 calls", "Python", python("explain_many", questions[:count], options))
        show(
            "explain",
            f"{count} × 44 calls",
            "command",
            as_command("explain", "--file", folder / "in.jsonl", "-o", folder / f"e{count}.jsonl", *flags(options)),
        )
    show("select", "10 questions", "command", as_command("select", folder / "in.jsonl", *flags(SAMPLING)))


PARTS = {part.__name__: part for part in (start_up, scoring, labels, sampling)}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--polygraph", help="a Python that has lm-polygraph")
    arguments.add_argument("--uqlm", help="a Python that has uqlm")
    arguments.add_argument("--parts", nargs="+", default=[*PARTS, "peers"], choices=[*PARTS, "peers"])
    args = arguments.parse_args()
    header("Feature", "Input", "Interface", "Seconds", "Peak MB", "Peer, s", "Peer, MB", "Times faster")
    with TemporaryDirectory() as folder:
        for name in (name for name in args.parts if name in PARTS):
            PARTS[name](args, Path(folder))
    for script in (["entropy.py"], ["servers.py", "--parts", "uqlm"]) if args.uqlm and "peers" in args.parts else ():
        subprocess.run(
            [sys.executable, Path(__file__).parent / script[0], args.data, "--uqlm", args.uqlm, *script[1:]], check=True
        )


if __name__ == "__main__":
    main()
