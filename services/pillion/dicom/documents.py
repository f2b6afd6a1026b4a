"""The key image and the patient's summary, as DICOM objects."""

import highdicom as hd
import numpy as np
from PIL.Image import Image
from pydicom import Dataset
from pydicom.uid import EncapsulatedPDFStorage

from pillion.dicom.provenance import Provenance
from pillion.reports.knowledge import knowledge_of


def build_key_image(
    provenance: Provenance, picture: Image, orientation: tuple[str, str]
) -> Dataset:
    image = hd.sc.SCImage(
        pixel_array=np.asarray(picture),
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=orientation,
        study_instance_uid=provenance.identity.StudyInstanceUID,
        **provenance.arguments("key-image", "key image"),
    )
    image.ImageType = ["DERIVED", "SECONDARY"]
    image.BodyPartExamined = knowledge_of(provenance.result).body_part
    image.BurnedInAnnotation = "NO"  # the attribute asks about identity, of which there is none
    return provenance.sign(image)


def build_summary(provenance: Provenance, pdf: bytes) -> Dataset:
    document = hd.SOPClass(
        study_instance_uid=provenance.identity.StudyInstanceUID,
        sop_class_uid=EncapsulatedPDFStorage,
        modality="DOC",
        **provenance.arguments("summary", "patient summary"),
    )
    document.ConversionType = "WSD"
    document.AcquisitionDateTime = ""
    document.BurnedInAnnotation = "YES"
    document.DocumentTitle = knowledge_of(provenance.result).summary.title
    document.ConceptNameCodeSequence = []
    document.VerificationFlag = "UNVERIFIED"
    document.MIMETypeOfEncapsulatedDocument = "application/pdf"
    document.EncapsulatedDocument = pdf + b"\0" * (len(pdf) % 2)
    document.EncapsulatedDocumentLength = len(pdf)
    return provenance.sign(document)


def summary_pdf(document: Dataset) -> bytes:
    return bytes(document.EncapsulatedDocument[: document.EncapsulatedDocumentLength])
