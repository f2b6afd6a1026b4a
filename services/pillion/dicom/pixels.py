"""The values of a grayscale object's frames, whatever its transfer syntax."""

from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.encaps import generate_frames
from pydicom.pixels.utils import pixel_array

from pillion.dicom.instances import frame_count, numbers

# Not GDCM, which pydicom would use: on a damaged JPEG it aborts the whole process.
_CODECS = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg8_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),
}


def stored_values(dataset: Dataset) -> NDArray[Any]:
    """Before any rescale, as (frame, row, column). Padding takes the value of the darkest pixel."""
    if codec := _CODECS.get(dataset.file_meta.TransferSyntaxUID):
        frames = generate_frames(dataset.PixelData, number_of_frames=frame_count(dataset))
        pixels = np.stack([getattr(imagecodecs, codec)(frame) for frame in frames]).astype(np.int32)
        if dataset.PixelRepresentation:
            unused = 32 - dataset.BitsStored
            pixels = pixels << unused >> unused
    else:
        pixels = pixel_array(dataset)
    pixels = pixels.reshape(frame_count(dataset), dataset.Rows, dataset.Columns)
    return _without_padding(pixels, dataset)


def _without_padding(pixels: NDArray[Any], dataset: Dataset) -> NDArray[Any]:
    limits = numbers(dataset, "PixelPaddingValue") + numbers(dataset, "PixelPaddingRangeLimit")
    if dataset.PixelRepresentation:  # often written as unsigned
        limits = [limit - 2**16 if limit >= 2**15 else limit for limit in limits]
    if not any(limits):  # zero is the value of air already
        return pixels
    padding = (pixels >= min(limits)) & (pixels <= max(limits))
    real = pixels[~padding] if not padding.all() else np.zeros(1, pixels.dtype)
    darkest = real.max() if dataset.PhotometricInterpretation == "MONOCHROME1" else real.min()
    return np.where(padding, darkest, pixels)
