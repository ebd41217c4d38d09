"""Labelled questions from a simulated model, whose chance of being right is known."""

import numpy as np


def planted_rows(count, seed=0, samples=12):
    """A hard question scatters its samples over wrong answers, so agreement signals correctness."""
    random = np.random.default_rng(seed)
    rows = []
    for number in range(count):
        chances = random.dirichlet([0.9, 0.3, 0.3, 0.3]) if random.random() < 0.6 else [0.97, 0.01, 0.01, 0.01]
        names = random.permutation(["Lima", "Oslo", "Quito", "Rome"])
        texts = [str(name) for name in random.choice(names, samples, p=chances)]
        rows.append(
            {"id": number, "question": f"Which city is number {number}?", "answers": [names[0]], "samples": texts}
        )
    return rows


def with_labels(rows):
    return [
        {
            "question": row["question"],
            "samples": row["samples"],
            "correct": [s in row["answers"] for s in row["samples"]],
        }
        for row in rows
    ]
