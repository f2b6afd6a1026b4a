"""Durable intake beside Orthanc, from dcmtk's storescu: `python -m benchmarks.intake`."""

import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from pillion.demo.series import flair_series
from tests.support.processes import Service, storescu
from tests.support.servers import Orthanc
from tests.support.studies import write

ROUNDS = 5
LOADS = {"300 slices of 256x256": (300, 256, 256), "4 images of 27 MB": (4, 4096, 3328)}


def seconds_to_send(folder, port):
    started = time.perf_counter()
    storescu(folder, port)
    return time.perf_counter() - started


def main():
    print("| Intake | Orthanc, s | Pillion, s | Times faster |")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # No analysis is wanted, so that none takes a core from the next round.
        pillion = Service(folder, "--quiet-seconds", 600, rules=[{"analyses": []}])
        with closing(Orthanc(folder)) as orthanc, closing(pillion):
            ports = orthanc.address.rpartition(":")[2], pillion.wait_ready().port
            for load, shape in LOADS.items():
                voxels, times = np.random.default_rng(0).integers(4096, size=shape), []
                for number in range(ROUNDS):
                    study = f"{shape[0]}-{number}"
                    files = write(flair_series(voxels, np.eye(4), study), folder / study)
                    subprocess.run(["sync"], check=True)
                    times.append([seconds_to_send(files, port) for port in ports])
                theirs, ours = map(statistics.median, zip(*times, strict=True))
                print(f"| {load} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.2f} |", flush=True)


if __name__ == "__main__":
    main()
