"""A dialog names its bed, and does not act on facts that have changed since it opened."""

import pytest
from nursing import (
    Patient,
    add_bed,
    button,
    delaying,
    follow,
    open_dialog,
    press,
    stop_clock,
    take_in,
    visit,
)
from playwright.sync_api import expect

from painwatch.region import Region

pytestmark = [pytest.mark.browser, pytest.mark.safety]


def test_each_dialog_names_the_bed_and_the_patient(page, site):
    add_bed(site, 2)
    visit(page, site, Patient(site, 1, "pain").path, "charge-nurse")
    names = ["Assess", "Snooze", "Pause", "Settings", "Move", "Discharge", "Show audit", "Withdraw"]
    for name in names:
        dialog = open_dialog(page, name)
        expect(dialog.get_by_role("heading")).to_contain_text("Bed 1")
        expect(dialog).to_contain_text("P1")
        if name == "Withdraw":
            expect(dialog).to_contain_text("This also discharges the patient")
        page.keyboard.press("Escape")
        expect(dialog).to_have_count(0)


def test_a_slow_dialog_does_not_open_over_another_page(page, site):
    visit(page, site, Patient(site, 1).path, "charge-nurse")
    with page.expect_response("**/audit") as answer, delaying(page, "**/audit"):
        press(page, "Show audit")
        follow(page, "Board")
    answer.value.finished()
    expect(page.get_by_role("heading", name="Ward east")).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_settings_leave_a_colleagues_change_alone(page, site):
    (bed := Patient(site, 1)).colleague("settings", silent=True)
    visit(page, site, bed.path, "charge-nurse")
    dialog = open_dialog(page, "Settings")
    bed.colleague("settings", silent=False)
    dialog.get_by_label("High").check()
    press(dialog, "Save")
    expect(dialog).to_have_count(0)
    assert (bed.stay.sensitivity, bed.stay.silent) == ("high", False)


def test_an_assessment_is_stopped_by_a_colleagues_dose_and_by_a_newer_alert(page, site, clock):
    bed = Patient(site, 1, "pain")
    visit(page, site)
    dialog = open_dialog(page, "Assess")
    dialog.get_by_label("7", exact=True).check()
    dialog.get_by_label("No", exact=True).check()
    dialog.get_by_label("Note").fill("Guarding")
    bed.assessed(given="Morphine")
    clock.shift(20)
    bed.showed("pain")
    press(dialog, "Save assessment")
    expect(dialog.get_by_role("alert")).to_contain_text("colleague has given “Morphine”")
    expect(dialog.get_by_role("alert")).to_contain_text("a new pain alert has opened")
    expect(dialog.locator(".context")).to_contain_text("Morphine, given at")
    assert (len(bed.assessments()), len(bed.stay.alerts)) == (1, 1)

    expect(dialog.get_by_label("No", exact=True)).not_to_be_checked()  # that was of the older one
    take_in(dialog.get_by_label("Yes")).check()
    press(dialog, "Save assessment")
    expect(dialog).to_have_count(0)
    saved = bed.assessments()[-1]
    assert (saved.score, saved.note, saved.alert_number) == (7, "Guarding", 2)


@pytest.mark.parametrize(
    ("opener", "action"), [("Discharge", "Discharge"), ("Withdraw", "Discharge and erase")]
)
def test_a_stay_is_not_ended_over_an_alert_that_opened_meanwhile(page, site, opener, action):
    stop_clock(page)
    visit(page, site, (bed := Patient(site, 1)).path)
    expect(page.get_by_role("img", name="the face was seen")).to_be_visible()
    dialog = open_dialog(page, opener)
    bed.showed("pain")
    press(dialog, action)
    expect(dialog).to_contain_text("will be closed with no assessment")
    page.keyboard.press("Enter")  # a second press, too soon to have read that
    expect(page.locator("[aria-busy]")).to_have_count(0)
    assert bed.stay.discharged_ms is None
    press(dialog, action)
    expect(dialog).to_have_count(0)
    assert bed.stay.discharged_ms


def test_a_region_is_drawn_again_when_its_picture_is_old_or_of_another_bed(
    page, site, scoring, jpegs, clock
):
    add_bed(site, 2)
    (bed := Patient(site, 1)).send_latest(jpegs["wall"])
    visit(page, site, bed.path)
    dialog = open_dialog(page, "Draw region")

    def save(right):
        for side, value in {"left": 0, "top": 0, "right": right, "bottom": 100}.items():
            dialog.get_by_label(side).fill(str(value))
        press(dialog, "Save region")

    save(2)
    expect(dialog.get_by_role("alert")).to_contain_text("That region is too small")
    clock.shift(700)
    bed.send_latest(jpegs["wall"])
    save(50)
    expect(dialog.get_by_role("alert")).to_contain_text("over 10 minutes old")
    expect(dialog.get_by_label("right")).to_be_empty()

    bed.colleague("move", camera="cam-2")
    save(50)
    expect(dialog.get_by_role("heading")).to_have_text("Bed region for Bed 2")
    expect(dialog.get_by_role("img")).to_have_count(0)
    expect(button(dialog, "Save region")).to_be_disabled()
    assert [placement.region for placement in bed.stay.placements] == [Region(), Region()]
