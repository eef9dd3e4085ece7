"""What an endpoint's error means. Services agree on few codes, so the words of a message count too."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from scoring.errors import InputError

# A longer Retry-After means a daily limit, which is no use waiting for.
LONGEST_RETRY_AFTER = 600.0


class Cause(Enum):
    PASSING = auto()
    EMPTY = auto()
    CUT_OFF = auto()
    KEY = auto()
    QUOTA = auto()
    LONG_WAIT = auto()
    ADDRESS = auto()
    NEVER_REACHED = auto()
    OPTION = auto()
    FILTER = auto()
    IMAGE_COUNT = auto()
    CONTEXT = auto()
    SIZE = auto()
    UNKNOWN = auto()


_FATAL = (Cause.KEY, Cause.QUOTA, Cause.LONG_WAIT, Cause.ADDRESS, Cause.NEVER_REACHED, Cause.OPTION)
_REMEDIES = {
    Cause.CUT_OFF: "Go on with a higher limit.",
    Cause.KEY: "Ask the operator to check its key.",
    Cause.QUOTA: "Add credit or raise the limit.",
    Cause.ADDRESS: "Check the model's name, and the endpoint's address. Most end in /v1.",
    Cause.NEVER_REACHED: "Check that it is running, and its address.",
    Cause.FILTER: "Its content filter blocks this case. Relax the filter, or use another endpoint.",
    Cause.IMAGE_COUNT: "Raise its limit on images, or use another endpoint.",
    Cause.CONTEXT: "Give the model a longer context, or use another endpoint.",
    Cause.SIZE: "Raise its limit on the size of a request, or use another endpoint.",
}
_WORDS = {
    cause: re.compile(pattern, re.IGNORECASE)
    for cause, pattern in {
        Cause.FILTER: r"content.(filter|policy|management)|ResponsibleAI|moderation|invalid_prompt",
        Cause.KEY: r"(invalid|incorrect|expired|missing|valid).(x.)?(api|auth\w*).?key|authentication_error"
        r"|api.?key.(is.)?(not.valid|invalid|expired|missing)",
        Cause.QUOTA: r"(no|of|more|enough|purchase) credit|billing|quota|(usage|spend\w*).limit"
        r"|budget.(has.been.)?exceeded",
        Cause.CONTEXT: r"context.(length|size|window)|prompt is too long|maximum model length"
        r"|input token count|too many (input )?tokens",
        Cause.SIZE: r"pixels|dimension|\d ?(Mi?B|px|bytes)\b"
        r"|(image|request|payload|body|entity|file)\b.{0,30}(too.(large|big)|exceed)|request_too_large",
        Cause.IMAGE_COUNT: r"too (many|much) (images|media)|(number|count) of images|image count"
        r"|\d+ image(s|\(s\))",
    }.items()
}
# These come as 429, like a rate limit, but waiting does not help. "Quota" and "billing" in a message
# say nothing, since Gemini uses both for its limit per minute.
_NO_QUOTA_CODE = re.compile(r"insufficient_quota|credit_balance|(spend|usage)_limit|billing")
_NO_QUOTA_WORDS = re.compile(r"credit balance|insufficient (credit|balance|funds)", re.IGNORECASE)


@dataclass(frozen=True)
class Fault:
    """A request that brought no whole reply. `said` is the endpoint's own text, and is not yet scrubbed."""

    what: str
    status: int | None = None
    said: str = ""
    codes: frozenset[str] = frozenset()
    retry_after: float = 0
    # Where the status and the words do not tell.
    known_cause: Cause | None = None

    @property
    def cause(self) -> Cause:
        if self.known_cause:
            return self.known_cause
        if self.status is None:
            return Cause.PASSING
        if self.status == 402 or _NO_QUOTA_WORDS.search(self.said) or _NO_QUOTA_CODE.search(self._coded):
            return Cause.QUOTA
        if self.status in (401, 403):
            return Cause.FILTER if self._says(Cause.FILTER) else Cause.KEY
        if self.status in (404, 405) or self.status < 400:
            return Cause.ADDRESS
        if self.retry_after > LONGEST_RETRY_AFTER:
            return Cause.LONG_WAIT
        if self.status in (408, 409, 429) or (self.status >= 500 and self.status != 501):
            return Cause.PASSING
        return next(filter(self._says, _WORDS), Cause.SIZE if self.status == 413 else Cause.UNKNOWN)

    @property
    def remedy(self) -> str:
        if self.cause == Cause.LONG_WAIT:
            return f"It asks for a wait of {self.retry_after / 60:.0f} minutes."
        return _REMEDIES.get(self.cause, "")

    def named(self, names: Iterable[str]) -> list[str]:
        """Those of a request's fields that it mentions."""
        return [name for name in names if re.search(rf"\b{re.escape(name)}\b", self._words, re.IGNORECASE)]

    def _says(self, cause: Cause) -> bool:
        return bool(_WORDS[cause].search(self._words))

    @property
    def _coded(self) -> str:
        return " ".join(sorted(self.codes))

    @property
    def _words(self) -> str:
        # Further on, some servers quote the request, and with it the case.
        return f"{self.said[:400]} {self._coded}"


# Stands for the model's name where an endpoint is quoted.
THE_MODEL = "[model]"
CUT_OFF = Fault("cut the reply off at the limit on output tokens", known_cause=Cause.CUT_OFF)
NO_CONNECTION = Fault("could not be reached")
ABORTED = Fault("broke off its reply")
EMPTY = Fault("sent an empty reply", known_cause=Cause.EMPTY)
FILTERED = Fault("withheld the reply", known_cause=Cause.FILTER)
DROPPED = Fault("dropped the start of the conversation to fit its context", known_cause=Cause.CONTEXT)
NO_COMPLETION = Fault("sent something other than a chat completion")


class ChatError(InputError):
    """No whole reply could be had. The message holds no address, key or model name, and may be stored."""

    def __init__(self, message: str, cause: Cause) -> None:
        super().__init__(message)
        # Any other request would fail as well, so the caller should stop.
        self.fatal = cause in _FATAL
        # It comes of what this request holds, and says nothing of the next.
        self.is_particular = cause in (Cause.FILTER, Cause.IMAGE_COUNT, Cause.CONTEXT, Cause.SIZE)


def with_model(message: str, model: str) -> str:
    """For someone who may see the model's name: it may be mistyped, and then it is the cause."""
    return re.sub(r": “.*”", lambda quoted: quoted[0].replace(THE_MODEL, model), message)


def unquoted(message: str) -> str:
    """For someone who reads blind: an endpoint's name and its own words can tell which model it serves."""
    return re.sub(r": “.*”", "", re.sub(r"(?<=endpoint) “[^”]*”", "", message, count=1))
