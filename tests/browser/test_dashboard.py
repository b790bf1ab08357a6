import re
import time

import pytest
from playwright.sync_api import expect

from painwatch.clock import now_ms
from painwatch.monitor.uploads import UploadedFrame, upload_key, zip_frames
from ward_fixtures import Bed

pytestmark = pytest.mark.browser
MARKUP = "<img src=x onerror=alert(1)>"


def sign_in(page, url, role="nurse"):
    page.goto(url)
    page.get_by_label("Username").fill(role)
    press(page, "Sign in")


def press(where, name):
    where.get_by_role("button", name=name, exact=True).first.click()


def upload(site, jpeg, count):
    """From now on, which is as early as a new stay allows and within the clock's tolerance."""
    times = range(now_ms(), now_ms() + 1000 * count, 1000)
    with site.lock:
        data = zip_frames(UploadedFrame(at_ms, f"{at_ms}.jpg", jpeg) for at_ms in times)
        site.bucket.put(upload_key("cam-1", times[0], ".zip"), data, now_ms())
        site.drain()


def assert_fits(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def in_pain(site):
    with site.lock:
        (bed := Bed(site, "cam-9")).showed("pain", 15)
    return bed


@pytest.mark.parametrize("page", ["desktop", "phone"], indirect=True)
def test_from_admission_to_discharge(page, site, jpegs):
    dialog = page.get_by_role("dialog")
    sign_in(page, site.url)
    press(page, "Admit")
    dialog.get_by_label("Patient", exact=False).first.fill(MARKUP)
    dialog.get_by_label("Their representative").check()
    press(dialog, "Admit")
    expect(page.get_by_text("Waiting for frames")).to_be_visible()
    expect(page.get_by_text(MARKUP)).to_be_visible()

    upload(site, jpegs["calm"], 2)
    press(page, "Draw region")
    expect(dialog.get_by_role("img")).to_have_js_property("naturalWidth", 640)
    box = dialog.get_by_role("img").bounding_box()
    page.mouse.move(box["x"] + 0.1 * box["width"], box["y"] + 0.02 * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + 0.9 * box["width"], box["y"] + 1.2 * box["height"])
    page.mouse.up()
    press(dialog, "Save region")
    expect(page.get_by_text("78% of the picture")).to_be_visible()

    press(page, "Record baseline")
    expect(dialog.get_by_alt_text("The resting face").first).to_have_js_property(
        "naturalWidth", 256
    )
    press(dialog, "Retake")
    press(dialog, "Use this baseline")
    expect(page.get_by_role("button", name="View baseline")).to_be_visible()
    assert_fits(page)

    page.get_by_role("link", name="Board").click()
    expect(page.get_by_text("Watching")).to_be_visible()
    upload(site, jpegs["pain"], 13)
    expect(page.get_by_text("Assess for pain")).to_be_visible()  # with no reload
    assert_fits(page)

    with site.lock:
        (notice,) = site.notices()
    page.goto(notice.body.split()[-1])
    expect(page.get_by_alt_text("A flagged frame")).to_have_count(6)
    expect(page.get_by_alt_text("A flagged frame").last).not_to_have_js_property("naturalWidth", 0)
    press(page, "Acknowledge")
    expect(page.get_by_text("Acknowledged: to assess")).to_be_visible()
    press(page, "Assess")
    dialog.get_by_label("6", exact=True).check()
    dialog.get_by_label("Yes").check()
    dialog.get_by_label("Anything given").fill("Repositioned")
    dialog.get_by_label("Note").fill(MARKUP)
    press(dialog, "Save assessment")
    expect(page.get_by_text("PAINAD 6/10 · alert was right · by nurse")).to_be_visible()
    expect(page.locator(".note")).to_have_text(MARKUP)
    assert_fits(page)

    page.get_by_role("link", name="Handover").click()
    expect(page.get_by_text("Given: Repositioned")).to_be_visible()
    expect(page.get_by_text(re.compile(r"Reassess at \d\d:\d\d"))).to_be_visible()
    assert_fits(page)
    page.get_by_role("link", name="Bed 1").click()
    with page.expect_download() as download:
        press(page, "Export CSV")
    assert "Repositioned" in download.value.path().read_text("utf-8-sig")
    press(page, "Discharge")
    press(dialog, "Discharge")
    expect(page.get_by_role("button", name="Move")).to_have_count(0)
    page.get_by_role("link", name="Discharged").click()
    expect(page.get_by_role("link", name="Bed 1")).to_be_visible()
    assert page.locator("img[src=x]").count() == 0


def test_a_notices_link_survives_the_sign_in_and_tokens_renew_and_end(page, site):
    sign_in(page, f"{site.url}/alerts/{in_pain(site).id}-1")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Pain alert")
    assert "code=" not in page.url

    site.login.oldest_accepted = time.time()
    press(page, "Acknowledge")
    expect(page.get_by_text("Acknowledged: to assess")).to_be_visible()
    assert site.login.grants[:2] == ["authorization_code", "refresh_token"]
    press(page, "Sign out")
    expect(page.get_by_label("Username")).to_be_visible()
    assert site.login.refresh_tokens == {}


def test_a_code_that_this_page_did_not_ask_for_is_not_used(page, site):
    page.goto(f"{site.url}/?code=theirs&state=theirs")
    expect(page.get_by_text("Signing in did not work")).to_be_visible()
    assert site.login.grants == []


def test_the_board_says_when_it_is_stale_and_recovers(page, site):
    page.clock.install()
    sign_in(page, site.url, "viewer")
    expect(page.get_by_role("heading", name="Bed 1")).to_be_visible()
    expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)
    page.route("**/api/**", lambda route: route.abort())
    page.clock.run_for(20_000)
    expect(page.get_by_role("alert")).to_contain_text("Out of date")
    page.unroute("**/api/**")
    expect(page.get_by_text("Out of date")).to_be_hidden()


