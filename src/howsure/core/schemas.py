"""Structured replies: the schema that they are held to, and tool calls as JSON."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from howsure.core.errors import InputError
from howsure.core.limits import MAX_SCHEMA_CHARACTERS
from howsure.core.records import FilePath

SchemaLike = Mapping[str, Any] | type | FilePath


class _ClassSchema(dict[str, Any]):
    """A pydantic class's schema. The class has no use for keys that it does not name, though its schema allows them."""


def checked_schema(schema: SchemaLike) -> dict[str, Any]:
    """From a mapping, a pydantic class, JSON text, or the file that holds it."""
    try:
        if hasattr(schema, "model_json_schema"):
            text = json.dumps(schema.model_json_schema())
        elif isinstance(schema, str | os.PathLike):
            text = str(schema) if str(schema).lstrip().startswith("{") else Path(schema).read_text("utf-8-sig")
        else:
            text = json.dumps(schema)
        parsed = json.loads(text)
    except OSError as error:
        raise InputError(f"Cannot read the schema {schema}: {error.strerror}.") from error
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError("The schema is not JSON: give a JSON schema, its file, or a pydantic class.") from error
    if not isinstance(parsed, dict) or not parsed:
        raise InputError('The schema must be a JSON object with a keyword, such as {"type": "object"}.')
    if len(text) > MAX_SCHEMA_CHARACTERS:
        raise InputError(f"The schema is over {MAX_SCHEMA_CHARACTERS:,} characters: shorten it.")
    is_of_class = hasattr(schema, "model_json_schema") or isinstance(schema, _ClassSchema)
    return _ClassSchema(parsed) if is_of_class else parsed


def strict_form(schema: Mapping[str, Any]) -> dict[str, Any] | None:
    """The schema as OpenAI's strict mode takes it, if it qualifies: each object requires its keys, and no others."""
    strict: dict[str, Any] = json.loads(json.dumps(schema))
    if strict.get("type") != "object":
        return None
    for part in _parts(strict):
        kinds = part.get("type")
        if "properties" not in part and "object" not in (kinds if isinstance(kinds, list) else [kinds]):
            continue
        if isinstance(schema, _ClassSchema) and "properties" in part:
            part.setdefault("additionalProperties", False)
        required = _members(part.get("required"))
        if part.get("additionalProperties") is not False or any(key not in required for key in _keys(part)):
            return None
    return strict


def _parts(schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The schema, and every schema inside it."""
    waiting: list[object] = [schema]
    while waiting:
        if isinstance(part := waiting.pop(), dict):
            yield part
            waiting.append(part.get("items"))
            for keyword in ("properties", "$defs", "definitions", "anyOf", "oneOf", "allOf", "prefixItems"):
                waiting += _members(part.get(keyword))


def _members(value: object) -> list[object]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else []


def _keys(schema: Mapping[str, Any]) -> list[str]:
    properties = schema.get("properties")
    return list(properties) if isinstance(properties, dict) else []


def described_calls(calls: Iterable[tuple[str, object]]) -> str:
    """Tool calls as the JSON that is compared: names and arguments, whatever their ids and order."""
    by_name: dict[str, list[object]] = {}
    for name, arguments in calls:
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
        by_name.setdefault(name, []).append(arguments)
    ordered = {name: sorted(each, key=_canonical) for name, each in by_name.items()}
    return _canonical(ordered)


def _canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False, default=str)
