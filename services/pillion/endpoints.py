"""The HTTP port: `/metrics`, `/healthz` and `/readyz` in every process, and the console in some."""

import asyncio
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import uvicorn
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from pillion.config import Settings

DRAIN_SECONDS = 5

Checks = dict[str, Callable[[], bool]]


@dataclass
class Endpoints:
    """The service adds to its checks, and gives it the console, while it starts."""

    alive: Checks = field(default_factory=dict)
    ready: Checks = field(default_factory=lambda: {"starting": lambda: False})
    console: ASGIApp | None = None
    # Threads of their own: a busy console must not get the process killed.
    probing: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(32))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        probes: dict[str, Callable[[], Response]] = {
            "/metrics": lambda: Response(generate_latest(), media_type=CONTENT_TYPE_LATEST),
            "/healthz": partial(_report, self.alive),
            "/readyz": partial(_report, self.ready),
        }
        answer: ASGIApp
        if probe := probes.get(scope["path"]):
            answer = await asyncio.wrap_future(self.probing.submit(probe))
        elif "starting" in self.ready:
            answer = PlainTextResponse("Pillion is starting.\n", 503, {"Refresh": "2"})
        else:
            answer = self.console or PlainTextResponse("try /metrics, /healthz or /readyz\n", 404)
        await answer(scope, receive, send)


def _report(checks: Checks) -> Response:
    if names := [name for name, check in dict(checks).items() if not check()]:
        return PlainTextResponse(f"failing: {', '.join(names)}\n", 503)
    return PlainTextResponse("ok\n")


@contextmanager
def serve_http(settings: Settings) -> Iterator[Endpoints]:
    host, endpoints = settings.http_host, Endpoints()
    config = uvicorn.Config(
        endpoints,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,  # a search's address holds a patient's name
        server_header=False,
        timeout_graceful_shutdown=DRAIN_SECONDS,
        ssl_certfile=settings.tls_certificate if settings.http_tls else None,
        ssl_keyfile=settings.tls_key if settings.http_tls else None,
    )
    server, both = uvicorn.Server(config), host.version == 6 and host.is_unspecified
    family = socket.AF_INET6 if host.version == 6 else socket.AF_INET
    address = (str(host), settings.http_port)
    with socket.create_server(address, family=family, dualstack_ipv6=both) as listening:
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=[[listening]], name="http", daemon=True)
        thread.start()
        try:
            yield endpoints
        finally:
            server.should_exit = True
            thread.join(DRAIN_SECONDS)
