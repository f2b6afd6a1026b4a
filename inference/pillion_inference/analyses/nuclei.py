"""Nuclei in a stained section: the automaton marks them, and a watershed parts those that touch."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.sparse import coo_array, csgraph
from skimage.segmentation import watershed
from torch import Tensor
from torch.nn import functional

from pillion_inference.analyses.stains import Section
from pillion_inference.automata.ensemble import ensemble
from pillion_inference.automata.fuzzy import FuzzySegmenter
from pillion_inference.automata.multilevel import MultiLevelAutomaton

SMALLEST_PIXELS = 12
CORE = 0.7  # a probability: the automaton is less sure where two nuclei touch
SHALLOWEST_WAIST = 0.85  # two centres are one nucleus unless it narrows to this share between them
COLUMNS = ("row", "column", "area", "perimeter", "staining", "cut")
_NEIGHBORS = ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:]))
_DIAGONALS = ((np.s_[:-1, :-1], np.s_[1:, 1:]), (np.s_[:-1, 1:], np.s_[1:, :-1]))


def runs_on(automaton: MultiLevelAutomaton | FuzzySegmenter, section: Section, runs: int) -> Tensor:
    """Probabilities: run, row, column."""
    assert isinstance(automaton, MultiLevelAutomaton)
    (rows, columns), cell = section.tissue.shape, automaton.levels[0].stride[-1]
    seen = functional.pad(section.features, (0, -columns % cell, 0, -rows % cell), "replicate")
    return ensemble(automaton, seen, runs)[:, 0, 0, :rows, :columns]


def separate(probability: NDArray[np.float32], threshold: float) -> NDArray[np.int32]:
    """Each nucleus with a number of its own."""
    mask, depth = probability > threshold, ndimage.distance_transform_edt(probability > CORE)
    depth = ndimage.gaussian_filter(depth + probability, 1, output=np.float32)
    peaks, count = ndimage.label(
        mask & (depth == ndimage.maximum_filter(depth, 3)), np.ones((3, 3))
    )
    basins = watershed(-depth, peaks, mask=mask)
    heights = np.zeros(count + 1, np.float32)
    heights[peaks[peaks > 0]] = depth[peaks > 0]
    # A long nucleus has several peaks along its ridge, with hardly a dip between them.
    joined = []
    for here, there in _NEIGHBORS:
        border = (basins[here] != basins[there]) & mask[here] & mask[there]
        pairs = np.stack([basins[here][border], basins[there][border]])
        waists = np.minimum(depth[here][border], depth[there][border])
        joined.append(pairs[:, waists >= SHALLOWEST_WAIST * heights[pairs].min(axis=0)])
    return _merged(basins, np.hstack(joined), count)


def measure(numbered: NDArray[np.int32], stain: NDArray[np.float32]) -> NDArray[np.float32]:
    """A row of `COLUMNS` for each nucleus."""
    rows, columns = np.nonzero(numbered)
    own, count = numbered[rows, columns], int(numbered.max()) + 1

    def total(values: NDArray[np.generic] | None) -> NDArray[np.float64]:
        return np.bincount(own, values, count)[1:].astype(float)

    area, last = total(None), np.array(numbered.shape) - 1
    cut = total((rows == 0) | (columns == 0) | (rows == last[0]) | (columns == last[1])) > 0
    means = [total(values) / area for values in (rows, columns, stain[rows, columns])]
    table = [*means[:2], area, _perimeters(np.pad(numbered, 1), count), means[2], cut]
    return np.column_stack(table).astype(np.float32)


def _perimeters(numbered: NDArray[np.int32], count: int) -> NDArray[np.float64]:
    """Crofton's formula in four directions. Counting a border's pixels would favor diagonals."""
    lengths = np.zeros(count)
    for pairs, apart in ((_NEIGHBORS, 1), (_DIAGONALS, 0.5**0.5)):
        for here, there in pairs:
            border = numbered[here] != numbered[there]
            for side in (here, there):
                lengths += np.pi / 8 * apart * np.bincount(numbered[side][border], None, count)
    return lengths[1:]


def _merged(basins: NDArray[np.int32], pairs: NDArray[np.int32], count: int) -> NDArray[np.int32]:
    links = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (count + 1, count + 1))
    groups = csgraph.connected_components(links, directed=False)[1]
    kept = np.bincount(groups[basins].ravel(), minlength=count + 1) >= SMALLEST_PIXELS
    kept[groups[0]] = False
    return np.asarray((np.cumsum(kept) * kept)[groups][basins], np.int32)
