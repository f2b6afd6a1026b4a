"""One picture or slice with its marks, turned the way radiologists hang it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps
from scipy import ndimage

from pillion.reports.result import Finding, Side
from pillion.reports.typefaces import BOLD, FONTS

OUTLINE_COLOR = (255, 140, 0)
NUCLEUS_COLOR = (0, 230, 70)
SIZE = 768
HEAT_OPACITY = 0.55
HEAD_WHITE = 2.4
_LETTERS = ("RL", "AP", "FH")  # the negative and positive end of each LPS axis
_OPPOSITE = dict(zip("RLAPFH", "LRPAHF", strict=True))


@dataclass(frozen=True)
class Picture:
    image: Image.Image
    # The directions of the right and bottom edges, as DICOM's letters, where they are known.
    orientation: tuple[str, str] | None = None
    assumed: bool = False  # the orientation is only the usual one, and the header did not say
    side: Side | None = None  # of a picture that shows one side of the body

    @property
    def edges(self) -> dict[str, str]:
        return edges_of(self.orientation)


def edges_of(orientation: tuple[str, str] | None) -> dict[str, str]:
    if not orientation:
        return {}
    right, bottom = orientation
    return {"left": _OPPOSITE[right], "right": right, "top": _OPPOSITE[bottom], "bottom": bottom}


def draw_view(
    voxels: NDArray[np.float32],
    labels: NDArray[np.uint8],
    affine: NDArray[np.float64],
    findings: Sequence[Finding],
) -> Image.Image:
    """A picture as it is stored; of several slices, the one through the first finding."""
    index = _first_slice(findings, len(voxels) // 2)
    shown = voxels if len(voxels) > len(labels) else [windowed(voxels[index], np.inf)]  # color
    planes = _trim(np.stack([*shown, labels[index]]).astype(np.uint8), air=12)
    return _draw(planes, affine[:3, 1], affine[:3, 2], findings)


def draw_field(colors: NDArray[np.uint8], mask: NDArray[np.uint8]) -> Image.Image:
    """Nuclei are too small for a thick line, and orange is lost on eosin."""
    shown = ImageOps.contain(Image.merge("RGB", [*map(Image.fromarray, colors)]), (SIZE, SIZE))
    smooth = Image.fromarray(mask * np.uint8(255)).resize(shown.size, Image.Resampling.BILINEAR)
    inside, pixels = np.asarray(smooth) > 127, np.array(shown)
    pixels[ndimage.binary_dilation(inside) & ~inside] = NUCLEUS_COLOR
    return ImageOps.pad(Image.fromarray(pixels), (SIZE, SIZE))


def draw_heat(
    plane: NDArray[np.float32], heat: NDArray[np.uint8], affine: NDArray[np.float64]
) -> Image.Image:
    opacity = heat * (HEAT_OPACITY / 255)
    gray = windowed(plane, np.inf) * (1 - opacity)
    planes = np.stack([*(gray + opacity * value for value in OUTLINE_COLOR), np.zeros_like(gray)])
    return _draw(planes.astype(np.uint8), affine[:3, 1], affine[:3, 2], ())


def draw_slice(
    voxels: NDArray[np.float32],
    labels: NDArray[np.uint8],
    affine: NDArray[np.float64],
    findings: Sequence[Finding],
) -> Picture:
    """A head's slice through the first finding's long axis, or else one above the middle."""
    index = _first_slice(findings, int(len(voxels) * (0.6 if affine[2, 0] > 0 else 0.4)))
    planes = _trim(np.stack([windowed(voxels[index], HEAD_WHITE), labels[index]]), air=40)
    planes, down, right, orientation = hung(planes, affine)
    return Picture(_draw(planes, down, right, findings), orientation)


def hung(
    planes: NDArray[np.uint8], affine: NDArray[np.float64]
) -> tuple[NDArray[np.uint8], NDArray[np.float64], NDArray[np.float64], tuple[str, str]]:
    """A head's slices turned upright, the steps down and right in them, and their orientation."""
    down, right = affine[:3, 1], affine[:3, 2]
    normal = int(np.abs(np.cross(down, right)).argmax())
    right_axis, down_axis = (axis for axis in range(3) if axis != normal)
    if abs(right[right_axis] * down[down_axis]) < abs(down[right_axis] * right[down_axis]):
        planes, down, right = planes.swapaxes(1, 2), right, down
    if right[right_axis] < 0:
        planes = planes[:, :, ::-1]
    if (down[down_axis] < 0) != (down_axis == 2):  # the top of the head is up
        planes = planes[:, ::-1]
    return planes, down, right, (_LETTERS[right_axis][1], "P" if down_axis == 1 else "F")


