"""Tells a frozen camera from a patient who lies still.

A sensor's noise makes every picture new, or every keyframe where the encoder skips the rest. A
frozen picture either never changes, or, behind an encoder, keeps returning to pictures seen before.
How much a picture changes is no guide: a still face, heavily compressed, hardly changes at all.
"""

import zlib
from collections import OrderedDict, deque

import cv2
import numpy as np

UNCHANGED_MS = 60_000
_CHANGES = 40  # the latest, by which a camera is judged
_RETURNS_TO_FREEZE, _NEW_TO_THAW = 20, 20
# Pictures: more than an encoder's cycle, and so few that a dim sleeper under the heaviest
# compression, who has only some thousands of different pictures, seldom repeats one by chance.
_REMEMBERED = 300
_MARGIN = 0.15  # of the height, above and below, where cameras print a running clock


class FreezeDetector:
    def __init__(self) -> None:
        self._frozen = False
        self._seen: OrderedDict[int, None] = OrderedDict()  # the latest last
        self._returns: deque[bool] = deque(maxlen=_CHANGES)
        self._changed_ms = self._new_in_a_row = 0

    def is_frozen(self, at_ms: int, jpeg: bytes) -> bool:
        """Takes the camera's next frame."""
        picture = _fingerprint(jpeg)
        if picture != next(reversed(self._seen), None):
            self._returns.append(returned := picture in self._seen)
            self._new_in_a_row = 0 if returned else self._new_in_a_row + 1
            self._changed_ms, self._seen[picture] = at_ms, None
            self._seen.move_to_end(picture)
            if len(self._seen) > _REMEMBERED:
                self._seen.popitem(last=False)
        elif at_ms - self._changed_ms > UNCHANGED_MS:
            self._frozen, self._new_in_a_row = True, 0
        if sum(self._returns) >= _RETURNS_TO_FREEZE:
            self._frozen = True
        elif self._new_in_a_row >= _NEW_TO_THAW:  # one or two are only a reconnect
            self._frozen = False
        return self._frozen


def _fingerprint(jpeg: bytes) -> int:
    """Of the pixels, since a camera may write a time or a counter into each file's header."""
    grey = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    if grey is None:
        return zlib.crc32(jpeg)
    margin = int(_MARGIN * len(grey))
    return zlib.crc32(grey[margin : len(grey) - margin].tobytes())
