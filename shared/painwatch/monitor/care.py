"""What clinicians do to a stay. Each returns the stay as it should be, or says why it cannot."""

from dataclasses import dataclass, replace

from painwatch.errors import StayError
from painwatch.monitor.alerts import Alert, Cause, Ending
from painwatch.monitor.minutes import MINUTE_MS
from painwatch.monitor.paging import acknowledged, closed, paged
from painwatch.monitor.rule import Sensitivity
from painwatch.monitor.stays import Bed, Consent, Placement, Span, Stay, Take
from painwatch.monitor.timers import SILENT_AFTER_MS
from painwatch.region import Region

MAX_PAUSES, MAX_MOVES = 2000, 100  # they keep the stay within DynamoDB's item size


@dataclass(frozen=True, kw_only=True)
class Assessment:
    id: str  # chosen by the sender, so that a repeated request is recognised
    at_ms: int
    by: str
    scale: str  # "self-report" or "painad"; both run from 0 to 10
    score: int
    alert_number: int | None = None
    alert_was_right: bool | None = None
    note: str = ""
    given: str = ""  # the intervention, if there was one
    reassess_minutes: int = 30
    hold_minutes: int = 0  # new pain opens an alert at once, and pages only after this


def admitted(stay_id: str, bed: Bed, patient: str, consent: Consent, now_ms: int) -> Stay:
    return Stay(
        id=stay_id,
        patient=patient,
        consent=consent,
        placements=(Placement(bed=bed, start_ms=now_ms),),
        check_ms=now_ms + SILENT_AFTER_MS,
    )


def discharged(stay: Stay, now_ms: int) -> Stay:
    stay = closed(_left_bed(stay, now_ms), Cause, Ending.DISCHARGED, now_ms)
    return replace(stay, reassess_ms=None)


def moved(stay: Stay, bed: Bed, now_ms: int) -> Stay:
    """The patient's alerts go along. The region, the baseline and the camera's alerts do not."""
    if bed.camera == stay.bed.camera:
        raise StayError("the patient is in that bed already")
    if len(stay.placements) > MAX_MOVES:
        raise StayError(f"a stay is limited to {MAX_MOVES} moves; discharge and admit again")
    new_ward, stay = bed.ward != stay.bed.ward, _left_bed(stay, now_ms)
    arrival = Placement(bed=bed, start_ms=stay.placement.end_ms)
    stay = closed(stay, (cause for cause in Cause if cause.is_technical), Ending.MOVED, now_ms)
    stay = replace(stay, placements=(*stay.placements, arrival), check_ms=now_ms + SILENT_AFTER_MS)
    return _page_waiting(stay, now_ms) if new_ward else stay


def consent_withdrawn(stay: Stay, now_ms: int) -> Stay:
    if stay.consent.withdrawn_ms is not None:
        return stay
    stay = discharged(stay, now_ms) if stay.discharged_ms is None else stay
    return replace(
        stay,
        consent=replace(stay.consent, training=False, withdrawn_ms=now_ms),
        placements=tuple(replace(p, baseline=None, draft=None) for p in stay.placements),
    )


def paused(stay: Stay, minutes: int, now_ms: int) -> Stay:
    """For that long from now, whether or not a pause is running. 0 minutes resumes."""
    _check_active(stay)
    running, end_ms = stay.pause_at(now_ms), now_ms + minutes * MINUTE_MS
    if running:
        pauses = tuple(
            Span(p.start_ms, max(end_ms, p.start_ms)) if p is running else p for p in stay.pauses
        )
    elif minutes == 0:
        return stay
    elif len(stay.pauses) >= MAX_PAUSES:
        raise StayError(f"a stay is limited to {MAX_PAUSES} pauses; discharge and admit again")
    else:
        pauses = (*stay.pauses, Span(now_ms, end_ms))
    return replace(stay, pauses=pauses, check_ms=end_ms + SILENT_AFTER_MS)


def adjusted(stay: Stay, sensitivity: Sensitivity, silent: bool, now_ms: int) -> Stay:
    _check_active(stay)
    after = replace(stay, sensitivity=sensitivity, silent=silent)
    return _page_waiting(after, now_ms) if stay.silent and not silent else after


