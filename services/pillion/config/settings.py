"""Every setting, and what they must agree on."""

from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    IPvAnyAddress,
    PlainValidator,
    PositiveInt,
    SecretStr,
    StringConstraints,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from pillion.config.identity_provider import IdentityProvider
from pillion.config.peers import AllowedSender, Destination, Node, checked_title
from pillion.config.rules import Rule, shipped_rules

WAIT_IN_QUIET_TIMES = 12
PACS = "pacs"  # the name of the destination that `--pacs` gives


def _starts_with(*schemes: str) -> AfterValidator:
    def check(url: SecretStr | str) -> SecretStr | str:
        if not (url if isinstance(url, str) else url.get_secret_value()).startswith(schemes):
            raise ValueError(f"expected a URL that starts with {' or '.join(schemes)}")
        return url

    return AfterValidator(check)


def _comma_separated(value: object) -> object:
    return value.split(",") if isinstance(value, str) else value


Port = Annotated[int, Field(ge=1, le=65535)]
Place = Annotated[Path, AfterValidator(Path.expanduser)]
Seconds = Annotated[float, Field(ge=0, le=86_400)]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,40}$")]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PILLION_", env_ignore_empty=True, coerce_numbers_to_str=True, extra="forbid"
    )

    host: IPvAnyAddress = ip_address("127.0.0.1")
    port: Port = 11112
    ae_title: Annotated[str, AfterValidator(checked_title)] = "PILLION"
    allowed_senders: Annotated[
        list[Annotated[AllowedSender, PlainValidator(AllowedSender.parse)]],
        NoDecode,
        BeforeValidator(_comma_separated),
    ] = []
    pacs: Annotated[Node | None, NoDecode, PlainValidator(Node.parse)] = Field(
        None, validate_default=False
    )
    destinations: dict[Name, Destination] = {}
    rules: list[Rule] = []
    http_host: IPvAnyAddress = ip_address("127.0.0.1")
    http_port: Port = 8112
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(lambda v: str(v).lower())
    ] = "info"

    console_url: Annotated[str, _starts_with("https://", "http://")] | None = None
    viewer_url: Annotated[str, StringConstraints(pattern=r"^[A-Za-z][\w+.-]*://")] | None = None
    session_minutes: Annotated[float, Field(gt=0, le=720)] = 30
    oidc: IdentityProvider | None = None
    learning: bool = False

    data_dir: Place = Path("pillion-data")
    database: Annotated[SecretStr, _starts_with("postgresql://", "postgres://")] | None = None
    store: Annotated[str, _starts_with("s3://")] | None = None
    s3_endpoint: Annotated[str, _starts_with("https://", "http://")] | None = None
    s3_encryption: Literal["AES256", "aws:kms"] | None = None
    s3_kms_key: str | None = None
    broker: Annotated[SecretStr, _starts_with("amqp://", "amqps://")] | None = None
    worker_address: str | None = None
    retention_days: Annotated[float, Field(gt=0)] | Literal["forever"] = 30

    tls_certificate: Place | None = None
    tls_key: Place | None = None
    tls_authority: Place | None = None
    dicom_tls: bool = False
    worker_tls: bool = False
    http_tls: bool = False

    quiet_seconds: Seconds = 10
    wait_seconds: Seconds | None = None
    analysis_seconds: Annotated[float, Field(gt=0, le=1500)] = 300
    idle_seconds: Annotated[float, Field(gt=0, le=86_400)] = 120
    max_object_mb: PositiveInt = 3072
    max_study_images: PositiveInt = 100_000
    min_free_mb: Annotated[int, Field(ge=0)] = 256

    brain_model: Literal["brain-flair", "brain-fuzzy"] = "brain-flair"
    mammography_min_score: Annotated[float, Field(ge=0.02, le=1)] | None = None
    tomosynthesis: bool = False
    skin_model: Literal["skin", "threshold"] = "skin"
    slide_fields: Annotated[int, Field(ge=1, le=600)] = 200
    rule_base_dir: Place | None = None
    encoder_dir: Place | None = None
    summary_language: Name = "en"
    summary_dir: Place | None = None
    site_name: Annotated[str, Field(max_length=120)] = ""
    site_contact: Annotated[str, Field(max_length=240)] = ""

    @property
    def longest_wait(self) -> float:
        """How long after its last image a study waits for a gap to fill or a sender to leave."""
        if self.wait_seconds is None:
            return WAIT_IN_QUIET_TIMES * max(self.quiet_seconds, 1)
        return max(self.wait_seconds, self.quiet_seconds)

    @property
    def all_destinations(self) -> dict[str, Destination]:
        return ({PACS: Destination(address=self.pacs)} if self.pacs else {}) | self.destinations

    @property
    def usual_destinations(self) -> list[str]:
        """Where results go when no rule says. With none set up, they wait for a `--pacs`."""
        named = {name for rule in self.rules for name in rule.destinations or ()} - {PACS}
        return [name for name in self.all_destinations if name not in named] or [PACS]

    @model_validator(mode="after")
    def _open_only_to_known_senders(self) -> Self:
        if not self.host.is_loopback and not self.allowed_senders:
            raise ValueError(
                f"listening on {self.host} needs a list of allowed senders: "
                "give --allow AET or --allow AET@ADDRESS"
            )
        return self

    @model_validator(mode="after")
    def _rules_name_what_exists(self) -> Self:
        if self.pacs and PACS in self.destinations:
            raise ValueError("`pacs` is given both by itself and under `destinations`")
        named = (name for rule in self.rules for name in rule.destinations or ())
        caught = any(rule.destinations and rule.matches_all for rule in self.rules)
        used = {*named, *(() if caught else self.usual_destinations)}
        if self.destinations and not used <= self.all_destinations.keys():
            raise ValueError(
                f"results would wait for {min(used - self.all_destinations.keys())}, which is no "
                "destination: add it, or end the rules with one that names only `destinations`"
            )
        analyses = dict.fromkeys(name for rule in shipped_rules() for name in rule.analyses or ())
        for number, rule in enumerate(self.rules, start=1):
            for given, known in (
                (rule.analyses, [*analyses]),
                (rule.destinations, [*dict.fromkeys([PACS, *self.destinations])]),
            ):
                if unknown := [name for name in given or () if name not in known]:
                    raise ValueError(
                        f"rule {number}: {unknown[0]} is not one of {', '.join(known)}"
                    )
        return self

    @model_validator(mode="after")
    def _tls_has_its_files(self) -> Self:
        if (self.tls_certificate is None) != (self.tls_key is None):
            raise ValueError("tls_certificate and tls_key go together")
        if (self.dicom_tls or self.worker_tls) and not (self.tls_key and self.tls_authority):
            raise ValueError("dicom_tls and worker_tls need tls_certificate, _key and _authority")
        if self.http_tls and not self.tls_key:
            raise ValueError("http_tls needs tls_certificate and tls_key")
        return self

    @model_validator(mode="after")
    def _console_knows_its_address(self) -> Self:
        if self.oidc and not self.console_url:
            raise ValueError("oidc needs console_url, to which the provider sends people back")
        if urlsplit(self.console_url or "").path.strip("/"):
            raise ValueError("console_url cannot have a path; give the console a host of its own")
        return self

    @model_validator(mode="after")
    def _key_has_its_encryption(self) -> Self:
        if self.s3_kms_key and self.s3_encryption != "aws:kms":
            raise ValueError("s3_kms_key needs s3_encryption: aws:kms")
        return self
