"""What one study costs each part of a cluster: `python -m benchmarks.sizing`.

It starts Orthanc, so run it in a network of its own, as `make faults` does.
"""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
import psycopg

from benchmarks.speed import brats_flair
from pillion.demo.series import flair_series
from tests.support.faults import Site, study
from tests.support.processes import wait_until

IDLE_SECONDS = 10


def core_seconds(pid):
    """Of a process and all below it, living or not."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        below = [
            one
            for f in Path(f"/proc/{pid}/task").glob("*/children")
            for one in f.read_text().split()
        ]
    except OSError:
        return 0
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK") + sum(map(core_seconds, below))


def counters(site):
    parts = {role: site.of_role(role) for role in ("listener", "analyzer", "sender")}
    parts |= {"PostgreSQL": [site.database], "S3": [site.store], "RabbitMQ": site.rabbitmq.nodes}
    found = {
        f"{name}, core seconds": sum(core_seconds(one.process.pid) for one in own)
        for name, own in parts.items()
    }
    workers = [pid for one in site.of_role("worker") for pid in one.worker_pids()]
    found["of the analyzer's, its worker"] = sum(map(core_seconds, workers))
    with psycopg.connect(site.services[0].environment["PILLION_DATABASE"]) as db:
        written, logged, size = db.execute(
            "SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint, "
            "pg_current_wal_lsn() - '0/0', pg_database_size(current_database())"
        ).fetchone()
    pages = site.store.client.get_paginator("list_objects_v2").paginate(Bucket="pillion")
    sizes = [one["Size"] for page in pages for one in page.get("Contents", [])]
    found |= {"ledger, commits": written, "ledger, kB of log": float(logged) / 1e3}
    found |= {
        "ledger, kB kept": size / 1e3,
        "store, objects": len(sizes),
        "store, MB": sum(sizes) / 1e6,
    }
    return found | {"seconds": time.monotonic()}


def change(site, work):
    before = counters(site)
    work()
    return {name: value - before[name] for name, value in counters(site).items()}


def main():
    kinds = {
        "ultrasound, 1 image": [study(10 * number) for number in range(31)],
        "brain, 155 images": [flair_series(*brats_flair(), f"HEAD{n}") for n in range(7)],
    }
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder), cluster=True) as site:

        def send(studies):
            for number, images in enumerate(studies):
                site.of_role("listener")[number % 2].send(images)
            wait_until(lambda: time.sleep(0.5) or not site.ledger.jobs.backlog(), "the end", 600)

        send([studies.pop() for studies in kinds.values()])
        idle, columns = change(site, lambda: time.sleep(IDLE_SECONDS)), {}
        for kind, studies in kinds.items():
            used = change(site, lambda own=studies: send(own))
            share = used["seconds"] / idle["seconds"]
            columns[kind] = {n: (used[n] - share * idle[n]) / len(studies) for n in used}
        columns["idle, each second"] = {n: value / idle["seconds"] for n, value in idle.items()}
    print(f"| For each study | {' | '.join(columns)} |")
    for name in list(idle)[:-1]:
        cells = (
            np.format_float_positional(own[name], 3, fractional=False) for own in columns.values()
        )
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
