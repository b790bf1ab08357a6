"""Signing in and out, and what outlasts each."""

import pytest
from nursing import Patient, button, open_dialog, press, refresh, sign_in, take_in
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def expect_login(page):
    expect(page.get_by_label("Username")).to_be_visible()


def open_signed_in(page, site, path="/"):
    page.goto(site.url + path)
    sign_in(page)
    expect(page.get_by_role("heading", level=1)).to_be_visible()


def test_a_notices_link_survives_the_sign_in_and_tokens_renew_and_end(page, site, clock):
    open_signed_in(page, site, f"/alerts/{Patient(site, 1, 'pain').id}-1")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Pain alert")
    assert "code=" not in page.url

    clock.shift(site.login.access_life_s)
    press(page, "Acknowledge")
    expect(page.get_by_text("Acknowledged: to assess")).to_be_visible()
    assert site.login.grants[:2] == ["authorization_code", "refresh_token"]
    clock.shift(site.login.refresh_life_s)
    refresh(page)
    expect_login(page)


def test_a_code_that_this_page_did_not_ask_for_is_not_used(page, site):
    page.goto(f"{site.url}/?code=theirs&state=theirs")
    expect(page.get_by_text("Signing in did not work")).to_be_visible()
    assert site.login.grants == []


@pytest.mark.safety
def test_sign_out_holds_with_two_tabs_and_a_slow_revoke(page, site):
    open_signed_in(page, site)
    (other := page.context.new_page()).goto(site.url)
    expect(other.get_by_role("heading", name="Ward east")).to_be_visible()
    with site.login.delaying("/oauth2/revoke"):
        press(page, "Sign out")
        expect_login(other)
        expect_login(page)
    assert (site.login.grants, site.login.cookies) == (["authorization_code"], {})
    assert site.login.revoked.wait(30)
    assert site.login.refresh_tokens == {}


@pytest.mark.safety
def test_a_renewal_that_is_answered_after_the_sign_out_is_not_kept(page, site, clock):
    open_signed_in(page, site)
    clock.shift(site.login.access_life_s)
    page.route("**/logout?*", lambda route: route.fulfill(status=204))  # so the page stays
    with (
        page.expect_request_finished(lambda request: request.url.endswith("/token")),
        site.login.delaying("/oauth2/token") as renewing,
    ):
        refresh(page)
        assert renewing.wait(30)
        press(page, "Sign out")
    (later := page.context.new_page()).goto(site.url)
    expect_login(later)


@pytest.mark.safety
def test_sign_out_holds_when_the_login_could_not_be_reached_at_the_time(page, site):
    open_signed_in(page, site)
    page.route("**/logout?*", lambda route: route.fulfill(status=503, body="Unavailable"))
    press(page, "Sign out")
    expect(page.get_by_text("Unavailable")).to_be_visible()
    (later := page.context.new_page()).goto(site.url)
    expect_login(later)
    assert site.login.grants == ["authorization_code"]


@pytest.mark.safety
@pytest.mark.parametrize("then", ["same person", "someone else", "a sign-out"])
def test_a_half_written_assessment_waits_for_its_writer_alone(page, site, then):
    open_signed_in(page, site, (bed := Patient(site, 1, "pain")).path)
    dialog = open_dialog(page, "Assess")
    dialog.get_by_label("4", exact=True).check()
    dialog.get_by_label("Yes").check()
    dialog.get_by_label("Anything given").fill("Paracetamol")
    dialog.get_by_label("60 min").check()
    dialog.get_by_label("Note").fill("Holding the left hip")
    site.login.end_sign_ins()
    press(dialog, "Save assessment")
    expect_login(page)
    if then == "a sign-out":
        open_signed_in(other := page.context.new_page(), site)
        press(other, "Sign out")
        expect_login(other)
    sign_in(page, "physician" if then == "someone else" else "nurse")

    if then != "same person":
        expect(button(page, "Assess")).to_be_visible()
        assert "left hip" not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")
        expect(dialog).to_have_count(0)
        return
    expect(take_in(dialog)).to_contain_text("You wrote this at")
    press(dialog, "Save assessment")
    expect(dialog).to_have_count(0)
    (saved,) = bed.assessments()
    assert (saved.score, saved.alert_was_right, saved.note) == (4, True, "Holding the left hip")
    assert (saved.given, saved.reassess_minutes) == ("Paracetamol", 60)
    assert "left hip" not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")
