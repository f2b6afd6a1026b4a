import json
import re
import signal
import ssl
import subprocess
from contextlib import closing

import pytest
import yaml

from pillion.config import Settings, load_settings
from pillion.config.peers import Node
from pillion.dicom.instances import encode
from pillion.listener.role import DRAIN_SECONDS
from pillion.sender.c_store import CStore
from pillion.sender.outcomes import DeliveryError
from pillion.state.rabbitmq import queue_name
from pillion.state.states import ANALYZE, LEARN, Delivery
from pillion.tls import server_context
from pillion.version import VERSION
from tests.support.console import PASSWORD, Person, page_of
from tests.support.kubernetes import (
    CHART,
    PRODUCTION,
    ApiServer,
    Namespace,
    output,
    render,
    template,
    tool,
)
from tests.support.processes import wait_until
from tests.support.studies import by_modality, head, small_series

pytestmark = pytest.mark.slow

MIGRATION, ECHO = ("job", "pillion-migrate"), ("pod", "pillion-test")
URL, CALLER = "https://pillion.example", "192.0.2.77"
CONTROLLER = [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "ingress"}}}]
ROLES = [{"role": "radiologist", "groups": ["mr"]}, {"role": "administrator", "groups": ["it"]}]
OIDC = {"issuer": "https://localhost:8443/site", "clientId": "pillion", "roles": ROLES}
OIDC |= {"existingSecret": "pillion-oidc", "key": "secret"}
OPENED = {"url": URL, "tls": True, "ingress": {"enabled": True}, "oidc": OIDC}


def pod_of(objects, component):
    return objects["Deployment", f"pillion-{component}"]["spec"]["template"]["spec"]


def variables_of(objects, component):
    (container,) = pod_of(objects, component)["containers"]
    return {one["name"]: one.get("value") for one in container["env"]}


@pytest.mark.parametrize("flags", [(), PRODUCTION], ids=["default", "production"])
def test_both_values_files_lint_as_they_are(flags):
    assert "0 chart(s) failed" in output(tool("helm", "lint", "--strict", CHART, *flags))


def test_the_default_is_one_cpu_pod_of_this_version_that_nobody_outside_can_reach():
    objects = render()
    assert [name for kind, name in objects if kind == "Deployment"] == ["pillion-server"]
    assert pod_of(objects, "server")["containers"][0]["image"] == f"pillion-cpu:{VERSION}"
    assert objects["Deployment", "pillion-server"]["spec"]["strategy"] == {"type": "Recreate"}
    assert objects["Service", "pillion-dicom"]["spec"]["type"] == "ClusterIP"


@pytest.mark.parametrize(
    ("flags", "values", "complaint"),
    [
        ((), {"pacs": "pacs.example:104"}, "/pacs"),
        ((), {"allowedSenders": ["PACS@pacs.example"]}, "/allowedSenders/0"),
        ((), {"persistance": {}}, "persistance"),
        ((), {"settings": {"broker": "amqp://user:password@host"}}, "/settings/broker"),
        ((), {"mode": "cluster"}, "needs broker.existingSecret"),
        ((), {"worker": {"replicas": 2}}, "need mode: cluster"),
        ((), {"tls": {"listener": True}}, "need tls.existingSecret"),
        ((), {"test": {"enabled": False}}, "who may send"),
        ((), {"settings": {"console_url": URL}}, "/settings/console_url"),
        ((), {"console": {"url": "http://pillion.example"}}, "/console/url"),
        ((), {"console": {"url": URL}}, "unencrypted"),
        ((), {"console": {"tls": True}}, "need tls.existingSecret"),
        ((), {"console": {"ingress": {"enabled": True}}}, "need console.url"),
        ((), {"console": {"trustedProxies": ["0.0.0.0/0"]}}, "/console/trustedProxies/0"),
        ((), {"console": {"oidc": {"clientId": "pillion"}}}, "needs issuer"),
        (PRODUCTION, {"console": OPENED}, "must admit the ingress controller"),
        (PRODUCTION, {"console": OPENED | {"oidc": OIDC | {"roles": ROLES * 2}}}, "twice"),
        (PRODUCTION, {"pacs": ""}, "needs pacs"),
        (PRODUCTION, {"s3": {"kmsKey": "key"}}, "needs s3.encryption"),
        (PRODUCTION, {"autoscaling": {"minReplicas": 9}}, "above maxReplicas"),
        (PRODUCTION, {"networkPolicy": {"egress": []}}, "must open the way"),
        (PRODUCTION, {"prometheusRule": {"disabled": ["PillionDwon"]}}, "no alert PillionDwon"),
    ],
)
def test_wrong_values_are_named(flags, values, complaint):
    assert complaint in template(*flags, **values).stderr


