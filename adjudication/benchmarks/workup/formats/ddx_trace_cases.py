"""Reading DDx-TRACE's case file."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from adjudication.benchmarks.workup.formats.ddx_trace_case_export import (
    SITE_FIELDS,
    with_copies_in_step,
    write_case,
)
from adjudication.benchmarks.workup.formats.differential_lists import entries_in, without_bullet
from adjudication.benchmarks.workup.records import Proof, Side, Site, WorkupCase, clean_proposal
from cases.evidence import UNPLACED, Evidence, Figure, Picture
from cases.formats.case_format import CaseFile, CaseFormat, Steps
from cases.formats.case_ids import MAX_ID
from cases.formats.detection import JsonFile, Sign
from cases.formats.drafting import current_drafting
from cases.formats.fields import Fields, as_number, is_absent
from cases.formats.found_pictures import CasePictures, FoundPictures, PictureSource
from cases.formats.own_fields import FileDates, with_marks
from cases.formats.spreadsheet import plain_id
from cases.identifiers.file_names import quotable
from cases.records import Sex
from scoring.errors import InputError
from scoring.text import normalise
from scoring.values import Groups, Lines, unit_named

_SIDE_WORDS: dict[Side, re.Pattern[str]] = {
    "bilateral": re.compile(r"\b(bilat\w*|both|bihemispheric)\b|^b/l$"),
    "midline": re.compile(r"\b(mid-? ?line|median|central)\b"),
    "left": re.compile(r"\b(left|lt)\b|^l$"),
    "right": re.compile(r"\b(right|rt)\b|^r$"),
    "not_applicable": re.compile(r"^(n/?a|none|not[ _]applicable)\b"),
}

_LOOKS_LIKE_A_TIME = re.compile(r"\d|\b(hour|day|week|month|year|ago|later|prior|before|after|follow)")


def read_cases(
    document: object,
    *,
    name: str,
    pictures: PictureSource,
    progress: Steps = lambda done, total: None,
) -> CaseFile:
    entries = _entries(document, name)
    result, dates = CaseFile(), FileDates(entries)
    for index, entry in enumerate(entries, 1):
        fields = Fields(entry, f"{name}, entry {index}")
        case_id = read_case_id(fields)
        if case_id in result.cases:
            raise InputError(f"{fields.place}: the id “{case_id}” is used twice. Give each case its own.")
        fields.place = f"{name}, case {case_id}"
        dates.put_in_order(fields)
        result.cases[case_id] = _read_case(fields, pictures, result.warnings)
        progress(index, len(entries))
    return result


def read_case_id(fields: Fields) -> str:
    case_id = fields.text("case_id") or fields.text("id", keep=True) or fields.text("case_url", keep=True)
    if not case_id or len(case_id) > MAX_ID:
        raise fields.error("case_id", f"give the case an id, of at most {MAX_ID} characters.")
    return plain_id(case_id)


def _entries(document: object, name: str) -> list[Any]:
    if isinstance(document, dict):
        if "case_results" in document or "run_config" in document:
            raise InputError(f"{name} is a run, not a case file. Import it as a run.")
        document = [document] if "clinical_history" in document else document.get("cases")
    if not isinstance(document, list) or not document:
        raise InputError(f"{name} holds no cases. Give a JSON list of cases in DDx-TRACE's format.")
    return document


def _read_case(fields: Fields, pictures: PictureSource, warnings: list[str]) -> WorkupCase:
    open_ended = fields.child("item").child("open_ended")
    rubrics = (fields if fields.peek("rubric_0_to_3") else open_ended).child("rubric_0_to_3")
    fields.take("rubric_0_to_3")
    diagnosis_rubric = rubrics.child("Diagnosis")
    american = rubrics.peek("Localization") and not rubrics.peek("Localisation")
    location_rubric = rubrics.child("Localization" if american else "Localisation")

    diagnosis = fields.text("final_diagnosis") or open_ended.text("reference_answer", keep=True)
    if not diagnosis and current_drafting() == "none":
        raise fields.error("final_diagnosis", "the case has no diagnosis. Add one, or remove the case.")
    # Export writes the diagnosis here, so only a wording of the rubric's own needs keeping.
    if diagnosis_rubric.text("reference_answer", keep=True) in ("", diagnosis):
        diagnosis_rubric.take("reference_answer")
    history = fields.text("clinical_history")
    if not history:
        warnings.append(f"{fields.place} has no clinical history.")

    ours = fields.child("workup")
    evidence, figures = _read_evidence(fields, ours, pictures, warnings)
    letters, differential = _differential(fields, diagnosis)
    case = WorkupCase(
        title=fields.text("case_title"),
        history=history,
        section=fields.joined("section"),
        area=fields.joined("area_of_interest"),
        difficulty=level_named(fields.text("difficulty")),
        rarity=level_named(fields.text("rarity")),
        source=fields.text("source") if isinstance(fields.peek("source"), str) else "",
        **_details(ours),
        diagnosis=diagnosis,
        site=_site(location_rubric),
        other_sites=_other_sites(ours),
        differential=differential,
        option_letters=letters,
        diagnosis_rubric=_prose(diagnosis_rubric),
        location_rubric=_prose(location_rubric),
        evidence=evidence,
        alternatives=_alternatives(ours, {unit.id: unit.key for unit in evidence}),
        figures=figures,
    )
    case = with_marks(case, ours)
    return _with_lesion_images(case, ours, warnings).model_copy(update={"extra": fields.rest()})


def _with_lesion_images(case: WorkupCase, ours: Fields, warnings: list[str]) -> WorkupCase:
    given = ours.take("lesion_images") or {}
    if not isinstance(given, dict):
        raise ours.error("lesion_images", 'give a list of boxes for each image, as in {"Figure 3 #2": []}.')
    images = {normalise(name): image for image, name in case.picture_names.items()}
    try:
        proposals = {name: clean_proposal(boxes) for name, boxes in given.items()}
    except InputError as error:
        raise ours.error("lesion_images", str(error)) from None
    # A file may come without its images.
    for name in (name for name in proposals if normalise(name) not in images):
        warnings.append(f"{ours.place}: the case has no picture “{name[:60]}” to mark the lesion on.")
    return case.with_lesion_images(
        {images[normalise(name)]: boxes for name, boxes in proposals.items() if normalise(name) in images}
    )


def _details(ours: Fields) -> dict[str, Any]:
    details: dict[str, Any] = {name: ours.text(name) for name in ("licence", "published", "diagnosis_code")}
    for name, words in (("proof", get_args(Proof)), ("sex", get_args(Sex))):
        details[name] = ours.text(name)
        if details[name] not in words:
            raise ours.error(name, f"give one of: {', '.join(filter(None, words))}.")
    for name in ("diagnosis_examples", "location_examples"):
        details[name] = {grade: texts for grade in "3210" if (texts := ours.child(name).texts(grade))}
    return details | {"age": ours.number("age"), "tags": ours.texts("tags")}


def level_named(text: str) -> str:
    word = re.sub(r"^extreme?(ly)?[ _-]", "extreme_", normalise(text))
    known = ("normal", "hard", "extreme_hard", "common", "rare", "extreme_rare")
    return word if word in known else text


def _differential(fields: Fields, diagnosis: str) -> tuple[list[str], list[str]]:
    mcq = fields.child("item").child("mcq")
    if isinstance(mcq.peek("options"), dict):
        letters, by_letter = list(mcq.peek("options")), mcq.child("options")
        lettered = {letter: text for letter in letters if (text := by_letter.text(letter))}
        if lettered:
            return list(lettered), list(lettered.values())
    elif options := mcq.texts("options"):
        return [], options
    listed = Fields({"differential_diagnosis": fields.peek("differential_diagnosis")}, fields.place)
    texts = listed.texts("differential_diagnosis")
    parts = entries_in(texts[0], diagnosis) if len(texts) == 1 else map(without_bullet, texts)
    return [], list(filter(None, parts))


def _prose(rubric: Fields) -> dict[str, str]:
    return {grade: text for grade in "3210" if (text := rubric.joined(grade, "\n"))}


def _site(rubric: Fields) -> Site:
    if isinstance(rubric.peek("reference_answer"), str):
        return Site(region=rubric.text("reference_answer"))
    answer = rubric.child("reference_answer")
    side, region, substructure = (
        next(filter(None, [answer.joined(long), answer.joined(short)]), "")
        for short, long in SITE_FIELDS.items()
    )
    return Site(side=parse_side(side), side_wording=side, region=region, substructure=substructure)


def parse_side(wording: str) -> Side | None:
    """The side that the wording names, or None when it is unclear and a reader must say."""
    text = normalise(wording)
    named = [side for side, words in _SIDE_WORDS.items() if words.search(text)]
    if len(named) == 1:
        return named[0]
    if "bilateral" in named and "midline" not in named:
        return "bilateral"
    if named == ["left", "right"] and re.fullmatch(r"\w+ ?(and|&|\+) ?\w+", text):
        return "bilateral"
    return None


def _other_sites(ours: Fields) -> list[str]:
    sites = ours.texts("other_sites")
    try:
        return Lines().clean(sites, {})
    except InputError as error:
        raise ours.error("other_sites", str(error)) from None


def _alternatives(ours: Fields, keys: dict[str, str]) -> list[list[str]]:
    groups = ours.take("alternatives") or []
    try:
        if not isinstance(groups, list) or not all(isinstance(group, list) for group in groups):
            raise InputError("Give a list of lists of figure keys.")
        return Groups().clean([[unit_named(str(key), keys) for key in group] for group in groups], keys)
    except InputError as error:
        raise ours.error("alternatives", str(error)) from None


def _read_evidence(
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
            examination=ours.child("examinations").text(key),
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
    if value == "-1" and meta.text("time_past_text") == UNPLACED:
        return UNPLACED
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


def _sign_in(entry: Mapping[str, Any]) -> Sign:
    if "imaging_examinations" in entry:
        return Sign.SURE
    return Sign.POSSIBLE if "clinical_history" in entry or "final_diagnosis" in entry else Sign.NONE


def _mentions_cases(file: Path) -> bool:
    with file.open("rb") as stream:
        return b"imaging_examinations" in stream.read(2**20).replace(b"\0", b"")


class _DdxTraceCases(CaseFormat):
    def read(self, file: JsonFile, pictures: FoundPictures, steps: Steps) -> CaseFile:
        return read_cases(file.whole, name=file.name, pictures=pictures, progress=steps)

    def files_among(self, files: Sequence[Path]) -> tuple[list[Path], list[Path]]:
        """The data set's folder may hold its runs too."""
        listed = [
            file
            for file in files
            if file.suffix.lower() == ".json" and not file.name.startswith((".", "benchmark_"))
        ]
        likely = [file for file in listed if file.name.lower() == self.file_name] or listed
        return list(filter(_mentions_cases, likely)), likely

    def with_copies_in_step(self, before: Any, case: Any) -> WorkupCase:
        return with_copies_in_step(before, case)


DDX_TRACE_CASES = _DdxTraceCases(
    title="DDx-TRACE",
    help="DDx-TRACE's case file. Zip it with its images",
    file_name="cases.json",
    picture_folders=("images",),
    sign_in=_sign_in,
    read_case=_read_case,
    entry_of=write_case,
)
