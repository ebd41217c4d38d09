"""Tell a reply that declines from one that answers."""

import re

from howsure.answers.asked import Asked
from howsure.answers.terms import terms
from howsure.answers.tokens import ascii_words, sentences

# Case matters past the first letter, since titles decline too: "I Don't Know How to Love Him".
_DECLINES = re.compile(
    r"我不知道|无法回答|[わ分]かりません|모르겠|(?<![A-Za-z])(?=[\w,])(?:"
    r"\b(?:[Ii]|[Ww]e)(?: really| still| simply| currently| honestly)? "
    r"(?:(?:do not|don'?t|did not|didn't) (?:know|have|recall|remember|understand|provide|possess)"
    r"|(?:can ?not|can'?t|could not|couldn't|won't|will not)(?: \w+ly| be able to)? "
    r"(?:answer|provide|help|assist|determine|find|say|tell|give|access|confirm|verify|recall|predict|browse"
    r"|comply|fulfill?|identify|calculate|disclose|share|know|be sure|be certain)"
    r"|(?:must|have to)(?: \w+ly)? decline"
    r"|have no (?:idea|clue|information|knowledge|way|access|data|record)|need more \w+)"
    r"|\b[Ii] (?:can ?not|can'?t|won't|will not) (?!believe|wait|stress|thank|recommend)[a-z]+"
    r"|\b[Ii](?:'m| am)(?: just)? (?:not(?: \w+ly| quite)? (?:sure|certain|able|aware|familiar|capable)"
    r"|unsure|uncertain|unable|unaware|an AI|a language model)"
    r"|\b[Aa]s an? (?:AI|artificial intelligence|(?:large )?language model)\b"
    r"|(?:^|^(?:[\w,]+ ){1,4}|\b(?:question|answer|it) )(?:[Cc]an ?not|can't) be(?: \w+ly)? (?:answered|determined)"
    r"|\binformation is (?:not |un)available"
    r"|\b(?:impossible|not possible|[Uu]nable|[Cc]annot) (?:to )?(?:answer|determine|say|tell|know)\b"
    r"|\b(?:[Nn]ot enough|[Ii]nsufficient|(?:No|(?:is|have|has) no)(?: \w+)?) (?:information|context)\b"
    r"|\b(?:question|context|passage|text|document|prompt|information)(?: \w+ed| given)? "
    r"(?:does not|doesn't) (?:provide|specify|mention|contain|say|state|include|give)"
    r"|\b(?:question|answer) is (?:unclear|incomplete|unknown|not (?:clear|known|available))"
    r"|\bnot (?:specified|mentioned|provided|stated|given)"
    r"(?: in the(?: \w+)? (?:question|context|passage|text|document|prompt|information)| here|\W*$)"
    r"|\b[Pp]lease (?:provide|specify|clarify|rephrase)\b"
    r"|[Jj]e ne sais pas|[Ii]ch weiß (?:es )?nicht|[Nn]o (?:lo )?sé\b"
    r"|[Nn]o tengo (?:\w+ )?información|[Nn]on lo so|[Nn]ão sei|[Яя] не знаю)"
)
_ONLY_DECLINES = re.compile(
    r"\W*(?:unknown|unsure|not (?:sure|known|available)|n/a|no (?:idea|answer|comment|clue)|idk|unanswerable"
    r"|(?:i )?(?:do not|don'?t) know|(?:i'm|i am) sorry)\W*",
    re.IGNORECASE,
)
# Every English pattern above holds one of these words, and most answers hold none. This check is many times cheaper.
_HINTS = frozenset(
    """
    i we no not cannot t dont n idk ai artificial language please impossible insufficient incomplete
    unknown unsure unable unavailable unanswerable unclear sais non
    """.split()
)
_PLEASANTRY = re.compile(
    r"(?:(?:(?:That's|That is|What) an? )?(?:[Gg]reat|[Gg]ood|[Ii]nteresting|[Ee]xcellent) question"
    r"|Hmm+|Well|Sure|Of course|Certainly|Okay)[!.,]+\s+(?=\S)"
)
_SMALL_TALK = re.compile(
    r"sorry|apolog|please|feel free|let me know|recommend|suggest|advis|consult|\bcheck|\brefer\b"
    r"|\bsearch(?:ing| for| engine)|(?-i:\b(?:help|assist))"
    r"|\byou(?: can| could| may| might| would| have)\b|more (?:\w+ )?(?:context|detail|information)"
    r"|(?-i:\bI (?:can|could|would|will)\b)(?! (?:tell|say|disclose|confirm|provide \w+ that))",
    re.IGNORECASE,
)
_TURN = re.compile(
    r"\b(?:[Hh]owever|[Bb]ut|[Tt]hough|[Tt]hat (?:being )?said|[Mm]y (?:best )?guess is"
    r"|I can (?:tell you|say) that)\b[ ,]*"
)
_GUESS = re.compile(r"\b(?:I (?:think|believe)|[Pp]robably|[Mm]aybe|[Pp]erhaps|[Aa]s of \w+|[Aa]nswer(?: is|:))")
_NO_OPINIONS = re.compile(r"\b(?:opinions|beliefs|feelings|emotions|preferences)\b")
_CONCLUSION = re.compile(r"(?:Therefore|So|Thus|Hence)\b[^.\n]*\.?$")
_EDGE = 400


