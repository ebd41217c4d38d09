"""Early stopping, replayed through `ask_many` on the recorded sets that have 20 or more samples."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from common import header, line, parser, recorded

import howsure

SETS = (
    "triviaqa_llama2_7b_chat triviaqa_llama_13b gsm8k_vicuna_33b date_gpt35 date_gpt35_two_prompts "
    "last_letters_gpt35 wikibio_gpt3"
).split()
THRESHOLDS = (0.5, 0.7, 0.9)


class Replay(howsure.Model):
    name = "replay"

    def __init__(self, samples):
        self._samples = samples

    def sample(self, requests):
        for request in requests:
            texts = self._samples[request.messages[0]["content"]]
            yield [howsure.Sample(texts[draw.place]) for draw in request.draws]


def one_file(data, most, name):
    random = np.random.default_rng(0)
    # Shuffled, because some files put a greedy answer first, or one prompt's samples before another's.
    samples = {
        row["question"]: random.permutation(row["samples"]).tolist() for row in recorded(data, name, None)[:most]
    }
    budget = max(map(len, samples.values()))
    samples = {question: texts for question, texts in samples.items() if len(texts) == budget}
    ask = partial(howsure.ask_many, list(samples), model=Replay(samples), samples=budget)
    full = np.array([result.confidence for result in ask()])
    figures = []
    for threshold in THRESHOLDS:
        early = ask(threshold=threshold, early_stop=True)
        unchanged = np.mean((full < threshold) == [result.abstained for result in early])
        figures += [budget / np.mean([len(result.draws) for result in early]), unchanged]
    return budget, figures


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--questions", type=int, help="the most from each set")
    args = arguments.parse_args()
    with ProcessPoolExecutor() as pool:
        files = list(pool.map(partial(one_file, args.data, args.questions), SETS))
    header("Set", "Budget", *(f"{t}: {what}" for t in THRESHOLDS for what in ("times fewer", "unchanged")))
    for name, (budget, figures) in zip(SETS, files, strict=True):
        line(name, budget, *figures)
    table = np.array([figures for _, figures in files])
    line("**Mean**", "", *table.mean(axis=0))
    print(f"\nOver all: {table[:, ::2].mean():.2f} times fewer, {table[:, 1::2].mean():.1%} unchanged")


if __name__ == "__main__":
    main()
