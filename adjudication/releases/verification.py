"""Checking a release from its own files alone.

The derived files are written as freezing writes them, and one is parsed only if its hash differs.
"""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import IO, Any, Self

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from adjudication.gold.case_data import AnswerData, CaseData
from adjudication.gold.labels import CaseGold, current_gold
from adjudication.releases.contents.comparing import has_the_same_sheets, says_the_same
from adjudication.releases.contents.derived_files import Derivation, Share
from adjudication.releases.contents.gathering import MANY_CASES, Gathered, each_result
from adjudication.releases.contents.lesion_schemas import lesion_schemas
from adjudication.releases.contents.manifest import (
    CHANGES,
    CROISSANT,
    FLOW,
    FORMAT_VERSION,
    MANIFEST,
    README,
    REMEDY,
    SUMS,
    VERSION_PATTERN,
    StatedWindow,
    benchmark_in,
    checksum_lines,
    parsed,
)
from adjudication.releases.contents.pictures import Pictures, frame_path, played_path
from adjudication.releases.contents.record_files import ANSWERS, CASES, RULINGS, TRAJECTORIES, RecordFiles
from adjudication.releases.contents.release_data import ReleaseData
from adjudication.releases.contents.schemas import SCHEMA_PATHS
from adjudication.releases.contents.scratch import ScratchFiles
from cases.benchmark_types import BenchmarkType
from cases.formats.archive import is_zip, unpack_zip
from projects.scratch import scratch_folder
from scoring.errors import InputError
from scoring.gold import Provenance
from scoring.judge_names import NAMED
from scoring.wording import count_of, some_of

_SUMS_BY_PATH = TypeAdapter(dict[str, str])


class _StatedJudge(BaseModel, strict=True):
    judge: str = Field(pattern=f"^(?:llm|{NAMED})$")
    version: str
    instructions: str = ""
    members: list[str] = []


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
    judges: list[_StatedJudge] = []


@dataclass(frozen=True)
class Verified:
    manifest: dict[str, Any]
    release_data: ReleaseData
    record: RecordFiles
    labels: int
    # Each picture's hash, by its path.
    images: dict[str, str]
    # What ``note`` gave for each case.
    notes: list[Any]


@dataclass
class _Census(Gathered):
    """What the cases take from the record's lines."""

    kinds: set[str] = field(default_factory=set)
    runs_by_case: dict[str, set[int]] = field(default_factory=dict)
    answers: set[int] = field(default_factory=set)
    rulings: set[int] = field(default_factory=set)

    @classmethod
    def of(cls, case_data: CaseData) -> Self:
        played = case_data.trajectories
        return cls(
            {case_data.record.kind, *(one.kind for each in played for one in (each.record, each.seen))},
            {case_data.case_id: {each.run for each in played}},
            _chained(case_data.answers),
            _chained(case_data.rulings),
        )

    def check(self, record: RecordFiles, release_data: ReleaseData, benchmark: BenchmarkType) -> None:
        """Refuses a record of another kind, or one in which not every line counts once."""
        _check_benchmark(benchmark, release_data, self.kinds)
        used = {
            CASES: len(self.runs_by_case),
            "runs.jsonl": len(release_data.runs),
            "protocol.jsonl": len(release_data.protocols),
            TRAJECTORIES: sum(map(len, self.runs_by_case.values())),
            ANSWERS: len(self.answers),
            RULINGS: len(self.rulings),
        }
        if odd := [name for name, count in used.items() if count != record.line_counts[name]]:
            raise InputError(f"{odd[0]} has a line that is repeated, or that belongs to nothing. {REMEDY}")


@dataclass
class _Tally(Gathered):
    """What the checks of the whole release need of its cases."""

    census: _Census = field(default_factory=_Census)
    pictures: Pictures = field(default_factory=Pictures)
    label_counts: list[int] = field(default_factory=list)
    published: dict[str, str] = field(default_factory=dict)
    sources: set[Provenance] = field(default_factory=set)
    notes: list[Any] = field(default_factory=list)

    @classmethod
    def of(cls, case: CaseGold, note: object) -> Self:
        each = case.data
        return cls(
            _Census.of(each),
            Pictures.of(case),
            [len(case.current)],
            {each.case_id: each.record.published},
            {answer.source for answer in each.answers},
            [note],
        )


def verify_release(folder: Path) -> dict[str, Any]:
    """Takes a zip too."""
    if not folder.exists():
        raise InputError(f"{folder} does not exist. Check the path.")
    if is_zip(folder):
        # Not the data folder's scratch space, since whoever verifies may have none.
        with scratch_folder(Path(tempfile.gettempdir())) as scratch:
            unpack_zip(folder, scratch, name=folder.name)
            inner = release_in(scratch)
            if not (inner / MANIFEST).is_file():
                raise InputError(f"{folder} has no {MANIFEST}. Give a release's folder or zip.")
            if beside := sorted(each.name for each in scratch.iterdir() if inner not in (each, each.parent)):
                raise InputError(f"{beside[0]} has been added. {REMEDY}")
            found = verified(inner)
    else:
        found = verified(folder)
    files, labels = len(found.manifest["files"]), found.labels
    summary = f"Verified {count_of(files, 'file')}, {count_of(labels, 'label')} and the scores."
    return {"files": files, "labels": labels, "summary": summary}


