"""One HTTP exchange with an endpoint. No exception of the SDK leaves it, since those quote the address."""

import json
import math
import os
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from adjudication.episodes.chat.endpoints import OPENAI, Endpoint
from adjudication.episodes.chat.faults import NO_COMPLETION, NO_CONNECTION, Fault


class Transport:
    def __init__(self, endpoint: Endpoint) -> None:
        # Importing it takes most of a second, which no other command should pay.
        import openai

        self._sdk = openai.OpenAI(
            base_url=endpoint.url,
            default_query={"api-version": endpoint.api_version} if endpoint.api_version else None,
            # Given no key, the SDK would send OPENAI_API_KEY to this other endpoint.
            api_key=endpoint.key or "none",
            timeout=openai.Timeout(endpoint.timeout, connect=min(10, endpoint.timeout)),
            # The SDK's own waits cannot be interrupted, and it retries a spent quota.
            max_retries=0,
            # Cases go only where the operator said.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )
        withheld = [] if endpoint.name == OPENAI else _headers_meant_for_openai()
        self._headers: dict[str, Any] = dict.fromkeys(withheld, openai.omit)
        if endpoint.api_version and endpoint.key:
            # Where Azure's addresses with a version look for the key.
            self._headers["api-key"] = endpoint.key

    def send(self, request: Mapping[str, Any]) -> dict[str, Any] | Fault:
        import openai

        fields = dict(request)
        try:
            response = self._sdk.chat.completions.with_raw_response.create(
                model=fields.pop("model"),
                messages=fields.pop("messages"),
                extra_body=fields,
                extra_headers=self._headers,
            )
        except openai.APIConnectionError as error:
            # By name, since the SDK's versions rest on different HTTP packages.
            if type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout"):
                return NO_CONNECTION
            is_late = isinstance(error, openai.APITimeoutError)
            return Fault("did not answer in time" if is_late else "broke off the connection")
        except openai.APIStatusError as error:
            return _refused(error.status_code, error.body, _retry_after(error.response.headers))
        try:
            document = json.loads(response.content)
        except (ValueError, RecursionError):
            document = None
        match document:
            # A gateway has answered 200 before the model's server failed.
            case {"error": {"code": int(status)}} | [{"error": {"code": int(status)}}, *_] if status >= 400:
                return _refused(status, document, 0)
            case {"error": str() | dict()} if not document.get("choices"):
                return _refused(None, document, 0)
        return document if isinstance(document, dict) else NO_COMPLETION

    def close(self) -> None:
        self._sdk.close()


def _headers_meant_for_openai() -> list[str]:
    """The SDK takes these from the environment, whichever endpoint it talks to."""
    custom = (
        line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    )
    return ["OpenAI-Organization", "OpenAI-Project", *filter(None, custom)]


def _refused(status: int | None, body: object, retry_after: float) -> Fault:
    # Gemini wraps its error in a list.
    error = body[0] if isinstance(body, list) and body else body
    error = error.get("error") or error if isinstance(error, dict) else error
    details = error if isinstance(error, dict) else {"message": error}
    said = str(details.get("message") or details.get("detail") or "")
    codes = frozenset(str(details[name]) for name in ("code", "type", "param") if details.get(name))
    return Fault(f"answered {status or 'with an error'}", status, said, codes, retry_after)


def _retry_after(headers: Mapping[str, str]) -> float:
    """In seconds. The header holds a number or a date, and OpenAI adds one in milliseconds."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        try:
            seconds = float(headers.get(name, "")) / per_second
        except ValueError:
            continue
        if math.isfinite(seconds):
            return max(0, seconds)
    try:
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except (ValueError, OverflowError):
        return 0
