"""Signing in through the site's OpenID Connect provider: the code flow, with PKCE."""

import hashlib
from typing import Any

import structlog
from authlib.integrations.starlette_client import OAuth
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.middleware.sessions import SessionMiddleware

from pillion.config import ConfigError
from pillion.console.access import address_of
from pillion.console.fields import Text
from pillion.console.sign_in import begin_session, sign_in_page
from pillion.console.site import Site
from pillion.logs import describe
from pillion.state.audit import Entry
from pillion.tls import client_context

CALLBACK = "/sign-in/oidc/done"
FLOW_SECONDS = 600

log = structlog.get_logger(role="console")


def install(app: FastAPI, site: Site) -> None:
    provider, settings = site.settings.oidc, site.settings
    assert provider
    try:
        secret = provider.client_secret()
    except OSError as error:
        raise ConfigError(f"cannot read {provider.client_secret_file}: {error.strerror}") from None
    client = OAuth().register(
        "provider",
        client_id=provider.client_id,
        client_secret=secret,
        server_metadata_url=f"{str(provider.issuer).rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": provider.scopes,
            "code_challenge_method": "S256",
            "verify": client_context(settings),
        },
    )
    # This cookie carries only the flow's state, under a key that every replica can derive.
    key = hashlib.sha256(f"flow {secret}".encode()).hexdigest()
    app.add_middleware(
        SessionMiddleware, key, "pillion-flow", FLOW_SECONDS, "/sign-in", https_only=site.is_https
    )

    async def failed(request: Request, error: Exception) -> Response:
        log.warning("sign-in through the identity provider failed", cause=describe(error))
        problem = "The identity provider did not sign you in. Try again, or ask an administrator."
        entry = Entry("", address_of(request), "failed sign-in", detail="identity provider")
        await run_in_threadpool(site.ledger.audit.record_once, entry, FLOW_SECONDS)
        return await run_in_threadpool(sign_in_page, request, site, "/", 401, problem)

    @app.get("/sign-in/oidc", include_in_schema=False)
    async def begin(request: Request, to: Text = "/") -> Response:
        request.session["to"] = to[:500]
        back = f"{str(settings.console_url).rstrip('/')}{CALLBACK}"
        try:
            onward: Response = await client.authorize_redirect(request, back)
        except Exception as error:  # Authlib passes on its HTTP and JOSE libraries' errors
            return await failed(request, error)
        return onward

    @app.get(CALLBACK, include_in_schema=False)
    async def finish(request: Request) -> Response:
        try:
            claims = (await client.authorize_access_token(request))["userinfo"]
        except Exception as error:
            return await failed(request, error)
        return await run_in_threadpool(admit, request, claims, request.session.pop("to", "/"))

    def admit(request: Request, claims: dict[str, Any], to: str) -> Response:
        name = str(claims.get("name") or claims.get("preferred_username") or claims["sub"])
        subject, role = f"{claims['iss']} {claims['sub']}", provider.role_of(claims)
        if role and not (account := site.ledger.accounts.admit(subject, name, role)).disabled:
            return begin_session(request, site, account, to)
        site.ledger.audit.record(Entry("", address_of(request), "failed sign-in", detail=name))
        return sign_in_page(request, site, to, 403, "You have no role here. Ask an administrator.")
