"""Replies that say the same or differ in one fact, and refusals: how often the verdict is right."""

import argparse
from collections import defaultdict
from pathlib import Path

from common import header, line, read

import howsure

SAME_FROM = 0.5


def confidences(case, similarity):
    """Of the first sample beside its paraphrase, and beside the reply with a changed fact."""
    first, *others = case["samples"]
    options = {"question": case["question"], "choices": case.get("choices"), "similarity": similarity}
    return [howsure.score([first, other], **options).confidence for other in others]


def report_pairs(name, cases, args):
    by_kind = defaultdict(list)
    for case in cases:
        same, changed = confidences(case, args.similarity)
        outcome = (same >= SAME_FROM > changed, changed >= SAME_FROM, same > changed)
        by_kind[case["kind"]].append(outcome)
        if args.misses and not outcome[0]:
            print(f"{case['id']}: {same:.2f} for the paraphrase, {changed:.2f} for the changed fact")
    header(name, "Cases", "Both verdicts right", "False same", "Paraphrase ranked first")
    everything = [outcome for outcomes in by_kind.values() for outcome in outcomes]
    for kind, outcomes in (*(by_kind.items() if args.kinds else ()), ("All", everything)):
        line(kind, len(outcomes), *(sum(column) / len(outcomes) for column in zip(*outcomes, strict=True)))


def report_refusals(name, cases, args):
    abstained = defaultdict(list)
    for case in cases:
        result = howsure.score([case["reply"]] * 2, question=case["question"])
        abstained[case["declines"]].append(result.abstained)
        if args.misses and result.abstained != case["declines"]:
            print(f"{case['id']}: {'lost' if result.abstained else 'missed'}")
    header(name, "Refusals caught", "Answers lost")
    line("All", *(f"{sum(abstained[declines])} of {len(abstained[declines])}" for declines in (True, False)))


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("files", nargs="+", type=Path, help="such as tests/answers/cases/everyday.jsonl")
    arguments.add_argument("--similarity", default="answer")
    arguments.add_argument("--kinds", action="store_true", help="a line for each kind")
    arguments.add_argument("--misses", action="store_true", help="list the cases that went wrong")
    args = arguments.parse_args()
    for path in args.files:
        cases = read(path)
        (report_refusals if "declines" in cases[0] else report_pairs)(path.stem, cases, args)


if __name__ == "__main__":
    main()
