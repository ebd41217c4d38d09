"""The prompts that howsure itself sends, as text files that a user can replace."""

import re
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

from howsure.core.errors import InputError
from howsure.core.records import FilePath, Message
from howsure.core.sampling import Request, Sampling
from howsure.core.storage import writing

_TURN = re.compile(r"^### *(system|user|assistant) *$", re.MULTILINE | re.IGNORECASE)
_FIELD = re.compile(r"\{(\w+)\}")


@cache
def _shipped() -> dict[str, str]:
    texts = (file for file in files(__name__).iterdir() if file.name.endswith(".txt"))
    return {file.name.removesuffix(".txt"): file.read_text(encoding="utf-8") for file in texts}


class Templates:
    """Those in `folder` replace the shipped ones of the same name."""

    def __init__(self, folder: FilePath | None = None) -> None:
        self._replaced = {} if folder is None else _replacements(Path(folder), _shipped())

    @cached_property
    def digest(self) -> str | None:
        """Of the prompts that differ from the shipped ones, if any do."""
        changed = [(name, _turns(text)) for name, text in sorted(self._replaced.items())]
        changed = [(name, turns) for name, turns in changed if turns != _turns(_shipped()[name])]
        return _hashed(changed) if changed else None

    @cached_property
    def fingerprint(self) -> str:
        """Of every prompt in force, since an upgrade may change the shipped ones."""
        return _hashed([(name, _turns(text)) for name, text in sorted((_shipped() | self._replaced).items())])

    def request(self, name: str, sampling: Sampling, **fields: str) -> Request:
        """A closing assistant turn is how the reply should open. One pass fills it, so users' text stays text."""
        messages: list[Message] = [
            {"role": role, "content": _FIELD.sub(lambda field: fields.get(field[1], field[0]), content).strip()}
            for role, content in _turns(self._replaced.get(name) or _shipped()[name])
        ]
        opening = messages.pop()["content"] if messages[-1]["role"] == "assistant" else None
        return replace(sampling, opening=opening).request(messages)


def export_prompts(folder: FilePath) -> list[Path]:
    """Write the shipped prompts into a folder, to edit and pass as `prompts`. Files that exist are kept.

    >>> "paraphrase.txt" in [path.name for path in howsure.export_prompts("prompts")]
    True
    """
    missing = {path: text for name, text in _shipped().items() if not (path := Path(folder, f"{name}.txt")).exists()}
    with writing(Path(folder)):
        Path(folder).mkdir(parents=True, exist_ok=True)
        for path, text in missing.items():
            path.write_text(text, encoding="utf-8")
    return sorted(missing)


def _hashed(prompts: object) -> str:
    return sha256(ascii(prompts).encode()).hexdigest()[:12]


@lru_cache(maxsize=64)
def _turns(text: str) -> list[tuple[str, str]]:
    opening, *parts = _TURN.split(text)
    turns = [("user", opening), *zip(map(str.lower, parts[::2]), parts[1::2], strict=True)]
    return [(role, content.strip()) for role, content in turns if content.strip()]


def _replacements(folder: Path, shipped: dict[str, str]) -> dict[str, str]:
    paths = [path for path in folder.glob("*") if path.suffix.lower() == ".txt"]
    if not paths:
        raise InputError(f"{folder} holds no prompt files: `howsure prompts {folder}` writes them.")
    texts = {}
    for path in paths:
        if (name := path.stem.lower()) not in shipped:
            raise InputError(f"{path} replaces no prompt: name it after one of {', '.join(sorted(shipped))}.")
        try:
            texts[name] = path.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise InputError(f"Cannot read {path}: save it as UTF-8 text.") from error
        if missing := sorted(set(_FIELD.findall(shipped[name])) - set(_FIELD.findall(texts[name]))):
            raise InputError(f"{path} leaves out {{{missing[0]}}}: put it back.")
    return texts
