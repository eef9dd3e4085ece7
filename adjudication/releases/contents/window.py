"""What a release says of its publication window."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, NonNegativeInt

from scoring.dates import PublicationWindow, days_of

NO_WINDOW = PublicationWindow()
Absence = Literal["outside", "undated", "vague"]
_REASONS: dict[Absence, str] = {
    "outside": "published outside the window",
    "undated": "without a date of publication",
    "vague": "dated too vaguely to place",
}


class StatedWindow(BaseModel, strict=True, extra="forbid"):
    """Its ends, of which one may be empty, and how many cases it kept out."""

    published_from: str
    published_to: str
    outside: NonNegativeInt
    undated: NonNegativeInt
    vague: NonNegativeInt

    @classmethod
    def of(cls, window: PublicationWindow, absent: Mapping[Absence, int]) -> Self:
        counts = {name: absent.get(name, 0) for name in _REASONS}
        return cls.model_validate({"published_from": window.start, "published_to": window.end} | counts)

    @property
    def window(self) -> PublicationWindow:
        return PublicationWindow(self.published_from, self.published_to)

    @property
    def reasons(self) -> dict[str, int]:
        return {reason: count for name, reason in _REASONS.items() if (count := getattr(self, name))}


def window_between(published_from: str = "", published_to: str = "") -> PublicationWindow:
    return PublicationWindow(published_from.strip(), published_to.strip())


def window_in(options: Mapping[str, Any]) -> PublicationWindow:
    return window_between(options.get("published_from", ""), options.get("published_to", ""))


def absence_of(published: str, window: PublicationWindow) -> Absence | None:
    """A year or a month that an edge of the window cuts through is vague."""
    if window.holds(published):
        return None
    if not (days := days_of(published)):
        return "undated"
    start, end = days_of(window.start), days_of(window.end)
    return "outside" if (start and days[1] < start[0]) or (end and days[0] > end[1]) else "vague"


def in_words(window: PublicationWindow) -> str:
    if not window:
        return ""
    if window.start and window.end:
        return f"published from {window.start} to {window.end}"
    return f"published from {window.start} on" if window.start else f"published up to {window.end}"


def kept_out(manifest: Mapping[str, object]) -> dict[str, int]:
    """How many cases a release's window kept out, by the reason in words."""
    return StatedWindow.model_validate(manifest["window"]).reasons if "window" in manifest else {}
