"""Noticing that an endpoint may have dropped a conversation's oldest messages to fit its context."""

from collections.abc import Sequence

from adjudication.episodes.chat.replies import Message

# What Ollama reckons for an image, and half of its default context.
_IMAGE_TOKENS, _SURELY_FITS = 768, 2048


class ContextWatch:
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
