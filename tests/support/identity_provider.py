"""A stand-in OpenID Connect provider, which checks the client's secret and its PKCE proof."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

CLIENT, SECRET = "pillion", "shared"


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.issuer, self.granted = f"http://127.0.0.1:{self.server_port}", {}
        self.key = RSAKey.generate_key(2048, {"kid": "1"})
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def way_back(self, address, key=None, **claims):
        """Where someone who was sent to `address` goes once they have signed in."""
        asked, code = dict(parse_qsl(urlsplit(address).query)), secrets.token_hex()
        now = int(time.time())
        usual = {"iss": self.issuer, "aud": asked["client_id"], "nonce": asked["nonce"]}
        usual |= {"iat": now, "exp": now + 600}
        token = jwt.encode({"alg": "RS256", "kid": "1"}, usual | claims, key or self.key)
        self.granted[code, asked["code_challenge"], asked["redirect_uri"]] = token
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer = self.server.issuer
        places = ("authorization_endpoint", "token_endpoint", "jwks_uri")
        pages = {
            "/.well-known/openid-configuration": {"issuer": issuer}
            | {name: f"{issuer}/{name}" for name in places},
            "/jwks_uri": {"keys": [self.server.key.as_dict(private=False)]},
        }
        self._answer(200, pages[self.path])

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        grant = form["code"], proof.decode().rstrip("="), form["redirect_uri"]
        basic = base64.b64encode(f"{CLIENT}:{SECRET}".encode()).decode()
        token = self.server.granted.pop(grant, None)
        if token and self.headers["Authorization"] == f"Basic {basic}":
            self._answer(200, {"access_token": "a", "token_type": "Bearer", "id_token": token})
        else:
            self._answer(400, {"error": "invalid_grant"})

    def _answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
