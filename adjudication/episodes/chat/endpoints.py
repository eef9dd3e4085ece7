"""The endpoints that the operator has named in the environment. Only their names ever leave this package."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

from scoring.errors import InputError

OPENAI = "openai"
OPENAI_URL = "https://api.openai.com/v1"
HIDDEN = "[hidden]"
HOW_TO_ADD = "The operator adds one by setting WORKUP_ENDPOINT_<NAME>_URL, and _KEY if it needs a key."

_API_VERSION = re.compile(r"\?api-version=([\w.-]+)$", re.ASCII)
_URL_VARIABLE = re.compile(r"WORKUP_ENDPOINT_([A-Z0-9_]+)_URL")
# Servers without keys are given a word such as EMPTY, which a model may well use in its answer.
_SHORTEST_REAL_KEY = 8
# Providers quote a key with its middle starred out, and a gateway may name the address behind it.
_LOOKS_PRIVATE = re.compile(
    r"https?://\S+|[\w-]*\*{3,}[\w-]*|\bsk-[\w.-]{4,}|\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?", re.IGNORECASE
)


@dataclass(frozen=True)
class Endpoint:
    name: str
    url: str = field(repr=False)
    key: str = field(default="", repr=False)
    timeout: float = 300
    retries: int = 6
    api_version: str = ""

    def without_secrets(self, text: str) -> str:
        """For a model's reply, which must otherwise stay as it is."""
        keys = [self.key] if len(self.key) >= _SHORTEST_REAL_KEY else []
        for secret in (self.url, *keys):
            text = text.replace(secret, HIDDEN)
        return text

    def scrubbed(self, text: str) -> str:
        """For an error, where hiding too much does no harm."""
        address = urlsplit(self.url)
        host = address.netloc.rpartition("@")[2]
        password = unquote(address.password or "")
        secrets = {self.key, quote(self.key, safe=""), password, host, address.hostname or ""}
        text = _LOOKS_PRIVATE.sub(HIDDEN, self.without_secrets(text))
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            text = re.sub(re.escape(secret), HIDDEN, text, flags=re.IGNORECASE)
        return text


def configured() -> dict[str, Endpoint]:
    """By name, in alphabetical order. A variable that cannot work is named, and its value is not."""
    found = {}
    if _value("OPENAI_BASE_URL") or _value("OPENAI_API_KEY"):
        found[OPENAI] = _endpoint(OPENAI.upper(), "OPENAI_BASE_URL", "OPENAI_API_KEY", default_url=OPENAI_URL)
    for variable in os.environ:
        if (match := _URL_VARIABLE.fullmatch(variable)) and _value(variable):
            endpoint = _endpoint(match[1], variable, f"WORKUP_ENDPOINT_{match[1]}_KEY")
            found[endpoint.name] = endpoint
    return dict(sorted(found.items()))


def holds_secret(text: str) -> bool:
    """Whether it has the key of an endpoint, or what looks like a key or an address."""
    is_known = any(endpoint.without_secrets(text) != text for endpoint in configured().values())
    return is_known or bool(_LOOKS_PRIVATE.search(text) or re.search(r"\b(Bearer |AIza|hf_\w{8})", text))


def endpoint_named(name: str = "") -> Endpoint:
    """Without a name, the only one that there is."""
    endpoints = configured()
    if not endpoints:
        raise InputError(f"No model endpoint is configured. {HOW_TO_ADD}")
    if not name and len(endpoints) == 1:
        return next(iter(endpoints.values()))
    if name.lower() not in endpoints:
        # The name is not repeated, since someone may have given an address or a key in its place.
        problem = "No endpoint has that name" if name else "There are several endpoints"
        raise InputError(f"{problem}. Choose one of: {', '.join(endpoints)}.")
    return endpoints[name.lower()]


def _endpoint(name: str, url_variable: str, key_variable: str, default_url: str = "") -> Endpoint:
    given = _value(url_variable) or default_url
    version = _API_VERSION.search(given)
    url = _API_VERSION.sub("", given).rstrip("/").removesuffix("/chat/completions")
    if not _is_address(url):
        raise InputError(
            f"{url_variable} is not an endpoint's address. Give one that starts with http:// or https://, "
            "with no query but ?api-version=. Most end in /v1."
        )
    key = _value(key_variable)
    if not re.fullmatch(r"[!-~]*", key):
        raise InputError(f"{key_variable} holds a space or a character that no key has. Copy the key again.")
    timeout = _number(f"WORKUP_ENDPOINT_{name}_TIMEOUT", Endpoint.timeout, 0.1, 3600)
    retries = _number(f"WORKUP_ENDPOINT_{name}_RETRIES", Endpoint.retries, 0, 20)
    return Endpoint(name.lower(), url, key, timeout, int(retries), version[1] if version else "")


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_place = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_place and parts.scheme in ("http", "https") and not re.search(r"[^!-~]|[?#]", url)


def _number(variable: str, default: float, low: float, high: float) -> float:
    text = _value(variable) or str(default)
    if not re.fullmatch(r"\d*\.?\d+", text) or not low <= float(text) <= high:
        raise InputError(f"{variable} must be a number from {low:g} to {high:g}. Correct it, or unset it.")
    return float(text)


def _value(variable: str) -> str:
    return os.environ.get(variable, "").strip()
