"""Stable hashes of JSON values."""

import hashlib
import json


def digest(*facts: object) -> str:
    """Hash JSON values. Stored questions are found by these hashes, so the encoding is frozen."""
    text = json.dumps(facts, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:32]
