"""Templates into pages. Everything that goes into one is escaped."""

from datetime import datetime
from pathlib import Path
from typing import Any

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse

from pillion.console.access import COOKIE, form_token
from pillion.console.timeline import moment
from pillion.reports.text import as_sections
from pillion.roles import UserRole
from pillion.state.search import Query
from pillion.version import VERSION

ROLE_NAMES = {role: role.capitalize() for role in UserRole} | {"referrer": "Referring physician"}


def _when(at: datetime | float, form: str = "%Y-%m-%d %H:%M") -> str:
    return (at if isinstance(at, datetime) else moment(at)).strftime(form)


def _duration(seconds: float) -> str:
    units = (("d", 86_400), ("h", 3600), ("min", 60))
    name, size = next((one for one in units if seconds >= 2 * one[1]), ("s", 1))
    return f"{seconds / size:.0f} {name}"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=lambda value: "" if value is None else value,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals |= {"version": VERSION, "role_names": ROLE_NAMES}
_TEMPLATES.filters |= {
    "when": _when,
    "duration": _duration,
    "sections": as_sections,
    "words": lambda name: str(name).replace("-", " ").replace("_", " ").capitalize(),
}


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    visitor, site = getattr(request.state, "visitor", None), request.app.state.site
    asked = 0
    if visitor and visitor.may("review") and status < 500:
        asked = site.ledger.search.count(Query(asked=visitor.account.name))
    usual = {
        "request": request,
        "visitor": visitor,
        "settings": site.settings,
        "csrf": form_token(request.cookies.get(COOKIE, "")),
        "asked": asked,
    }
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(usual | values), status)


def redirect(path: str) -> RedirectResponse:
    return RedirectResponse(path, 303)
