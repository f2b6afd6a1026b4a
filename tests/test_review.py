"""What a decision sends, and to whom."""

from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from datetime import datetime

import pytest
from highdicom import sr
from pydicom.sr.codedict import codes

from pillion.demo.pacs import StandInPacs, free_port
from pillion.dicom.identity import identity
from pillion.dicom.provenance import Predecessor, Provenance
from pillion.dicom.verified_report import build_verified_report
from pillion.reports.result import Review, Verdict
from pillion.state.audit import Entry
from pillion.state.images import Arrival
from pillion.state.results import StoredObject, StoredResult
from pillion.state.reviews import Decided, StaleReviewError
from pillion.state.search import WAITING, Query
from pillion.state.states import ANALYZE, Delivery, delivery_task
from tests.support.console import Person, add_people, page_of
from tests.support.outputs import dciodvfy_errors, pixelmed_complaints, printed
from tests.support.studies import by_modality, content, head, of_kind, values

HELD = {"pacs": (), "portal": ("summary",), "archive": ("seg", "report", "summary")}


def analyze(ledger, name, outcome="findings", held=HELD):
    ledger.jobs.retry("a")
    objects = [StoredObject(f"{name} {kind}", kind, "key") for kind in HELD["archive"]]
    result = StoredResult("brain", name, {"outcome": outcome}, objects)
    ledger.results.record(ledger.jobs.claim(ANALYZE, "a"), [result], {"brain": [*HELD]}, None, held)
    return ledger.history.details("a").results[-1].number


def decide(ledger, number, verdict, replaces):
    kinds = ["report", "summary"][: 1 + (verdict == "accepted")]
    objects = [StoredObject(f"{verdict} {kind}", kind, "key") for kind in kinds]
    review = Review(Verdict(verdict), "Rita", datetime.now())
    decided = Decided("a", number, replaces, review, "", None, objects)
    ledger.reviews.record(decided, Entry("rita", "here", verdict, "a"), learn=False)


def deliver(ledger):
    sent = {name: [one.sop_uid for one in ledger.results.pending("a", name)] for name in HELD}
    for name, uids in sent.items():
        for uid in uids:
            ledger.results.set_delivery(uid, name, Delivery.DELIVERED, "")
        if job := ledger.jobs.claim(delivery_task(name), "a"):
            ledger.jobs.finish(job)
    assert ledger.history.state("a") == "done"
    return list(sent.values())


def test_what_is_held_outlasts_retention_and_goes_out_only_as_reviewed(ledger, clock):
    number, verified = analyze(ledger, "1"), ["accepted report", "accepted summary"]
    assert deliver(ledger) == [["1 seg", "1 report", "1 summary"], ["1 seg", "1 report"], []]
    clock.now += 1e9
    assert not ledger.images.expired(1)
    decide(ledger, number, "accepted", "1 report")
    assert deliver(ledger) == [verified, verified, ["1 seg", *verified]]
    clock.now += 2
    assert ledger.images.expired(1)


def test_a_rejection_goes_where_the_draft_went_and_can_be_taken_back(ledger):
    number = analyze(ledger, "1")
    deliver(ledger)
    decide(ledger, number, "rejected", "1 report")
    assert deliver(ledger) == [["rejected report"], ["rejected report"], []]
    decide(ledger, number, "accepted", "rejected report")
    assert deliver(ledger)[2] == ["1 seg", "accepted report", "accepted summary"]


def test_a_revision_waits_for_a_review_of_its_own(ledger):
    decide(ledger, analyze(ledger, "1"), "accepted", "1 report")
    deliver(ledger)
    analyze(ledger, "2")
    assert deliver(ledger)[1:] == [["2 seg", "2 report"], []]


@pytest.mark.parametrize("few", [0, 9], ids=["searched among many", "among few"])
def test_a_decline_waits_for_review_only_where_it_is_held(ledger, monkeypatch, few):
    monkeypatch.setattr("pillion.state.search.FEW", few)
    waiting = Query(verdict=WAITING)
    analyze(ledger, "1", "declined", held={})
    assert ledger.search.count(waiting) == 0
    number = analyze(ledger, "2", "declined")
    assert [one.waiting for one in ledger.search.page(waiting, 1)[0][1]] == [True]
    decide(ledger, number, "accepted", "2 report")
    assert ledger.search.count(waiting) == 0


