import copy
import subprocess
import tracemalloc
from contextlib import suppress
from functools import partial

import imagecodecs
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from pydicom.encaps import encapsulate, generate_frames
from pydicom.pixels import convert_color_space
from scipy.spatial.transform import Rotation

from pillion.demo.series import flair_series
from pillion.dicom.instances import InvalidInstanceError, encode, read_instance
from pillion.dicom.pixels import colors, stored_values
from pillion.dicom.planes import UnusableSeriesError, decode_instance
from pillion.dicom.sources import Source
from pillion.dicom.volume import IncompleteSeriesError, stack_series
from tests.support.pictures import dermoscopy
from tests.support.studies import enhanced, head, instances, small_series

angles = st.tuples(*[st.floats(-180, 180)] * 3)
spacings = st.tuples(st.floats(0.5, 8), st.floats(0.3, 3), st.floats(0.3, 3))


def decoded(stack):
    return Source.of_stack("", stack).decode()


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
        places(decoded(stack), stack.affine), places(voxels, affine), atol=1e-3
    )


@given(st.sets(st.integers(1, 22), min_size=1, max_size=6))
def test_missing_slices_are_counted(missing):
    series = [image for index, image in enumerate(small_series()) if index not in missing]
    with pytest.raises(IncompleteSeriesError, match=f"gap where {len(missing)} slice"):
        stack_series(instances(series))


@pytest.mark.parametrize("stated", [{}, {"SpacingBetweenSlices": 5}])
def test_every_second_slice_missing_is_a_gap(stated):
    with pytest.raises(IncompleteSeriesError, match="gap where 11 slices"):
        stack_series(instances(small_series(**stated)[::2]))


def test_slices_that_were_acquired_apart_are_no_gap():
    assert stack_series(instances(small_series(SliceThickness=2.5))).step_mm == 5


@pytest.mark.parametrize("written", [-2000, 2**16 - 2000])
def test_padding_counts_as_air(written):
    series = small_series()
    for image in series:
        pixels = image.pixel_array.astype(np.int16)
        pixels[0, :2] = -2000
        image.set_pixel_data(pixels, "MONOCHROME2", 16)
        image.add_new("PixelPaddingValue", "SS" if written < 0 else "US", written)
    assert decoded(stack_series(instances(series))).min() == 2


@pytest.mark.slow
@pytest.mark.parametrize("process", ["+e1", "+el", "+ee"])
def test_jpeg_from_dcmtk_decodes_and_damage_to_it_never_crashes(process, tmp_path):
    image = flair_series(head().voxels[20:21], head().affine, "JPEG")[0]
    image.BitsStored, image.HighBit = 12, 11
    (tmp_path / "plain").write_bytes(encode(image))
    subprocess.run(["dcmcjpeg", process, "plain", "packed"], cwd=tmp_path, check=True)
    subprocess.run(["dcmdjpeg", "packed", "unpacked"], cwd=tmp_path, check=True)
    packed = pydicom.dcmread(tmp_path / "packed")
    expected = pydicom.dcmread(tmp_path / "unpacked").pixel_array
    np.testing.assert_allclose(
        np.stack([*stored_values(packed)])[0], expected, atol=process == "+ee"
    )

    (frame,) = generate_frames(packed.PixelData)
    for place in range(2, 120):
        packed.PixelData = encapsulate([frame[:place] + b"\0\0" + frame[place:]])
        with suppress(Exception):  # what matters is that this process lives
            np.stack([*stored_values(packed)])