def release_in(source: Path) -> Path:
    """A downloaded zip holds one folder."""
    inner = [each.parent for each in source.glob(f"*/{MANIFEST}")]
    return inner[0] if len(inner) == 1 and not (source / MANIFEST).exists() else source


def verified(
    folder: Path,
    scratch: Path | None = None,
    note: Callable[[CaseGold], object] = lambda case: None,
    *,
    may_fork: bool = True,
) -> Verified:
    """A process holds one case at a time. ``note`` sees each before the release is known to be sound."""
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} has no {MANIFEST}. Give a release's folder or zip.")
    try:
        manifest = parsed((folder / MANIFEST).read_bytes())
        listed, format_version = _SUMS_BY_PATH.validate_python(manifest["files"]), manifest["format_version"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{MANIFEST} is damaged. {REMEDY}") from None
    if format_version not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{MANIFEST} has format version {format_version}. Check it with a newer Workup.")
    _check_sums(folder, listed)
    try:
        stated = _Stated.model_validate(manifest)
    except ValidationError as error:
        raise InputError(f"{MANIFEST}: “{error.errors()[0]['loc'][0]}” is damaged. {REMEDY}") from None

    benchmark = benchmark_in(manifest)
    record = RecordFiles(lambda name: (folder / name).open("rb"))
    with ScratchFiles(scratch) as expected:
        with _explaining(record):
            release_data = record.read(format_version)
            may_fork = may_fork and len(record.places) >= MANY_CASES
            with _blaming_lines_first(record, release_data, benchmark):
                derivation = Derivation(release_data, record.judges, expected)
                tally = _derive_all(record, release_data, derivation, note, may_fork=may_fork)
            tally.census.check(record, release_data, benchmark)
            derivation.finish(may_fork=may_fork)
            workbooks, facts = derivation.workbooks(), derivation.facts()
            reports = _report_sums(derivation, folder, listed) if stated.dicom else {}
        for name in (derived := [*expected.by_path, *workbooks]):
            if name not in listed or not (
                has_the_same_sheets(name, (folder / name).read_bytes(), workbooks[name])
                if name in workbooks
                else _says(folder / name, listed[name], expected.by_path[name])
            ):
                raise InputError(
                    f"{name} does not follow from the answers, rulings and trajectories. {REMEDY}"
                )
    if wrong := [name for name, sha256 in reports.items() if listed.get(name) != sha256]:
        raise InputError(f"{wrong[0]} does not follow from the gold lesions and the series. {REMEDY}")
    images = tally.pictures.images
    for path, sha256 in images.items():
        if listed.get(path) != sha256:
            raise InputError(f"{path} is not the image that cases.jsonl names. {REMEDY}")
    for sha256 in sorted(tally.pictures.played):
        paths = [played_path(sha256, media_type) for media_type in ("image/png", "image/jpeg")]
        if not (found := [path for path in paths if listed.get(path) == sha256]):
            raise InputError(f"{paths[0]} is not the image that trajectories.jsonl names. {REMEDY}")
        images[found[0]] = sha256
    series = tally.pictures.series if manifest["dicom"] else {}
    # No more than are listed, since the count of frames is the release's own word.
    frames = (
        frame_path(place, frame)
        for place, stack in series.items()
        for frame in range(min(stack.frames, len(listed)))
    )
    described = (README, CROISSANT, FLOW, CHANGES, *SCHEMA_PATHS.values(), *lesion_schemas(derived))
    due = {*record.line_counts, *derived, *images, *frames, *reports, *described}
    if odd := sorted(listed.keys() ^ due):
        raise InputError(f"{odd[0]} {'has been added' if odd[0] in listed else 'is missing'}. {REMEDY}")
    if facts["unsettled_cases"]:
        facts["provisional"] = True
    if Provenance.SIMULATED in tally.sources:
        facts["synthetic"] = True
    if untrue := [name for name, value in facts.items() if manifest.get(name) != value]:
        raise InputError(f"{MANIFEST}: “{untrue[0]}” does not follow from the other files. {REMEDY}")
    if "window" in manifest:
        _check_window(stated.window, tally.published)
    # Last, so that an edited file is named even if whoever edited it overlooked this sum.
    if (folder / SUMS).read_bytes() != checksum_lines(listed | {MANIFEST: sha256_of_file(folder / MANIFEST)}):
        raise InputError(f"{SUMS} and {MANIFEST} disagree. {REMEDY}")
    return Verified(manifest, release_data, record, sum(tally.label_counts), images, tally.notes)


def _derive_all(
    record: RecordFiles,
    release_data: ReleaseData,
    derivation: Derivation,
    note: Callable[[CaseGold], object],
    *,
    may_fork: bool,
) -> _Tally:
    def derived(place: int) -> tuple[Share, _Tally]:
        case = current_gold(record.case_at(place, release_data))
        return derivation.share_of(case), _Tally.of(case, note(case))

    tally = _Tally()
    for share, of_case in each_result(derived, record.places, may_fork=may_fork):
        derivation.add(share)
        tally.update(of_case)
    return tally


def _report_sums(derivation: Derivation, folder: Path, listed: dict[str, str]) -> dict[str, str]:
    def opened(path: str) -> IO[bytes]:
        # The path is the record's word, and could lead out of the folder.
        if path not in listed:
            raise InputError(f"{path} is missing. {REMEDY}")
        return (folder / path).open("rb")

    return {path: hashlib.sha256(data).hexdigest() for path, data in derivation.lesion_reports(opened)}


def _says(path: Path, sha256: str, expected: IO[bytes]) -> bool:
    if _sha256_of(expected) == sha256:
        return True
    with path.open("rb") as file:
        return says_the_same(path.name, file, expected)


@contextmanager
def _explaining(record: RecordFiles) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"The release could not be checked ({error.strerror}). Check that the disk has room."
        ) from error
    # Derivation trusts its input, so an edited record can make it fail in any way.
    except Exception as error:
        record.refuse_damage()
        if isinstance(error, InputError):
            raise
        raise InputError(f"{', '.join(record.line_counts)} do not fit together. {REMEDY}") from error


