import pytest

from pillion.analyzer.routing import route
from pillion.dicom.instances import read_instance
from tests.support.studies import DATA, enhanced, instances, needs_data, small_series


def series(name="SMALL", slices=24, **attributes):
    """None removes an attribute."""
    datasets = small_series(name, slices, **attributes)
    for dataset in datasets:
        for keyword in [keyword for keyword, value in attributes.items() if value is None]:
            del dataset[keyword]
    return datasets


def timed(tr, te, ti, description=None, **attributes):
    timing = {"RepetitionTime": tr, "EchoTime": te, "InversionTime": ti, "ScanningSequence": "SE"}
    return series(SeriesDescription=description, **timing | attributes)


@pytest.mark.parametrize(
    "acquisition",
    [
        (9000, 120, 2500, None),
        (5000, 390, 1800, "t2_spc_sag"),
        (4000, 194, 1400, "low field"),
        (11000, 125, 2800, "T1 protocol, step 4"),
        (9000, 90, None, "t2_tirm_tra_dark-fluid"),
        (10002, 159, 0, "Ax FLAIR"),
        (None, None, None, "AX T2 Flair"),
    ],
    ids=str,
)
def test_flair_is_found(acquisition):
    assert route(instances(timed(*acquisition))).stack


@pytest.mark.parametrize(
    ("acquisition", "reason"),
    [
        ((2000, 9, 860, "Ax T1 FLAIR"), "not T2 FLAIR"),
        ((None, None, None, "T1_FLAIR"), "neither"),
        ((500, 12, None, "FLAIR"), "not T2 FLAIR"),
        ((4400, 64, 140, "STIR"), "TI 140"),
        ((2300, 3, 900, "MPRAGE"), "not T2 FLAIR"),
        ((6000, 100, None, "T2 TSE"), "neither"),
        ((7500, 310, 3000, "3D_DIR_sag"), "double inversion"),
        ((None, None, None, None), "neither"),
    ],
    ids=str,
)
def test_other_contrasts_are_declined(acquisition, reason):
    declined = route(instances(timed(*acquisition)))
    assert (declined.analysis, declined.stack) == (None, None)
    assert reason in declined.reason


def test_inversion_recovery_without_its_time_or_a_name_is_flair():
    assert route(instances(timed(9000, 120, None, ScanningSequence=["SE", "IR"]))).stack


def test_timing_is_read_from_functional_groups():
    assert len(route(instances([enhanced(series())])).stack.frames) == 24


@pytest.mark.parametrize(
    ("attributes", "analysis", "reason"),
    [
        ({"Modality": "CT"}, None, "not MR"),
        ({"BodyPartExamined": "CSPINE"}, None, "another body part"),
        ({"ImageType": ["DERIVED", "PRIMARY", "DIFFUSION"]}, None, "diffusion"),
        ({"PatientAge": "017Y"}, "brain", "adults"),
        ({"PatientAge": "200M"}, "brain", "adults"),
        ({"PatientBirthDate": "20080116"}, "brain", "adults"),
        (
            {"PatientBirthDate": "20200101", "StudyDate": "", "SeriesDate": "20260101"},
            "brain",
            "adults",
        ),
        ({"PatientSpeciesDescription": "Canine"}, "brain", "humans"),
        ({"PixelSpacing": None}, "brain", "Pixel Spacing"),
        ({"PixelSpacing": [0, 0]}, "brain", "Pixel Spacing"),
        ({"ImageOrientationPatient": [1, 0, 0, 1, 0, 0]}, "brain", "Image Orientation"),
        ({"FrameOfReferenceUID": None}, "brain", "Frame of Reference UID"),
    ],
    ids=str,
)
def test_declines_name_their_cause(attributes, analysis, reason):
    declined = route(instances(series(**attributes)))
    assert (declined.analysis, declined.stack, declined.incomplete) == (analysis, None, False)
    assert reason in declined.reason


@pytest.mark.parametrize(
    "attributes",
    [
        {"PatientBirthDate": "20080115"},
        {"PatientAge": "000Y", "PatientBirthDate": ""},
        {"BodyPartExamined": None},
        {"BodyPartExamined": "KOPF"},
        {"BodyPartExamined": "HIPPOCAMPUS"},
        {"BodyPartExamined": "CSPINE", "SeriesDescription": "Ax FLAIR brain"},
    ],
    ids=str,
)
def test_adults_and_unknowns_are_analyzed(attributes):
    assert route(instances(series(**attributes))).stack


def test_a_few_slices_of_a_head_wait_for_more():
    declined = route(instances(series(slices=6)))
    assert declined.incomplete
    assert "6 slices cover 30 mm" in declined.reason


def test_the_acquired_plain_flair_is_preferred():
    reformatted = series(
        SeriesInstanceUID="1.1", SeriesNumber=9, ImageType=["DERIVED", "SECONDARY"]
    )
    contrast = series(SeriesInstanceUID="1.2", SeriesNumber=8, SeriesDescription="FLAIR +C")
    plain = series(SeriesInstanceUID="1.3")
    t1 = timed(500, 12, None, SeriesInstanceUID="1.4")
    chosen = route(instances(reformatted + contrast + plain + t1))
    assert {one.header.SeriesInstanceUID for one in chosen.series} == {"1.3"}


def test_a_whole_flair_stands_in_for_a_broken_one_after_the_wait():
    broken = series(SeriesInstanceUID="1.1", SeriesNumber=9)
    del broken[5]
    chosen = route(instances(broken + series(SeriesInstanceUID="1.2")))
    assert chosen.incomplete
    assert chosen.stack.frames[0].instance.header.SeriesInstanceUID == "1.2"


@pytest.mark.parametrize("slices", [12, 19])
def test_a_later_slab_neither_replaces_nor_delays_the_whole_head(slices):
    slab = series(
        slices=slices, SeriesInstanceUID="1.1", SeriesNumber=9, PatientName="SMALL^Test^A"
    )
    chosen = route(instances(slab + series()))
    assert (len(chosen.stack.frames), chosen.incomplete) == (24, False)


def test_two_patients_in_one_study_are_not_mixed():
    datasets = series()
    datasets[3].PatientID = "SOMEONE ELSE"
    declined = route(instances(datasets))
    assert declined.stack is None
    assert "more than one patient" in declined.reason


@needs_data
def test_the_scanner_corpus_is_read_and_declined_with_reasons():
    """It holds no whole FLAIR."""
    cases = [folder for folder in (DATA / "dicom").iterdir() if folder.is_dir()]
    assert cases
    for case in cases:
        declined = route([read_instance(file.read_bytes) for file in case.iterdir()])
        assert declined.stack is None, case.name
        assert declined.reason, case.name
