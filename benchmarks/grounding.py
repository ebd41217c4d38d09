"""Checking answers against passages: RAGTruth's human labels, changed XQuAD answers, and speed."""

import random
import time
from collections import defaultdict

import numpy as np
from changed import LANGUAGES, changed_answers, is_held_out, short_answers, xquad
from common import header, line, parser, read
from sklearn.metrics import f1_score, precision_score, recall_score, roc_auc_score

import howsure
from howsure.answers.asked import Asked
from howsure.answers.replies import Reply
from howsure.answers.tokens import sentences, tokens
from howsure.grounding import resolve_checker
from howsure.grounding.base import SUPPORTED_AT, Checker, Claim, Support
from howsure.grounding.excerpts import parts_that_fit
from howsure.grounding.networks import token_counter
from howsure.models.ledger import Ledger
from howsure.models.plans import carry_out
from howsure.similarity.nli import DEFAULT_NLI_MODEL, ENTAILMENT, load_nli

TASKS = ("qa", "summary", "data2txt")
LENGTH_BANDS = 5
CHUNK_TOKENS = 400


class NewWords(Checker):
    name = "a count of new words"

    def check(self, answers, passages):
        yield from ()
        known = set(tokens(" ".join(passages)))
        return [Support(-len(set(tokens(answer.text)) - known), []) for answer in answers]


class Shortness(Checker):
    name = "shortness"

    def check(self, answers, passages):
        yield from ()
        return [Support(-len(answer.text), []) for answer in answers]


class EveryChunk(Checker):
    """The usual way: each distinct sentence beside each chunk, and an answer as good as its weakest sentence."""

    name = "every sentence with every chunk"

    def check(self, answers, passages):
        yield from ()
        size_of = token_counter(DEFAULT_NLI_MODEL)
        chunks = [chunk for passage in passages for chunk in self._chunks(passage, size_of)]
        distinct = list(dict.fromkeys(sentence for answer in answers for sentence in sentences(answer.text)))
        chances = load_nli(DEFAULT_NLI_MODEL, None).chances([(chunk, each) for each in distinct for chunk in chunks])
        best = dict(zip(distinct, chances[:, ENTAILMENT].reshape(len(distinct), -1).max(axis=1), strict=True))
        return [Support(min(map(best.get, sentences(answer.text))), []) for answer in answers]

    def _chunks(self, passage, size_of):
        chunks, size = [""], 0
        for part in (part for each in sentences(passage) for part in parts_that_fit(each, size_of, CHUNK_TOKENS)):
            if size + size_of(part) > CHUNK_TOKENS:
                chunks.append("")
                size = 0
            chunks[-1] += f" {part}"
            size += size_of(part)
        return chunks


def supports(checker, answers, question, passage, model=None):
    asked = Asked(question)
    return carry_out(checker.check([Reply(answer, asked) for answer in answers], [passage]), model, Ledger())


class Scored:
    """One checker's results on labelled rows. An answer that claims nothing counts as supported."""

    def __init__(self, checker, rows, model=None):
        start = time.process_time()
        found = [supports(checker, row["samples"], row["question"], row["context"], model) for row in rows]
        self.seconds = time.process_time() - start
        self.name = checker.name
        self.answers = [
            (row, at, support)
            for row, each in zip(rows, found, strict=True)
            for at, support in enumerate(each)
            if row["correct"][at] is not None
        ]
        self.scores = np.array([1 if each.confidence is None else each.confidence for _, _, each in self.answers])
        self.right = np.array([row["correct"][at] for row, at, _ in self.answers])
        self.tasks = np.array([row.get("task", "qa") for row, _, _ in self.answers])

    def auroc(self, chosen=slice(None)):
        return roc_auc_score(self.right[chosen], self.scores[chosen])

    def interval(self):
        """95%, by resampling prompts."""
        by_prompt = defaultdict(list)
        for place, (row, _, _) in enumerate(self.answers):
            by_prompt[row["id"]].append(place)
        groups, rng = list(by_prompt.values()), random.Random(0)
        areas = [self.auroc(np.concatenate(rng.choices(groups, k=len(groups)))) for _ in range(300)]
        return "{:.2f} to {:.2f}".format(*np.quantile(areas, [0.025, 0.975]))

    def at_like_length(self):
        """The mean AUROC within each fifth of the answers, by length."""
        order = np.argsort([len(row["samples"][at]) for row, at, _ in self.answers], kind="stable")
        return float(np.mean([self.auroc(band) for band in np.array_split(order, LENGTH_BANDS)]))

    def sentences(self):
        """Each one's confidence, and whether no marked span touches it."""
        pairs = [
            (claim.confidence, not is_marked(claim, row["samples"][at], row["spans"][at]))
            for row, at, support in self.answers
            for claim in support.claims
        ]
        return map(np.array, zip(*pairs, strict=True))