def test_values_become_settings_that_pillion_reads(tmp_path):
    places = {"web": "https://vna.example/dicom-web", "pacs": {"after_review": "summary"}}
    own = {"destinations": places, "max_study_images": 10**6}
    objects = render(*PRODUCTION, settings=own, s3={"encryption": "aws:kms", "kmsKey": "alias/p"})
    (file := tmp_path / "p.yaml").write_text(
        objects["ConfigMap", "pillion"]["data"]["pillion.yaml"]
    )
    settings = load_settings(file)
    assert set(settings.destinations) == {"pacs", "web"} and settings.destinations["pacs"].tls
    assert (settings.s3_encryption, settings.s3_kms_key) == ("aws:kms", "alias/p")
    assert settings.max_study_images == 10**6
    assert settings.destinations["pacs"].after_review == "summary"


@pytest.mark.parametrize(("flags", "component"), [((), "server"), (PRODUCTION, "console")])
def test_the_console_is_closed_until_it_is_opened(flags, component):
    objects = render(*flags)
    assert "Ingress" not in {kind for kind, _ in objects}
    service = objects["Service", "pillion-console"]["spec"]
    assert service["type"] == "ClusterIP"
    assert service["selector"]["app.kubernetes.io/component"] == component
    written = yaml.safe_load(objects["ConfigMap", "pillion"]["data"]["pillion.yaml"])
    names = {*map(str.upper, written), *variables_of(objects, component)}
    assert not [name for name in names if name.endswith(("CONSOLE_URL", "HTTP_TLS"))]


def test_an_opened_console_is_reached_over_tls_and_alone_reaches_the_provider(monkeypatch):
    policy, placed = {"consoleFrom": CONTROLLER}, {"nodeSelector": {"pool": "pacs"}}
    objects = render(*PRODUCTION, console=OPENED, networkPolicy=policy, sender=placed)
    ingress = objects["Ingress", "pillion-console"]["spec"]
    (rule,) = ingress["rules"]
    assert ingress["tls"][0]["hosts"] == [rule["host"]] == ["pillion.example"]
    backend = rule["http"]["paths"][0]["backend"]["service"]
    (port,) = objects["Service", backend["name"]]["spec"]["ports"]
    assert port["name"] == backend["port"]["name"] == "https"
    (scheme,) = objects["ServiceMonitor", "pillion"]["spec"]["endpoints"][0]["relabelings"]
    assert (scheme["regex"], scheme["replacement"]) == ("console", "https")

    for component in ("listener", "worker", "sender", "console"):
        own, pod = objects["NetworkPolicy", f"pillion-{component}"], pod_of(objects, component)
        assert {
            {"ports": [{"port": "http"}], "from": CONTROLLER} in own["spec"]["ingress"],
            {"ports": [{"port": 8443}]} in own["spec"]["egress"],
            OIDC["existingSecret"] in json.dumps(pod),
            "pillion-broker" not in json.dumps(pod),
        } == {component == "console"}
    assert placed.items() <= pod_of(objects, "console").items()

    monkeypatch.setenv("PILLION_OIDC", variables_of(objects, "console")["PILLION_OIDC"])
    provider = load_settings(None, console_url=URL).oidc
    assert provider.role_of({"groups": ["it", "mr"]}) == "radiologist", "the order is lost"


