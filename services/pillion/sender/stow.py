"""Delivery by STOW-RS. http.client follows no redirect and uses no proxy, as is wanted."""

import json
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit

from pillion.config import Destination, Settings
from pillion.sender.outcomes import Answer, DeliveryError, answer_for
from pillion.state.states import Delivery
from pillion.tls import client_context

TIMEOUT_SECONDS = 30
LONGEST_REPLY = 2**20
FAILED_SOP_SEQUENCE, FAILURE_REASON = "00081198", "00081197"
REFUSALS = (400, 409, 413, 415)  # of this object; a wrong path or token can still be mended


@dataclass(frozen=True)
class Stow:
    destination: Destination
    settings: Settings

    def send(self, files: Sequence[bytes]) -> Iterator[Answer]:
        """One at a time, so that each has an answer of its own."""
        for file in files:
            boundary = uuid.uuid4().hex
            start = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n"
            body = b"".join([start.encode(), file, f"\r\n--{boundary}--\r\n".encode()])
            kind = f'multipart/related; type="application/dicom"; boundary={boundary}'
            yield _answer(*self.request("POST", "/studies", body, {"Content-Type": kind}))

    def request(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str]
    ) -> tuple[int, bytes]:
        url = urlsplit(str(self.destination.url))
        connection = HTTPConnection(url.netloc, timeout=TIMEOUT_SECONDS)
        if url.scheme == "https":
            context = client_context(self.settings)
            connection = HTTPSConnection(url.netloc, timeout=TIMEOUT_SECONDS, context=context)
        try:
            if authorization := self.destination.authorization():
                headers = headers | {"Authorization": authorization}
            with closing(connection):
                accepted = {"Accept": "application/dicom+json"}
                connection.request(method, url.path + path, body, headers | accepted)
                response = connection.getresponse()
                return response.status, response.read(LONGEST_REPLY)
        except (OSError, HTTPException) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise DeliveryError(f"no answer from {self.destination.url}: {cause}") from None


def _answer(status: int, reply: bytes) -> Answer:
    try:
        document = json.loads(reply or "{}")
    except ValueError:  # as from a proxy's sign-in page, which answers 200
        if status == HTTPStatus.OK and b"NativeDicomModel" in reply:
            return Delivery.DELIVERED, f"HTTP {status}"
        delivery = Delivery.REFUSED if status in REFUSALS else Delivery.PENDING
        return delivery, f"HTTP {status}, not DICOM JSON"
    with suppress(LookupError, TypeError):
        failed = (document[0] if isinstance(document, list) else document)[FAILED_SOP_SEQUENCE]
        return answer_for(int(failed["Value"][0][FAILURE_REASON]["Value"][0]))
    if status in (HTTPStatus.OK, HTTPStatus.ACCEPTED):
        return Delivery.DELIVERED, f"HTTP {status}"
    return Delivery.REFUSED if status in REFUSALS else Delivery.PENDING, f"HTTP {status}"
