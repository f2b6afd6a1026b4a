"""Connected parts of a mask."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage


def largest_part(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Empty if the mask is."""
    parts, _ = ndimage.label(mask)
    return np.asarray(parts == np.bincount(parts.ravel(), minlength=2)[1:].argmax() + 1)
