"""Chest radiographs and pictures of skin, in the objects that machines write."""

from functools import cache

import numpy as np
import pydicom
from pydicom import uid

from pillion.dicom.instances import read_instance
from pillion.dicom.planes import decode_instance
from pillion_inference.cases.classified import read_classified
from pillion_inference.cases.pictures import read_picture
from tests.support.breasts import picture
from tests.support.studies import DATA


def radiograph(pixels, study="CHEST", name="frontal", photometric="MONOCHROME2", **attributes):
    """`pixels` run from 0 to 255, with bone bright."""
    own = {
        "SOPClassUID": uid.DigitalXRayImageStorageForPresentation,
        "Modality": "DX",
        "BodyPartExamined": "CHEST",
        "ViewPosition": "PA",
        "PatientOrientation": ["L", "F"],
    }
    stored = (np.asarray(pixels) * 16).astype(np.uint16)
    stored = 4095 - stored if photometric == "MONOCHROME1" else stored
    return picture(stored, study, name, photometric, 12, **own | attributes)


def dermoscopy(colors, study="SKIN", name="spot", **attributes):
    """`colors` are (channel, row, column), from 0 to 255."""
    own = {
        "SOPClassUID": uid.DermoscopicPhotographyImageStorage,
        "Modality": "DMS",
        "BodyPartExamined": None,
    }
    pixels = np.moveaxis(np.asarray(colors), 0, 2).astype(np.uint8)
    return picture(pixels, study, name, "RGB", 8, **own | attributes)


@cache
def classified(name):
    return list(read_classified(DATA / name, "val", color=name == "skin-isic"))


def laterals():
    files = sorted(DATA.glob("chest-iu/images/*_lateral.webp"))
    return [read_picture(file, color=False)[0].numpy() for file in files]


def corpus(case):
    return [pydicom.dcmread(file, force=True) for file in sorted((DATA / "dicom" / case).iterdir())]


def corpus_gray(case):
    """The first frame, from 0 to 255."""
    file = min((DATA / "dicom" / case).iterdir())
    plane = next(decode_instance(read_instance(file.read_bytes)))
    return (plane - plane.min()) / np.ptp(plane) * 255
