"""`/metrics`, `/healthz` and `/readyz`."""

import socket
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

Checks = dict[str, Callable[[], bool]]  # the service adds to them while it starts


def start_endpoints(host: str, port: int, alive: Checks, ready: Checks) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            match self.path.partition("?")[0]:
                case "/metrics":
                    self._reply(HTTPStatus.OK, generate_latest(), CONTENT_TYPE_LATEST)
                case "/healthz":
                    self._report(alive)
                case "/readyz":
                    self._report(ready)
                case _:
                    self._reply(HTTPStatus.NOT_FOUND, b"try /metrics, /healthz or /readyz\n")

        def _report(self, checks: Checks) -> None:
            if failing := [name for name, check in dict(checks).items() if not check()]:
                body = f"failing: {', '.join(failing)}\n"
                self._reply(HTTPStatus.SERVICE_UNAVAILABLE, body.encode())
            else:
                self._reply(HTTPStatus.OK, b"ok\n")

        def _reply(self, status: HTTPStatus, body: bytes, kind: str = "text/plain") -> None:
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            """Probes would drown the log."""

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    server = Server((host, port), Handler)
    threading.Thread(target=server.serve_forever, name="http", daemon=True).start()
    return server
