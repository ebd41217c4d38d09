"""Code in any language, as tokens without comments or layout."""

import re
from collections import Counter

from howsure.answers.syntax.programs import Local, Token

_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?)"""
_WORD_OR_SIGN = rf"{_STRING}|\d++\.\d++|[\w$]++|=>|->|:=|[=!<>]=++|\+\+|--|&&|\|\||\S"
_SLASH_COMMENTS = re.compile(rf"(?<![:\\])//[^\n]*+|/\*.*?(?:\*/|\Z)|({_WORD_OR_SIGN})", re.DOTALL)
_HASH_COMMENTS = re.compile(rf"(?<!\S)#[^\n]*+|({_WORD_OR_SIGN})")
_HASH_LANGUAGES = frozenset("python py python3 ruby rb r perl yaml yml toml ini makefile make julia elixir".split())
_INDENTED_LANGUAGES = frozenset("python py python3 yaml yml".split())
_EXACT_LANGUAGES = frozenset(("regex", "regexp", "cron", "crontab"))
_DEMONSTRATION = re.compile(r"^(?:console\.log|print|println|puts)\b[^\n]*+", re.MULTILINE)

_FUNCTION_WORDS = frozenset("function def fn func fun".split())
_DECLARING_WORDS = _FUNCTION_WORDS | frozenset("let const var val mut int long float double bool auto String".split())
_NOT_FUNCTIONS = frozenset("if while for switch return match".split())
_NAME = re.compile(r"(?!(?:mut|int|long|float|double|bool|const|self|this|string)$)[a-z_$][\w$]*")

_SHELL_WORD = re.compile(rf"(?<!\S)#[^\n]*+|^\$ |\\\n|((?:{_STRING}|[^\s\"'|;&])++|[|&]++|[;\n])", re.MULTILINE)
_NEEDS_NO_QUOTES = re.compile(r"""(["'])([\w./:@=-]+)\1""")
_SHORT_FLAGS = re.compile(r"-[a-zA-Z]{2,4}")


def shell_tokens(source: str) -> list[Token]:
    """Whole words, since a space changes a command."""
    words: list[Token] = []
    for word in filter(None, _SHELL_WORD.findall(source)):
        if word in ("\n", ";"):
            words += [";"] if words and words[-1] not in (";", "&&", "||", "|") else []
        elif _SHORT_FLAGS.fullmatch(word):
            words.append("".join(sorted(word)))
        else:
            word = _NEEDS_NO_QUOTES.sub(r"\2", word)
            # The two kinds of quote differ only in what they do to a variable.
            words.append(word if "$" in word else word.replace("'", '"'))
    return words[:-1] if words[-1:] == [";"] else words


def code_tokens(source: str, language: str) -> list[Token]:
    if language in _EXACT_LANGUAGES:
        return list(source.strip())
    if "=>" in source or not _FUNCTION_WORDS.isdisjoint(source.split()):
        source = _DEMONSTRATION.sub("", source)
    lexer = _HASH_COMMENTS if language in _HASH_LANGUAGES else _SLASH_COMMENTS
    words = _with_indents(source, lexer) if language in _INDENTED_LANGUAGES else lexer.findall(source)
    words = _without_style([word for word in words if word])
    names = _local_names(words)
    return [
        Local(word) if word in names and before != "." else word
        for before, word in zip(["", *words], words, strict=False)
    ]


def _with_indents(source: str, lexer: re.Pattern[str]) -> list[str]:
    lines = [(len(line) - len(line.lstrip()), lexer.findall(line)) for line in source.splitlines()]
    lines = [(indent, words) for indent, words in lines if any(words)]
    levels = {indent: level for level, indent in enumerate(sorted({indent for indent, _ in lines}))}
    return [word for indent, words in lines for word in (f"indent {levels[indent]}", *words)]


def _without_style(words: list[str]) -> list[str]:
    """Less semicolons, closing commas, the kind of quote, and the brackets around an arrow's one parameter."""
    plain: list[str] = []
    for word in words:
        if word == "=>" and plain[-3:-2] == ["("] and plain[-1] == ")":
            plain[-3:] = [plain[-2]]
        if word in (")", "]", "}") and plain[-1:] == [","]:
            plain.pop()
        if word != ";":
            plain.append(f'"{word[1:-1]}"' if word[0] == word[-1] == "'" else word)
    return plain


def _local_names(words: list[str]) -> set[str]:
    """Names that are declared, that are parameters, or that are assigned and then used."""
    uses = Counter(words)
    names = set()
    open_brackets: list[tuple[str, list[str]]] = []
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if before in _DECLARING_WORDS or after in ("=>", ":=") or (after == "=" and uses[word] > 1 and before != "."):
            names.add(word)
        if word == "(":
            open_brackets.append((before, []))
        elif word == ")" and open_brackets:
            owner, parameters = open_brackets.pop()
            if after in ("=>", "->") or (owner not in _NOT_FUNCTIONS and (after == "{" or owner in _FUNCTION_WORDS)):
                names.update(parameters)
        elif open_brackets and before in ("(", ",") and after in (",", ")", ":", "="):
            open_brackets[-1][1].append(word)
    return set(filter(_NAME.fullmatch, names))
