"""One upload's way to readings and alerts. Every step can be repeated after a crash."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from painwatch.errors import UnreadableError
from painwatch.images import decode_image
from painwatch.monitor import uploads
from painwatch.monitor.alerts import Cause, clock_alert, pain_alert
from painwatch.monitor.rule import WINDOW_MS, Reading
from painwatch.monitor.stays import Stay, stay_watching
from painwatch.monitor.uploads import UploadedFrame
from painwatch.scorer import Scorer
from painwatch.store.frames import FrameBucket, StoredUpload
from painwatch.store.readings import ReadingTable
from painwatch.store.ward import WardTable


class Outcome(StrEnum):
    SCORED = "Scored"
    MISNAMED = "Misnamed"
    GONE = "Gone"  # an earlier delivery deleted it, or it expired
    UNWATCHED = "Unwatched"  # outside every stay, or in a privacy pause
    SET_ASIDE = "SetAside"


@dataclass(frozen=True)
class Ingest:
    bucket: FrameBucket
    ward: WardTable
    readings: ReadingTable
    scorer: Callable[[], Scorer]  # called only when there is something to score
    now_ms: Callable[[], int]

    def handle(self, key: str) -> Outcome:
        name = uploads.parse_key(key)
        if name is None:
            return Outcome.MISNAMED
        upload = self.bucket.get(key, uploads.MAX_UPLOAD_BYTES)
        if upload is None:
            return Outcome.GONE
        frames = uploads.without_future(uploads.frames_in(name, upload.data), upload.received_ms)
        typical = frames[(len(frames) - 1) // 2]  # so that one stray name does not condemn a zip
        skew_ms = uploads.clock_skew_ms(typical.captured_ms, upload.sent_at, upload.received_ms)

        # With a wrong clock, the corrected time decides only whether a frame may be kept.
        stays = self.ward.stays_since(name.camera, frames[0].captured_ms - skew_ms)
        watched: dict[Stay, list[UploadedFrame]] = defaultdict(list)
        for frame in frames:
            if stay := stay_watching(stays, frame.captured_ms - skew_ms):
                watched[stay].append(frame)
        kept = [frame for stay_frames in watched.values() for frame in stay_frames]
        if not kept:
            self.bucket.delete(upload)
            return Outcome.UNWATCHED
        trimmed = uploads.zip_frames(f for f in kept if f.name) if kept != frames else None
        if skew_ms:
            self._set_aside(upload, list(watched), trimmed)
            return Outcome.SET_ASIDE

        for stay, stay_frames in watched.items():
            self.record(stay, list(self._score(stay, stay_frames)), key)
        # Last, because the trimmed zip is announced as a new upload and replaces this one.
        if trimmed is not None and any(frame.name for frame in kept):
            self.bucket.replace(upload, trimmed)
        elif trimmed is not None:
            self.bucket.delete(upload)
        return Outcome.SCORED

    def record(self, stay: Stay, readings: Sequence[Reading], source: str) -> None:
        """Store readings, then test every window that they touch.

        Duplicates are tested too, since the first delivery may have crashed between the steps.
        Of two uploads handled at once, the later to store sees both.
        """
        for stored in self.readings.add(stay.id, readings, source, self.now_ms()):
            pain_times = [reading.captured_ms for reading in stored if reading.score.pain]
            if pain_times:  # without pain they complete no window
                start_ms, end_ms = min(pain_times) - WINDOW_MS, max(pain_times) + WINDOW_MS
                nearby = self.readings.between(stay.id, start_ms, end_ms)
                decide = partial(pain_alert, readings=nearby, now_ms=self.now_ms())
                self.ward.raise_alert(stay, Cause.PAIN, decide)

    def _score(self, stay: Stay, frames: Sequence[UploadedFrame]) -> Iterator[Reading]:
        scorer = self.scorer()
        pixels_left = uploads.MAX_UPLOAD_PIXELS
        for frame in frames:
            try:
                if frame.problem:
                    raise UnreadableError(frame.problem)
                if pixels_left <= 0:
                    limit = uploads.MAX_UPLOAD_PIXELS // 10**6
                    raise UnreadableError(f"upload is over the limit of {limit} megapixels")
                pixels = decode_image(frame.data)
            except UnreadableError as error:
                yield Reading(frame.captured_ms, scorer.unreadable(str(error)))
                continue
            pixels_left -= pixels.shape[0] * pixels.shape[1]
            yield Reading(frame.captured_ms, scorer.score(pixels, region=stay.region))

    def _set_aside(self, upload: StoredUpload, stays: list[Stay], trimmed: bytes | None) -> None:
        decide = partial(clock_alert, at_ms=upload.received_ms, now_ms=self.now_ms())
        for stay in stays:
            self.ward.raise_alert(stay, Cause.CLOCK, decide)
        self.bucket.set_aside(upload, trimmed)
