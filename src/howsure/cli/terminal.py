"""Results go to standard output; progress and complaints to standard error."""

import re
import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich import progress
from rich.console import Console
from rich.text import Text

from howsure.core.records import Progress, encodable
from howsure.files.writing import as_json

out = Console(highlight=False, markup=False, emoji=False)
err = Console(highlight=False, markup=False, emoji=False, stderr=True)

_FLAG_NAMES = {"aliases": "alias", "choices": "choice", "columns": "column", "headers": "header"}
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def literal(text: str, style: str = "") -> Text:
    """Somebody's text, with nothing in it that a terminal would obey or fail to encode."""
    shown = _CONTROL.sub("\ufffd", encodable(text).replace("\r\n", "\n"))
    return Text(shown.encode(out.encoding, errors="replace").decode(out.encoding), style=style)


def in_flags(message: str) -> str:
    """The library's messages name Python's keywords, as in `base_url=`. A command's user wants its flags."""
    message = re.sub(r'`columns=\{"(\w+)": "(.*?)"\}`', lambda m: f"--column {shlex.quote(f'{m[1]}={m[2]}')}", message)
    return re.sub(r'`(\w+)=(?:True|"?([^`"]*)"?)`', lambda m: f"{_flag(m[1])} {m[2] or ''}".strip(), message)


def _flag(keyword: str) -> str:
    return "--" + _FLAG_NAMES.get(keyword, keyword).replace("_", "-")


def complain(message: str, *, label: str = "Error", style: str = "red") -> None:
    err.print(Text.assemble((f"{label}: ", f"bold {style}"), literal(in_flags(message))), soft_wrap=True)


def print_json(value: Mapping[str, Any]) -> None:
    text = _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", as_json(value).decode())
    sys.stdout.buffer.write(text.encode())


@contextmanager
def progress_bar(verb: str) -> Iterator[Progress | None]:
    """Starts at the first report, so that it does not fight a model's download bars."""
    columns = (
        progress.TextColumn(verb),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    bar = progress.Progress(*columns, console=err, transient=True)
    task = bar.add_task(verb)

    def report(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        bar.start()

    try:
        yield report if err.is_terminal else None
    finally:
        bar.stop()
