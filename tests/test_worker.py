from contextlib import closing

import grpc
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as npst

from pillion.analyzer.worker_client import Image, Request, WorkerClient, WorkerError
from pillion.config import Settings
from pillion.state.outages import OutageError
from pillion_protos import arrays
from pillion_protos.worker_pb2 import AnalyzeRequest, ArrayHeader, Task
from pillion_protos.worker_pb2_grpc import WorkerServiceStub
from tests.support.studies import head


@given(npst.arrays(npst.floating_dtypes() | npst.integer_dtypes(), npst.array_shapes()))
def test_arrays_cross_the_codec_unchanged(array):
    sent = [array.T, array]
    chunks = [chunk for one in sent for chunk in arrays.chunks(one)]
    np.testing.assert_equal(arrays.assemble([*map(arrays.header, sent)], chunks), sent)


def test_volumes_larger_than_a_grpc_message_go_both_ways(worker):
    image = head().voxels.repeat(2, axis=1).repeat(2, axis=2).astype(np.float32)
    found = worker.analyze(
        Request("brain", "test", Image(image, head().affine @ np.diag([1, 0.5, 0.5, 1])))
    )
    assert found.labels.shape == image.shape
    assert found.labels.nbytes > 4 * 2**20
    assert np.count_nonzero(found.labels) / 4 == pytest.approx(head().lesion.sum(), rel=0.25)


@pytest.mark.parametrize("analysis", ["brain", "kidney"])
def test_a_malformed_request_is_refused(worker, worker_address, analysis):
    task = Task(analysis=analysis, image=ArrayHeader(shape=[2, 2, 2], dtype="<f4"))
    requests = [AnalyzeRequest(task=task), AnalyzeRequest(chunk=b"1234")]
    with grpc.insecure_channel(worker_address) as channel, pytest.raises(grpc.RpcError) as error:
        list(WorkerServiceStub(channel).Analyze(iter(requests), timeout=120, wait_for_ready=True))
    assert error.value.code() is grpc.StatusCode.INVALID_ARGUMENT


def test_a_deadline_ends_the_call_and_an_absent_worker_is_no_failure(
    worker, worker_address, tmp_path
):
    job = Request("brain", "test", Image(head().voxels.astype(np.float32), head().affine))
    hasty = WorkerClient(worker_address, Settings(analysis_seconds=0.001), patience=5)
    with closing(hasty), pytest.raises(WorkerError, match="DEADLINE_EXCEEDED"):
        hasty.analyze(job)
    absent = WorkerClient(f"unix:{tmp_path}/nobody", Settings(), patience=0)
    with closing(absent), pytest.raises(OutageError):
        absent.analyze(job)
