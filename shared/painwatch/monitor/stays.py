"""A stay is one patient under one camera, from admission to discharge."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from painwatch.errors import StayError
from painwatch.region import Region

CAMERA_NAME = r"[A-Za-z0-9:_-]{1,128}"  # what AWS IoT allows for a thing
MIN_FPS, MAX_FPS = 0.2, 60  # any slower, and two frames would open an alert


@dataclass(frozen=True)
class Pause:
    start_ms: int
    end_ms: int


@dataclass(frozen=True, kw_only=True)
class Stay:
    id: str  # random, so that it can travel in a notice
    camera: str
    number: int  # its place among the camera's stays
    ward: str
    bed: str
    admitted_ms: int
    discharged_ms: int | None = None
    fps: float = 1.0  # the rate at which the camera sends frames
    region: Region = field(default_factory=Region)
    pauses: tuple[Pause, ...] = ()
    version: int = 0  # the number of times it has been stored

    def __post_init__(self) -> None:
        if not re.fullmatch(CAMERA_NAME, self.camera):
            raise StayError("a camera's name is 1 to 128 letters, digits, colons, _ or -")
        if not self.ward.strip():
            raise StayError("a stay needs a ward, which its notices are routed by")
        if not MIN_FPS <= self.fps <= MAX_FPS:
            raise StayError(f"a camera sends {MIN_FPS} to {MAX_FPS} frames a second")
        if self.discharged_ms is not None and self.discharged_ms < self.admitted_ms:
            raise StayError("a stay cannot end before it began")

    def watches(self, at_ms: int) -> bool:
        """Whether a frame captured then may be scored and kept."""
        ended = self.discharged_ms is not None and at_ms >= self.discharged_ms
        paused = any(pause.start_ms <= at_ms < pause.end_ms for pause in self.pauses)
        return at_ms >= self.admitted_ms and not ended and not paused


def stay_watching(stays: Iterable[Stay], at_ms: int) -> Stay | None:
    return next((stay for stay in stays if stay.watches(at_ms)), None)
