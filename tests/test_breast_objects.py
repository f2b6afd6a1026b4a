"""Breast studies around a stand-in for the worker, so that the right answer is known."""

import copy
import re
import subprocess
from dataclasses import replace
from io import BytesIO

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from scipy import ndimage

from pillion.analyzer.inputs import load
from pillion.analyzer.role import MAX_ATTEMPTS, Analyzer
from pillion.analyzer.worker_client import Declined, Segmentation, WorkerError
from pillion.config import Settings
from pillion.dicom.instances import encode
from pillion.dicom.planes import Plane
from pillion.dicom.sources import Source
from pillion.state.images import Arrival
from pillion.state.ledger import Ledger
from pillion.state.queue import LocalQueue
from pillion.state.states import ANALYZE
from pillion.state.store import FolderStore
from pillion_protos.worker_pb2 import Lesion
from tests.support.breasts import code, mammogram, on_a_screen, region, tomosynthesis, ultrasound
from tests.support.studies import (
    content,
    dice,
    instances,
    item,
    objects_of,
    of_kind,
    pipeline_on,
    routed,
    routes,
    seg_labels,
    seg_mask,
    small_series,
    values,
)


class MarksWhatIsBright:
    """A corner pixel of 1 makes it unsure, and of 2 makes it decline."""

    def analyze(self, request):
        voxels = request.image.voxels
        signal = round(float(voxels[0, 0, 0]) / 16)
        if signal == 2:
            return Declined("given@0", "it is no breast")
        labels, count = ndimage.label(voxels > 3 * np.median(voxels))
        doubt = "unsure" if signal == 1 else None
        return Segmentation(
            "given@0", labels.astype(np.uint8), [Lesion(score=0.9)] * count, 0.9, doubt
        )


def run(datasets, **settings):
    return pipeline_on(MarksWhatIsBright()).analyze(routed(datasets, **settings), "test")


def pixels(*boxes, shape=(601, 403), gray=60, corner=None):
    drawn = np.full(shape, gray)
    drawn[0, 0] = corner or gray
    for box in boxes:
        drawn[box] = 250
    return drawn


WIDE, SMALL = np.s_[100:110, 50:150], np.s_[400:440, 300:310]


def four_views():
    return [
        mammogram(pixels(WIDE, SMALL), side="L", view="CC", InstanceNumber=1),
        mammogram(pixels(gray=61), side="R", view="CC", InstanceNumber=2),
        mammogram(pixels(gray=62), side="L", view="MLO", InstanceNumber=3),
        mammogram(pixels(SMALL), side="R", view="MLO", InstanceNumber=4),
    ]


def slices():
    volume = np.full((12, 1301, 703), 900, np.uint16)
    volume[4:7, 200:260, 100:140] = 4000
    return tomosynthesis(volume, 0.2)


def screen():
    shown, _ = on_a_screen(pixels(WIDE, shape=(200, 300)))
    return ultrasound(shown, regions=[region(80, 120, 200, 300)], Laterality="R")


def test_every_view_is_read_and_named():
    study = four_views()
    output = run(study)
    document = output.document
    assert [(one["side"], one["view"], one["long_axis_mm"]) for one in document["findings"]] == [
        ("left", "CC", 30),
        ("left", "CC", 12),
        ("right", "MLO", 12),
    ]
    assert "Possible mass 3: right breast, MLO, 12 x 3 mm." in document["report"]
    assert "Calcifications are not looked for" in document["report"]
    assert "left MLO (image 3 of series 1)" in document["report"]
    assert not re.search("cancer|tumor|normal|healthy", document["summary"], re.I)
    first, second = of_kind(output, "seg")
    assert first.SeriesInstanceUID != second.SeriesInstanceUID
    assert np.bincount(seg_labels(first, study[:1]).ravel())[1:].tolist() == [1000, 400]
    np.testing.assert_array_equal(seg_mask(second, study[3:])[0], pixels(SMALL) > 200)
    assert second.SegmentSequence[0].SegmentLabel == "Possible mass 3"
    (report,) = of_kind(output, "report")
    sources = [
        one.ContentSequence[0].ContentSequence[0].ReferencedSOPSequence[0].ReferencedSOPInstanceUID
        for one in content(report, "Long axis")
    ]
    assert sources == [study[n].SOPInstanceUID for n in (0, 0, 3)]
    assert (
        len({one.SOPInstanceUID for _, one in objects_of(output)}) == len(objects_of(output)) == 6
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "study",
    [
        four_views,
        lambda: [mammogram(pixels(WIDE), side=None, view=None, spacing=None)],
        lambda: [slices()],
        lambda: [screen()],
    ],
    ids=["mammograms", "anonymized", "tomosynthesis", "ultrasound"],
)
def test_dciodvfy_finds_no_error(study, tmp_path):
    output = run(study(), tomosynthesis=True)
    assert output.result.outcome == "findings"
    for kind, dataset in objects_of(output):
        dataset.save_as(tmp_path / kind)
        verdict = subprocess.run(["dciodvfy", tmp_path / kind], capture_output=True, text=True)
        assert re.findall("^Error.*", verdict.stderr, re.M) == [], kind


