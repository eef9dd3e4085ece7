"""Random secrets, of which only a hash is stored."""

import hashlib
from secrets import token_urlsafe


def new_secret() -> str:
    return token_urlsafe(32)


def secret_hash(secret: str) -> str:
    # 256 random bits cannot be guessed, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
