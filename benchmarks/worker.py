"""Whole studies inside the worker, with no DICOM or gRPC: `python -m benchmarks.worker [NIFTI]`.

It uses a GPU if there is one. On a CPU it also gives the process's peak memory.
"""

import resource
import sys
from pathlib import Path

import nibabel
import numpy as np
import torch

from benchmarks.step import DEVICE, seconds
from pillion_inference.analyses import Scan
from pillion_inference.analyses.catalog import ANALYSES, Job
from pillion_inference.models.library import Library
from pillion_inference.resampling import Grid

FLAIR = Path(__file__).parents[2] / "shared/data/brain-brats/original/BraTS2021_00002_flair.nii.gz"


def brats_flair(path=FLAIR):
    image = nibabel.load(path)
    voxels = np.ascontiguousarray(image.get_fdata().T, np.float32)
    return voxels, np.diag([-1, -1, 1, 1]) @ image.affine[:, [2, 1, 0, 3]]


def main(path=FLAIR):
    voxels, affine = brats_flair(path)
    scan = Scan(torch.from_numpy(voxels), Grid(voxels.shape, affine))
    job = Job(Library(DEVICE), scan, "brain-flair")
    took = seconds(lambda: ANALYSES["brain"].run(job), 9)
    marked = np.count_nonzero(ANALYSES["brain"].run(job).labels)
    print(f"240x240x155 FLAIR on {DEVICE}: {took * 1000:.0f} ms, {marked} voxels marked")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
