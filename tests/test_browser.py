"""The console in Chromium, at a laptop's width and by keyboard. SCREENSHOTS names a folder."""

import os
import re

import pytest
from playwright.sync_api import expect

from tests.support.console import add_people, browse, chromium, fill_in, page_of
from tests.support.studies import head, small_series, write

pytestmark = pytest.mark.slow
expect.set_options(timeout=90_000)


def look(page, name):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name
    unnamed = """[...document.querySelectorAll("input:not([type=hidden]), select, textarea")]
        .filter((one) => !one.labels.length && !one.ariaLabel).length"""
    assert page.evaluate(unnamed) == 0 and page.faults == [], name
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def test_a_day_at_the_console(start, pacs, tmp_path):
    service = start(viewer_url="https://viewer.example/{study_uid}", learning=True, wait_seconds=0)
    images = head().series("P-1042", PatientName="Example^Erika", AccessionNumber="A-77")
    add_people(service.ledger)
    with chromium() as browser:
        page = browse(browser, service, "rita", color_scheme="dark")
        keys, rows = page.keyboard, page.locator("a.row")
        expect(page.get_by_text("No study has come yet")).to_be_visible()
        service.send(images)
        expect(page.locator("#list .tag.findings")).to_be_visible()  # without a reload

        (write(small_series("SLAB", 3), tmp_path / "disc/inner") / "notes.txt").write_text("hi")
        page.get_by_role("link", name="Upload").click()
        page.get_by_label("Choose a folder").set_input_files(tmp_path / "disc")
        expect(page.get_by_text("3 of 4 files received.")).to_be_visible()
        expect(page.get_by_text("Could not use notes.txt: not DICOM")).to_be_visible()
        page.faults.clear()  # the browser has logged that refusal
        look(page, "upload")
        page.get_by_role("link", name="Open study 1").click()
        expect(page.locator(".note", has_text="3 slices cover")).to_be_visible()
        look(page, "declined")
        page.get_by_role("button", name="Retry").click()
        service.wait_for("inputs unchanged; the result stands")

        page.goto(service.url("/"))
        expect(rows).to_have_count(2)
        look(page, "list")
        keys.type("/erika")
        expect(rows).to_have_count(1)
        keys.press("ArrowDown")
        keys.press("Enter")
        caption = page.locator(".caption")
        expect(caption).to_have_text(re.compile(r"\d+ / \d+"))
        place = int(caption.inner_text().split()[0])
        keys.press("ArrowUp")
        expect(caption).to_have_text(f"{place + 1} / {len(images)}")
        expect(page.locator(".edge.right")).to_have_text("L")
        page.locator(".screen").hover()
        page.mouse.wheel(0, -100)
        expect(caption).to_have_text(f"{place} / {len(images)}")
        keys.press("u")
        for layer in ("image", "outline", "tint"):
            expect(page.locator(f".stage .{layer}")).to_be_visible()
        expect(page.get_by_role("button", name="Accept and sign")).to_be_in_viewport()
        look(page, "study")
        keys.press("o")
        expect(page.locator(".stage .outline")).to_be_hidden()

        fill_in(page, "cIs it edema?", "Sam", "\n")
        expect(page.get_by_text("waits for Sam Second's opinion")).to_be_visible()
        keys.press("e")
        keys.press("Control+End")
        keys.type(" No mass effect.")
        keys.press("Escape")
        keys.type("a ")  # stray keys neither sign the report nor lose it
        with page.expect_event("dialog") as asked:
            page.once("dialog", lambda dialog: dialog.dismiss())
            keys.press("n")
        assert asked.value.type == "beforeunload" and len(pacs.received) == 4
        keys.type("a\n")
        expect(page.locator("#results .tag.accepted")).to_be_visible()
        service.settle(images)
        assert pacs.received[4].VerificationFlag == "VERIFIED"
        look(page, "accepted")
        reader = page

        for name, paths in {
            "sam": ["/?review=asked"],
            "gp": ["/", page_of(images)],
            "otto": ["/", page_of(images), "/status"],
            "ada": ["/models", "/users", "/audit", "/account", "/api/"],
        }.items():
            page = browse(browser, service, name)
            for number, path in enumerate(paths):
                assert page.goto(service.url(path)).ok
                look(page, f"{name}-{number}")
                if path == page_of(images):
                    assert ("No mass effect." in page.content()) == (name == "gp")
                    assert page.locator(".stage img").count() > 0 or name == "otto"
                    expect(page.get_by_role("button", name="Accept and sign")).to_have_count(0)
            if name == "gp":
                referrer = page
            else:
                page.close()

        expect(referrer.get_by_text("the report counts. The outcome")).to_be_visible()
        reader.get_by_text("Change this decision").click()
        reader.get_by_role("button", name="Reject…").press("Enter")
        look(reader, "rejecting")
        fill_in(reader, "An artifact.", "\n")
        expect(reader.locator("#results .tag.rejected")).to_be_visible()
        expect(reader.locator("p.text", has_text="Reason: An artifact.")).to_be_visible()
        look(reader, "rejected")
        expect(referrer.get_by_text("There is no such study.")).to_be_visible()  # without a reload
