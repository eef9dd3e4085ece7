"""Before Python 3.11.5, as on Debian 12, a possessive repeat of a group keeps what a failed try took."""

import re
from pathlib import Path

from workup.logs import OWN_PACKAGES

ROOT = Path(__file__).resolve().parents[1]


def test_a_group_is_repeated_in_an_atomic_group_and_never_possessively():
    files = [file for package in (*OWN_PACKAGES, "scoring") for file in (ROOT / package).rglob("*.py")]
    assert len(files) > 500
    assert [file.name for file in files if re.search(r"\)([*+?]|\{+[\d,]+\}+)\+", file.read_text())] == []
