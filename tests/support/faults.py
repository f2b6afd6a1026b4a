"""A run of real studies through real servers, while everything in it is broken in turn."""

import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress

import numpy as np
from pydicom.uid import generate_uid

from pillion.demo.pacs import free_port, push
from pillion.logs import study_id
from pillion.state.outages import OutageError
from tests.support.breasts import ultrasound
from tests.support.processes import Service, wait_until
from tests.support.servers import Orthanc, PostgreSQL, RabbitMQ, SeaweedFS
from tests.support.studies import small_series, val_cases

POISON_ROWS = 131
SABOTAGE = f"""
import os, signal, sys
if "pillion_inference.worker" in sys.orig_argv:
    import torch
    from pillion_inference.analyses import masses
    def analyze(model, scan, real=masses.analyze):
        if scan.image.shape[1] == {POISON_ROWS}:
            os.kill(os.getpid(), signal.SIGSEGV)
        if os.path.exists(flag := os.environ["STARVE"]):
            os.unlink(flag)
            torch.empty(2**46)
        return real(model, scan)
    masses.analyze = analyze
"""


def study(number):
    """Most are one real picture, some are two, and some get only a report or nothing."""
    name, cases = f"STUDY{number}", [one for one in val_cases("breast-busi") if one.mask.any()]
    if number % 10 in (7, 9):
        return small_series(
            name, 5, **({"PatientAge": "009Y"}, {"Modality": "CT"})[number % 10 // 9]
        )
    return [
        ultrasound(
            cases[(number + n) % 10].images["picture"][0],
            name,
            InstanceNumber=n + 1,
            SOPInstanceUID=generate_uid(entropy_srcs=[name, str(n)]),
        )
        for n in range(1 + (number % 10 == 3))
    ]


class Site(ExitStack):
    """Each role in its own process: on one machine, or in twos on PostgreSQL and S3."""

    def __init__(self, folder, *, cluster, brokers=1):
        super().__init__()
        self.folder, self.cluster, self.parts = folder, cluster, {}
        self.pacs = self.parts["PACS"] = self.enter_context(closing(Orthanc(folder)))
        self.rabbitmq = self.enter_context(closing(RabbitMQ(folder, brokers)))
        self.parts |= {f"broker {n}": node for n, node in enumerate(self.rabbitmq.nodes)}
        (folder / "sitecustomize.py").write_text(SABOTAGE)
        environment = {
            "PYTHONPATH": os.pathsep.join([str(folder), *sys.path[1:]]),
            "STARVE": str(folder / "starve"),
            "OMP_NUM_THREADS": "1",
        }
        nodes = ",".join(f"amqp://guest:guest@127.0.0.1:{port}/" for port in self.rabbitmq.ports)
        settings = {"pacs": self.pacs.address, "broker": nodes, "analysis_seconds": 10}
        settings |= {"wait_seconds": 2, "min_free_mb": 0}
        if cluster:
            self.database = self.enter_context(closing(PostgreSQL(folder)))
            self.store = self.enter_context(closing(SeaweedFS(folder)))
            settings |= {"database": self.database.new_database(), **self.store.new_store()}
            environment |= self.store.credentials
            roles = ["listener", "analyzer worker", "sender"] * 2
        else:
            (folder / "data").mkdir()
            subprocess.run(
                ["mount", "-t", "tmpfs", "-o", "size=3G", "none", folder / "data"], check=True
            )
            self.callback(subprocess.run, ["umount", "--lazy", folder / "data"])
            settings["worker_address"] = f"127.0.0.1:{free_port()}"
            roles = ["listener", "analyzer", "worker", "sender"]
        self.services = []
        for number, names in enumerate(roles):
            flags = [f"--role={name}" for name in names.split()]
            service = Service(folder, *flags, environment=environment, **settings)
            self.services.append(self.enter_context(closing(service)))
            self.parts[f"{names.split()[0]} {number}"] = service
        for service in self.services:
            service.wait_ready()
        self.ledger = self.services[0].ledger

    def of_role(self, role):
        return [one for one in self.services if f"--role={role}" in one.command]

    def kill(self, name):
        """It is started again, as systemd or Kubernetes would."""
        if name == "inference":
            self._signal_a_worker(signal.SIGKILL)
            return
        self.parts[name].kill()
        self.parts[name].start()
        self.rabbitmq.wait_ready() if "broker" in name else self.parts[name].wait_ready()

    def full_disk(self):
        """The disk shrinks to what is on it, under the studies in hand."""
        disk = self.folder / "data"
        while subprocess.run(
            ["mount", "-o", f"remount,size={shutil.disk_usage(disk).used}", disk]
        ).returncode:
            pass  # something was written in between
        assert push(study(0), self.services[0].port)[0].Status == 0xA700
        time.sleep(8)
        subprocess.run(["mount", "-o", "remount,size=3G", disk], check=True)

    def hung_worker(self):
        self._signal_a_worker(signal.SIGSTOP)
        self.of_role("worker")[0].wait_for("worker hung")  # or a later kill would mend it

    def worker_out_of_memory(self):
        (self.folder / "starve").touch()

    def leader_lost(self):
        self.kill(f"broker {self.rabbitmq.leader('pillion.analyze')}")

    def database_restart(self):
        self._outage(self.database, 3)

    def store_outage(self):
        self._outage(self.store, 20)  # longer than a study's five attempts would last

    def rolling_restart(self):
        for service in self.services:
            service.process.terminate()
            assert service.process.wait(90) == 0, service.log
            service.start()
            service.wait_ready()

    def _outage(self, server, seconds):
        server.kill()
        time.sleep(seconds)
        server.start()
        server.wait_ready()

    def _signal_a_worker(self, number):
        service = self.of_role("worker")[0].wait_ready()
        os.kill(service.worker_pids()[0], number)


def run(site, *, studies, kills, events, seed=0):
    """The figures of the run. Each fault comes when its share of the studies has been sent."""
    chance, started = random.Random(seed), time.monotonic()
    targets = [*site.parts, "inference"]
    faults = [("kill", targets[n % len(targets)]) for n in range(kills)]
    faults += [(name,) for name in events]
    chance.shuffle(faults)
    poison = [ultrasound(np.arange(POISON_ROWS * 140).reshape(-1, 140) % 251 + 1, "POISON")]
    every = [poison, *map(study, range(studies))]
    turns, tally = threading.Semaphore(0), Counter()

    def send_all():
        """Like a PACS, it sends an image again until it is acknowledged."""
        for number, images in enumerate(every):
            turns.acquire()
            for image in images:
                listeners = site.of_role("listener")
                while not _stored(
                    image, listeners[(number + tally["tries"]) % len(listeners)].port
                ):
                    tally.update(["tries", "refused"])
                    time.sleep(0.2)
                tally["tries"] += 1

    (sender := threading.Thread(target=send_all, daemon=True)).start()
    for share, (name, *arguments) in zip(
        np.array_split(range(len(every)), len(faults)), faults, strict=True
    ):
        wait_until(lambda: _backlog(site) < 15, "the backlog to shrink", 240)
        turns.release(len(share))
        time.sleep(chance.uniform(0, 1.5))
        getattr(site, name)(*arguments)
    sender.join(240)
    assert not sender.is_alive(), "images are still refused"
    with suppress(AssertionError):
        wait_until(lambda: not _backlog(site), "the end", 240)
    figures = {"studies": len(every), "kills": kills, "sends refused or cut off": tally["refused"]}
    return figures | {"minutes": round((time.monotonic() - started) / 60, 1)} | _audit(site, every)


def _stored(image, port):
    with suppress(Exception):
        return push([image], port)[0].get("Status") == 0
    return False


def _backlog(site):
    try:
        return sum(count for count, _ in site.ledger.jobs.backlog().values())
    except OutageError:
        return 10**6


def _audit(site, every):
    """Against the PACS itself. A study that was analyzed between its images has a revision."""
    wrong, outcomes, findings = Counter(lost=0, doubled=0, stuck=0, failed=0), Counter(), {}
    for number, images in enumerate(every, start=-1):
        uid = images[0].StudyInstanceUID
        state, results = (
            site.ledger.history.state(study_id(uid)),
            site.ledger.results.of(study_id(uid)),
        )
        if state not in ("done", "failed"):
            wrong["stuck" if state else "lost"] += 1
            continue
        outcomes[results[-1].document["outcome"]] += 1
        if state == "failed":
            wrong["failed"] += number >= 0
            continue
        there = {one.SOPInstanceUID: one for one in site.pacs.results(uid)}
        made = {one.sop_uid for result in results for one in result.objects}
        kept = site.ledger.history.studies(study_id(uid))[0].images
        wrong["lost"] += any(
            one.sop_uid not in there for one in results[-1].objects
        ) or kept != len(images)
        firsts = [
            one
            for one in there.values()
            if one.Modality == "SR" and "PredecessorDocumentsSequence" not in one
        ]
        same_inputs = len({result.inputs for result in results}) < len(results)
        own = results[-1].document["outcome"], results[-1].document["findings"]
        differs = findings.setdefault(number % 10, own) != own  # from an unharmed twin's
        wrong["doubled"] += bool(there.keys() - made) or len(firsts) > 1 or same_inputs or differs
        outcomes["revised"] += len(results) > 1 and bool(made)
    restarts = Counter(
        event["event"]
        for one in site.services
        for event in one.events()
        if "worker " in event["event"]
    )
    return {"wrong": dict(wrong), "outcomes": dict(outcomes), "workers": dict(restarts)}
