"""The console with 100,000 studies, through HTTP: `python -m benchmarks.console [postgresql]`."""

import os
import random
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import date
from pathlib import Path

from sqlalchemy import insert

from pillion.logs import study_id
from pillion.state import tables
from pillion.state.images import Filing
from tests.support.console import Person, add_people
from tests.support.processes import Service
from tests.support.servers import PostgreSQL

STUDIES, REPEATS, FIRST_AT, APART_SECONDS = 100_000, 9, 1.7e9, 900
OUTCOMES = {"findings": 30, "nothing-found": 60, "declined": 8, "unreliable": 2}
FINDING = {"label": "Lesion", "score": 0.9, "side": "left", "volume_ml": 4.2, "long_axis_mm": 21.0}
OLDEST = study_id("1.2.0")
PAGES = {
    "The list": ("rita", "/"),
    "Its last page": ("rita", f"/?after={FIRST_AT + 50 * APART_SECONDS}_0"),
    "A common name": ("rita", "/?q=anna"),
    "The oldest accession number": ("rita", "/?q=A0000000"),
    "A name that nobody has": ("rita", "/?q=nobody"),
    "A patient's history": ("rita", "/?patient=0"),
    "A day, years ago": ("rita", "/?since=2023-12-01&until=2023-12-01"),
    "An analysis and outcome, 1 in 150": ("rita", "/?analysis=brain&outcome=unreliable"),
    "An outcome that no study has": ("rita", "/?outcome=failed"),
    "Waiting for review": ("rita", "/?review=waiting"),
    "A referring physician's search": ("gp", "/?q=nobody"),
    "A study": ("rita", f"/studies/{OLDEST}"),
    "The status page": ("rita", "/status"),
    "`/api/studies`": ("rita", "/api/studies"),
}


def rows(number, chance):
    study, at = study_id(f"1.2.{number}"), FIRST_AT + number * APART_SECONDS
    patient = number % (STUDIES // 3)
    name = f"{('Anna', 'Ben', 'Chloé', 'Dev')[patient % 4]} Family{patient}"
    day = date.fromtimestamp(at).isoformat()
    filing = Filing(f"A{number:07}", str(patient), f"P{patient:06}", name, day, "MRI head")
    (outcome,) = chance.choices([*OUTCOMES], OUTCOMES.values())
    document = {"outcome": outcome, "reason": None, "model": "model@0", "quality": 0.9}
    document |= {"findings": [FINDING | {"short_axis_mm": 9.0}] * (outcome == "findings")}
    document |= {"report": "Findings: " + "word " * 100, "summary": "word " * 400}
    reviewed = outcome in ("findings", "nothing-found") and chance.random() < 0.5
    return (
        {"id": study, "uid": f"1.2.{number}", "state": "done", "last_image_at": at}
        | filing.columns,
        {"study": study, "analysis": chance.choice(["brain", "chest", "mammography"])}
        | {"inputs": "", "created_at": at, "document": document, "outcome": outcome}
        | {"stands": True, "verdict": "accepted" if reviewed else None},
    )


def fill(ledger):
    chance = random.Random(0)
    for first in range(0, STUDIES, 5000):
        studies, results = zip(*(rows(n, chance) for n in range(first, first + 5000)), strict=True)
        with ledger.database.write(None) as db:
            db.execute(insert(tables.studies), studies)
            db.execute(insert(tables.results), results)


def seconds(person, path):
    started = time.perf_counter()
    person.get(path).raise_for_status()
    return time.perf_counter() - started


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def timed(service, person, path, repeats):
    """The median and least wait, and the service's mean CPU time, which a busy machine spares."""
    before = cpu_seconds(service.process.pid)
    times = [seconds(person, path) for _ in range(repeats)]
    used = (cpu_seconds(service.process.pid) - before) / repeats
    return " | ".join(f"{1000 * one:.0f}" for one in (statistics.median(times), min(times), used))


def main(database="sqlite"):
    with tempfile.TemporaryDirectory() as name, ExitStack() as running:
        settings = {}
        if database == "postgresql":
            running.callback((server := PostgreSQL(Path(name))).kill)
            settings["database"] = server.new_database()
        service = Service(Path(name), "--role", "console", **settings)
        ledger = running.enter_context(closing(service)).wait_ready().ledger
        fill(ledger)
        if settings:
            with ledger.database.write(None) as db:  # as autovacuum would have, over the years
                db.exec_driver_sql("ANALYZE")
        add_people(ledger, "rita", "gp")
        people = {one: Person(service, one) for one in ("rita", "gp")}
        print(f"| {STUDIES:,} studies in {database} | Median, ms | Least, ms | CPU, ms |")
        for title, (who, path) in PAGES.items():
            print(f"| {title} | {timed(service, people[who], path, REPEATS)} |", flush=True)
        print(f"| Every study as CSV | {timed(service, people['rita'], '/measurements.csv', 1)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
