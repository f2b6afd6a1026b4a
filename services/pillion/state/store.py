"""Received images and results. Every file gets a name of its own, so none is ever overwritten."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Protocol

from pillion.logs import SafeError
from pillion.state.outages import OutageError


class MissingFileError(SafeError):
    """It was replaced while a job ran, or else deleted by something other than Pillion."""

    def __init__(self) -> None:
        super().__init__("a file of the study is missing from the store")


class Store(Protocol):
    def put(self, study: str, data: bytes, suffix: str = ".dcm") -> str:
        """Return the key of `data` once it would survive a power cut."""

    def get(self, key: str) -> bytes: ...

    def open(self, key: str) -> BinaryIO:
        """For what may be too large to hold, such as a whole slide."""

    def delete(self, key: str) -> None: ...

    def delete_study(self, study: str, before: float) -> None:
        """Newer files may belong to an image that is being acknowledged right now."""

    def studies(self) -> Iterator[str]: ...

    def free_bytes(self) -> float: ...


def new_key(study: str, suffix: str) -> str:
    return f"{study}/{uuid.uuid4().hex}{suffix}"


class FolderStore:
    def __init__(self, root: Path) -> None:
        self._root = root
        root.mkdir(mode=0o700, exist_ok=True)
        _sync(root.parent)

    def put(self, study: str, data: bytes, suffix: str = ".dcm") -> str:
        folder, key = self._root / study, new_key(study, suffix)
        with _outages():
            if not folder.exists():
                folder.mkdir(mode=0o700, exist_ok=True)
                _sync(self._root)
            try:
                # The ledger names it only afterwards, so half a file is never read.
                with open(self._root / key, "xb", opener=_private) as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
            except OSError:
                with suppress(OSError):
                    self.delete(key)
                raise
            _sync(folder)
        return key

    def get(self, key: str) -> bytes:
        with self.open(key) as file:
            return file.read()

    def open(self, key: str) -> BinaryIO:
        try:
            return (self._root / key).open("rb")
        except FileNotFoundError:
            raise MissingFileError from None

    def delete(self, key: str) -> None:
        (self._root / key).unlink(missing_ok=True)

    def delete_study(self, study: str, before: float) -> None:
        for file in list((self._root / study).glob("*")):
            with suppress(FileNotFoundError):
                if file.stat().st_mtime <= before:
                    file.unlink()
        with suppress(OSError):  # it is not empty
            (self._root / study).rmdir()

    def studies(self) -> Iterator[str]:
        return (folder.name for folder in self._root.iterdir())

    def free_bytes(self) -> float:
        return shutil.disk_usage(self._root).free


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = "the disk is full" if error.errno == errno.ENOSPC else error.strerror
        raise OutageError(f"the store is not usable: {cause}") from None


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
