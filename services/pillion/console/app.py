"""The console's routes put together, and what holds for every request."""

from pathlib import Path
from urllib.parse import quote

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pillion.config.peers import caller_at
from pillion.console import (
    account,
    administration,
    api,
    files,
    oidc,
    pages,
    reviewing,
    sign_in,
    signs,
    spreadsheets,
    uploads,
)
from pillion.console.access import REFRESH_HEADER, address_of
from pillion.console.rendering import redirect, render
from pillion.console.site import Site
from pillion.logs import SafeError, describe
from pillion.state.outages import OutageError
from pillion.state.store import MissingFileError
from pillion.version import VERSION

LARGEST_FORM = 2**19
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; "
    "form-action 'self'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
ONLY_HTTPS = {"Strict-Transport-Security": f"max-age={365 * 86_400}"}

log = structlog.get_logger(role="console")


def console(site: Site) -> ASGIApp:
    # FastAPI's own pages of documentation would load scripts from the internet.
    app = FastAPI(title="Pillion", version=VERSION, openapi_url=None)
    app.state.site = site
    for part in (
        sign_in,
        pages,
        files,
        reviewing,
        signs,
        uploads,
        spreadsheets,
        account,
        administration,
    ):
        app.include_router(part.router, include_in_schema=False)
    app.include_router(api.router)
    if site.settings.oidc:
        oidc.install(app, site)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (HTTPException, RequestValidationError, SafeError, Exception):
        app.add_exception_handler(kind, _explain)
    headers = HEADERS | ONLY_HTTPS if site.is_https else HEADERS

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        await (_refusal(Request(scope), site) or app)(scope, receive, with_headers)

    return guarded


def _refusal(request: Request, site: Site) -> Response | None:
    """Metrics often need an open address. Passwords must not cross a network for that alone."""
    if not (site.settings.console_url or site.is_https or _is_local(address_of(request))):
        return Response("The console answers other machines once console_url is set.\n", 403)
    # A form is read before anyone is known to be signed in.
    size = int(request.headers.get("Content-Length", 0))
    if request.method != "PUT" and (size > LARGEST_FORM or "Transfer-Encoding" in request.headers):
        return Response("The request is too large, or does not say how large it is.\n", 413)
    return None


def _is_local(address: str) -> bool:
    try:
        return caller_at(address).is_loopback
    except ValueError:  # a proxy can name anything
        return False


def _explain(request: Request, error: Exception) -> Response:
    headers = None
    match error:
        case HTTPException():
            status, message, headers = error.status_code, error.detail, error.headers
        case RequestValidationError():
            problems = {one["loc"][:2][-1]: one["msg"] for one in error.errors()}
            status, message = 422, "; ".join(f"{k}: {text}" for k, text in problems.items())
        case OutageError():
            status, message = 503, f"Try again shortly: {error}."
        case SafeError():
            status, message = 410 if isinstance(error, MissingFileError) else 400, str(error)
        case _:
            log.error("cannot answer a request", cause=describe(error))
            status, message = 500, "Pillion could not do this. The cause is in its log."
    scripted = request.method == "PUT" or REFRESH_HEADER in request.headers
    if scripted or request.url.path.startswith("/api"):
        return JSONResponse({"detail": message}, status, headers)
    if status == 401:
        wanted = f"{request.url.path}?{request.url.query}".rstrip("?")
        back = request.method == "GET" and wanted != "/"
        return redirect(f"/sign-in?to={quote(wanted, safe='')}" if back else "/sign-in")
    return render(request, "problem", status, message=message)
