"""Find the items of a list, in bullets or in a sentence."""

import re
from typing import NamedTuple

from howsure.answers.languages import fold
from howsure.answers.said import DECORATION, Said, unmarked
from howsure.answers.terms import Term, terms, terms_of_phrase
from howsure.answers.tokens import tokens
from howsure.answers.values.records import Amount

_ARROW = re.compile(r" ?(?:→|->|>|⇒) ?")
_COMMA = re.compile(r"[,;、،] ?")
_GLOSS = re.compile(r":| - | ?\(|—|, ")
_ASIDE = re.compile(r" ?\([^()]*\)")
_LONGEST_ITEM = 5
_LONGEST_PAIR = 50
_LONGEST_SENTENCE = 2000
_MOST_ITEMS = 200


class Item(NamedTuple):
    text: str
    words: frozenset[str]


def items_in(said: Said) -> list[Item]:
    """Nothing, unless the list is the answer."""
    asked = said.asked
    if asked.wants_verdict or asked.wants_one or asked.wants_time or (asked.wants_essay and not asked.wants_order):
        return []
    items = _bulleted(said) if "\n- " in said.whole else _in_a_sentence(said)
    return [] if len(items) < 2 or _repeats_the_question(items, said) else items


def _repeats_the_question(items: list[Item], said: Said) -> bool:
    """The question's own list may be said again on the way to the answer."""
    known = said.asked.terms
    repeated = sum(item.words <= known for item in items)
    return repeated * 2 >= len(items) and not said.asked.wants_order and not said.facts.weights.keys() <= known


def _items(texts: list[str], said: Said) -> list[Item]:
    """Nothing if any of the texts is too long for an item, or denies something."""
    found = [(text, terms_of_phrase(text, said.language) or _as_terms(text)) for text in texts[:_MOST_ITEMS]]
    if not found or not all(0 < len(each) <= _longest_item(said) for _, each in found):
        return []
    if any(term.is_negated for _, each in found for term in each):
        return []
    words = [frozenset(term.word for term in each) for _, each in found]
    # Words that all the items have, as "Vitamin" in a list of vitamins, tell none from another.
    common = frozenset.intersection(*words)
    return [
        Item(text.strip(DECORATION), own - common - said.asked.terms or own - common or own)
        for (text, _), own in zip(found, words, strict=True)
    ]


def _longest_item(said: Said) -> int:
    return 2 * _LONGEST_ITEM if said.language.is_unspaced else _LONGEST_ITEM


def _as_terms(text: str) -> list[Term]:
    """An item may be a word that elsewhere says nothing, as "name" is."""
    return [Term(word, specific=False, stem=word, word=word, is_name=False) for word in tokens(text)[-1:]]


def _bulleted(said: Said) -> list[Item]:
    """Lines that give terms or steps, with their figures, are prose."""
    facts = said.facts
    measured = [stated for stated in facts.values if not isinstance(stated.value, Amount) or stated.value.unit]
    if said.is_working or any(
        facts.sentences[each.sentence].startswith("- ") for each in measured if not each.is_aside
    ):
        return []
    items = _items([_GLOSS.split(line[2:])[0] for line in said.whole.splitlines() if line.startswith("- ")], said)
    are_sentences = any(len(item.text.split()) > _LONGEST_ITEM for item in items)
    return [] if are_sentences and not said.asked.wants_order else items


def _in_a_sentence(said: Said) -> list[Item]:
    if not (_COMMA.search(said.whole) or _ARROW.search(said.whole)):
        return _bare_pair(said)
    facts = said.facts
    if not facts.sentences or any(stated.sentence == facts.lead and not stated.is_aside for stated in facts.values):
        return []
    pieces = _pieces(_ASIDE.sub("", unmarked(facts.sentences[facts.lead][:_LONGEST_SENTENCE])).rpartition(":")[2], said)
    middle = _items(pieces[1:-1], said)
    if not middle or any(_is_a_clause(piece, said) for piece in pieces[1:-1]):
        return []
    by_name = all(item.text.removeprefix("the ")[:1].isupper() for item in middle)
    first, last = _tail(pieces[0], said, by_name=by_name), _head(pieces[-1], said, by_name=by_name)
    # A sentence that names something else first, or goes on at length, lists only details.
    before, after = _new_terms(pieces[0].strip().removesuffix(first), said), _new_terms(pieces[-1], said)
    if any(term.is_name for term in before) or len(before) > _longest_item(said) or len(after) > 2 * _LONGEST_ITEM:
        return []
    return _items([first, *pieces[1:-1], last], said)


