"""Memory over 2,000 studies from 50 senders at once: `python -m benchmarks.soak`."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from pillion.demo.pacs import StandInPacs, free_port
from tests.support.faults import study
from tests.support.processes import Service, megabytes, wait_until

ROUNDS, STUDIES, SENDERS = 8, 250, 50


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(StandInPacs(free_port())) as pacs,
        closing(Service(Path(folder), "--pacs", pacs.address, retention_days=0.0005)) as service,
        ThreadPoolExecutor(SENDERS) as senders,
    ):
        (worker,), started = service.wait_ready().worker_pids(), time.monotonic()
        print(
            "| Studies | Minutes | Service, MB | Worker, MB | Open files | Studies in the store |"
        )
        for done in range(STUDIES, (ROUNDS + 1) * STUDIES, STUDIES):
            list(senders.map(lambda n: service.storescu(study(n)), range(done - STUDIES, done)))
            wait_until(lambda: time.sleep(1) or not service.ledger.jobs.backlog(), "a round", 900)
            pacs.received.clear()
            files = len(list(Path(f"/proc/{service.process.pid}/fd").iterdir()))
            kept = len(list((service.data / "store").iterdir()))
            minutes = f"{(time.monotonic() - started) / 60:.1f}"
            memory = (megabytes(pid, "VmRSS") for pid in (service.process.pid, worker))
            row = done, minutes, *memory, files, kept
            print(f"| {' | '.join(map(str, row))} |", flush=True)
        assert service.ledger.history.count("done") == ROUNDS * STUDIES


if __name__ == "__main__":
    main()
