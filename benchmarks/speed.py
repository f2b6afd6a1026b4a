"""Seconds per study through `serve` and `analyze`: `python -m benchmarks.speed`.

The yardstick, from the same run, is one bare forward pass of MONAI's BraTS SegResNet.
"""

import statistics
import tempfile
import time
from contextlib import closing
from functools import partial
from itertools import product
from pathlib import Path

import nibabel
import numpy as np
import torch
from monai.networks.nets.segresnet import SegResNet
from pydicom import Dataset

from pillion.demo.pacs import StandInPacs, free_port, push
from pillion.demo.series import flair_series
from tests.support.breasts import enlarged, mammogram
from tests.support.processes import Service, pillion, wait_until
from tests.support.studies import DATA, val_cases, write

REPEATS = 5
STAGES = ("route", "decode", "inference", "write", "send")


def brats_flair():
    scan = nibabel.load(DATA / "brain-brats/original/BraTS2021_00002_flair.nii.gz")
    return scan.get_fdata().T, np.diag([-1, -1, 1, 1]) @ scan.affine[:, [2, 1, 0, 3]]


def main() -> None:
    thick = val_cases("brain-lgg")[0]
    volumes = [(thick.images["flair"], thick.grid.affine), brats_flair()]

    yardstick = segresnet_seconds()
    print(f"SegResNet, one forward pass on 4x240x240x160: {yardstick:.1f} s\n")
    print("| Scan | Interface | Seconds | Times faster than SegResNet | Of which |")
    print("| --- | --- | --- | --- | --- |")
    kinds = {
        "x".join(map(str, voxels.shape[::-1])): partial(flair_series, voxels, affine)
        for voxels, affine in volumes
    }
    for size, make in (kinds | {"4 mammograms, 3328x4096": four_views}).items():
        studies = [make(f"TIMED{n}") for n in range(REPEATS)]
        for interface, measure in (("serve", serve_seconds), ("analyze", analyze_seconds)):
            with tempfile.TemporaryDirectory() as folder:
                seconds, parts = measure(studies, Path(folder))
            print(
                f"| {size} | `{interface}` | {seconds:.1f} | {yardstick / seconds:.1f} | {parts} |"
            )


def four_views(study: str) -> list[Dataset]:
    cases = val_cases("breast-inbreast")[:4]
    return [
        mammogram(enlarged(case.images["picture"][0], (4096, 3328)), study, side, view, 0.07)
        for case, (side, view) in zip(cases, product("LR", ("CC", "MLO")), strict=True)
    ]


def segresnet_seconds() -> float:
    network = SegResNet(init_filters=16, in_channels=4, out_channels=3, blocks_down=(1, 2, 2, 4))
    times = []
    for _ in range(2):
        started = time.perf_counter()
        with torch.inference_mode():
            network.eval()(torch.zeros(1, 4, 240, 240, 160))
        times.append(time.perf_counter() - started)
    return min(times)


def serve_seconds(studies: list[list[Dataset]], folder: Path) -> tuple[float, str]:
    """From the last image to the last result, with a quiet time of one second."""
    times = []
    with closing(StandInPacs(free_port())) as pacs:
        service = Service(folder, "--pacs", pacs.address, "--quiet-seconds", 1)
        try:
            service.wait_ready()
            for series in studies:
                pacs.received.clear()
                push(series, service.port)
                started = time.perf_counter()
                wait_until(
                    lambda: any(one.Modality == "DOC" for one in pacs.received), "the results"
                )
                times.append(time.perf_counter() - started)
            totals = {s: service.metric("pillion_stage_seconds_sum", stage=s) for s in STAGES}
        finally:
            service.kill()
    parts = ", ".join(f"{stage} {total / len(studies):.2f}" for stage, total in totals.items())
    return statistics.median(times), f"quiet 1, {parts}"


def analyze_seconds(studies: list[list[Dataset]], folder: Path) -> tuple[float, str]:
    write(studies[0], folder / "in")
    times = []
    for _ in studies:
        started = time.perf_counter()
        pillion("analyze", folder / "in", "--out", folder / "out", check=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times), "the whole process, start-up included"


if __name__ == "__main__":
    main()
