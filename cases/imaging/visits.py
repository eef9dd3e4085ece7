"""Whose a DICOM file is, and of which study. Names and ids leave this module only as keyed hashes."""

import hmac
import re
import unicodedata
from datetime import date
from typing import NamedTuple

# Anonymisers write earlier dates, such as 1900, where they have removed one.
_FIRST_TRUE_YEAR = 1950
_PLACEHOLDER = re.compile(r"ANON(YM[A-Z]*)?|UNKNOWN|REMOVED|NONE|0+")


class Patient(NamedTuple):
    id: str = ""
    # Each word of the name.
    name: tuple[str, ...] = ()
    birth: str = ""

    def differs_from(self, other: "Patient") -> bool:
        """What only one of them says is no difference."""
        pairs = ((self.id, other.id), (self.birth, other.birth))
        if any(mine and theirs and mine != theirs for mine, theirs in pairs):
            return True
        # With the same id and birth date, another name is one that was changed or misspelt.
        if all(mine and theirs for mine, theirs in pairs):
            return False
        return not (set(self.name) <= set(other.name) or set(other.name) <= set(self.name))


class Visit(NamedTuple):
    patient: Patient
    study: str
    # It serves to propose a time point, and is never stored.
    day: date | None


def visit_of(key: bytes, *, patient_id: str, name: str, birth: str, study: str, day: str) -> Visit:
    def hashed(kind: str, text: str) -> str:
        return keyed(key, f"{kind} {text}") if text and not _PLACEHOLDER.fullmatch(text) else ""

    words = {hashed("name", word) for word in _words(name)} - {""}
    born = "" if (digits := re.sub(r"\D", "", birth)) <= "19000101" else digits
    patient = Patient(hashed("id", patient_id.lstrip("0")), tuple(sorted(words)), hashed("birth", born))
    return Visit(patient, hashed("study", study), _day(day))


def keyed(key: bytes, text: str) -> str:
    return hmac.digest(key, text.encode(errors="replace"), "sha256")[:16].hex()


def _words(name: str) -> list[str]:
    """Without titles, initials and accents, which one department writes and another leaves out."""
    spelt = next(filter(None, name.split("=")), "")
    letters = unicodedata.normalize("NFKD", " ".join(spelt.split("^")[:3]))
    plain = re.sub("(?<=[AOU])E|'", "", "".join(each for each in letters if not unicodedata.combining(each)))
    return [word for word in re.findall(r"[^\W_]+", plain) if not re.fullmatch("[A-Z]", word)]


def _day(text: str) -> date | None:
    try:
        day = date.fromisoformat(re.sub(r"\D", "", text)[:8])
    except ValueError:
        return None
    return day if _FIRST_TRUE_YEAR <= day.year < 9000 else None