def _first_slice(findings: Sequence[Finding], otherwise: int) -> int:
    return next((one.extent.slice for one in findings if one.extent), otherwise)


def _draw(
    planes: NDArray[np.uint8],
    down: NDArray[np.float64],
    right: NDArray[np.float64],
    findings: Sequence[Finding],
) -> Image.Image:
    """`planes` are gray, or red, green and blue, and then the labels."""
    extent = np.array(
        [planes.shape[2] * np.linalg.norm(right), planes.shape[1] * np.linalg.norm(down)]
    )
    width, height = np.maximum(extent / extent.max() * SIZE * 0.88, 1).astype(int).tolist()
    shown = Image.merge("L" if len(planes) == 2 else "RGB", [*map(Image.fromarray, planes[:-1])])
    shown = shown.resize((width, height), Image.Resampling.BICUBIC)
    mask = Image.fromarray((planes[-1] > 0) * np.uint8(255))
    inside = np.asarray(mask.resize(shown.size, Image.Resampling.BILINEAR)) > 127
    pixels = np.array(shown.convert("RGB"))
    if len(planes) > 2:  # orange alone is lost on skin
        pixels[ndimage.binary_dilation(inside, iterations=2) & ~inside] = 0
    pixels[inside & ~ndimage.binary_erosion(inside, iterations=3)] = OUTLINE_COLOR
    image = Image.new("RGB", (SIZE, SIZE))
    corner = np.array([SIZE - width, SIZE - height]) // 2
    image.paste(Image.fromarray(pixels), tuple(corner.tolist()))
    if findings and findings[-1].number > 1:
        _number_findings(image, planes[-1], findings, corner, np.array([width, height]))
    return image


def windowed(values: NDArray[np.float32], brightest: float) -> NDArray[np.uint8]:
    """White is at most `brightest` times the tissue's median."""
    sample = values[::2, ::4, ::4] if values.ndim == 3 and len(values) > 1 else values
    air = np.float32(np.percentile(sample, 1))
    above_air = np.maximum(sample - air, 0)
    tissue = above_air[above_air >= min(above_air.mean(), above_air.max())]
    white = min(float(np.percentile(tissue, 99.8)), brightest * float(np.median(tissue))) or 1
    scaled = (values - air) * (255 / white)
    return np.asarray(np.clip(scaled, 0, 255, out=scaled).astype(np.uint8))


def _trim(planes: NDArray[np.uint8], air: int) -> NDArray[np.uint8]:
    """Cut off the air around the body."""
    body = ndimage.binary_opening(planes[0] > air, iterations=2) | (planes[-1] > 0)
    boxes = ndimage.find_objects(ndimage.binary_dilation(body, iterations=6).view(np.uint8))
    return planes[:, *boxes[0]] if boxes else planes


def _number_findings(
    image: Image.Image,
    labels: NDArray[np.uint8],
    findings: Sequence[Finding],
    corner: NDArray[np.intp],
    size: NDArray[np.intp],
) -> None:
    draw, font = ImageDraw.Draw(image), ImageFont.truetype(FONTS / BOLD, 30)
    for label, where in ndimage.value_indices(labels, ignore_value=0).items():
        top = np.array([where[1][0], where[0][0]]) / labels.shape[::-1] * size + corner
        place, number = (top[0], top[1] - 6), findings[label - 1].number
        draw.text(
            place, str(number), OUTLINE_COLOR, font, "ms", stroke_width=3, stroke_fill="black"
        )
