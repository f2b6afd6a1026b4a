"""Senders as they really are: many, slow, repeating themselves, and past every limit."""

import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from pydicom import uid
from pynetdicom import AE
from pynetdicom.sop_class import Verification

from pillion.demo.pacs import push
from pillion.listener.role import MAX_ASSOCIATIONS
from pillion.logs import study_id
from tests.support.processes import megabytes, pillion, wait_until
from tests.support.studies import by_modality, head, small_series

pytestmark = pytest.mark.slow


def associate(service):
    entity = AE("PACS")
    entity.add_requested_context(uid.MRImageStorage, uid.ExplicitVRLittleEndian)
    return entity.associate("127.0.0.1", service.port)


def test_fifty_associations_at_once_each_with_one_slice_make_one_result(start, pacs, head_output):
    service, series, together = start("--quiet-seconds", 3), head().series(), Barrier(50)

    def send(number):
        association = associate(service)
        together.wait(60)
        status = association.send_c_store(series[number % len(series)]).Status
        association.release()
        return status

    with ThreadPoolExecutor(50) as senders:
        assert list(senders.map(send, range(50))) == [0] * 50
    service.settle(series)
    assert [one.SOPInstanceUID for one in pacs.received] == [
        one.dataset.SOPInstanceUID for _, one in head_output.written
    ]
    assert not service.metric("pillion_changed_images_total")


def test_fifty_senders_that_come_and_go_are_never_rejected(start):
    service = start("--quiet-seconds", 60, wait_seconds=60)
    studies = [small_series(f"COMING{number}", 1, Modality="CT") for number in range(300)]
    with ThreadPoolExecutor(50) as senders:
        list(senders.map(service.storescu, studies))
    assert service.metric("pillion_images_total", status="stored") == len(studies)


def test_one_association_past_the_limit_is_rejected(start):
    service, entity = start(), AE("PACS")
    entity.add_requested_context(Verification)
    opened = []
    for _ in range(MAX_ASSOCIATIONS + 1):
        opened.append(entity.associate("127.0.0.1", service.port))
        opened[-1].dul._run_loop_delay = 0.05  # a hundred idle clients would take the processor
        opened[-1]._reactor_checkpoint.clear()
    assert [one.is_rejected for one in opened] == [False] * MAX_ASSOCIATIONS + [True]
    for one in opened:
        one.abort(block=False)
        one._reactor_checkpoint.set()


def test_what_changes_under_a_known_uid_makes_a_revision_and_an_alert(start, pacs):
    service, series = start(), small_series()
    service.send(series)
    service.settle(series)
    series[3].PixelData = series[4].PixelData
    merged = small_series(PatientID="MERGED", PatientName="Merged^Ann")
    for number, (what, again) in enumerate(
        [("pixels", series[3:4]), ("identity", merged)], start=2
    ):
        service.send(again)
        service.settle(series)
        assert service.metric("pillion_changed_images_total", what=what) >= 1
        assert pacs.received[-1].SeriesDescription.endswith(f"(revision {number})")
    assert pacs.received[-1].PatientID == "MERGED"
    merged[0].StudyInstanceUID = "1.2.3"
    service.send(merged[:1])
    assert service.metric("pillion_changed_images_total", what="study") == 1
    told = pillion("status", "--data-dir", service.data).stdout
    assert "ALERT: an image came again with another patient identity" in told
    assert f"ALERT: an image came again in the study {study_id('1.2.3')}" in told
    kept = list((service.data / "store" / study_id(series[0].StudyInstanceUID)).iterdir())
    assert len(kept) == len(series) + 3
    assert not any(path.stat().st_mode & 0o077 for path in [service.data, *service.data.rglob("*")])


def test_past_a_limit_an_object_is_refused_with_little_memory(start):
    service = start(max_object_mb=8, max_study_images=2)
    service.send(small_series()[:2])
    before = megabytes(service.process.pid, "VmHWM")
    huge, bomb = small_series("HUGE")[:2]
    for image in (huge, bomb):
        image.set_pixel_data(np.zeros((10_000, 10_000), np.uint16), "MONOCHROME2", 16)
    bomb.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    for image, comment in (
        (huge, "larger than the limit of 8 MB"),
        (bomb, "inflates past the limit"),
        (small_series()[2], "more than 2 images"),
    ):
        (reply,) = push([image], service.port)
        assert reply.Status == 0xC000 and comment in reply.ErrorComment
    with socket.create_connection(("127.0.0.1", service.port), 30) as connection:
        connection.sendall(struct.pack(">BxI", 1, 2**31))
        assert connection.recv(1) == b""
    assert megabytes(service.process.pid, "VmHWM") - before < 80
    service.send(small_series("NEXT")[:1])


def test_a_nearly_full_disk_refuses_for_now(start):
    (reply,) = push(small_series()[:1], start(min_free_mb=10**9).port)
    assert (reply.Status, reply.ErrorComment) == (0xA700, "the disk is full; send it again later")


def test_idle_and_stalled_senders_are_dropped(start):
    service = start(idle_seconds=1)
    idle = associate(service)
    with socket.create_connection(("127.0.0.1", service.port), 30) as stalled:
        stalled.sendall(struct.pack(">BxI", 1, 500) + b"half")
        assert stalled.recv(1) == b""
    wait_until(lambda: idle.is_aborted, "the abort")
    wait_until(lambda: not service.metric("pillion_open_associations"), "none to be open")


def test_sigterm_lets_the_sender_and_the_study_in_hand_finish(serve, pacs):
    service, series = serve("--pacs", pacs.address).wait_ready(), head().series()
    service.send(series)
    association = associate(service)
    service.settle(series, "analyzing")
    service.process.terminate()
    service.wait_for("stopping after the work in hand")
    assert association.send_c_store(small_series("LATE")[0]).Status == 0
    association.release()
    assert service.process.wait(60) == 0
    assert service.events("result", outcome="findings")


def test_files_are_deleted_after_the_retention_time_but_not_while_results_wait(start):
    service = start(retention_days=1 / 86_400, pacs="PACS@127.0.0.1:9")
    waiting, unrelated = small_series("WAITING"), small_series("CT", Modality="CT")
    service.send(waiting)
    service.settle(waiting, "delivering")
    service.send(unrelated)
    service.wait_for("deleted after the retention time")
    kept = [folder.name for folder in (service.data / "store").iterdir()]
    assert kept == [study_id(waiting[0].StudyInstanceUID)]
    again = pillion("retry", unrelated[0].StudyInstanceUID, "--data-dir", service.data)
    assert "send it from the PACS again" in again.stdout


def test_analysis_runs_during_the_quiet_time_but_only_the_last_images_result_leaves(start, pacs):
    service, series = start("--quiet-seconds", 600), head().series()
    study = study_id(series[0].StudyInstanceUID)
    for sent in (series[:-2], series[-2:]):
        service.send(sent)
        wait_until(lambda: service.ledger.history.details(study).jobs[0].draft, "a draft")
    assert not pacs.received and not service.ledger.results.of(study)
    service.kill()
    again = start()
    again.ledger.jobs.hold(study, "test", 0, 0, 0)
    again.settle(series)
    assert by_modality(pacs.received)["SEG"].NumberOfFrames == len(series)
    assert not again.metric("pillion_stage_seconds_count", stage="inference")


def test_a_part_of_a_deleted_study_does_not_replace_its_result(start, pacs):
    service, series = start(retention_days=1 / 86_400, wait_seconds=0.1), head().series()
    service.send(series)
    service.wait_for("deleted after the retention time")
    service.send(series[:1])
    service.settle(series)
    assert len(pacs.received) == 4
