"""What goes to the PACS, judged by readers that are not ours."""

import json
import re
import subprocess
from io import BytesIO

import nibabel
import numpy as np
import pytest
from pydicom.pixels import pack_bits
from pypdf import PdfReader

from pillion.analyzer.worker_client import Segmentation
from pillion.demo.series import flair_series
from pillion.dicom.documents import summary_pdf
from pillion.dicom.instances import encode
from pillion.dicom.read_back import WrongSegmentationError
from pillion.reports.text import report_sections
from pillion_protos.worker_pb2 import Lesion
from tests.support.outputs import pixelmed_complaints
from tests.support.processes import PILLION
from tests.support.studies import (
    content,
    enhanced,
    head,
    objects_of,
    pipeline_on,
    routed,
    seg_mask,
    values,
)

SHAPE = (25, 37, 23)  # odd, so that frames do not start on a byte
OBLIQUE = np.array([[0, 0, 1.5, -9], [3.2, 1.2, 0, 30], [-2.4, 1.6, 0, 4], [0, 0, 0, 1]])


class GivenOutline:
    """In the worker's place, so that the right answer is known to the voxel."""

    def __init__(self, lesions, reliable=True):
        self.lesions, self.reliable = lesions, reliable

    def analyze(self, request):
        image = request.image.voxels
        labels = np.where(image <= self.lesions, image, 0).astype(np.uint8)
        lesions = [Lesion(score=0.9, left_share=n % 2) for n in range(1, self.lesions + 1)]
        return Segmentation("given@0", labels, lesions, 0.9, None if self.reliable else "unsure")


def marked_volume():
    voxels = np.full(SHAPE, 100)
    voxels[3:9, 2:22, 4:12] = 1
    for number in range(2, 9):
        voxels[2 * number + 7, 28:33, 15:19] = number
    return voxels


def run(series, lesions=2, reliable=True):
    worker = GivenOutline(lesions, reliable)
    output = pipeline_on(worker).analyze(routed(series), "test")
    objects = dict(objects_of(output))
    return output.result, objects


def marked_series(**attributes):
    return flair_series(marked_volume(), OBLIQUE, "MARKED", **attributes)


def anonymized():
    series = marked_series(
        FrameOfReferenceUID="",
        PatientSex="U",
        StudyDate="***",
        StudyTime="10:15:00",
        PatientIdentityRemoved="YES",
        DeidentificationMethod=["A" * 40, "B" * 40],
    )
    for image in series:
        for keyword in (
            "PatientName",
            "PatientID",
            "PatientBirthDate",
            "AccessionNumber",
            "StudyID",
        ):
            del image[keyword]
        del image.SliceThickness, image.SeriesDescription, image.SeriesNumber
    return series


def page_text(document):
    (page,) = PdfReader(BytesIO(summary_pdf(document))).pages
    assert page.images
    return " ".join(page.extract_text().split())


