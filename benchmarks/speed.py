"""Seconds per study through `serve` and `analyze`: `python -m benchmarks.speed`.

The yardstick, from the same run, is one bare forward pass of MONAI's BraTS SegResNet.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy import ndimage

from benchmarks.worker import brats_flair
from pillion.demo.pacs import StandInPacs, free_port
from pillion.demo.series import flair_series
from pillion.logs import study_id
from tests.support.breasts import enlarged, mammogram, ultrasound
from tests.support.pictures import classified, dermoscopy, radiograph
from tests.support.processes import Service, megabytes, pillion, wait_until
from tests.support.studies import case_series, val_cases, write

REPEATS = 3
STAGES = ("route", "decode", "inference", "write", "send")
YARDSTICK = """
import resource, time, torch
from monai.networks.nets import SegResNet
network = SegResNet(init_filters=16, in_channels=4, out_channels=3, blocks_down=(1, 2, 2, 4)).eval()
scan, started = torch.randn(1, 4, 240, 240, 160), time.perf_counter()
with torch.inference_mode():
    network(scan)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def kinds():
    voxels, affine = brats_flair()
    thin = voxels.astype(np.uint16).repeat(10, axis=0), affine @ np.diag([0.1, 1, 1, 1])
    thick, four = val_cases("brain-lgg")[0], val_cases("brain-brats")[0]
    chest = enlarged(classified("chest-nih")[1].picture[0].numpy(), (2800, 2800))
    spot = np.kron(classified("skin-isic")[0].picture, np.ones((6, 6)))
    echo = next(one for one in val_cases("breast-busi") if one.mask.any()).images["picture"][0]
    return {
        "FLAIR, 240x240x155": partial(flair_series, voxels, affine),
        "FLAIR, 256x256x20": partial(flair_series, thick.images["flair"], thick.grid.affine),
        "FLAIR, 240x240x1550": partial(flair_series, *thin),
        "FLAIR at 2 mm": partial(planted, 0),
        "FLAIR at 2 mm, 20 balls planted": partial(planted, 20),
        "4 sequences at 2 mm": lambda name: [
            image for one in four.images for image in case_series(replace(four, name=name), one)
        ],
        "4 mammograms, 3328x4096": four_views,
        "ultrasound": lambda name: [ultrasound(echo, name)],
        "chest, 2800x2800": lambda name: [radiograph(chest, name)],
        "skin, 6 megapixels": lambda name: [dermoscopy(spot, name)],
    }


def planted(count, name):
    """A real head with a small tumor, and that many bright balls near its surface."""
    case = val_cases("brain-brats")[4]
    voxels, chance = case.images["flair"].astype(float), np.random.default_rng(0)
    depth = ndimage.distance_transform_edt(ndimage.binary_fill_holes(voxels > 0), 2)
    free = ndimage.distance_transform_edt(case.mask == 0, 2) * (depth > 12)
    places = np.moveaxis(np.indices(voxels.shape), 0, -1) * 2
    for _ in range(count):  # each as far as it can be from the others
        distance = np.linalg.norm(places - places.reshape(-1, 3)[free.argmax()], axis=-1)
        ball = distance < 11
        voxels[ball] = np.quantile(voxels[case.mask > 0], chance.uniform(0.6, 0.9, ball.sum()))
        free = np.minimum(free, np.minimum(distance, np.flip(distance, 2) + 12))
    return flair_series(voxels * 8, case.grid.affine, name)


def four_views(study):
    cases = val_cases("breast-inbreast")[:4]
    return [
        mammogram(enlarged(case.images["picture"][0], (4096, 3328)), study, side, view, 0.07)
        for case, (side, view) in zip(cases, product("LR", ("CC", "MLO")), strict=True)
    ]


def serve_seconds(service, pacs, studies):
    """From the last image to the last result, with a quiet time of one second."""
    times, before = [], [service.metric("pillion_stage_seconds_sum", stage=s) for s in STAGES]
    for series in studies:
        pacs.received.clear()
        service.send(series)
        started = time.perf_counter()
        wait_until(lambda: any(one.Modality == "DOC" for one in pacs.received), "the results")
        times.append(time.perf_counter() - started)
    after = [service.metric("pillion_stage_seconds_sum", stage=s) for s in STAGES]
    return statistics.median(times), (np.array(after) - before) / len(studies)


def analyze_seconds(folder):
    started = time.perf_counter()
    pillion("analyze", folder, "--out", folder / "out", check=True)
    return time.perf_counter() - started


def studies_an_hour(service, count):
    """With that many heads waiting at once. Intake is included."""
    case = val_cases("brain-lgg")[0]
    studies = [case_series(replace(case, name=f"QUEUED{count}-{n}")) for n in range(count)]
    started = time.perf_counter()
    service.send([image for series in studies for image in series])
    wait_until(lambda: time.sleep(0.1) or not service.ledger.jobs.backlog(), "the queue", 900)
    return count / (time.perf_counter() - started) * 3600


def main():
    yardstick, memory = map(
        float, subprocess.check_output([sys.executable, "-c", YARDSTICK]).split()
    )
    print(f"SegResNet, one forward pass on 4x240x240x160: {yardstick:.1f} s, {memory:.0f} MB")
    started = time.perf_counter()
    pillion("--help", check=True)
    print(f"pillion --help: {time.perf_counter() - started:.2f} s")
    print(f"| Study | Findings | serve | Faster | {' | '.join(STAGES)} | analyze | Faster |")
    with (
        tempfile.TemporaryDirectory() as name,
        closing(StandInPacs(free_port())) as pacs,
        closing(Service(Path(name), "--pacs", pacs.address, "--quiet-seconds", 1)) as service,
    ):
        (worker,), peaks = service.wait_ready().worker_pids(), []
        for number, (kind, make) in enumerate(kinds().items()):
            studies = [make(f"TIMED{number}-{n}") for n in range(1 if "1550" in kind else REPEATS)]
            served, stages = serve_seconds(service, pacs, studies)
            (result,) = service.ledger.results.of(study_id(studies[0][0].StudyInstanceUID))
            batch = analyze_seconds(write(studies[0], Path(name, str(number))))
            figures = served, yardstick / served, *stages, batch, yardstick / batch
            cells = " | ".join(f"{figure:.2f}" for figure in figures)
            print(f"| {kind} | {len(result.document['findings'])} | {cells} |", flush=True)
            peaks.append(megabytes(worker, "VmHWM"))
        print(f"The worker's peak after each row, MB: {peaks}")
        for count in (4, 40):
            print(f"{count} heads queued: {studies_an_hour(service, count):.0f} an hour")


if __name__ == "__main__":
    main()
