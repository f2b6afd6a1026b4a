"""Reading one DICOM object, and the checks that every object passes on the way in."""

import re
import struct
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from io import SEEK_END, BytesIO
from typing import Any, BinaryIO

import pydicom
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.filereader import data_element_generator, read_dataset, read_preamble
from pydicom.pixels.utils import get_expected_length
from pydicom.uid import (
    UID,
    DeflatedExplicitVRLittleEndian,
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
)

from pillion.dicom.attributes import text
from pillion.logs import SafeError
from pillion.version import IMPLEMENTATION_UID

DEFLATED_PIECE = 2**14  # it can grow a thousandfold
# Wider than the standard, as anonymizers write letters, but always safe as a file name.
_UID = re.compile(r"[0-9A-Za-z][0-9A-Za-z._-]{0,63}")


class InvalidInstanceError(SafeError):
    """Not a usable DICOM object. The message fits an Error Comment and quotes no value."""


@dataclass(frozen=True, eq=False)
class Instance:
    header: Dataset  # everything but the pixels
    open: Callable[[], BinaryIO]

    @property
    def sop_uid(self) -> str:
        return str(self.header.SOPInstanceUID)

    @property
    def study_uid(self) -> str:
        """An object that names no study is a study of its own."""
        return str(self.header.get("StudyInstanceUID") or self.sop_uid)

    @property
    def senders(self) -> tuple[str, str]:
        """The calling and the called AE title, where the file's header has them."""
        meta = self.header.file_meta
        return (
            text(meta, "SendingApplicationEntityTitle")
            or text(meta, "SourceApplicationEntityTitle"),
            text(meta, "ReceivingApplicationEntityTitle"),
        )

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()

    def dataset(self) -> Dataset:
        return _parse(BytesIO(self.read()))


def read_instance(read: Callable[[], bytes], largest: int | None = None) -> Instance:
    return open_instance(lambda: BytesIO(read()), largest)


def open_instance(open_file: Callable[[], BinaryIO], largest: int | None = None) -> Instance:
    """Only its header is held. `largest` bounds what a deflated object may grow to."""
    with open_file() as file:
        start = file.read(1024)
        try:
            if largest and DeflatedExplicitVRLittleEndian.encode() in start:
                _check_inflated_size(start + file.read(), largest)
            dataset = _parse(file, stop_before_pixels=True)
            _check(dataset, file)
        except (SafeError, MemoryError):
            raise
        except Exception:  # pydicom has no single error for damaged bytes
            problem = "damaged or truncated" if start[128:132] == b"DICM" else "not DICOM"
            raise InvalidInstanceError(problem) from None
    dataset.buffer = None  # it would keep the whole file in memory
    return Instance(dataset, open_file)


def at_pixel_data(file: BinaryIO) -> BinaryIO:
    """The file, or a deflated one's contents, at the first byte of its pixels."""
    rest, pixels = _pixel_element(_parse(file, stop_before_pixels=True), file)
    rest.seek(pixels.value_tell)
    return rest


def file_start(sop_class: str, sop_uid: str, syntax: str, senders: tuple[str, str]) -> bytes:
    """A file's preamble and header. pydicom takes a tenth of an image's intake to write them."""

    def element(number: int, kind: bytes, value: str) -> bytes:
        padded = value.encode() + (b"\0" if kind == b"UI" else b" ") * (len(value.encode()) % 2)
        return struct.pack("<HH2sH", 2, number, kind, len(padded)) + padded

    uids = {0x02: sop_class, 0x03: sop_uid, 0x10: syntax, 0x12: IMPLEMENTATION_UID}
    group = struct.pack("<HH2s2xI2B", 2, 1, b"OB", 2, 0, 1)
    group += b"".join(element(number, b"UI", uid) for number, uid in uids.items())
    group += element(0x17, b"AE", senders[0]) + element(0x18, b"AE", senders[1])
    return bytes(128) + b"DICM" + struct.pack("<HH2sHI", 2, 0, b"UL", 4, len(group)) + group


def from_senders(data: bytes, senders: tuple[str, str], largest: int) -> bytes:
    """A file as if it had come by C-STORE between these AE titles, whatever its header says."""
    header, file = read_instance(lambda: data, largest).header, BytesIO(data)
    read_preamble(file, force=True)
    read_dataset(file, False, True, stop_when=lambda tag, *_: tag >> 16 != 2)
    uids = header.SOPClassUID, header.SOPInstanceUID, header.file_meta.TransferSyntaxUID
    return file_start(*uids, senders) + data[file.tell() :]


def encode(dataset: Dataset) -> bytes:
    file = BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def _parse(file: BinaryIO, *, stop_before_pixels: bool = False) -> pydicom.FileDataset:
    file.seek(0)
    dataset = pydicom.dcmread(file, force=True, stop_before_pixels=stop_before_pixels)
    if "TransferSyntaxUID" not in dataset.file_meta:  # saved without a file header
        dataset.file_meta = FileMetaDataset()
        implicit = dataset.original_encoding[0]
        syntax = ImplicitVRLittleEndian if implicit else ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def _check(dataset: pydicom.FileDataset, file: BinaryIO) -> None:
    if "DirectoryRecordSequence" in dataset:
        raise InvalidInstanceError("a DICOMDIR, which only lists other files")
    if not (sop_class := text(dataset, "SOPClassUID")):
        if dataset.preamble is None:
            raise InvalidInstanceError("not DICOM")
        raise InvalidInstanceError("damaged or truncated: no SOP Class UID")
    if not _UID.fullmatch(text(dataset, "SOPInstanceUID")):
        raise InvalidInstanceError("missing or malformed SOP Instance UID")
    if (study := text(dataset, "StudyInstanceUID")) and not _UID.fullmatch(study):
        raise InvalidInstanceError("malformed Study Instance UID")
    if "Image Storage" not in UID(sop_class).name:
        return
    file, pixels = _pixel_element(dataset, file)
    if pixels is None or not pixels.length:
        raise InvalidInstanceError("an image without pixel data, or cut off before its end")
    compressed = dataset.file_meta.TransferSyntaxUID.is_compressed
    if file.tell() > file.seek(0, SEEK_END) or (
        not compressed and pixels.length < get_expected_length(dataset)
    ):
        raise InvalidInstanceError("truncated: the pixel data is shorter than the header says")


def _pixel_element(header: pydicom.FileDataset, file: BinaryIO) -> tuple[BinaryIO, Any]:
    """The element after a header that was just read. Its pixels are stepped over, not copied."""
    rest: Any = header.buffer or file
    little, start = bool(header.original_encoding[1]), rest.tell()
    implicit = rest.read(6)[4:] not in (b"OB", b"OW", b"OF", b"OD", b"UN")  # whatever its label
    rest.seek(start)
    return rest, next(data_element_generator(rest, implicit, little, defer_size=0), None)


def _check_inflated_size(data: bytes, largest: int) -> None:
    start = 144 + int.from_bytes(data[140:144], "little")
    if DeflatedExplicitVRLittleEndian.encode() not in data[:start]:
        return
    inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    for offset in range(start, len(data), DEFLATED_PIECE):
        if (
            size := size + len(inflater.decompress(data[offset : offset + DEFLATED_PIECE]))
        ) > largest:
            raise InvalidInstanceError(f"it inflates past the limit of {largest // 2**20} MB")