@pytest.mark.parametrize("spacing", [None, 1.0, 0.001])
def test_without_a_believable_spacing_there_are_no_millimetres(spacing):
    output = run([mammogram(pixels(WIDE), spacing=spacing)])
    document = output.document
    assert document["findings"][0]["long_axis_mm"] is None
    assert not re.search(r"\d mm", document["report"] + document["summary"])
    (axis,) = content(of_kind(output, "report")[0], "Long axis")
    assert axis.MeasuredValueSequence[0].MeasurementUnitsCodeSequence[0].CodeValue == "{pixels}"


def test_sizes_are_those_in_the_breast_and_not_on_the_detector():
    magnified = mammogram(pixels(WIDE), EstimatedRadiographicMagnificationFactor=1.2)
    assert run([magnified]).result.findings[0].size_mm == 25
    magnified.PixelSpacing = [0.27, 0.27]
    assert run([magnified]).result.findings[0].size_mm == 27


def test_a_side_that_the_header_does_not_give_is_not_guessed():
    document = run([mammogram(pixels(WIDE), side=None)]).document
    assert document["findings"][0]["side"] is None
    assert not re.search("(left|right) breast", document["report"] + document["summary"])


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ({"PresentationIntentType": "FOR PROCESSING"}, "raw"),
        ({"EstimatedRadiographicMagnificationFactor": 1.8}, "magnification"),
        ({"ViewPosition": "SPECIMEN"}, "specimen"),
        ({"ViewCodeSequence": [item(ViewModifierCodeSequence=[code("399055006", "")])]}, "spot"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "TOMO_PROJ"]}, "projection"),
        ({"ImageType": ["DERIVED", "PRIMARY", "TOMOSYNTHESIS", "NONE"]}, "single slice"),
        ({"PatientAge": "016Y"}, "adults"),
    ],
    ids=str,
)
def test_other_mammograms_are_declined(attributes, reason):
    output = run([mammogram(pixels(WIDE), **attributes)])
    assert (output.result.analysis, output.result.outcome) == ("mammography", "declined")
    assert reason in output.result.reason
    assert list(dict(objects_of(output))) == ["report"]


def test_a_view_that_was_left_out_is_named():
    study = four_views()[1:3]
    study += [mammogram(pixels(WIDE, corner=2), side="R", view="MLO", InstanceNumber=7)]
    document = run(study).document
    assert document["outcome"] == "nothing-found"
    assert "Left out: right MLO (image 7 of series 1) cannot be used" in document["report"]
    assert "could not use all of your pictures" in document["summary"]


def test_one_doubtful_view_forbids_nothing_found_but_hides_no_finding():
    doubtful = mammogram(pixels(WIDE, corner=1), side="R", view="MLO")
    assert run([*four_views()[1:3], doubtful]).result.outcome == "unreliable"
    result = run([four_views()[0], doubtful]).result
    assert [one.side for one in result.findings] == ["left", "left"]
    assert "withheld" in result.notes[0]


