"""What Mellea and the server add to `ask`: time for one caller, throughput for sixteen, and memory over many."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import header, line, parser, read, served, timed

import howsure
from howsure.core.prompts import messages_for
from howsure.files.rows import Row

CLIENTS = 16


def resident_megabytes(pid):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1024


def mellea(questions):
    from mellea.backends import ModelOption

    from howsure.mellea import start_session

    session = start_session(model_options={ModelOption.MAX_NEW_TOKENS: 24, ModelOption.SEED: 0})
    ours = theirs = 0
    for number, question in enumerate(questions):
        seconds = timed(lambda question=question: session.instruct(question, with_confidence=True))
        prompt = session.ctx.last_output().generate_log.prompt
        plain = timed(howsure.ask, prompt, model=session.backend.model, max_tokens=24, seed=0)
        ours, theirs = (ours + plain, theirs + seconds) if number else (0, 0)
    header(f"{len(questions) - 1} questions, one by one", "ask, s", "Mellea, s", "Ratio")
    line("the same prompts", f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.2f}")


def asking(client, **options):
    return lambda messages: client.chat.completions.create(model="howsure", messages=messages, seed=0, **options)


def throughput(sets):
    header("Requests a second", "One client", f"{CLIENTS} clients", "Times more")
    with served() as (client, _), ThreadPoolExecutor(CLIENTS) as pool:
        ask = asking(client, max_tokens=24)
        for name, chats in sets.items():
            ask(chats[0])
            one, many = (
                len(chats) / timed(lambda each=each, chats=chats: list(each(ask, chats))) for each in (map, pool.map)
            )
            line(name, f"{one:.2f}", f"{many:.2f}", f"{many / one:.1f}")


def memory(chats):
    header("Requests served", "Resident MB")
    with served() as (client, pid), ThreadPoolExecutor(CLIENTS) as pool:
        for start in range(0, len(chats), 200):
            list(pool.map(asking(client, max_tokens=4), chats[start : start + 200]))
            line(start + 200, resident_megabytes(pid))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", default=["mellea", "throughput", "memory"])
    args = arguments.parse_args()

    def chats(name, count):
        return [messages_for(Row(row).question()) for row in read(args.data / "questions" / f"{name}.jsonl", count)]

    if "mellea" in args.parts:
        mellea([chat[0]["content"] for chat in chats("triviaqa", 21)])
    if "throughput" in args.parts:
        throughput({name: chats(name, 64) for name in ("nq_open", "arc_easy")})
    if "memory" in args.parts:
        memory(chats("nq_open", 1000))


if __name__ == "__main__":
    main()
