import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pydicom import uid
from pynetdicom import build_context

from pillion.config import Destination, Settings
from pillion.demo.pacs import StandInPacs, free_port
from pillion.logs import study_id
from pillion.sender.stow import Stow
from tests.support.processes import pillion, variables
from tests.support.studies import by_modality, head, small_series

pytestmark = pytest.mark.slow


class WithoutSegmentation(StandInPacs):
    """It is so old that it also knows only implicit VR."""

    def __init__(self, port):
        super().__init__(port)
        self.server.contexts = [
            build_context(one.abstract_syntax, uid.ImplicitVRLittleEndian)
            for one in self.server.contexts
            if one.abstract_syntax != uid.SegmentationStorage
        ]


def test_each_destination_gets_what_it_takes_and_a_dead_one_delays_none(start, pacs, orthanc):
    late, series = free_port(), head().series()
    with closing(WithoutSegmentation(free_port())) as picky:
        destinations = {
            "dead": f"PACS@127.0.0.1:{late}",
            "gone": f"http://127.0.0.1:{free_port()}/dicom-web",
            "web": f"{orthanc.url}/dicom-web",
            "picky": picky.address,
        }
        service = start(destinations=destinations)
        service.send(series)
        service.wait_for("delivery", 12)
        assert len(pacs.received) == len(orthanc.results(series[0].StudyInstanceUID)) == 4
        assert set(by_modality(picky.received)) == {"SR", "OT", "DOC"}
        told = pillion("status", series[0].StudyInstanceUID, "--data-dir", service.data).stdout
        assert "seg to picky: refused (the PACS does not accept this class)" in told
        assert "deliver.dead is due, after: no answer from the PACS" in told

        settings = variables({"destinations": destinations | {"gone": pacs.address}})
        settings |= {key: service.environment[key] for key in ["PILLION_WORKER_ADDRESS"]}
        examined = pillion("doctor", "--data-dir", service.data, env=settings)
    assert examined.returncode == 1
    for line in (
        "problem  destination dead: no answer from the PACS",
        "warning  destination picky: refuses Segmentation Storage. Enable 1.2.840",
        "ok       destination picky: answers C-ECHO",
        "ok       destination web: answers",
        "ok       worker: answers",
        "warning  console: nobody can sign in. Run `pillion user add",
    ):
        assert line in examined.stdout
    assert "1 studies no longer" in pillion("abandon", "gone", "--data-dir", service.data).stdout
    with closing(StandInPacs(late)) as returned:
        service.settle(series)
    assert [one.SOPInstanceUID for one in returned.received] == [
        one.SOPInstanceUID for one in pacs.received
    ]
    assert service.metric("pillion_stage_seconds_count", stage="inference") == 1


def test_a_study_sent_again_by_another_way_reaches_that_ways_destination_too(start, pacs):
    with closing(StandInPacs(free_port())) as trial:
        rules = [{"calling_ae": "TRIAL", "destinations": "trial"}]
        service, series = start(destinations={"trial": trial.address}, rules=rules), small_series()
        for sender, counts in (("PACS", (1, 0)), ("TRIAL", (1, 1))):
            service.send(series, sender)
            service.settle(series)
            assert (len(pacs.received), len(trial.received)) == counts
    assert pacs.received[0].SOPInstanceUID == trial.received[0].SOPInstanceUID


def failed(reason):
    return json.dumps({"00081198": {"Value": [{"00081197": {"Value": [reason]}}]}})


@pytest.mark.parametrize(
    ("status", "body", "delivery"),
    [
        (200, "{}", "delivered"),
        (200, "<html>Please sign in</html>", "pending"),
        (202, failed(0x0122), "refused"),
        (409, failed(0xA700), "pending"),
        (409, failed(0x0111), "delivered"),
        (415, "no such thing here", "refused"),
        (401, "", "pending"),
        (302, "", "pending"),
        (503, "", "pending"),
    ],
)
def test_a_stow_answer_is_read_rightly(status, body, delivery, tmp_path):
    tokens = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            tokens.append((self.path, self.headers["Authorization"]))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

    (tmp_path / "token").write_text("Bearer abc\n")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request).start()
        url = f"http://127.0.0.1:{server.server_port}/root/"
        stow = Stow(Destination(url=url, authorization_file=tmp_path / "token"), Settings())
        assert [answer for answer, _ in stow.send([b"object"])] == [delivery]
    assert tokens == [("/root/studies", "Bearer abc")]


def test_a_failed_study_is_listed_and_a_retry_finishes_it(start, pacs):
    service, series = start(), small_series(AccessionNumber="A17")
    service.send(series[:-1])
    stored = next((service.data / "store").glob("*/*"))
    hidden = stored.rename(stored.with_suffix(".hidden"))
    service.send(series[-1:])
    service.settle(series, "failed")
    where = ["--data-dir", service.data]
    assert "0 unfinished, 1 failed" in pillion("status", "--failed", *where).stdout
    assert "missing from the store" in pillion("status", "A17", *where).stdout
    assert service.metric("pillion_failed_studies") == 1
    hidden.rename(stored)
    assert "is queued" in pillion("retry", "--failed", *where).stdout
    service.settle(series)
    assert len(pacs.received) == 1
    assert "no study has" in pillion("retry", "A18", *where).stderr


def test_doctor_names_a_broken_broker_and_a_missing_encoder_without_secrets(tmp_path):
    broker = f"amqp://me:hunter2@127.0.0.1:{free_port()}/"
    settings = variables({"broker": broker, "encoder_dir": tmp_path, "summary_language": "xx"})
    examined = pillion("doctor", "--data-dir", tmp_path / "data", env=settings)
    for line in ("problem  settings: there is no wording", "problem  broker:", "models fetch"):
        assert line in examined.stdout
    assert "hunter2" not in examined.stdout + examined.stderr


def test_a_result_file_that_is_gone_does_not_hold_back_the_others(start):
    port, series = free_port(), head().series()
    service = start(pacs=f"PACS@127.0.0.1:{port}")
    service.send(series)
    service.settle(series, "delivering")
    (result,) = service.ledger.results.of(study_id(series[0].StudyInstanceUID))
    (service.data / "store" / result.objects[0].key).unlink()
    with closing(StandInPacs(port)) as pacs:
        service.settle(series)
    assert set(by_modality(pacs.received)) == {"SR", "OT", "DOC"}
    assert "ALERT: a result was not sent" in pillion("status", "--data-dir", service.data).stdout