def _new_terms(text: str, said: Said) -> list[Term]:
    return [term for term in terms(text, said.language) if term.word not in said.asked.terms]


def _pieces(sentence: str, said: Said) -> list[str]:
    """What lies between the arrows, or between the commas and the last "and"."""
    lists = said.language.anywhere
    if said.asked.wants_order:
        sentence = lists["sequence"].sub("", sentence)
    if len(chain := [link for link in _ARROW.split(sentence) if link.strip()]) > 2:
        return chain
    *pieces, last = _COMMA.split(sentence)
    joint = lists["and"].search(fold(last)) or lists["or"].search(fold(last))
    pieces += [last[: joint.start()], last[joint.end() :]] if joint else [last]
    pieces = [piece for piece in pieces if piece.strip()]
    # Without "and", only a bare run is a list, and not where it may be an address.
    is_bare_run = all(len(piece.split()) <= 3 and not _is_a_clause(piece, said) for piece in pieces)
    is_place = said.asked.text.lower().startswith("where")
    return pieces if joint or "、" in sentence or (is_bare_run and not is_place) else []


def _bare_pair(said: Said) -> list[Item]:
    text = said.bare
    # To "who?" or "where?", a second name is more often extra detail.
    if said.asked.asking.lower().startswith(("who ", "where ")) and not said.asked.wants_several:
        return []
    joint = len(text) < _LONGEST_PAIR and not said.facts.values and said.language.anywhere["and"].search(fold(text))
    pieces = [text[: joint.start()], text[joint.end() :]] if joint else []
    return _items(pieces, said) if all(0 < len(piece.split()) <= 2 for piece in pieces) else []


def _is_a_clause(piece: str, said: Said) -> bool:
    """As "blended with tahini" is, and "the United Kingdom" and "date of birth" are not."""
    lists, words = said.language.words, piece.split()
    inner = {word for word in words if word.islower()} - lists["determiners"] - lists["date_joiners"]
    return len(words) > 1 and not (inner.isdisjoint(lists["function_words"]) and inner.isdisjoint(lists["breaks"]))


def _tail(piece: str, said: Said, *, by_name: bool) -> str:
    """The item with which the opening of the sentence ends."""
    if said.language.is_unspaced:
        return re.split(said.language.pattern("list_openers"), piece.strip())[-1]
    *earlier, last = piece.split()
    kept = [last]
    for word in reversed(earlier):
        ends_name = by_name and last[0].isupper() and not word[0].isupper()
        if ends_name or _frames(word, said) or (len(kept) == 2 and not by_name):
            break
        kept.insert(0, word)
    return " ".join(kept)


def _head(piece: str, said: Said, *, by_name: bool) -> str:
    """The item with which the rest of the sentence begins."""
    if said.language.is_unspaced:
        return next(filter(None, re.split(said.language.pattern("list_closers"), piece.strip())), "")
    kept: list[str] = []
    for word in piece.split():
        if kept and (_frames(word, said) or (by_name and kept[0][0].isupper() and not word[0].isupper())):
            break
        if not _frames(word, said):
            kept.append(word)
    return " ".join(kept)


def _frames(word: str, said: Said) -> bool:
    """Whether it is a function word, or one of the question's."""
    found = terms_of_phrase(word, said.language)
    return not found or (found[0].word in said.asked.terms and not said.asked.wants_order and word[0].islower())
