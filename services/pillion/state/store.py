"""Received images and results, as files named by their content."""

import hashlib
import os
import tempfile
from pathlib import Path


class Store:
    def __init__(self, root: Path) -> None:
        self._root = root
        root.mkdir(mode=0o700, exist_ok=True)
        _sync(root.parent)

    def put(self, study: str, data: bytes) -> str:
        """Return the key of `data` once it would survive a power cut."""
        folder = self._root / study
        if not folder.exists():
            folder.mkdir(mode=0o700, exist_ok=True)
            _sync(self._root)
        key = f"{study}/{hashlib.sha256(data).hexdigest()}.dcm"
        descriptor, name = tempfile.mkstemp(dir=folder, suffix=".partial")
        partial = Path(name)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(descriptor)
            partial.replace(self._root / key)
        except OSError:
            partial.unlink(missing_ok=True)
            raise
        _sync(folder)
        return key

    def get(self, key: str) -> bytes:
        return (self._root / key).read_bytes()


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
