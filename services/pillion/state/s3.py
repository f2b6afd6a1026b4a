"""The store in an S3 bucket. Credentials come from where every AWS client looks for them."""

import io
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from pillion.config import Settings
from pillion.state.outages import OutageError
from pillion.state.store import MissingFileError, new_key

WHOLE_BYTES = 2**25  # a larger file is opened as ranges
RANGE_BYTES = 2**19
CLIENT = Config(
    connect_timeout=3,
    read_timeout=20,
    retries={"mode": "standard", "total_max_attempts": 2},  # a sender waits 30 s for its answer
    max_pool_connections=32,
    request_checksum_calculation="when_required",  # other makers' servers refuse the newer ones
    response_checksum_validation="when_required",
)


class BucketStore:
    def __init__(self, settings: Settings) -> None:
        self._bucket, _, prefix = str(settings.store).removeprefix("s3://").partition("/")
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")
        own_authority = settings.s3_endpoint and settings.tls_authority
        self._client = boto3.Session().client(
            "s3",
            endpoint_url=settings.s3_endpoint,
            verify=str(settings.tls_authority) if own_authority else None,
            config=CLIENT,
        )
        asked = {"ServerSideEncryption": settings.s3_encryption, "SSEKMSKeyId": settings.s3_kms_key}
        self._encryption: dict[str, Any] = {name: one for name, one in asked.items() if one}

    def put(self, study: str, data: bytes, suffix: str = ".dcm") -> str:
        key = new_key(study, suffix)
        with _outages():
            self._client.put_object(**self._place(key), Body=data, **self._encryption)
        return key

    def get(self, key: str) -> bytes:
        with _outages():
            return self._client.get_object(**self._place(key))["Body"].read()

    def open(self, key: str) -> BinaryIO:
        def between(first: int, last: int) -> Any:
            return self._client.get_object(**self._place(key), Range=f"bytes={first}-{last}")[
                "Body"
            ]

        with _outages():
            whole = self._client.get_object(**self._place(key))
            with whole["Body"]:
                if whole["ContentLength"] <= WHOLE_BYTES:
                    return io.BytesIO(whole["Body"].read())
        return io.BufferedReader(_Ranges(key, whole["ContentLength"], between), RANGE_BYTES)

    def delete(self, key: str) -> None:
        with _outages():
            self._client.delete_object(**self._place(key))

    def delete_study(self, study: str, before: float) -> None:
        for page in self._pages(f"{study}/"):
            files = page.get("Contents", [])
            old: Any = [{"Key": f["Key"]} for f in files if f["LastModified"].timestamp() <= before]
            with _outages():
                done = old and self._client.delete_objects(
                    Bucket=self._bucket, Delete={"Objects": old}
                )
            if done and done.get("Errors"):
                raise OutageError(f"the store did not delete files: {done['Errors'][0]['Code']}")

    def studies(self) -> Iterator[str]:
        for page in self._pages(""):
            yield from (one["Prefix"].split("/")[-2] for one in page.get("CommonPrefixes", []))

    def free_bytes(self) -> float:
        return math.inf

    def _place(self, key: str) -> dict[str, Any]:
        return {"Bucket": self._bucket, "Key": self._prefix + key}

    def _pages(self, folder: str) -> Iterator[Any]:
        listing = self._client.get_paginator("list_objects_v2")
        with _outages():
            yield from listing.paginate(
                Bucket=self._bucket, Prefix=self._prefix + folder, Delimiter="/"
            )


class _Ranges(io.RawIOBase):
    def __init__(self, name: str, size: int, between: Callable[[int, int], Any]) -> None:
        self.name, self._size, self._between, self._at = name, size, between, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def readinto(self, room: Any) -> int:
        data = self._next(len(room))
        room[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._next(self._size)

    def _next(self, count: int) -> bytes:
        if self._at >= self._size:
            return b""
        with _outages():
            data: bytes = self._between(self._at, min(self._at + count, self._size) - 1).read()
        self._at += len(data)
        return data


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        if (code := error.response.get("Error", {}).get("Code")) == "NoSuchKey":
            raise MissingFileError from None
        raise OutageError(f"the store is not usable: S3 answered {code}") from None
    except BotoCoreError as error:
        raise OutageError(f"the store is not usable: {type(error).__name__}") from None
