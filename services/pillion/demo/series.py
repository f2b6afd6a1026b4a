"""A volume as the MR series that a scanner would have written."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid


def flair_series(
    voxels: NDArray[Any], affine: NDArray[np.float64], name: str, **attributes: Any
) -> list[Dataset]:
    """`affine` maps (slice, row, column) to LPS millimetres. The UIDs derive from `name`."""
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    directions = affine[:3, :3] / spacing

    def uid(part: object) -> str:
        return generate_uid(entropy_srcs=[name, str(part)])

    shared = {
        "SpecificCharacterSet": "ISO_IR 192",
        "SOPClassUID": MRImageStorage,
        "PatientName": f"{name}^Test",
        "PatientID": name,
        "PatientBirthDate": "19700101",
        "PatientSex": "O",
        "StudyInstanceUID": uid("study"),
        "StudyDate": "20260115",
        "StudyTime": "101500",
        "StudyID": "1",
        "StudyDescription": "MRI head",
        "AccessionNumber": "",
        "ReferringPhysicianName": "",
        "Modality": "MR",
        "Manufacturer": "",
        "SeriesInstanceUID": uid("series"),
        "SeriesNumber": 3,
        "SeriesDescription": "T2 FLAIR",
        "BodyPartExamined": "BRAIN",
        "PatientPosition": "HFS",
        "FrameOfReferenceUID": uid("frame"),
        "PositionReferenceIndicator": "",
        "ImageType": ["ORIGINAL", "PRIMARY", "OTHER"],
        "ScanningSequence": ["SE", "IR"],
        "SequenceVariant": "SK",
        "ScanOptions": "",
        "MRAcquisitionType": "2D",
        "RepetitionTime": 9000,
        "EchoTime": 120,
        "InversionTime": 2500,
        "EchoTrainLength": 16,
        "ImageOrientationPatient": directions[:, :0:-1].T.round(8).ravel().tolist(),
        "PixelSpacing": spacing[1:].round(6).tolist(),
        "SliceThickness": round(spacing[0], 6),
    }
    series = []
    for index, pixels in enumerate(voxels):
        image = Dataset()
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        for keyword, value in (shared | attributes).items():
            setattr(image, keyword, value)
        image.InstanceNumber = index + 1
        image.ImagePositionPatient = (affine @ [index, 0, 0, 1])[:3].round(5).tolist()
        image.set_pixel_data(pixels.astype(np.uint16), "MONOCHROME2", 16)
        image.SOPInstanceUID = uid(f"{image.SeriesInstanceUID} {index}")
        image.file_meta.MediaStorageSOPInstanceUID = image.SOPInstanceUID
        series.append(image)
    return series
