"""The answers that a question offers in its own words: lettered options, or labels such as "spam or not spam"."""

import re
from string import ascii_uppercase

from howsure.answers.languages import Language, fold
from howsure.answers.terms import terms_of_phrase

LETTERED = re.compile(r"(?:^|(?<=\s))\(?([A-Za-z])[.):]\s+")

_NUMBERED = re.compile(r"(?<=\s)\(?(\d)[.)]\s+")
_BRACKETED = re.compile(
    r"\(((?:(?!or )[^\W\d]{2,20}(?:[ -][^\W\d]{2,20})? ?[,/|] ?){2,25}(?!or )[^\W\d]{2,20}(?:[ -][^\W\d]{2,20})?)\)"
)
_SPACED_SLASHES = re.compile(r"\b((?:[^\W\d]{2,20} ?/ ?){2,25}[^\W\d]{2,20})\s*[?:.]")
_QUOTATION = re.compile(r"(?<!\w)([\"'])(?:[^\"\n ]++ ){3}[^\n]{0,300}?\1(?!\w)")
_BREAK = re.compile(r"([,、،]|[:;?(\[]|\s-\s)\s*")
_END = re.compile(r"[?؟,;:()\]\n]|(?<![A-Z])\.(?:\s|$)")
_NAME = r"[A-ZÀ-Þ][\w.'-]*(?: [A-ZÀ-Þ][\w.'-]*){0,5}"
_NAME_AT_END, _NAME_AT_START = re.compile(rf"{_NAME}$"), re.compile(rf"(?:(?:with|in|on|at|by|an?|the) )?{_NAME}")
_ENUMERATION = re.compile(r"[:(\[] ?((?:[^,.:;()\[\]?\n]{1,30}[,、] ?){1,25}[^,.:;()\[\]?\n]{1,30})(?=[.:;)\]?\n]|$)")
_SLASHED = re.compile(r"\b[^\W\d]{2,20}(?: ?[/|] ?[^\W\d]{2,20}){1,25}\b")
_EXAMPLES = re.compile(r"such as|like |including|also|e\.g")
_QUOTES = " \"'`*¿「」"
_MOST_WORDS = 6
_MOST_LISTED_WORDS = 3


def lettered_options(question: str) -> dict[str, str]:
    found: dict[str, str] = {}
    pieces = LETTERED.split(question)
    for label, text in zip(map(str.upper, pieces[1::2]), pieces[2::2], strict=True):
        if label == "A":
            found = {}
        if ascii_uppercase.index(label) == len(found):
            found[label] = text.partition("\n")[0].strip()
    # Initials, as in "A. B. Smith", letter no text.
    return found if len(found) > 1 and all(found.values()) else {}


def numbered_options(question: str) -> list[str]:
    """As in "Which is renewable? 1) Coal 2) Wind"."""
    pieces = _NUMBERED.split(question) if "2" in question and ("?" in question or "__" in question) else []
    is_list = len(pieces) > 5 and pieces[1::2] == [str(number + 1) for number in range(len(pieces) // 2)]
    texts = (
        [text.partition("\n")[0].strip() for text in pieces[2::2]] if is_list and re.search(r"\?|__", pieces[0]) else []
    )
    return texts if all(0 < len(text.split()) <= _MOST_WORDS for text in texts) else []


def bracketed_labels(question: str) -> list[str]:
    """As in "Risk (low/medium/high)"."""
    listed = (_BRACKETED.search(question) if "(" in question else None) or (
        _SPACED_SLASHES.search(question) if "/" in question else None
    )
    # MM/DD/YYYY is a format.
    is_labels = listed and not _EXAMPLES.match(listed[1]) and not re.search("(?i)yy|dd/", listed[1])
    return re.split(" ?[,/|] ?", listed[1]) if listed and is_labels else []


def without_quotations(question: str) -> str:
    """What is to be classified may hold an "or", a question or a number of its own."""
    return _QUOTATION.sub("", question) if "'" in question or '"' in question else question


def labels_in(sentence: str, language: Language) -> list[str]:
    """The items of "X, Y or Z", and of any list in a sentence that asks to classify."""
    folded = fold(sentence)
    asks_label = language.anywhere["asks_label"].search(folded) is not None
    labels = _joined_by_or(sentence, language, asks_label=asks_label)
    if not labels and asks_label:
        if listed := _ENUMERATION.search(sentence):
            labels = re.split("[,、]", listed[1])
        elif slashed := _SLASHED.search(sentence):
            labels = re.split("[/|]", slashed[0])
    labels = [label.strip(_QUOTES) for label in labels]
    meanings = {frozenset(term.text for term in terms_of_phrase(label, language)) for label in labels}
    return labels if all(meanings) and len(meanings) == len(labels) else []


def _joined_by_or(sentence: str, language: Language, *, asks_label: bool) -> list[str]:
    joints = list(language.anywhere["or"].finditer(fold(sentence)))
    if not joints:
        return []
    last = _END.split(sentence[joints[-1].end() :])[0].strip()
    *pieces, first = _BREAK.split(sentence[: joints[-1].start()].rstrip(" ,;"))
    if not last or not first or _EXAMPLES.match(first):
        return []
    if _is_a_clause(first, language, _MOST_WORDS) or not pieces:
        # With no comma before it, only "Is it X or Y?" and "Who is older X or Y?" offer a choice.
        folded = fold(first).lstrip("¿")
        is_closed = not language.anywhere["asks_open"].search(fold(sentence)) and sentence.endswith(("?", "؟"))
        is_bare_pair = len(first.split()) == 1 and len(last.split()) <= 2
        offers = (
            asks_label
            or is_closed
            or is_bare_pair
            or any(language.next[n].match(folded) for n in ("asks_closed", "asks_comparison"))
        )
        return [_tail(first, last, language), _head(last, language)] if offers else []
    labels = [first, last if len(last.split()) <= _MOST_WORDS and len(pieces) == 2 else _head(last, language)]
    while pieces and pieces.pop() in ",、،":
        piece = pieces.pop()
        if not _is_a_clause(piece, language, _MOST_LISTED_WORDS):
            labels.insert(0, piece)
            continue
        if not language.anywhere["asks_open"].search(fold(piece)) and (first[0].islower() or len(labels) > 2):
            labels.insert(0, _tail(piece, last, language))
        break
    return labels


def _is_a_clause(piece: str, language: Language, most_words: int) -> bool:
    folded = fold(piece)
    asks = any(language.anywhere[name].search(folded) for name in ("asks_open", "asks_label"))
    return asks or len(piece.split()) > most_words or language.next["asks_closed"].match(folded) is not None


def _tail(clause: str, last: str, language: Language) -> str:
    """The option with which a clause ends."""
    if language.is_unspaced:
        return re.split(f"{language.pattern('function_words')}", clause.strip())[-1]
    words = clause.split()
    # "nearby stars or distant stars" differ before the word that they share.
    if len(words) > 1 and words[-1] in last.split()[1:] and fold(last.split()[0]) not in language.words["negations"]:
        words.pop()
    name = _NAME_AT_END.search(" ".join(words[1:])[-80:])
    return name[0] if name else "".join(words[-1:])


def _head(text: str, language: Language) -> str:
    """The option with which a text begins."""
    if name := _NAME_AT_START.match(text):
        return name[0]
    words: list[str] = []
    for word in text.split()[:_MOST_LISTED_WORDS]:
        if fold(word) not in language.words["function_words"]:
            words.append(word)
        elif words:
            break
    return " ".join(words)