def test_nobody_signs_what_has_changed_under_them(ledger):
    first = analyze(ledger, "1")
    ledger.images.add(Arrival("a", "1.2", "1.2.2", "more"), 0)
    with pytest.raises(StaleReviewError, match="analyzed again"):
        decide(ledger, first, "accepted", "1 report")
    second = analyze(ledger, "2")
    with pytest.raises(StaleReviewError, match="replaced"):
        decide(ledger, first, "accepted", "1 report")
    decide(ledger, second, "rejected", "2 report")
    with pytest.raises(StaleReviewError, match="while you had it open"):
        decide(ledger, second, "accepted", "2 report")


@pytest.mark.slow
def test_reviews_reach_the_pacs_as_valid_objects_that_name_reviewer_and_predecessor(
    start, pacs, tmp_path
):
    with closing(StandInPacs(free_port())) as portal:
        held = {"portal": {"address": portal.address, "after_review": "everything"}}
        service, images = start(destinations=held, site_name="St. Elsewhere"), head().series()
        add_people(service.ledger, "rita")
        service.send(images)
        service.settle(images)
        draft, rita = by_modality(pacs.received)["SR"], Person(service, "rita")
        opened = rita.get(page_of(images))
        assert not portal.received

        rita.review(images, "accepted", impression="Gliom\r\nFindings: größer <b>")
        service.settle(images)
        verified = by_modality(pacs.received[4:])
        report, summary = verified["SR"], printed(verified["DOC"])
        assert by_modality(portal.received)["SR"] == report and len(portal.received) == 4
        assert (report.VerificationFlag, report.PreliminaryFlag) == ("VERIFIED", "FINAL")
        assert (
            report.VerifyingObserverSequence[0].VerifyingObserverName.family_name == "Rita Röntgen"
        )
        assert predecessor(report) == draft.SOPInstanceUID
        assert values(report, "Volume") == values(draft, "Volume") != []
        impression = content(report, "Impression")[0].TextValue
        assert impression.splitlines() == ["Gliom", "Findings: größer <b>"]
        assert "Not reviewed" not in str(report)
        assert "Reviewed by Rita Röntgen" in summary and "Gliom" not in summary
        assert pixelmed_complaints(report, tmp_path) == []

        late = rita.review(images, "rejected", opened, reason="My <words>")
        assert late.status_code == 409 and "My &lt;words&gt;" in late.text
        rita.review(images, "rejected", reason="Artifact.")
        service.settle(images)
        (rejected,) = pacs.received[6:]
        assert portal.received[4:] == [rejected] and predecessor(rejected) == report.SOPInstanceUID
        assert not values(rejected, "Volume") and "Artifact." in str(
            content(rejected, "Impression")[0].TextValue
        )
        assert not [e for one in pacs.received[4:] for e in dciodvfy_errors(one, tmp_path)]


@pytest.mark.slow
@pytest.mark.parametrize("edited", [False, True])
def test_a_findings_code_is_signed_only_with_the_text_that_states_it(head_output, edited):
    (draft,) = deepcopy(of_kind(head_output, "report"))
    coded = sr.CodeContentItem(codes.DCM.Finding, codes.SCT.Mass, "CONTAINS")
    draft.ContentSequence[-1].ContentSequence.append(coded)
    review = Review(Verdict.ACCEPTED, "Rita", datetime.now().astimezone(), edited)
    before = Predecessor(1, draft.SeriesInstanceUID, draft.SOPInstanceUID)
    provenance = Provenance(replace(head_output.result, review=review), "", identity(draft), before)
    report = build_verified_report(provenance, draft, [("Findings", "None.")], "A\\B\n").dataset
    kinds = {one.ValueType for one in report.ContentSequence[-1].ContentSequence}
    assert ("CODE" in kinds) != edited
    assert report.VerifyingObserverSequence[0].VerifyingOrganization == "A/B"


def predecessor(report):
    series = report.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0]
    return series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID
