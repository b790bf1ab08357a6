"""Routes that read a stay's past."""

import csv
import io
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from aws_lambda_powertools.event_handler import Response
from pydantic import BaseModel

from painwatch.clock import now_ms
from painwatch.errors import StayError
from painwatch.monitor.alerts import Alert
from painwatch.monitor.audit import Entry
from painwatch.monitor.care import Assessment
from painwatch.monitor.minutes import HOUR_MS, MINUTE_MS
from painwatch.monitor.stays import Stay
from painwatch.text import spreadsheet_text
from painwatch_functions import wiring
from painwatch_functions.api.access import CLINICIANS, SENIORS
from painwatch_functions.api.requests import Cursor, Hours, StayId, Until
from painwatch_functions.api.routing import route, user
from painwatch_functions.api.views import Events, Series

_PAGE, _MOST_BINS, _MOST_EXPORTED_EVENTS = 100, 180, 1000
_COLUMNS = (
    "time_utc", "row", "frames", "seen_s", "pain_s", "pain_probability", "alert", "closed_utc",
    "ending", "by", "scale", "score", "alert_was_right", "given", "note",
)  # fmt: skip


class AuditPage(BaseModel):
    entries: list[Entry]
    cursor: str | None


@route("GET", "/stays/<stay_id>/timeline", CLINICIANS)
def timeline(stay_id: StayId, hours: Hours = 12, until_ms: Until = None) -> Series:
    """Up to 7 days, ending at the discharge or now unless told otherwise."""
    stay = user().stay(stay_id)
    since_ms, until_ms = _span(stay, hours, until_ms)
    minutes_a_bin = -(-hours * 60 // _MOST_BINS)
    minutes = wiring.readings().minutes(stay.id, since_ms, until_ms)
    return Series.of(
        stay, minutes, until_ms, minutes_a_bin * MINUTE_MS, -(-hours * 60 // minutes_a_bin)
    )


@route("GET", "/stays/<stay_id>/events", CLINICIANS)
def events(stay_id: StayId, since_ms: Until = None, cursor: Cursor = None) -> Events:
    """Closed alerts and assessments, 100 at a time."""
    return Events.of(
        *wiring.ward().history.events(user().stay(stay_id).id, since_ms or 0, cursor, _PAGE)
    )


@route("GET", "/stays/<stay_id>/audit", SENIORS)
def audit(stay_id: StayId, cursor: Cursor = None) -> AuditPage:
    """Every change and every view of a picture, newest first."""
    entries, cursor = wiring.ward().audit.page(user().stay(stay_id).id, cursor, _PAGE)
    return AuditPage(entries=entries, cursor=cursor)


@route("GET", "/stays/<stay_id>/export", CLINICIANS)
def export(stay_id: StayId, hours: Hours = 24, until_ms: Until = None) -> Response[str]:
    """CSV with a row for each minute, alert and assessment."""
    stay = user().stay(stay_id)
    rows = sorted(_rows(stay, *_span(stay, hours, until_ms)), key=lambda row: row["time_utc"])
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS)
    writer.writeheader()
    writer.writerows(rows)
    user().audit(stay, f"exported {hours} h")
    return Response(200, "text/csv; charset=utf-8", text.getvalue())


def _span(stay: Stay, hours: int, until_ms: int | None) -> tuple[int, int]:
    until_ms = (stay.discharged_ms or now_ms()) if until_ms is None else until_ms
    return until_ms - hours * HOUR_MS, until_ms


def _rows(stay: Stay, since_ms: int, until_ms: int) -> Iterator[dict[str, Any]]:
    for minute in wiring.readings().minutes(stay.id, since_ms, until_ms):
        scored = {"pain_s": minute.pain_s, "pain_probability": minute.probability / 100}
        counts = {"frames": minute.frames, "seen_s": minute.seen_s}
        # Empty, not 0, for a minute in which the face was never seen.
        yield _row(minute.start_ms, "minute", **counts, **(scored if minute.seen_s else {}))

    past: list[Alert | Assessment] = []
    cursor = None
    while page := wiring.ward().history.events(stay.id, since_ms, cursor, _PAGE):
        past += [
            e for e in page[0] if (e.opened_ms if isinstance(e, Alert) else e.at_ms) <= until_ms
        ]
        if len(past) > _MOST_EXPORTED_EVENTS:
            raise StayError(f"hours: they hold over {_MOST_EXPORTED_EVENTS} events; export fewer")
        if (cursor := page[1]) is None:
            break
    for event in (*past, *(alert for alert in stay.alerts if alert.opened_ms <= until_ms)):
        if isinstance(event, Alert):
            closed = event.closed_ms and _utc(event.closed_ms)
            facts = {"alert": event.number, "closed_utc": closed, "by": event.acknowledged_by}
            yield _row(event.opened_ms, f"{event.cause} alert", ending=event.ending, **facts)
        else:
            facts = {name: getattr(event, name) for name in _COLUMNS[_COLUMNS.index("by") :]}
            yield _row(event.at_ms, "assessment", alert=event.alert_number, **facts)


def _row(at_ms: int, kind: str, **cells: Any) -> dict[str, Any]:
    safe = {name: spreadsheet_text(c) if isinstance(c, str) else c for name, c in cells.items()}
    return {"time_utc": _utc(at_ms), "row": kind, **safe}


def _utc(at_ms: int) -> str:
    return datetime.fromtimestamp(at_ms // 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
