"""A press reaches the bed that it was meant for."""

import pytest
from nursing import (
    Patient,
    button,
    card,
    delaying,
    failing,
    middle,
    open_dialog,
    press,
    refresh,
    stop_clock,
    take_in,
    visit,
)
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.safety]


def waiting(beds):
    return [bed.stay.alerts[0].waiting for bed in beds]


def expect_order(page, *numbers):
    expect(page.locator(".bed h2")).to_have_text([f"Bed {number}" for number in numbers])


def test_the_keyboard_keeps_its_bed_when_the_cards_change_places(page, site):
    beds = [Patient(site, number, "pain") for number in (1, 2, 3)]
    visit(page, site)
    button(card(page, 3), "Acknowledge").focus()
    beds[0].colleague(f"/alerts/{beds[0].id}-1/acknowledge")
    refresh(page)
    expect_order(page, 2, 3, 1)

    page.keyboard.press("Enter")
    expect(card(page, 3)).to_contain_text("Acknowledged: to assess")
    expect(button(card(page, 3), "Acknowledged")).to_be_focused()
    assert waiting(beds) == [False, True, False]


@pytest.mark.parametrize("page", ["desktop", "phone"], indirect=True)
def test_a_second_press_does_nothing_however_slow_the_answer(page, site):
    beds = [Patient(site, number, "pain") for number in (1, 2)]
    stop_clock(page)
    visit(page, site)
    tap = page.touchscreen.tap if page.viewport_size["width"] < 700 else page.mouse.click
    acknowledge = take_in(button(card(page, 1), "Acknowledge"))
    place = middle(acknowledge)
    with delaying(page, "**/acknowledge") as sent:
        tap(*place)
        expect(acknowledge).to_have_attribute("aria-busy", "true")
        tap(*place)
        expect(acknowledge).to_be_focused()
        assert len(sent) == 1
    expect(card(page, 1)).to_contain_text("Acknowledged: to assess")
    expect(page.get_by_role("status")).to_have_text("Bed 1: acknowledged.")
    for wait_ms in (400, 2000):
        page.clock.run_for(wait_ms)
        tap(*place)

    expect_order(page, 1, 2)
    page.clock.run_for(11_000)
    refresh(page)
    expect_order(page, 2, 1)  # once the board has been left alone
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert waiting(beds) == [False, True]


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_a_held_order_does_not_hide_a_new_alert(page, site):
    beds = [Patient(site, number, "calm" if number > 1 else "pain") for number in range(1, 6)]
    stop_clock(page)
    visit(page, site)
    press(page, "Acknowledge")
    expect(card(page, 1)).to_contain_text("Acknowledged: to assess")
    beds[-1].showed("pain", 40)
    refresh(page)
    expect(page.get_by_text("New alert: Bed 5")).to_be_in_viewport()
    expect_order(page, 1, 2, 3, 4, 5)
    press(page, "Show worst first")
    expect_order(page, 5, 1, 2, 3, 4)


def test_a_button_that_has_just_slid_under_the_pointer_takes_no_press(page, site):
    first, second = Patient(site, 1, "pain"), Patient(site, 2, "pain")
    stop_clock(page)
    visit(page, site)
    place = middle(take_in(button(card(page, 1), "Acknowledge")))
    first.assessed()
    refresh(page)
    expect_order(page, 2, 1)
    assert middle(button(card(page, 2), "Acknowledge")) == place
    with delaying(page, "**/acknowledge") as sent:
        page.mouse.click(*place)
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert sent == []
    page.clock.run_for(1000)
    page.mouse.click(*place)
    expect(card(page, 2)).to_contain_text("Acknowledged: to assess")
    assert waiting([second]) == [False]


def test_a_second_press_goes_neither_into_a_dialog_nor_through_it(page, site):
    bed = Patient(site, 1, "pain")
    stop_clock(page)
    visit(page, site, bed.path)
    take_in(page.get_by_role("img", name="the face was seen"))
    button(page, "Pause").focus()
    for key in ("Enter", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    dialog = page.get_by_role("dialog")
    page.mouse.click(*middle(button(dialog, "Pause")))
    expect(page.locator("[aria-busy]")).to_have_count(0)
    press(dialog, "Cancel")
    expect(dialog).to_have_count(0)
    page.mouse.click(*middle(button(page, "Discharge")))
    expect(dialog).to_have_count(0)
    assert bed.stay.pauses == ()


def test_toasts_name_the_bed_and_a_success_does_not_hide_a_failure(page, site):
    _, second, _ = (Patient(site, number, "pain") for number in (1, 2, 3))
    stop_clock(page)
    visit(page, site)
    take_in(card(page, 3))
    toasts = page.get_by_role("status")
    second.colleague(f"/alerts/{second.id}-1/acknowledge")
    with failing(page, "**/api/**"):
        press(card(page, 1), "Acknowledge")
        expect(toasts).to_contain_text("Bed 1: The server had a problem")
        expect(page.locator("[aria-busy]")).to_have_count(0)
    button(card(page, 2), "Acknowledge").click()
    expect(toasts).to_contain_text("Bed 2: colleague had already acknowledged it.")
    expect(toasts).to_contain_text("Bed 1: The server had a problem")
    expect(open_dialog(page, "Snooze", card(page, 3))).to_contain_text("Snooze Bed 3")
