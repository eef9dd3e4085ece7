"""Reading the evidence of a case in DDx-TRACE's format."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePosixPath

from cases.formats.fields import Fields, as_number, is_absent
from cases.identifiers.file_names import quotable
from cases.records import Evidence, Figure, Picture
from scoring.errors import InputError
from scoring.text import normalise
from scoring.values import unit_named

# Given a path as the file writes it, and the place for an error, returns the picture.
PictureSource = Callable[[str, str], Picture]

_LOOKS_LIKE_A_TIME = re.compile(r"\d|\b(hour|day|week|month|year|ago|later|prior|before|after|follow)")


def read_evidence(
    case: Fields, ours: Fields, source: PictureSource, warnings: list[str]
) -> tuple[list[Evidence], list[Figure]]:
    pictures = CasePictures(source)
    examinations = case.children("imaging_examinations")
    own_pictures = [
        [pictures.get(path, exam.place) for path in exam.texts("image_paths")] for exam in examinations
    ]
    figures = [_figure(entry, pictures) for entry in case.children("images")]
    details = case.peek("image_detail")

    units: dict[str, Evidence] = {}
    for number, (exam, own) in enumerate(zip(examinations, own_pictures, strict=True), 1):
        key = exam.text("figure") or f"Figure {number}"
        if any(normalise(key) == normalise(other.key) for other in units.values()):
            raise exam.error("figure", f"“{key}” is used twice. Give each examination its own key.")
        place = f"{case.place}, {key}"
        meta, text = exam.child("meta_info"), ours.child("texts").table(key)
        is_whole = text or any(picture.sha256 for picture in own)
        unit = Evidence(
            id=f"u{number}",
            key=key,
            modality=meta.joined("modality"),
            acquisition=meta.joined("acquisition"),
            view=meta.joined("view"),
            region=meta.joined("imaged_region"),
            contrast=_contrast(meta),
            time_past=_time_past(meta, place, warnings),
            caption=exam.joined("image_caption", "\n"),
            findings=exam.texts("key_findings") or _detail(details, key, place),
            pictures=own if is_whole else _by_number(figures, key) or own,
            text=text,
            aliases=ours.child("aliases").texts(key),
            cost=ours.child("costs").number(key),
            rank=exam.number("preferred_order"),
            extra=exam.rest(),
        )
        if not unit.images and not unit.text:
            warnings.append(f"{place}: no image was found, so it cannot be requested.")
        elif missing := [quotable(picture.name) for picture in unit.pictures if not picture.sha256]:
            warnings.append(f"{place}: not found: {', '.join(missing)}.")
        units[unit.id] = unit
    _apply_needs(case, ours, units, warnings)
    return list(units.values()), figures


class CasePictures:
    """Keeps the names of one case's pictures distinct, since an export puts them in one folder."""

    def __init__(self, source: PictureSource) -> None:
        self.source = source
        self.by_name: dict[str, Picture] = {}

    def get(self, path: str, place: str) -> Picture:
        found = self.source(path, place)
        name, count = PurePosixPath(found.name), 1
        while self.by_name.setdefault(found.name.casefold(), found) != found:
            count += 1
            found = found.model_copy(update={"name": f"{name.stem}-{count}{name.suffix}"})
        return found


def _figure(entry: Fields, pictures: CasePictures) -> Figure:
    path = entry.text("path")
    picture = pictures.get(path, entry.place) if path else None
    return Figure(name=entry.text("name"), caption=entry.text("caption"), picture=picture, extra=entry.rest())


def _figure_number(text: str) -> int | None:
    found = re.search(r"(?<![a-z])fig(?:ure)?[\s._]*(\d{1,6})", text, re.IGNORECASE)
    return int(found[1]) if found else None


def _by_number(figures: list[Figure], key: str) -> list[Picture]:
    number = _figure_number(key)
    # The name comes first, because a caption may well mention another figure.
    return [
        figure.picture
        for figure in figures
        if figure.picture and figure.picture.sha256 and number is not None
        if (_figure_number(figure.name) or _figure_number(figure.caption)) == number
    ]


def _detail(details: object, key: str, place: str) -> list[str]:
    number = _figure_number(key)
    if not isinstance(details, dict) or number is None:
        return []
    texts = {name: value for name, value in details.items() if not isinstance(value, dict)}
    fields = Fields(texts, f"{place}, “image_detail”")
    return [text for name in sorted(texts) if _figure_number(name) == number for text in fields.texts(name)]


def _contrast(meta: Fields) -> str:
    text = meta.joined("contrast")
    words = {"yes": "YES", "true": "YES", "no": "NO", "false": "NO", "mixed": "MIXED"}
    return words.get(text.lower(), text)


def _time_past(meta: Fields, place: str, warnings: list[str]) -> float | str | None:
    # An export moves wording that is not a number to `time_past_text`.
    value = meta.text("time_past") or meta.text("time_past_text")
    if is_absent(value):
        return None
    if (number := as_number(value)) is not None:
        return number
    if _LOOKS_LIKE_A_TIME.search(value.lower()):
        warnings.append(
            f"{place}: time_past is “{value}”, so the examination counts as current. "
            "Give a positive number for a prior, or a negative one for a follow-up."
        )
    return value


def _apply_needs(case: Fields, ours: Fields, units: dict[str, Evidence], warnings: list[str]) -> None:
    keys = {unit.id: unit.key for unit in units.values()}
    for key in ours.texts("unnecessary"):
        try:
            named = unit_named(key, keys)
        except InputError as error:
            raise ours.error("unnecessary", str(error)) from None
        units[named] = units[named].model_copy(update={"need": "unnecessary"})
    other_steps = ours.take("other_steps") or []
    if not isinstance(other_steps, list):
        raise ours.error("other_steps", "expected a list in brackets.")
    other_steps = list(other_steps)
    for step in case.children("diagnostic_steps"):
        whole, unit = step.rest(), None
        with suppress(InputError):
            unit = units[unit_named(step.text("source"), keys)]
        if unit is None:
            warnings.append(f"{step.place} names no examination of the case, so it sets no need.")
            other_steps.append(whole)
            continue
        word = normalise(str(step.take("essential")))
        if word in ("true", "yes"):
            warnings.append(f"{step.place}: {unit.key} counts as optional. Write “essential” if it is not.")
        need = "essential" if word == "essential" else unit.need
        if unit.step_extra and step.rest():
            other_steps.append(whole)
        units[unit.id] = unit.model_copy(update={"need": need, "step_extra": unit.step_extra or step.rest()})
    if other_steps:
        ours.put("other_steps", other_steps)
