"""One camera's log lines, without the repeats that a lasting fault would fill a log with."""

import logging
import math
import time

_REPEAT_AFTER_S = 3600


class CameraLog:
    def __init__(self, camera: str) -> None:
        self._camera = camera
        self._states: dict[str, str] = {}
        self._warned_s: dict[str, float] = {}

    def state(self, topic: str, text: str) -> None:
        """Logged when it changes."""
        if self._states.get(topic) != text:
            self._states[topic] = text
            self._write(text)

    def warn(self, text: str) -> None:
        """Logged at most once an hour."""
        if time.monotonic() - self._warned_s.get(text, -math.inf) > _REPEAT_AFTER_S:
            self._warned_s[text] = time.monotonic()
            self._write(text)

    def _write(self, text: str) -> None:
        logging.getLogger(__name__).warning("%s: %s", self._camera, text)