def test_raw_twins_and_copies_add_nothing():
    (original,) = study = [mammogram(pixels(WIDE))]
    study += [copy.deepcopy(original), copy.deepcopy(original)]
    study[1].SOPInstanceUID, study[2].SOPInstanceUID = "1.2.1", "1.2.2"
    study[2].PresentationIntentType = "FOR PROCESSING"
    result = run(study).result
    assert (len(result.findings), result.notes) == (1, ())


def test_a_corrected_side_or_another_threshold_is_another_result():
    study = [mammogram(pixels(WIDE))]
    digests = {run(study).inputs, run(study, mammography_min_score=0.2).inputs}
    study[0].ImageLaterality = "R"
    assert len(digests | {run(study).inputs}) == 3


@pytest.mark.parametrize("form", ["MONOCHROME1", "table"])
def test_the_stored_tones_are_undone(form):
    image = mammogram(255 - pixels(WIDE))
    if form == "table":
        table = np.arange(4095, -1, -1, dtype="<u2")
        image.VOILUTSequence = [item(LUTDescriptor=[4096, 0, 12])]
        image.VOILUTSequence[0].add_new("LUTData", "OW", table.tobytes())
    else:
        image.PhotometricInterpretation, image.PresentationLUTShape = form, "INVERSE"
    (voxels,) = routed([image]).sources[0].decode()
    np.testing.assert_array_equal(voxels > voxels.min(), pixels(WIDE) > 200)


def test_tomosynthesis_is_off_until_enabled_and_then_lands_on_its_frames():
    study = [slices()]
    assert "not enabled" in run(study).result.reason
    output = run(study, tomosynthesis=True)
    (finding,) = output.result.findings
    assert (finding.side, finding.view, finding.extent.volume_ml) == (
        "right",
        "CC tomosynthesis",
        0.3,
    )
    (seg,) = of_kind(output, "seg")
    assert seg.NumberOfFrames == 3
    assert dice(seg_mask(seg, study), study[0].pixel_array > 2000) > 0.995


def test_an_ultrasound_region_gives_the_scale_and_the_place():
    study = [screen()]
    output = run(study)
    (report,) = of_kind(output, "report")
    assert (output.result.analysis, values(report, "Long axis")) == ("breast-ultrasound", [20])
    assert sorted(content(report, "Long axis")[0].ContentSequence[0].GraphicData[::2]) == [170, 270]
    assert ndimage.find_objects(seg_labels(of_kind(output, "seg")[0], study)[0]) == [
        np.s_[180:190, 170:270]
    ]


def test_a_region_from_before_a_resize_gives_no_scale():
    image = ultrasound(pixels(WIDE), regions=[region(0, 0, 1202, 806)])
    assert run([image]).result.findings[0].size_mm is None


@pytest.mark.parametrize(
    ("attributes", "analysis", "reason"),
    [
        ({"BodyPartExamined": "THYROID", "StudyDescription": "US breast"}, None, "not known"),
        ({"BodyPartExamined": None}, None, "not known to show a breast"),
        (
            {"regions": [region(0, 0, 601, 403), region(9, 9, 99, 99, kind=2)]},
            "breast-ultrasound",
            "Doppler",
        ),
    ],
    ids=["thyroid", "unknown", "doppler"],
)
def test_other_ultrasound_is_declined(attributes, analysis, reason):
    result = run([ultrasound(pixels(WIDE), **attributes)]).result
    assert (result.analysis, result.outcome) == (analysis, "declined")
    assert reason in result.reason


def test_a_screen_without_regions_reaches_the_worker_without_its_banner_but_with_its_shadows():
    field = pixels(shape=(200, 300))
    field[30:, 120:180] = 0
    (loaded,) = load(routed([ultrasound(on_a_screen(field)[0])])).loaded
    np.testing.assert_allclose(loaded.image.voxels[0], field, atol=0.01)
    field[30:, :60] = 0
    assert load(routed([ultrasound(field)])).loaded[0].image.voxels.shape == (1, 200, 300)


@pytest.mark.parametrize(("stated", "flag"), [("NO", "NO"), ("YES", "YES"), (None, "YES")])
def test_a_key_image_is_not_called_free_of_names_unless_its_source_was(stated, flag):
    output = run([mammogram(pixels(WIDE), BurnedInAnnotation=stated)])
    assert of_kind(output, "key-image")[0].BurnedInAnnotation == flag


