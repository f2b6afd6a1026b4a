"""Studies in the forms that scanners write, and results read back without Pillion's code."""

import copy
from functools import cache
from io import BytesIO
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom import Dataset
from pydicom.uid import EnhancedMRImageStorage, generate_uid

from pillion.analyzer.pipeline import Pipeline
from pillion.analyzer.routing import route
from pillion.config import Settings
from pillion.demo.series import flair_series
from pillion.demo.synthetic_head import synthetic_head
from pillion.dicom.instances import encode, read_instance
from pillion.reports.wording import site_wording
from pillion_inference.cases import read_cases

DATA = Path(__file__).parents[3] / "shared/data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason=f"the image sets are not in {DATA}")
SEQUENCES = {"t1": (4, 500, 12, ""), "t1c": (6, 500, 12, "Gadovist"), "t2": (5, 4500, 100, "")}
head = cache(synthetic_head)


@cache
def val_cases(name):
    return list(read_cases(DATA / name, "val"))


def case_series(case, sequence="flair", **attributes):
    return mr_series(case.images[sequence], case.grid.affine, case.name, sequence, **attributes)


def mr_series(voxels, affine, name, sequence, **attributes):
    """Without a telling description, so that the timing must say what it is."""
    if sequence == "flair":
        return flair_series(voxels, affine, name, **attributes)
    number, tr, te, agent = SEQUENCES[sequence]
    own = {
        "SeriesInstanceUID": generate_uid(entropy_srcs=[name, sequence]),
        "SeriesNumber": number,
        "SeriesDescription": "AX",
        "ScanningSequence": "SE",
        "RepetitionTime": tr,
        "EchoTime": te,
        "InversionTime": None,
        "ContrastBolusAgent": agent,
    }
    return flair_series(voxels, affine, name, **own | attributes)


def routes(datasets, **settings):
    return route(instances(datasets), Settings(**settings))


def pipeline_on(worker, **settings):
    return Pipeline(worker, site_wording(Settings(**settings)))


def routed(datasets, **settings):
    (only,) = routes(datasets, **settings)
    return only


def objects_of(output):
    """Each with its kind, read from the bytes that would be sent."""
    return [(kind, pydicom.dcmread(BytesIO(one.data))) for kind, one in output.written]


def of_kind(output, kind):
    return [dataset for its_kind, dataset in objects_of(output) if its_kind == kind]


def small_series(name="SMALL", slices=24, **attributes):
    """Passes routing; its pixels are no head."""
    affine = np.array([[0, 0, 1.0, -4], [0, 1.5, 0, -9], [5, 0, 0, 20], [0, 0, 0, 1]])
    voxels = np.arange(slices * 7 * 9).reshape(slices, 7, 9)
    return flair_series(voxels, affine, name, **attributes)


def instances(datasets):
    return [read_instance(lambda data=data: data) for data in map(encode, datasets)]


def write(datasets, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for dataset in datasets:
        (folder / f"{dataset.SOPInstanceUID}.dcm").write_bytes(encode(dataset))
    return folder


def reorient(volume, affine, order, flips=()):
    """The same volume, stored with its axes in another order and direction."""
    volume, affine = volume.transpose(order), affine[:, [*order, 3]].copy()
    for axis in flips:
        affine[:, 3] += affine[:, axis] * (volume.shape[axis] - 1)
        affine[:, axis] *= -1
    return np.flip(volume, flips), affine


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def enhanced(series):
    """Classic slices as one Enhanced MR object, with everything in functional groups."""
    merged = copy.deepcopy(series[0])
    merged.SOPClassUID = merged.file_meta.MediaStorageSOPClassUID = EnhancedMRImageStorage
    merged.SOPInstanceUID = generate_uid(entropy_srcs=[merged.SOPInstanceUID])
    merged.NumberOfFrames = len(series)
    merged.PixelData = b"".join(image.PixelData for image in series)

    def move(*keywords):
        return [item(**{keyword: merged.pop(keyword).value for keyword in keywords})]

    merged.SharedFunctionalGroupsSequence = [
        item(
            PixelMeasuresSequence=move("PixelSpacing", "SliceThickness"),
            PlaneOrientationSequence=move("ImageOrientationPatient"),
            MRTimingAndRelatedParametersSequence=move("RepetitionTime"),
            MREchoSequence=[item(EffectiveEchoTime=float(merged.pop("EchoTime").value))],
            MRModifierSequence=[item(InversionTimes=float(merged.pop("InversionTime").value))],
        )
    ]
    merged.PerFrameFunctionalGroupsSequence = [
        item(PlanePositionSequence=[item(ImagePositionPatient=image.ImagePositionPatient)])
        for image in series
    ]
    del merged.ImagePositionPatient, merged.ScanningSequence, merged.SeriesDescription
    return merged


def seg_labels(seg, series):
    """The SEG's segment numbers on the source's frames, placed by its references alone."""
    frames = [
        (image.SOPInstanceUID, number + 1)
        for image in series
        for number in range(image.get("NumberOfFrames", 1))
    ]
    labels = np.zeros((len(frames), seg.Rows, seg.Columns), np.uint8)
    planes = seg.pixel_array.reshape(-1, seg.Rows, seg.Columns)
    for groups, pixels in zip(seg.PerFrameFunctionalGroupsSequence, planes, strict=True):
        source = groups.DerivationImageSequence[0].SourceImageSequence[0]
        key = source.ReferencedSOPInstanceUID, source.get("ReferencedFrameNumber", 1)
        segment = groups.get("SegmentIdentificationSequence") or (
            seg.SharedFunctionalGroupsSequence[0].SegmentIdentificationSequence
        )
        assert not labels[frames.index(key)][pixels > 0].any(), "segments overlap"
        labels[frames.index(key)][pixels > 0] = segment[0].ReferencedSegmentNumber
    return labels


def seg_mask(seg, series):
    return seg_labels(seg, series) > 0


def dice(one, other):
    return 2 * (one & other).sum() / (one.sum() + other.sum())


def by_modality(objects):
    found = {dataset.Modality: dataset for dataset in objects}
    assert len(found) == len(objects), "two objects of one kind"
    return found


def content(report, name):
    """Every content item of an SR with this concept name."""
    found = []
    for child in report.get("ContentSequence", []):
        if child.ConceptNameCodeSequence[0].CodeMeaning.lower() == name.lower():
            found.append(child)
        found += content(child, name)
    return found


def values(report, name):
    return [float(one.MeasuredValueSequence[0].NumericValue) for one in content(report, name)]
