"""The alerts under promtool, and the dashboard on a Prometheus that scraped the Compose stack."""

import json
import math
import re
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import urlencode

import httpx
import psycopg
import pytest
import yaml

from pillion.demo.pacs import free_port
from tests.support.containers import DEPLOY, Container, compose_services, own_address, translated
from tests.support.processes import Process, answers, http, wait_until
from tests.support.servers import Orthanc
from tests.support.studies import head

pytestmark = pytest.mark.slow

ALERTS = DEPLOY / "monitoring/alerts.yaml"
RULES = {rule["alert"]: rule for rule in yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]}
PANELS = json.loads((DEPLOY / "monitoring/dashboard.json").read_text())["panels"]
GIB = 2**30


def case(alert, minute, summary, *series, **labels):
    """Each series is `name label=value...: values`, a minute apart. No summary means no alert."""
    inputs = []
    for line in series:
        (name, *pairs), values = line.split(": ")[0].split(), line.split(": ")[1]
        own = {"job": "pillion"} | dict(pair.split("=") for pair in pairs)
        selector = ",".join(f'{label}="{value}"' for label, value in own.items())
        inputs.append({"series": f"{name}{{{selector}}}", "values": values})
    fired = {
        "exp_labels": {"job": "pillion"} | RULES[alert]["labels"] | labels,
        "exp_annotations": {"summary": summary},
    }
    test = {"alertname": alert, "eval_time": f"{minute}m", "exp_alerts": [fired] * bool(summary)}
    return {"interval": "1m", "input_series": inputs, "alert_rule_test": [test]}


def outcomes(good, bad, analysis="brain"):
    name = f"pillion_outcomes_total analysis={analysis}"
    return f"{name} outcome=findings: {good}", f"{name} outcome=declined: {bad}"


AGE, IMAGES = "pillion_queue_age_seconds queue", "pillion_images_total status"
DELIVERIES = "pillion_deliveries_total destination=pacs kind=seg status"
DOWN = "A Pillion process does not answer, or there is none."
DISK = "The store's disk has under 5 GiB free, or will be full within a day."
CASES = [
    case("PillionDown", 9, DOWN, "up instance=a: 1 0x9", "up instance=b: 1x9", instance="a"),
    case("PillionDown", 9, DOWN, "up job=other: 1x9"),
    case("PillionDown", 9, None, "up: 1x6 0 0 0"),
    case(
        "PillionCutOff",
        9,
        "Pillion cannot reach its broker.",
        "pillion_up part=broker instance=a: 1 0x9",
        "pillion_up part=broker instance=b: 1x9",
        "pillion_up part=ledger: 1x9",
        part="broker",
    ),
    case("PillionCutOff", 9, None, "pillion_up part=broker: 1x7 0 0"),
    case(
        "PillionBacklogOld",
        20,
        "A study has waited 20m 0s for its analysis.",
        f"{AGE}=analyze: 0+60x20",
    ),
    case(
        "PillionBacklogOld",
        20,
        None,
        f"{AGE}=analyze instance=a: 400x20",
        f"{AGE}=analyze instance=b: 400x20",
        f"{AGE}=deliver: 9000x20",
    ),
    case(
        "PillionStudiesFailed",
        1,
        "Studies whose analysis failed: 2.",
        "pillion_failed_studies instance=a: 0 2",
        "pillion_failed_studies instance=b: 0 2",
    ),
    case("PillionStudiesFailed", 2, None, "pillion_failed_studies: 2 2 0"),
    case(
        "PillionDeadLetters",
        20,
        "Messages in pillion.dead: 1.",
        "pillion_dead_letters instance=a: 1x20",
        "pillion_dead_letters instance=b: 1x20",
    ),
    case("PillionDeadLetters", 20, None, "pillion_dead_letters: 1x18 0 0"),
    case(
        "PillionWorkerRestarting",
        9,
        "Workers keep dying or hanging.",
        "pillion_worker_restarts_total: 0x6 1 2 3",
    ),
    case("PillionWorkerRestarting", 9, None, "pillion_worker_restarts_total: 0x6 1 2 2"),
    case(
        "PillionPacsSilent",
        400,
        "No image has arrived for hours.",
        f"{IMAGES}=stored: 0+9x9 81x400",
        f"{IMAGES}=own: 0+1x400",
    ),
    case("PillionPacsSilent", 60, None, f"{IMAGES}=stored: 0x60"),
    case(
        "PillionPacsSilent",
        400,
        None,
        f"{IMAGES}=stored instance=idle: 0x400",
        f"{IMAGES}=stored instance=used: 0x200 50x200",
    ),
    case(
        "PillionImagesRefused",
        3,
        "Images were refused (error).",
        f"{IMAGES}=error: 0 0 1 1",
        status="error",
    ),
    case("PillionImagesRefused", 30, None, f"{IMAGES}=error: 0 1x30", f"{IMAGES}=stored: 0+1x30"),
    case(
        "PillionImageChanged",
        3,
        "An image came again under the same UID, but changed (identity).",
        "pillion_changed_images_total what=identity: 0 0 1 1",
        what="identity",
    ),
    case("PillionImageChanged", 3, None, "pillion_changed_images_total what=pixels: 4 4 0 0"),
    case(
        "PillionDestinationDown",
        12,
        "Results have waited 12m 0s in deliver.vna.",
        f"{AGE}=deliver.vna: 0+60x12",
        f"{AGE}=deliver: 0x12",
        queue="deliver.vna",
    ),
    case(
        "PillionDestinationDown", 12, None, f"{AGE}=deliver: 0+60x9 0x3", f"{AGE}=analyze: 900x12"
    ),
    case(
        "PillionDeliveryRefused",
        3,
        "The destination pacs refused a seg.",
        f"{DELIVERIES}=refused: 0 0 1 1",
        destination="pacs",
        kind="seg",
    ),
    case("PillionDeliveryRefused", 3, None, f"{DELIVERIES}=pending: 0+1x3"),
    case("PillionDiskLow", 20, DISK, f"pillion_store_free_bytes: {4 * GIB}x20"),
    case("PillionDiskLow", 90, DISK, f"pillion_store_free_bytes: {99 * GIB}-{GIB // 5}x90"),
    case("PillionDiskLow", 90, None, f"pillion_store_free_bytes: {99 * GIB}-{GIB // 50}x90"),
    case("PillionDiskLow", 30, None, f"pillion_store_free_bytes: {99 * GIB}-{GIB // 5}x30"),
    case(
        "PillionUnusableInputsRising",
        800,
        "50% of brain studies are unreliable or declined.",
        *outcomes("0+1x800", "0x400 1+1x400"),
        analysis="brain",
    ),
    case("PillionUnusableInputsRising", 800, None, *outcomes("0+1x800", "0+1x800")),  # as ever
    case("PillionUnusableInputsRising", 60, None, *outcomes("0x60", "0 1 2x60")),  # too few
    case("PillionUnusableInputsRising", 60, None, *outcomes("0+9x60", "0+1x60")),
    case("PillionUnusableInputsRising", 60, None, *outcomes("0x60", "0+1x60", "none")),
]


