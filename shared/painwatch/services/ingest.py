"""One upload's way to readings and alerts."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from pathlib import Path

from painwatch.errors import BaselineError, UnreadableError
from painwatch.images import open_bytes
from painwatch.monitor import uploads
from painwatch.monitor.minutes import MINUTE_MS, summarise_minute
from painwatch.monitor.paging import note_pain, note_wrong_clock
from painwatch.monitor.rule import WINDOW_MS, Reading
from painwatch.monitor.stays import Placement, Stay, Take
from painwatch.monitor.uploads import UploadedFrame
from painwatch.pyramid import Pyramid
from painwatch.scorer import Baseline, Scorer
from painwatch.sources import Frame
from painwatch.store.frames import FrameBucket, StoredUpload
from painwatch.store.pictures import baseline_keys
from painwatch.store.readings import ReadingTable
from painwatch.store.ward import WardTable

log = logging.getLogger(__name__)
_CACHED_BASELINES = 2000  # about 25 MB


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
    _baselines: dict[tuple[str, str, Take], Baseline | None] = field(default_factory=dict)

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
        watched: dict[tuple[Stay, Placement], list[UploadedFrame]] = defaultdict(list)
        for stay in self.ward.stays_under(name.camera, frames[0].captured_ms - skew_ms):
            for placement, span in stay.watched(name.camera):
                if inside := [frame for frame in frames if frame.captured_ms - skew_ms in span]:
                    watched[stay, placement] += inside
        kept = [frame for stay_frames in watched.values() for frame in stay_frames]
        if not kept:
            self.bucket.delete(upload)
            return Outcome.UNWATCHED
        trimmed = uploads.zip_frames(f for f in kept if f.name) if len(kept) < len(frames) else None
        if skew_ms:
            self._set_aside(upload, [stay for stay, _ in watched], trimmed)
            return Outcome.SET_ASIDE

        for (stay, placement), stay_frames in watched.items():
            scorer = self.scorer()
            baseline = self._baseline(scorer, stay, placement.baseline)
            rows = scorer.score_frames(
                decoded_on_demand(stay_frames),
                baseline=baseline,
                region=placement.region,
                workers=1,
            )
            readings = [
                Reading(frame.captured_ms, row.score, key)
                for frame, row in zip(stay_frames, rows, strict=True)
            ]
            self.record(stay, placement, readings, baseline is not None)
        # Last, because the trimmed zip is announced as a new upload and replaces this one.
        if trimmed is not None and any(frame.name for frame in kept):
            self.bucket.replace(upload, trimmed)
        elif trimmed is not None:
            self.bucket.delete(upload)
        return Outcome.SCORED

    def record(
        self, stay: Stay, placement: Placement, readings: Sequence[Reading], with_baseline: bool
    ) -> None:
        """Store readings, then test every window that they touch.

        Duplicates are tested too, since the first delivery may have crashed between the steps.
        Of two uploads handled at once, the later to store sees both.
        """
        now_ms, fps = self.ward.now_ms(), placement.bed.fps
        items = self.readings.add(stay.id, readings, now_ms)
        for stored in items:
            minute_ms = stored[0].captured_ms - stored[0].captured_ms % MINUTE_MS
            in_pain = any(reading.score.pain for reading in stored)  # or they complete no window
            reach_ms = WINDOW_MS if in_pain else 0
            nearby = self.readings.between(
                stay.id, minute_ms - reach_ms, minute_ms + MINUTE_MS - 1 + reach_ms
            )
            if in_pain:
                here = [r for r in nearby if placement.start_ms <= r.captured_ms < placement.end_ms]
                decide = partial(note_pain, readings=here, fps=fps, now_ms=now_ms)
                # Read again: an alert may have closed while the frames were being scored.
                self.ward.change(self.ward.stay(stay.id), decide)
            self.readings.save_minute(stay.id, summarise_minute(minute_ms, nearby, fps))
        latest_ms = now_ms + uploads.MAX_CLOCK_SKEW_MS
        if past := [r for stored in items for r in stored if r.captured_ms <= latest_ms]:
            self.readings.beat(stay.id, past, with_baseline)

    def _baseline(self, scorer: Scorer, stay: Stay, take: Take | None) -> Baseline | None:
        """Made from the stored crops, so that it outlives a change of model."""
        if take is None or not scorer.takes_baselines:
            return None
        if (key := (scorer.model, stay.id, take)) not in self._baselines:
            crops = filter(None, map(self.bucket.read, baseline_keys(stay.id, take)))
            try:
                baseline = scorer.baseline(*crops, confirmed=take.looks_pained)
            except BaselineError:  # the dashboard then asks for another
                log.warning("a baseline has expired or does not suit the model; scoring without")
                baseline = None
            if len(self._baselines) >= _CACHED_BASELINES:
                del self._baselines[next(iter(self._baselines))]
            self._baselines[key] = baseline
        return self._baselines[key]

    def _set_aside(self, upload: StoredUpload, stays: list[Stay], trimmed: bytes | None) -> None:
        decide = partial(
            note_wrong_clock, received_ms=upload.received_ms, now_ms=self.ward.now_ms()
        )
        for stay in stays:
            self.ward.change(stay, decide)
        self.bucket.set_aside(upload, trimmed)


def decoded_on_demand(frames: Sequence[UploadedFrame]) -> Iterator[Frame]:
    """As one video, with a bound on its pixels."""
    pixels_left = uploads.MAX_UPLOAD_PIXELS

    def read(frame: UploadedFrame) -> Pyramid:
        nonlocal pixels_left
        if frame.problem:
            raise UnreadableError(frame.problem)
        if pixels_left <= 0:
            limit = uploads.MAX_UPLOAD_PIXELS // 10**6
            raise UnreadableError(f"upload is over the limit of {limit} megapixels")
        picture = open_bytes(frame.data)
        pixels_left -= picture.width * picture.height
        return picture

    for index, frame in enumerate(frames):
        yield Frame(Path("upload"), index, frame.captured_ms / 1000, partial(read, frame))
