"""The manual, held to the code."""

import re
from pathlib import Path

from prometheus_client import REGISTRY
from pydicom.uid import UID

from pillion import metrics  # noqa: F401
from pillion.analyzer.routing.mammography import MAX_TOMOSYNTHESIS_VOXELS
from pillion.analyzer.routing.routes import MAX_PICTURES
from pillion.config import Settings
from pillion.dicom.pixels import MAX_PIXELS
from pillion.dicom.volume import MAX_SLICES, MAX_VOXELS
from pillion.dicom_network import application_entity
from pillion.doctor import RESULT_CLASSES
from pillion.intake import CANNOT_UNDERSTAND, OUT_OF_RESOURCES
from pillion.listener.contexts import DECODABLE
from pillion.listener.role import MAX_ASSOCIATIONS, SUCCESS
from pillion.sender.outcomes import answer_for

ROOT = Path(__file__).parents[1]
STATEMENT = (ROOT / "docs/conformance.md").read_text()


def table(head):
    rows = re.search(rf"^\| {head} \|.*\n.*\n((?:\|.*\n)+)", STATEMENT, re.M)[1].splitlines()
    return [[cell.strip() for cell in row.replace("`", "").split("|")[1:-1]] for row in rows]


def test_the_conformance_statement_has_the_true_limits():
    usual, entity = Settings(), application_entity("A")
    assert [value for _, value in table("Parameter")] == [
        str(value).removesuffix(".0")
        for value in (
            *(entity.implementation_class_uid, usual.ae_title, usual.port, entity.maximum_pdu_size),
            *(MAX_ASSOCIATIONS, usual.idle_seconds, usual.max_object_mb, usual.max_study_images),
            *(MAX_PIXELS, MAX_SLICES, MAX_VOXELS, MAX_TOMOSYNTHESIS_VOXELS, MAX_PICTURES),
        )
    ]


def test_the_conformance_statement_has_the_true_classes_syntaxes_and_statuses(head_output):
    assert table("Transfer syntax") == [[one.name, one] for one in DECODABLE]
    made = [one.dataset.SOPClassUID for _, one in head_output.written]
    assert table("SOP class") == [[UID(one).name, one] for one in made] and made == [
        *RESULT_CLASSES
    ]
    given = [SUCCESS, OUT_OF_RESOURCES, CANNOT_UNDERSTAND]
    assert [int(code, 16) for code, _ in table("Status")] == given
    for codes, response in table("Answer"):
        assert {answer_for(int(code, 16))[0] for code in codes.split(",")} == {response}


def test_every_setting_and_metric_is_listed():
    manual = (ROOT / "docs/configuration.md").read_text()
    listed = re.findall(r"^\| `(\w+)` \|[^|]*\|[^|]*\|[^|]*\|$", manual, re.M)
    assert sorted(listed) == sorted(Settings.model_fields)
    operations = (ROOT / "docs/operations.md").read_text()
    gauges = re.findall(r'"(pillion_\w+)"', (ROOT / "services/pillion/state/gauges.py").read_text())
    for name in [*gauges, *(one.name for one in REGISTRY.collect() if "pillion" in one.name)]:
        assert f"| `{name}" in operations


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("inference/**/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                slugs = [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
                assert anchor in slugs, f"{page}: {path}#{anchor}"
