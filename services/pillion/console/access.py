"""Who is asking, what their role may do, and whether a form really came from our page."""

import hashlib
import hmac
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from pillion.console.site import OfSite, Site
from pillion.roles import UserRole
from pillion.state.accounts import Account
from pillion.state.audit import Entry

COOKIE = "pillion"
REFRESH_HEADER = "X-Pillion-Refresh"  # on the requests that a page makes by itself


class Right(StrEnum):
    PATIENTS = auto()  # their identity, images and results
    DRAFTS = auto()  # studies whose result nobody has accepted
    COMMENT = auto()
    REVIEW = auto()
    UPLOAD = auto()
    OPERATE = auto()  # the status page, and retries
    ADMINISTER = auto()


RIGHTS = {
    UserRole.ADMINISTRATOR: set(Right) - {Right.REVIEW},  # a verified report is a clinician's word
    UserRole.RADIOLOGIST: set(Right) - {Right.ADMINISTER},
    UserRole.REFERRER: {Right.PATIENTS},
    UserRole.OPERATOR: {Right.DRAFTS, Right.OPERATE},
}


@dataclass(frozen=True)
class Visitor:
    account: Account
    address: str
    site: Site

    def may(self, right: Right | str) -> bool:
        return Right(right) in RIGHTS[self.account.role]

    def entry(self, action: str, study: str | None = None, detail: str = "") -> Entry:
        return Entry(self.account.name, self.address, action, study, detail)

    def record(self, action: str, study: str | None = None, detail: str = "") -> None:
        """Before the answer leaves: what cannot be recorded is not shown."""
        self.site.ledger.audit.record(self.entry(action, study, detail))

    def refusal(self, error: HTTPException, detail: str, study: str | None = None) -> HTTPException:
        """To raise."""
        self.record("refused", study, detail)
        return error


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def form_token(secret: str) -> str:
    """Only a page of ours can know it, since it derives from the cookie."""
    return hmac.new(secret.encode(), b"form", hashlib.sha256).hexdigest()


async def check_form(request: Request) -> None:
    """A token in a header is not sent by a browser by itself, so it needs no such check."""
    if request.method in ("GET", "HEAD") or _has_token(request):
        return
    secret, given = request.cookies.get(COOKIE), request.headers.get("X-CSRF-Token")
    if given is None and request.method == "POST":
        given = str((await request.form()).get("csrf"))
    foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    if (
        foreign
        or not secret
        or not hmac.compare_digest(str(given).encode(), form_token(secret).encode())
    ):
        raise HTTPException(
            403, "This form is out of date. Go back, reload the page and try again."
        )


def _has_token(request: Request) -> bool:
    scheme = request.headers.get("Authorization", "").partition(" ")[0]
    return request.url.path.startswith("/api/") and scheme.lower() == "bearer"


def _visitor(
    request: Request,
    site: OfSite,
    token: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> Visitor:
    if _has_token(request):
        account = site.ledger.passes.of_token(token.credentials if token else "")
    else:
        secret, idle = request.cookies.get(COOKIE, ""), 60 * site.settings.session_minutes
        active = REFRESH_HEADER not in request.headers
        account = site.ledger.passes.of_session(secret, idle, active=active)
    if not account:
        raise HTTPException(401, "Sign in, or give a token.", {"WWW-Authenticate": "Bearer"})
    request.state.visitor = visitor = Visitor(account, address_of(request), site)
    return visitor


async def _checked(request: Request, visitor: Annotated[Visitor, Depends(_visitor)]) -> Visitor:
    try:
        await check_form(request)
    except HTTPException as error:
        raise await run_in_threadpool(visitor.refusal, error, "a form without its token") from None
    return visitor


SignedIn = Annotated[Visitor, Depends(_checked)]


def _with(right: Right) -> Any:
    def check(request: Request, visitor: SignedIn) -> Visitor:
        if not visitor.may(right):
            name = request.path_params.get("name") or request.path_params.get("uid")
            study = visitor.site.study(name) if name else None
            error = HTTPException(403, "Your role does not allow this.")
            raise visitor.refusal(error, request.scope["route"].path, study.id if study else None)
        return visitor

    return Depends(check)


Clinician = Annotated[Visitor, _with(Right.PATIENTS)]
Commenter = Annotated[Visitor, _with(Right.COMMENT)]
Reviewer = Annotated[Visitor, _with(Right.REVIEW)]
Uploader = Annotated[Visitor, _with(Right.UPLOAD)]
Operator = Annotated[Visitor, _with(Right.OPERATE)]
Administrator = Annotated[Visitor, _with(Right.ADMINISTER)]
