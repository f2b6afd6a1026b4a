"""Outlines as people save them, written by other programs than Pillion."""

import json
import subprocess
import tempfile
from pathlib import Path

import highdicom as hd
import nibabel
import numpy as np
import pydicom
from pydicom.sr.codedict import codes

from tests.support.processes import PILLION
from tests.support.studies import write

# OHIF 3.13.2 saved these after opening Pillion's SEG of the synthetic head.
SAVED_BY_OHIF = Path(__file__).parents[1] / "ohif-3.13"
TISSUE = {"CodeValue": "85756007", "CodingSchemeDesignator": "SCT", "CodeMeaning": "Tissue"}


def by_dcmqi(series, mask, affine, *flags):
    """The converter that 3D Slicer exports with. `mask` may have a grid of its own."""
    segment = {
        "labelID": 1,
        "SegmentLabel": "Segment_1",
        "SegmentAlgorithmType": "MANUAL",
        "SegmentedPropertyCategoryCodeSequence": TISSUE,
        "SegmentedPropertyTypeCodeSequence": TISSUE,
    }
    described = {"SeriesNumber": "300", "InstanceNumber": "1", "segmentAttributes": [[segment]]}
    with tempfile.TemporaryDirectory() as name:
        folder, to_ras = Path(name), np.diag([-1, -1, 1, 1]) @ affine[:, [2, 1, 0, 3]]
        nibabel.save(nibabel.Nifti1Image(mask.T.astype(np.int16), to_ras), folder / "mask.nii")
        (folder / "seg.json").write_text(json.dumps(described))
        command = [PILLION.with_name("itkimage2segimage"), "--inputImageList", "mask.nii"]
        command += ["--inputDICOMDirectory", write(series, folder / "series"), *flags]
        command += ["--inputMetadata", "seg.json", "--outputDICOM", "seg.dcm"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return pydicom.dcmread(folder / "seg.dcm")


def by_highdicom(images, pixels, labels=("Segment 1",), kind="BINARY", by="MANUAL", **options):
    tool = hd.AlgorithmIdentificationSequence("Other", codes.DCM.ArtificialIntelligence, "1")
    tissue = codes.SCT.Tissue
    for image in images:
        for keyword in ("PatientBirthDate", "AccessionNumber", "StudyID", "StudyTime"):
            image.setdefault(keyword, "")
    usual = {"series_instance_uid": hd.UID(), "sop_instance_uid": hd.UID()}
    return hd.seg.Segmentation(
        images,
        pixels,
        kind,
        [
            hd.seg.SegmentDescription(n, label, tissue, tissue, by, tool)
            for n, label in enumerate(labels, 1)
        ],
        series_number=300,
        instance_number=1,
        manufacturer="Viewer",
        manufacturer_model_name="Viewer",
        software_versions="1",
        device_serial_number="1",
        **usual | options,
    )
