"""Files that howsure writes: whole or not at all, and as versioned JSON where it reads them again."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from howsure.core.errors import InputError
from howsure.core.records import FilePath, Json

Share = Annotated[float, Field(ge=0, le=1)]


class Stored(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True, serialize_by_alias=True
    )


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


def save_json(path: FilePath, fields: Json) -> None:
    write_text(Path(path), json.dumps(fields, separators=(",", ":")) + "\n")


@contextmanager
def opened_json(path: FilePath, kind: str, version: int, remedy: str) -> Iterator[Json]:
    """The fields of a file that `howsure_<kind>` marks. Whatever the block trips over is reported as damage."""
    try:
        fields = json.loads(Path(path).read_text(encoding="utf-8-sig"))
        if fields[f"howsure_{kind}"] > version:
            raise InputError(f"A newer howsure wrote the {kind} {path}: upgrade to read it.")
        yield fields
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read the {kind} {path} ({error.strerror}): check the path, or {remedy}.") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        place = error.errors()[0]["loc"] if isinstance(error, ValidationError) else ()
        where = f" at {'.'.join(map(str, place))}" if place else ""
        raise InputError(f"{path} is damaged{where}, or holds no {kind}: {remedy}.") from error
