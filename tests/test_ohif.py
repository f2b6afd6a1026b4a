"""The results as a radiologist sees them: OHIF in Chromium, in front of Orthanc."""

import os
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.console import chromium
from tests.support.ohif import serve_ohif
from tests.support.processes import wait_until
from tests.support.studies import head, objects_of

pytestmark = pytest.mark.slow
expect.set_options(timeout=90_000)


@pytest.fixture
def open_study(orthanc):
    with serve_ohif(orthanc.url) as base, chromium() as browser:

        def open_(series, output):
            orthanc.upload([*series, *dict(objects_of(output)).values()])
            page = browser.new_page(viewport={"width": 1400, "height": 850})
            page.set_default_timeout(90_000)
            page.add_init_script("""localStorage.setItem('shownTours', '["basicViewerTour"]')""")
            page.goto(f"{base}/viewer?StudyInstanceUIDs={series[0].StudyInstanceUID}")
            page.wait_for_selector("canvas.cornerstone-canvas")
            page.get_by_text("W:").first.wait_for()  # the first image is drawn
            page.wait_for_load_state("networkidle")
            return page

        yield open_


def open_series(page, dataset):
    page.get_by_text(dataset.SeriesDescription, exact=True).first.dblclick()


def orange_columns(page):
    """Where the overlay is, as shares of the viewport's width."""
    png = page.locator("canvas.cornerstone-canvas").first.screenshot()
    red, green, blue = np.array(Image.open(BytesIO(png)).convert("RGB")).astype(int).T
    columns, _ = np.nonzero((red > green + 20) & (green > blue + 20))
    return columns / len(red)


def test_the_overlay_shows_on_the_patients_left(open_study, head_output):
    (finding,) = head_output.result.findings
    page = open_study(head().series(), head_output)

    open_series(page, dict(objects_of(head_output))["seg"])
    page.locator("[data-cy=yes-hydrate-btn]").click()
    page.locator("[data-cy=panelSegmentation-btn]").click()
    page.get_by_text(finding.label).first.click()
    page.mouse.move(300, 20)  # off the statistics card
    wait_until(lambda: len(orange_columns(page)) > 3000, "the overlay")
    expect(page.locator(".left-mid.orientation-marker")).to_have_text("R")
    assert np.quantile(orange_columns(page), 0.01) > 0.5  # radiologists hang the left on the right
    if screenshot := os.environ.get("OHIF_SCREENSHOT"):
        page.screenshot(path=screenshot)


def test_the_measurements_show_on_the_patients_left(open_study, head_output):
    (finding,) = head_output.result.findings
    page = open_study(head().series(), head_output)

    open_series(page, dict(objects_of(head_output))["report"])
    label = page.locator("svg.svg-layer text").filter(has_text=f"{finding.size_mm:.0f}")
    # OHIF often leaves an SR's lines undrawn until something makes it paint again.
    for attempt in range(1, 21):
        page.set_viewport_size({"width": 1400 + 10 * attempt, "height": 850})
        page.wait_for_timeout(1000)
        if label.count():
            break
    expect(label.first).to_be_visible()
    viewport = page.locator("canvas.cornerstone-canvas").first.bounding_box()
    lines = page.locator("svg.svg-layer line, svg.svg-layer polyline").all()
    assert min(line.bounding_box()["x"] for line in lines) > viewport["x"] + viewport["width"] / 2
    expect(page.get_by_text("Something went wrong")).to_have_count(0)


@pytest.mark.parametrize(
    ("series", "words"),
    [
        (lambda: head(with_lesion=False).series("CLEAR"), "marked no FLAIR abnormality"),
        (lambda: head().series("FEW")[:9], "Not analyzed"),
    ],
    ids=["nothing-found", "declined"],
)
def test_report_without_a_lesion_opens_with_its_text(open_study, analyze, series, words):
    output = analyze(series())
    page = open_study(series(), output)
    open_series(page, dict(objects_of(output))["report"])
    expect(page.get_by_text(words).first).to_be_visible()
    expect(page.get_by_text("Something went wrong")).to_have_count(0)
