"""A study's folder: a file for each model and data set, which is all that analysis needs."""

import os
from pathlib import Path
from typing import Any

from howsure.core.errors import InputError
from howsure.core.storage import opened_json, save_json, writing
from howsure.studies.config import file_name

FORMAT = 1


class StudyFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.plan, self.summary, self.profiles = (path / f"{name}.json" for name in ("plan", "summary", "profiles"))

    def create(self) -> None:
        if self.path.is_dir() and any(self.path.iterdir()) and not (self.path / "cells").is_dir():
            raise InputError(f"{self.path} holds other files: name a new folder, or that of an earlier study.")
        with writing(self.path):
            for name in ("cells", "samples"):
                (self.path / name).mkdir(parents=True, exist_ok=True)

    def cell(self, model: str, dataset: str) -> Path:
        return self.path / "cells" / f"{file_name(model)}.{file_name(dataset)}.json"

    def store(self, model: str) -> Path:
        return self.path / "samples" / f"{file_name(model)}.sqlite"


def write_part(path: Path, fields: dict[str, Any]) -> None:
    save_json(path, {"howsure_study": FORMAT} | fields)


def is_part(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return b'"howsure_study"' in file.read(40)


def read_part(path: Path) -> dict[str, Any]:
    with opened_json(path, "study", FORMAT, "run the study with its config, after removing any damaged file") as fields:
        return fields