def test_repeated_positions_and_uneven_steps_are_declined():
    series = small_series()
    echo = copy.deepcopy(series[4])
    echo.SOPInstanceUID = "1.2.3"
    assert len(stack_series(instances([*series, echo])).frames) == 24  # only a copy so far
    echo.PixelData = series[5].PixelData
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
    clean = decoded(stack_series(instances(series)))
    series[2].RescaleSlope, series[2].RescaleIntercept = 2.5, -100
    series[3].PhotometricInterpretation = "MONOCHROME1"
    clean[2], clean[3] = clean[2] * 2.5 - 100, -clean[3]
    np.testing.assert_array_equal(decoded(stack_series(instances(series))), clean)


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEGLSLossless, uid.JPEG2000Lossless])
def test_compressed_pixels_decode_exactly_or_are_declined(syntax):
    voxels = np.random.default_rng(0).integers(-2000, 2000, (3, 40, 40), np.int16)
    series = flair_series(voxels, np.eye(4), "PACKED")
    for image, pixels in zip(series, voxels, strict=True):
        image.set_pixel_data(pixels, "MONOCHROME2", 12, generate_instance_uid=False)
        image.compress(syntax, generate_instance_uid=False)
    stack = stack_series(instances(series))
    order = [frame.instance.header.InstanceNumber - 1 for frame in stack.frames]
    np.testing.assert_array_equal(decoded(stack), voxels[order])

    series[1].PixelData = series[1].PixelData[:20] + bytes(len(series[1].PixelData) - 20)
    with pytest.raises(UnusableSeriesError, match="cannot be decoded"):
        decoded(stack_series(instances(series)))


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


@pytest.mark.parametrize("codec", ["jpeg8", "jpegls", "jpeg2k"])
def test_pixels_that_claim_more_room_than_their_header_are_not_decoded(codec):
    (image,), large = small_series(slices=1), np.zeros((3000, 3000), np.uint8)
    syntaxes = {"jpeg8": uid.JPEGBaseline8Bit, "jpegls": uid.JPEGLSLossless, "jpeg2k": uid.JPEG2000}
    image.PixelData = encapsulate([bytes(getattr(imagecodecs, f"{codec}_encode")(large))])
    image["PixelData"].VR, image.file_meta.TransferSyntaxUID = "OB", syntaxes[codec]
    tracemalloc.start()
    with pytest.raises(UnusableSeriesError, match="cannot be decoded"):
        next(decode_instance(*instances([image])))
    assert tracemalloc.get_traced_memory()[1] < large.nbytes / 2
    tracemalloc.stop()


@pytest.mark.parametrize(
    ("syntax", "photometric", "encode_with"),
    [
        (uid.JPEGLSLossless, "YBR_FULL", imagecodecs.jpegls_encode),
        (
            uid.JPEG2000Lossless,
            "YBR_FULL",
            partial(imagecodecs.jpeg2k_encode, codecformat="j2k", mct=False),
        ),
        (uid.JPEGLosslessSV1, "YBR_FULL", partial(imagecodecs.jpeg8_encode, lossless=True)),
        (uid.JPEGBaseline8Bit, "YBR_FULL_422", imagecodecs.jpeg8_encode),
        (
            uid.JPEGBaseline8Bit,
            "RGB",
            lambda rgb: imagecodecs.jpeg8_encode(rgb, colorspace="YCbCr").replace(b"JFIF", b"none"),
        ),
    ],
)
def test_compressed_colors_come_out_as_rgb(syntax, photometric, encode_with):
    rgb = np.tile(np.uint8([200, 150, 130]), (16, 16, 1))
    image = dermoscopy(np.moveaxis(rgb, 2, 0))
    stored = convert_color_space(rgb, "RGB", "YBR_FULL") if photometric == "YBR_FULL" else rgb
    image.PixelData, image.PhotometricInterpretation = (
        encapsulate([bytes(encode_with(stored))]),
        photometric,
    )
    image["PixelData"].VR, image.file_meta.TransferSyntaxUID = "OB", syntax
    (found,) = decode_instance(*instances([image]), colors)
    assert found.mean(axis=(1, 2)) == pytest.approx([200, 150, 130], abs=2)


@pytest.mark.filterwarnings("ignore:Expected implicit VR")
def test_explicit_data_that_is_labelled_implicit_is_read():
    explicit, implicit = b"1.2.840.10008.1.2.1\0", b"1.2.840.10008.1.2\0\0\0"
    data = encode(small_series()[1]).replace(explicit, implicit)
    assert next(decode_instance(read_instance(lambda: data)))[0, 0] == 63
