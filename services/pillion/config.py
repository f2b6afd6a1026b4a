"""Settings, from flags, then `PILLION_*` variables, then a YAML file."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    IPvAnyAddress,
    PlainValidator,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict

WAIT_IN_QUIET_TIMES = 12


class ConfigError(Exception):
    """Pillion cannot start as it is set up. The message says what to change."""


def _ae_title(text: str) -> str:
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title := text.strip()):
        raise ValueError(f"an AE title is 1 to 16 ASCII characters, not {text!r}")
    return title


@dataclass(frozen=True)
class Destination:
    ae_title: str
    host: str
    port: int

    @classmethod
    def parse(cls, text: object) -> Self:
        match = re.fullmatch(r"(.+)@\[?([^\s\]]+)\]?:(\d+)", str(text).strip())
        if not match or not 0 < int(match[3]) < 65536:
            raise ValueError(f"expected AET@HOST:PORT, such as PACS@pacs.example:104, not {text!r}")
        return cls(_ae_title(match[1]), match[2], int(match[3]))


@dataclass(frozen=True)
class AllowedSender:
    ae_title: str
    network: IPv4Network | IPv6Network | None

    @classmethod
    def parse(cls, text: object) -> Self:
        title, _, network = str(text).partition("@")
        return cls(_ae_title(title), ip_network(network.strip(), strict=False) if network else None)

    def admits(self, ae_title: str, address: str) -> bool:
        return ae_title == self.ae_title and (
            self.network is None or ip_address(address) in self.network
        )


def _broker_url(url: SecretStr) -> SecretStr:
    if not url.get_secret_value().startswith(("amqp://", "amqps://")):
        raise ValueError("expected a URL that starts with amqp:// or amqps://")
    return url


def _comma_separated(value: object) -> object:
    return value.split(",") if isinstance(value, str) else value


Port = Annotated[int, Field(ge=1, le=65535)]
Folder = Annotated[Path, AfterValidator(Path.expanduser)]
Seconds = Annotated[float, Field(ge=0, le=86_400)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PILLION_", env_ignore_empty=True, coerce_numbers_to_str=True, extra="forbid"
    )

    host: IPvAnyAddress = ip_address("127.0.0.1")
    port: Port = 11112
    ae_title: Annotated[str, AfterValidator(_ae_title)] = "PILLION"
    allowed_senders: Annotated[
        list[Annotated[AllowedSender, PlainValidator(AllowedSender.parse)]],
        NoDecode,
        BeforeValidator(_comma_separated),
    ] = []
    pacs: Annotated[Destination | None, NoDecode, PlainValidator(Destination.parse)] = Field(
        None, validate_default=False
    )
    http_host: IPvAnyAddress = ip_address("127.0.0.1")
    http_port: Port = 8112
    data_dir: Folder = Path("pillion-data")
    broker: Annotated[SecretStr, AfterValidator(_broker_url)] | None = None
    worker_address: str | None = None
    quiet_seconds: Seconds = 10
    wait_seconds: Seconds | None = None
    analysis_seconds: Annotated[float, Field(gt=0, le=1500)] = 300
    brain_model: Literal["brain-flair", "brain-fuzzy"] = "brain-flair"
    mammography_min_score: Annotated[float, Field(ge=0.02, le=1)] | None = None
    tomosynthesis: bool = False
    skin_model: Literal["skin", "threshold"] = "skin"
    encoder_dir: Folder | None = None
    summary_language: Annotated[str, Field(pattern=r"^[A-Za-z][\w-]*$")] = "en"
    summary_dir: Folder | None = None
    site_name: Annotated[str, Field(max_length=120)] = ""
    site_contact: Annotated[str, Field(max_length=240)] = ""
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(lambda v: str(v).lower())
    ] = "info"

    @property
    def longest_wait(self) -> float:
        """How long after its last image a study waits for a gap to fill or a sender to leave."""
        if self.wait_seconds is None:
            return WAIT_IN_QUIET_TIMES * max(self.quiet_seconds, 1)
        return max(self.wait_seconds, self.quiet_seconds)

    @model_validator(mode="after")
    def _open_only_to_known_senders(self) -> Self:
        if not self.host.is_loopback and not self.allowed_senders:
            raise ValueError(
                f"listening on {self.host} needs a list of allowed senders: "
                "give --allow AET or --allow AET@ADDRESS"
            )
        return self


def load_settings(file: Path | None, **flags: Any) -> Settings:
    try:
        written = (yaml.safe_load(file.read_bytes()) if file else None) or {}
    except OSError as error:
        raise ConfigError(f"cannot read {file}: {error.strerror}") from None
    except yaml.YAMLError as error:
        # The parser's own message quotes the line, which may hold the broker's password.
        line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
        raise ConfigError(f"{file} is not valid YAML (line {line})") from None
    if not isinstance(written, dict):
        raise ConfigError(f"{file} must hold lines of the form 'setting: value'")
    values = {
        str(name).replace("-", "_"): value
        for source in (written, EnvSettingsSource(Settings)(), flags)
        for name, value in source.items()
        if value is not None
    }
    try:
        return Settings(**values)
    except ValidationError as error:
        problems = [
            ": ".join([*map(str, problem["loc"][:1]), _plain(problem["msg"])])
            for problem in error.errors()
        ]
        raise ConfigError("; ".join(problems)) from None


def _plain(message: str) -> str:
    message = message.removeprefix("Value error, ")
    return message.replace("Extra inputs are not permitted", "no such setting")
