"""A list: the same items, and in the same order if the question asks for one."""

from collections import Counter
from typing import NamedTuple, cast

from howsure.answers.facts import Facts
from howsure.answers.kinds.base import SAME, Agreement, Answer
from howsure.answers.kinds.listing import Item, items_in
from howsure.answers.said import Said
from howsure.answers.tokens import tokens

# A list with one item changed is another answer, so the rest only order the near misses.
_WITH_A_DIFFERENCE = 0.44
_IN_ANOTHER_ORDER = 0.2
_ALL_MENTIONED = Agreement(0.8, settled=False)
_NOWHERE = -1
_OPENING = 2000


class Items(NamedTuple):
    items: tuple[Item, ...]
    said: Said


class ItemsKind:
    name = "list"

    def read(self, said: Said) -> Answer | None:
        items = () if said.cut_off and not said.statement else tuple(items_in(said))
        return Answer(self, ", ".join(item.text for item in items), Items(items, said)) if items else None

    def agreement(self, a: Answer, b: Answer) -> Agreement:
        ours, theirs = cast(Items, a.key), cast(Items, b.key)
        words_a, words_b = ([item.words for item in listed.items] for listed in (ours, theirs))
        if set(words_a) == set(words_b):
            return Agreement(_IN_ANOTHER_ORDER) if ours.said.asked.wants_order and words_a != words_b else SAME
        both_ways = (
            agreement_with_text(ours, theirs.said.facts, theirs.items),
            agreement_with_text(theirs, ours.said.facts, ours.items),
        )
        # A sentence may have been cut into items in the wrong places.
        return max(both_ways) if len(ours.items) == len(theirs.items) > 2 else min(both_ways)


def agreement_with_text(listed: Items, other: Facts, other_items: tuple[Item, ...] = ()) -> Agreement:
    """Whether the other text has every item. It has `other_items` if it is a list too."""
    places = _places(listed, other)
    found = [_place(item, listed.said.facts, places, other_items) for item in listed.items]
    present = [place for place in found if place is not None]
    if len(present) < len(found):
        return Agreement(_WITH_A_DIFFERENCE * (len(present) / len(found)) ** 0.5, settled=False)
    if listed.said.asked.wants_order and present != sorted(present):
        return Agreement(_IN_ANOTHER_ORDER, settled=False)
    return _ALL_MENTIONED


def _places(listed: Items, text: Facts) -> dict[str, int]:
    """Where the text first has each word."""
    places: dict[str, int] = {}
    for place, term in enumerate(text.terms):
        if not (term.is_negated and term.specific):
            places.setdefault(term.word, place)
    for short, words in text.initials.items():
        places[short] = max((places.get(word, _NOWHERE) for word in words), default=_NOWHERE)
    # A word of several items, as "Age" may be, shows the place of none.
    uses = Counter(word for item in listed.items for word in item.words)
    ambiguous = {word: _NOWHERE for word in places if uses[word] > 1}
    unread = {word: _NOWHERE for word in tokens(text.text[:_OPENING]) if word in text.language.words["function_words"]}
    return unread | places | ambiguous


def _place(item: Item, facts: Facts, places: dict[str, int], other_items: tuple[Item, ...]) -> int | None:
    for short, words in facts.initials.items():
        if short in places and words <= item.words:
            return places[short]
    shared = item.words & places.keys()
    if not shared:
        return None
    is_present = len(shared) * 2 > len(item.words) or any(other.words <= item.words for other in other_items)
    if not is_present and len(shared) * 2 == len(item.words):
        # Half is enough for "signed contract" and "contract", but not for "Apple Pay" and "Google Pay".
        has_rival = any(other.words & shared and other.words - facts.stems for other in other_items)
        is_present = not has_rival and (not item.text.istitle() or facts.asked.wants_order)
    return max(map(places.__getitem__, shared)) if is_present else None


ITEMS = ItemsKind()
