"""One real head, stored and sent in every way that a hospital might, gives one outline."""

import copy
import subprocess

import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate
from scipy import ndimage
from scipy.spatial.transform import Rotation

from pillion.analyzer.inputs import load
from pillion.demo.series import flair_series
from pillion.dicom.sources import Source
from pillion.dicom.volume import stack_series
from tests.support.pictures import corpus
from tests.support.studies import (
    case_series,
    dice,
    enhanced,
    instances,
    needs_data,
    of_kind,
    reorient,
    routed,
    seg_mask,
    val_cases,
    write,
)

pytestmark = needs_data
DCMTK = {
    uid.ImplicitVRLittleEndian: ["dcmconv", "+ti"],
    uid.ExplicitVRBigEndian: ["dcmconv", "+tb"],
    uid.DeflatedExplicitVRLittleEndian: ["dcmconv", "+td"],
    uid.RLELossless: ["dcmcrle"],
    uid.JPEGLosslessSV1: ["dcmcjpeg", "+e1"],
    uid.JPEGLossless: ["dcmcjpeg", "+el"],
    uid.JPEGLSLossless: ["dcmcjpls"],
}
TYPE_2 = "PatientName PatientID PatientBirthDate PatientSex StudyDate StudyTime StudyID"
DESCRIPTIVE = "AccessionNumber SeriesDescription StudyDescription BodyPartExamined SeriesNumber"


@pytest.fixture(scope="module")
def case():
    return val_cases("brain-brats")[0]


@pytest.fixture(scope="module")
def clean(case, analyze):
    series = case_series(case)
    return seg_mask(of_kind(analyze(series), "seg")[0], series)


def seen_by_the_model(datasets):
    (one,) = load(routed(datasets)).loaded
    return one.image.voxels - one.image.voxels.min(), one.image.affine


def recoded(series, syntax, folder):
    if syntax in DCMTK:
        source = write([enhanced(series)], folder / "in")
        subprocess.run([*DCMTK[syntax], *source.iterdir(), folder / "out.dcm"], check=True)
        return [pydicom.dcmread(folder / "out.dcm")]
    encoders = {
        uid.JPEG2000Lossless: lambda p: imagecodecs.jpeg2k_encode(p, codecformat="j2k"),
        uid.HTJ2KLossless: lambda p: imagecodecs.htj2k_encode(p, reversible=True),
        uid.JPEGExtended12Bit: lambda p: imagecodecs.jpeg8_encode(p, 80, bitspersample=12),
    }
    for image in series:
        image.PixelData = encapsulate([bytes(encoders[syntax](image.pixel_array))])
        image["PixelData"].VR, image.file_meta.TransferSyntaxUID = "OB", syntax
    return series


@pytest.mark.parametrize(
    "syntax", [*DCMTK, uid.JPEG2000Lossless, uid.HTJ2KLossless], ids=lambda s: s.keyword
)
def test_a_lossless_syntax_gives_the_model_the_very_same_volume(case, syntax, tmp_path):
    series = recoded(case_series(case), syntax, tmp_path)
    assert series[0].file_meta.TransferSyntaxUID == syntax
    for found, wanted in zip(*map(seen_by_the_model, (series, case_series(case))), strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-4)


