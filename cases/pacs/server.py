"""The PACS that the operator has named in the environment. No message repeats a variable's value."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from projects.models import Project
from scoring.errors import InputError

_PREFIX = "WORKUP_PACS_"


@dataclass(frozen=True)
class Pacs:
    url: str = field(repr=False)
    login: tuple[str, str] | None = field(repr=False)
    token: str = field(repr=False)
    ca_file: str
    timeout: float


def is_offered(project: Project) -> bool:
    """Any lead can make a project, so the operator lists those that may see patients. The demo never may."""
    listed = _value("PROJECTS").lower().replace(",", " ").split()
    return bool(_value("URL")) and project.slug.lower() in listed and not project.is_synthetic


def pacs_for(project: Project) -> Pacs:
    if not is_offered(project):
        raise InputError(
            "This project has no PACS. The operator gives it one by setting WORKUP_PACS_URL, "
            "and listing the project in WORKUP_PACS_PROJECTS."
        )
    url, user, token, ca_file = _value("URL").rstrip("/"), _value("USER"), _value("TOKEN"), _value("CA_FILE")
    password, timeout = os.environ.get(f"{_PREFIX}PASSWORD", ""), _value("TIMEOUT") or "30"
    _require(
        _is_address(url),
        "URL is not a DICOMweb address. Start it with https:// or http://, and give no login or query.",
    )
    _require(bool(user) == bool(password), "USER and WORKUP_PACS_PASSWORD go together. Set both, or neither.")
    _require(not (user and token), "TOKEN is set, and so is WORKUP_PACS_USER. Unset one.")
    _require(
        bool(re.fullmatch(r"[!-~]*", token)),
        "TOKEN holds a space or a character that no token has. Copy it again.",
    )
    _require(not ca_file or Path(ca_file).is_file(), "CA_FILE names no file. Correct it, or unset it.")
    _require(
        bool(re.fullmatch(r"\d*\.?\d+", timeout)) and 0.1 <= float(timeout) <= 600,
        "TIMEOUT must be a number from 0.1 to 600. Correct it, or unset it.",
    )
    return Pacs(url, (user, password) if user else None, token, ca_file, float(timeout))


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise InputError(f"The operator’s {_PREFIX}{otherwise}")


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_place = bool(parts.hostname) and parts.port != 0 and parts.username is None
    except ValueError:
        return False
    return has_place and url.startswith(("http://", "https://")) and not re.search(r"[^!-~]|[?#]", url)


def _value(name: str) -> str:
    return os.environ.get(_PREFIX + name, "").strip()
