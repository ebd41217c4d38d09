"""Code in any language, as tokens without comments or layout."""

import re
from collections import Counter
from itertools import pairwise

from howsure.answers.syntax.programs import Local, Token

_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?)"""
_WORD_OR_SIGN = rf"{_STRING}|\d++\.\d++|[\w$]++|=>|->|:=|[=!<>]=++|\+\+|--|&&|\|\||\S"
_SLASH_COMMENTS = re.compile(rf"(?<![:\\])//[^\n]*+|/\*.*?(?:\*/|\Z)|({_WORD_OR_SIGN})", re.DOTALL)
_HASH_COMMENTS = re.compile(rf"(?<!\S)#[^\n]*+|({_WORD_OR_SIGN})")
_HASH_LANGUAGES = frozenset("python py python3 ruby rb r perl yaml yml toml ini makefile make julia elixir".split())
_INDENTED_LANGUAGES = frozenset("python py python3 yaml yml".split())
_SCRIPTS = frozenset(("", "js", "javascript", "jsx", "ts", "typescript", "tsx"))
_EXACT_LANGUAGES = frozenset(("regex", "regexp", "cron", "crontab"))
_DEMONSTRATION = re.compile(r"^(?:console\.log|print|println|puts)\b[^\n]*+", re.MULTILINE)

_FUNCTION_WORDS = frozenset("function def fn func fun".split())
_DECLARING_WORDS = _FUNCTION_WORDS | frozenset("let const var val mut int long float double bool auto String".split())
_NOT_FUNCTIONS = frozenset("if while for switch return match".split())
_NAME = re.compile(r"(?!(?:mut|int|long|float|double|bool|char|void|const|self|this|string)$)[a-z_$][\w$]*")
_TYPES = frozenset("number string boolean void any".split())


def code_tokens(source: str, language: str) -> list[Token]:
    if language in _EXACT_LANGUAGES:
        return list(source.strip())
    source = source.removeprefix("<?php")
    if "=>" in source or not _FUNCTION_WORDS.isdisjoint(source.split()):
        source = _DEMONSTRATION.sub("", source)
    lexer = _HASH_COMMENTS if language in _HASH_LANGUAGES else _SLASH_COMMENTS
    words = _with_indents(source, lexer) if language in _INDENTED_LANGUAGES else lexer.findall(source)
    words = _without_style([word for word in words if word])
    if language in _SCRIPTS and ("function" in words or "=>" in words):
        words = _as_arrows(_without_types(words))
    names = _local_names(words)
    words = _without_idle_brackets(_as_expression(words, "=" if language in ("kotlin", "kt", "scala") else "=>"))
    return [
        Local(word) if word in names and (before != "." or word[0] == "$") else word
        for before, word in zip(["", *words], words, strict=False)
    ]


def _with_indents(source: str, lexer: re.Pattern[str]) -> list[str]:
    lines = [(len(line) - len(line.lstrip()), lexer.findall(line)) for line in source.splitlines()]
    lines = [(indent, words) for indent, words in lines if any(words)]
    levels = {indent: level for level, indent in enumerate(sorted({indent for indent, _ in lines}))}
    return [word for indent, words in lines for word in (f"indent {levels[indent]}", *words)]


def _without_style(words: list[str]) -> list[str]:
    """Less semicolons, closing commas and the kind of quote."""
    plain: list[str] = []
    for word in words:
        if word in (")", "]", "}") and plain[-1:] == [","]:
            plain.pop()
        if word != ";":
            plain.append(f'"{word[1:-1]}"' if word[0] == word[-1] == "'" else word)
    return plain


def _without_types(words: list[str]) -> list[str]:
    """Less TypeScript's plainest annotations, as in `n: number` and `names: string[]`."""
    plain: list[str] = []
    ends_in_type = False
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if word in _TYPES and before == ":":
            plain.pop()
            ends_in_type = True
        elif not (ends_in_type and "[]" in (word + after, before + word)):
            plain.append(word)
            ends_in_type = False
    return plain


def _as_arrows(words: list[str]) -> list[str]:
    """JavaScript's `function f(x) {` as `const f = x => {`."""
    plain: list[str] = []
    is_in_signature = False
    for word in words:
        if word == "(" and plain[-2:-1] == ["function"]:
            plain[-2:], is_in_signature = ["const", plain[-1], "="], True
        if word == "=>" or (word == "{" and is_in_signature and plain[-1] == ")"):
            if plain[-3:-2] == ["("] and plain[-1] == ")":
                plain[-3:] = [plain[-2]]
            plain += ["=>"] if word == "{" else []
            is_in_signature = False
        plain.append("const" if word in ("let", "var") else word)
    return plain


def _as_expression(words: list[str], arrow: str) -> list[str]:
    """A lone function that only returns, `f(x) { return y }`, as `f(x) => y`."""
    if words.count("{") != 1 or words.count("return") != 1 or words[-1] != "}":
        return words
    start = words.index("{")
    if words[start + 1] != "return" or not _NOT_FUNCTIONS.isdisjoint(words[:start]):
        return words
    signature = words[:start] if words[start - 1] == arrow else [*words[:start], arrow]
    return [*signature, *words[start + 2 : -1]]


def _without_idle_brackets(words: list[str]) -> list[str]:
    """Those around a whole condition or result, as in `return (n < 0) ? a : b`."""
    idle: set[int] = set()
    start = None
    for at, (before, word, after) in enumerate(zip(["", *words], words, [*words[1:], ""], strict=False)):
        if word == ")" and start is not None and after in ("?", "}", ""):
            idle |= {start, at}
        if word in ("(", ")", ",", "?", "="):
            start = at if word == "(" and before in ("return", "=", "=>") else None
    return [word for at, word in enumerate(words) if at not in idle]


def _local_names(words: list[str]) -> set[str]:
    """Names that are declared, that are parameters, or that are assigned and then used."""
    uses = Counter(words)
    names = set()
    open_brackets: list[tuple[str, list[str]]] = []
    padded = ["", "", *words, ""]
    for earlier, before, word, after in zip(padded, padded[1:], words, padded[3:], strict=False):
        if before in _DECLARING_WORDS or after in ("=>", ":=") or (after == "=" and uses[word] > 1 and before != "."):
            names.add(word)
        if word == "(":
            open_brackets.append((earlier if earlier in _FUNCTION_WORDS else before, []))
        elif word == ")" and open_brackets:
            owner, parameters = open_brackets.pop()
            if after in ("=>", "->") or (owner not in _NOT_FUNCTIONS and (after == "{" or owner in _FUNCTION_WORDS)):
                names.update(parameters)
        elif open_brackets and before in ("(", ",") and (after in (",", ")", ":", "=", "[") or after.isidentifier()):
            open_brackets[-1][1].append(word)
    functions = {word for before, word in pairwise(words) if before in _FUNCTION_WORDS and word.isidentifier()}
    return functions | set(filter(_NAME.fullmatch, names))
