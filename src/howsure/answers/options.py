"""Which of a question's options a reply picks."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain

from howsure.answers.asked import LABELLED_OPTION, Asked
from howsure.answers.terms import terms
from howsure.answers.tokens import tokens

_WORD = r"(?:(?i:option|choice|letter) )?"
_BARE_LABEL = re.compile(rf"[\W_]*{_WORD}\(?([A-Za-z])[\s.):\]*_\"']*")
_LEADING_LABEL = re.compile(
    rf"[\s*_\"']*{_WORD}(?:[(\[]([A-Za-z])[)\]]|([A-Za-z])\)|([A-Z])(?:[.:,\n]|\*\*| [-(]| because| is\b))"
)
_MENTIONED_LABEL = re.compile(
    r"\(([A-Z])\)|\*\*([A-Z])[.)*]|\b(?i:option|choice|letter) \(?([A-Z])\b"
    r"|(?:\bis|\bbe|\bchoose|\bpick|\bwith|\b[Ss]o|:)\s+\"?([A-Z])(?:[.),:\"]|$)"
    r"|\b([A-Z]) is (?:correct|right|the (?:correct|right|best|answer))"
)
_SEVERAL_LABELS = re.compile(r"\b[A-Z](?:, [A-Z]){0,25}(?:,? and |, )[A-Z]\W*$")
_TWO_LABELS = re.compile(r"\W*[A-Z]\)?(?:,| or| and|/) ?\(?[A-Z]\b(?! (?!and)\w)")
_REJECTED = re.compile(r"(?:\bnot|n't|ruled? out|eliminate\w*|rather than|instead of)\W+(?:\w+ )?$")
_FOUND_WRONG = re.compile(r"\W*is (?:not|wrong|incorrect|tempting)|\W*isn't")
_SETTING_OUT = re.compile(r"^(?:Between|Of|Among|Out of|Compared|Unlike|While|Although)\b[^,]*,")


def chosen_outright(text: str, asked: Asked) -> str | None:
    """The label that the text is or opens with, or of the option whose very words it is."""
    return _leading_label(text, asked) or (_only(_verbatim(text, asked.options)) if asked.options else None)


def label_among(sentences: Sequence[str], asked: Asked) -> str | None:
    """A label in any of the sentences counts for more than an option's words, which may only be discussed."""
    by_label = (_named_by_label(s, asked.options) for s in sentences)
    by_words = (mentioned_label(s, asked.options) for s in sentences)
    return next(filter(None, chain(by_label, by_words)), None)


def _leading_label(text: str, asked: Asked) -> str | None:
    if match := _BARE_LABEL.fullmatch(text) if len(text) < 30 else None:
        label = match[1].upper()
        return label if not asked.options or label in asked.options else None
    match = _LEADING_LABEL.match(text)
    if not match or _TWO_LABELS.match(text) or _FOUND_WRONG.match(text, match.end(match.lastindex or 0)):
        return None
    label, rest = (match[1] or match[2] or match[3]).upper(), text[match.end() :]
    # A reply that opens "A. ... B. ..." is going through a list.
    if label == "A" and any(m[1].upper() == "B" for m in LABELLED_OPTION.finditer(rest) if m[0][0] != "("):
        return None
    if asked.options:
        return label if label in asked.options else None
    # With no options known, "C. S. Lewis" and "E. coli" are names.
    is_name = match[3] and not re.match(r" ?[-$]?\d" if asked.text else r" (?![A-Z]\.|[a-z])", rest)
    return None if is_name or label > "J" else label


def mentioned_label(sentence: str, options: Mapping[str, str]) -> str | None:
    """The one option that a sentence names, by its label or else by its words."""
    return _named_by_label(sentence, options) or _only(_verbatim(sentence, options) or _spelled_out(sentence, options))


def _named_by_label(sentence: str, options: Mapping[str, str]) -> str | None:
    if (several := _SEVERAL_LABELS.search(sentence)) and set(found := re.findall("[A-Z]", several[0])) <= set(options):
        return ", ".join(sorted(found))
    labels = {
        "".join(match.groups(""))
        for match in _MENTIONED_LABEL.finditer(sentence)
        if not _REJECTED.search(sentence[max(0, match.start() - 30) : match.start(match.lastindex or 0)])
        and not _FOUND_WRONG.match(sentence, match.end())
    }
    return _only(labels & options.keys())


def _verbatim(text: str, options: Mapping[str, str]) -> set[str]:
    words = tokens(text) if len(text) <= 10 + max(map(len, options.values())) else None
    return {label for label, option in options.items() if words and tokens(option) == words}


def _spelled_out(sentence: str, options: Mapping[str, str]) -> set[str]:
    said = {term.text for term in terms(sentence)}
    needed = {label: {term.text for term in terms(text)} for label, text in options.items()}
    named = {label for label in options if needed[label] and needed[label] <= said}
    # "New York City" names the option "New York" too, but means the longer one.
    return {label for label in named if not any(needed[label] < needed[other] for other in named)}


def asserted_alternative(sentence: str, alternatives: Mapping[str, frozenset[str]]) -> str | None:
    """Of "X or Y?", the one that a sentence puts first, as in "X is older than Y"."""
    if " or " in sentence or re.match(r"(?:Both|Neither)\b", sentence):
        return None
    for term in terms(_SETTING_OUT.sub("", sentence)):
        if name := _only({name for name, own in alternatives.items() if term.text in own}):
            return name
    return None


def _only(found: set[str]) -> str | None:
    return next(iter(found)) if len(found) == 1 else None
