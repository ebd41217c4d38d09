"""Warnings that many threads may have cause for, each given once."""

import threading
import warnings


class Notices:
    def __init__(self) -> None:
        self._said: set[str] = set()
        self._lock = threading.Lock()

    def say(self, warning: str, topic: str | None = None) -> None:
        """Of the warnings with one topic, only the first is given."""
        with self._lock:
            if (topic or warning) not in self._said:
                self._said.add(topic or warning)
                warnings.warn(warning, stacklevel=1)
