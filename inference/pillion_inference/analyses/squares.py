"""Pictures as classifiers see them: squares of one size, with values from 0 to 1."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from pillion_inference.analyses import UnusableImageError
from pillion_inference.windows import resized

SIDE = 336  # no training picture has more detail
SMALLEST_SIDE = 64
BLANK_LINE = 0.2  # a row's or column's spread, over a typical one's
LEAST_COLOR = 0.004  # less is a gray picture saved as RGB
SURVEY = 256
SKIN_TONE = (0.74, 0.6, 0.55)


@dataclass(frozen=True)
class Square:
    box: tuple[slice, slice]  # the rows and columns that it was stretched from
    image: Tensor  # channel, row, column


def gray(picture: Tensor) -> list[Square]:
    """A radiograph or an MR slice, without the blank margins that collimation or air leave."""
    picture = _checked(picture).mean(dim=0, keepdim=True)
    survey = resized(picture[None], SURVEY)[0, 0]
    sides = []
    for spreads, size in zip(
        (survey.std(dim=1), survey.std(dim=0)), picture.shape[1:], strict=True
    ):
        filled = (spreads >= BLANK_LINE * spreads.quantile(0.75)).nonzero()
        first, last = int(filled[0]) * size // SURVEY, -(-(int(filled[-1]) + 1) * size // SURVEY)
        sides.append(slice(first, last))
    image = resized(picture[None, :, *sides], SIDE)[0]
    dark, bright = image[:, ::2, ::2].quantile(image.new_tensor([0.005, 0.998]))
    image = (image - dark) / (bright - dark).clamp_min(1e-6)
    return [Square((sides[0], sides[1]), image.clamp(0, 1))]


def photograph(picture: Tensor) -> list[Square]:
    """Skin, as if under one light: a shades-of-gray estimate of the illuminant is divided out."""
    image = resized(colored(picture)[None], SIDE)[0]
    light = image.div(image.max()).pow(6).mean(dim=(1, 2), keepdim=True).pow(1 / 6) * image.max()
    image = image / light.clamp_min(1e-6) * image.new_tensor(SKIN_TONE).view(3, 1, 1)
    return [Square((slice(0, picture.shape[1]), slice(0, picture.shape[2])), image.clamp(0, 1))]


def field(picture: Tensor) -> list[Square]:
    """A microscope's field, in its own colors."""
    image = resized(colored(picture)[None], SIDE)[0] / 255
    return [Square((slice(0, picture.shape[1]), slice(0, picture.shape[2])), image.clamp(0, 1))]


Framer = Callable[[Tensor], list[Square]]
FRAMERS: dict[str, Framer] = {"gray": gray, "photograph": photograph, "field": field}


def _checked(picture: Tensor) -> Tensor:
    if min(picture.shape[1:]) < SMALLEST_SIDE:
        raise UnusableImageError(f"the image is less than {SMALLEST_SIDE} pixels across")
    if not picture.max() > picture.min():
        raise UnusableImageError("the image is blank")
    return picture


def colored(picture: Tensor) -> Tensor:
    if (
        len(_checked(picture)) != 3
        or picture[:, ::4, ::4].std(dim=0).mean() < LEAST_COLOR * picture.max()
    ):
        raise UnusableImageError("the image has no color")
    return picture
