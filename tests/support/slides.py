"""Microscopy, drawn or from the image sets, in the objects that microscopes and scanners write."""

from io import BytesIO
from itertools import product

import numpy as np
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from tests.support.breasts import code, picture
from tests.support.studies import item


def rgb(colors):
    """From (channel, row, column)."""
    return np.moveaxis(np.asarray(colors), 0, 2).astype(np.uint8)


def micrograph(pixels, study="TISSUE", name="field", micrometers=None, **attributes):
    own = {
        "SOPClassUID": uid.VLMicroscopicImageStorage,
        "Modality": "GM",
        "PixelSpacing": micrometers and [micrometers / 1000] * 2,
    }
    return picture(pixels, study, name, "RGB", 8, **own | attributes)


def slide(pixels, micrometers, study="SLIDE", tile=256, form="native", places=None, **attributes):
    """One level. With `places`, it is sparse and has only those tiles, in that order."""
    rows, columns = pixels.shape[:2]
    every = list(product(range(0, rows, tile), range(0, columns, tile)))
    padded = np.pad(pixels, [(0, -rows % tile), (0, -columns % tile), (0, 0)], constant_values=255)
    frames = [padded[r : r + tile, c : c + tile] for r, c, *_ in places or every]
    measures = item(PixelSpacing=[micrometers / 1000] * 2, SliceThickness=0.004)
    specimen = item(
        SpecimenIdentifier="S1",
        SpecimenUID="1.2.3",
        IssuerOfTheSpecimenIdentifierSequence=[],
        SpecimenPreparationSequence=[],
        PrimaryAnatomicStructureSequence=[code("76752008", "Breast")],
    )
    own = {
        "SOPClassUID": uid.VLWholeSlideMicroscopyImageStorage,
        "Modality": "SM",
        "BodyPartExamined": None,
        "ImageType": ["ORIGINAL", "PRIMARY", "VOLUME", "NONE"],
        "FrameOfReferenceUID": "1.2.3.4",
        "ContainerIdentifier": "S1",
        "IssuerOfTheContainerIdentifierSequence": [],
        "ContainerTypeCodeSequence": [],
        "SpecimenDescriptionSequence": [specimen],
        "TotalPixelMatrixRows": rows,
        "TotalPixelMatrixColumns": columns,
        "TotalPixelMatrixOriginSequence": [
            item(XOffsetInSlideCoordinateSystem=20, YOffsetInSlideCoordinateSystem=40)
        ],
        "ImageOrientationSlide": [0, -1, 0, -1, 0, 0],
        "DimensionOrganizationType": "TILED_SPARSE" if places else "TILED_FULL",
        "SharedFunctionalGroupsSequence": [item(PixelMeasuresSequence=[measures])],
        "PerFrameFunctionalGroupsSequence": places and [_placed(*one) for one in places],
    }
    native = form == "native"
    stored = np.stack(frames) if native else frames[0]
    image = picture(stored, study, f"{micrometers}", "RGB", 8, **own | attributes)
    image.NumberOfFrames = len(frames)
    if not native:
        image.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
        image.PhotometricInterpretation, pieces = "YBR_FULL", 2 if form == "fragments" else 1
        image.PixelData = encapsulate([*map(jpeg, frames)], pieces, has_bot=pieces > 1)
        image["PixelData"].VR, image["PixelData"].is_undefined_length = "OB", True
    return image


def jpeg(pixels):
    Image.fromarray(pixels).save(file := BytesIO(), "JPEG", quality=95, subsampling=0)
    return file.getvalue()


def _placed(row, column, height=0, path="1"):
    position = item(
        ZOffsetInSlideCoordinateSystem=height,
        RowPositionInTotalImagePixelMatrix=row + 1,
        ColumnPositionInTotalImagePixelMatrix=column + 1,
    )
    paths = [item(OpticalPathIdentifier=path)]
    return item(PlanePositionSlideSequence=[position], OpticalPathIdentificationSequence=paths)
