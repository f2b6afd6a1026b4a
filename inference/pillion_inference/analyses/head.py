"""Finding the head in a scan, and laying it straight on the model's grid."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage, optimize
from torch import Tensor
from torch.nn import functional

from pillion_inference.analyses import UnusableImageError
from pillion_inference.masks import largest_part
from pillion_inference.resampling import Affine, Grid, resample, scaling, transform

SPACING_MM = (3.0, 2.0, 2.0)
MIN_SHAPE = (56, 112, 96)
MAX_SHAPE = (64, 144, 128)  # from the crown down: the rest is face and neck
SHAPE_MULTIPLE = (4, 8, 8)
SURVEY_MM = 4.0
RIM_MM = 6.0  # kept around the head, in case its mask is too tight
CORE_DEPTH_MM = 26.0  # deeper than this lies brain, with or without a skull
MAX_CUT_SECTION = 0.7  # of the largest sagittal section, at the left or right edge of the scan
# Each is well below its least value among the training heads.
MIN_DETAIL = 0.02
MIN_COHERENCE = 0.5
MIN_DEPTH_MM = 43.0
MIN_CHANGE_ON_TURNING = 0.12
IN_PLANE = np.pad(ndimage.generate_binary_structure(2, 1)[None], ((1, 1), (0, 0), (0, 0)))
UPRIGHT = np.array([[0.0, 0, 1], [0, 1, 0], [1, 0, 0]])  # up, back and left, as LPS columns


@dataclass(frozen=True)
class Head:
    """Slices run upwards, rows backwards, columns to the left. The midline halves the columns."""

    grid: Grid
    image: Tensor  # 1 is the brain's median
    depth: Tensor  # millimetres below the outside of the rim


def find_head(image: Tensor, source: Grid) -> Head:
    survey = upright_grid(source, SURVEY_MM)
    coarse = resample(image, source, survey).cpu().numpy()
    # MR has no absolute scale, and a rescale or an inversion may have moved its zero.
    air = float(image.flatten()[::7].kthvalue(image.numel() // 700 + 1).values)
    coarse = np.maximum(coarse - air, 0)
    mask = _head_mask(coarse)
    depth = _depth(mask)
    core = depth > CORE_DEPTH_MM
    if mask.all() or core.sum() * SURVEY_MM**3 < 50_000 or np.median(coarse[core]) <= 0:
        raise UnusableImageError("the images show nothing of the size and shape of a head")
    sections = mask.sum(axis=(0, 1))
    if max(sections[0], sections[-1]) > MAX_CUT_SECTION * sections.max():
        raise UnusableImageError("one side of the head is cut off, and the model needs both")
    coarse /= (median := float(np.median(coarse[core])))

    grid = _cover(survey, mask, _midline_frame(coarse, depth, survey))
    return Head(
        grid,
        (resample(image, source, grid, air) - air).clamp_min(0) / median,
        resample(torch.from_numpy(depth).to(image.device), survey, grid),
    )


def check_anatomy(head: Head) -> None:
    """Turn away noise and test objects, whatever their headers claim."""
    image, core = head.image.clamp(max=1.5), head.depth > CORE_DEPTH_MM
    around = functional.avg_pool2d(image, 5, 1, 2)
    detail = (image - around)[core].abs().mean()
    coherence = torch.corrcoef(torch.stack([image[core], image.roll(1, dims=1)[core]]))[0, 1]
    if not (detail > MIN_DETAIL and coherence > MIN_COHERENCE and head.depth.max() > MIN_DEPTH_MM):
        raise UnusableImageError("the images do not show the structure of a brain")
    if _least_change_on_turning(head) < MIN_CHANGE_ON_TURNING:
        raise UnusableImageError("the images show something round, like a fruit or a test object")


def _least_change_on_turning(head: Head) -> float:
    """A head has a front, a top and sides. What grew or was made about an axis has not."""
    centre = (head.depth > CORE_DEPTH_MM).nonzero().float().mean(dim=0).cpu().numpy()
    step = 6 / np.array(SPACING_MM)
    cube = Grid((37, 37, 37), head.grid.affine @ scaling(step.tolist(), centre - 18 * step))
    values = resample(head.image.clamp(max=1.5) * (head.depth > 0), head.grid, cube)
    values = functional.avg_pool3d(values[None], 3, 1, 1)[0]
    turned = torch.stack([values.rot90(1, axes) for axes in ((0, 1), (0, 2), (1, 2))])
    return float((turned - values).abs().sum(dim=(1, 2, 3)).min() / values.sum())


def features(image: Tensor, depth: Tensor) -> Tensor:
    """What the automaton sees: contrast, brightness, left-right difference and depth."""
    core = image[::2, ::3, ::3][depth[::2, ::3, ::3] > CORE_DEPTH_MM]
    median = core.median().clamp_min(1e-3)
    spread = (core - median).abs().median().clamp_min(0.03 * median)
    contrast = ((image - median) / (6 * spread)).clamp(-1.5, 3)
    brightness = (image / median - 1).clamp(max=2)
    return torch.stack([contrast, brightness, contrast - contrast.flip(-1), (depth / 30).tanh()])


def upright_grid(source: Grid, spacing: float) -> Grid:
    """A grid along the scan's own axes, put in the order up, back, left."""
    directions = source.affine[:3, :3] / source.spacing
    agreement = UPRIGHT.T @ directions
    _, order = optimize.linear_sum_assignment(-np.abs(agreement))
    axes = directions[:, order] * np.sign(agreement[[0, 1, 2], order])
    shape = np.maximum((source.spacing * source.shape)[order] / spacing + 1e-3, 1).astype(int)
    affine = np.eye(4)
    affine[:3, :3] = axes * spacing
    centre = transform(source.affine, (np.array(source.shape) - 1) / 2)
    affine[:3, 3] = centre - affine[:3, :3] @ (shape - 1) / 2
    return Grid(tuple(shape.tolist()), affine)


