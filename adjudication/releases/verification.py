"""Checking a release from its own files alone."""

import hashlib
import json
import math
import tempfile
from collections.abc import Sized
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from adjudication.gold.labels import CaseGold, derive
from adjudication.releases.contents.derived_files import (
    derived_at_once,
    image_files,
    played_path,
    played_pictures,
    series_folders,
)
from adjudication.releases.contents.manifest import (
    CHANGES,
    CROISSANT,
    FLOW,
    FORMAT_VERSION,
    MANIFEST,
    README,
    SUMS,
    VERSION_PATTERN,
    StatedWindow,
    benchmark_in,
    checksum_lines,
)
from adjudication.releases.contents.release_data import ReleaseData, read_release_data
from adjudication.releases.contents.schemas import SCHEMA_PATHS
from cases.benchmark_types import BenchmarkType
from cases.formats.archive import is_zip, unpack_zip
from scoring.errors import InputError
from scoring.gold import Provenance
from scoring.wording import count_of, some_of

_REMEDY = "This is not the release as it was frozen; get a fresh copy."
_SUMS_BY_PATH = TypeAdapter(dict[str, str])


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
    held_out: int
    withdrawn_runs: int = 0
    left_out: dict[str, str]
    window: StatedWindow | None = None


@dataclass(frozen=True)
class Verified:
    manifest: dict[str, Any]
    release_data: ReleaseData
    cases: list[CaseGold]
    # Each picture's hash, by its path.
    images: dict[str, str]


def verify_release(folder: Path) -> dict[str, Any]:
    """Takes a zip too."""
    if not folder.exists():
        raise InputError(f"{folder} does not exist. Check the path.")
    if is_zip(folder):
        # Not the data folder's scratch space, since whoever verifies may have none.
        with tempfile.TemporaryDirectory() as scratch:
            unpack_zip(folder, Path(scratch), name=folder.name)
            inner = release_in(Path(scratch))
            if not (inner / MANIFEST).is_file():
                raise InputError(f"{folder} has no {MANIFEST}. Give a release's folder or zip.")
            if beside := sorted(
                each.name for each in Path(scratch).iterdir() if inner not in (each, each.parent)
            ):
                raise InputError(f"{beside[0]} has been added. {_REMEDY}")
            found = verified(inner)
    else:
        found = verified(folder)
    files, labels = len(found.manifest["files"]), sum(len(case.current) for case in found.cases)
    summary = f"Verified {count_of(files, 'file')}, {count_of(labels, 'label')} and the scores."
    return {"files": files, "labels": labels, "summary": summary}


def release_in(source: Path) -> Path:
    """A downloaded zip holds one folder."""
    inner = [each.parent for each in source.glob(f"*/{MANIFEST}")]
    return inner[0] if len(inner) == 1 and not (source / MANIFEST).exists() else source