def test_workers_have_a_gpu_and_are_scaled_by_waiting_and_running_jobs():
    objects = render(*PRODUCTION)
    assert pod_of(objects, "worker")["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] == 1
    scaled = objects["ScaledObject", "pillion-worker"]["spec"]
    assert "replicas" not in objects["Deployment", scaled["scaleTargetRef"]["name"]]["spec"]
    (trigger,) = scaled["triggers"]
    wanted = {
        "queueName": queue_name(ANALYZE),
        "protocol": "http",
        "excludeUnacknowledged": "false",
    }
    assert wanted.items() <= trigger["metadata"].items()
    assert ("TriggerAuthentication", trigger["authenticationRef"]["name"]) in objects


def test_a_training_case_wakes_a_worker_where_there_may_be_none():
    objects = render(*PRODUCTION, settings={"learning": True}, autoscaling={"minReplicas": 0})
    triggers = objects["ScaledObject", "pillion-worker"]["spec"]["triggers"]
    assert [one["metadata"]["queueName"] for one in triggers] == [
        *map(queue_name, (ANALYZE, LEARN))
    ]


@pytest.mark.parametrize("settings", [{}, {"analysis_seconds": 900.5}])
def test_a_stopping_pod_outlasts_its_work(settings):
    objects, grace = render(*PRODUCTION, settings=settings), "terminationGracePeriodSeconds"
    assert pod_of(objects, "worker")[grace] > Settings(**settings).analysis_seconds
    listener = pod_of(objects, "listener")
    _, pause = listener["containers"][0]["lifecycle"]["preStop"]["exec"]["command"]
    assert listener[grace] > int(pause) + DRAIN_SECONDS


@pytest.mark.parametrize(
    ("senders", "networks"),
    [
        (
            ["A@10.1.2.3", "B@10.4.0.0/24", "C@fd00::1"],
            ["10.1.2.3/32", "10.4.0.0/24", "fd00::1/128"],
        ),
        (["A@10.1.2.3", "ANYWHERE"], []),
    ],
)
def test_the_network_admits_the_senders_and_keeps_their_addresses(senders, networks):
    objects = render(*PRODUCTION, allowedSenders=senders)
    service = objects["Service", "pillion-dicom"]["spec"]
    assert service["externalTrafficPolicy"] == "Local"
    assert service["loadBalancerSourceRanges"] == networks
    _, dicom = objects["NetworkPolicy", "pillion-listener"]["spec"]["ingress"]
    peers = dicom.get("from", [])
    assert [peer["ipBlock"]["cidr"] for peer in peers if "ipBlock" in peer] == networks
    assert bool(peers) == bool(networks)


def test_every_pod_has_one_policy_and_only_the_sender_reaches_the_pacs():
    objects, reach = render(*PRODUCTION, pacs="PACS@pacs.example:104"), {}
    policies = [one["spec"] for (kind, _), one in objects.items() if kind == "NetworkPolicy"]
    for (kind, name), one in objects.items():
        if kind in ("Deployment", "Job", "Pod"):
            labels = one["spec"].get("template", one)["metadata"]["labels"].items()
            (own,) = (p for p in policies if p["podSelector"]["matchLabels"].items() <= labels)
            reach[name] = {port["port"] for rule in own["egress"] for port in rule["ports"]}
    assert [name for name, ports in reach.items() if 104 in ports] == ["pillion-sender"]
    assert [name for name, ports in reach.items() if 5432 not in ports] == ["pillion-test"]


def test_the_alerts_are_the_shared_ones_narrowed_to_this_release():
    chosen = {"disabled": ["PillionDiskLow"], "overrides": {"PillionPacsSilent": {"for": "72h"}}}
    objects = render(*PRODUCTION, prometheusRule=chosen)
    monitored = objects["ServiceMonitor", "pillion"]["spec"]["selector"]["matchLabels"].items()
    (job,) = (
        name
        for (kind, name), one in objects.items()
        if kind == "Service" and monitored <= one["metadata"]["labels"].items()
    )
    shared = (CHART / "files/alerts.yaml").read_text()
    narrowed = shared.replace('job="pillion"', f'job="{job}", namespace="radiology"')
    expected = {rule["alert"]: rule for rule in yaml.safe_load(narrowed)["groups"][0]["rules"]}
    del expected["PillionDiskLow"]
    expected["PillionPacsSilent"]["for"] = "72h"
    (group,) = objects["PrometheusRule", "pillion"]["spec"]["groups"]
    assert group["rules"] == list(expected.values())
    dashboard = objects["ConfigMap", "pillion-dashboard"]["data"]["pillion.json"]
    assert json.loads(dashboard) == json.loads((CHART / "files/dashboard.json").read_text())


@pytest.fixture(scope="module")
def api_server(tmp_path_factory):
    with closing(ApiServer(tmp_path_factory.mktemp("kubernetes"))) as server:
        server.wait_ready()
        yield server


def send(images, namespace, tls=None, ae_title="PACS"):
    """To wherever the DICOM Service leads."""
    (target,) = (to for host, to in namespace.hosts.items() if host.startswith("pillion-dicom."))
    way = CStore(
        Node.parse(f"PILLION@{target}"), bool(tls), Settings(ae_title=ae_title, **tls or {})
    )
    assert {status for status, _ in way.send([*map(encode, images)])} == {Delivery.DELIVERED}


def audit_after_a_look(images, pods, notes, **options):
    """The first account, made as the notes say, opens the study under a forwarded address."""
    name, command = re.search(r"exec -it deploy/(\S+) -- (.*)", notes).groups()
    pods[name].exec(*command.replace("NAME", "ada").split(), typed=PASSWORD)
    with closing(Person(pods[name], "ada", headers={"X-Forwarded-For": CALLER}, **options)) as ada:
        assert images[0].PatientID in ada.get(page_of(images)).raise_for_status().text
        return ada.get("/audit").raise_for_status().text


def stop(pods):
    for pod in pods.values():
        pod.process.send_signal(signal.SIGTERM)
    for pod in pods.values():
        assert "stopping after the work in hand" in pod.wait_succeeds()


def test_the_default_installs_with_two_values_analyzes_a_study_and_keeps_its_volume(
    api_server, pacs, tmp_path
):
    with closing(Namespace(api_server, "single", tmp_path)) as namespace:
        values = f"--set=pacs={pacs.address},allowedSenders={{PACS@127.0.0.1}}"
        notes = namespace.helm("install", "pillion", CHART, values)
        assert "get service pillion-dicom" in notes and "WARNING" not in notes
        title, before = namespace.secret("pillion-test"), namespace.get("deploy", "pillion-server")

        namespace.helm("upgrade", "pillion", CHART, values, "--set=settings.quiet_seconds=0")
        after = namespace.get("deploy", "pillion-server")
        assert after["spec"]["template"] != before["spec"]["template"], "the pod is not replaced"
        assert namespace.secret("pillion-test") == title

        pods = namespace.start_deployments()
        assert "Succeeded" in namespace.helm("test", "pillion", hook=ECHO)
        with pytest.raises(DeliveryError, match="rejected"):
            send(small_series(), namespace, ae_title="STRANGER")
        send(images := head().series(), namespace)
        wait_until(lambda: len(pacs.received) == 4, "the results")
        assert set(by_modality(pacs.received)) >= {"SEG", "SR", "DOC"}
        assert "port-forward service/pillion-console 8112" in notes
        audit = audit_after_a_look(images, pods, notes)
        assert "127.0.0.1" in audit and CALLER not in audit
        stop(pods)

        namespace.helm("uninstall", "pillion")
        assert namespace.get("deploy", "pillion-server") is None
        assert "deletionTimestamp" not in namespace.get("pvc", "pillion")["metadata"]
        assert (tmp_path / "pillion/data/ledger.sqlite").exists()


def test_production_installs_migrates_upgrades_and_analyzes_a_study_over_tls(
    api_server, postgresql, s3, rabbitmq, pacs, tmp_path
):
    api_server.add_operator_kinds()
    with closing(Namespace(api_server, "cluster", tmp_path)) as namespace:
        certificate, key = tmp_path / "tls.crt", tmp_path / "tls.key"
        names = f"subjectAltName=IP:127.0.0.1,IP:{namespace.listener_address}"
        names += f",IP:{namespace.console_address}"
        request = ["openssl", "req", "-x509", "-nodes", "-subj", "/CN=site", "-addext", names]
        subprocess.run([*request, "-out", certificate, "-keyout", key], check=True)
        tls = {"tls_authority": certificate, "tls_certificate": certificate, "tls_key": key}
        pacs.server.ssl_context = server_context(Settings(**tls))
        files = {"ca.crt": certificate, "tls.crt": certificate, "tls.key": key}
        namespace.add_secrets(
            {
                "pillion-tls": {name: file.read_text() for name, file in files.items()},
                "pillion-broker": {"url": rabbitmq.url},
                "pillion-database": {"url": postgresql.new_database()},
                "pillion-s3": s3.credentials,
                "pillion-oidc": {"secret": "of the client"},
            }
        )
        store = s3.new_store()["store"]
        site = f"--set=pacs={pacs.address},allowedSenders={{PACS@127.0.0.1}}"
        site += f",s3.url={store},s3.endpoint={s3.endpoint}"
        namespace.helm("install", "pillion", CHART, *PRODUCTION, site, hook=MIGRATION)
        assert "The ledger has format" in namespace.hook_output

        # As KEDA would. An upgrade must not take the replicas back.
        namespace.kubectl("scale", "deploy/pillion-worker", "--replicas=5")
        site += ",settings.quiet_seconds=0"
        opened = {"console": OPENED | {"trustedProxies": ["127.0.0.0/8"]}}
        opened |= {"networkPolicy": {"consoleFrom": CONTROLLER}}
        (values := tmp_path / "console.json").write_text(json.dumps(opened))
        upgrade = "upgrade", "pillion", CHART, *PRODUCTION, site, "--values", values
        notes = namespace.helm(*upgrade, hook=MIGRATION)
        assert f"sign in at {URL}" in notes and "WARNING" not in notes
        assert namespace.get("deploy", "pillion-worker")["spec"]["replicas"] == 5

        pods = namespace.start_deployments()
        assert set(pods) == {
            f"pillion-{one}" for one in ("listener", "worker", "sender", "console")
        }
        assert "Succeeded" in namespace.helm("test", "pillion", hook=ECHO)
        send(images := head().series(), namespace, tls)
        wait_until(lambda: len(pacs.received) == 4, "the results")
        assert set(by_modality(pacs.received)) >= {"SEG", "SR", "DOC"}
        trust = ssl.create_default_context(cafile=certificate)
        assert CALLER in audit_after_a_look(images, pods, notes, verify=trust)
        stop(pods)

    bucket, _, prefix = store.removeprefix("s3://").partition("/")
    kept = s3.client.list_objects_v2(Bucket=bucket, Prefix=prefix)["Contents"]
    assert len(kept) == len(images) + 4 + 1  # the results, and the console's preview
    stored = s3.client.head_object(Bucket=bucket, Key=kept[0]["Key"])
    assert stored["ServerSideEncryption"] == "AES256"
