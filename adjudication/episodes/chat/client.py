"""Asks a model, waits out an endpoint's passing faults, and learns which options it takes."""

import random
import re
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

from adjudication.episodes.chat.endpoints import Endpoint
from adjudication.episodes.chat.faults import (
    DROPPED,
    NO_COMPLETION,
    NO_CONNECTION,
    THE_MODEL,
    Cause,
    ChatError,
    Fault,
)
from adjudication.episodes.chat.messages import (
    ChatRequest,
    Completion,
    Format,
    Message,
    read_completion,
    storable_reply,
)
from adjudication.episodes.chat.options import ChatOptions, in_words
from adjudication.episodes.chat.transport import Transport
from adjudication.episodes.replies import without_thinking

# What Ollama reckons for an image, and half of its default context.
_IMAGE_TOKENS, _SURELY_FITS = 768, 2048

# Called with each reply that was paid for and is no answer, and with why it is none.
Wasted = Callable[[Completion, str], object]

FIRST_WAIT = 1.0
LONGEST_WAIT = 60.0
# Each is paid for, and the cause seldom passes.
RETRIES_WHEN_EMPTY = 2

_NAMES_THE_FORMAT = re.compile(r"response.format|json.schema|json.object|grammar|guided", re.IGNORECASE)
# What takes the place of a field that was refused. Without a seed, a reply is as good a sample.
_INSTEAD = {"max_tokens": "max_completion_tokens", "seed": None}
_ALSO_CALLED = {"image_detail": ["detail"], "reasoning_effort": ["reasoning_effort", "reasoning", "thinking"]}


class _ContextWatch:
    """``counted`` is a prompt's tokens, and ``before`` what was counted without its last two messages."""

    def __init__(self) -> None:
        # The longest prompt that is known to have arrived whole.
        self._fits = _SURELY_FITS

    def suspects(self, messages: Sequence[Message], counted: int, before: int | None, server: object) -> bool:
        if server == "fp_ollama" and _at_least(messages) > _SURELY_FITS / 2:
            return True
        if not before or counted == before:
            return False
        # What is dropped can be shorter than what is new, so the count need not fall.
        expected = before + _at_least(messages[-2:])
        return counted < before or (_SURELY_FITS < counted < expected and expected > self._fits)

    def arrived_whole(self, messages: Sequence[Message], counted: int, before: int | None) -> None:
        """After a check, so that an endpoint that counts little for an image is checked only a few times."""
        self._fits = max(self._fits, counted, (before or 0) + _at_least(messages[-2:]))


