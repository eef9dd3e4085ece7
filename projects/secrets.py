"""Secrets as they are stored: as a hash or, where they must be read again, encrypted."""

import hashlib
from base64 import urlsafe_b64encode
from secrets import token_urlsafe
from typing import TYPE_CHECKING

from django.conf import settings
from django.utils.crypto import salted_hmac

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet


def new_secret() -> str:
    return token_urlsafe(32)


def secret_hash(secret: str) -> str:
    # 256 random bits cannot be guessed, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def encrypt(text: str) -> str:
    return _cipher(settings.SECRET_KEY).encrypt(text.encode()).decode()


def decrypt(stored: str, *, with_old_keys: bool = True) -> str | None:
    """None if it was encrypted under a secret key that the site no longer has."""
    from cryptography.fernet import InvalidToken

    old_keys = settings.WORKUP_OLD_SECRET_KEYS if with_old_keys else ()
    try:
        return _cipher(settings.SECRET_KEY, *old_keys).decrypt(stored).decode()
    except InvalidToken:
        return None


def _cipher(*secret_keys: str) -> "MultiFernet":
    # Imported late, since most commands need no cipher.
    from cryptography.fernet import Fernet, MultiFernet

    derived = (salted_hmac("workup.totp", "", key, algorithm="sha256").digest() for key in secret_keys)
    return MultiFernet(Fernet(urlsafe_b64encode(key)) for key in derived)
