"""Every link encrypted, with certificates on both ends, against Orthanc and RabbitMQ."""

import socket
import ssl
import subprocess
from contextlib import closing

import httpx
import pytest

from pillion.analyzer.worker_client import WorkerClient
from pillion.config import Destination, Settings
from pillion.demo.pacs import free_port
from pillion.sender.outcomes import DeliveryError
from pillion.sender.role import transport
from tests.support.console import PASSWORD, add_people, field
from tests.support.servers import Orthanc, RabbitMQ
from tests.support.studies import head

pytestmark = pytest.mark.slow


def certificate(folder, name, *options):
    key, own = folder / f"{name}.key", folder / f"{name}.pem"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}"]
    subprocess.run(
        [*request, "-keyout", key, "-out", own, *options], check=True, capture_output=True
    )
    return {"tls_certificate": str(own), "tls_key": str(key)}


def identity(folder, name, issuer, trusted):
    signed = ["-CA", issuer["tls_certificate"], "-CAkey", issuer["tls_key"]]
    signed += ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    return certificate(folder, name, *signed) | {"tls_authority": trusted["tls_certificate"]}


def test_a_study_goes_round_over_tls_and_strangers_stay_out(serve, tmp_path):
    authority, other = (certificate(tmp_path, name) for name in ("authority", "other"))
    ours, theirs = (identity(tmp_path, name, authority, authority) for name in ("ours", "theirs"))
    stranger = identity(tmp_path, "stranger", other, authority)
    amqps, worker = free_port(), f"127.0.0.1:{free_port()}"
    rabbit_tls = (
        f"listeners.ssl.1 = 127.0.0.1:{amqps}\nssl_options.verify = verify_peer\n"
        f"ssl_options.fail_if_no_peer_cert = true\nssl_options.keyfile = {theirs['tls_key']}\n"
        f"ssl_options.certfile = {theirs['tls_certificate']}\n"
        f"ssl_options.cacertfile = {theirs['tls_authority']}\n"
    )
    orthanc = Orthanc(
        tmp_path,
        DicomTlsEnabled=True,
        DicomTlsCertificate=theirs["tls_certificate"],
        DicomTlsPrivateKey=theirs["tls_key"],
        DicomTlsTrustedCertificates=theirs["tls_authority"],
    )
    pacs, series = {"address": orthanc.address, "tls": True}, head().series()
    with closing(RabbitMQ(tmp_path, settings=rabbit_tls)), closing(orthanc):
        secure = {"worker_address": worker, "worker_tls": True, **ours}
        serve("--role", "worker", **secure).wait_ready()
        broker = f"amqps://guest:guest@127.0.0.1:{amqps}/"
        service = serve(broker=broker, dicom_tls=True, destinations={"pacs": pacs}, **secure)
        service.wait_ready()
        with socket.create_connection(("127.0.0.1", service.port)):  # silent, and in nobody's way
            orthanc.push(orthanc.upload(series), service.port, UseDicomTls=True)
        service.settle(series)
        assert len(orthanc.results(series[0].StudyInstanceUID)) == 4

        listener = {"address": f"PILLION@127.0.0.1:{service.port}"}
        assert transport(Destination(**listener, tls=True), Settings(**theirs)).echo()
        for destination, settings in (
            (listener, {}),
            (listener | {"tls": True}, {"tls_authority": ours["tls_authority"]}),
            (listener | {"tls": True}, stranger),
            (pacs, ours | {"tls_authority": other["tls_certificate"]}),
            (pacs | {"address": orthanc.address.replace("127.0.0.1", "localhost")}, ours),
        ):
            with pytest.raises(DeliveryError):
                transport(Destination(**destination), Settings(**settings)).echo()
        for settings in ({}, {"worker_tls": True, **stranger}):
            with closing(WorkerClient(worker, Settings(**settings), patience=0)) as client:
                assert not client.is_ready()


def test_the_console_speaks_tls_and_keeps_its_cookie_to_that(serve, tmp_path):
    authority = certificate(tmp_path, "authority")
    service = serve(
        "--role", "console", http_tls=True, **identity(tmp_path, "ours", authority, authority)
    )
    service.wait_for("started")
    add_people(service.ledger, "rita")
    trusting = ssl.create_default_context(cafile=authority["tls_certificate"])
    address = f"https://127.0.0.1:{service.http_port}"
    with httpx.Client(base_url=address, verify=trusting, trust_env=False, timeout=60) as rita:
        form = {"name": "rita", "password": PASSWORD, "csrf": field(rita.get("/sign-in"), "csrf")}
        assert "Secure" in rita.post("/sign-in", data=form).headers["Set-Cookie"]
        reply = rita.get("/api/studies").raise_for_status()
        assert reply.headers["Strict-Transport-Security"] == "max-age=31536000"
