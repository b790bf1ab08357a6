"""When evidence opens or extends an alert. Scoring never closes or retracts one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from painwatch.monitor.rule import Reading, find_episode
from painwatch.monitor.stays import Stay

LATE_AFTER_MS = 300_000


class Cause(StrEnum):
    PAIN = "pain"
    CLOCK = "clock"


@dataclass(frozen=True, kw_only=True)
class Alert:
    stay_id: str
    cause: Cause
    # Its place among the stay's alerts of this cause. Only the last can be active, and two
    # writers that open one at the same time collide on the number.
    number: int
    ward: str
    opened_ms: int
    first_seen_ms: int
    last_seen_ms: int
    late: bool = False
    assessed_ms: int | None = None
    closed_ms: int | None = None
    step: int = 1  # of escalation; each step gets one notice
    notified_step: int = 0
    version: int = 0  # the number of times it has been stored

    @property
    def id(self) -> str:
        return f"{self.stay_id}-{self.cause}-{self.number}"

    @property
    def kind(self) -> str:
        return "pain" if self.cause is Cause.PAIN else "technical"

    @property
    def notice_due(self) -> bool:
        return self.step > self.notified_step


def pain_alert(
    stay: Stay, history: Sequence[Alert], readings: Iterable[Reading], now_ms: int
) -> Alert | None:
    """The alert to write, if these readings change anything. `history` is oldest first."""
    pain_times = (reading.captured_ms for reading in readings if reading.score.pain)
    episode = find_episode((t for t in pain_times if not _dealt_with(t, history)), stay.fps)
    if episode is None:
        return None
    first, last = episode.first_pain_ms, episode.last_pain_ms
    return _open_or_extend(stay, Cause.PAIN, history, first, last, now_ms)


def clock_alert(stay: Stay, history: Sequence[Alert], at_ms: int, now_ms: int) -> Alert | None:
    if _dealt_with(at_ms, history):
        return None
    return _open_or_extend(stay, Cause.CLOCK, history, at_ms, at_ms, now_ms)


def _dealt_with(at_ms: int, history: Sequence[Alert]) -> bool:
    """Whether a clinician has assessed the patient since, or a closed alert covered the moment."""
    return any(
        (alert.assessed_ms is not None and at_ms <= alert.assessed_ms)
        or (alert.closed_ms is not None and alert.first_seen_ms <= at_ms <= alert.last_seen_ms)
        for alert in history
    )


def _open_or_extend(
    stay: Stay, cause: Cause, history: Sequence[Alert], first_ms: int, last_ms: int, now_ms: int
) -> Alert | None:
    if history and (active := history[-1]).closed_ms is None:
        extended = replace(
            active,
            first_seen_ms=min(active.first_seen_ms, first_ms),
            last_seen_ms=max(active.last_seen_ms, last_ms),
        )
        return None if extended == active else extended
    if stay.discharged_ms is not None:
        return None
    return Alert(
        stay_id=stay.id,
        cause=cause,
        number=len(history) + 1,
        ward=stay.ward,
        opened_ms=now_ms,
        first_seen_ms=first_ms,
        last_seen_ms=last_ms,
        late=now_ms - last_ms > LATE_AFTER_MS,
    )
