"""Signing in with a local account, and signing out."""

import re
import secrets
from dataclasses import replace

from fastapi import APIRouter, Depends, Request, Response

from pillion.console.access import COOKIE, SignedIn, address_of, check_form, form_token
from pillion.console.fields import Line, LineField, Password, Text, TextField
from pillion.console.rendering import redirect, render
from pillion.console.site import OfSite, Site
from pillion.state.accounts import THROTTLE_SECONDS, Account, ThrottledError
from pillion.state.audit import Entry
from pillion.state.passes import SESSION_SECONDS, digest_of

router = APIRouter()


@router.get("/sign-in")
def page(request: Request, site: OfSite, to: Text = "/") -> Response:
    return sign_in_page(request, site, to)


@router.post("/sign-in", dependencies=[Depends(check_form)])
def sign_in(
    request: Request, site: OfSite, name: LineField, password: Password, to: TextField = "/"
) -> Response:
    accounts, address = site.ledger.accounts, address_of(request)
    known = name.casefold() in [one.name for one in accounts.all()]  # or it may be a password
    failed = Entry(name.casefold() if known else "", address, "failed sign-in")
    try:
        account = accounts.verify(name, password, address)
    except ThrottledError as error:  # these cost the caller nothing, so they must not fill the log
        site.ledger.audit.record_once(replace(failed, detail="throttled"), THROTTLE_SECONDS)
        return sign_in_page(request, site, to, 429, str(error), name)
    if account:
        return begin_session(request, site, account, to)
    site.ledger.audit.record(failed)
    return sign_in_page(request, site, to, 401, "That name and password do not fit.", name)


@router.post("/sign-out")
def sign_out(request: Request, visitor: SignedIn) -> Response:
    visitor.site.ledger.passes.revoke(digest_of(request.cookies[COOKIE]), visitor.entry("sign out"))
    (response := redirect("/sign-in")).delete_cookie(COOKIE)
    return response


def sign_in_page(
    request: Request, site: Site, to: str, status: int = 200, problem: str = "", name: Line = ""
) -> Response:
    """A cookie that opens nothing yet ties the form to this browser."""
    secret = request.cookies.get(COOKIE) or secrets.token_urlsafe(32)
    first = not site.settings.oidc and not site.ledger.accounts.all()
    told = {"to": to, "problem": problem, "name": name, "first": first, "csrf": form_token(secret)}
    return _with_cookie(render(request, "sign_in", status, **told), secret, site)


def begin_session(request: Request, site: Site, account: Account, to: str) -> Response:
    entry = Entry(account.name, address_of(request), "sign in", detail=account.full_name)
    secret = site.ledger.passes.issue(account.name, SESSION_SECONDS, None, entry)
    ours = re.fullmatch(r"/(?!/)[^\\\s]*", to)  # never another site
    return _with_cookie(redirect(to if ours else "/"), secret, site)


def _with_cookie(response: Response, secret: str, site: Site) -> Response:
    response.set_cookie(COOKIE, secret, httponly=True, secure=site.is_https, samesite="lax")
    return response
