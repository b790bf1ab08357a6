"""What the passing of time does to a stay, and when that next needs looking at."""

from collections.abc import Sequence
from dataclasses import replace

from painwatch.monitor.alerts import LADDER, Alert, Cause, Ending
from painwatch.monitor.minutes import MINUTE_MS, Minute, Pulse, totals
from painwatch.monitor.paging import closed, opened, paged
from painwatch.monitor.stays import Stay

CLIMB_AFTER_MS = {Cause.PAIN: 3 * MINUTE_MS, Cause.REASSESS: 15 * MINUTE_MS}
REPEAT_AFTER_MS = 10 * MINUTE_MS  # at the top of the ladder, and for pain that goes on
SILENT_AFTER_MS, UNSEEN_AFTER_MS = 2 * MINUTE_MS, 15 * MINUTE_MS
QUIET_MINUTES, QUIET_PAIN_S, QUIET_SEEN_SHARE = 5, 6, 0.5


def tick(stay: Stay, pulse: Pulse, minutes: Sequence[Minute], now_ms: int) -> Stay:
    """`minutes` are the latest, back to at least QUIET_MINUTES whole ones."""
    if stay.discharged_ms is not None:
        return stay
    if stay.reassess_ms is not None and stay.reassess_ms <= now_ms:
        stay = opened(stay, Cause.REASSESS, stay.reassess_ms, stay.reassess_ms, now_ms)
        stay = replace(stay, reassess_ms=None)
    pain = stay.alert_for(Cause.PAIN)
    if pain and _may_close(stay, pain) and _seen_quiet(pain, minutes, now_ms):
        stay = closed(stay, [Cause.PAIN], Ending.QUIET, now_ms)
    for alert in filter(None, map(stay.alert_for, CLIMB_AFTER_MS)):
        if (page_ms := _next_page_ms(stay, alert)) is not None and page_ms <= now_ms:
            rung = min(alert.rung + 1, len(LADDER) - 1) if alert.waiting else 0
            stay = paged(stay, alert, now_ms, rung)
    return _watch_camera(stay, pulse, now_ms)


def due_ms(stay: Stay, now_ms: int) -> int | None:
    """None for a bed that is well: its pulse calls the watchdog if the face is lost."""
    if stay.discharged_ms is not None:
        return None
    times = [stay.check_ms, stay.reassess_ms]
    for alert in (alert for alert in stay.alerts if alert.closed_ms is None):
        times.append(_next_page_ms(stay, alert))
        if alert.cause.is_technical or (alert.cause is Cause.PAIN and _may_close(stay, alert)):
            times.append(_next_minute(now_ms))
    return min((time for time in times if time is not None), default=None)


def _next_page_ms(stay: Stay, alert: Alert) -> int | None:
    if alert.cause.is_technical or stay.silent:
        return None
    if alert.waiting:
        at_top = alert.rung == len(LADDER) - 1
        if at_top and alert.cause is Cause.REASSESS:
            return None
        wait_ms = REPEAT_AFTER_MS if at_top else CLIMB_AFTER_MS[alert.cause]
        return (alert.paged_ms or alert.opened_ms) + wait_ms
    if alert.snoozed_until_ms is not None:
        return alert.snoozed_until_ms
    again_ms = (alert.acknowledged_ms or 0) + REPEAT_AFTER_MS
    return again_ms if alert.last_seen_ms >= again_ms else None


def _may_close(stay: Stay, alert: Alert) -> bool:
    return stay.silent or not alert.waiting  # in silent mode no one is asked to acknowledge


def _seen_quiet(alert: Alert, minutes: Sequence[Minute], now_ms: int) -> bool:
    """Blindness never closes an alert, and nor do minutes from before its pain ended."""
    end_ms = now_ms - now_ms % MINUTE_MS
    start_ms = end_ms - QUIET_MINUTES * MINUTE_MS
    since = [minute for minute in minutes if minute.start_ms >= start_ms]
    seen_s = totals([minute for minute in since if minute.start_ms < end_ms]).seen_s
    return (
        alert.last_seen_ms < start_ms
        and all(minute.pain_s <= QUIET_PAIN_S for minute in since)
        and seen_s >= QUIET_SEEN_SHARE * QUIET_MINUTES * 60
    )


def _watch_camera(stay: Stay, pulse: Pulse, now_ms: int) -> Stay:
    if pause := stay.pause_at(now_ms):
        return replace(stay, check_ms=pause.end_ms + SILENT_AFTER_MS)
    sending = now_ms - pulse.frame_ms < SILENT_AFTER_MS
    seen = pulse.due_ms is not None and now_ms < pulse.due_ms

    clock = stay.alert_for(Cause.CLOCK)
    if clock and sending and now_ms - clock.last_seen_ms > 2 * SILENT_AFTER_MS:
        stay = closed(stay, [Cause.CLOCK], Ending.RECOVERED, now_ms)
    if sending:
        stay = closed(stay, [Cause.SILENT], Ending.RECOVERED, now_ms)
    if seen:
        stay = closed(stay, [Cause.UNSEEN], Ending.RECOVERED, now_ms)

    frame_ms, seen_ms = (max(ms, stay.watched_from_ms) for ms in (pulse.frame_ms, pulse.seen_ms))
    if now_ms - frame_ms >= SILENT_AFTER_MS and not clock:  # a wrong clock explains the silence
        stay = opened(stay, Cause.SILENT, frame_ms, frame_ms, now_ms)
    elif sending and now_ms - seen_ms >= UNSEEN_AFTER_MS:
        stay = opened(stay, Cause.UNSEEN, seen_ms, seen_ms, now_ms)
    return replace(stay, check_ms=None if seen else _next_minute(now_ms))


def _next_minute(now_ms: int) -> int:
    return now_ms - now_ms % MINUTE_MS + MINUTE_MS
