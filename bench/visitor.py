"""Someone who fills in a site's forms, and keeps its cookies."""

import requests

from bench.site import Client, Site


class Visitor:
    def __init__(self, site: Site) -> None:
        self.site, self._session = site, requests.Session()
        self._session.trust_env = False

    @property
    def cookies(self) -> dict[str, str]:
        return {name: value or "" for name, value in self._session.cookies.items()}

    @property
    def headers(self) -> dict[str, str]:
        cookies = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        return {"Cookie": cookies, "X-CSRFToken": self.cookies.get("csrftoken", "")}

    def get(self, path: str) -> str:
        return self._send("GET", path, {})

    def post(self, path: str, /, **fields: str) -> str:
        return self._send("POST", path, fields)

    def client(self) -> Client:
        """A far lighter one, for what is timed."""
        return Client(self.site.port, self.headers)

    def _send(self, method: str, path: str, fields: dict[str, str]) -> str:
        response = self._session.request(
            method,
            self.site.url + path,
            data=fields,
            headers=self.headers,
            allow_redirects=False,
            timeout=120,
        )
        response.raise_for_status()
        return response.text
