"""`pillion serve` as a process, under bad input and failures."""

import os
import signal
import socket
from contextlib import closing

import pytest
from pynetdicom import AE
from pynetdicom.sop_class import MRImageStorage, SegmentationStorage

from pillion.config import ConfigError
from pillion.demo.pacs import StandInPacs, free_port, push
from pillion.logs import study_id
from tests.support.processes import answers, http, is_running, wait_until
from tests.support.studies import by_modality, content, head, objects_of, small_series

pytestmark = pytest.mark.slow


def test_bad_input_gets_a_status_and_the_service_goes_on(start, pacs, tmp_path):
    service = start()
    no_pixels, truncated = small_series()[:2]
    del no_pixels.PixelData
    truncated.PixelData = truncated.PixelData[:20]
    replies = push([no_pixels, truncated], service.port)
    assert [reply.Status for reply in replies] == [0xC000, 0xC000]
    assert "without pixel data" in replies[0].ErrorComment
    assert "truncated" in replies[1].ErrorComment
    with socket.create_connection(("127.0.0.1", service.port)) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\n\r\n")

    service.send(small_series("CT", Modality="CT"))
    assert "is CT" in service.wait_for("result", outcome="declined")["reason"]
    service.storescu(head().series())
    service.settle(head().series())
    assert set(by_modality(pacs.received)) == {"SEG", "SR", "OT", "DOC"}
    assert service.metric("pillion_images_total", status="invalid") == 2


def test_a_gap_is_declined_and_the_late_slice_makes_a_revision(start, pacs):
    service, series = start(wait_seconds=2), head().series()
    service.send(series[:20] + series[21:])
    service.settle(series)
    assert service.events("waiting")
    (declined,) = pacs.received
    assert "gap where 1 slice is missing" in content(declined, "Impression")[0].TextValue

    service.send(series[20:21])
    service.settle(series)
    report = by_modality(pacs.received[1:])["SR"]
    replaced = report.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0]
    assert replaced.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == declined.SOPInstanceUID
    assert report.SeriesDescription == "Pillion report (revision 2)"


def test_repeats_other_series_and_our_own_results_add_nothing(start, pacs, head_output):
    service, series = start(), head().series()
    service.send(series)
    service.settle(series)
    assert {one.SOPInstanceUID for one in pacs.received} == {
        one.SOPInstanceUID for _, one in objects_of(head_output)
    }
    t1 = small_series("SYNTHETIC", SeriesInstanceUID="1.2.3", EchoTime=10)
    for image in series:
        image.compress("1.2.840.10008.1.2.5", generate_instance_uid=False)
    service.send([*series, *t1, *pacs.received])
    service.settle(series)
    assert len(pacs.received) == 4
    assert service.metric("pillion_images_total", status="own") == 4
    assert service.metric("pillion_stage_seconds_count", stage="inference") == 1


def test_a_connected_sender_extends_the_wait(start):
    service, slow, quick = (
        start(wait_seconds=60),
        small_series("SLOW", EchoTime=10),
        small_series("QUICK", EchoTime=10),
    )
    entity = AE()
    entity.add_requested_context(MRImageStorage)
    association = entity.associate("127.0.0.1", service.port)
    assert association.send_c_store(slow[0]).Status == 0
    for count in range(1, 8):  # each round takes a quiet time
        service.send(quick[count : count + 1])
        service.wait_for("result", count)
    assert not service.events("result", study=study_id(slow[0].StudyInstanceUID))
    association.release()
    service.settle(slow)


def test_nothing_acknowledged_is_lost_to_kills_or_a_pacs_that_is_down(serve):
    port, series = free_port(), head().series()
    service = serve("--pacs", f"PACS@127.0.0.1:{port}").wait_ready()
    (worker,) = service.worker_pids()
    os.kill(worker, signal.SIGSTOP)
    service.send(series)
    service.kill()
    wait_until(lambda: not is_running(worker), "even a hung worker to follow its parent")

    service.start()
    assert "no answer from the PACS" in service.wait_for("will retry")["cause"]
    assert service.metric("pillion_queue_age_seconds", queue="deliver") > 0
    service.kill()
    service.start()
    with closing(StandInPacs(port)) as pacs:
        service.settle(series)
    assert len(by_modality(pacs.received)) == 4
    assert len(service.events("inference done")) == 1


def test_a_killed_worker_is_replaced_and_sigterm_exits_cleanly(serve, pacs):
    service = serve("--pacs", pacs.address).wait_ready()
    os.kill(service.worker_pids()[0], signal.SIGKILL)
    wait_until(lambda: not answers(service.url("/readyz")), "not ready")
    assert http(service.url("/healthz")) == b"ok\n"
    service.send(head().series())
    service.settle(head().series())
    assert len(pacs.received) == 4
    service.process.terminate()
    assert service.process.wait(30) == 0


def test_a_busy_pacs_is_retried_and_a_refused_seg_holds_nothing_up(start):
    class Picky(StandInPacs):
        busy = refusing = True

        def store(self, event):
            if event.request.AffectedSOPClassUID == SegmentationStorage and self.refusing:
                return 0x0122
            was_busy, self.busy = self.busy, False
            return 0xA700 if was_busy else super().store(event)

    with closing(Picky(free_port())) as pacs:
        service, series = start(pacs=pacs.address), head().series()
        service.send(series)
        service.settle(series)
        assert set(by_modality(pacs.received)) == {"SR", "OT", "DOC"}
        assert service.metric("pillion_deliveries_total", kind="seg", status="refused") == 1
        pacs.refusing = False
        service.send(series[:1])
        service.settle(series)
        assert len(by_modality(pacs.received)) == 4


def test_a_pacs_that_hangs_up_on_the_seg_still_gets_the_rest(start):
    class Brittle(StandInPacs):
        def store(self, event):
            if event.request.AffectedSOPClassUID == SegmentationStorage:
                return event.assoc.abort()
            return super().store(event)

    with closing(Brittle(free_port())) as pacs:
        service = start(pacs=pacs.address)
        service.send(head().series())
        service.wait_for("will retry")
        assert set(by_modality(pacs.received)) == {"SR", "OT", "DOC"}


def test_a_vendors_own_class_is_accepted(start):
    (private,) = small_series(slices=1, SOPClassUID="1.3.12.2.1107.5.9.1")
    del private.PixelData
    start().send([private])


def test_an_image_that_cannot_be_stored_is_not_acknowledged(start):
    service, series = start(), small_series()
    (service.data / "store" / study_id(series[0].StudyInstanceUID)).touch()  # not a folder
    assert push(series[:1], service.port)[0].Status == 0xA700


def test_only_allowed_senders_get_in(start):
    service = start("--allow", "PACS@127.0.0.0/8", "--allow", "ELSEWHERE@192.0.2.1")
    service.send(small_series()[:1])
    for stranger in ("STRANGER", "ELSEWHERE"):
        with pytest.raises(ConfigError):
            push(small_series()[:1], service.port, stranger)
    service.wait_for("association rejected", 2)
    assert service.metric("pillion_associations_total", status="rejected") == 2