def is_marked(claim: Claim, answer, spans):
    shift = len(answer) - len(answer.lstrip())
    return any(start < claim.end + shift and end > claim.start + shift for start, end, _ in spans)


def flagging(scores, right):
    """Precision, recall and F1 of flagging what is under a half, and the share of right ones that are flagged."""
    flagged = scores < SUPPORTED_AT
    return *(measure(~right, flagged) for measure in (precision_score, recall_score, f1_score)), flagged[right].mean()


def ragtruth(rows, recent, checkers, model):
    checked = [Scored(checker, rows, model) for checker in checkers]
    header("Checker", "Answers", "AUROC", "95% interval", *TASKS, "At like length", "Answers a CPU second")
    for each in [Scored(Shortness(), rows), Scored(NewWords(), rows), *checked]:
        by_task = (each.auroc(each.tasks == task) for task in TASKS)
        speed = f"{len(each.answers) / each.seconds:.1f}"
        line(each.name, len(each.answers), each.auroc(), each.interval(), *by_task, each.at_like_length(), speed)
    header("Checker", "Unit", "AUROC", "Precision", "Recall", "F1", "Right ones flagged")
    for each in checked:
        line(each.name, "answer", each.auroc(), *flagging(each.scores, each.right))
        scores, right = each.sentences()
        line(each.name, "sentence", roc_auc_score(right, scores), *flagging(scores, right))
    header("On the 2025 models' answers", "Answers", "AUROC", "95% interval", "At like length")
    for checker in [Shortness(), NewWords(), *checkers] if recent else []:
        each = Scored(checker, recent, model)
        line(each.name, len(each.answers), each.auroc(), each.interval(), each.at_like_length())


def flagged_shares(cases):
    flags = defaultdict(list)
    checker = resolve_checker("facts")
    for row, *group, answer in cases:
        [support] = supports(checker, [answer], row["question"], row["context"])
        flags[tuple(group)].append(support.confidence is not None and support.confidence < SUPPORTED_AT)
    return {group: f"{np.mean(each):.1%} of {len(each)}" for group, each in flags.items()}


def changed(data, held_out):
    rows = xquad(data, held_out)
    header("Flagged", *LANGUAGES)
    for cases in (changed_answers, short_answers):
        shares = [flagged_shares(cases(rows[language])) for language in LANGUAGES]
        for group in sorted(shares[0]):
            line(", ".join(group), *(each[group] for each in shares))


def long_passages(rows):
    """Twenty answers, beside their own passages and ever more of the others."""
    prose = [row for row in rows if row["task"] != "data2txt"]
    words = " ".join(row["context"] for row in prose).split(" ")
    answers = [row["samples"][0] for row in prose[:20]]
    header("Words of passage", "CPU seconds to read them and check 20 answers", "To check them again")
    for count in (12_500, 25_000, 50_000, 100_000):
        passage, seconds = " ".join(words[:count]), []
        for _ in range(2):
            start = time.process_time()
            supports(resolve_checker("facts"), answers, "", passage)
            seconds.append(time.process_time() - start)
        line(f"{len(passage.split(' ')):,}", *seconds)


def against_every_chunk(rows):
    supports(resolve_checker("nli"), ["It has been loaded by now, we hope."], "", "The network loads first.")
    header("With the default NLI model", "Answers", "AUROC", "CPU seconds")
    for checker in (resolve_checker("nli"), EveryChunk()):
        each = Scored(checker, rows)
        line(each.name, len(each.answers), each.auroc(), each.seconds)


def main():
    arguments = parser(__doc__)
    parts = ["ragtruth", "recent", "changed", "long", "chunks"]
    arguments.add_argument("--parts", nargs="+", choices=parts, default=parts[:-1])
    arguments.add_argument("--checkers", nargs="+", default=["facts"])
    arguments.add_argument("--model", help="the judge")
    arguments.add_argument("--every", type=int, default=1, help="take only every so many prompts")
    arguments.add_argument("--development", action="store_true", help="the half that it was developed on")
    args = arguments.parse_args()

    def half(name):
        rows = read(args.data / "grounded" / f"{name}.jsonl")
        return [row for row in rows if is_held_out(row["id"]) != args.development][:: args.every]

    if "ragtruth" in args.parts:
        recent = half("ragtruth_qa_2025_models") if "recent" in args.parts else []
        model = howsure.load_model(args.model) if args.model else None
        ragtruth(half("ragtruth"), recent, list(map(resolve_checker, args.checkers)), model)
    if "changed" in args.parts:
        changed(args.data, not args.development)
    if "long" in args.parts:
        long_passages(read(args.data / "grounded/ragtruth.jsonl"))
    if "chunks" in args.parts:
        against_every_chunk(half("ragtruth"))


if __name__ == "__main__":
    main()
