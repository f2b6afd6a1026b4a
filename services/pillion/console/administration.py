"""The pages for looking after Pillion: its status, accounts, audit log and models."""

import math
from collections import Counter
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Query, Request, Response

from pillion.console.access import Administrator, Operator, Visitor
from pillion.console.fields import Line, LineField, Password
from pillion.console.rendering import redirect, render
from pillion.roles import UserRole
from pillion.state import search
from pillion.state.accounts import AccountError
from pillion.state.states import ANALYZE, LEARN, UNFINISHED, State, delivery_task

AUDIT_PAGE = 100
CASES_LISTED = 200

router = APIRouter()


@router.get("/status")
def status(request: Request, visitor: Operator) -> Response:
    site, ledger = visitor.site, visitor.site.ledger
    names = {ANALYZE: "Analysis"} | ({LEARN: "Training cases"} if site.settings.learning else {})
    names |= {delivery_task(one): f"Delivery to {one}" for one in site.settings.all_destinations}
    backlog = dict.fromkeys(names, (0, 0.0)) | ledger.jobs.backlog()
    free = site.store.free_bytes()
    return render(
        request,
        "status",
        unfinished=ledger.history.count(*UNFINISHED),
        failed=ledger.history.count(State.FAILED),
        done=ledger.history.count(State.DONE),
        waiting=ledger.search.count(search.Query(verdict=search.WAITING)),
        queues=[(names.get(t, t), *one, ledger.jobs.last_cause(t)) for t, one in backlog.items()],
        latest=ledger.history.studies(limit=1),
        health=site.health(),
        free=free if free < math.inf else None,
        in_use=ledger.versions.in_use(),
    )


@router.get("/users")
def users(request: Request, visitor: Administrator) -> Response:
    return _users(request, visitor)


@router.post("/users")
def add_user(
    request: Request,
    visitor: Administrator,
    name: LineField,
    role: Annotated[UserRole, Form()],
    password: Password,
    full_name: LineField = "",
) -> Response:
    entry = visitor.entry("add account", detail=f"{name} as {role}")
    try:
        visitor.site.ledger.accounts.add(name, full_name, role, password, entry)
    except AccountError as error:
        return _users(request, visitor, str(error), name=name, full_name=full_name, role=role)
    return redirect("/users")


@router.post("/users/change")
def change_user(
    visitor: Administrator,
    name: LineField,
    role: Annotated[UserRole | None, Form()] = None,
    disabled: Annotated[bool | None, Form()] = None,
    password: Password = "",
) -> Response:
    accounts = visitor.site.ledger.accounts
    if accounts.get(name) == visitor.account or not (role or password or disabled is not None):
        raise HTTPException(400, "Only another administrator can change your own account.")
    entry = visitor.entry("change account")
    accounts.change(name, entry, role=role, password=password or None, disabled=disabled)
    return redirect("/users?changed")


def _users(request: Request, visitor: Visitor, problem: str = "", **typed: str) -> Response:
    told = {"accounts": visitor.site.ledger.accounts.all(), "problem": problem, "typed": typed}
    return render(request, "users", 400 if problem else 200, **told)


@router.get("/audit")
def audit(
    request: Request,
    visitor: Administrator,
    account: Line = "",
    study: Line = "",
    before: Annotated[int | None, Query(ge=0, lt=2**62)] = None,
) -> Response:
    visitor.record("view audit log")
    entries = visitor.site.ledger.audit.page(account, study, before, AUDIT_PAGE)
    older = entries[-1].number if len(entries) == AUDIT_PAGE else None
    people = {one.name: one.full_name for one in visitor.site.ledger.accounts.all()}
    shown = {"entries": entries, "older": older, "people": people}
    return render(request, "audit", 200, account=account, study=study, **shown)


@router.get("/models")
def models(request: Request, visitor: Administrator, study: Line = "") -> Response:
    ledger = visitor.site.ledger
    cases, used = ledger.cases.all(), [one.name for one in ledger.versions.in_use().values()]
    return render(
        request,
        "models",
        versions=ledger.versions.all(),
        used=used,
        counts=Counter(one.analysis for one in cases),
        cases=[one for one in cases[::-1] if study in ("", one.study)][:CASES_LISTED],
        study=study,
    )


@router.post("/models/{deed}")
def choose_model(
    visitor: Administrator, deed: Literal["promote", "roll-back"], name: LineField
) -> Response:
    versions = visitor.site.ledger.versions
    change = versions.promote if deed == "promote" else versions.roll_back
    change(name, visitor.entry(f"{deed.replace('-', ' ')} model", detail=name))
    return redirect("/models")


@router.post("/cases/drop")
def drop_case(visitor: Administrator, study: LineField) -> Response:
    for key in visitor.site.ledger.cases.drop(study, visitor.entry("drop training case", study)):
        visitor.site.store.delete(key)
    return redirect("/models")