def test_each_alert_fires_when_it_should_and_only_then(tmp_path):
    tests = [test for one in CASES for test in one["alert_rule_test"]]
    tried = {(test["alertname"], bool(test["exp_alerts"])) for test in tests}
    assert tried == {(name, fires) for name in RULES for fires in (True, False)}
    (file := tmp_path / "t.json").write_text(
        json.dumps({"rule_files": [str(ALERTS)], "tests": CASES})
    )
    done = subprocess.run(["promtool", "test", "rules", file], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_guide_has_a_section_for_each_alert_with_its_severity():
    guide = (DEPLOY.parent / "docs/alerts.md").read_text()
    described = dict(re.findall(r"^## (Pillion\w+)\n\n(\w+)\.", guide, re.M))
    assert described == {name: rule["labels"]["severity"].title() for name, rule in RULES.items()}


def test_a_lone_console_says_when_it_lacks_the_ledger(serve, postgresql):
    name = (url := postgresql.new_database()).rpartition("/")[2]

    def allow(allowed):
        with psycopg.connect(postgresql.url(), autocommit=True) as db:
            db.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS {allowed}")
            ending = "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity"
            db.execute(f"{ending} WHERE datname = '{name}' AND NOT {allowed}")

    def reported():
        up = re.findall("^pillion_up(.*)", http(console.url("/metrics")).decode(), re.M)
        return up, httpx.get(console.url("/readyz"), trust_env=False).text

    allow(False)
    console = serve("--role", "console", database=url)
    console.wait_for("waiting for the ledger")
    assert reported() == (['{part="ledger"} 0.0'], "failing: starting\n")
    allow(True)
    console.wait_ready()
    assert reported() == (['{part="ledger"} 1.0'], "ok\n")
    allow(False)
    assert reported() == (['{part="ledger"} 0.0'], "failing: ledger\n")
    assert answers(console.url("/healthz"))


class Stack(ExitStack):
    """The Compose file's services as processes. Host names and paths are all that is changed."""

    def __init__(self, folder, broker):
        super().__init__()
        self.folder, self.services = folder, compose_services()
        ours = (name for name, one in self.services.items() if "serve" in (one["command"] or ()))
        self.addresses = {name: own_address() for name in ours}
        self.words = {f"{name}:8112": f"{one}:8112" for name, one in self.addresses.items()}
        self.words |= {'"listener"': f'"{self.addresses["listener"]}"'}
        self.words |= {"amqp://pillion:pillion@rabbitmq:5672/": broker}

    def mount(self, name):
        """The service's translation of text, once its files are in place."""
        volumes = self.services[name]["volumes"]
        words = self.words | {"0.0.0.0": self.addresses.get(name)}
        for one in volumes:
            source = Path(one["source"]).name
            words[one["target"]] = self.folder / (name if one["type"] == "bind" else "") / source
        for one in (one for one in volumes if one["type"] == "bind"):
            words[one["target"]].parent.mkdir(exist_ok=True)
            words[one["target"]].write_text(translated(Path(one["source"]).read_text(), words))
        return words

    def start_orthanc(self):
        config = json.loads(self.mount("orthanc")["/etc/orthanc/orthanc.json"].read_text())
        of_the_image = ("Plugins", "HttpPort", "DicomPort", "RemoteAccessAllowed")
        own = {name: value for name, value in config.items() if name not in of_the_image}
        orthanc = self.enter_context(closing(Orthanc(self.folder, **own)))
        self.words[f"{config['DicomAet']}@orthanc:{config['DicomPort']}"] = orthanc.address
        return orthanc

    def start_pillion(self, *names):
        started = []
        for name in names:
            service, words = self.services[name], self.mount(name)
            variables = {k: translated(v, words) for k, v in service["environment"].items()}
            variables["PILLION_QUIET_SECONDS"] = "0"
            command, log = ["pillion", *service["command"]], self.folder / f"{name}.log"
            container = Container(command, variables, self.addresses[name], log)
            started.append(self.enter_context(closing(container)))
        for container in started:
            container.wait_answers(8112, "/readyz")

    def start_prometheus(self):
        self.words["15s"] = "500ms"
        words, address = self.mount("prometheus"), f"127.0.0.1:{free_port()}"
        command = ["prometheus", f"--config.file={words['/etc/prometheus/prometheus.yml']}"]
        command += [
            f"--storage.tsdb.path={self.folder / 'tsdb'}",
            f"--web.listen-address={address}",
        ]
        self.enter_context(closing(Process(command, self.folder / "prometheus.log")))
        self.api = f"http://{address}/api/v1"
        wait_until(lambda: answers(f"http://{address}/-/ready"), "Prometheus")

    def ask(self, query):
        """Its finite values, with Grafana's variables filled in."""
        filled = {"$job": "pillion", "$namespace": ".*", "$__rate_interval": "1h", "$__range": "1h"}
        reply = json.loads(
            http(f"{self.api}/query?{urlencode({'query': translated(query, filled)})}")
        )
        values = [float(one["value"][1]) for one in reply["data"]["result"]]
        return [value for value in values if math.isfinite(value)]


def test_compose_returns_results_to_orthanc_and_every_query_finds_data(rabbitmq, tmp_path):
    with Stack(tmp_path, rabbitmq.url) as stack:
        orthanc, series = stack.start_orthanc(), head().series()
        stack.start_prometheus()
        stack.start_pillion("listener", "worker")
        wait_until(lambda: stack.ask("count(pillion_dead_letters) == 2"), "the first scrapes")
        orthanc.upload(series)
        wait_until(lambda: stack.ask('pillion_outcomes_total{outcome="findings"} > 0'), "a result")

        orthanc.kill()  # so that there is a retry to show
        stack.start_pillion("sender")
        wait_until(lambda: stack.ask("rate(pillion_retries_total[1h])"), "a retry")
        orthanc.start()
        orthanc.wait_ready()
        wait_until(lambda: stack.ask("pillion_receipt_to_pacs_seconds_count > 0"), "the delivery")
        results = orthanc.results(series[0].StudyInstanceUID)
        assert {"SEG", "SR", "DOC"} <= {one.Modality for one in results}

        queries = [target["expr"] for panel in PANELS for target in panel.get("targets", [])]
        selectors = set(re.findall(r"\w+\{job=[^}]*\}", ALERTS.read_text()))
        assert len(queries) > 20 and len(selectors) >= len(RULES)
        assert [query for query in [*queries, *selectors] if not stack.ask(query)] == []
        assert stack.ask('pillion_images_total{status="own"} > 0') == []
        assert len(stack.ask("up")) == len(stack.addresses) == 4
        (group,) = json.loads(http(f"{stack.api}/rules"))["data"]["groups"]
        assert [rule["name"] for rule in group["rules"]] == list(RULES)
