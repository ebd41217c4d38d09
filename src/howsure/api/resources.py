"""What a client and its copies share."""

import threading
from pathlib import Path

from howsure.core.errors import InputError
from howsure.core.records import FilePath
from howsure.models import Deferred, Model, ModelLike, resolve_model
from howsure.models.store import SampleStore


class Resources:
    """Models and stores, each opened once, on first use."""

    def __init__(self) -> None:
        self._models: list[tuple[object, Model]] = []
        self._stores: dict[Path, SampleStore] = {}
        self._lock, self._is_closed = threading.Lock(), False

    def model(self, given: ModelLike | Deferred | None, ray: str | None) -> Model:
        with self._lock:
            for key, model in self._models:
                if key == (given, ray):
                    return model
            self._models.append(((given, ray), model := resolve_model(given, ray)))
            return model

    def store(self, path: FilePath) -> SampleStore:
        with self._lock:
            if (key := Path(path).resolve()) not in self._stores:
                self._stores[key] = SampleStore(path)
            return self._stores[key]

    def check_open(self) -> None:
        if self._is_closed:
            raise InputError("The client is closed: make a new one.")

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._models.clear()
            while self._stores:
                self._stores.popitem()[1].close()