def with_region(stay: Stay, region: Region) -> Stay:
    _check_active(stay)
    return stay.with_placement(replace(stay.placement, region=region))


def baseline_asked(stay: Stay, now_ms: int) -> Stay:
    _check_active(stay)
    if stay.pause_at(now_ms):
        raise StayError("the camera is paused; resume it first")
    return stay.with_placement(replace(stay.placement, draft=Take(asked_ms=now_ms)))


def baseline_taken(stay: Stay, take: Take) -> Stay:
    """A result is dropped if a retake or a move has overtaken it."""
    if stay.placement.draft != Take(asked_ms=take.asked_ms):
        return stay
    return stay.with_placement(replace(stay.placement, draft=take))


def baseline_accepted(stay: Stay, asked_ms: int, confirmed: bool = False) -> Stay:
    _check_active(stay)
    draft, baseline = stay.placement.draft, stay.placement.baseline
    if baseline and baseline.asked_ms == asked_ms:
        return stay
    if not (draft and draft.asked_ms == asked_ms and draft.crops):
        raise StayError("that take has no usable pictures, or a newer one has replaced it")
    if draft.looks_pained and not confirmed:
        raise StayError("the face looks pained; retake it, or confirm that this is how they rest")
    return stay.with_placement(replace(stay.placement, baseline=draft, draft=None))


def alert_acknowledged(stay: Stay, number: int, by: str, now_ms: int) -> Stay:
    alert = _open_alert(stay, number)
    return stay.with_alert(acknowledged(alert, by, now_ms)) if alert.waiting else stay


def alert_snoozed(stay: Stay, number: int, minutes: int, by: str, now_ms: int) -> Stay:
    alert = acknowledged(_open_alert(stay, number), by, now_ms)
    if alert.cause.is_technical:
        raise StayError("a technical alert pages only once, so there is nothing to snooze")
    return stay.with_alert(replace(alert, snoozed_until_ms=now_ms + minutes * MINUTE_MS))


def assessed(stay: Stay, assessment: Assessment) -> Stay:
    if assessment.id == stay.assessment_id:
        return stay
    _check_active(stay)
    if (assessment.alert_number or 0) > stay.alerts_opened:
        raise StayError(f"this stay has no alert {assessment.alert_number}")
    at_ms = max(assessment.at_ms, stay.assessed_ms or 0)
    # An earlier dose's timer runs on, unless this assessment starts another.
    reassess_ms = at_ms + assessment.reassess_minutes * MINUTE_MS
    return replace(
        closed(stay, (Cause.PAIN, Cause.REASSESS), Ending.ASSESSED, at_ms),
        assessed_ms=at_ms,
        assessed_by=assessment.by,
        assessment_id=assessment.id,
        covered=(),
        reassess_ms=reassess_ms if assessment.given else _unless_near(stay.reassess_ms, at_ms),
        hold_pages_until_ms=at_ms + assessment.hold_minutes * MINUTE_MS,
    )


def _unless_near(reassess_ms: int | None, now_ms: int) -> int | None:
    """An assessment in a timer's last ten minutes is the reassessment."""
    return reassess_ms if reassess_ms and reassess_ms - now_ms > 10 * MINUTE_MS else None


def _left_bed(stay: Stay, now_ms: int) -> Stay:
    _check_active(stay)
    end_ms = max(now_ms, stay.placement.start_ms)  # two functions' clocks may differ a little
    return stay.with_placement(replace(stay.placement, end_ms=end_ms, draft=None))


def _page_waiting(stay: Stay, now_ms: int) -> Stay:
    for alert in stay.alerts:
        if alert.waiting and alert.closed_ms is None:
            stay = paged(stay, alert, now_ms, max(alert.rung, int(alert.cause.is_technical)))
    return stay


def _open_alert(stay: Stay, number: int) -> Alert:
    for alert in stay.alerts:
        if alert.number == number:
            return alert
    raise StayError("that alert has closed")


def _check_active(stay: Stay) -> None:
    if stay.discharged_ms is not None:
        raise StayError("the stay has ended")
