"""A list: the same items, and in the same order if the question asks for one."""

import re
from collections import Counter
from typing import NamedTuple, cast

from howsure.answers.facts import Facts
from howsure.answers.kinds.base import SAME, Agreement, Answer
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
_MOST_ITEMS = 200
_NOWHERE = -1
# A list with one item changed is another answer, so the rest only order the near misses.
_WITH_A_DIFFERENCE = 0.4


class Item(NamedTuple):
    text: str
    words: frozenset[str]


class Items(NamedTuple):
    items: tuple[Item, ...]
    facts: Facts


class ItemsKind:
    name = "list"

    def read(self, said: Said) -> Answer | None:
        text = said.whole
        if said.cut_off and not said.statement:
            return None
        if said.asked.wants_verdict or said.asked.wants_one or not ("\n- " in text or "→" in text or ">" in text or " " in text or "、" in text or "," in text):
            return None
        items = _bulleted(said) if "\n- " in text else _in_a_sentence(said)
        repeated = sum(item.words <= said.asked.terms for item in items)
        # It may be the question's own list, said again on the way to the answer.
        if len(items) < 2 or (repeated and not said.asked.wants_order and len(said.facts.weights) > len(items) - repeated and repeated * 2 >= len(items) and not said.facts.weights.keys() <= said.asked.terms):
            return None
        return Answer(self, ", ".join(item.text for item in items), Items(tuple(items), said.facts))

    def agreement(self, a: Answer, b: Answer) -> Agreement:
        ours, theirs = cast(Items, a.key), cast(Items, b.key)
        words_a, words_b = ([item.words for item in listed.items] for listed in (ours, theirs))
        if set(words_a) == set(words_b):
            return SAME if words_a == words_b or not ours.facts.asked.wants_order else Agreement(_WITH_A_DIFFERENCE / 2)
        both_ways = agreement_with_text(ours, theirs.facts, theirs.items), agreement_with_text(theirs, ours.facts, ours.items)
        # A sentence may have been cut into items in the wrong places.
        return max(both_ways) if len(ours.items) == len(theirs.items) > 2 else min(both_ways)


def agreement_with_text(listed: Items, other: Facts, other_items: tuple[Item, ...] = ()) -> Agreement:
    """Whether the other text has every item."""
    places: dict[str, int] = {}
    for place, term in enumerate(other.terms):
        if not (term.is_negated and term.specific):
            places.setdefault(term.word, place)
    places |= {short: max(places.get(word, 0) for word in words) for short, words in other.initials.items() if words}
    places = dict.fromkeys(tokens(other.text[:2000]), _NOWHERE) | places
    uses = Counter(word for item in listed.items for word in item.words)
    # A word of several items, as "Age" may be, shows the place of none.
    places |= {word: _NOWHERE for word in places if uses[word] > 1}
    found = [_place(item, listed.facts, places, other_items) for item in listed.items]
    present = [place for place in found if place is not None]
    if len(present) < len(found):
        return Agreement(_WITH_A_DIFFERENCE * len(present) / len(found), settled=False)
    if listed.facts.asked.wants_order and present != sorted(present):
        return Agreement(_WITH_A_DIFFERENCE / 2, settled=bool(other_items))
    return SAME if other_items else Agreement(0.8, settled=False)


def _place(item: Item, facts: Facts, places: dict[str, int], other_items: tuple[Item, ...]) -> int | None:
    short = next((short for short, words in facts.initials.items() if item.words >= words and short in places), None)
    if short:
        return places[short]
    shared = item.words & places.keys()
    # People are known by their surname.
    is_surname = item.text.istitle() and not other_items and facts.asked.wants_order and len(shared) == 1
    holds_an_item = any(other.words <= item.words for other in other_items)
    # In "Apple Pay" and "Google Pay", half is not enough. In "signed contract" and "contract", it is.
    is_present = len(shared) * 2 > len(item.words) or holds_an_item or is_surname
    is_present = is_present or (len(shared) * 2 == len(item.words) and not any(other.words & shared and other.words - facts.stems for other in other_items) and not item.text.istitle())
    return max(map(places.__getitem__, shared)) if shared and is_present else None


def _items(texts: list[str], said: Said) -> list[Item]:
    found = [(text.strip(DECORATION), terms_of_phrase(text, said.language) or _as_terms(text)) for text in texts[:_MOST_ITEMS]]
    longest = _LONGEST_ITEM * (2 if said.language.is_unspaced else 1)
    if not all(0 < len(each) <= longest and not any(term.is_negated for term in each) for _, each in found):
        return []
    # Words that all the items have, as "Vitamin" in a list of vitamins, tell none from another.
    common = frozenset.intersection(*(frozenset(term.word for term in each) for _, each in found)) if found else frozenset()
    return [Item(text, _own_words(each, common, said)) for text, each in found]


def _as_terms(text: str) -> list[Term]:
    """An item may be a word that elsewhere says nothing, as "name" is."""
    return [Term(word, False, word, word, False) for word in tokens(text)[-1:]]


def _own_words(found: list[Term], common: frozenset[str], said: Said) -> frozenset[str]:
    words = frozenset(term.word for term in found)
    return words - common - said.asked.terms or words - common or words


