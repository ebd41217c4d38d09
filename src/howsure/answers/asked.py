"""What a question says about its answer: the options it offers, and the kind of thing it asks for."""

import re
from string import ascii_uppercase

from howsure.answers.syntax.field_rules import FieldRules
from howsure.answers.terms import terms
from howsure.answers.tokens import plain, sentences
from howsure.answers.values import NUMBER, canonical_number, without_latex
from howsure.core.lazy import cached

LABELLED_OPTION = re.compile(r"(?:^|(?<=\s))\(?([A-Za-z])[.):]\s+")

_QUANTITY = re.compile(
    r"\bhow (?:many|much|old|long|far|tall|high|fast|big|large|heavy|deep|wide)\b"
    r"|\b(?:what|which)(?: \w+)? (?:year|number|percent|percentage|fraction|age)\b"
    r"|\b(?:what(?:'s| is| was| will be| are)?|find) (?:the|his|her|their|its|\w+'s) (?:\w+ ){0,2}?"
    r"(?:total|sum|product|average|number|value|cost|price|area|probability|percentage|remainder|root)\b"
    r"|\b(?:calculate|compute|solve)\b|\d ?[+*×÷^] ?\d|\d (?:[-/x]|plus|minus|times|divided by) \d|多少",
    re.IGNORECASE,
)
_AUXILIARY = re.compile(
    r"(?:^|[,:] )(?:is|are|was|were|do|does|did|has|have|had|can|could|will|would|should)\b(?! you\b)",
    re.IGNORECASE,
)
_OPEN = re.compile(r"\b(?:who|whom|what|which|where|when|why|how)\b", re.IGNORECASE)
_VERDICT = re.compile(r"\b(?:yes(?: or |/)no|true(?: or |/)false)\b", re.IGNORECASE)
_COMPARISON = re.compile(r"(?i:who|which)\b.*\b(?:(?:is|was) [a-z]+er|first|more|most)\b")
_NAME = r"[A-Z][\w.'-]*(?: [A-Z][\w.'-]*){0,5}"
_LABELS = re.compile(r"""\b(?:[A-Za-z]+["']?, ["']?){0,9}[A-Za-z]+["']?,? or ["']?[A-Za-z]+|\b[a-z]+(?:/[a-z]+)+""")
_CLAUSE_BREAK = re.compile(r"[,:;?]\s+|\s-\s")
_MOST_OPTION_WORDS = 6
_LONGEST_QUESTION = 500


class Asked:
    """A question, read once for all of its replies. The text may be empty, when only replies are known."""

    def __init__(self, text: str = "", choices: tuple[str, ...] = (), *, wants_json: bool = False) -> None:
        self.field_rules = FieldRules()
        self.text = text
        self.choices = choices
        self.wants_json = wants_json

    @cached
    def _plain(self) -> str:
        return without_latex(plain(self.text)).strip()

    @cached
    def _closing(self) -> list[str]:
        """Where the asking is done, after any passage."""
        return sentences(self._plain[-600:])[-3:]

    @cached
    def _asking(self) -> str:
        return next((s for s in reversed(self._closing) if s.endswith("?")), "".join(self._closing[-1:]))

    @cached
    def terms(self) -> frozenset[str]:
        """What a reply can repeat without answering. A passage is left out, since the answer is in it."""
        statements = sentences(self._plain[:_LONGEST_QUESTION])
        has_passage = len(statements) > 2 or len(self._plain) > _LONGEST_QUESTION
        return frozenset(term.text for term in terms(self._asking if has_passage else self._plain))

    @cached
    def labels(self) -> frozenset[str]:
        """The terms of lists such as "positive or negative" and "spam/ham", which may be what is asked for."""
        edges = f"{self._plain[:_LONGEST_QUESTION]} {self._plain[_LONGEST_QUESTION:][-_LONGEST_QUESTION:]}"
        lists = _LABELS.findall(edges) if " or " in edges or "/" in edges else []
        return frozenset(term.text for words in lists for term in terms(words))

    @cached
    def numbers(self) -> frozenset[str]:
        return frozenset(map(canonical_number, NUMBER.findall(self._plain)))

    @cached
    def wants_quantity(self) -> bool:
        return any(map(_QUANTITY.search, self._closing))

    @cached
    def wants_verdict(self) -> bool:
        """Whether yes or no would answer it."""
        if any(map(_VERDICT.search, self._closing)):
            return True
        asking = self._asking
        is_closed = asking.endswith("?") and _AUXILIARY.search(asking) and not _OPEN.search(asking)
        return bool(_AUXILIARY.match(asking) or is_closed) and not self.alternatives

    @cached
    def options(self) -> dict[str, str]:
        """The options by label: the given choices, or those lettered in the question's own text."""
        if self.choices:
            return dict(zip(ascii_uppercase, self.choices, strict=False))
        found: dict[str, str] = {}
        pieces = LABELLED_OPTION.split(self._plain)
        for label, text in zip(map(str.upper, pieces[1::2]), pieces[2::2], strict=True):
            if label == "A":
                found = {}
            if ascii_uppercase.index(label) == len(found):
                found[label] = text.partition("\n")[0].strip()
        # Initials, as in "A. B. Smith", letter no text.
        return found if len(found) > 1 and all(found.values()) else {}

    @cached
    def alternatives(self) -> dict[str, frozenset[str]]:
        """The options of "X, Y or Z?", each with the terms that only it has."""
        if " or " not in self._plain or self.options or _VERDICT.search(self._plain):
            return {}
        names = _listed(" ".join(self._closing))
        words = {name: {term.text for term in terms(name)} for name in names}
        own = {a: frozenset(words[a].difference(*(words[b] for b in names if b != a))) for a in names}
        return own if all(own.values()) else {}


def _listed(question: str) -> list[str]:
    before, _, after = question.rpartition(" or ")
    last = re.split(r"[?,;:]|(?<![A-Z])\.(?:\s|$)", after)[0].split()
    *clauses, first = _CLAUSE_BREAK.split(before.rstrip(",;"))
    if not last or not first:
        return []
    if clauses and max(len(first.split()), len(last)) <= _MOST_OPTION_WORDS and not _AUXILIARY.match(first):
        if _OPEN.search(first) or re.match(r"(?:such as|like|including|also|e\.g)", first):
            return []
        names = [first, " ".join(last)]
        while len(clauses) > 1 and len(clauses[-1].split()) <= 3 and not _OPEN.search(clauses[-1]):
            names.insert(0, clauses.pop())
        return names
    # With no comma before it, only "Is it X or Y?" and "Who is older X or Y?" offer a choice.
    clause = "".join(sentences(first)[-1:])
    if not (_AUXILIARY.match(clause) or _COMPARISON.match(clause)):
        return []
    # "nearby stars or distant stars" differ before the word that they share.
    head, _, end = clause.rpartition(" ")
    left = re.search(rf"{_NAME}$|\S+$", head if end in last[1:] else clause)
    right = re.match(rf"(?:(?:with|in|on|at|by|an?|the) )?(?:{_NAME}|\S+)", " ".join(last))
    return [left[0], right[0]] if left and right else []
