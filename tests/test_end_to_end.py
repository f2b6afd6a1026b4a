"""A real patient, pushed by a real Orthanc, with the results found in it again."""

import pytest

from pillion.demo.pacs import free_port
from pillion.logs import study_id
from tests.support.processes import http, wait_until
from tests.support.studies import (
    by_modality,
    case_series,
    dice,
    needs_data,
    seg_mask,
    val_cases,
    values,
)

pytestmark = [pytest.mark.slow, needs_data]
ROLES = ("listener", "analyzer", "worker", "sender")


@pytest.mark.parametrize("form", ["embedded", "rabbitmq"])
def test_orthanc_pushes_a_patient_and_gets_the_results(form, serve, orthanc, request):
    flags = ["--pacs", orthanc.address]
    if form == "embedded":
        services = dict.fromkeys(ROLES, serve(*flags, log_level="debug"))
    else:
        flags += ["--broker", request.getfixturevalue("rabbitmq").url]
        settings = {"worker_address": f"127.0.0.1:{free_port()}", "log_level": "debug"}
        services = {role: serve(*flags, "--role", role, **settings) for role in ROLES}
    for service in services.values():
        service.wait_ready()
    case = val_cases("brain-lgg")[0]
    series = case_series(case, PatientName="Secretname^Ann", PatientID="SECRETID")
    uid = series[0].StudyInstanceUID

    orthanc.push(orthanc.upload(series), services["listener"].port)

    wait_until(
        lambda: services["sender"].metric("pillion_receipt_to_pacs_seconds_count"), "results"
    )
    results = by_modality(orthanc.results(uid))
    assert set(results) == {"SEG", "SR", "OT", "DOC"}
    assert {one.PatientID for one in results.values()} == {"SECRETID"}
    mask = seg_mask(results["SEG"], series)
    assert dice(mask, case.mask) > 0.8
    millilitres = mask.sum() * case.grid.spacing.prod() / 1000
    assert sum(values(results["SR"], "Volume")) == pytest.approx(millilitres, abs=0.2)

    for role, service in services.items():
        assert service.events(role=role, study=study_id(uid))
        public = service.log.read_text() + http(service.url("/metrics")).decode()
        assert "secret" not in public.lower()
    listener, analyzer = services["listener"], services["analyzer"]
    assert listener.metric("pillion_associations_total", status="accepted") == 2
    assert listener.metric("pillion_images_total", status="stored") == len(series)
    assert listener.metric("pillion_received_bytes_total") > case.labels.size * 2
    assert analyzer.metric("pillion_outcomes_total", analysis="brain", outcome="findings") == 1
    assert analyzer.metric("pillion_stage_seconds_sum", stage="inference") > 0
    assert services["sender"].metric("pillion_deliveries_total", status="delivered") == 4
