"""What the console shows of a result: every slice with its marks, as one ZIP file."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pillion.reports.picture import HEAD_WHITE, Picture, edges_of, hung, windowed
from pillion.reports.result import Finding, Side

FILE = "preview.zip"
TINT = (0, 200, 255)
LONGEST_SIDE = 2048
UNCERTAINTY = "Uncertainty"
# Runs differ by hundredths where the worker's scale ends at a half, which nobody would see.
# The scale is the same for every study, and opaque from a deviation of an eighth.
_EMPHASIS = (255 * np.sqrt(np.minimum(np.arange(256) / 64, 1))).astype(np.uint8)


@dataclass(frozen=True)
class View:
    """One series or picture."""

    title: str
    voxels: NDArray[Any]  # slices, or the red, green and blue of one
    affine: NDArray[np.float64]
    labels: NDArray[np.uint8]
    tint: NDArray[np.uint8] | None  # from 0 to 255
    tint_name: str
    findings: Sequence[Finding]
    upright: bool = False
    orientation: tuple[str, str] | None = None


def write_preview(views: Sequence[View], picture: Picture | None, draft: str | None) -> bytes:
    """`picture` is the summary's, and `draft` the report of a result that was withheld."""
    with ZipFile(file := BytesIO(), "w") as archive:
        index: dict[str, Any] = {"draft": draft}
        index["views"] = [_write_view(archive, number, view) for number, view in enumerate(views)]
        if picture:
            archive.writestr("picture.jpg", _encoded(picture.image, "JPEG", quality=97))
            index["picture"] = [picture.orientation, picture.assumed, picture.side]
        archive.writestr("index.json", json.dumps(index))
    return file.getvalue()


def _write_view(archive: ZipFile, number: int, view: View) -> dict[str, Any]:
    color = len(view.voxels) > len(view.labels)
    white = HEAD_WHITE if view.upright else np.inf
    shown = view.voxels.astype(np.uint8) if color else windowed(view.voxels, white)
    layers = [shown, view.labels, view.labels[:0] if view.tint is None else view.tint]
    down, right, orientation = view.affine[:3, 1], view.affine[:3, 2], view.orientation
    if view.upright:
        _, down, right, orientation = hung(shown, view.affine)
        layers = [hung(one, view.affine)[0] for one in layers]
    shown, labels, tint = layers
    for place, plane in enumerate([np.moveaxis(shown, 0, 2)] if color else shown):
        (image := Image.fromarray(plane)).thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        archive.writestr(f"{number}/{place}.jpg", _encoded(image, "JPEG", quality=92))
    marked, tinted = (np.flatnonzero(one.any(axis=(1, 2))).tolist() for one in (labels, tint))
    for place in marked:
        mask = Image.fromarray(labels[place] > 0)
        archive.writestr(f"{number}/{place}-mask.png", _encoded(mask, "PNG", compress_level=1))
    for place in tinted:
        opacity = _EMPHASIS[tint[place]] if view.tint_name == UNCERTAINTY else tint[place]
        (image := Image.fromarray(opacity // 8)).putpalette(TINT * 32)
        png = _encoded(image, "PNG", compress_level=1, transparency=bytes(range(0, 256, 8)))
        archive.writestr(f"{number}/{place}-tint.png", png)
    places = {one.number: one.extent.slice if one.extent else 0 for one in view.findings}
    return {
        "title": view.title,
        "slices": len(labels),
        "start": next(iter(places.values()), len(labels) // 2),
        "width": float(labels.shape[2] * np.linalg.norm(right)),
        "height": float(labels.shape[1] * np.linalg.norm(down)),
        "edges": edges_of(orientation),
        "marked": marked,
        "tinted": tinted,
        "tint": view.tint_name,
        "findings": places,
    }


def _encoded(image: Image.Image, kind: str, **options: Any) -> bytes:
    image.save(file := BytesIO(), kind, subsampling=0, **options)
    return file.getvalue()


class Preview:
    def __init__(self, data: bytes) -> None:
        self._archive = ZipFile(BytesIO(data))
        self.index: dict[str, Any] = json.loads(self.read("index.json"))

    def read(self, name: str) -> bytes:
        """Raises KeyError for a slice or layer that it lacks."""
        return self._archive.read(name)

    @property
    def picture(self) -> Picture:
        orientation, assumed, side = self.index["picture"]
        image = Image.open(BytesIO(self.read("picture.jpg"))).convert("RGB")
        return Picture(image, orientation and tuple(orientation), assumed, side and Side(side))

    def outline(self, view: int, place: int) -> str:
        """An SVG along the edges of the marked pixels, which stays thin at any zoom."""
        mask = np.pad(np.asarray(Image.open(BytesIO(self.read(f"{view}/{place}-mask.png")))), 1)
        steps = [f"M{x} {y}h1" for y, x in np.argwhere(mask[1:, 1:-1] != mask[:-1, 1:-1]).tolist()]
        steps += [f"M{x} {y}v1" for y, x in np.argwhere(mask[1:-1, 1:] != mask[1:-1, :-1]).tolist()]
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" preserveAspectRatio="none" '
            f'viewBox="0 0 {mask.shape[1] - 2} {mask.shape[0] - 2}"><path d="{"".join(steps)}" '
            'stroke="#ff8c00" stroke-width="1.5" stroke-linecap="square" '
            'vector-effect="non-scaling-stroke"/></svg>'
        )
