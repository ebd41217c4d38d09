"""Write a file so that it is either whole or as it was."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from howsure.errors import InputError


@contextmanager
def replacing(output: Path, source: Path) -> Iterator[TextIO]:
    """Rows go to OUTPUT.partial, which takes the output's place at the end, and stays if the job stops."""
    if output.exists() and output.samefile(source):
        raise InputError(f"The output {output} is the input: choose another name.")
    partial = output.with_name(f"{output.name}.partial")
    try:
        with partial.open("w", encoding="utf-8", buffering=1) as file:
            yield file
        partial.replace(output)
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}.") from error
