"""The default grader against human labels. It was developed on one half of the questions; this is the other."""

import zlib

import numpy as np
from common import header, line, parser, read

from howsure.pipeline.labels import labelled_rows


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--development", action="store_true", help="use the other half")
    args = arguments.parse_args()
    header("Set", "Answers", "Agreement with people", "Passed wrongly", "Failed wrongly")
    for name in ("evouna_nq", "evouna_triviaqa", "nq301", "mmlu_pro_freeform_judged"):
        rows = [
            row | {"samples": [row["candidate"]]}
            for row in read(args.data / "graded" / f"{name}.jsonl")
            if zlib.crc32(row["question"].lower().rstrip("? ").encode()) % 2 != args.development
        ]
        ours = np.array([item.labels[0] for item in labelled_rows(rows, {"grader": "auto"})])
        people = np.array([row["correct"] for row in rows])
        line(name, len(rows), (ours == people).mean(), (ours > people).mean(), (ours < people).mean())


if __name__ == "__main__":
    main()