@pytest.mark.parametrize(
    "form", ["shuffled", "twice", "monochrome1", "rescaled", "anonymized", "korean", "mixed"]
)
def test_other_headers_give_the_model_the_very_same_volume(case, form):
    series, random = case_series(case), np.random.default_rng(0)
    for number, image in enumerate(series):
        pixels = image.pixel_array
        if form == "shuffled":
            image.InstanceNumber = int(random.integers(1000))
        elif form == "monochrome1":
            image.set_pixel_data(999 - pixels, "MONOCHROME1", 16, generate_instance_uid=False)
        elif form == "rescaled":
            scale = 2 ** (number % 4)
            image.RescaleSlope, image.RescaleIntercept = 1 / scale, -number
            image.PixelData = ((pixels + number) * scale).tobytes()
        elif form == "anonymized":
            for keyword in f"{TYPE_2} {DESCRIPTIVE} InstanceNumber FrameOfReferenceUID".split():
                del image[keyword]
        elif form == "korean":
            image.SpecificCharacterSet, image.PatientName = ["", "ISO 2022 IR 149"], "=홍^길동"
    if form == "twice":
        series += copy.deepcopy(series)
        for image in series[len(series) // 2 :]:
            image.SOPInstanceUID = uid.generate_uid()
    if form == "mixed":
        identity = {key: series[0][key].value for key in f"{TYPE_2} StudyInstanceUID".split()}
        for other in ("mr-localizer-3plane-ge", "mr-brain-adc-siemens-enhanced", "mr-fmri-ge"):
            for image in corpus(other):
                image.update(identity)
                series.append(image)
    for found, wanted in zip(*map(seen_by_the_model, (series, case_series(case))), strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-3)


SHORT = pytest.mark.xfail(reason="0.94: the model is not blind to a head's pitch", strict=True)
RESLICED = pytest.param("resliced", marks=SHORT)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["sagittal", "coronal", "reversed", "oblique", RESLICED, "lossy"])
def test_other_planes_and_lossy_pixels_give_the_same_outline(case, clean, analyze, form, tmp_path):
    voxels, affine, expected = case.images["flair"], case.grid.affine, clean
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_euler("xyz", [14, -6, 9], degrees=True).as_matrix()
    if axes := {"sagittal": (2, 0, 1), "coronal": (1, 0, 2), "reversed": (0, 1, 2)}.get(form):
        expected, _ = reorient(clean, affine, axes, (0, 2))
        voxels, affine = reorient(voxels, affine, axes, (0, 2))
    elif form == "oblique":
        affine = turn @ affine
    elif form == "resliced":
        centre = np.array(voxels.shape) / 2
        turn[:3, 3] = centre - turn[:3, :3] @ centre
        voxels = ndimage.affine_transform(voxels.astype(float), turn).clip(0)
        expected = ndimage.affine_transform(clean.astype(float), turn, order=1) > 0.5
        affine = affine @ turn
    series = flair_series(voxels * 8.0, affine, form)
    if form == "lossy":
        series = recoded(series, uid.JPEGExtended12Bit, tmp_path)
    assert dice(seg_mask(of_kind(analyze(series), "seg")[0], series), expected) >= 0.95


def object_of(kind):
    """Head-sized, in 2 mm voxels."""
    z, y, x = np.mgrid[-80:80:2, -110:110:2, -100:100:2].astype(float)
    random, radius = np.random.default_rng(0), np.sqrt(x**2 + y**2 + z**2)
    grain = ndimage.gaussian_filter(random.normal(size=x.shape), 1.2) * 12
    if kind == "bottle":
        values = 100.0 * (np.hypot(x, y) < 60) * (abs(z) < 72)
    elif kind == "sphere":
        values = (radius < 75) * (100 + x / 5)
    elif kind == "grapefruit":
        membranes = np.abs(np.sin(5.5 * np.arctan2(y, x))) * np.hypot(x, y) < 9
        flesh = (radius < 60) * (np.hypot(x, y) > 7) * ~membranes * (100 + 12 * grain)
        values = flesh + 45.0 * (radius > 62) * (radius < 70)
    elif kind == "melon":
        seeds = (radius < 35) * 60 * (grain > 0)
        values = (radius < 76) * (radius >= 35) * (120 - radius / 2 + 8 * grain) + seeds
    return ndimage.gaussian_filter(values, 0.6) + random.rayleigh(2, x.shape)


@pytest.mark.parametrize("kind", ["bottle", "sphere", "grapefruit", "melon"])
def test_a_test_object_is_declined_though_it_is_labelled_as_a_flair(analyze, kind):
    affine = np.diag([2.0, 2, 2, 1])[[2, 1, 0, 3]]
    assert analyze(flair_series(object_of(kind), affine, kind)).result.outcome == "declined"


@pytest.mark.parametrize("name", ["mr-phantom-t1-philips", "mr-phantom-t1-philips-enhanced"])
def test_a_real_phantom_is_declined_though_it_is_labelled_as_a_flair(analyze, name):
    source = Source.of_stack("", stack_series(instances(corpus(name))))
    voxels, affine = source.decode(), source.affine
    affine[:3, 0] *= max(1, 130 / source.stack.coverage_mm)
    voxels, affine = voxels.repeat(8, axis=0), affine @ np.diag([1 / 8, 1, 1, 1])
    assert (
        analyze(flair_series(voxels / voxels.max() * 900, affine, name)).result.outcome
        == "declined"
    )


def test_an_animals_small_brain_is_declined_without_a_word_of_its_species(case, analyze):
    affine = case.grid.affine @ np.diag([0.45, 0.45, 0.45, 1])
    voxels = np.pad(case.images["flair"], ((30, 30), (10, 10), (10, 10)))
    assert analyze(flair_series(voxels, affine, "DOG")).result.outcome == "declined"
