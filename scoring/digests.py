"""Stable hashes of JSON values."""

import hashlib
import json

_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def digest(*facts: object) -> str:
    """Hash JSON values. Stored questions are found by these hashes, so the encoding is frozen."""
    return hashlib.sha256(_ENCODER.encode(facts).encode()).hexdigest()[:32]
