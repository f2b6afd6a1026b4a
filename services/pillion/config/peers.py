"""Who may send to Pillion, and where it sends."""

import os
import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, PlainValidator, model_validator

CONSOLE, CONSOLE_ONLY = "CONSOLE", "CONSOLE-ONLY"  # the AE titles of what is dropped on a page


def checked_title(text: str) -> str:
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title := text.strip()):
        raise ValueError(f"an AE title is 1 to 16 ASCII characters, not {text!r}")
    return title


@dataclass(frozen=True)
class Node:
    ae_title: str
    host: str
    port: int

    @classmethod
    def parse(cls, text: object) -> Self:
        if isinstance(text, cls):
            return text
        match = re.fullmatch(r"(.+)@\[?([^\s\]]+)\]?:(\d+)", str(text).strip())
        if not match or not 0 < int(match[3]) < 65536:
            raise ValueError(f"expected AET@HOST:PORT, such as PACS@pacs.example:104, not {text!r}")
        return cls(checked_title(match[1]), match[2], int(match[3]))


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("expected a DICOMweb root, such as https://pacs.example/dicom-web")
    if parts.username:
        raise ValueError("a URL is logged, so give its password by authorization_file or _variable")
    return url.rstrip("/").removesuffix("/studies")


class Destination(BaseModel, extra="forbid", frozen=True):
    """A C-STORE `address` or a STOW-RS `url`."""

    address: Annotated[Node, PlainValidator(Node.parse)] | None = None
    tls: bool = False
    url: Annotated[str, AfterValidator(_web_address)] | None = None
    authorization_file: Path | None = None
    authorization_variable: str | None = None
    after_review: Literal["summary", "everything"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_one_line(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"url" if "://" in value else "address": value}
        return value

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if (self.address is None) == (self.url is None):
            raise ValueError("a destination has either an `address` or a `url`")
        if self.url and self.tls and not self.url.startswith("https"):
            raise ValueError("for TLS, a `url` starts with https://")
        return self

    def authorization(self) -> str | None:
        """Read each time, as tokens are replaced while Pillion runs."""
        if self.authorization_file:
            return self.authorization_file.read_text("utf-8-sig").strip()
        return os.environ.get(self.authorization_variable or "", "").strip() or None


@dataclass(frozen=True)
class AllowedSender:
    ae_title: str
    network: IPv4Network | IPv6Network | None

    @classmethod
    def parse(cls, text: object) -> Self:
        title, _, network = str(text).partition("@")
        return cls(
            checked_title(title), ip_network(network.strip(), strict=False) if network else None
        )

    def admits(self, title: str, address: str) -> bool:
        caller = caller_at(address)
        return title == self.ae_title and (self.network is None or caller in self.network)


def caller_at(address: str) -> IPv4Address | IPv6Address:
    caller = ip_address(address)
    return getattr(caller, "ipv4_mapped", None) or caller  # as a socket on :: reports it
