"""Asks a model, waits out an endpoint's passing faults, and learns which options it takes."""

import json
import random
import re
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from adjudication.episodes.chat.endpoints import Endpoint
from adjudication.episodes.chat.transport import Fault, Transport
from scoring.errors import InputError

Message = Mapping[str, Any]
Format = Literal["json_schema", "json_object", "text"]

FIRST_WAIT = 1.0
LONGEST_WAIT = 60.0
# A longer Retry-After means a daily limit, which is no use waiting for.
LONGEST_RETRY_AFTER = 600.0

_PLAINER: dict[Format, Format] = {"json_schema": "json_object", "json_object": "text"}
_NAMES_THE_FORMAT = re.compile(r"response.format|json.schema|json.object|grammar|guided", re.IGNORECASE)
# These come as 429, like a rate limit, but waiting does not help.
_NO_QUOTA = re.compile(r"insufficient_quota|credit_balance|(spend|usage)_limit|billing")


@dataclass(frozen=True)
class Completion:
    text: str
    # None if the endpoint does not count them.
    input_tokens: int | None
    output_tokens: int | None
    # Why the model declined. Empty if it did not.
    refusal: str = ""
    # It reached the limit on output tokens.
    cut_short: bool = False
    format: Format = "json_schema"


class ChatError(InputError):
    """No reply could be had. The message holds no address, key or model name, and may be stored and shown."""

    def __init__(self, message: str, *, fatal: bool = False) -> None:
        super().__init__(message)
        # Any other request would fail as well, so the caller should stop.
        self.fatal = fatal


class ChatInterrupted(Exception):
    """`stop` was set before a request was sent, or during a wait."""


