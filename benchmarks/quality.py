"""How well `unreliable` tells bad outlines from good ones: `python -m benchmarks.quality [SET...]`.

Each val case with an outline runs clean and spoiled. Its Dice is that of the outline before it is
withheld, and 0 where there is none. A decline counts as a flag.
"""

import sys
from collections import defaultdict

import numpy as np
import torch

from pillion_inference.analyses import Scan, UnusableImageError, brain, masses
from pillion_inference.evaluation.overlap import dice
from pillion_inference.models.folders import SHIPPED, best_device
from pillion_inference.models.outliners import load_model
from tests.support.spoiled import blanked, moved, noisy
from tests.support.studies import val_cases

MODELS = {
    "brain-lgg": "brain-flair",
    "brain-brats": "brain-flair",
    "breast-inbreast": "mammography",
    "breast-busi": "breast-ultrasound",
}


def variants(case, number, random):
    image = case.scan.image.numpy()
    yield "clean", image
    yield "noise", noisy(image, (0.2, 0.35, 0.5)[number % 3], random)
    if "flair" in case.images:
        yield "motion", moved(image, (0.02, 0.04, 0.08)[number % 3], random)
        yield "missing slab", blanked(image, case.mask, (0.1, 0.25)[number % 2])
        if others := sorted(set(case.images) - {"flair"}):
            yield "wrong sequence", case.images[others[number % len(others)]]


def measure(name):
    model, random = load_model(SHIPPED / MODELS[name], best_device()), np.random.default_rng(0)
    for number, case in enumerate(one for one in val_cases(name) if one.mask.any()):
        for kind, voxels in variants(case, number, random):
            scan = Scan(torch.from_numpy(voxels).float(), case.grid, case.calibrated)
            try:
                found = (masses if model.detector else brain).analyze(model, scan)
            except UnusableImageError:
                yield kind, 0.0, True, None
            else:
                yield kind, dice(found.labels > 0, case.mask), bool(found.doubt), found.quality


def main(names):
    rows = defaultdict(list)
    for name in names or MODELS:
        for kind, overlap, flagged, _ in measure(name):
            for row in (kind, "all"):
                rows[MODELS[name], row].append((overlap, flagged))
    print("| Model | Input | Flagged, Dice under 0.5 | Flagged, Dice over 0.8 |")
    print("| --- | --- | --- | --- |")
    for (model, kind), results in sorted(rows.items()):
        bad = [flagged for overlap, flagged in results if overlap < 0.5]
        good = [flagged for overlap, flagged in results if overlap > 0.8]
        print(f"| {model} | {kind} | {sum(bad)} of {len(bad)} | {sum(good)} of {len(good)} |")


if __name__ == "__main__":
    main(sys.argv[1:])
