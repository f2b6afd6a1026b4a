"""A person's own password and API tokens."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from pillion.console.access import SignedIn, Visitor
from pillion.console.fields import LineField, Password
from pillion.console.rendering import redirect, render
from pillion.console.sign_in import begin_session
from pillion.state.accounts import AccountError

router = APIRouter(prefix="/account")


@router.get("")
def page(request: Request, visitor: SignedIn) -> Response:
    return _page(request, visitor)


@router.post("/password")
def change_password(request: Request, visitor: SignedIn, old: Password, new: Password) -> Response:
    accounts, name = visitor.site.ledger.accounts, visitor.account.name
    try:
        if not accounts.verify(name, old, visitor.address):
            visitor.record("refused", detail="a wrong current password")
            raise AccountError("The current password is not right.")
        accounts.change(name, visitor.entry("change account"), password=new)
    except AccountError as error:
        return _page(request, visitor, 400, problem=str(error))
    return begin_session(request, visitor.site, visitor.account, "/account?changed")


@router.post("/tokens")
def make_token(
    request: Request, visitor: SignedIn, label: LineField, days: Annotated[int, Form(ge=1, le=365)]
) -> Response:
    passes, entry = visitor.site.ledger.passes, visitor.entry("make token", detail=label)
    secret = passes.issue(visitor.account.name, days * 86_400, label or "unnamed", entry)
    return _page(request, visitor, secret=secret)


@router.post("/tokens/revoke")
def revoke_token(visitor: SignedIn, digest: LineField) -> Response:
    visitor.site.ledger.passes.revoke(digest, visitor.entry("revoke token"))
    return redirect("/account")


def _page(
    request: Request, visitor: Visitor, status: int = 200, problem: str = "", secret: str = ""
) -> Response:
    tokens = visitor.site.ledger.passes.tokens(visitor.account.name)
    return render(request, "account", status, tokens=tokens, problem=problem, secret=secret)
