"""What the console works on, and how a request gets at it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Annotated, Any

from fastapi import Depends, Request
from sqlalchemy import Row

from pillion.config import Settings
from pillion.logs import study_id
from pillion.reports.preview import Preview
from pillion.reports.rules.bases import RuleBase
from pillion.reports.wording import Wording
from pillion.state.ledger import Ledger
from pillion.state.store import Store

PREVIEWS_KEPT = 16


@dataclass(frozen=True)
class Site:
    settings: Settings
    ledger: Ledger
    store: Store
    wording: Wording
    health: Callable[[], dict[str, bool]]  # of the parts that this process runs or reaches
    rule_bases: Mapping[str, RuleBase]

    @cached_property
    def preview(self) -> Callable[[str], Preview]:
        """By its key. No file is ever overwritten, so none goes stale."""
        return lru_cache(PREVIEWS_KEPT)(lambda key: Preview(self.store.get(key)))

    def study(self, name: str) -> Row[Any] | None:
        """By its id or UID."""
        return next(iter(self.ledger.history.named([name.replace("\0", ""), study_id(name)])), None)

    @property
    def is_https(self) -> bool:
        return self.settings.http_tls or str(self.settings.console_url).startswith("https")


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


OfSite = Annotated[Site, Depends(_site)]