class ChatClient:
    """Threads may share one. They then share what it has learnt, and all wait when one is rate-limited."""

    def __init__(
        self,
        endpoint: Endpoint,
        model: str,
        *,
        temperature: float | None = None,
        max_tokens: int | None = None,
        seed: int | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        self.endpoint = endpoint
        self.model = model
        self.stop = stop or threading.Event()
        self._sampling = {k: v for k, v in (("temperature", temperature), ("seed", seed)) if v is not None}
        self._max_tokens = max_tokens
        # Servers that lack the newer name ignore it silently, while models that need it say so.
        self._limit_name = "max_tokens"
        self._formats: dict[str, Format] = {}
        self._quiet_until = 0.0
        self._transport = Transport(endpoint)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._transport.close()

    def complete(
        self, messages: Sequence[Message], schema: dict[str, Any] | None, schema_name: str
    ) -> Completion:
        """The schema is sent as strict: every property required, and no others allowed. Check the reply
        all the same, since an endpoint may ignore the schema. Without one, the reply is prose."""
        form: Format = "text" if schema is None else self._formats.get(schema_name, "json_schema")
        retries = 0
        while True:
            self._wait(self._quiet_until - time.monotonic())
            request = self._request(messages, schema, schema_name, form)
            answer = self._transport.send(request)
            result = answer if isinstance(answer, Fault) else self._completion(answer, form)
            if isinstance(result, Completion):
                self._formats[schema_name] = form
                return result
            self._raise_if_fatal(result)
            if "max_tokens" in request and "max_completion_tokens" in result.said and _is_rejection(result):
                if _is_about_size(result):
                    raise self._error(result)
                self._limit_name = "max_completion_tokens"
            elif form in _PLAINER and _blames_format(result, has_worked=schema_name in self._formats):
                form = _PLAINER[form]
            elif _may_pass(result) and retries < self.endpoint.retries:
                self._back_off(result, retries)
                retries += 1
            else:
                raise self._error(result, f"It was tried {retries + 1} times." if retries else "")

    def _request(
        self, messages: Sequence[Message], schema: dict[str, Any] | None, name: str, form: Format
    ) -> dict[str, Any]:
        request: dict[str, Any] = {"model": self.model, "messages": list(messages), **self._sampling}
        if self._max_tokens is not None:
            request[self._limit_name] = self._max_tokens
        if schema is None:
            return request
        if form == "json_schema":
            described = {"name": name, "schema": schema, "strict": True}
            return request | {"response_format": {"type": form, "json_schema": described}}
        request["messages"] = _with_schema_in_words(messages, schema)
        return request if form == "text" else request | {"response_format": {"type": form}}

    def _completion(self, document: dict[str, Any], form: Format) -> Completion | Fault:
        match document:
            case {"choices": [{"message": dict(message)} as choice, *_]}:
                finish = choice.get("finish_reason")
            case _:
                return Fault("sent something other than a chat completion")
        usage = document["usage"] if isinstance(document.get("usage"), dict) else {}
        filtered = "The endpoint's content filter withheld the reply." if finish == "content_filter" else ""
        return Completion(
            text=self.endpoint.without_secrets(_text_of(message.get("content"))),
            input_tokens=_count(usage.get("prompt_tokens")),
            output_tokens=_count(usage.get("completion_tokens")),
            refusal=self._quotable(_text_of(message.get("refusal"))) or filtered,
            cut_short=finish == "length",
            format=form,
        )

    def _raise_if_fatal(self, fault: Fault) -> None:
        if fault.status in (401, 403):
            # Its own words are left out, since they usually quote part of the key.
            raise self._error(Fault(fault.what), "Ask the operator to check its key.", fatal=True)
        if fault.status == 402 or any(map(_NO_QUOTA.search, fault.codes)):
            raise self._error(Fault("has no quota left"), "Add credit or raise the limit.", fatal=True)
        if fault.status is not None and (fault.status in (404, 405) or fault.status < 400):
            remedy = "Check the model's name, and the endpoint's address. Most end in /v1."
            raise self._error(fault, remedy, fatal=True)
        if fault.retry_after > LONGEST_RETRY_AFTER:
            raise self._error(
                fault, f"It asks for a wait of {fault.retry_after / 60:.0f} minutes.", fatal=True
            )
        if _is_rejection(fault) and (options := fault.codes & self._sampling.keys()):
            raise self._error(fault, f"Leave the {min(options)} unset.", fatal=True)

    def _back_off(self, fault: Fault, retries: int) -> None:
        """Exponential, and never less than Retry-After. Jitter keeps threads from returning together."""
        seconds = max(fault.retry_after, min(FIRST_WAIT * 2**retries, LONGEST_WAIT))
        if fault.status == 429:
            self._quiet_until = max(self._quiet_until, time.monotonic() + seconds)
        self._wait(seconds)

    def _wait(self, seconds: float) -> None:
        if self.stop.wait(max(0, seconds) * random.uniform(1, 1.25)):
            raise ChatInterrupted

    def _error(self, fault: Fault, remedy: str = "", *, fatal: bool = False) -> ChatError:
        said = f": “{self._quotable(fault.said).rstrip('.')}”" if fault.said.strip() else ""
        message = f"The endpoint “{self.endpoint.name}” {fault.what}{said}. {remedy}"
        return ChatError(message.strip(), fatal=fatal)

    def _quotable(self, said: str) -> str:
        # Errors reach people who still read blind, so the model's name goes too.
        name = rf"(?<!\w){re.escape(self.model)}(?!\w)"
        text = re.sub(name, "[model]", self.endpoint.scrubbed(_text_of(said)[:5000]), flags=re.IGNORECASE)
        return " ".join(text.split())[:300]


def _is_rejection(fault: Fault) -> bool:
    return fault.status in (400, 415, 422, 501)


def _is_about_size(fault: Fault) -> bool:
    return bool(re.search(r"too large|context.(length|size|window)", f"{fault.said} {fault.codes}"))


def _blames_format(fault: Fault, *, has_worked: bool) -> bool:
    """Some servers do not say what they object to, and some say it with a 500."""
    if has_worked or _is_about_size(fault):
        return False
    return _is_rejection(fault) or (fault.status == 500 and bool(_NAMES_THE_FORMAT.search(fault.said)))


def _may_pass(fault: Fault) -> bool:
    return fault.status is None or fault.status in (408, 409, 429) or fault.status >= 500


def _with_schema_in_words(messages: Sequence[Message], schema: dict[str, Any]) -> list[Message]:
    """JSON mode does not carry the schema, and OpenAI refuses it unless a message mentions JSON."""
    words = f"Reply with one JSON object that fits this JSON Schema, and nothing else: {json.dumps(schema)}"
    match messages:
        case [{"role": "system", "content": str(content)}, *rest]:
            return [{"role": "system", "content": f"{content}\n\n{words}"}, *rest]
    return [{"role": "system", "content": words}, *messages]


def _text_of(content: object) -> str:
    """Fit to be stored: databases refuse NUL and half a surrogate pair."""
    if isinstance(content, list):
        return "".join(_text_of(part.get("text")) for part in content if isinstance(part, dict))
    return content.replace("\0", "").encode(errors="replace").decode() if isinstance(content, str) else ""


def _count(tokens: object) -> int | None:
    return tokens if type(tokens) is int and 0 <= tokens < 2**31 else None
