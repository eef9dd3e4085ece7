"""One HTTP exchange with an endpoint. No exception of the SDK leaves it, since those quote the address."""

import json
import math
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

from adjudication.episodes.chat.endpoints import OPENAI, Endpoint


@dataclass(frozen=True)
class Fault:
    """A request that brought no reply. `said` is the endpoint's own text, and is not yet scrubbed."""

    what: str
    status: int | None = None
    said: str = ""
    codes: frozenset[str] = frozenset()
    retry_after: float = 0


class Transport:
    def __init__(self, endpoint: Endpoint) -> None:
        # Importing it takes most of a second, which no other command should pay.
        import openai

        self._sdk = openai.OpenAI(
            base_url=endpoint.url,
            # Given no key, the SDK would send OPENAI_API_KEY to this other endpoint.
            api_key=endpoint.key or "none",
            timeout=openai.Timeout(endpoint.timeout, connect=min(10, endpoint.timeout)),
            # The SDK's own waits cannot be interrupted, and it retries a spent quota.
            max_retries=0,
            # Cases go only where the operator said.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )
        withheld = [] if endpoint.name == OPENAI else _headers_meant_for_openai()
        self._headers = dict.fromkeys(withheld, openai.omit)

    def send(self, request: Mapping[str, Any]) -> dict[str, Any] | Fault:
        import openai

        try:
            response = self._sdk.chat.completions.with_raw_response.create(
                **request, extra_headers=self._headers
            )
        except openai.APITimeoutError:
            return Fault("did not answer in time")
        except openai.APIConnectionError:
            return Fault("could not be reached")
        except openai.APIStatusError as error:
            return _refused(error.status_code, error.body, _retry_after(error.response.headers))
        try:
            document = json.loads(response.content)
        except (ValueError, RecursionError):
            document = None
        return (
            document if isinstance(document, dict) else Fault("sent something other than a chat completion")
        )

    def close(self) -> None:
        self._sdk.close()


def _headers_meant_for_openai() -> list[str]:
    """The SDK takes these from the environment, whichever endpoint it talks to."""
    custom = (
        line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    )
    return ["OpenAI-Organization", "OpenAI-Project", *filter(None, custom)]


def _refused(status: int, body: object, retry_after: float) -> Fault:
    error = body if isinstance(body, dict) else {"message": body}
    said = str(error.get("message") or error.get("detail") or "")
    codes = frozenset(str(error[name]) for name in ("code", "type", "param") if error.get(name))
    return Fault(f"answered {status}", status, said, codes, retry_after)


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