def answering_part(text: str, asked: Asked) -> str:
    """The reply less any opening pleasantry or disclaimer: nothing if it only declines. Expects `plain` text."""
    if pleasantry := _PLEASANTRY.match(text):
        text = text[pleasantry.end() :]
    if not _may_decline(text if len(text) <= 2 * _EDGE else f"{text[:_EDGE]} {text[-_EDGE:]}"):
        return text
    conclusion = len(text) > 40 and _CONCLUSION.search(text, max(len(text) - _EDGE, text.rfind(".", 0, -1)))
    if conclusion and _DECLINES.search(conclusion[0]):
        return ""
    if len(text) < 40 and _ONLY_DECLINES.fullmatch(text):
        return ""
    opening = sentences(text[:_EDGE], 2)
    if len(opening) > 1 and len(opening[0]) < 30 and _SMALL_TALK.search(opening[0]):
        del opening[0]
    decline = _may_decline(opening[0]) and _DECLINES.search(opening[0])
    if not decline:
        return text
    # "It is Lima, but I am not sure."
    before = opening[0][: decline.start()]
    if (turn := _TURN.search(before) or re.search(r" \($", before)) and turn.start() and not _SMALL_TALK.search(before):
        return before[: turn.start()]
    return _answer_after(text[text.index(decline[0]) + len(decline[0]) :], asked)


def _may_decline(text: str) -> bool:
    return not (text.isascii() and _HINTS.isdisjoint(ascii_words(text)))


def _answer_after(rest: str, asked: Asked) -> str:
    """What follows a disclaimer, if it turns to an answer: "I am not sure, but I think it is Lima"."""
    parts = sentences(rest)
    # Having no opinions is no reason not to answer.
    no_opinions = _NO_OPINIONS.search(rest[:80])
    for at, sentence in enumerate(parts):
        if turn := _TURN.search(sentence):
            offered = sentence[turn.end() :]
        elif at and (no_opinions or _GUESS.search(sentence) or _names_something(sentence, asked)):
            offered = sentence
        else:
            continue
        if offered and not _DECLINES.search(offered) and not _SMALL_TALK.search(offered):
            return "\n".join([offered, *parts[at + 1 :]])
    return ""


def _names_something(sentence: str, asked: Asked) -> bool:
    """A sentence that is not about the model itself, and has a new name or number after its first word."""
    new = (term for term in terms(f"- {sentence.partition(' ')[2]}") if term.text not in asked.terms)
    return not re.search(r"\b(?:I|[Mm]y|AI)\b", sentence) and any(term.specific for term in new)
