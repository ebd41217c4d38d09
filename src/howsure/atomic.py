"""Write a file so that it is either whole or as it was."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from howsure.errors import InputError


@contextmanager
def writing(output: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror or error}.") from error


@contextmanager
def replacing(output: Path) -> Iterator[Path]:
    """Yields a temporary path, whose file takes the output's place if the block succeeds."""
    if output.exists() and not output.is_file():
        # A device or a pipe is written to, never replaced.
        with writing(output):
            yield output
        return
    target = output.resolve()
    temporary = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    with writing(output):
        try:
            temporary.touch(target.stat().st_mode if target.exists() else 0o666)
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def write_text(output: Path, text: str) -> None:
    with replacing(output) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def check_output(output: Path, *inputs: object) -> None:
    """Fail before any work is done."""
    for source in inputs:
        if (
            isinstance(source, str | os.PathLike)
            and Path(source).exists()
            and output.exists()
            and output.samefile(source)
        ):
            raise InputError(f"The output {output} is the input: choose another name.")
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"Cannot write {output}: name a file in a folder that exists.")
