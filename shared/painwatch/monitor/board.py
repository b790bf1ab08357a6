"""A bed's state on the board. None of them says that there is no pain."""

from collections.abc import Sequence
from enum import StrEnum

from painwatch.monitor.alerts import Cause
from painwatch.monitor.minutes import MINUTE_MS, Minute, Pulse, totals
from painwatch.monitor.stays import Stay
from painwatch.monitor.timers import QUIET_PAIN_S

_STALE_MS = MINUTE_MS


class State(StrEnum):
    """Worst first."""

    ALERT = "alert"
    REASSESS = "reassess"
    ACKNOWLEDGED = "acknowledged"
    NO_SIGNAL = "no_signal"
    UNSEEN = "unseen"
    FLAGGED = "flagged"  # some pain lately, and not enough for an alert
    STARTING = "starting"
    PAUSED = "paused"
    WATCHING = "watching"
    DISCHARGED = "discharged"
    EMPTY = "empty"

    @property
    def rank(self) -> int:
        return list(State).index(self)


def state_of(stay: Stay, pulse: Pulse, minutes: Sequence[Minute], now_ms: int) -> State:
    """From the readings' own age, so that it is true even if the watchdog is not running."""
    pain = stay.alert_for(Cause.PAIN)
    lately = [minute for minute in minutes if now_ms - minute.start_ms < 5 * MINUTE_MS]
    tests = {
        State.DISCHARGED: stay.discharged_ms is not None,
        State.ALERT: pain and pain.waiting,
        State.REASSESS: stay.alert_for(Cause.REASSESS),
        State.ACKNOWLEDGED: pain,
        State.PAUSED: stay.pause_at(now_ms),
        State.STARTING: max(pulse.frame_ms, now_ms - _STALE_MS) < stay.watched_from_ms,
        State.NO_SIGNAL: now_ms - pulse.frame_ms >= _STALE_MS,
        State.UNSEEN: now_ms - pulse.seen_ms >= _STALE_MS,
        State.FLAGGED: totals(lately).pain_s > QUIET_PAIN_S,
    }
    return next(filter(tests.get, tests), State.WATCHING)
