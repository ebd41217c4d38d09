"""What is saved as versioned JSON, or read from a config."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from howsure.atomic import write_text
from howsure.errors import InputError
from howsure.records import FilePath, Json

Share = Annotated[float, Field(ge=0, le=1)]


class Stored(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True, serialize_by_alias=True
    )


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
