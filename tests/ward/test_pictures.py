"""Baselines, evidence, links, erasure and the camera's schedule, with real frames."""

from dataclasses import replace

import numpy as np
import pytest

from painwatch.clock import now_ms
from painwatch.images import decode_image
from painwatch.monitor import care
from painwatch.monitor.schedule import Schedule
from support import encoded
from ward_fixtures import keys


def take_baseline(nurse, bed):
    nurse.post(f"/stays/{bed.id}/baseline")
    bed.stack.drain()
    return nurse.get(f"/stays/{bed.id}")["draft"]


def test_a_baseline_counts_once_accepted_and_outlives_the_model(
    clock, stack, bed, nurse, jpegs, bundle, scorer
):
    def latest_pain():
        clock.shift(40)
        bed.send_latest(jpegs["pain"], 1)
        return list(bed.scores().values())[-1]

    bed.send_latest(jpegs["calm"])
    draft = take_baseline(nurse, bed)
    crops = [
        nurse.picture(p["url"]) for p in nurse.get(f"/stays/{bed.id}/baseline/pictures")["pictures"]
    ]
    assert [decode_image(crop).shape for crop in crops] == [(256, 256, 3)] * 4
    assert latest_pain() == scorer.score(jpegs["pain"])

    assert not nurse.post(f"/stays/{bed.id}/baseline/accept", asked_ms=draft["asked_ms"])[
        "needs_baseline"
    ]
    expected = scorer.score(jpegs["pain"], scorer.baseline(*crops))
    assert latest_pain() == expected != scorer.score(jpegs["pain"])
    stack.publish_model(renamed := replace(bundle, name="next"))
    assert latest_pain() == replace(expected, model=renamed.id)


@pytest.mark.parametrize(
    ("face", "why"), [("pain", "at rest"), ("wall", "no face"), (None, "No frames")]
)
def test_a_bad_take_says_why_and_cannot_be_accepted(face, why, bed, nurse, jpegs):
    if face:
        bed.send_latest(jpegs[face], 4)
    draft = take_baseline(nurse, bed)
    assert why in draft["problem"]
    assert (
        nurse.send("POST", f"/stays/{bed.id}/baseline/accept", {"asked_ms": draft["asked_ms"]})[0]
        == 409
    )


def test_a_face_that_looks_pained_at_rest_is_a_baseline_once_a_clinician_confirms_it(
    clock, bed, nurse, charge, jpegs
):
    bed.send_latest(jpegs["pain"], 4)
    assert list(bed.scores().values())[-1].pain is True
    asked_ms = take_baseline(nurse, bed)["asked_ms"]
    assert len(nurse.get(f"/stays/{bed.id}/baseline/pictures")["pictures"]) == 2
    stay = nurse.post(f"/stays/{bed.id}/baseline/accept", asked_ms=asked_ms, confirmed=True)
    assert not stay["needs_baseline"]
    newest = charge.get(f"/stays/{bed.id}/audit")["entries"][0]
    assert (newest["by"], newest["action"]) == (
        "nurse1",
        "confirmed a baseline as how the patient rests",
    )
    clock.shift(40)
    bed.send_latest(jpegs["pain"], 1)
    assert list(bed.scores().values())[-1].pain is False


def test_confirming_cannot_make_a_baseline_of_no_face(bed, nurse, jpegs):
    bed.send_latest(jpegs["wall"], 4)
    body = {"asked_ms": take_baseline(nurse, bed)["asked_ms"], "confirmed": True}
    assert nurse.send("POST", f"/stays/{bed.id}/baseline/accept", body)[0] == 409


def test_a_retake_cannot_be_accepted_in_place_of_the_take_that_was_seen(bed, nurse, jpegs):
    bed.send_latest(jpegs["calm"], 2)
    seen, _ = take_baseline(nurse, bed), take_baseline(nurse, bed)
    assert (
        nurse.send("POST", f"/stays/{bed.id}/baseline/accept", {"asked_ms": seen["asked_ms"]})[0]
        == 409
    )