def test_contradicting_sides_give_none():
    twins = [mammogram(pixels(WIDE), side=side) for side in "LR"]
    for study in (twins, [mammogram(pixels(WIDE), Laterality="R")]):
        assert [one.side for one in run(study).result.findings] == [None]


def test_images_that_are_left_out_make_no_revision():
    page = mammogram(pixels(corner=1), side=None, view=None)
    page.SOPClassUID = uid.SecondaryCaptureImageStorage
    assert run([*four_views(), slices(), page]).inputs == run(four_views()).inputs


def test_a_tomosynthesis_whose_slices_differ_in_scale_is_not_read_in_part():
    volume = slices()
    for number, groups in enumerate(volume.PerFrameFunctionalGroupsSequence):
        groups.PixelMeasuresSequence = [item(PixelSpacing=[0.2 - 0.0005 * number] * 2)]
    assert "not all on one grid" in run([volume], tomosynthesis=True).result.reason


def test_in_the_service_each_analysis_is_revised_and_fails_on_its_own(tmp_path):
    class Worker(MarksWhatIsBright):
        broken = True

        def analyze(self, request):
            if self.broken and request.analysis == "breast-ultrasound":
                raise WorkerError("broken")
            return super().analyze(request)

    ledger, store, worker = Ledger(tmp_path / "ledger"), FolderStore(tmp_path / "store"), Worker()
    analyzer = Analyzer(ledger, store, LocalQueue(), pipeline_on(worker), Settings(quiet_seconds=0))

    def receive(images):
        for image in images:
            key = store.put("study", encode(image))
            ledger.images.add(
                Arrival("study", image.StudyInstanceUID, image.SOPInstanceUID, key), 0
            )
        return ledger.jobs.claim(ANALYZE, "study")

    def outcomes():
        return [(one.analysis[0], one.document["outcome"]) for one in ledger.results.of("study")]

    job = receive([screen(), *four_views()[:3]])
    with pytest.raises(WorkerError):
        analyzer(job)
    analyzer(replace(job, attempt=MAX_ATTEMPTS))
    assert outcomes() == [("m", "findings"), ("b", "failed")]
    worker.broken = False
    analyzer(receive([screen()]))
    analyzer(receive(four_views()[3:]))
    assert outcomes()[2:] == [("b", "findings"), ("m", "findings")]
    first, *_, last = (
        pydicom.dcmread(BytesIO(store.get(one.key)))
        for result in ledger.results.of("study")
        for one in result.objects
        if one.kind == "report"
    )
    assert last.SeriesDescription == "Pillion mammography report (revision 2)"
    assert first.SOPInstanceUID in str(last.PredecessorDocumentsSequence[0])


def test_a_cine_loop_is_declined():
    loop = ultrasound(np.zeros((3, 40, 50)), SOPClassUID=uid.UltrasoundMultiFrameImageStorage)
    assert "cine" in run([loop]).result.reason


def test_each_kind_of_image_in_a_study_gets_its_analysis():
    study = [screen(), *four_views(), *small_series("BREAST")]
    assert [one.analysis for one in routes(study)] == ["brain", "mammography", "breast-ultrasound"]


@given(
    st.integers(1, 5), st.integers(0, 9), st.integers(0, 9), st.integers(1, 5), st.integers(2, 5)
)
def test_reduced_labels_go_back_where_they_came_from(factor, top, left, row, size):
    drawn = np.zeros((83, 71))
    box = np.s_[top + row * factor : top + (row + size) * factor, left + factor : left + 4 * factor]
    drawn[box] = 255
    (instance,) = instances([ultrasound(drawn)])
    source = Source("", [Plane(instance, 0)], region=np.s_[top:80, left:70], factor=factor)
    labels = (source.decode()[0] > 127).astype(np.uint8)
    assert ndimage.find_objects(source.enlarge(labels)) == [box]
    centre = source.to_plane(ndimage.center_of_mass(labels))
    assert centre == pytest.approx(ndimage.center_of_mass(drawn))
