"""The encoder's published weights on disk. As a process, it is `pillion models fetch`."""

import hashlib
import os
import sys
from pathlib import Path

ENCODER = "facebook/dinov2-small"
FILE = "model.safetensors"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"


class MissingEncoderError(Exception):
    """The message says what to run."""


def encoder_file() -> Path:
    """Inside the installation, unless the site has chosen a folder."""
    chosen = os.environ.get("PILLION_ENCODER_DIR")
    return Path(chosen or Path(sys.prefix, "share/pillion/encoders"), ENCODER, FILE)


def checked_encoder() -> Path:
    """The adapters fit these exact weights, and would give nonsense on any others."""
    file = encoder_file()
    try:
        with file.open("rb") as opened:
            digest = hashlib.file_digest(opened, "sha256").hexdigest()
    except OSError as error:
        problem = f"cannot be read from {file} ({error.strerror})"
    else:
        if digest == SHA256:
            return file
        problem = f"in {file} is damaged, or another version"
    raise MissingEncoderError(f"the encoder {ENCODER} {problem}: run `pillion models fetch`")


def fetch() -> None:
    from huggingface_hub import hf_hub_download

    try:
        checked_encoder()
    except MissingEncoderError:
        try:
            hf_hub_download(ENCODER, FILE, local_dir=encoder_file().parent, force_download=True)
            checked_encoder()
        except Exception as error:  # the hub's client raises its HTTP library's errors too
            sys.exit(
                f"Cannot fetch {ENCODER}: {error}\nOn a server without internet, run `pillion "
                "models fetch --to DIR` elsewhere, copy DIR here, and set encoder_dir to it."
            )
    print(f"{ENCODER} is in {encoder_file().parent}.")


if __name__ == "__main__":
    fetch()
