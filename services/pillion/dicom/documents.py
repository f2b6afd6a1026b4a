"""The key image and the patient's summary, as DICOM objects."""

import highdicom as hd
import numpy as np
from PIL.Image import Image
from pydicom import Dataset
from pydicom.uid import EncapsulatedPDFStorage

from pillion.dicom.attributes import text
from pillion.dicom.identity import printed_names, read_date
from pillion.dicom.provenance import Provenance, Written
from pillion.reports.knowledge import knowledge_of
from pillion.reports.picture import Picture
from pillion.reports.summary import Summary
from pillion.reports.summary_pdf import Addressee, render_summary


def build_key_image(
    provenance: Provenance,
    number: int,
    source: Dataset,
    picture: Image,
    orientation: tuple[str, str] | None,
) -> Written:
    image = hd.sc.SCImage(
        pixel_array=np.asarray(picture),
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=orientation or ("L", "F"),
        study_instance_uid=provenance.identity.StudyInstanceUID,
        **provenance.arguments("key-image", "key image", number),
    )
    if not orientation:  # highdicom insists on one, but the standard lets it be unknown
        image.PatientOrientation, image.Laterality = [], ""
    image.ImageType = ["DERIVED", "SECONDARY"]
    image.BodyPartExamined = knowledge_of(provenance.result).body_part
    # The attribute asks about identity. We add none, but films and screens often carry it.
    clean = text(source, "BurnedInAnnotation") or ("NO" if text(source, "Modality") == "MR" else "")
    image.BurnedInAnnotation = "NO" if clean == "NO" else "YES"
    return provenance.sign(image)


def build_summary(provenance: Provenance, summary: Summary, picture: Picture) -> Written:
    patient, reviewed = provenance.identity, provenance.result.review
    day = read_date(patient, "StudyDate")
    addressee = Addressee(printed_names(patient), text(patient, "PatientID"), day)
    pdf = render_summary(summary, picture, addressee, provenance.revision)
    document = hd.SOPClass(
        study_instance_uid=provenance.identity.StudyInstanceUID,
        sop_class_uid=EncapsulatedPDFStorage,
        modality="DOC",
        **provenance.arguments("summary", "reviewed summary" if reviewed else "patient summary"),
    )
    document.ConversionType = "WSD"
    document.AcquisitionDateTime = ""
    document.BurnedInAnnotation = "YES"
    document.DocumentTitle = summary.page.title
    document.ConceptNameCodeSequence = []
    document.VerificationFlag = "VERIFIED" if reviewed else "UNVERIFIED"
    document.MIMETypeOfEncapsulatedDocument = "application/pdf"
    document.EncapsulatedDocument = pdf + b"\0" * (len(pdf) % 2)
    document.EncapsulatedDocumentLength = len(pdf)
    return provenance.sign(document)


def summary_pdf(document: Dataset) -> bytes:
    return bytes(document.EncapsulatedDocument[: document.EncapsulatedDocumentLength])
