"""One slice with its outline, turned the way radiologists hang it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from pillion.reports.result import Result
from pillion.reports.text import sizes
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
    right: str  # the direction, as DICOM's letter, of the picture's right edge
    bottom: str

    @property
    def left(self) -> str:
        return _OPPOSITE[self.right]

    @property
    def top(self) -> str:
        return _OPPOSITE[self.bottom]


def draw_slice(
    voxels: NDArray[np.float32],
    labels: NDArray[np.uint8],
    affine: NDArray[np.float64],
    result: Result,
) -> Picture:
    """The slice through the largest finding's long axis, or else one above the middle."""
    if result.findings:
        index = result.findings[0].slice
    else:
        index = int(len(voxels) * (0.6 if affine[2, 0] > 0 else 0.4))
    planes = _trim(np.stack([_window(voxels[index]), labels[index]]))
    down, right = affine[:3, 1], affine[:3, 2]
    normal = int(np.abs(np.cross(down, right)).argmax())
    right_axis, down_axis = (axis for axis in range(3) if axis != normal)
    if abs(right[right_axis] * down[down_axis]) < abs(down[right_axis] * right[down_axis]):
        planes, down, right = planes.swapaxes(1, 2), right, down
    if right[right_axis] < 0:
        planes = planes[:, :, ::-1]
    if (down[down_axis] < 0) != (down_axis == 2):  # the top of the head is up
        planes = planes[:, ::-1]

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
    if len(result.findings) > 1:
        _number_findings(image, planes[1], corner, np.array([width, height]))
    return Picture(image, _LETTERS[right_axis][1], "P" if down_axis == 1 else "F")


def key_image(picture: Picture, result: Result) -> Image.Image:
    """The slice, with the numbers for viewers that show neither SEG nor SR."""
    large, small = ImageFont.truetype(BOLD_FONT, 22), ImageFont.truetype(FONT, 16)
    lines = [
        (f"{found.label} {found.number}: {found.side}, {sizes(found)}", large, OUTLINE_COLOR)
        for found in result.findings[:_FINDINGS_LISTED]
    ]
    gray = (210, 210, 210)
    if rest := len(result.findings[_FINDINGS_LISTED:]):
        lines.append((f"and {rest} more in the report", small, gray))
    lines += [
        (f"Made by software: Pillion {VERSION}, model {result.model}", small, gray),
        ("Not reviewed by a person. Not a certified medical device.", small, gray),
    ]
    image = Image.new("RGB", (SIZE, SIZE + 28 * len(lines) + 16))
    image.paste(picture.image)
    draw = ImageDraw.Draw(image)
    middle = SIZE // 2
    for letter, place in (
        (picture.left, (16, middle)),
        (picture.right, (SIZE - 16, middle)),
        (picture.top, (middle, 16)),
        (picture.bottom, (middle, SIZE - 16)),
    ):
        draw.text(place, letter, "white", large, anchor="mm")
    for row, (line, font, color) in enumerate(lines):
        draw.text((16, SIZE + 26 + 28 * row), line, color, font, anchor="ls")
    return image


def _window(plane: NDArray[np.float32]) -> NDArray[np.uint8]:
    above_air = np.maximum(plane - np.percentile(plane, 1), 0)
    tissue = above_air[above_air >= above_air.mean()]
    white = min(np.percentile(tissue, 99.8), 2.4 * np.median(tissue)) or 1
    return np.asarray((np.minimum(above_air / white, 1) * 255).astype(np.uint8))


def _trim(planes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Cut off the air around the body."""
    body = ndimage.binary_opening(planes[0] > 40, iterations=2) | (planes[1] > 0)
    boxes = ndimage.find_objects(ndimage.binary_dilation(body, iterations=6).view(np.uint8))
    return planes[:, *boxes[0]] if boxes else planes


def _number_findings(
    image: Image.Image,
    labels: NDArray[np.uint8],
    corner: NDArray[np.intp],
    size: NDArray[np.intp],
) -> None:
    draw, font = ImageDraw.Draw(image), ImageFont.truetype(BOLD_FONT, 30)
    for number, where in ndimage.value_indices(labels, ignore_value=0).items():
        top = np.array([where[1][0], where[0][0]]) / labels.shape[::-1] * size + corner
        place = (top[0], top[1] - 6)
        draw.text(
            place, str(number), OUTLINE_COLOR, font, "ms", stroke_width=3, stroke_fill="black"
        )
