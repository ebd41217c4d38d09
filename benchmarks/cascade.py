"""A real cascade from the default model to a larger one: accuracy against cost, beside routing at random."""

from pathlib import Path

import numpy as np
from common import header, line, parser, read, timed

import howsure
from howsure.pipeline.labels import labelled_rows

LARGE = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
MAX_TOKENS = 40


def graded(rows, results):
    scored = [row | {"samples": [result.answer or ""]} for row, result in zip(rows, results, strict=True)]
    return np.array([item.labels[0] for item in labelled_rows(scored, {"grader": "auto"})])


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--questions", type=int, default=300)
    arguments.add_argument("--store", type=Path, required=True, help="keeps the samples; a new file for true timings")
    args = arguments.parse_args()
    rows = read(args.data / "questions/triviaqa.jsonl", args.questions)
    small, large = howsure.load_model(), howsure.load_model(LARGE)
    options = {"max_tokens": MAX_TOKENS, "seed": 0, "store": args.store}
    greedy = {"samples": 1, "temperatures": 0}
    alone = {
        "small": {"model": small},
        "large": {"model": large, **greedy},
        "small, greedy": {"model": small, **greedy},
    }
    # The first pass draws, and so gives the seconds a question. Every later one reads the store.
    seconds = {name: timed(howsure.ask_many, rows, **options, **way) / len(rows) for name, way in alone.items()}
    right = {name: graded(rows, howsure.ask_many(rows, **options, **way)).mean() for name, way in alone.items()}
    header("Alone", "Accuracy", "Seconds a question")
    for name in alone:
        line(name, right[name], seconds[name])
    header("Threshold", "Sent on", "Accuracy", "At random, same share", "Seconds a question")
    for threshold in (0.3, 0.5, 0.7, 0.9):
        fallback = howsure.Fallback(large, **greedy)
        results = howsure.ask_many(rows, model=small, threshold=threshold, fallback=fallback, **options)
        share = np.mean([len(result.steps) > 1 for result in results])
        at_random = (1 - share) * right["small"] + share * right["large"]
        line(
            str(threshold), share, graded(rows, results).mean(), at_random, seconds["small"] + share * seconds["large"]
        )


if __name__ == "__main__":
    main()
