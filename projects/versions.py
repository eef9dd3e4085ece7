"""The one way in which a write says what its author saw, so that it never replaces unseen work.

Whatever shows something that can be changed also gives out its version, and the write brings that back.
The write then compares it inside ``writing``, where nothing else can change. A page whose typing can be
merged with newer work carries a sealed copy of what it showed, as the base for that merge.
"""

from typing import Any

from django.core import signing

from scoring.digests import digest
from scoring.errors import InputError


class StaleError(InputError):
    """Nothing was stored, since there is newer work. A page keeps what was typed, and the API answers 409."""


def version_of(*facts: object) -> str:
    """For a thing without a number of its own. The facts are JSON values."""
    return digest(*facts)


def require_seen(seen: object, current: object, message: str) -> None:
    """``seen`` is None only from a program that read nothing first. A page always says what it showed."""
    if seen is not None and str(seen) != str(current):
        raise StaleError(message)


def seal(shown: object, *, of: str) -> str:
    """``of`` names the thing, so that the copy of one cannot stand in for another."""
    return signing.dumps(shown, salt=of, compress=True)


def unseal(sealed: str, *, of: str) -> Any:
    try:
        return signing.loads(sealed, salt=of)
    except signing.BadSignature:
        raise StaleError("The page is out of date. Copy what you typed, and reload it.") from None