@contextmanager
def _blaming_lines_first(
    record: RecordFiles, release_data: ReleaseData, benchmark: BenchmarkType
) -> Iterator[None]:
    """When a case fails, a fault in a later line may be the cause, and then says more."""
    try:
        yield
    except Exception:
        census = _Census()
        for case_data in record.cases(release_data):
            census.update(_Census.of(case_data))
        census.check(record, release_data, benchmark)
        raise


def _chained(entries: Iterable[AnswerData]) -> set[int]:
    """The ids of those that supersede nothing, or an earlier one of these."""
    ids: set[int] = set()
    for entry in sorted(entries, key=attrgetter("id")):
        if entry.supersedes is None or entry.supersedes in ids:
            ids.add(entry.id)
    return ids


def _check_benchmark(benchmark: BenchmarkType, release_data: ReleaseData, kinds: set[str]) -> None:
    if benchmark is not release_data.benchmark or kinds - {benchmark.name}:
        raise InputError(f"{MANIFEST}: “benchmark” does not follow from the other files. {REMEDY}")
    earlier = benchmark.release.earlier_format
    if release_data.is_earlier and not (earlier and earlier.version == release_data.format_version):
        raise InputError(f"{MANIFEST}: “format_version” does not follow from the other files. {REMEDY}")


def _check_window(stated: StatedWindow | None, published: dict[str, str]) -> None:
    try:
        window = stated and stated.window
    except InputError:
        window = None
    if not window:
        raise InputError(f"{MANIFEST}: “window” is damaged. {REMEDY}")
    if outside := [case_id for case_id, date in published.items() if not window.holds(date)]:
        raise InputError(f"{MANIFEST}: “window” does not hold case {some_of(outside)}. {REMEDY}")


def sha256_of_file(path: Path | str) -> str:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return _sha256_of(file)


def _sha256_of(file: IO[bytes]) -> str:
    file.seek(0)
    digest = hashlib.sha256()
    while chunk := file.read(2**16):
        digest.update(chunk)
    return digest.hexdigest()


def _sums_under(folder: Path | str, prefix: str = "") -> Iterator[tuple[str, str]]:
    """By path. A link to a file is read as that file, as in Hugging Face's cache.

    One to a folder could hide anything, so it has no sum.
    """
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _sums_under(entry.path, f"{prefix}{entry.name}/")
            else:
                is_file = Path(entry).is_file() if entry.is_symlink() else entry.is_file()
                yield prefix + entry.name, sha256_of_file(entry.path) if is_file else ""


def _check_sums(folder: Path, listed: dict[str, str]) -> None:
    found = dict(_sums_under(folder))
    if not found.get(SUMS):
        raise InputError(f"{SUMS} is missing. {REMEDY}")
    lines = (
        line.partition("  ") for line in (folder / SUMS).read_text("utf-8", "replace").split("\n") if line
    )
    summed = {path: sha256 for sha256, _, path in lines}
    for path in sorted({*listed, *summed, *found} - {MANIFEST, SUMS}):
        if listed.get(path) != summed.get(path):
            raise InputError(f"{SUMS} and {MANIFEST} disagree about {path}. {REMEDY}")
        if path not in found:
            raise InputError(f"{path} is missing. {REMEDY}")
        if found[path] != listed.get(path):
            raise InputError(f"{path} has been {'changed' if path in listed else 'added'}. {REMEDY}")