def verified(folder: Path) -> Verified:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} has no {MANIFEST}. Give a release's folder or zip.")
    try:
        manifest = _parsed((folder / MANIFEST).read_bytes(), MANIFEST)
        listed, format_version = _SUMS_BY_PATH.validate_python(manifest["files"]), manifest["format_version"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{MANIFEST} is damaged. {_REMEDY}") from None
    if format_version not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{MANIFEST} has format version {format_version}. Check it with a newer Workup.")
    _check_sums(folder, listed)
    try:
        stated = _Stated.model_validate(manifest)
    except ValidationError as error:
        raise InputError(f"{MANIFEST}: “{error.errors()[0]['loc'][0]}” is damaged. {_REMEDY}") from None

    benchmark = benchmark_in(manifest)
    record: dict[str, list[Any]] = {}
    try:
        release_data = read_release_data(
            lambda name: record.setdefault(name, _rows(folder / name)), format_version
        )
        _check_benchmark(benchmark, release_data)
        _check_rows(record, release_data)
        cases = [derive(case_data) for case_data in release_data.cases]
        expected, facts = derived_at_once(release_data, cases)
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
    for sha256 in sorted(played_pictures(cases)):
        paths = [played_path(sha256, media_type) for media_type in ("image/png", "image/jpeg")]
        if not (found := [path for path in paths if listed.get(path) == sha256]):
            raise InputError(f"{paths[0]} is not the image that trajectories.jsonl names. {_REMEDY}")
        images[found[0]] = sha256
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
    if any(
        each.source == Provenance.SIMULATED for case_data in release_data.cases for each in case_data.answers
    ):
        facts["synthetic"] = True
    if untrue := [name for name, value in facts.items() if manifest.get(name) != value]:
        raise InputError(f"{MANIFEST}: “{untrue[0]}” does not follow from the other files. {_REMEDY}")
    if "window" in manifest:
        _check_window(stated.window, release_data)
    # Last, so that an edited file is named even if whoever edited it overlooked this sum.
    if (folder / SUMS).read_bytes() != checksum_lines(listed | {MANIFEST: _sha256(folder / MANIFEST)}):
        raise InputError(f"{SUMS} and {MANIFEST} disagree. {_REMEDY}")
    return Verified(manifest, release_data, cases, images)


def _check_benchmark(benchmark: BenchmarkType, release_data: ReleaseData) -> None:
    kinds = {
        record.kind
        for each in release_data.cases
        for record in (each.record, *(one for a in each.trajectories for one in (a.record, a.seen)))
    }
    if benchmark is not release_data.benchmark or kinds - {benchmark.name}:
        raise InputError(f"{MANIFEST}: “benchmark” does not follow from the other files. {_REMEDY}")
    earlier = benchmark.release.earlier_format
    if release_data.is_earlier and not (earlier and earlier.version == release_data.format_version):
        raise InputError(f"{MANIFEST}: “format_version” does not follow from the other files. {_REMEDY}")


def _check_window(stated: StatedWindow | None, release_data: ReleaseData) -> None:
    try:
        window = stated and stated.window
    except InputError:
        window = None
    if not window:
        raise InputError(f"{MANIFEST}: “window” is damaged. {_REMEDY}")
    if outside := [each.case_id for each in release_data.cases if not window.holds(each.record.published)]:
        raise InputError(f"{MANIFEST}: “window” does not hold case {some_of(outside)}. {_REMEDY}")


def _parsed(data: bytes, name: str) -> Any:
    try:
        if name.endswith(".jsonl"):
            return [json.loads(line, object_pairs_hook=_unambiguous) for line in data.splitlines()]
        return json.loads(data, object_pairs_hook=_unambiguous)
    except RecursionError:
        raise ValueError("It is nested too deeply.") from None


def _unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of a key that occurs twice, another reader may take the other value."""
    if len(found := dict(pairs)) != len(pairs):
        raise ValueError("A key occurs twice.")
    return found


def _rows(file: Path) -> Any:
    try:
        return _parsed(file.read_bytes(), file.name)
    except (OSError, ValueError):
        raise InputError(f"{file.name} is missing or damaged. {_REMEDY}") from None


def _check_rows(record: dict[str, list[Any]], release_data: ReleaseData) -> None:
    """Every line must count, and count once."""
    cases_data = release_data.cases
    used: dict[str, Sized] = {
        "cases.jsonl": {each.case_id for each in cases_data},
        "runs.jsonl": release_data.runs,
        "protocol.jsonl": release_data.protocols,
        "trajectories.jsonl": {
            (each.case_id, trajectory.run) for each in cases_data for trajectory in each.trajectories
        },
    }
    for name, by_case in (
        ("answers.jsonl", [each.answers for each in cases_data]),
        ("rulings.jsonl", [each.rulings for each in cases_data]),
    ):
        ids = used[name] = set()
        for entries in by_case:
            earlier: set[int | None] = {None}
            for entry in sorted(entries, key=lambda entry: entry.id):
                earlier |= {entry.id} if entry.supersedes in earlier else set()
            ids |= earlier - {None}
    if odd := [name for name, rows in used.items() if len(rows) != len(record[name])]:
        raise InputError(f"{odd[0]} has a line that is repeated, or that belongs to nothing. {_REMEDY}")


def _sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _check_sums(folder: Path, listed: dict[str, str]) -> None:
    # A link to a file is read as that file, as in Hugging Face's cache. One to a folder could hide anything.
    paths = [path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()]
    found = {p.relative_to(folder).as_posix(): _sha256(p) if p.is_file() else "" for p in paths}
    if not found.get(SUMS):
        raise InputError(f"{SUMS} is missing. {_REMEDY}")
    lines = (
        line.partition("  ") for line in (folder / SUMS).read_text("utf-8", "replace").split("\n") if line
    )
    summed = {path: sha256 for sha256, _, path in lines}
    for path in sorted({*listed, *summed, *found} - {MANIFEST, SUMS}):
        if listed.get(path) != summed.get(path):
            raise InputError(f"{SUMS} and {MANIFEST} disagree about {path}. {_REMEDY}")
        if path not in found:
            raise InputError(f"{path} is missing. {_REMEDY}")
        if found[path] != listed.get(path):
            raise InputError(f"{path} has been {'changed' if path in listed else 'added'}. {_REMEDY}")


def _holds(data: bytes, name: str, expected: object) -> bool:
    try:
        if isinstance(expected, bytes):
            # A workbook's bytes have the time in them. Its reader loads openpyxl, which few releases need.
            from cases.formats.workbook import read_sheets

            return read_sheets(data, name=name) == read_sheets(expected, name=name)
        return _close(_parsed(data, name), json.loads(json.dumps(expected)))
    except (ValueError, InputError):
        return False


def _close(a: object, b: object) -> bool:
    """Equal, but for the last digits, in which another machine's arithmetic may differ."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_close(a[key], b[key]) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_close, a, b))
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=0, abs_tol=1e-9)
    return a == b and isinstance(a, bool) == isinstance(b, bool)
