import numpy as np
import pytest

from pillion.analyzer.routing.mr_sequences import companion_kind
from tests.support.studies import (
    enhanced,
    mr_series,
    routed,
    small_series,
)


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
    assert routed(timed(*acquisition)).sources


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
    declined = routed(timed(*acquisition))
    assert (declined.analysis, declined.sources) == (None, ())
    assert reason in declined.reason


def test_inversion_recovery_without_its_time_or_a_name_is_flair():
    assert routed(timed(9000, 120, None, ScanningSequence=["SE", "IR"])).sources


def test_timing_is_read_from_functional_groups():
    assert len(routed([enhanced(series())]).sources[0].planes) == 24


@pytest.mark.parametrize(
    ("attributes", "analysis", "reason"),
    [
        ({"Modality": "CT"}, None, "is CT, which no rule"),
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
    ],
    ids=str,
)
def test_declines_name_their_cause(attributes, analysis, reason):
    declined = routed(series(**attributes))
    assert (declined.analysis, declined.sources, declined.incomplete) == (analysis, (), False)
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
    assert routed(series(**attributes)).sources


def test_a_few_slices_of_a_head_wait_for_more():
    declined = routed(series(slices=6))
    assert declined.incomplete
    assert "6 slices cover 30 mm" in declined.reason


def test_the_acquired_plain_flair_is_preferred():
    reformatted = series(
        SeriesInstanceUID="1.1", SeriesNumber=9, ImageType=["DERIVED", "SECONDARY"]
    )
    contrast = series(SeriesInstanceUID="1.2", SeriesNumber=8, SeriesDescription="FLAIR +C")
    plain = series(SeriesInstanceUID="1.3")
    t1 = timed(500, 12, None, SeriesInstanceUID="1.4")
    chosen = routed(reformatted + contrast + plain + t1)
    assert {one.header.SeriesInstanceUID for one in chosen.instances} == {"1.3"}


def test_a_whole_flair_stands_in_for_a_broken_one_after_the_wait():
    broken = series(SeriesInstanceUID="1.1", SeriesNumber=9)
    del broken[5]
    chosen = routed(broken + series(SeriesInstanceUID="1.2"))
    assert chosen.incomplete
    assert chosen.sources[0].planes[0].instance.header.SeriesInstanceUID == "1.2"


@pytest.mark.parametrize("slices", [12, 19])
def test_a_later_slab_neither_replaces_nor_delays_the_whole_head(slices):
    slab = series(
        slices=slices, SeriesInstanceUID="1.1", SeriesNumber=9, PatientName="SMALL^Test^A"
    )
    chosen = routed(slab + series())
    assert (len(chosen.sources[0].planes), chosen.incomplete) == (24, False)


@pytest.mark.parametrize(
    "other",
    [
        {"PatientID": "SOMEONE ELSE"},
        {"PatientBirthDate": "19510203"},
        {"PatientName": "Other^Name", "PatientBirthDate": ""},
    ],
)
def test_two_patients_in_one_study_are_not_mixed(other):
    datasets = series()
    datasets[3].update(other)
    declined = routed(datasets)
    assert (declined.sources, len(declined.instances)) == ((), 1)
    assert "more than one patient" in declined.reason


def with_companions(**changes):
    voxels, affine = np.zeros((24, 7, 9)), np.diag([5.0, 1, 1, 1])[[2, 1, 0, 3]]
    return [
        image
        for name in ("flair", "t1", "t1c", "t2")
        for image in mr_series(voxels, affine, "FOUR", name, **changes.get(name, {}))
    ]


@pytest.mark.parametrize(
    ("acquisition", "agent", "kind"),
    [
        ((500, 12, None, None), None, "t1"),
        ((2300, 3, 900, "MPRAGE"), "Dotarem", "t1c"),
        ((2000, 9, 860, "Ax T1 FLAIR +C"), None, "t1c"),
        ((7, 3, None, "AX T1 PRE"), "Gadavist", "t1"),
        ((600, 10, None, "T1 non-contrast"), "NONE", "t1"),
        ((None, None, None, "t1ce"), None, "t1c"),
        ((None, None, None, "T1 with contrast"), None, "t1c"),
        ((500, 12, None, "AX T1 PRE GAD"), None, "t1"),
        ((500, 12, None, "AX T1 C-"), None, "t1"),
        ((500, 12, None, "t1_se ohne KM"), None, "t1"),
        ((500, 12, None, "T1 sans gado"), None, "t1"),
        ((500, 12, None, "T1 w/o gad"), None, "t1"),
        ((500, 12, None, "T1 POST OP"), None, "t1"),
        ((500, 12, None, "T1 POSTERIOR FOSSA"), None, "t1"),
        ((500, 12, None, "T1 precontrast"), None, "t1"),
        ((500, 12, None, "T1 cor"), None, "t1"),
        ((500, 12, None, "t1_mpr_KM"), None, "t1c"),
        ((500, 12, None, "T1 POST"), None, "t1c"),
        ((500, 12, None, "T1 C+"), None, "t1c"),
        ((500, 12, None, "T1 Gd preop"), None, "t1c"),
        ((500, 12, None, "T1c"), None, "t1c"),
        ((4500, 100, None, None), "Dotarem", "t2"),
        ((None, None, None, "T2w"), None, "t2"),
        ((650, 20, None, "Ax T2* GRE"), None, None),
        ((28, 20, None, "SWI"), None, None),
        ((3000, 15, None, "PD"), None, None),
        ((4400, 64, 140, "STIR"), None, None),
        ((9000, 120, 2500, "T2 FLAIR"), None, None),
    ],
    ids=str,
)
def test_the_other_sequences_are_told_apart(acquisition, agent, kind):
    assert companion_kind(timed(*acquisition, ContrastBolusAgent=agent)[0]) == kind


def test_a_gradient_echo_is_a_t1_only_with_a_short_echo():
    kinds = [
        companion_kind(timed(600, te, None, "GRE", ScanningSequence="GR")[0]) for te in (4, 20)
    ]
    assert kinds == ["t1", None]


def test_companions_come_all_or_else_only_the_t1_with_contrast():
    (source,) = routed(with_companions()).sources
    assert {name: one.title for name, one in source.companions.items()} == {
        "t1": "T1 series 4",
        "t1c": "T1 with contrast series 6",
        "t2": "T2 series 5",
    }
    assert list(routed(with_companions()[:-24]).sources[0].companions) == ["t1c"]
    assert not routed(with_companions(t1c={"PatientID": "OTHER"})).sources[0].companions


def test_a_gap_in_a_companion_is_waited_for_and_then_named():
    study = with_companions()
    del study[-5]
    chosen = routed(study)
    assert chosen.incomplete and "t2" not in chosen.sources[0].companions
    assert "T2 series 5 cannot be used: it has a gap" in chosen.notes[0]
