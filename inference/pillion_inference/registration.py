"""Undoing a head's movement between two MR series."""

import numpy as np
from torch import Tensor

from pillion_inference.resampling import Grid, resample, scaling, transform

SURVEY_MM = 3.0
SAMPLES = 12_000
# Less than this is within the search's own error, and moving by it would only blur.
LEAST_SHIFT_MM = 1.2
MOST_SHIFT_MM = 25.0
LEAST_INFORMATION = 0.25  # mutual, in nats


def align(moving: Tensor, own: Grid, fixed: Tensor, target: Grid) -> Grid | None:
    """`own`, moved rigidly so that its values lie on the `fixed` ones. None if they do not."""
    import SimpleITK as sitk  # noqa: N813  # it takes long to load, and FLAIR alone needs none

    def survey(values: Tensor, grid: Grid) -> tuple[sitk.Image, Grid]:
        step = np.maximum(SURVEY_MM / grid.spacing, 1)
        shape = np.maximum(np.array(grid.shape) // step, 1).astype(int)
        axes, _ = np.linalg.qr(grid.affine[:3, :3])  # ITK wants square axes
        axes *= np.sign((axes * grid.affine[:3, :3]).sum(axis=0))
        affine = grid.affine @ scaling(step.tolist(), ((step - 1) / 2).tolist())
        spacing = np.linalg.norm(affine[:3, :3], axis=0)
        affine[:3, :3] = axes * spacing
        coarse = Grid(tuple(shape.tolist()), affine)
        voxels = resample(values - values.min(), grid, coarse).cpu().numpy()
        image = sitk.GetImageFromArray(np.minimum(voxels, np.percentile(voxels, 99.5)))
        image.SetSpacing(spacing[::-1].tolist())
        image.SetDirection(axes[:, ::-1].ravel().tolist())
        image.SetOrigin(affine[:3, 3].tolist())
        return image, coarse

    (reference, coarse), (other, _) = survey(fixed, target), survey(moving, own)
    centre = transform(coarse.affine, (np.array(coarse.shape) - 1) / 2)
    motion = sitk.Euler3DTransform(centre.tolist())
    method = sitk.ImageRegistrationMethod()
    method.SetNumberOfWorkUnits(1)  # sums in a fixed order
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(1, SAMPLES / reference.GetNumberOfPixels()), seed=1)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(2.0, 0.1, 60)
    method.SetOptimizerScales([70.0**2] * 3 + [1.0] * 3)  # a radian moves the cortex by 70 mm
    method.SetInitialTransform(motion, inPlace=True)
    try:
        method.Execute(reference, other)
    except RuntimeError:  # the two do not overlap, or one is blank
        return None
    probes = centre + 50 * np.vstack([np.eye(3), -np.eye(3)])
    rigid = np.eye(4)
    rigid[:3, :3] = np.reshape(motion.GetMatrix(), (3, 3))
    rigid[:3, 3] = motion.TransformPoint((0, 0, 0))
    shift = np.linalg.norm(transform(rigid, probes) - probes, axis=1).mean()
    if -method.GetMetricValue() < LEAST_INFORMATION or shift > MOST_SHIFT_MM:
        return None
    return own if shift < LEAST_SHIFT_MM else Grid(own.shape, np.linalg.inv(rigid) @ own.affine)
