"""What the API answers."""

from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel, ConfigDict

from painwatch.clock import now_ms
from painwatch.monitor.alerts import LADDER, Alert, Cause, Ending, Role
from painwatch.monitor.board import State, state_of
from painwatch.monitor.care import Assessment
from painwatch.monitor.minutes import HOUR_MS, MINUTE_MS, Minute, Pulse, Totals, binned
from painwatch.monitor.rule import Sensitivity
from painwatch.monitor.stays import Bed, Consent, Span, Stay, Take
from painwatch.region import Region
from painwatch.status import Status
from painwatch_functions import wiring

_TO_ACCEPT_MS = 10 * MINUTE_MS  # after which frames scored without the baseline mean it is unusable
TREND_BINS, TREND_BIN_MS = 30, 2 * MINUTE_MS


class AlertView(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    stay_id: str
    number: int
    kind: str
    cause: Cause
    opened_ms: int
    first_seen_ms: int
    last_seen_ms: int
    late: bool
    waiting: bool
    paged_ms: int | None
    paged_up_to: Role | None = None
    acknowledged_ms: int | None
    acknowledged_by: str | None
    snoozed_until_ms: int | None
    closed_ms: int | None
    ending: Ending | None

    @classmethod
    def of(cls, alert: Alert) -> Self:
        reached = LADDER[alert.rung] if alert.step else None
        return cls.model_validate(alert).model_copy(update={"paged_up_to": reached})


class Series(BaseModel):
    """Seconds in each bin, oldest first. A bin with no frames is a gap."""

    start_ms: int
    bin_ms: int
    admitted_ms: int
    discharged_ms: int | None
    frames: list[int]
    seen_s: list[int]
    pain_s: list[int]

    @classmethod
    def of(
        cls, stay: Stay, minutes: Sequence[Minute], until_ms: int, bin_ms: int, count: int
    ) -> Self:
        start_ms = until_ms - until_ms % MINUTE_MS + MINUTE_MS - count * bin_ms
        bins = binned(minutes, start_ms, bin_ms, count)
        columns = {name: [getattr(b, name) for b in bins] for name in Totals.__annotations__}
        return cls(
            start_ms=start_ms,
            bin_ms=bin_ms,
            admitted_ms=stay.admitted_ms,
            discharged_ms=stay.discharged_ms,
            **columns,
        )


class Summary(BaseModel):
    """A stay on the board. It holds no name, since a wall screen shows it."""

    id: str
    state: State
    silent: bool
    paused_until_ms: int | None
    reassess_ms: int | None
    needs_baseline: bool
    alerts: list[AlertView]
    last_frame_ms: int | None
    last_seen_ms: int | None
    last_status: Status | None
    last_reason: str | None
    seen_share: float  # of the last hour's watching
    trend: Series

    @classmethod
    def of(cls, stay: Stay, pulse: Pulse, minutes: Sequence[Minute], at_ms: int) -> Self:
        trend = Series.of(stay, minutes, at_ms, TREND_BIN_MS, TREND_BINS)
        pause, baseline = stay.pause_at(at_ms), stay.placement.baseline
        unused = (
            baseline
            and not pulse.with_baseline
            and pulse.frame_ms > baseline.asked_ms + _TO_ACCEPT_MS
        )
        return cls(
            id=stay.id,
            state=state_of(stay, pulse, minutes, at_ms),
            silent=stay.silent,
            paused_until_ms=pause.end_ms if pause else None,
            reassess_ms=stay.reassess_ms,
            needs_baseline=bool(baseline is None or unused),
            alerts=[AlertView.of(alert) for alert in stay.alerts],
            last_frame_ms=pulse.frame_ms or None,
            last_seen_ms=pulse.seen_ms or None,
            last_status=pulse.status if pulse.frame_ms else None,
            last_reason=pulse.reason,
            seen_share=seen_share(stay, sum(trend.seen_s), trend.start_ms, at_ms),
            trend=trend,
        )


class Move(BaseModel):
    at_ms: int
    bed: Bed


class StayView(Summary):
    patient: str
    bed: Bed
    admitted_ms: int
    discharged_ms: int | None
    consent: Consent
    sensitivity: Sensitivity
    region: Region
    baseline: Take | None
    draft: Take | None
    pauses: list[Span]
    moves: list[Move]
    now_ms: int


class Events(BaseModel):
    """Closed alerts and assessments, newest first."""

    alerts: list[AlertView]
    assessments: list[Assessment]
    cursor: str | None

    @classmethod
    def of(cls, events: Sequence[Alert | Assessment], cursor: str | None) -> Self:
        return cls(
            alerts=[AlertView.of(event) for event in events if isinstance(event, Alert)],
            assessments=[event for event in events if isinstance(event, Assessment)],
            cursor=cursor,
        )


def stay_view(stay: Stay) -> StayView:
    at_ms = now_ms()
    pulse, minutes = wiring.readings().latest([stay.id], at_ms - HOUR_MS, at_ms)[stay.id]
    return StayView(
        **dict(Summary.of(stay, pulse, minutes, at_ms)),
        **{name: getattr(stay, name) for name in _OF_STAY},
        **{name: getattr(stay.placement, name) for name in ("region", "baseline", "draft")},
        moves=[
            Move(at_ms=placement.start_ms, bed=placement.bed) for placement in stay.placements[1:]
        ],
        now_ms=at_ms,
    )


def seen_share(stay: Stay, seen_s: int, since_ms: int, until_ms: int) -> float:
    """Of the whole time, pauses and outages included: in them the patient was not watched."""
    span_ms = min(until_ms, stay.discharged_ms or until_ms) - max(since_ms, stay.admitted_ms)
    return round(min(1000 * seen_s / max(span_ms, 1000), 1), 3)


_OF_STAY = ("patient", "bed", "admitted_ms", "discharged_ms", "consent", "sensitivity", "pauses")
