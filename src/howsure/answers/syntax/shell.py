"""Shell commands as whole words, since a space changes a command, with their options in one order."""

import re
from itertools import groupby

_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?)"""
_WORD = re.compile(rf"(?<!\S)#[^\n]*+|^\$ |\\\n|((?:{_STRING}|[^\s\"'|;&])++|[|&]++|[;\n])", re.MULTILINE)
_QUOTED = re.compile(_STRING)
_NEEDS_NO_QUOTES = re.compile(r"""(["'])([\w./:@=][\w./:@=-]*+)\1""")
_BETWEEN_COMMANDS = re.compile(r"[|&;\n]+")
_JOINED_FLAGS = re.compile(r"-[a-zA-Z]{2,5}")
_LOOKS_LIKE_A_VALUE = re.compile(r"[+-]?\d|\S*[:=]")
# These make find's options a program, which is read from left to right.
_FIND_OPERATORS = frozenset(("-o", "-or", "-not", "!", "-delete", "-exec", "-prune", "-print"))
_PROGRAMS = frozenset(
    """apt apt-get awk aws brew cargo cd chmod chown conda cp curl df docker du ffmpeg gcloud git grep gzip helm kubectl
    ln ls mkdir mv npm npx pip pip3 pnpm ps pytest rm rmdir rsync scp sed ssh sudo systemctl terraform unzip uv wc wget
    xargs""".split()
)
# These are English words too, so only a path, a pipe or the like shows that a command is meant.
_WORDLIKE_PROGRAMS = frozenset(
    "cat cut diff echo export find head kill make node python sort tail tar touch zip".split()
)
_SIGNS_OF_A_COMMAND = re.compile(r"[|>$*~/=]|\w\.[a-z]")
_WITH_AN_OPTION = re.compile(r"[a-z][\w.-]++(?: [^\s(=]++){0,3}? --?[a-zA-Z]")
_SENTENCE = re.compile(r"\w[.?!](?:$|\s)| (?:is|are|was|the) ")


def is_command(text: str) -> bool:
    """Whether a text with no fence around it is a command."""
    text = text.removeprefix("$ ")
    program, _, arguments = text[:200].partition(" ")
    opens_like_one = (
        (program in _PROGRAMS and arguments)
        or (program in _WORDLIKE_PROGRAMS and _SIGNS_OF_A_COMMAND.search(arguments))
        or ("-" in arguments and _WITH_AN_OPTION.match(text))
    )
    return bool(opens_like_one) and not _SENTENCE.search(_QUOTED.sub("", text))


def shell_tokens(source: str) -> list[str]:
    tokens: list[str] = []
    words = filter(None, _WORD.findall(source.strip()))
    for is_between, run in groupby(words, lambda word: _BETWEEN_COMMANDS.fullmatch(word) is not None):
        if is_between:
            tokens += ["".join(run).strip(";\n") or ";"] if tokens else []
        else:
            tokens += _command([_unquoted(word) for word in run])
    return tokens[:-1] if tokens[-1:] == [";"] else tokens


def _unquoted(word: str) -> str:
    """The two kinds of quote differ only in what they do to a variable."""
    word = _NEEDS_NO_QUOTES.sub(r"\2", word)
    return word if "$" in word else word.replace("'", '"')


def _command(words: list[str]) -> list[str]:
    match words:
        case ["find", *rest] if not _FIND_OPERATORS.isdisjoint(rest):
            return words
        case ["tar", mode, *rest] if mode.isalpha():
            words = ["tar", f"-{mode}", *rest]
        case ["head" | "tail" as program, count, *rest] if count.startswith("-") and count[1:].isdigit():
            words = [program, "-n", count[1:], *rest]
    runs = groupby(_with_values(words), lambda part: part[0].startswith("-"))
    return [word for are_options, run in runs for part in (sorted(run) if are_options else run) for word in part]


def _with_values(words: list[str]) -> list[list[str]]:
    """Each word alone, but for an option and what is plainly its value."""
    is_find = words[0] == "find"
    parts: list[list[str]] = []
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        is_option = word.startswith("-") and not word[1:2].isdigit()
        follows_option = before.startswith("-") and len(parts[-1]) == 1
        if follows_option and not is_option and (is_find or after.startswith("-") or _LOOKS_LIKE_A_VALUE.match(word)):
            parts[-1].append(word)
        elif _JOINED_FLAGS.fullmatch(word) and not is_find:
            parts += [[f"-{letter}"] for letter in word[1:]]
        else:
            parts.append([word])
    return parts