def _at_least(messages: Sequence[Message]) -> int:
    """Their tokens, as Ollama would reckon them."""
    contents = (message["content"] for message in messages)
    parts = [part for each in contents for part in ([{"text": each}] if isinstance(each, str) else each)]
    return sum(len(part["text"]) // 6 if isinstance(part, dict) else _IMAGE_TOKENS for part in parts)


class ChatInterrupted(Exception):
    """`stop` was set before a request was sent, or during a wait."""


class ChatClient:
    """Threads may share one. They then share what it has learnt, and all wait when one is rate-limited."""

    def __init__(
        self,
        endpoint: Endpoint,
        model: str,
        options: ChatOptions | None = None,
        *,
        stop: threading.Event | None = None,
    ) -> None:
        self.endpoint = endpoint
        self.model = model
        self.options = options or ChatOptions()
        self.stop = stop or threading.Event()
        self._formats: dict[str, Format] = {}
        self._renamed: dict[str, str | None] = {}
        self._accepted: set[str] = set()
        self._context = _ContextWatch()
        self._quiet_until = 0.0
        self._was_reached = False
        self._troubles: dict[int, str] = {}
        self._transport = Transport(endpoint)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._transport.close()

    @property
    def trouble(self) -> str:
        """The last error of a request that is being tried again. Empty if none is."""
        return next(reversed(self._troubles.copy().values()), "")

    def complete(
        self,
        messages: Sequence[Message],
        schema: dict[str, Any] | None,
        schema_name: str,
        *,
        tokens_before: int | None = None,
        wasted: Wasted = lambda *_: None,
    ) -> Completion:
        """A whole reply to the whole conversation, or the model's refusal. Anything else is a ChatError.

        The schema is sent as strict: every property required, and no others allowed. Check the reply all
        the same, since an endpoint may ignore the schema. Without one, the reply is prose.
        ``tokens_before`` is what the endpoint counted for this conversation without its last two messages.
        """
        form: Format = "text" if schema is None else self._formats.get(schema_name, "json_schema")
        request = ChatRequest(self.model, messages, schema, schema_name, form, self.options.request_fields)
        try:
            request, document, completion = self._exchange(request.renamed(self._renamed), wasted)
            counted, server = completion.input_tokens, document.get("system_fingerprint")
            if counted and self._context.suspects(messages, counted, tokens_before, server):
                self._check_nothing_dropped(request, completion, wasted)
                self._context.arrived_whole(messages, counted, tokens_before)
            return completion
        finally:
            self._troubles.pop(threading.get_ident(), None)

    def _check_nothing_dropped(self, request: ChatRequest, completion: Completion, wasted: Wasted) -> None:
        """Counts also fall where cached tokens are left out. More words at the start tell the two apart."""
        try:
            probe = self._probe(request.padded(), wasted)
            wasted(probe, "It only checked that the whole conversation arrives.")
            if (probe.input_tokens or 0) <= (completion.input_tokens or 0):
                raise self._error(DROPPED)
        except (ChatError, ChatInterrupted) as error:
            wasted(completion, str(error) or "It could not be checked.")
            raise

    def _probe(self, request: ChatRequest, wasted: Wasted) -> Completion:
        try:
            return self._exchange(request.with_little_room(), wasted, is_probe=True)[-1]
        except ChatError:
            # Some reasoning models refuse so low a limit.
            return self._exchange(request, wasted, is_probe=True)[-1]

    def _exchange(
        self, request: ChatRequest, wasted: Wasted, *, is_probe: bool = False
    ) -> tuple[ChatRequest, dict[str, Any], Completion]:
        """The request as it was accepted, and its reply."""
        retries, asked = 0, request.fields.keys()
        while True:
            self._wait(self._quiet_until - time.monotonic())
            document = self._transport.send(request.body)
            if document is not NO_CONNECTION:
                self._was_reached = True
            if isinstance(document, Fault):
                fault = document
            else:
                completion, spoilt = read_completion(document)
                fault = spoilt or NO_COMPLETION
                if completion:
                    self._learn(request, asked - request.fields.keys())
                    completion = self._as_recorded(completion, request)
                    if not spoilt or is_probe:
                        return request, document, completion
                    wasted(completion, self._sentence(spoilt))
            if plainer := self._plainer(request, fault):
                request = plainer
            elif retries < self._retries_for(fault):
                self._troubles[threading.get_ident()] = self._sentence(fault)
                self._back_off(fault, retries)
                retries += 1
            else:
                if not self._was_reached:
                    # No case is to blame, and each further one would wait as long.
                    fault = replace(fault, known_cause=Cause.NEVER_REACHED)
                raise self._error(fault, f"It was tried {retries + 1} times." if retries else "")

    def _learn(self, request: ChatRequest, refused: set[str]) -> None:
        """Only from a request that worked, so that one bad case costs the others nothing."""
        self._formats[request.schema_name] = request.format
        self._accepted |= request.fields.keys()
        self._renamed |= {name: _INSTEAD[name] for name in refused}

    def _plainer(self, request: ChatRequest, fault: Fault) -> ChatRequest | None:
        """The request without what the endpoint objects to, if it is still the same test of the model."""
        is_untried = request.schema_name not in self._formats
        if fault.cause == Cause.SIZE:
            return request.with_smaller_pictures()
        if fault.status == 500 and is_untried and _NAMES_THE_FORMAT.search(fault.said):
            return request.in_plainer_format()
        if fault.cause != Cause.UNKNOWN:
            return None
        # Servers that lack the newer name ignore it silently, while models that need it say so.
        if "max_tokens" in request.fields and fault.named(["max_completion_tokens"]):
            return request.renamed({"max_tokens": _INSTEAD["max_tokens"]})
        if "seed" in request.fields and fault.named(["seed"]):
            return request.renamed({"seed": None})
        for name in request.fields.keys() - self._accepted:
            if fault.named(_ALSO_CALLED.get(name, [name])):
                raise self._error(replace(fault, known_cause=Cause.OPTION), self._advice_on(name))
        # Some servers do not say what they object to.
        return request.in_plainer_format() if is_untried else None

    def _advice_on(self, name: str) -> str:
        if name in self.options.extra_fields:
            return "Correct the extra fields."
        option = "token limit" if name.endswith("_tokens") else in_words(name)
        return f"Leave the {option} unset, or give another."

    def _as_recorded(self, completion: Completion, request: ChatRequest) -> Completion:
        text = self.endpoint.without_secrets(completion.text)
        # Some endpoints take a format and ignore it.
        is_obeyed = completion.refusal or without_thinking(text).startswith("{")
        return replace(
            completion,
            text=text,
            refusal=self._quotable(completion.refusal),
            format=request.format if is_obeyed else "text",
            request_fields=request.fields,
            changed_pictures=request.changed_pictures,
        )

    def _retries_for(self, fault: Fault) -> int:
        if fault.cause == Cause.EMPTY:
            return min(self.endpoint.retries, RETRIES_WHEN_EMPTY)
        return self.endpoint.retries if fault.cause == Cause.PASSING else 0

    def _back_off(self, fault: Fault, retries: int) -> None:
        """Exponential, and never less than Retry-After. Jitter keeps threads from returning together."""
        seconds = max(fault.retry_after, min(FIRST_WAIT * 2**retries, LONGEST_WAIT))
        if fault.status == 429:
            self._quiet_until = max(self._quiet_until, time.monotonic() + seconds)
        self._wait(seconds)

    def _wait(self, seconds: float) -> None:
        if self.stop.wait(max(0, seconds) * random.uniform(1, 1.25)):
            raise ChatInterrupted

    def _error(self, fault: Fault, more: str = "") -> ChatError:
        return ChatError(" ".join(filter(None, (self._sentence(fault), more, fault.remedy))), fault.cause)

    def _sentence(self, fault: Fault) -> str:
        what = "has no quota left" if fault.cause == Cause.QUOTA else fault.what
        # What it says of a key usually quotes part of it.
        said = "" if fault.cause == Cause.KEY else self._quotable(fault.said).rstrip(".")
        return f"The endpoint “{self.endpoint.name}” {what}{f': “{said}”' if said else ''}."

    def _quotable(self, said: str) -> str:
        name = rf"(?<!\w){re.escape(self.model)}(?!\w)"
        scrubbed = self.endpoint.scrubbed(storable_reply(said)[:5000])
        return " ".join(re.sub(name, THE_MODEL, scrubbed, flags=re.IGNORECASE).split())[:300]
