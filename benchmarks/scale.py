"""Whole processes: start-up beside UQLM's, and `howsure score` and `fit` on large files."""

import sys
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from common import HOWSURE, header, line, measure_process, parser, recorded, write


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--uqlm", required=True, help="a Python that has uqlm")
    args = arguments.parse_args()
    header("Start-up", "Seconds, median of 5")
    for name, command in {
        "import howsure": [sys.executable, "-c", "import howsure"],
        "howsure --help": [*HOWSURE, "--help"],
        "import uqlm": [args.uqlm, "-c", "from uqlm import BlackBoxUQ"],
    }.items():
        line(f"`{name}`", median(measure_process(command)[0] for _ in range(5)))
    header("Rows of 12 short samples", "Command", "Seconds", "Peak MB")
    rows = recorded(args.data, "triviaqa_llama2_7b_chat") + recorded(args.data, "triviaqa_llama_13b")
    with TemporaryDirectory() as folder:
        source, output = Path(folder, "in.jsonl"), Path(folder, "out.json")
        for count in (10_000, 100_000):
            write(source, islice(cycle(rows), count))
            for command in ("score", "fit"):
                seconds, megabytes = measure_process(
                    [*HOWSURE, command, source, "-o", output.with_stem(f"{command}-{count}")]
                )
                line(f"{count:,}", f"`{command}`", f"{seconds:.1f}", round(megabytes))


if __name__ == "__main__":
    main()