def test_evidence_shows_the_bed_alone_and_outlives_the_frames(
    clock, stack, bed, nurse, charge, calm, grimace
):
    nurse.post(f"/stays/{bed.id}/region", left=0.5, top=0, right=1, bottom=1)
    bed.send_latest(encoded(np.hstack([calm, grimace])))
    stack.bucket.erase(keys(stack, "frames/"))
    pictures = nurse.get(f"/alerts/{bed.id}-1/pictures")["pictures"]
    assert len(pictures) == 6
    assert np.abs(decode_image(nurse.picture(pictures[0]["url"])) - grimace.astype(int)).mean() < 4
    clock.shift(61)
    assert nurse.picture(pictures[0]["url"]) is None
    newest = charge.get(f"/stays/{bed.id}/audit")["entries"][0]
    assert (newest["by"], newest["action"]) == ("nurse1", "viewed the pictures of alert 1")


def test_no_link_is_given_if_the_view_cannot_be_audited(stack, bed, nurse, jpegs):
    bed.send_latest(jpegs["calm"], 2)
    stack.calls.fail("PutItem", lambda params: "Audit" in params["TableName"])
    assert nurse.send("GET", f"/stays/{bed.id}/picture")[0] == 500
    assert nurse.picture(nurse.get(f"/stays/{bed.id}/picture")["url"]) == jpegs["calm"]
    nurse.post(f"/stays/{bed.id}/pause", minutes=5)
    assert nurse.send("GET", f"/stays/{bed.id}/picture")[0] == 409


def test_withdrawing_consent_erases_this_stays_images_and_no_others(
    clock, stack, bed, nurse, jpegs
):
    earlier = bed.send_zip(range(12), jpegs["pain"])
    stack.drain()
    first_id = bed.id
    bed.change(care.discharged, bed.ms(20))
    stay = care.admitted("f" * 24, bed.stay.bed, "", bed.stay.consent, bed.ms(30))
    bed.id = stack.ward.admit(stay, "test").id
    bed.send_zip(range(25, 45), jpegs["pain"])  # named for a time before the stay
    bed.send(300, jpegs["calm"], clock_ahead_s=200)
    bed.send_latest(jpegs["calm"], 4)
    take_baseline(nurse, bed)
    nurse.get(f"/stays/{bed.id}/picture")
    prefixes = ("frames/", "set-aside/", "evidence/", "baselines/", "previews/")
    assert all(keys(stack, prefix) for prefix in prefixes)

    assert nurse.post(f"/stays/{bed.id}/withdraw-consent")["state"] == "discharged"
    bed.send_zip(range(50, 55), jpegs["pain"])  # still on its way
    stack.calls.fail("DeleteObjects", times=2)  # so that it is left to the watchdog
    stack.drain()
    clock.shift(31)
    stack.run_watchdog()
    stack.drain()
    left = [key for prefix in prefixes for key in keys(stack, prefix)]
    assert [key for key in left if first_id not in key] == [earlier]
    assert len(left) == 7
    assert nurse.send("GET", f"/alerts/{bed.id}-1/pictures")[0] == 409


def test_pictures_written_as_consent_is_withdrawn_are_erased(stack, bed, jpegs):
    def withdraw(operation, params):
        if operation == "PutObject" and params["Key"].startswith("evidence/"):
            stack.calls.before = None
            bed.change(care.consent_withdrawn, now_ms())

    bed.send_zip(range(12), jpegs["pain"])
    stack.pollers["ScoreFunction"].poll()
    stack.calls.before = withdraw
    stack.pollers["ReviewFunction"].poll()
    assert bed.stay.consent.withdrawn_ms
    assert keys(stack, "evidence/") == []


def test_the_cameras_schedule_follows_the_stay(clock, empty_stack, admit, nurse):
    def is_on(in_s=0):
        empty_stack.drain()
        schedule = Schedule.from_json(empty_stack.bucket.read("cameras/cam-1.json"))
        return schedule.allows(now_ms() + 1000 * in_s)

    bed = admit()
    assert (is_on(-200), is_on()) == (False, True)
    nurse.post(f"/stays/{bed.id}/pause", minutes=10)
    assert (is_on(), is_on(599), is_on(601)) == (False, False, True)
    clock.shift(60)
    nurse.post(f"/stays/{bed.id}/pause", minutes=0)
    assert (is_on(-30), is_on()) == (False, True)
    nurse.post(f"/stays/{bed.id}/discharge")
    assert (is_on(-100), is_on()) == (True, False)
    nurse.post(f"/stays/{bed.id}/withdraw-consent")
    assert not is_on(-100)
