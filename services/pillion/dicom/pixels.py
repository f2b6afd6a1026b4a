"""The values of an object's frames, whatever its transfer syntax."""

import re
import struct
from collections.abc import Iterator
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.encaps import generate_frames
from pydicom.pixels.processing import apply_color_lut, apply_voi, convert_color_space
from pydicom.pixels.utils import iter_pixels

from pillion.dicom.attributes import frame_count, frame_item, numbers, text

MAX_PIXELS = 2**27  # of one frame

# Not GDCM, which pydicom would use: on a damaged JPEG it aborts the whole process.
_CODECS = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg8_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),
}
_J2K_SIZE = b"\xff\x4f\xff\x51"
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def stored_values(dataset: Dataset) -> Iterator[NDArray[Any]]:
    """Frame by frame, before any rescale. Padding takes the value of the darkest pixel."""
    shape = dataset.Rows, dataset.Columns, -1
    if dataset.Rows * dataset.Columns > MAX_PIXELS:
        raise ValueError("too large to decode")
    for frame in _decode(dataset):
        pixels = frame.reshape(shape)
        yield pixels if pixels.shape[2] > 1 else _without_padding(pixels[..., 0], dataset)


def colors(stored: NDArray[Any], dataset: Dataset, frame: int) -> NDArray[np.float32]:
    """One frame as (red, green and blue; row; column), from 0 to 255."""
    bits = dataset.BitsStored
    if text(dataset, "PhotometricInterpretation") == "PALETTE COLOR":
        stored = apply_color_lut(stored, dataset)
        bits = 8 if stored.max() < 256 else 16
    return np.asarray(np.moveaxis(stored[..., :3], 2, 0) * (255 / (2**bits - 1)), np.float32)


def brightness(stored: NDArray[Any], dataset: Dataset, frame: int) -> NDArray[np.float32]:
    """One frame in gray, rescaled, with bright as high."""
    photometric = text(dataset, "PhotometricInterpretation")
    if photometric == "PALETTE COLOR":
        stored = apply_color_lut(stored, dataset)
    if stored.ndim == 3:
        return np.asarray(stored[..., :3] @ _LUMA, np.float32)
    rescale = frame_item(dataset, frame, "PixelValueTransformationSequence")
    values = stored.astype(np.float32)
    values *= (numbers(rescale, "RescaleSlope") or [1])[0] or 1
    values += (numbers(rescale, "RescaleIntercept") or [0])[0]
    if text(dataset, "Modality") in ("MG", "CR", "DX"):
        values = _tone_curve(values, frame_item(dataset, frame, "FrameVOILUTSequence"))
    inverse = photometric == "MONOCHROME1" or text(dataset, "PresentationLUTShape") == "INVERSE"
    return np.negative(values, out=values) if inverse else values


def _tone_curve(values: NDArray[np.float32], voi: Dataset) -> NDArray[np.float32]:
    """The maker's curve, which its pictures need. A linear window would only cut tones off."""
    if voi.get("VOILUTSequence"):
        return np.asarray(apply_voi(values.astype(np.int32), voi), np.float32)
    centres, widths = numbers(voi, "WindowCenter"), numbers(voi, "WindowWidth")
    if text(voi, "VOILUTFunction") == "SIGMOID" and centres and widths and widths[0] > 0:
        return np.tanh(2 * (values - centres[0]) / widths[0], dtype=np.float32)
    return values


def _decode(dataset: Dataset) -> Iterator[NDArray[Any]]:
    if not (codec := _CODECS.get(dataset.file_meta.TransferSyntaxUID)):
        yield from iter_pixels(dataset)
        return
    for frame in generate_frames(dataset.PixelData, number_of_frames=frame_count(dataset)):
        pixels = _decompress(frame, codec, dataset)
        if dataset.PixelRepresentation:
            unused = 32 - dataset.BitsStored
            pixels = pixels.astype(np.int32) << unused >> unused
        yield pixels


def _decompress(frame: bytes, codec: str, dataset: Dataset) -> NDArray[Any]:
    """A few bytes can claim a picture of any size, so it gets no more room than the header's."""
    values = dataset.Rows * dataset.Columns * dataset.SamplesPerPixel
    if codec == "jpeg2k_decode":  # it would decode first, and look at the room afterwards
        sizes = struct.unpack_from(">4I16xH", frame, frame.index(_J2K_SIZE) + 8)
        if (sizes[0] - sizes[2]) * (sizes[1] - sizes[3]) * sizes[4] > values:
            raise ValueError("larger than the header says")
    room = bytearray(values * max(2, dataset.BitsAllocated // 8))
    photometric, options = text(dataset, "PhotometricInterpretation"), {}
    lossy_jpeg = dataset.file_meta.TransferSyntaxUID in (
        uid.JPEGBaseline8Bit,
        uid.JPEGExtended12Bit,
    )
    # libjpeg goes by the stream's own markers, and without them would assume YCbCr.
    if lossy_jpeg and photometric == "RGB" and not re.search(b"JFIF|Adobe", frame[:512]):
        options = {"colorspace": "RGB", "outcolorspace": "RGB"}
    pixels: NDArray[Any] = getattr(imagecodecs, codec)(frame, out=room, **options)
    if photometric.startswith("YBR_FULL") and not lossy_jpeg:
        return convert_color_space(pixels, "YBR_FULL", "RGB")
    return pixels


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
