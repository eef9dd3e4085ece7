"""What a user may ask of a model besides the messages. Runs and the judge share these options."""

import json
import re
from argparse import ArgumentParser
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from adjudication.episodes.chat.endpoints import holds_secret
from scoring.errors import InputError
from scoring.text import UNSTORABLE

REASONING_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
IMAGE_DETAILS = ("auto", "low", "high", "original")
# The least and the most of each number.
RANGES = {"temperature": (0, 2), "max_tokens": (1, 1_000_000), "seed": (0, 2**31 - 1)}
LONGEST_EXTRA_FIELDS = 2000
EXAMPLE = '{"top_p": 0.9}'

_HAVE_AN_OPTION = {"temperature", "seed", "max_tokens", "max_completion_tokens", "reasoning_effort"}
# They choose who answers, what is asked or the reply's shape, or cut either short without a sign.
_WORKUPS_OWN = {
    *("model", "models", "fallbacks", "messages", "prompt", "system", "chat_template", "image_detail"),
    *("response_format", "stream", "stream_options", "n", "tools", "tool_choice", "functions"),
    *("function_call", "stop", "stop_sequences", "truncate_prompt_tokens"),
}
_NAMES_A_SECRET = re.compile(
    r"(^|[_-])((api|access|secret)[_-]?key(_id)?|api_?base|(base_?)?url|token|secret|password|auth(orization)?"
    r"|credentials?|headers|cookie)$|^key$"
)


@dataclass(frozen=True, kw_only=True)
class ChatOptions:
    """What is None or empty is not sent."""

    temperature: float | None = None
    max_tokens: int | None = None
    seed: int | None = None
    reasoning_effort: str | None = None
    image_detail: str | None = None
    extra_fields: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_ranges(self, RANGES)
        for name, choices in (("reasoning_effort", REASONING_EFFORTS), ("image_detail", IMAGE_DETAILS)):
            if getattr(self, name) not in (None, *choices):
                raise InputError(f"Give {in_words(name)} as one of: {', '.join(choices)}.")

    @classmethod
    def taken_from(cls, given: dict[str, Any]) -> "ChatOptions":
        """Removes its own options from those of a command, form or API call, and checks them."""
        found = {each.name: given.pop(each.name, None) for each in fields(cls)}
        found["extra_fields"] = _checked_extra_fields(found["extra_fields"] or {})
        return cls(**{name: value for name, value in found.items() if value != ""})

    @property
    def request_fields(self) -> dict[str, Any]:
        named = {name: value for name, value in vars(self).items() if value is not None}
        extra = named.pop("extra_fields")
        return {**extra, **named}


def in_words(name: str) -> str:
    return name.replace("_", " ")


def check_ranges(options: object, ranges: Mapping[str, tuple[int, int]]) -> None:
    for name, (low, high) in ranges.items():
        if (value := getattr(options, name)) is not None and not low <= value <= high:
            raise InputError(f"Give {in_words(name)} as a number from {low} to {high:,}.")


def _checked_extra_fields(given: object) -> dict[str, Any]:
    """They are stored, shown and exported with the run, so a secret among them is refused."""
    try:
        extra = json.loads(given) if isinstance(given, str) else given
        text = json.dumps(extra, allow_nan=False, ensure_ascii=False)
    except (ValueError, RecursionError):
        extra, text = None, ""
    if not isinstance(extra, dict) or UNSTORABLE.search(text):
        raise InputError(f"Give the extra fields as one JSON object, such as {EXAMPLE}.")
    if len(text) > LONGEST_EXTRA_FIELDS:
        raise InputError(f"The extra fields may have {LONGEST_EXTRA_FIELDS:,} characters at most.")
    if holds_secret(text) or any(map(_NAMES_A_SECRET.search, _names_in(extra))):
        raise InputError(
            "The extra fields are stored and exported, so they may hold no key, password or address. "
            "The operator sets those for the endpoint."
        )
    # Gateways unpack `extra_body` over the request.
    for name in (each.casefold() for each in (*extra, *_names_in(extra.get("extra_body")))):
        if name in _HAVE_AN_OPTION:
            raise InputError(f"“{name}” has an option of its own. Give it there, and not as an extra field.")
        if name in _WORKUPS_OWN:
            raise InputError(
                f"“{name}” cannot be an extra field, since it would change who is asked, "
                "what they are sent, or how the reply ends."
            )
    return extra


def _names_in(value: object) -> Iterator[str]:
    waiting = [value]
    while waiting:
        match waiting.pop():
            case dict(found):
                yield from map(str.casefold, found)
                waiting += found.values()
            case list(found):
                waiting += found


def add_chat_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--temperature", type=float, help="By default, the endpoint's own.")
    parser.add_argument("--max-tokens", type=int, help="The most in one reply, with its reasoning.")
    parser.add_argument("--reasoning-effort", choices=REASONING_EFFORTS, help="For a reasoning model.")
    parser.add_argument("--extra-fields", metavar="JSON", help=f"For each request, such as {EXAMPLE}.")
