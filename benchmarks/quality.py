"""How well confidence tells right samples from wrong ones: AUROC over every labelled sample, 12 a question."""

import numpy as np
from common import MODERN_SUITE, OTHER_SETS, QUALITY_SUITE, header, line, parser, recorded
from sklearn.metrics import roc_auc_score

import howsure
from howsure.answers.tokens import tokens
from howsure.similarity.lexical import jaccard


def plain_jaccard(row):
    """Mean Jaccard with none of howsure's care for refusals or reasoning blocks."""
    matrix = jaccard([set(tokens(text)) for text in row["samples"]])
    return ((matrix.sum(axis=1) - matrix.diagonal()) / max(len(matrix) - 1, 1)).round(12)


def auroc(rows, confidences):
    pairs = [
        (label, confidence or 0)
        for row, scores in zip(rows, confidences, strict=True)
        for label, confidence in zip(row["correct"], scores, strict=True)
        if label is not None
    ]
    return float(roc_auc_score(*zip(*pairs, strict=True)))


def main():
    args = parser(__doc__).parse_args()
    similarities = ("exact", "rougeL", "answer")
    suites = {"Quality suite": QUALITY_SUITE, "Modern suite": MODERN_SUITE, "Further sets": OTHER_SETS}
    for title, names in suites.items():
        header(title, "Plain Jaccard", *similarities)
        table = []
        for name in names:
            rows = recorded(args.data, name)
            scored = ([r.confidences for r in howsure.score_many(rows, similarity=s)] for s in similarities)
            table.append([auroc(rows, confidences) for confidences in (map(plain_jaccard, rows), *scored)])
            line(name, *table[-1])
        line("**Mean**", *np.mean(table, axis=0))


if __name__ == "__main__":
    main()
