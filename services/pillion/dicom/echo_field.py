"""Where the echoes are on an ultrasound screen whose header does not say."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

BLACK = 0.004  # of the range of values
LEAST_ECHOES = 0.25  # of a row or column; text and scales have fewer
NARROWEST = 0.12  # of the screen; a banner or a gray bar is thinner


def echo_field(screen: NDArray[np.float32]) -> tuple[slice, slice]:
    """Rows and columns. They span shadows, and both halves of a split screen."""
    echoes = screen > screen.min() + BLACK * np.ptp(screen)
    columns = _span(echoes.mean(axis=0) > LEAST_ECHOES)
    rows = _span(echoes[:, columns].mean(axis=1) > LEAST_ECHOES)
    if rows.start == 0:  # the skin is at the very top, so there is no screen and black is shadow
        return slice(0, screen.shape[0]), slice(0, screen.shape[1])
    return rows, columns


def _span(marks: NDArray[np.bool_]) -> slice:
    runs = [side for (side,) in ndimage.find_objects(ndimage.label(marks)[0])]
    wide = [side for side in runs if side.stop - side.start >= NARROWEST * len(marks)]
    return slice(wide[0].start, wide[-1].stop) if wide else slice(0, len(marks))
