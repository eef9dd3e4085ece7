"""Making evidence of the rows of an evidence sheet, and adding it to a case that may have some of it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from cases.case_files import with_picture_replaced
from cases.edits import with_changed_unit, with_new_unit
from cases.evidence import Evidence, Picture
from cases.formats.found_pictures import CasePictures, FoundPictures
from cases.formats.pictures import is_picture
from cases.imaging.descriptions import described, group_pictures, with_current
from cases.imaging.sources import Source, sources_in
from cases.intake.units import check_units
from cases.mapping.evidence_rows import EvidenceRow, EvidenceRows
from cases.mapping.listed_scans import ListedScans
from cases.records import BaseCase, last_number
from projects.progress import Progress, counted
from scoring.errors import InputError
from scoring.text import normalise

# Each picture of a series has its own.
_ADDED_UP = ("caption", "findings", "aliases", "text")
_TITLES = {"view": "plane", "rank": "order"}


class _Read(NamedTuple):
    row: EvidenceRow
    pictures: list[Picture]
    scans: list[Source]


class _Series(NamedTuple):
    unit: Evidence
    # What the sheet says outright. The rest is proposed, and never replaces anything.
    stated: dict[str, Any]


@dataclass
class SheetEvidence:
    series: dict[str, list[_Series]] = field(default_factory=dict)
    scans: dict[str, list[ListedScans]] = field(default_factory=dict)

    def added_to(self, key: str, case: BaseCase, revisions: Iterable[BaseCase]) -> BaseCase:
        """What a curator has removed, moved or blacked out stays so."""
        for scans in self.scans.get(key, ()):
            case = scans.stated_in(case)
        if not (listed := self.series.get(key)):
            return case
        earlier, before = [case, *revisions], case.evidence
        had = [unit for record in earlier for unit in record.evidence]
        seen = {mark for unit in had for mark in _marks(unit)}
        wanted = {mark for each in listed for mark in _marks(each.unit)}
        older = [each for unit in had for each in unit.pictures if each.pixels not in wanted and not each.key]
        for unit, stated in listed:
            fresh: list[Picture] = []
            for picture in (each for each in unit.pictures if each.pixels not in seen):
                replaced = with_picture_replaced(case, picture, older)
                case, fresh = replaced or case, fresh if replaced else [*fresh, picture]
            held = [each for each in case.evidence if each.id in {old.id for old in before}]
            named = (each for each in held if each.key == stated.get("key"))
            alike = (each for each in held if _marks(each) & _marks(unit))
            if same := next(named, None) or next(alike, None):
                pictures = (*(same.images if fresh else same.pictures), *_named_apart(fresh, case))
                case = with_changed_unit(case, same.id, **stated, pictures=pictures)
            elif fresh or (unit.text and unit.text not in seen):
                case = with_new_unit(case, unit_id := f"u{last_number([case, *earlier]) + 1}")
                own = dict(unit) | {"pictures": _named_apart(fresh, case)}
                own |= {"id": unit_id, "key": stated.get("key", case.evidence[-1].key)}
                case = case.model_copy(update={"evidence": (*case.evidence[:-1], Evidence(**own))})
        return _with_distinct_keys(case, {each.stated.get("key") for each in listed})

    def new_scans(self, key: str, revisions: Iterable[BaseCase]) -> list[ListedScans]:
        """Those that the case has never had."""
        earlier = list(revisions) if self.scans.get(key) else []
        return [each for each in self.scans.get(key, ()) if not any(map(each.units_in, earlier))]

    def with_scans_of(self, key: str, case: BaseCase, before: BaseCase) -> BaseCase:
        """For a case that is read anew, with the series that its listed files gave before."""
        for scans in self.scans.get(key, ()):
            for unit in scans.units_in(before):
                new = unit.model_copy(update={"id": f"u{last_number([case]) + 1}"})
                marks = {
                    f"{new.id}.{place.partition('.')[2]}": by
                    for place, by in before.proposed.items()
                    if place.startswith(f"{unit.id}.")
                }
                case = case.model_copy(
                    update={"evidence": (*case.evidence, new), "proposed": case.proposed | marks}
                )
            case = scans.stated_in(case)
        return case

    def as_said(self, key: str, case: BaseCase) -> BaseCase:
        """For telling whether a source has changed: with a note of the files that are not yet read."""
        said = [[each.mark, each.stated, each.description] for each in self.scans.get(key, ())]
        return case.model_copy(update={"extra": case.extra | {"scans": said}}) if said else case


def _marks(unit: Evidence) -> set[str]:
    return {picture.pixels for picture in unit.images} or {unit.text} - {""}


def _named_apart(pictures: Sequence[Picture], case: BaseCase) -> tuple[Picture, ...]:
    listed = iter(pictures)
    names = CasePictures(lambda path, place: next(listed))
    names.by_name = {each.name.casefold(): each for each in case.all_pictures() if each.sha256}
    return tuple(names.get("", "") for _ in pictures)


def _with_distinct_keys(case: BaseCase, named: set[str | None]) -> BaseCase:
    """A series that was numbered gives way to a later one that the sheet calls so."""
    for index, unit in enumerate(case.evidence):
        if unit.key in named and any(other.key == unit.key for other in case.evidence[index + 1 :]):
            case = with_changed_unit(case, unit.id, key=with_new_unit(case, "").evidence[-1].key)
    return case


def read_evidence(rows: EvidenceRows, pictures: FoundPictures, progress: Progress) -> SheetEvidence:
    result = SheetEvidence()
    for key, listed in counted(list(rows.by_case.items()), "Checking cases and images", progress):
        read = [_read(row, pictures) for row in listed]
        result.series[key] = _series(read)
        result.scans[key] = [
            ListedScans.of(
                [file for each in group for file in each.scans],
                _stated(group),
                _description(group),
                group[0].row.place,
            )
            for group in _groups([each for each in read if each.scans])
        ]
        try:
            check_units(len(result.series[key]))
        except InputError as error:
            raise InputError(f"{listed[0].place}: {error}") from None
    return result


def _read(row: EvidenceRow, pictures: FoundPictures) -> _Read:
    if not row.path:
        return _Read(row, [], [])
    path = row.files.root / row.path
    try:
        sources = [each for each in sources_in(path) if not each.is_clutter]
        starts = list(map(_start_of, sources))
    except (InputError, OSError):
        raise InputError(f"{row.place}: its file or folder cannot be read. Check its permissions.") from None
    if any(_is_scan(each.name, start) for each, start in zip(sources, starts, strict=True)):
        return _Read(row, [], sources)
    named = (each.name for each, start in zip(sources, starts, strict=True) if is_picture(start))
    if not (files := [path / name for name in named] if path.is_dir() else [path]):
        raise InputError(f"{row.place}: the folder holds no pictures, DICOM or NIfTI files.")
    return _Read(row, [pictures.at(file, _short(file, row), row.place) for file in files], [])


def _short(file: Path, row: EvidenceRow) -> str:
    return file.relative_to(row.files.root).as_posix()


def _start_of(source: Source) -> bytes:
    if source.fault:
        return b""
    with source.open() as stream:
        return stream.read(132)


def _is_scan(name: str, start: bytes) -> bool:
    return start[128:] == b"DICM" or name.lower().endswith((".dcm", ".nii", ".nii.gz"))


def _series(read: list[_Read]) -> list[_Series]:
    loose = [each for each in read if each.pictures and not _name(each.row)]
    # By their place among the rows, since two rows may name one picture.
    given = [
        Evidence(id="", key="", pictures=tuple(each.pictures), extra={"row": at}, **each.row.stated)
        for at, each in enumerate(loose)
    ]
    found: list[tuple[list[_Read], Evidence]] = []
    for unit in group_pictures(zip(given, (each.row.description for each in loose), strict=True)):
        places = unit.extra["row"] if isinstance(unit.extra["row"], list) else [unit.extra["row"]]
        parts = list(_agreeing([loose[at] for at in places]))
        # What was proposed for them holds only if they are the whole case.
        is_whole = len(parts) == 1 and len(loose) == len(read)
        found += [
            (part, unit.model_copy(update=_content(part)) if is_whole else _unit(part)) for part in parts
        ]
    others = [each for each in read if not each.scans and (_name(each.row) or not each.pictures)]
    found += [(group, _unit(group)) for group in _groups(others)]
    order = {id(each): at for at, each in enumerate(read)}
    found.sort(key=lambda pair: order[id(pair[0][0])])
    units = [unit for _, unit in found]
    if not any(each.scans for each in read):
        units = with_current(units, [Evidence(id="", key="", **each.row.stated) for each in read])
    return [
        _Series(unit.model_copy(update=(stated := _stated(group))), stated)
        for (group, _), unit in zip(found, units, strict=True)
    ]


def _name(row: EvidenceRow) -> tuple[str, str] | None:
    if row.unit:
        return "unit", normalise(row.unit)
    return ("description", normalise(row.description)) if row.names_a_series and row.description else None


def _groups(read: list[_Read]) -> Iterator[list[_Read]]:
    by_name: dict[object, list[_Read]] = {}
    for at, each in enumerate(read):
        # DICOM files sort themselves into series.
        is_slice = len(each.scans) == 1 and not each.row.path.lower().endswith((".nii", ".gz"))
        by_name.setdefault(_name(each.row) or ("slices" if is_slice else at), []).append(each)
    for group in by_name.values():
        parts = list(_agreeing(group))
        if parts[1:] and group[0].row.unit:
            other = parts[1][0].row
            first, name = next((each.row, n) for each in parts[0] if (n := _clash(each.row, other)))
            raise InputError(
                f"{other.place}: its {_TITLES.get(name, name)} differs from that in "
                f"{first.place.rpartition(', ')[2]}, which has the same “unit”. "
                "Make them alike, or give it another “unit”."
            )
        yield from parts


def _agreeing(group: list[_Read]) -> Iterator[list[_Read]]:
    """An empty cell agrees with any other."""
    parts: list[tuple[list[EvidenceRow], list[_Read]]] = []
    for each in group:
        fitting = (part for part in parts if not any(_clash(row, each.row) for row in part[0]))
        if (part := next(fitting, None)) is None:
            parts.append(part := ([], []))
        if not any(_facts(row) == _facts(each.row) for row in part[0]):
            part[0].append(each.row)
        part[1].append(each)
    return (rows for _, rows in parts)


def _facts(row: EvidenceRow) -> dict[str, str]:
    return {name: normalise(str(value)) for name, value in row.stated.items() if name not in _ADDED_UP}


def _clash(one: EvidenceRow, other: EvidenceRow) -> str:
    theirs = _facts(other)
    return next((name for name, value in _facts(one).items() if theirs.get(name, value) != value), "")


def _stated(group: list[_Read]) -> dict[str, Any]:
    rows = [each.row for each in group]
    stated = {name: value for row in reversed(rows) for name, value in row.stated.items()}
    for name in stated.keys() & _ADDED_UP:
        values = [row.stated[name] for row in rows if name in row.stated]
        is_text = isinstance(values[0], str)
        distinct = dict.fromkeys(values if is_text else (each for value in values for each in value))
        stated[name] = "\n".join(distinct) if is_text else tuple(distinct)
    return stated | ({"key": rows[0].unit} if rows[0].unit else {})


def _description(group: list[_Read]) -> str:
    return "\n".join(dict.fromkeys(each.row.description for each in group if each.row.description))


def _content(group: list[_Read]) -> dict[str, Any]:
    pictures = {picture.pixels: picture for each in group for picture in each.pictures}
    said = _description(group)
    return {"pictures": tuple(pictures.values()), "extra": {"description": said} if said else {}}


def _unit(group: list[_Read]) -> Evidence:
    fields = {"id": "", "key": ""} | _stated(group) | _content(group)
    return described(Evidence.model_validate(fields), _description(group))
