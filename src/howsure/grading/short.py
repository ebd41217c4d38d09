"""Is a short gold answer in a reply? The thresholds were chosen on human-graded answers."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from rapidfuzz.distance import Indel

from howsure.answers.asked import Asked
from howsure.answers.languages import Language
from howsure.answers.terms import terms
from howsure.answers.tokens import plain, tokens

_ASIDE = re.compile(r"\([^()]*\)")
_FOOTNOTE = re.compile(r"(?<=[a-z]{4})\d+(?=\.)|\[\d+\]")
_TWO_WORD_NAME = re.compile(r"([A-Z]\w+) ([A-Z]\w+)")
_BRITISH = re.compile(r"(?<=[a-z]{3})is(?=e[sd]?\b|ing\b|ation)")
_ENDINGS = frozenset("n an ian ish es e s y d r er ed al ic ly ing ion ern".split())
_MANY_ALIASES = 7
_SAME_SPELLING = 0.9


def holds_an_alias(reply: str, aliases: Sequence[str], asked: Asked) -> bool:
    language = asked.language_of(reply)
    said = _words(reply, language)
    # In an alias written all in capitals, they mark no names.
    aliases = [alias.capitalize() if alias.isupper() and " " in alias else alias for alias in aliases]
    texts = [_ASIDE.sub(" ", plain(alias)).strip() or alias for alias in aliases]
    golds = {text: _words(text, language) for text in texts}
    # An alias that only repeats the question is in every reply that does.
    telling = {text: gold for text, gold in golds.items() if not (gold and asked.terms.issuperset(gold))}
    for text, gold in (golds if asked.labels or not telling else telling).items():
        if not gold:
            found = _holds_verbatim(reply, text)
        elif len(golds) > _MANY_ALIASES:
            # A long list spells out the variants itself, with loose ones that would match in part by chance.
            found = set(gold) <= set(said)
        else:
            found = _holds_most(reply, said, gold, text, asked)
        if found:
            return True
    return False


def _words(text: str, language: Language) -> list[str]:
    return list(dict.fromkeys(term.text for term in terms(_BRITISH.sub("iz", _FOOTNOTE.sub("", text)), language)))


def _holds_verbatim(reply: str, alias: str) -> bool:
    wanted = tokens(alias)
    return f" {' '.join(wanted)} " in f" {' '.join(tokens(reply))} " if wanted else alias == reply


def _holds_most(reply: str, said: list[str], gold: list[str], alias: str, asked: Asked) -> bool:
    # "Lake" is no part of the answer to "Which lake ...?".
    gold = [word for word in gold if word not in asked.terms] or gold
    found = [word for word in gold if _is_among(word, said)]
    new = [word for word in said if word not in asked.terms]
    if found == gold or (found and new and all(_is_among(word, gold) for word in new)):
        return True
    another_number = _has_other_number(gold, found) and _has_other_number(new, gold)
    right_year = any(len(word) == 4 and word.isdigit() for word in found)
    if (another_number and not right_year) or _is_a_namesake(reply, alias):
        return False
    spaced_otherwise = "".join(gold) in said or any(a + b in gold for a, b in pairwise(said))
    # People are known by their surname, and dates by their year.
    by_surname = len(gold) == 3 and alias.istitle() and gold[-1] in found and asked.text.lower().startswith("who")
    by_year = right_year and not _has_other_number(new, gold)
    return spaced_otherwise or by_surname or by_year or len(found) >= len(gold) / 2


def _is_a_namesake(reply: str, alias: str) -> bool:
    """South Korea shares half of North Korea's name, and Henry VII half of Henry VIII's."""
    if not (name := _TWO_WORD_NAME.fullmatch(alias.removeprefix("the ").removeprefix("The "))):
        return False
    first, last = map(re.escape, name.groups())
    others = re.findall(rf"\b(?!The\b)([A-Z]\w+) {last}\b|\b{first} ([A-Z]\w+)", reply)
    return any(a[:1] != name[1][0] if a else True for a, _ in others)


def _has_other_number(words: Collection[str], known: Collection[str]) -> bool:
    return any(word[-1].isdigit() and word not in known for word in words)


def _is_among(word: str, others: Collection[str]) -> bool:
    if word in others:
        return True
    return (
        word.isalpha() and len(word) > 3 and any(_spelled_alike(word, o) for o in others if o.isalpha() and len(o) > 3)
    )


def _spelled_alike(a: str, b: str) -> bool:
    # A longer form counts only where the difference is an ending: Asian holds Asia, but Nigeria is not Niger.
    ending = max(a, b, key=len).removeprefix(min(a, b, key=len))
    return (
        ending in _ENDINGS or a.rstrip("eiy") == b.rstrip("eiy") or Indel.normalized_similarity(a, b) >= _SAME_SPELLING
    )
