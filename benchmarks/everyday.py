"""Replies that say the same or differ in one fact, and refusals: how often the verdict is right."""

import argparse
from collections import defaultdict
from pathlib import Path

from common import header, line, read

import howsure

SAME_FROM = 0.5


def confidences(cases, args):
    """For each case: of the first sample beside its paraphrase, and beside the reply with a changed fact."""
    pairs = [
        {"question": case["question"], "choices": case.get("choices"), "samples": [case["samples"][0], other]}
        for case in cases
        for other in case["samples"][1:]
    ]
    results = howsure.score_many(pairs, similarity=args.similarity, judge=args.judge, store=args.store)
    found = [result.confidence for result in results]
    return zip(found[::2], found[1::2], strict=True)


def report_pairs(name, cases, args):
    by_kind = defaultdict(list)
    for case, (same, changed) in zip(cases, confidences(cases, args), strict=True):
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
    arguments.add_argument("--similarity")
    arguments.add_argument("--judge", help="the model for the judge similarity")
    arguments.add_argument("--store", help="a file that keeps the judge's verdicts")
    arguments.add_argument("--kinds", action="store_true", help="a line for each kind")
    arguments.add_argument("--misses", action="store_true", help="list the cases that went wrong")
    args = arguments.parse_args()
    for path in args.files:
        cases = read(path)
        (report_refusals if "declines" in cases[0] else report_pairs)(path.stem, cases, args)


if __name__ == "__main__":
    main()