EVERYTHING = ["seg", "report", "key-image", "summary"]
OUTPUTS = {
    "findings": (lambda: run(marked_series()), EVERYTHING),
    "enhanced": (lambda: run([enhanced(marked_series())]), EVERYTHING),
    "anonymized": (lambda: run(anonymized()), EVERYTHING),
    "nothing-found": (lambda: run(marked_series(), lesions=0), ["report", "summary"]),
    "unreliable": (lambda: run(marked_series(), reliable=False), ["report"]),
    "declined": (lambda: run(marked_series()[:4]), ["report"]),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", OUTPUTS)
def test_each_outcome_sends_its_objects_and_dciodvfy_finds_no_error(name, tmp_path):
    make, kinds = OUTPUTS[name]
    _, objects = make()
    assert list(objects) == kinds
    for kind, dataset in objects.items():
        dataset.save_as(tmp_path / kind)
        verdict = subprocess.run(["dciodvfy", tmp_path / kind], capture_output=True, text=True)
        assert (verdict.returncode, re.findall("^Error.*", verdict.stderr, re.M)) == (0, [])
        notice = dataset.ContributingEquipmentSequence[0].ContributionDescription
        assert re.search("Made by software.*Not reviewed.*not a certified medical device", notice)
    assert len({dataset.SeriesInstanceUID for dataset in objects.values()}) == len(kinds)


@pytest.mark.parametrize("multiframe", [False, True])
def test_the_seg_is_on_the_source_grid_with_every_frame(multiframe):
    series = [enhanced(marked_series())] if multiframe else marked_series()
    seg = run(series)[1]["seg"]
    assert (seg.SegmentationType, seg.NumberOfFrames) == ("BINARY", SHAPE[0])
    np.testing.assert_array_equal(seg_mask(seg, series), marked_volume() <= 2)
    (segment,) = seg.SegmentSequence
    assert segment.AnatomicRegionSequence[0].CodeMeaning == "Brain"
    assert segment.SegmentedPropertyTypeCodeSequence[0].CodeMeaning == "Lesion"
    assert len(segment.RecommendedDisplayCIELabValue) == 3
    listed = seg.ReferencedSeriesSequence[0].ReferencedInstanceSequence
    assert {one.ReferencedSOPInstanceUID for one in listed} == {
        one.SOPInstanceUID for one in series
    }


@pytest.mark.slow
@pytest.mark.parametrize("source", ["oblique", "model"])
def test_dcmqi_reads_the_same_voxels_at_the_same_places(source, head_output, tmp_path):
    if source == "model":
        seg, affine = dict(objects_of(head_output))["seg"], head().affine
        mask = seg_mask(seg, head().series())
    else:
        seg, affine, mask = run(marked_series())[1]["seg"], OBLIQUE, marked_volume() <= 2
    seg.save_as(tmp_path / "seg.dcm", enforce_file_format=True)
    reader = PILLION.with_name("segimage2itkimage")
    arguments = ["--inputDICOM", tmp_path / "seg.dcm", "--outputDirectory", tmp_path, "-t", "nii"]
    subprocess.run([reader, *arguments], check=True, capture_output=True)

    image = nibabel.load(next(tmp_path.glob("*.nii.gz")))
    to_source = np.linalg.inv(affine) @ np.diag([-1, -1, 1, 1]) @ image.affine
    indices = nibabel.affines.apply_affine(to_source, np.argwhere(image.get_fdata()))
    np.testing.assert_allclose(indices, indices.round(), atol=0.01)
    assert sorted(indices.round().tolist()) == np.argwhere(mask).tolist()


def test_the_report_measures_each_lesion_on_its_own_image():
    series = marked_series()
    report = run(series)[1]["report"]
    assert report.ContentTemplateSequence[0].TemplateIdentifier == "1500"
    assert values(report, "Volume") == [11.5, 0.2]
    assert values(report, "Long axis") == [41, 11]
    sides = [one.ConceptCodeSequence[0].CodeMeaning for one in content(report, "Laterality")]
    assert sides == ["Left", "Right"]
    line = content(report, "Long axis")[1].ContentSequence[0]
    assert (
        line.ContentSequence[0].ReferencedSOPSequence[0].ReferencedSOPInstanceUID
        == series[11].SOPInstanceUID
    )
    assert sorted(line.GraphicData[1::2]) == [28, 33]  # the lesion's first and last edge
    assert "1: left side, 11.5 ml, 41 x" in content(report, "Finding")[-1].TextValue


@pytest.mark.parametrize("lesions", [1, 2, 8])
def test_the_summary_is_one_page_with_no_size_that_the_report_lacks(lesions):
    _, objects = run(marked_series(), lesions)
    text = page_text(objects["summary"])
    sizes = [float(size) for size in re.findall(r"(\d+) mm", text)]
    assert sizes == values(objects["report"], "Long axis")[:3]
    assert "Harmless areas get marked too" in text
    assert "not a certified medical device" in text
    assert not re.search("tumor|cancer|glioma", text, re.I)


def test_nothing_found_is_never_called_normal():
    result, objects = run(marked_series(), lesions=0)
    words = json.dumps(dict(report_sections(result))) + page_text(objects["summary"])
    assert "does not rule out" in words
    assert not re.search(r"\b(normal|healthy)", words, re.I)


@pytest.mark.parametrize(
    "correction",
    [{"PatientBirthDate": "19710101"}, {"AccessionNumber": "7"}, {"IssuerOfPatientID": "B"}],
)
def test_a_corrected_patient_gets_new_uids(correction):
    reports = [run(marked_series(**one), lesions=0)[1]["report"] for one in ({}, correction)]
    assert reports[0].SOPInstanceUID != reports[1].SOPInstanceUID


def test_an_unreliable_result_gives_no_measurement():
    result, objects = run(marked_series(), reliable=False)
    assert (result.outcome, result.findings) == ("unreliable", ())
    assert content(objects["report"], "Impression")[0].TextValue.startswith("Unreliable")
    assert not content(objects["report"], "Measurement Group")


@pytest.mark.parametrize(
    ("character_set", "name", "printed"),
    [
        ("ISO_IR 100", "Müller^Jörg", "Jörg Müller"),
        ("ISO_IR 144", "Иванова^Анна", "Анна Иванова"),
        ("ISO_IR 192", "<b>&amp;^<br/>", "<br/> <b>&amp;"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎", "Tarou Yamada"),
        ("GB18030", "王^小东", "王 小东"),
    ],
)
def test_names_survive_and_stay_text(character_set, name, printed):
    _, objects = run(marked_series(SpecificCharacterSet=character_set, PatientName=name))
    assert [dataset.PatientName for dataset in objects.values()] == [name] * 4
    assert printed in page_text(objects["summary"])


@pytest.mark.slow
def test_pixelmed_finds_no_error_in_a_report(tmp_path):
    assert not pixelmed_complaints(run(marked_series())[1]["report"], tmp_path)
    # A report without measurements has a title outside the template, which is only warned of.
    complaints = pixelmed_complaints(run(marked_series(), lesions=0)[1]["report"], tmp_path)
    assert all(line.startswith("Warning") for line in complaints)


@pytest.mark.parametrize("fault", ["flipped", "shifted", "emptied", "moved"])
def test_a_seg_that_does_not_read_back_as_its_mask_never_leaves(fault, monkeypatch):
    def spoil(dataset):
        if dataset.Modality == "SEG":
            frames = dataset.PerFrameFunctionalGroupsSequence
            pixels = dataset.pixel_array
            changed = {"flipped": pixels[:, :, ::-1], "shifted": np.roll(pixels, 1, 0)}
            dataset.PixelData = pack_bits(changed.get(fault, pixels * (fault != "emptied")))
            for groups in frames if fault == "moved" else ():
                groups.PlanePositionSequence[0].ImagePositionPatient[0] = "0"
        return encode(dataset)

    monkeypatch.setattr("pillion.dicom.provenance.encode", spoil)
    with pytest.raises(WrongSegmentationError):
        run(marked_series())