def _bulleted(said: Said) -> list[Item]:
    """Lines that give terms or steps, with their figures, are prose."""
    lines = [line[2:] for line in said.whole.splitlines() if line.startswith("- ")]
    measured = [stated for stated in said.facts.values if not isinstance(stated.value, Amount) or stated.value.unit]
    if any(said.facts.sentences[stated.sentence].startswith("- ") and not stated.is_aside for stated in measured):
        return []
    if said.is_working or (said.asked.wants_essay and not said.asked.wants_order):
        return []
    items = _items([_GLOSS.split(line)[0] for line in lines], said)
    return [] if any(len(item.text.split()) > _LONGEST_ITEM for item in items) and not said.asked.wants_order else items


def _in_a_sentence(said: Said) -> list[Item]:
    language = said.language
    if said.asked.wants_essay and not said.asked.wants_order:
        return []
    sentence = said.whole if said.statement else said.sentences[min(said.facts.lead, len(said.sentences) - 1)]
    if not (_COMMA.search(sentence) or _ARROW.search(sentence)):
        return _bare_pair(said)
    if any(stated.sentence == said.facts.lead and not stated.is_aside for stated in said.facts.values):
        return []
    sentence = _ASIDE.sub("", unmarked(sentence)).rpartition(":")[2]
    if said.asked.wants_order:
        sentence = language.anywhere["sequence"].sub("", sentence)
    pieces = _ARROW.split(sentence)
    is_chain = len(pieces) > 2
    if not is_chain:
        *pieces, last = _COMMA.split(sentence)
        joint = language.anywhere["and"].search(fold(last)) or language.anywhere["or"].search(fold(last))
        pieces += [last[: joint.start()], last[joint.end() :]] if joint else [last]
        pieces = [piece for piece in pieces if piece.strip()]
        # Without "and", only a bare run of three is a list: "Paris, France, is large" is not.
        if len(pieces) < 3 or not (joint or "、" in sentence or _is_bare_run(pieces, said)):
            return []
    middle = _items(pieces[1:-1], said)
    if not middle or any(_opens_a_clause(piece, said) for piece in pieces[1:-1]):
        return []
    by_name = all(item.text.removeprefix("the ")[:1].isupper() for item in middle)
    items = _items([_tail(pieces[0], said, by_name=by_name), *pieces[1:-1], _head(pieces[-1], said, by_name=by_name)], said)
    # A sentence that names something else first has its answer there, and lists only details.
    opening = [term for term in terms(pieces[0], language) if term.word not in said.asked.terms]
    framing = [term for term in opening if items and term.word not in items[0].words]
    if len([term for term in terms(pieces[-1], language) if term.word not in said.asked.terms]) > 2 * _LONGEST_ITEM:
        return []
    return [] if any(term.is_name for term in framing) or len(framing) > _LONGEST_ITEM * (1 + language.is_unspaced) else items


def _bare_pair(said: Said) -> list[Item]:
    joint = len(said.bare) < 50 and not said.facts.values and said.language.anywhere["and"].search(fold(said.bare))
    pieces = [said.bare[: joint.start()], said.bare[joint.end() :]] if joint else []
    return _items(pieces, said) if all(0 < len(piece.split()) <= 2 for piece in pieces) else []


def _is_bare_run(pieces: list[str], said: Said) -> bool:
    is_place = said.asked.text.lower().startswith("where")
    return not is_place and all(len(piece.split()) <= 3 and not _opens_a_clause(piece, said) for piece in pieces)


def _opens_a_clause(piece: str, said: Said) -> bool:
    words, lists = [word for word in piece.split() if not word[0].isupper()], said.language.words
    inner = [word for word in words if word not in lists["determiners"]] if len(piece.split()) > 1 else []
    return any(word in lists["breaks"] or (word in lists["function_words"] and word not in lists["date_joiners"]) for word in inner)


def _tail(piece: str, said: Said, *, by_name: bool) -> str:
    """The item with which the opening of the sentence ends."""
    if said.language.is_unspaced:
        return re.split(said.language.pattern("list_openers"), piece)[-1]
    words = piece.split()
    kept = words[-1:]
    for at in range(len(words) - 2, -1, -1):
        if _frames(words[at], said) or (by_name and kept[-1][0].isupper() and not words[at][0].isupper()) or len(kept) == 2 and not by_name:
            break
        kept.insert(0, words[at])
    return " ".join(kept)


def _head(piece: str, said: Said, *, by_name: bool) -> str:
    """The item with which the rest of the sentence begins."""
    if said.language.is_unspaced:
        return next(filter(None, re.split(said.language.pattern("list_closers"), piece.strip())), "")
    kept: list[str] = []
    for word in piece.split():
        if kept and (_frames(word, said) or (by_name and kept[0][0].isupper() and not word[0].isupper())):
            break
        if kept or not _frames(word, said):
            kept.append(word)
    return " ".join(kept)


def _frames(word: str, said: Said) -> bool:
    found = terms_of_phrase(word, said.language)
    return not found or (found[0].word in said.asked.terms and not said.asked.wants_order and word[0].islower())


ITEMS = ItemsKind()
