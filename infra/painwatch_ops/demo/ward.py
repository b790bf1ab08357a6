"""Admits a patient to each bed, uploads its feed, and reads back what the handlers stored."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from painwatch.clock import now_ms
from painwatch.errors import PainwatchError
from painwatch.monitor.alerts import Alert
from painwatch.monitor.rule import Reading
from painwatch.monitor.stays import Stay
from painwatch.monitor.uploads import UploadedFrame, upload_key, zip_frames
from painwatch.status import Status
from painwatch_ops.demo.feeds import Feed
from painwatch_ops.local.stack import LocalStack

_LAST_MS = 10**13 - 1


@dataclass(frozen=True)
class Bed:
    name: str
    readings: list[Reading]
    alerts: list[Alert]

    @property
    def scored(self) -> int:
        return sum(reading.score.status is Status.OK for reading in self.readings)

    def as_json(self) -> dict[str, Any]:
        return {
            "bed": self.name,
            "frames": len(self.readings),
            "scored": self.scored,
            "alerts": [{"kind": alert.kind} for alert in self.alerts],
        }


class DemoWard:
    def __init__(self, stack: LocalStack, feeds: Sequence[Feed]) -> None:
        self._stack = stack
        # A recording is dated back by its length, so that it can play faster than real time and
        # still never show the handlers a frame from the future.
        now_s = now_ms() // 1000
        self._playing = [
            (feed, self._admit(feed, (now_s - feed.recorded_s) * 1000)) for feed in feeds
        ]
        self._stays = [stay for _, stay in self._playing]

    def play(self) -> Iterator[None]:
        """Yields each time that every bed's next upload has been handled."""
        while self._playing:
            self._playing = [(feed, stay) for feed, stay in self._playing if self._send(feed, stay)]
            self._stack.drain()
            if self._stack.dead_letters():
                raise PainwatchError(f"a handler kept failing:\n{self._stack.log()[-3000:]}")
            yield

    def beds(self) -> list[Bed]:
        readings, ward = self._stack.readings, self._stack.ward
        return [
            Bed(stay.bed, readings.between(stay.id, 0, _LAST_MS), ward.alerts(stay.id))
            for stay in self._stays
        ]

    def _admit(self, feed: Feed, at_ms: int) -> Stay:
        return self._stack.ward.admit(
            f"camera-{feed.name}", ward="demo", bed=feed.name, at_ms=at_ms
        )

    def _send(self, feed: Feed, stay: Stay) -> bool:
        frames = [
            UploadedFrame(at_ms := stay.admitted_ms + 1000 * second, f"{at_ms}.jpg", jpeg)
            for second, jpeg in islice(feed.frames, feed.frames_per_upload)
        ]
        if frames:
            # Only a video that is longer than it claims has to wait.
            time.sleep(max(frames[-1].captured_ms - now_ms(), 0) / 1000)
            key = upload_key(stay.camera, frames[0].captured_ms, ".zip")
            self._stack.bucket.put(key, zip_frames(frames), sent_at_ms=now_ms())
        return len(frames) == feed.frames_per_upload