def test_an_alert_is_dealt_with_by_keyboard_and_a_failed_save_loses_nothing(page, site):
    bed = in_pain(site)
    sign_in(page, site.url)
    acknowledge = page.get_by_role("button", name="Acknowledge")
    expect(acknowledge).to_be_visible()
    for _ in range(9):
        page.keyboard.press("Tab")
    expect(acknowledge).to_be_focused()
    with page.expect_response("**/board"):
        page.evaluate("dispatchEvent(new Event('changed'))")
    page.wait_for_timeout(200)
    expect(acknowledge).to_be_focused()  # after a redraw
    for key in ("Tab", "Enter", "Tab", "Space", "ArrowRight", "Tab", "Space", "Tab", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("Settled")

    page.route("**/assessments", lambda route: route.abort())
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog")).to_contain_text("may not have been saved")
    page.unroute("**/assessments")
    press(page, "Save assessment")
    expect(page.get_by_text("Assessment saved")).to_be_visible()
    with site.lock:
        (assessment,) = [
            e for e in site.ward.history.events(bed.id, 0, None, 9)[0] if hasattr(e, "note")
        ]
    assert (assessment.score, assessment.alert_was_right, assessment.note) == (1, True, "Settled")


def test_the_time_before_admission_is_not_drawn_as_unseen(page, site):
    sign_in(page, site.url)
    strip = """async (admitted_ms) => {
      const { trend } = await import(new URL("charts.js", document.querySelector("script").src));
      const series = { start_ms: 0, bin_ms: 600000, frames: [90], seen_s: [80], pain_s: [0] };
      return trend({ ...series, admitted_ms }).querySelector("rect").getAttribute("class");
    }"""
    expect(page.get_by_role("link", name="Board")).to_be_visible()
    assert [page.evaluate(strip, at_ms) for at_ms in (510_000, 0)] == ["seen", "unseen"]


def test_another_sites_page_cannot_reach_the_local_server(page, site):
    for headers in ({"Origin": "https://other.example"}, {"Host": "other.example"}):
        assert page.request.post(f"{site.url}/api/me", headers=headers).status == 403


def test_a_pained_baseline_needs_a_tick_before_it_can_be_used(page, site, jpegs):
    with site.lock:
        bed = Bed(site, "cam-9")
        bed.send_latest(jpegs["pain"], 4)
    sign_in(page, f"{site.url}/stays/{bed.id}")
    press(page, "Record baseline")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_text("does not look at rest")).to_be_visible()
    expect(dialog.get_by_role("button", name="Use this baseline")).to_be_disabled()
    dialog.get_by_label("this is how they rest").check()
    press(dialog, "Use this baseline")
    expect(page.get_by_text("confirmed as how they rest")).to_be_visible()
