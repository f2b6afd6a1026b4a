from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pillion.reports.measurements import measure, side_of, volume_ml


def measured(mask, spacing=(4, 1, 1)):
    affine = np.diag([*spacing, 1.0])
    index, long, short = measure(mask, affine, calibrated=True)
    return SimpleNamespace(
        slice=index, long_axis=long, short_axis=short, volume_ml=volume_ml(mask, affine)
    )


@given(
    st.floats(15, 35),
    st.floats(0.4, 0.9),
    st.floats(0, np.pi),
    st.floats(0.5, 1),
    st.floats(0.5, 1),
)
def test_an_ellipsoid_measures_as_geometry_says(major, ratio, angle, row_mm, column_mm):
    minor, height = major * ratio, 15
    z, y, x = np.ogrid[-10:11, -75:76, -75:76]
    along = y * row_mm * np.cos(angle) + x * column_mm * np.sin(angle)
    across = x * column_mm * np.cos(angle) - y * row_mm * np.sin(angle)
    mask = (along / major) ** 2 + (across / minor) ** 2 + (z * 2 / height) ** 2 <= 1

    found = measured(mask, (2, row_mm, column_mm))

    assert found.volume_ml == pytest.approx(4 / 3 * np.pi * major * minor * height / 1000, rel=0.03)
    assert found.long_axis.length_mm == pytest.approx(2 * major, abs=1.6)
    assert found.short_axis.length_mm == pytest.approx(2 * minor, abs=1.8)
    assert abs(found.slice - 10) <= 1
    long, short = (
        np.diff(a.ends, axis=0)[0] * (row_mm, column_mm)
        for a in (found.long_axis, found.short_axis)
    )
    assert long @ short == pytest.approx(0, abs=1e-6)
    assert np.linalg.norm(long) == pytest.approx(found.long_axis.length_mm, abs=0.5)


def test_an_axis_does_not_span_two_islands_of_a_slice():
    mask = np.zeros((3, 20, 60), bool)
    mask[0, 5:9, 5:15] = mask[0, 5:9, 45:50] = True
    assert measured(mask).long_axis.length_mm == 10


def test_one_voxel_has_the_size_of_a_voxel():
    mask = np.zeros((1, 3, 3), bool)
    mask[0, 1, 1] = True
    found = measured(mask, (100, 2, 3))
    assert (found.volume_ml, found.long_axis.length_mm, found.short_axis.length_mm) == (0.6, 3, 2)


@pytest.mark.parametrize(
    ("share", "side"), [(1, "left"), (0.9, "left"), (0.6, "bilateral"), (0.1, "right")]
)
def test_side(share, side):
    assert side_of(share) == side
