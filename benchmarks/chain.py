"""The four-stage chain: whether its stages do their job, and its speed beside batched `generate`."""

import math
import random
from collections import Counter

import torch
from common import header, line, parser, read, timed
from sampling import Baseline

import howsure
from howsure.chain.rewrites import setting_and_asking

SETS = {"ambigqa": 24, "triviaqa": 24, "commonsenseqa": 8, "arc_easy": 8, "xquad_en": 32, "gsm8k": 256}


def stages(data, model, count):
    """Prints one paraphrase of each question, to be read and judged."""
    totals = Counter()
    for name, max_tokens in SETS.items():
        rows = random.Random(1).sample(read(data / "questions" / f"{name}.jsonl"), count)
        for row, found in zip(
            rows, howsure.explain_many(rows, model=model, chains=2, max_tokens=max_tokens, seed=0), strict=True
        ):
            first = found.transcript[0]
            print(f"{first['fault'] or 'passed'}: {setting_and_asking(row['question'])[1]} => {first['paraphrase']}")
            for stage in ("paraphrase", "clarify", "answer", "check"):
                totals[stage, "drawn"] += found.stages[stage]["drawn"]
                totals[stage, "failed"] += sum(found.stages[stage]["failed"].values())
                totals[stage, "again"] += sum(
                    n for why, n in found.stages["asked_again"].items() if why.startswith(stage)
                )
    header(model.name, "Drawn", "Passed or parsed", "Rejected tries")
    for stage in ("paraphrase", "clarify", "answer", "check"):
        line(
            stage, totals[stage, "drawn"], 1 - totals[stage, "failed"] / totals[stage, "drawn"], totals[stage, "again"]
        )


class Recorder(howsure.Model):
    def __init__(self, model):
        self.name, self._model, self.rounds = model.name, model, []

    def sample(self, requests):
        self.rounds.append(list(requests))
        return self._model.sample(self.rounds[-1])


def replay(baseline, rounds, batch):
    """The very same prompts, limits and temperatures, stage by stage, sorted by length to save padding."""
    tokenizer = baseline.tokenizer
    for requests in rounds:
        groups = {}
        for request in requests:
            text = tokenizer.apply_chat_template(list(request.messages), add_generation_prompt=True, tokenize=False)
            for draw in request.draws:
                groups.setdefault(draw.temperature, []).append(
                    (text + (request.sampling.opening or ""), request.sampling.max_tokens)
                )
        for temperature, prompts in groups.items():
            prompts.sort(key=lambda prompt: len(prompt[0]))
            sampling = {"do_sample": True, "temperature": temperature, "top_k": 0} if temperature else {}
            for start in range(0, len(prompts), batch):
                texts, limits = zip(*prompts[start : start + batch], strict=True)
                inputs = tokenizer(list(texts), padding=True, add_special_tokens=False, return_tensors="pt")
                tokenizer.batch_decode(baseline.network.generate(**inputs, max_new_tokens=max(limits), **sampling))


def speed(data, model):
    baseline = Baseline(model)
    header("Chains", "howsure, s", "generate, s", "Its batch", "Times faster")
    for name, shape in (("triviaqa", {"budget": 44}), ("commonsenseqa", {"chains": 8})):
        rows, recorder = read(data / "questions" / f"{name}.jsonl", 4), Recorder(model)
        ours = timed(
            howsure.explain_many, rows, model=recorder, max_tokens=SETS[name], embedder="none", seed=0, **shape
        )
        batch, least = 8, math.inf
        # Double the batch on one stage until it stops helping.
        while (seconds := timed(replay, baseline, [max(recorder.rounds, key=len)[:32]], batch)) < least and batch < 64:
            batch, least = 2 * batch, seconds
        theirs = timed(replay, baseline, recorder.rounds, batch // 2)
        line(f"4 of {name}, {shape}", f"{ours:.1f}", f"{theirs:.1f}", batch // 2, f"{theirs / ours:.1f}")


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--model")
    arguments.add_argument("--questions", type=int, default=10, help="of each set, for the stages")
    arguments.add_argument("--parts", nargs="+", default=["stages", "speed"])
    args = arguments.parse_args()
    torch.manual_seed(0)
    model = howsure.load_model(args.model)
    if "stages" in args.parts:
        stages(args.data, model, args.questions)
    if "speed" in args.parts:
        speed(args.data, model)


if __name__ == "__main__":
    main()
