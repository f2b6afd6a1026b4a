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
SHALLOWEST_WAIST = 0.85  # two centres are one nucleus unless it narrows to this share between them


def runs_on(automaton: MultiLevelAutomaton | FuzzySegmenter, section: Section, runs: int) -> Tensor:
    """Probabilities: run, row, column."""
    assert isinstance(automaton, MultiLevelAutomaton)
    (rows, columns), cell = section.tissue.shape, automaton.levels[0].stride[-1]
    seen = functional.pad(section.features, (0, -columns % cell, 0, -rows % cell), "replicate")
    return ensemble(automaton, seen, runs)[:, 0, 0, :rows, :columns]


def separate(mask: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Each nucleus with a number of its own."""
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(mask), 1, output=np.float32)
    peaks, count = ndimage.label(
        mask & (depth == ndimage.maximum_filter(depth, 3)), np.ones((3, 3))
    )
    basins = watershed(-depth, peaks, mask=mask)
    heights = np.zeros(count + 1, np.float32)
    heights[peaks[peaks > 0]] = depth[peaks > 0]
    # A long nucleus has several peaks along its ridge, with hardly a dip between them.
    joined = []
    for here, there in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        border = (basins[here] != basins[there]) & mask[here] & mask[there]
        pairs = np.stack([basins[here][border], basins[there][border]])
        waists = np.minimum(depth[here][border], depth[there][border])
        joined.append(pairs[:, waists >= SHALLOWEST_WAIST * heights[pairs].min(axis=0)])
    return _merged(basins, np.hstack(joined), count)


def _merged(basins: NDArray[np.int32], pairs: NDArray[np.int32], count: int) -> NDArray[np.int32]:

    links = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (count + 1, count + 1))
    groups = csgraph.connected_components(links, directed=False)[1]
    kept = np.bincount(groups[basins].ravel()) >= SMALLEST_PIXELS
    kept[groups[0]] = False
    return np.asarray((np.cumsum(kept) * kept)[groups][basins], np.int32)
