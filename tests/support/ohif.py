"""OHIF's own build, served in front of an Orthanc."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request

from tests.support.processes import direct

DIST = Path(__file__).parents[2] / ".tools/ohif/package/dist"
SHIPPED = (Path(__file__).parents[2] / "deploy/compose/ohif/app-config.js").read_text()
CONFIG = json.loads(SHIPPED.removeprefix("window.config =").rstrip(";\n"))
CONFIG["investigationalUseDialog"] = {"option": "never"}  # it would cover the overlay


@contextmanager
def serve_ohif(orthanc_url):
    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            with suppress(ConnectionError):
                super().__init__(*arguments, directory=DIST)

        def do_GET(self):
            if self.path.startswith("/dicom-web"):
                headers = {name: self.headers[name] for name in ("Accept", "Host")}
                try:
                    reply = direct.open(Request(orthanc_url + self.path, headers=headers))
                except HTTPError as error:
                    reply = error
                with reply:
                    self.reply(reply.status, reply.headers["Content-Type"], reply.read())
            elif self.path.startswith("/app-config.js"):
                self.reply(200, "text/javascript", f"window.config={json.dumps(CONFIG)}".encode())
            else:
                if not Path(self.translate_path(self.path)).is_file():
                    self.path = "/index.html"
                super().do_GET()

        def reply(self, status, kind, body):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
