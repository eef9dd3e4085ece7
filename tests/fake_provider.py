"""An OpenID Connect provider on loopback, which lets everyone in as `claims` says."""

import base64
import hashlib
import json
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey

CLIENT_ID, SECRET = "workup", "the client's secret"


class FakeProvider:
    def __init__(self):
        self.claims = {"sub": "subject-1", "name": "Outside reader"}
        self.key = self.signing_key = ECKey.generate_key("P-256", {"kid": "1"})
        self.granted = {}

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        # With a path of its own, since a later provider may get the same port.
        self.issuer = f"http://127.0.0.1:{self._server.server_port}/{uuid.uuid4().hex}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def settings(self):
        return {
            "issuer": self.issuer,
            "client_id": CLIENT_ID,
            "client_secret": SECRET,
            "name": "the hospital",
        }

    def authorise(self, address):
        """Returns the address that the browser is sent back to."""
        asked, code = dict(parse_qsl(urlsplit(address).query)), uuid.uuid4().hex
        self.granted[code] = asked
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def tokens(self, form, authorisation):
        asked = self.granted.pop(form.get("code"), {})
        proof = base64.urlsafe_b64encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest())
        if asked.get("code_challenge") != proof.decode().rstrip("=") or not authorisation:
            return {"error": "invalid_grant"}
        now = int(time.time())
        usual = {"iss": self.issuer, "aud": CLIENT_ID, "iat": now, "exp": now + 60, "nonce": asked["nonce"]}
        signed = jwt.encode({"alg": "ES256", "kid": "1"}, usual | self.claims, self.signing_key)
        return {"access_token": "unused", "token_type": "Bearer", "id_token": signed}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        fake = self.server.fake
        if "/authorize" in self.path:
            self._send({}, 302, Location=fake.authorise(self.path))
        elif self.path.endswith("/jwks"):
            self._send({"keys": [fake.key.as_dict(private=False)]})
        else:
            paths = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "jwks"}
            addresses = {name: f"{fake.issuer}/{path}" for name, path in paths.items()}
            self._send(
                {"issuer": fake.issuer, "id_token_signing_alg_values_supported": ["ES256"], **addresses}
            )

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self._send(self.server.fake.tokens(form, self.headers["Authorization"]))

    def _send(self, document, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass
