"""Take from a reply what does not answer: markup, citations, greetings, closing offers and run-ons."""

import re
from functools import cache

from howsure.answers.languages import EDGE, Language, fold
from howsure.answers.tokens import plain, sentences

_DIGITS = {zero + digit: str(digit) for zero in (0x660, 0x6F0, 0x966, 0x9E6, 0xE50) for digit in range(10)}
# Arabic's separators, and its vowel marks, which most writers leave out.
_PLAIN_SCRIPT = _DIGITS | {0x66B: ".", 0x66C: ","} | dict.fromkeys([*range(0x64B, 0x653), 0x640, 0x200E, 0x200F], "")
_OTHER_SCRIPT = re.compile("[\u0600-\u0e7f\u200e\u200f]")
_RUN_ON = re.compile(
    r"\n[#* ]{0,6}(?:Q|Question|Problem|User|Human|Instruction)\*{0,2}:|<\|(?:im_end|endoftext|eot_id|im_start)\|>"
)
_ANSWER_TAG = re.compile(r"<(answer|final_answer|final|output|result|response|verdict|label)>\s*+([^<]*+)</\1>")
_NUMBER_TAG = re.compile(r"<(score|rating)>\s*+([^<]{1,20})</\1>")
_CITATION = re.compile(
    r" ?(?:【[^【】]{1,60}】(?<=[\de]】)|\[\^\w{1,9}\]"
    r"|\[(?i:doc|document|source|ref|passage)[ :_]{0,2}[^\[\]\n]{0,40}\](?!\()"
    r"|\((?i:sources?|see|ref|quelle|fuente|fonte):[^()\n]{1,80}\)|\((?i:source|doc|document|passage) \d{1,2}\)"
    r"|(?:Per|According to|Under) (?i:section|clause|article|page|passage|document) [\d.]{1,9}, )"
)
_NUMBERED_CITATION = re.compile(r"(\w{0,20}+)([^\w\s\[=:∈]{0,4}+) ?(?:\[\d{1,2}(?:[,-] ?\d{1,2}){0,9}\])++(?![\]({\w])")
_MAY_CITE = re.compile(r"\([A-Za-z]{3,8}(?::| \d{1,2}\))")
_BRACKETED = re.compile(r"\[\d")
_SOURCES = re.compile(r"\n\W{0,4}(?i:sources?|references?|quellen?|fuentes?|fontes?)\W{0,2}:")
_LINK = re.compile(r"\[([^\[\]\n]{1,100})\]\((?:https?://|/|#)[^()\s]{0,300}\)")
_BOLD = re.compile(r"\*\*\*|(?<!\w)__(?=\w)|(?<=\w)__(?!\w)|```\w*+|`")
_ITALIC = re.compile(r"\*(?<![\w*)]\*)(?=[^\W\d])([^*\n]{1,100})(?<=[^\s*])\*(?![\w*])")
# These open with the line break, and not with ^, because `re` finds a fixed character many times faster.
_LINE_MARKUP = re.compile(r"\n(?:#{1,6} (?![-$]?\d[\d,./]*\s*$)|> |[-*_]{3,}$)", re.MULTILINE)
_BULLET = re.compile(r"\n[ \t]{0,8}(?:[•·・] ?|[-*+] )")
_NUMBERED = re.compile(r"\n[ \t]{0,8}(\*\*)?\d{1,2}[.)、] ?(?!\d)")
_TABLE_RULE = re.compile(r"^\|[^\n]*+\n\|[-:| ]++$", re.MULTILINE)
_TABLE_ROW = re.compile(r"^\| ?([^|\n]*+)\|([^\n]*+)$", re.MULTILINE)
_CLOSING = 240
_LONGEST_WISH = 6


