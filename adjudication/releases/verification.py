"""Checking a release from its own files alone."""

import hashlib
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from adjudication.releases.contents.schemas import SCHEMA_PATHS
from adjudication.releases.derived_files import derived_documents, derived_facts, image_files, series_folders
from adjudication.releases.record_files import (
    CHANGES,
    CROISSANT,
    FLOW,
    FORMAT_VERSION,
    MANIFEST,
    README,
    SUMS,
    VERSION_PATTERN,
    Ledger,
    from_lines,
    read_ledger,
)
from adjudication.review.derivation.labels import CaseGold, derive
from scoring.errors import InputError
from scoring.wording import count_of

_REMEDY = "This is not the release as it was frozen; get a fresh copy."


def checksum_lines(files: dict[str, str]) -> bytes:
    """The format that ``sha256sum --check`` reads."""
    return "".join(f"{sha256}  {path}\n" for path, sha256 in sorted(files.items())).encode()


class _Stated(BaseModel, strict=True):
    """What a manifest says that follows from no other file, so that only its form can be checked."""

    version: str = Field(pattern=f"^{VERSION_PATTERN}$")
    title: str
    canary: str
    statement: dict[str, str]
    qualifications: dict[str, dict[str, Any]]
    synthetic: bool
    provisional: bool
    dicom: bool


@dataclass(frozen=True)
class Verified:
    manifest: dict[str, Any]
    ledger: Ledger
    cases: list[CaseGold]


def verify_release(folder: Path) -> dict[str, Any]:
    found = verified(folder)
    files, labels = len(found.manifest["files"]), sum(len(case.current) for case in found.cases)
    summary = f"Verified {count_of(files, 'file')}, {count_of(labels, 'label')} and the scores."
    return {"files": files, "labels": labels, "summary": summary}


def verified(folder: Path) -> Verified:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} has no {MANIFEST}. Give the folder of an unpacked release.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        listed, format_version = dict(manifest["files"]), manifest["format_version"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{MANIFEST} is damaged. {_REMEDY}") from None
    if format_version != FORMAT_VERSION:
        raise InputError(f"{MANIFEST} has format version {format_version}. Check it with a newer Workup.")
    _check_sums(folder, listed)
    try:
        _Stated.model_validate(manifest)
    except ValidationError as error:
        raise InputError(f"{MANIFEST}: “{error.errors()[0]['loc'][0]}” is damaged. {_REMEDY}") from None

    record: dict[str, list[Any]] = {}
    try:
        ledger = read_ledger(lambda name: record.setdefault(name, _rows(folder / name)))
        cases = [derive(dossier) for dossier in ledger.dossiers]
        expected, facts = derived_documents(ledger, cases), derived_facts(ledger, cases)
    except InputError:
        raise
    # Derivation trusts its input, so an edited record can make it fail in any way.
    except Exception as error:
        raise InputError(f"{', '.join(record)} do not fit together. {_REMEDY}") from error
    for name, document in expected.items():
        if name not in listed or not _holds((folder / name).read_bytes(), name, document):
            raise InputError(f"{name} does not follow from the answers, rulings and trajectories. {_REMEDY}")
    images = image_files(cases)
    for path, sha256 in images.items():
        if listed.get(path) != sha256:
            raise InputError(f"{path} is not the image that cases.jsonl names. {_REMEDY}")
    series = series_folders(cases) if manifest["dicom"] else {}
    # No more than are listed, since the count of frames is the release's own word.
    frames = (
        f"{place}/{frame + 1:05}.dcm"
        for place, stack in series.items()
        for frame in range(min(stack.frames, len(listed)))
    )
    described = (README, CROISSANT, FLOW, CHANGES, *SCHEMA_PATHS.values())
    if odd := sorted(listed.keys() ^ {*record, *expected, *images, *frames, *described}):
        raise InputError(f"{odd[0]} {'has been added' if odd[0] in listed else 'is missing'}. {_REMEDY}")
    if facts["unsettled_cases"]:
        facts["provisional"] = True
    if untrue := [name for name, value in facts.items() if manifest.get(name) != value]:
        raise InputError(f"{MANIFEST}: “{untrue[0]}” does not follow from the other files. {_REMEDY}")
    return Verified(manifest, ledger, cases)


def _rows(file: Path) -> list[Any]:
    try:
        return from_lines(file.read_bytes())
    except (OSError, ValueError):
        raise InputError(f"{file.name} is missing or damaged. {_REMEDY}") from None


def _check_sums(folder: Path, listed: dict[str, str]) -> None:
    found = {}
    for file in sorted(path for path in folder.rglob("*") if path.is_file()):
        with file.open("rb") as stream:
            found[file.relative_to(folder).as_posix()] = hashlib.file_digest(stream, "sha256").hexdigest()
    for path in sorted({*listed, *found, SUMS} - {MANIFEST}):
        if path not in found:
            raise InputError(f"{path} is missing. {_REMEDY}")
        if path != SUMS and found[path] != listed.get(path):
            raise InputError(f"{path} has been {'changed' if path in listed else 'added'}. {_REMEDY}")
    if (folder / SUMS).read_bytes() != checksum_lines(listed | {MANIFEST: found[MANIFEST]}):
        raise InputError(f"{SUMS} and {MANIFEST} disagree. {_REMEDY}")


def _holds(data: bytes, name: str, expected: object) -> bool:
    try:
        stored = from_lines(data) if name.endswith(".jsonl") else json.loads(data)
    except ValueError:
        return False
    return _close(stored, json.loads(json.dumps(expected)))


def _close(a: object, b: object) -> bool:
    """Equal, but for the last digits, in which another machine's arithmetic may differ."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_close(a[key], b[key]) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_close, a, b))
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=0, abs_tol=1e-9)
    return a == b
