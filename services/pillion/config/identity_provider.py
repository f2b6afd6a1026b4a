"""The site's OpenID Connect provider."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, HttpUrl

from pillion.config.rules import Words
from pillion.roles import UserRole


def _private(url: HttpUrl) -> HttpUrl:
    if url.scheme != "https" and url.host not in ("127.0.0.1", "[::1]", "localhost"):
        raise ValueError("expected an https:// URL")
    return url


class IdentityProvider(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    issuer: Annotated[HttpUrl, AfterValidator(_private)]
    client_id: str
    client_secret_file: Path
    scopes: str = "openid profile"
    groups_claim: str = "groups"
    roles: Annotated[dict[UserRole, Words], Field(min_length=1)]  # the groups that have each

    def client_secret(self) -> str:
        return self.client_secret_file.read_text("utf-8-sig").strip()

    def role_of(self, claims: dict[str, object]) -> UserRole | None:
        """The first in the settings that fits."""
        stated = claims.get(self.groups_claim)
        groups = stated if isinstance(stated, list) else [stated]
        return next(
            (role for role, own in self.roles.items() if any(g in own for g in groups)), None
        )
