"""Routes that change a stay."""

import secrets
from collections.abc import Callable
from functools import partial

from painwatch.clock import now_ms
from painwatch.errors import NotFoundError
from painwatch.monitor import care
from painwatch.monitor.stays import Bed, Consent, Stay
from painwatch.region import Region
from painwatch_functions import wiring
from painwatch_functions.api import requests
from painwatch_functions.api.access import CLINICIANS, SENIORS
from painwatch_functions.api.requests import StayId, Ward
from painwatch_functions.api.routing import route, user
from painwatch_functions.api.views import StayView, stay_view


@route("POST", "/wards/<ward>/stays", CLINICIANS)
def admit(ward: Ward, body: requests.Admission) -> StayView:
    """Admit a patient to a free bed, with their consent."""
    user().check_ward(ward)
    if (bed := _bed(body.camera)).ward != ward:
        raise NotFoundError("camera: it is not on this ward")
    consent = Consent(
        given_by=body.consent_given_by, recorded_by=user().name, training=body.consent_to_training
    )
    stay = care.admitted(secrets.token_hex(12), bed, body.patient, consent, now_ms())
    return stay_view(wiring.ward().admit(stay, user().name))


@route("GET", "/stays/<stay_id>", CLINICIANS)
def stay(stay_id: StayId) -> StayView:
    """A stay as it is now."""
    return stay_view(user().stay(stay_id))


@route("POST", "/stays/<stay_id>/discharge", CLINICIANS)
def discharge(stay_id: StayId) -> StayView:
    """End the stay, close its alerts and turn its camera off."""
    return _change(stay_id, "discharged", partial(care.discharged, now_ms=now_ms()))


@route("POST", "/stays/<stay_id>/move", CLINICIANS)
def move(stay_id: StayId, body: requests.Move) -> StayView:
    """Move to a free bed on one of your wards, with any open alerts."""
    current, bed = user().stay(stay_id), _bed(body.camera)
    decide = partial(care.moved, bed=bed, now_ms=now_ms())
    return stay_view(user().change(current, f"moved to {bed.ward} {bed.label}", decide))


@route("POST", "/stays/<stay_id>/withdraw-consent", CLINICIANS)
def withdraw_consent(stay_id: StayId) -> StayView:
    """End the stay if need be, and erase its images."""
    return _change(stay_id, "withdrew consent", partial(care.consent_withdrawn, now_ms=now_ms()))


@route("POST", "/stays/<stay_id>/pause", CLINICIANS)
def pause(stay_id: StayId, body: requests.Pause) -> StayView:
    """Turn the camera off for a while, or on again."""
    action = f"paused for {body.minutes} minutes" if body.minutes else "resumed"
    return _change(stay_id, action, partial(care.paused, minutes=body.minutes, now_ms=now_ms()))


@route("POST", "/stays/<stay_id>/settings", SENIORS)
def settings(stay_id: StayId, body: requests.Settings) -> StayView:
    """Set the sensitivity and silent mode."""
    action = f"set {body.sensitivity} sensitivity, silent mode {'on' if body.silent else 'off'}"
    return _change(stay_id, action, partial(care.adjusted, **dict(body), now_ms=now_ms()))


@route("POST", "/stays/<stay_id>/region", CLINICIANS)
def region(stay_id: StayId, body: requests.BedRegion) -> StayView:
    """Set the part of the picture in which a face is the patient's."""
    rounded = {name: round(value, 4) for name, value in body}
    return _change(
        stay_id, "drew the bed region", partial(care.with_region, region=Region(**rounded))
    )


@route("POST", "/stays/<stay_id>/baseline", CLINICIANS)
def take_baseline(stay_id: StayId) -> StayView:
    """Ask for a take of the resting face. It appears as the stay's `draft`."""
    return _change(stay_id, "asked for a baseline", partial(care.baseline_asked, now_ms=now_ms()))


@route("POST", "/stays/<stay_id>/baseline/accept", CLINICIANS)
def accept_baseline(stay_id: StayId, body: requests.Acceptance) -> StayView:
    """Score against the take that was previewed. One that has a `problem` must be `confirmed`."""
    decide = partial(care.baseline_accepted, asked_ms=body.asked_ms, confirmed=body.confirmed)
    action = (
        "confirmed a baseline as how the patient rests" if body.confirmed else "accepted a baseline"
    )
    return _change(stay_id, action, decide)


@route("POST", "/stays/<stay_id>/assessments", CLINICIANS)
def assess(stay_id: StayId, body: requests.NewAssessment) -> StayView:
    """Record an assessment, which closes the patient's open alerts."""
    fields = body.model_dump()
    fields["id"] = body.id or secrets.token_hex(8)
    assessment = care.Assessment(**fields, at_ms=now_ms(), by=user().name)
    decide = partial(care.assessed, assessment=assessment)
    return stay_view(user().change(user().stay(stay_id), "assessed", decide, assessment))


def _change(stay_id: str, action: str, decide: Callable[[Stay], Stay]) -> StayView:
    return stay_view(user().change(user().stay(stay_id), action, decide))


def _bed(camera: str) -> Bed:
    bed = wiring.ward().beds.of_camera(camera)
    user().check_ward(bed.ward)
    return bed