def without_markup(text: str, *, is_maths: bool, language: Language) -> str:
    """In plain spelling. Emphasis of every sort becomes `**`, and a list's items begin with "- "."""
    if not text.isascii():
        text = plain(text)
        if _OTHER_SCRIPT.search(text):
            text = text.translate(_PLAIN_SCRIPT)
    if "<" in text:
        text = _NUMBER_TAG.sub(r"\nScore: \2\n", _ANSWER_TAG.sub(r"\nAnswer: \2\n", text))
    if ":" in text or "<|" in text:
        text = _without_run_on(text)
    if "[" in text or "【" in text or _MAY_CITE.search(text) or text.startswith(("Per ", "According", "Under ")):
        text = _CITATION.sub("", _LINK.sub(r"\1", text))
        if not is_maths and _BRACKETED.search(text):
            text = _without_numbered_citations(text, language)
    if "***" in text or "`" in text or "__" in text:
        text = _BOLD.sub("**", text)
    if "*" in text:
        text = _ITALIC.sub(r"\1", text)
    if "\n" in text or text[:1] in "#>":
        text = _as_plain_lines(text)
    return text.strip()


def _without_run_on(text: str) -> str:
    """A base model goes on to invent the next question. A reply that opens with one is writing questions."""
    for pattern in (_RUN_ON, _SOURCES):
        start = pattern.search(text)
        if start and not _RUN_ON.match(f"\n{text[:20]}") and not text[: start.start()].rstrip().endswith(":"):
            text = text[: start.start()]
    return text


def _without_numbered_citations(text: str, language: Language) -> str:
    def kept(citation: re.Match[str]) -> str:
        word, punctuation = citation.groups()
        # "It is [2, 5]" and "items[0]" cite nothing.
        openers = language.words["function_words" if "," in citation[0] else "copulas"]
        is_value = fold(word) in openers and not punctuation
        is_index = not punctuation and citation[0][len(word)] == "[" and len(word) < 4 and word.isascii()
        return citation[0] if is_value or is_index or not (word or punctuation) else word + punctuation

    return _NUMBERED_CITATION.sub(kept, text)


def _as_plain_lines(text: str) -> str:
    text = _BULLET.sub("\n- ", _LINE_MARKUP.sub("\n", f"\n{text}"))
    if len(_NUMBERED.findall(text)) > 1:
        text = _NUMBERED.sub(r"\n- \1", text)
    if "|" in text and _TABLE_RULE.search(text):
        text = _TABLE_ROW.sub(
            lambda row: f"- {row[1].strip()}:{row[2].replace('|', '').rstrip()}", _TABLE_RULE.sub("", text)
        )
    return text


@cache
def _greeting(language: Language) -> re.Pattern[str]:
    return re.compile(
        rf"(?:[¡*]{{0,3}}{language.pattern('greetings')}{EDGE}\** ?[!.,。、،।]++\**\s*+){{1,4}}(?=[^\W_]|[*\-¿\"$€£])"
    )


def without_pleasantries(text: str, language: Language) -> str:
    if greeting := _greeting(language).match(fold(text[:120])):
        text = text[greeting.end() :]
    closing = text[-_CLOSING:]
    # Most replies end in a full stop, and then only their last sentence need be looked at.
    last = closing[max(closing.rfind(". "), closing.rfind("\n"), closing.rfind("。", 0, -1), 0) :]
    if not ("!" in closing or "?" in closing or "؟" in closing or (last != closing and _offers(last, language))):
        return text
    parts = sentences(closing)
    while len(parts) > 1 and _is_farewell(parts[-1], language):
        text = text[: text.rindex(parts.pop())].rstrip()
    return text


def is_pleasantry(sentence: str, language: Language) -> bool:
    """Whether it only greets, offers more help or asks back, and so states no fact."""
    if any(map(str.isdigit, sentence)):
        return False
    greeting = _greeting(language).match(f"{fold(sentence[:120])} a")
    is_greeting = greeting is not None and greeting.end() >= len(sentence)
    return is_greeting or sentence.endswith(("?", "؟")) or _offers(sentence, language)


def _offers(text: str, language: Language) -> bool:
    return language.anywhere["offers"].search(fold(text)) is not None


def _is_farewell(sentence: str, language: Language) -> bool:
    """An offer, a question back, a short wish or an emoji, with no figure in it."""
    if "**" in sentence or any(map(str.isdigit, sentence)):
        return False
    is_wish = sentence.endswith("!") and len(sentence.split()) <= _LONGEST_WISH and sentence[1:] == sentence[1:].lower()
    is_wish = is_wish and not language.anywhere["negations"].search(fold(sentence)) and "'" not in sentence
    return (
        is_wish or sentence.endswith(("?", "؟")) or _offers(sentence, language) or not any(map(str.isalnum, sentence))
    )
