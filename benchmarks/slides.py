"""A microscope's picture and a whole slide, by `pillion analyze`: `python -m benchmarks.slides`."""

import json
import subprocess
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import torch
from monai.networks.nets import HoVerNet
from PIL import Image
from pydicom.encaps import encapsulate

from pillion_inference.cases import read_cases
from tests.support.processes import PILLION, megabytes
from tests.support.slides import jpeg, micrograph, rgb, slide
from tests.support.studies import DATA, write

TILE, ACROSS = 250, 200  # 25 mm square, at half a micrometer
TISSUE_RADIUS = 0.3  # of the side


def pyramid(pictures):
    """A disc of real tissue, repeated, at two magnifications."""
    halves = [np.asarray(Image.fromarray(one).reduce(2)) for one in pictures]
    tiles = [
        one[r : r + TILE, c : c + TILE] for one in halves for r, c in product((0, TILE), repeat=2)
    ]
    tiles.append(np.full_like(tiles[0], 244))
    rows, columns = np.indices((ACROSS, ACROSS))
    chosen = 4 * ((rows // 8 + columns // 8) % len(halves)) + 2 * (rows % 2) + columns % 2
    chosen[np.hypot(rows - ACROSS / 2, columns - ACROSS / 2) > TISSUE_RADIUS * ACROSS] = -1
    base, encoded = slide(tiles[0], 0.5, tile=TILE, form="jpeg"), [*map(jpeg, tiles)]
    base.PixelData = encapsulate([encoded[one] for one in chosen.ravel()], has_bot=False)
    base.NumberOfFrames = chosen.size
    base.TotalPixelMatrixRows = base.TotalPixelMatrixColumns = TILE * ACROSS
    small = np.stack([Image.fromarray(one).reduce(25) for one in tiles])[chosen]
    return [base, slide(small.swapaxes(1, 2).reshape(10 * ACROSS, -1, 3), 12.5, form="jpeg")]


def analyze(name, images):
    with tempfile.TemporaryDirectory() as temporary:
        folder, peaks = write(images, Path(temporary)), {}
        size, started = sum(f.stat().st_size for f in folder.iterdir()) // 2**20, time.monotonic()
        with subprocess.Popen([PILLION, "analyze", folder, "--out", folder / "out"]) as process:
            while process.poll() is None:
                tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
                try:
                    for pid in (process.pid, *(p for f in tasks for p in f.read_text().split())):
                        peaks[pid] = megabytes(pid, "VmHWM")
                except (OSError, TypeError):  # it has just ended
                    pass
                time.sleep(0.1)
        seconds = time.monotonic() - started
        (result,) = json.loads(next(folder.glob("out/*/result.json")).read_text())["results"]
    print(f"{name}, {size} MB: {seconds:.1f} s; gateway and worker {[*peaks.values()]} MB")
    print(result["report"].split("Limits: ")[1][:240])
    return seconds


def hover_net_seconds_per_field():
    """Its network alone, which gives 164 pixels square for each pass. Weights change no timing."""
    network, patch = HoVerNet(mode="fast").eval(), torch.rand(1, 3, 256, 256)
    with torch.inference_mode():
        network(patch)
        started = time.monotonic()
        network(patch), network(patch)
    return (time.monotonic() - started) / 2 * (1024 / 164) ** 2


if __name__ == "__main__":
    cases = read_cases(DATA / "nuclei-monuseg", "train")
    breasts = [rgb(one.colors) for one in cases if one.mask.shape[1] == 1000]
    analyze("A picture of 1000 x 1000", [micrograph(breasts[0], micrometers=0.25)])
    per_field = analyze("A slide of 50,000 x 50,000", pyramid(breasts)) / 200
    theirs = hover_net_seconds_per_field()
    print(f"A field: {per_field:.2f} s. HoVer-Net: {theirs:.1f} s, {theirs / per_field:.0f} times")
