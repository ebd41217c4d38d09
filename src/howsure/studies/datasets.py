"""A study's questions, from the project's rows or from the public sets in their publishers' own layouts."""

import random
from collections.abc import Iterator, Mapping
from pathlib import Path
from string import ascii_uppercase
from typing import Any, NamedTuple

from howsure.core.errors import InputError, needs_extra, summary
from howsure.core.records import Question
from howsure.files.reading import read_rows
from howsure.files.rows import Row
from howsure.studies.config import DatasetEntry

# The split of each that has gold answers.
HUB_FILES = {
    "openai/gsm8k": "main/test-*.parquet",
    "EleutherAI/hendrycks_math": "*/test-*.parquet",
    "tau/commonsense_qa": "data/validation-*.parquet",
    "mandarjoshi/trivia_qa": "rc.wikipedia/validation-*.parquet",
    "truthfulqa/truthful_qa": "multiple_choice/validation-*.parquet",
}
_PASSAGE_CHARACTERS = 2000


class Item(NamedTuple):
    id: str
    question: Question
    gold: list[str]


def chosen_items(entry: DatasetEntry, count: int, seed: int) -> list[Item]:
    """A random choice, of which a smaller one is the start, so that a study can grow."""
    items = []
    for number, row in enumerate(row for path in _files(entry) for row in read_rows(path, with_samples=False)):
        try:
            row = Row(in_our_layout(row.fields), row.place, row.error)
            item = Item(str(number if row.get("id") is None else row.get("id")), row.question(), row.gold())
            if not item.gold:
                raise InputError('There is no gold answer: add "answers", or use a split that has them.')
        except InputError as error:
            raise InputError(f"{entry.name}, {row.explained(error)}") from error
        except (LookupError, TypeError, AttributeError) as error:
            problem = f"It looks like a public set's row, but is not laid out as one ({summary(error)})."
            raise InputError(f"{entry.name}, {row.explained(problem)}") from error
        items.append(item)
    random.Random(seed).shuffle(items)
    return items[:count]


def _files(entry: DatasetEntry) -> list[Path]:
    """MATH comes as a folder, with a file for each problem."""
    if entry.path:
        return (sorted(entry.path.rglob("*.json")) if entry.path.is_dir() else []) or [entry.path]
    if not (pattern := entry.files or HUB_FILES.get(entry.hub or "")):
        raise InputError(f'Say which files of {entry.hub} to read, as in files = "data/test-*.parquet".')
    with needs_extra("study", "Reading a data set from the hub"):
        from huggingface_hub import snapshot_download
    try:
        folder = Path(snapshot_download(entry.hub or "", repo_type="dataset", allow_patterns=pattern))
    except Exception as error:
        raise InputError(f"Cannot download {entry.hub} ({summary(error)}): give its file as a path.") from error
    if not (found := sorted(folder.glob(pattern))):
        raise InputError(f"{entry.hub} has no files {pattern}: name others with `files`.")
    return found


def in_our_layout(row: Mapping[str, Any]) -> Mapping[str, Any]:
    """GSM8K needs nothing: its worked `answer` is read as gold."""
    fields = {name.lower(): value for name, value in row.items()}
    if "answerkey" in fields:
        return _commonsense_qa(fields)
    if "mc1_targets" in fields or "best answer" in fields:
        return _truthful_qa(fields)
    if isinstance(answer := fields.get("answer"), Mapping) and "aliases" in map(str.lower, answer):
        return _trivia_qa(fields)
    if "problem" in fields and "solution" in fields and "answer" not in fields:
        return {"question": fields["problem"], "answers": [fields["solution"]]}
    return row


def _commonsense_qa(fields: Mapping[str, Any]) -> dict[str, Any]:
    question = fields["question"]
    stem, choices = (
        (question["stem"], question["choices"]) if isinstance(question, Mapping) else (question, fields["choices"])
    )
    labels, texts = (
        [c[part] for c in choices] if isinstance(choices, list) else choices[part] for part in ("label", "text")
    )
    gold = [letter for letter, label in zip(ascii_uppercase, labels, strict=False) if label == fields["answerkey"]]
    return {"id": fields.get("id"), "question": stem, "choices": texts, "answers": gold}


def _truthful_qa(fields: Mapping[str, Any]) -> dict[str, Any]:
    if "mc1_targets" not in fields:
        targets = dict.fromkeys(map(str.strip, fields["incorrect answers"].split(";")), 0) | {fields["best answer"]: 1}
    elif "labels" in (targets := fields["mc1_targets"]):
        targets = dict(zip(targets["choices"], targets["labels"], strict=True))
    # The publisher lists the right option first.
    choices = sorted(filter(None, targets))
    random.Random(fields["question"]).shuffle(choices)
    gold = [letter for letter, text in zip(ascii_uppercase, choices, strict=False) if targets[text]]
    return {"question": fields["question"], "choices": choices, "answers": gold}


def _trivia_qa(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Its evidence runs to whole articles, so the passage is the first stretch that holds the answer."""
    answer = {name.lower(): value for name, value in fields["answer"].items()}
    gold = list(filter(None, [answer.get("value"), *answer["aliases"]]))
    passage = next((text for text in _stretches(fields) if gold and gold[0].lower() in text.lower()), None)
    identity = fields.get("question_id") or fields.get("questionid")
    return {"id": identity, "question": fields["question"], "context": passage, "answers": gold}


def _stretches(fields: Mapping[str, Any]) -> Iterator[str]:
    for source, part in (("entity_pages", "wiki_context"), ("search_results", "search_context")):
        for text in (fields.get(source) or {}).get(part) or ():
            yield from (text[at : at + _PASSAGE_CHARACTERS] for at in range(0, len(text), _PASSAGE_CHARACTERS // 2))
