"""Pictures of breasts, drawn or from the image sets, in the objects that machines write."""

import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from scipy import ndimage

from tests.support.studies import item

VIEWS = {"CC": ("399162004", "cranio-caudal"), "MLO": ("399368009", "medio-lateral oblique")}


def code(value, meaning):
    return item(CodeValue=value, CodingSchemeDesignator="SCT", CodeMeaning=meaning)


def picture(pixels, study, name, photometric, bits, **attributes):
    image = Dataset()
    image.file_meta = FileMetaDataset()
    image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    image.set_pixel_data(np.ascontiguousarray(pixels), photometric, bits)
    shared = {
        "SOPInstanceUID": uid.generate_uid(entropy_srcs=[study, name]),
        "StudyInstanceUID": uid.generate_uid(entropy_srcs=[study, "study"]),
        "SeriesInstanceUID": uid.generate_uid(entropy_srcs=[study, attributes["Modality"]]),
        "PatientName": f"{study}^Test",
        "PatientID": study,
        "PatientSex": "F",
        "StudyDate": "20260115",
        "SeriesNumber": 1,
        "InstanceNumber": 1,
        "BodyPartExamined": "BREAST",
    }
    image.update({key: value for key, value in (shared | attributes).items() if value is not None})
    image.file_meta.MediaStorageSOPInstanceUID = image.SOPInstanceUID
    return image


def mammogram(pixels, study="BREAST", side="L", view="CC", spacing=0.3, **attributes):
    """`pixels` run from 0 to 255."""
    own = {
        "SOPClassUID": uid.DigitalMammographyXRayImageStorageForPresentation,
        "Modality": "MG",
        "PresentationIntentType": "FOR PRESENTATION",
        "ImageLaterality": side,
        "ViewCodeSequence": [code(*VIEWS[view])] if view else None,
        "ImagerPixelSpacing": [spacing, spacing] if spacing else None,
    }
    stored = (pixels * 16.0).astype(np.uint16)
    return picture(stored, study, f"{side} {view}", "MONOCHROME2", 12, **own | attributes)


def tomosynthesis(slices, spacing, study="BREAST", step=1.0):
    """`slices` are uint16."""
    anatomy = item(FrameLaterality="R", AnatomicRegionSequence=[code("76752008", "Breast")])
    shared = item(
        PixelMeasuresSequence=[item(PixelSpacing=[spacing, spacing], SliceThickness=step)],
        PlaneOrientationSequence=[item(ImageOrientationPatient=[0, -1, 0, 1, 0, 0])],
        FrameAnatomySequence=[anatomy],
    )
    return picture(
        slices,
        study,
        "slices",
        "MONOCHROME2",
        16,
        SOPClassUID=uid.BreastTomosynthesisImageStorage,
        Modality="MG",
        FrameOfReferenceUID="1.2.3",
        ViewCodeSequence=[code(*VIEWS["CC"])],
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=[
            item(PlanePositionSequence=[item(ImagePositionPatient=[0, 0, step * n])])
            for n in range(len(slices))
        ],
    )


def region(top, left, rows, columns, mm=0.2, kind=1):
    return item(
        RegionSpatialFormat=1,
        RegionDataType=kind,
        RegionLocationMinX0=left,
        RegionLocationMinY0=top,
        RegionLocationMaxX1=left + columns - 1,
        RegionLocationMaxY1=top + rows - 1,
        PhysicalUnitsXDirection=3,
        PhysicalUnitsYDirection=3,
        PhysicalDeltaX=mm / 10,
        PhysicalDeltaY=mm / 10,
    )


def ultrasound(pixels, study="BREAST", regions=None, **attributes):
    own = {
        "SOPClassUID": uid.UltrasoundImageStorage,
        "Modality": "US",
        "SequenceOfUltrasoundRegions": regions,
    }
    photometric = "RGB" if pixels.shape[-1] == 3 else "MONOCHROME2"
    return picture(pixels.astype(np.uint8), study, "echo", photometric, 8, **own | attributes)


def on_a_screen(pixels):
    """In color, with a black frame and a banner. Gives the screen and the picture's place."""
    screen = np.zeros((pixels.shape[0] + 130, pixels.shape[1] + 200, 3))
    place = np.s_[80 : 80 + pixels.shape[0], 120 : 120 + pixels.shape[1]]
    screen[:30], screen[100:300:12, 10:60] = (20, 60, 160), 255
    screen[place] = pixels[..., None]
    return screen, place


def case_picture(case, **attributes):
    pixels = case.images["picture"][0]
    if "benign" in case.name or "malignant" in case.name or "normal" in case.name:
        return ultrasound(pixels, case.name, **attributes)
    spacing = round(float(case.grid.spacing[1]), 4) if case.calibrated else None
    return mammogram(pixels, case.name, spacing=spacing, **attributes)


def enlarged(pixels, shape):
    return ndimage.zoom(
        pixels.astype(np.float32),
        np.divide(shape, pixels.shape),
        order=1,
        grid_mode=True,
        mode="nearest",
    )
