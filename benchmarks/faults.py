"""The fault run: `python -m benchmarks.faults machine|cluster [SEED]`.

Run it as `make faults`, which gives it a network and a disk of its own.
"""

import json
import sys
import tempfile
from pathlib import Path

from tests.support.faults import Site, run

EVERYWHERE = ["hung_worker", "worker_out_of_memory"]
EVENTS = {
    "machine": [*EVERYWHERE, "full_disk"],
    "cluster": [*EVERYWHERE, "leader_lost", "database_restart", "store_outage", "rolling_restart"],
}


def main(form, seed=0):
    folder, cluster = Path(tempfile.mkdtemp(prefix="pillion-faults-")), form == "cluster"
    print(f"The logs are in {folder}.", flush=True)
    with Site(folder, cluster=cluster, brokers=3 if cluster else 1) as site:
        figures = run(site, studies=500, kills=100, events=EVENTS[form], seed=int(seed))
    print(json.dumps(figures, indent=2))
    sys.exit(any(figures["wrong"].values()))


if __name__ == "__main__":
    main(*sys.argv[1:])
