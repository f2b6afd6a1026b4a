"""Files as real scanners wrote them, against what an independent reader got from them."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health, health_pb2_grpc
from pydicom.filereader import read_file_meta_info
from pynetdicom import AE
from scipy import ndimage

from pillion.demo.pacs import free_port
from pillion.dicom.attributes import text
from pillion.dicom.instances import read_instance
from pillion.dicom.pixels import brightness, colors, stored_values
from pillion.dicom.planes import decode_instance
from pillion.dicom.sources import Source
from pillion.dicom.volume import stack_series
from pillion.logs import study_id
from pillion.state.states import State
from pillion_protos import worker_pb2_grpc
from tests.support.processes import http, wait_until
from tests.support.studies import DATA, head, needs_data

pytestmark = needs_data
CORPUS = DATA / "dicom"
CASES = json.loads((CORPUS / "cases.json").read_text()) if CORPUS.is_dir() else []
# What each case must end as. Any that is not listed is of a kind that no rule offers.
ENDS = {
    "cr-chest": "chest: (findings|nothing-found)",
    "dx-chest-dog": "declined.*adults only",  # its header gives an age of 5, and no species
    "cr-hip": "None: declined.*(another body part|upright picture of a human chest)",
    "mg-pixel-spacing": "mammography: (declined|unreliable)",
    "mr-brain-flair-one-slice": "brain: declined.*only one slice",
    "mr-noise-hyperfine": "brain: declined.*8 slices cover",
    "mr-": "declined.*(T2 FLAIR|localizer, functional|body part|one slice)",
    "sm-": "None: declined.*not known to show breast tissue",
    "seg-slide": "None: declined.*not known to show breast tissue",
    "us-": "None: declined.*not known to show a breast",
    "": "None: declined.*(no rule offers|not an image)",
}


def files(case):
    return sorted((CORPUS / case["case"]).iterdir())


def images(case):
    every = [read_instance(file.read_bytes) for file in files(case)]
    return [one for one in every if "Rows" in one.header and one.header.get("Modality") != "SEG"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["case"])
def test_pixels_and_geometry_are_those_of_an_independent_reader(case):
    expected, own = case["expected"], images(case)
    if "patient_name" in expected:
        assert text(own[0].header, "PatientName") == expected["patient_name"].rstrip("=")
    if "pixels" not in expected:
        assert case["kind"] == "charset" or not own
        return
    header, wanted = own[0].header, expected["pixels"]
    if "mean_rgb" in wanted:
        values = np.stack([frame for one in own for frame in decode_instance(one, colors)])
        assert values.mean(axis=(0, 2, 3)) == pytest.approx(wanted["mean_rgb"], abs=1)
    else:
        values = np.concatenate([frame.ravel() for one in own for frame in rescaled(one.dataset())])
        found = [values.min(), values.max(), values.mean(dtype=float)]
        assert found == pytest.approx([wanted[n] for n in ("min", "max", "mean")], rel=1e-4, abs=1)
    geometry = expected["geometry"]
    if "size" in geometry:
        assert [header.Columns, header.Rows] == geometry["size"][:2]
    if case["kind"] == "volume":
        stack = stack_series(own)
        voxels = Source.of_stack("", stack).decode().astype(float)
        assert voxels.shape == tuple(geometry["size"][::-1])
        spacing = np.linalg.norm(stack.affine[:3, :3], axis=0)
        assert spacing == pytest.approx(geometry["spacing"][::-1], rel=1e-3)
        centre = stack.affine @ [*ndimage.center_of_mass(voxels - voxels.min()), 1]
        assert centre[:3] == pytest.approx(geometry["centre_of_mass"], abs=0.05)


def rescaled(dataset):
    """As the reference gives them: with their padding, not inverted, and with no tone curve."""
    for keyword in ("PixelPaddingValue", "PresentationLUTShape", "Modality"):
        dataset.pop(keyword, None)
    frames = list(stored_values(dataset))
    dataset.PhotometricInterpretation = "MONOCHROME2"
    return [brightness(stored, dataset, index) for index, stored in enumerate(frames)]


class Eavesdropper(worker_pb2_grpc.WorkerServiceServicer):
    """Stands before the real worker, and keeps all that is sent to it."""

    def __init__(self, address):
        self.heard, self.address = bytearray(), f"127.0.0.1:{free_port()}"
        self._worker = worker_pb2_grpc.WorkerServiceStub(grpc.insecure_channel(address))
        self._server = grpc.server(ThreadPoolExecutor(4))
        worker_pb2_grpc.add_WorkerServiceServicer_to_server(self, self._server)
        health_pb2_grpc.add_HealthServicer_to_server(health.HealthServicer(), self._server)
        self._server.add_insecure_port(self.address)
        self._server.start()

    def Analyze(self, requests, context):  # noqa: N802
        requests = list(requests)
        self.heard += repr(context.invocation_metadata()).encode()
        self.heard += b"".join(request.SerializeToString() for request in requests)
        return self._worker.Analyze(iter(requests))

    def close(self):
        self._server.stop(0)


def store_unchanged(paths, port):
    """The bytes of each file, in its own transfer syntax."""
    entity = AE("PACS")
    for meta in {str(m): m for m in map(read_file_meta_info, paths)}.values():
        kind = meta.MediaStorageSOPClassUID, [meta.TransferSyntaxUID]
        if kind not in [(c.abstract_syntax, c.transfer_syntax) for c in entity.requested_contexts]:
            entity.add_requested_context(*kind)
    association = entity.associate("127.0.0.1", port)
    statuses = [association.send_c_store(path).Status for path in paths]
    association.release()
    return statuses


@pytest.mark.slow
def test_every_case_is_stored_and_ends_rightly_and_no_identity_leaks(
    start, rabbitmq, worker_address
):
    with closing(Eavesdropper(worker_address)) as worker, rabbitmq.connect() as connection:
        settings = {"worker_address": worker.address, "broker": rabbitmq.url, "wait_seconds": 0.1}
        service, messages = start("--quiet-seconds", 0.1, log_level="debug", **settings), []
        channel = connection.channel()  # it shares the queues, and its messages count as lost
        channel.basic_consume("pillion.analyze", lambda *m: messages.append(repr(m[2:])), True)
        secret = head().series("Zebulon")
        service.send(secret)
        names = {"Zebulon", secret[0].StudyInstanceUID}
        for case in CASES:
            assert set(store_unchanged(files(case), service.port)) == {0}, case["case"]
            for header in (read_instance(file.read_bytes).header for file in files(case)):
                names |= {text(header, "PatientID"), *re.split("[=^]", text(header, "PatientName"))}
        wait_until(lambda: messages, "a message")
        channel.close()
        wait_until(lambda: not service.ledger.jobs.backlog(), "every study")

    for case in CASES:
        wanted = next(end for start, end in ENDS.items() if case["case"].startswith(start))
        for study in {study_id(read_instance(f.read_bytes).study_uid) for f in files(case)}:
            assert service.ledger.history.state(study) is State.DONE
            last = service.ledger.results.of(study)[-1].document
            end = f"{last['analysis']}: {last['outcome']} {last['reason']}"
            assert re.search(wanted, end), case["case"]
    assert len(worker.heard) > 10**6
    public = service.log.read_text() + http(service.url("/metrics")).decode() + str(messages)
    public = re.sub(r"series \d+ is", "", public)  # one has the number 123456, which is also an ID
    for name in (name for name in names if len(name) > 5):
        assert not re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])", public), name
        assert json.dumps(name)[1:-1] not in public or name.isascii()
        assert name.encode() not in worker.heard, name
