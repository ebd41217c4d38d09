"""Answers made from XQuAD, with and without one number, date or name changed."""

import random
import re
import zlib
from collections import defaultdict

from common import read

LANGUAGES = ("en", "de", "es", "zh")
SENTENCE = re.compile(r".+?(?:(?<=[\w)\"]{3})[.!?](?= [A-ZÄÖÜÁÉ])|[。！？]|$)", re.DOTALL)
NUMBER = re.compile(r"\d+")
ENGLISH_NAME = re.compile(r"[A-Z][a-z]+(?: [A-Z][a-z]+){0,3}")
ENGLISH_DATE = re.compile(r"\b(?:1\d{3}|20\d\d)\b")


def is_held_out(key):
    return zlib.crc32(key.encode()) % 2 == 1


def xquad(data, held_out):
    """The rows of each language, for half of the passages. The English answer shows what kind each one is."""
    english = {row["id"]: row | {"lang": "en"} for row in read(data / "questions/xquad_en.jsonl")}
    found = defaultdict(list)
    for row in [*english.values(), *read(data / "questions/xquad_de_es_zh.jsonl")]:
        original = english.get(row["id"].partition("-")[0])
        if original and is_held_out(original["context"]) == held_out:
            found[row["lang"]].append(row | {"gold": row["answers"][0], "kind": kind_of(original["answers"][0])})
    return found


def kind_of(answer):
    if NUMBER.search(answer):
        return "date" if ENGLISH_DATE.search(answer) else "number"
    return "name" if ENGLISH_NAME.fullmatch(answer) else "other"


def other_number(gold, rng):
    """Its last number, a little higher."""
    last = list(NUMBER.finditer(gold))[-1]
    return f"{gold[: last.start()]}{int(last[0]) + rng.randint(1, 9):0{len(last[0])}}{gold[last.end() :]}"


def other_answer(row, rows, rng, *, same_passage):
    """The answer to another question, of the same kind."""
    others = [
        other["gold"]
        for other in rows
        if other["kind"] == row["kind"] and (other["context"] == row["context"]) == same_passage
    ]
    others = [gold for gold in others if gold not in row["gold"] and row["gold"] not in gold]
    return rng.choice(others) if others else None


def changed_answers(rows):
    """(row, form, change, answer). A sentence is the passage's own, the one that holds the gold answer."""
    rng = random.Random(0)
    for row in rows:
        gold = row["gold"]
        sentence = next((each.strip() for each in SENTENCE.findall(row["context"]) if gold in each), None)
        is_numeric = row["kind"] in ("number", "date")
        if row["kind"] == "other" or not sentence or (is_numeric and not NUMBER.search(gold)):
            continue
        versions = {
            "none": gold,
            "new": other_number(gold, rng) if is_numeric else other_answer(row, rows, rng, same_passage=False),
            "moved": other_answer(row, rows, rng, same_passage=True),
        }
        for change, text in versions.items():
            if text:
                yield row, "sentence", change, sentence.replace(gold, text, 1)
                yield row, "bare", change, text


def short_answers(rows):
    """(row, whose, answer), for questions of every kind."""
    rng = random.Random(0)
    for row in rows:
        yield row, "gold", row["gold"]
        for whose, same_passage in (("another passage's", False), ("the same passage's", True)):
            if answer := other_answer(row, rows, rng, same_passage=same_passage):
                yield row, whose, answer
