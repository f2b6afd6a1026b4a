"""Whole slides as scanners write them: which level is read, and that every tile is in its place."""

import tracemalloc
from functools import partial
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pillion.dicom.instances import encode, open_instance
from pillion.dicom.mosaics import Mosaic
from pillion.dicom.slide_segmentation import Marks
from pillion.dicom.slides import Slide, Survey
from tests.support.breasts import code
from tests.support.pictures import corpus
from tests.support.slides import micrograph, slide
from tests.support.studies import instances, item, needs_data, routed

PINK = np.array([230, 150, 200], np.uint8)


def tissue(rows=64, columns=64):
    return np.tile(PINK, (rows, columns, 1))


def whole(mosaic):
    with mosaic.reader() as read:
        return read(tuple(slice(0, size) for size in mosaic.shape))


def concatenated(image, first):
    """One level as two objects."""
    frames, parts = image.pixel_array, []
    for offset, own in ((0, frames[:first]), (first, frames[first:])):
        parts.append(part := instances([image])[0].dataset())
        part.set_pixel_data(own, "RGB", 8)
        part.NumberOfFrames, part.ConcatenationFrameOffsetNumber = len(own), offset
        part.ConcatenationUID = "1.2.9"
    return parts


@settings(max_examples=25)
@given(st.integers(17, 70), st.integers(17, 70), st.sampled_from([7, 16]), st.data())
def test_any_region_is_read_from_its_own_tiles_and_marked_on_them(rows, columns, tile, data):
    pixels = np.random.default_rng(0).integers(0, 255, (rows, columns, 3), np.uint8)
    every = list(product(range(0, rows, tile), range(0, columns, tile)))
    places = data.draw(st.none() | st.permutations(every))
    parts = [slide(pixels, 0.5, tile=tile, places=places)]
    if not places and data.draw(st.booleans()):
        parts = concatenated(parts[0], 2)[::-1]
    mosaic = Mosaic.of(instances(parts))
    top, left = data.draw(st.integers(0, rows - 2)), data.draw(st.integers(0, columns - 2))
    box = slice(top, rows - 1), slice(left, columns - 1)
    with mosaic.reader() as read:
        assert (read(box) == pixels[box]).all()
    (marks := Marks(mosaic)).add(box, (pixels[box][..., 0] > 127).astype(np.uint8), 1)
    grid = range(-(-rows // tile)), range(-(-columns // tile))
    marked, wanted = np.block([[marks.plane((r, c)) for c in grid[1]] for r in grid[0]]), 0
    assert (marked[box] == (wanted := pixels[box][..., 0] > 127)).all()
    assert marked.sum() == wanted.sum()


@pytest.mark.parametrize("form", ["jpeg", "fragments"])
def test_compressed_tiles_are_found_with_and_without_an_offset_table(form):
    pixels = np.kron(np.random.default_rng(0).integers(0, 255, (3, 4, 3)), np.ones((32, 32, 1)))
    mosaic = Mosaic.of(instances([slide(pixels.astype(np.uint8), 0.5, tile=32, form=form)]))
    assert np.abs(whole(mosaic) - pixels).max() <= 2


@needs_data
def test_a_real_scanners_tiles_are_laid_out_as_pydicom_decodes_them():
    (image,) = corpus("sm-lymph-node-jpeg")
    tiles = image.pixel_array.reshape(3, 5, 256, 256, 3).swapaxes(1, 2).reshape(768, 1280, 3)
    assert np.abs(whole(Mosaic.of(instances([image]))) - tiles[:700, :1152].astype(int)).mean() < 1


def test_a_large_slide_is_surveyed_in_a_small_part_of_its_size_and_glass_is_skipped(tmp_path):
    pixels = np.full((8192, 8192, 3), 245, np.uint8)
    pixels[1024:3072, 2048:7168] = PINK
    (file := tmp_path / "slide.dcm").write_bytes(encode(slide(pixels, 0.5)))
    tracemalloc.start()
    mosaic = Mosaic.of([open_instance(partial(file.open, "rb"))])
    survey = Survey.of(Slide(mosaic, mosaic, 1, 4))
    survey.digest()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < file.stat().st_size / 2.5
    assert (survey.with_tissue, len(survey.boxes)) == (10, 4)
    assert all((pixels[box] == PINK).all() for box in survey.boxes)
    assert len({rows.start for rows, _ in survey.boxes}) == 2


@pytest.mark.parametrize(
    ("levels", "chosen", "factor"),
    [((0.25, 0.5, 2), 0.5, 1), ((0.23, 0.92, 3.68), 0.92, 1), ((0.25, 4), 0.25, 2)],
)
def test_the_level_nearest_the_models_magnification_is_read_and_never_the_label(
    levels, chosen, factor
):
    label = slide(tissue(), 0.49, ImageType=["ORIGINAL", "PRIMARY", "LABEL", "NONE"])
    (source,) = routed([label, *(slide(tissue(), one, tile=32) for one in levels)]).sources
    assert (source.spacing[0], source.factor) == (pytest.approx(chosen / 1000), factor)


def test_a_slide_waits_for_a_finer_level_or_its_other_part():
    first, _ = concatenated(slide(tissue(), 0.5, tile=16), 5)
    for images, why in (([slide(tissue(), 4)], "4.0 micrometers"), ([first], "11 of its tiles")):
        route = routed(images)
        assert (route.analysis, route.incomplete) == ("histology", True) and why in route.reason


def specimen(**attributes):
    return {"BodyPartExamined": None, "SpecimenDescriptionSequence": [item(**attributes)]}


@pytest.mark.parametrize(
    ("attributes", "ends"),
    [
        ({}, "histology"),
        ({"BodyPartExamined": None, "StudyDescription": "Mamma-Stanze"}, "histology"),
        (specimen(SpecimenShortDescription="Left breast core, H&E"), "histology"),
        ({"SeriesDescription": "FNA smear"}, "cytology"),
        ({"SeriesDescription": "FNA cell block"}, "histology"),
        ({"SeriesDescription": "Core, H&E", "StudyDescription": "FNA and biopsy"}, "histology"),
        ({"SeriesDescription": "Smear", "StudyDescription": "Histology"}, "cytology"),
        ({"StudyDescription": "FNA"}, "cytology"),
        ({"SeriesDescription": "Ki-67"}, "not hematoxylin and eosin"),
        ({"BodyPartExamined": None}, "not known to show breast tissue"),
        ({"BodyPartExamined": "COLON", "StudyDescription": "Breast clinic"}, "not known to show"),
        ({"SeriesDescription": "Sentinel node"}, "not known to show"),
        ({"BodyPartExamined": None, "StudyDescription": "Liver core, breast ca"}, "not known"),
        ({"SeriesDescription": "Metastasis?"}, "not known to show"),
        ({"SpecimenLabelInImage": "YES"}, "may name the patient"),
        (
            specimen(PrimaryAnatomicStructureSequence=[code("10200004", "Liver")])
            | {"BodyPartExamined": "BREAST"},
            "not known to show",
        ),
        ({"micrometers": 2.5}, "2.5 micrometers"),
    ],
)
def test_only_breast_tissue_is_taken(attributes, ends):
    route = routed([micrograph(tissue(), **attributes)])
    assert ends in (route.reason or route.rule_base)


@pytest.mark.parametrize("micrometers", [None, 1000, 352.8])
def test_a_converters_or_cameras_spacing_is_no_scale(micrometers):
    assert routed([micrograph(tissue(), micrometers=micrometers)]).sources[0].spacing is None


def test_a_studys_slides_share_its_limit():
    slides = [slide(tissue(), one, SeriesInstanceUID=f"1.{n}") for n, one in enumerate((0.4, 0.5))]
    assert [one.slide.most_fields for one in routed(slides, slide_fields=7).sources] == [3, 3]


def test_a_slides_implausible_spacing_is_declined():
    assert "no usable Pixel Spacing" in routed([slide(tissue(), 0.0005)]).reason


def test_levels_and_labels_in_series_of_their_own_are_one_slide():
    kind = {"ImageType": ["ORIGINAL", "PRIMARY", "LABEL"], "Modality": "SM"}
    levels = [slide(tissue(), um, SeriesInstanceUID=f"1.{um}") for um in (0.5, 1, 4)]
    labels = [micrograph(tissue(), "SLIDE", **kind), slide(tissue(), 9, **kind)]
    route = routed([*levels, *labels])
    assert [one.spacing[0] for one in route.sources] == [0.0005]
    assert not (route.incomplete or route.notes)
    labels[1].ContainerIdentifier = "S2"
    assert routed([*levels, *labels]).incomplete
    assert "only its label" in routed(labels[:1]).reason


def test_each_region_of_a_slide_is_read_at_its_middle_focal_plane():
    def scan(number, x, z):
        image = slide(tissue(), 0.5, SOPInstanceUID=f"1.{number}")
        (origin,) = image.TotalPixelMatrixOriginSequence
        origin.XOffsetInSlideCoordinateSystem, origin.ZOffsetInSlideCoordinateSystem = x, z
        return image

    sources = routed([scan(1, 20, 2), scan(2, 20, 0), scan(3, 20, 1), scan(4, 30, 0)]).sources
    assert {one.instances[0].sop_uid: one.title for one in sources} == {
        "1.3": "the slide in series 1 (scan 1)",
        "1.4": "the slide in series 1 (scan 2)",
    }
    assert len(routed([scan(1, 20, 0), scan(2, 20, 0)]).sources) == 2


def test_sparse_tiles_come_from_one_optical_path_and_the_middle_focal_plane():
    places = [(0, 0, height, path) for path in "21" for height in (2, 0, 1)]
    assert Mosaic.of(instances([slide(tissue(), 0.5, tile=64, places=places)])).first.index == 5


def test_a_black_surround_and_tiles_that_were_left_out_become_the_slides_own_glass():
    pixels = np.full((128, 192, 3), 232, np.uint8)
    pixels[:40, :40], pixels[10:20, 10:20] = PINK, 0  # a nucleus may be black too
    (surrounded := pixels.copy())[90:] = 5
    for image in (slide(surrounded, 0.5), slide(pixels, 0.5, tile=64, places=[(0, 0), (64, 64)])):
        (field,) = Survey.of(routed([image]).sources[0].slide).fields()
        assert (field.colors == pixels).all()


@pytest.mark.parametrize(("stated", "side"), [(None, "left"), ("L", "left"), ("R", None)])
def test_the_side_may_stand_with_the_specimen(stated, side):
    image = slide(tissue(), 0.5, Laterality=stated)
    (breast,) = image.SpecimenDescriptionSequence[0].PrimaryAnatomicStructureSequence
    breast.PrimaryAnatomicStructureModifierSequence = [code("7771000", "Left")]
    assert routed([image]).sources[0].side == side