def _head_mask(image: NDArray[np.float32]) -> NDArray[np.bool_]:
    bright = image[image > image.mean()]
    if not bright.size:
        raise UnusableImageError("the images are blank")
    tissue = ndimage.binary_opening(image > 0.45 * np.median(bright), np.ones((1, 2, 2)))
    # Padding stops the closing from eating into a head that touches the edge.
    closed = ndimage.binary_closing(np.pad(tissue, 3), iterations=3)[3:-3, 3:-3, 3:-3]
    air, _ = ndimage.label(
        np.pad(~closed, ((0, 0), (1, 1), (1, 1)), constant_values=True), IN_PLANE
    )
    return largest_part((air != air[:, :1, :1])[:, 1:-1, 1:-1])


def _depth(mask: NDArray[np.bool_]) -> NDArray[np.float32]:
    depth = np.zeros(mask.shape, np.float32)
    reach = int(RIM_MM / SURVEY_MM)
    for box in ndimage.find_objects(mask.view(np.uint8)):
        near = tuple(slice(max(side.start - reach, 0), side.stop + reach) for side in box)
        inside, outside = (
            ndimage.distance_transform_edt(one, SURVEY_MM) for one in (mask[near], ~mask[near])
        )
        depth[near] = np.maximum(RIM_MM + inside - outside, 0)
    return depth


def _midline_frame(image: NDArray[np.float32], depth: NDArray[np.float32], survey: Grid) -> Affine:
    """Millimetre axes whose third is square to the plane that mirrors the head best."""
    smooth = ndimage.gaussian_filter(np.minimum(image, 1.2), 0.7)
    points = np.argwhere(depth[::2, ::2, ::2] > 0) * 2.0
    values = smooth[tuple(points.astype(int).T)]
    centre = np.argwhere(depth > CORE_DEPTH_MM).mean(axis=0)
    homogeneous = np.column_stack([points, np.ones(len(points))]).astype(np.float32)
    volume, to_unit = torch.from_numpy(smooth)[None, None], 2 / (np.array(smooth.shape) - 1)

    def pose(guess: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        (a, c), (b, d) = np.cos(np.radians(guess[:2])), np.sin(np.radians(guess[:2]))  # yaw, roll
        axes = np.array([[c, d * b, d * a], [0, a, -b], [-d, c * b, c * a]])
        return axes, centre + axes[:, 2] * guess[2] / SURVEY_MM

    def asymmetry(guess: NDArray[np.float64]) -> float:
        axes, origin = pose(guess)
        normal = axes[:, 2]
        mirror = np.vstack(
            [np.eye(3) - 2 * np.outer(normal, normal), 2 * (origin @ normal) * normal]
        )
        unit = (homogeneous @ (mirror * to_unit)[:, ::-1].astype(np.float32)) - 1
        other = functional.grid_sample(
            volume, torch.from_numpy(unit)[None, None, None], "bilinear", "border", True
        )
        return float(np.abs(values - other.numpy().ravel()).mean())

    start = min((np.array([yaw, 0.0, 0.0]) for yaw in range(-30, 31, 6)), key=asymmetry)
    simplex = start + np.vstack([np.zeros(3), 3 * np.eye(3)])
    options = {"initial_simplex": simplex, "xatol": 0.1, "fatol": 1e-5, "maxfev": 150}
    axes, origin = pose(
        optimize.minimize(asymmetry, start, method="Nelder-Mead", options=options).x
    )
    frame = np.eye(4)
    frame[:3, :3], frame[:3, 3] = axes / SURVEY_MM, origin
    return survey.affine @ frame


def _cover(survey: Grid, mask: NDArray[np.bool_], frame: Affine) -> Grid:
    """The model's grid in `frame`, large enough for the head."""
    points = transform(np.linalg.inv(frame) @ survey.affine, np.argwhere(mask).astype(float))
    crown = points[:, 0].max() + SURVEY_MM
    points = points[points[:, 0] > crown - MAX_SHAPE[0] * SPACING_MM[0]]
    low, high = points.min(axis=0), points.max(axis=0)
    high[2] = max(high[2], -low[2])
    low[2] = -high[2]
    needed = np.ceil((high - low + SURVEY_MM) / SPACING_MM / SHAPE_MULTIPLE) * SHAPE_MULTIPLE
    shape = np.clip(needed, MIN_SHAPE, MAX_SHAPE).astype(int)
    first = (low + high) / 2 - (shape - 1) / 2 * SPACING_MM
    return Grid(tuple(shape.tolist()), frame @ scaling(SPACING_MM, first))
