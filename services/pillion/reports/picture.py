"""One slice with its outline, turned the way radiologists hang it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from pillion.reports.result import Finding, Result
from pillion.reports.text import description
from pillion.version import VERSION

OUTLINE_COLOR = (255, 140, 0)
SIZE = 768
FONT = Path(__file__).with_name("fonts") / "OpenSans-Regular.ttf"
BOLD_FONT = FONT.with_name("OpenSans-Semibold.ttf")
_FINDINGS_LISTED = 6
_LETTERS = ("RL", "AP", "FH")  # the negative and positive end of each LPS axis
_OPPOSITE = dict(zip("RLAPFH", "LRPAHF", strict=True))


@dataclass(frozen=True)
class Picture:
    image: Image.Image
    # The directions of the right and bottom edges, as DICOM's letters, where they are known.
    orientation: tuple[str, str] | None = None

    @property
    def edges(self) -> dict[str, str]:
        if not self.orientation:
            return {}
        right, bottom = self.orientation
        return {
            "left": _OPPOSITE[right],
            "right": right,
            "top": _OPPOSITE[bottom],
            "bottom": bottom,
        }


def draw_view(
    voxels: NDArray[np.float32],
    labels: NDArray[np.uint8],
    affine: NDArray[np.float64],
    findings: Sequence[Finding],
) -> Picture:
    """A picture as it is stored; of several slices, the one through the first finding."""
    index = findings[0].slice if findings else len(voxels) // 2
    planes = _trim(np.stack([_window(voxels[index], np.inf), labels[index]]), air=12)
    return Picture(_draw(planes, affine[:3, 1], affine[:3, 2], findings))


def draw_slice(
    voxels: NDArray[np.float32],
    labels: NDArray[np.uint8],
    affine: NDArray[np.float64],
    findings: Sequence[Finding],
) -> Picture:
    """A head's slice through the first finding's long axis, or else one above the middle."""
    index = findings[0].slice if findings else int(len(voxels) * (0.6 if affine[2, 0] > 0 else 0.4))
    planes = _trim(np.stack([_window(voxels[index], 2.4), labels[index]]), air=40)
    down, right = affine[:3, 1], affine[:3, 2]
    normal = int(np.abs(np.cross(down, right)).argmax())
    right_axis, down_axis = (axis for axis in range(3) if axis != normal)
    if abs(right[right_axis] * down[down_axis]) < abs(down[right_axis] * right[down_axis]):
        planes, down, right = planes.swapaxes(1, 2), right, down
    if right[right_axis] < 0:
        planes = planes[:, :, ::-1]
    if (down[down_axis] < 0) != (down_axis == 2):  # the top of the head is up
        planes = planes[:, ::-1]
    orientation = (_LETTERS[right_axis][1], "P" if down_axis == 1 else "F")
    return Picture(_draw(planes, down, right, findings), orientation)


def _draw(
    planes: NDArray[np.uint8],
    down: NDArray[np.float64],
    right: NDArray[np.float64],
    findings: Sequence[Finding],
) -> Image.Image:
    extent = np.array(
        [planes.shape[2] * np.linalg.norm(right), planes.shape[1] * np.linalg.norm(down)]
    )
    width, height = np.maximum(extent / extent.max() * SIZE * 0.88, 1).astype(int).tolist()
    gray = Image.fromarray(planes[0]).resize((width, height), Image.Resampling.BICUBIC)
    mask = Image.fromarray((planes[1] > 0) * np.uint8(255))
    inside = np.asarray(mask.resize(gray.size, Image.Resampling.BILINEAR)) > 127
    pixels = np.array(gray.convert("RGB"))
    pixels[inside & ~ndimage.binary_erosion(inside, iterations=3)] = OUTLINE_COLOR
    image = Image.new("RGB", (SIZE, SIZE))
    corner = np.array([SIZE - width, SIZE - height]) // 2
    image.paste(Image.fromarray(pixels), tuple(corner.tolist()))
    if findings and findings[-1].number > 1:
        _number_findings(image, planes[1], findings, corner, np.array([width, height]))
    return image


def key_image(picture: Picture, result: Result, findings: Sequence[Finding]) -> Image.Image:
    """The slice, with the numbers for viewers that show neither SEG nor SR."""
    large, small = ImageFont.truetype(BOLD_FONT, 19), ImageFont.truetype(FONT, 16)
    lines = [
        (f"{found.label} {found.number}: {description(result, found)}", large, OUTLINE_COLOR)
        for found in findings[:_FINDINGS_LISTED]
    ]
    gray = (210, 210, 210)
    if rest := len(findings[_FINDINGS_LISTED:]):
        lines.append((f"and {rest} more in the report", small, gray))
    lines += [
        (f"Made by software: Pillion {VERSION}, model {result.model}", small, gray),
        ("Not reviewed by a person. Not a certified medical device.", small, gray),
    ]
    image = Image.new("RGB", (SIZE, SIZE + 28 * len(lines) + 16))
    image.paste(picture.image)
    draw = ImageDraw.Draw(image)
    middle = SIZE // 2
    places = {
        "left": (16, middle),
        "right": (SIZE - 16, middle),
        "top": (middle, 16),
        "bottom": (middle, SIZE - 16),
    }
    for edge, letter in picture.edges.items():
        draw.text(places[edge], letter, "white", large, anchor="mm")
    for row, (line, font, color) in enumerate(lines):
        fitted = font.font_variant(size=font.size * min(1, (SIZE - 32) / font.getlength(line)))
        draw.text((16, SIZE + 26 + 28 * row), line, color, fitted, anchor="ls")
    return image


def _window(plane: NDArray[np.float32], brightest: float) -> NDArray[np.uint8]:
    """White is at most `brightest` times the tissue's median."""
    above_air = np.maximum(plane - np.percentile(plane, 1), 0)
    tissue = above_air[above_air >= above_air.mean()]
    white = min(np.percentile(tissue, 99.8), brightest * float(np.median(tissue))) or 1
    return np.asarray((np.minimum(above_air / white, 1) * 255).astype(np.uint8))


def _trim(planes: NDArray[np.uint8], air: int) -> NDArray[np.uint8]:
    """Cut off the air around the body."""
    body = ndimage.binary_opening(planes[0] > air, iterations=2) | (planes[1] > 0)
    boxes = ndimage.find_objects(ndimage.binary_dilation(body, iterations=6).view(np.uint8))
    return planes[:, *boxes[0]] if boxes else planes


def _number_findings(
    image: Image.Image,
    labels: NDArray[np.uint8],
    findings: Sequence[Finding],
    corner: NDArray[np.intp],
    size: NDArray[np.intp],
) -> None:
    draw, font = ImageDraw.Draw(image), ImageFont.truetype(BOLD_FONT, 30)
    for label, where in ndimage.value_indices(labels, ignore_value=0).items():
        top = np.array([where[1][0], where[0][0]]) / labels.shape[::-1] * size + corner
        place, number = (top[0], top[1] - 6), findings[label - 1].number
        draw.text(
            place, str(number), OUTLINE_COLOR, font, "ms", stroke_width=3, stroke_fill="black"
        )
