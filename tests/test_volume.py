import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from scipy.spatial.transform import Rotation

from pillion.analyzer.pipeline import encode
from pillion.demo.series import flair_series
from pillion.dicom.instances import InvalidInstanceError, read_instance
from pillion.dicom.volume import IncompleteSeriesError, UnusableSeriesError, stack_series
from tests.support.studies import enhanced, instances, small_series

angles = st.tuples(*[st.floats(-180, 180)] * 3)
spacings = st.tuples(st.floats(0.5, 8), st.floats(0.3, 3), st.floats(0.3, 3))


@given(angles, spacings, st.floats(-0.3, 0.3), st.booleans(), st.booleans(), st.randoms())
def test_every_voxel_keeps_its_place(turn, spacing, tilt, reverse, multiframe, random):
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_euler("xyz", turn, degrees=True).as_matrix() * spacing
    affine[:3, 0] = (affine[:3, 0] + tilt * affine[:3, 1]) * (-1 if reverse else 1)
    affine[:3, 3] = -80, 33, 12
    voxels = np.arange(4 * 3 * 5).reshape(4, 3, 5)
    series = flair_series(voxels, affine, "PLACE")
    random.shuffle(series)

    stack = stack_series(instances([enhanced(series)] if multiframe else series))

    def places(values, matrix):
        indices = np.unravel_index(np.argsort(values, axis=None), values.shape)
        return matrix[:3, :3] @ indices + matrix[:3, 3:]

    np.testing.assert_allclose(
        places(stack.decode(), stack.affine), places(voxels, affine), atol=1e-3
    )


@given(st.sets(st.integers(1, 22), min_size=1, max_size=6))
def test_missing_slices_are_counted(missing):
    series = [image for index, image in enumerate(small_series()) if index not in missing]
    with pytest.raises(IncompleteSeriesError, match=f"gap where {len(missing)} slice"):
        stack_series(instances(series))


def test_every_second_slice_missing_is_a_gap():
    with pytest.raises(IncompleteSeriesError, match="gap"):
        stack_series(instances(small_series(SpacingBetweenSlices=5)[::2]))


def test_repeated_positions_and_uneven_steps_are_declined():
    series = small_series()
    echo = copy.deepcopy(series[4])
    echo.SOPInstanceUID = "1.2.3"
    with pytest.raises(UnusableSeriesError, match="same position"):
        stack_series(instances([*series, echo]))
    series[7].ImagePositionPatient[2] += 1.5
    with pytest.raises(UnusableSeriesError, match="not evenly spaced"):
        stack_series(instances(series))


def test_a_localizer_in_the_series_is_left_out():
    series = small_series()
    stray = copy.deepcopy(series[0])
    stray.SOPInstanceUID, stray.ImageOrientationPatient = "1.2.3", [0, 1, 0, 0, 0, -1]
    assert len(stack_series(instances([stray, *series])).frames) == 24


def test_rescale_is_per_slice_and_monochrome1_is_inverted():
    series = small_series()
    clean = stack_series(instances(series)).decode()
    series[2].RescaleSlope, series[2].RescaleIntercept = 2.5, -100
    series[3].PhotometricInterpretation = "MONOCHROME1"
    clean[2], clean[3] = clean[2] * 2.5 - 100, -clean[3]
    np.testing.assert_array_equal(stack_series(instances(series)).decode(), clean)


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEGLSLossless, uid.JPEG2000Lossless])
def test_compressed_pixels_decode_exactly_or_are_declined(syntax):
    voxels = np.random.default_rng(0).integers(0, 4000, (3, 40, 40))
    series = flair_series(voxels, np.eye(4), "PACKED")
    for image in series:
        image.compress(syntax, generate_instance_uid=False)
    stack = stack_series(instances(series))
    order = [frame.instance.header.InstanceNumber - 1 for frame in stack.frames]
    np.testing.assert_array_equal(stack.decode(), voxels[order])

    series[1].PixelData = series[1].PixelData[:20] + bytes(len(series[1].PixelData) - 20)
    with pytest.raises(UnusableSeriesError, match="cannot be decoded"):
        stack_series(instances(series)).decode()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("compressed", [False, True])
def test_a_file_cut_anywhere_is_refused(compressed):
    image = small_series()[0]
    if compressed:
        image.compress(uid.RLELossless)
    data = encode(image)
    delimiter = 8 if compressed else 0  # every pixel is there before it
    for length in range(0, len(data) - delimiter, 3):
        with pytest.raises(InvalidInstanceError):
            read_instance(lambda length=length: data[:length])


def test_a_file_without_its_preamble_and_meta_is_read(tmp_path):
    image = small_series()[0]
    del image.file_meta
    image.save_as(tmp_path / "bare", implicit_vr=True)
    assert read_instance((tmp_path / "bare").read_bytes).dataset().pixel_array.shape == (7, 9)


@pytest.mark.filterwarnings("ignore")
def test_a_uid_cannot_be_a_path():
    data = encode(small_series(StudyInstanceUID="../../outside")[0])
    with pytest.raises(InvalidInstanceError, match="Study Instance UID"):
        read_instance(lambda: data)
