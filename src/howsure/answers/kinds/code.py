"""Code: the same if only its comments, layout and local names differ."""

import re
from collections.abc import Sequence
from typing import cast

from howsure.answers.kinds.base import Agreement, Answer
from howsure.answers.said import Said
from howsure.answers.syntax.code_text import Source, source_in
from howsure.answers.syntax.lexers import code_tokens
from howsure.answers.syntax.programs import Program, Token
from howsure.answers.syntax.python import parsed_python, python_tokens
from howsure.answers.syntax.shell import is_command, shell_tokens

_SHELLS = frozenset("bash sh shell zsh console terminal powershell cmd dockerfile docker".split())
_PYTHONS = frozenset(("python", "py", "python3", ""))
_COMMAND = re.compile(
    r"\s*+(?:#[^\n]*+\s*+)*+(?:\$ )?"
    r"(?!(?:def|class|import|from|return|for|if|while|with|lambda|async|const|let|var|function|fn|func|public)\b)"
    r"[a-z][\w.-]*+ (?:--?\w|[\w./~\"'$*+])"
)


class CodeKind:
    name = "code"

    def read(self, said: Said) -> Answer | None:
        source = source_in(said)
        tokens = _tokens(source) if source else []
        return Answer(self, "", Program.of(tokens)) if tokens else None

    def agreement(self, a: Answer, b: Answer) -> Agreement:
        return cast(Program, a.key).likeness(cast(Program, b.key))


def _tokens(source: Source) -> Sequence[Token]:
    if source.language in _SHELLS or (not source.language and (is_command(source.text) or _COMMAND.match(source.text))):
        return shell_tokens(source.text)
    if source.language in _PYTHONS and (module := parsed_python(source.text)):
        return python_tokens(module)
    is_python = not source.language and "def " in source.text
    return code_tokens(source.text, "python" if is_python else source.language)


CODE = CodeKind()
