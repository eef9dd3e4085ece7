"""Reading a case in LiveClin's format."""

import re
from itertools import count
from string import ascii_uppercase
from typing import Any

from adjudication.benchmarks.multiple_choice.records import Stage
from adjudication.benchmarks.staged.records import StagedCase
from adjudication.benchmarks.workup.formats.ddx_trace_evidence import PictureSource
from cases.formats.fields import Fields
from cases.formats.own_fields import OURS, unit_ids, with_own_fields
from cases.formats.publication import published_in
from cases.records import Evidence
from scoring.letters import letter_of
from scoring.text import normalise

ID_FIELDS = ("pmc", "pmid", "doi")
CASE_FIELDS = {"title": "title", "icd_chapter": "Level1", "diagnosis_code": "ICD-10"}


def read_case(fields: Fields, pictures: PictureSource, warnings: list[str]) -> StagedCase:
    policy = fields.child("exam_creation").child("final_policy")
    units = _Units(pictures)
    units.read(policy, "scenario_", may_repeat=False)
    stages = [_stage(mcq, number, units, warnings) for number, mcq in enumerate(policy.children("mcqs"), 1)]
    if not stages:
        raise policy.error("mcqs", "the case has no questions. Add some, or remove the case.")
    if not (history := policy.text("scenario")):
        warnings.append(f"{fields.place} has no scenario.")
    rarity = fields.text("Rarity", keep=True)
    if rarity and fields.peek("Rarity") == written_rarity(rarity):
        fields.take("Rarity")
    ours = fields.detached(OURS)
    by_id = {unit.id: unit for unit in units.found}
    case = StagedCase(
        **{name: fields.filled(source) for name, source in CASE_FIELDS.items()},
        history=history,
        rarity=rarity,
        published=published_in(fields.rest()),
        evidence=[by_id[id_] for id_ in _in_order(list(by_id), ours, units.found)],
        stages=stages,
        extra=fields.rest(),
    )
    return with_own_fields(case, ours)


def written_rarity(text: str) -> str | int:
    return int(text) if re.fullmatch("0|[1-9][0-9]{0,5}", text) else text


def _stage(mcq: Fields, number: int, units: "_Units", warnings: list[str]) -> Stage:
    question, options = mcq.text("question"), read_options(mcq)
    if not question:
        raise mcq.error("question", "the question has no text. Add it, or remove the question.")
    answer = mcq.filled("correct_answer")
    key = letter_of(answer, options)
    if answer and not key:
        letters = ", ".join(options) or "it has none"
        raise mcq.error(
            "correct_answer", f"“{answer[:60]}” is not one of the options ({letters}). Correct it."
        )
    if not key:
        warnings.append(f"{mcq.place} has no correct answer, so readers must give one.")
    shown = units.read(mcq, "", may_repeat=True)
    ours = mcq.detached(OURS)
    stage = Stage(
        id=f"s{number}",
        label=mcq.filled("stage"),
        question=question,
        options=options,
        key=key,
        evidence=_in_order(shown, ours, units.found),
        extra=mcq.rest(),
    )
    return with_own_fields(stage, ours)


def read_options(question: Fields) -> dict[str, str]:
    """An object by letter, or a list that is lettered from A. A letter without text is no option."""
    given = question.take("options") or {}
    if isinstance(given, list) and len(given) <= len(ascii_uppercase):
        given = {
            letter: re.sub(rf"^\(?{letter}[).:]\s+", "", text) if isinstance(text, str) else text
            for letter, text in zip(ascii_uppercase, given, strict=False)
        }
    listed = Fields(given, f"{question.place}, “options”")
    options: dict[str, str] = {}
    for name in listed.rest():
        letter = name.strip("(). ").upper()
        if not re.fullmatch("[A-Z]", letter) or letter in options:
            raise listed.error(name, "give each option a letter of its own, from A to Z.")
        if text := listed.text(name):
            options[letter] = text
    return dict(sorted(options.items()))


def _in_order(ids: list[str], ours: Fields, units: list[Evidence]) -> list[str]:
    """The format lists figures before tables, which need not be a curator's order."""
    known = {unit.key for unit in units}
    stated = unit_ids([key for key in ours.texts("order") if key in known], units, ours.place)
    return sorted(ids, key=lambda id_: stated.index(id_) if id_ in stated else len(stated))


class _Units:
    """The figures and tables of one case."""

    def __init__(self, pictures: PictureSource) -> None:
        self.pictures = pictures
        self.found: list[Evidence] = []
        # As the file has them, with their ids. What the scenario shows is no question's, so it is not here.
        self._of_questions: list[tuple[Evidence, str]] = []

    def read(self, holder: Fields, prefix: str, *, may_repeat: bool) -> list[str]:
        listed: list[Evidence] = []
        for name, word in ((f"{prefix}image_details", "Figure"), (f"{prefix}table_details", "Table")):
            # An export writes a question's lists only if they are filled, so an empty one is kept as it is.
            for entry in holder.children(name) if prefix or holder.peek(name) else ():
                unit = self._unit(entry, word)
                if listed and _is_further_picture(unit, listed[-1]):
                    unit = unit.model_copy(update={"pictures": listed.pop().pictures + unit.pictures})
                listed.append(unit)
        return list(dict.fromkeys(self._id_of(unit, may_repeat) for unit in listed))

    def _unit(self, entry: Fields, word: str) -> Evidence:
        path = entry.filled("file") if word == "Figure" else ""
        ours = entry.detached(OURS)
        unit = Evidence(
            id=word,
            key=entry.text("caption_prefix"),
            modality=entry.filled("type"),
            caption=entry.filled("caption"),
            text=entry.table("content") if word == "Table" and entry.text("content", keep=True) else "",
            pictures=[self.pictures(path, entry.place)] if path else [],
            extra=entry.rest(),
        )
        return with_own_fields(unit, ours)

    def _id_of(self, unit: Evidence, may_repeat: bool) -> str:
        if same := next((id_ for earlier, id_ in self._of_questions if earlier == unit), None):
            return same
        taken = {normalise(each.key) for each in self.found}
        changes: dict[str, Any] = {"id": f"u{len(self.found) + 1}"}
        if not unit.key:
            changes["key"] = next(key for n in count(1) if normalise(key := f"{unit.id} {n}") not in taken)
        elif normalise(unit.key) in taken:
            changes["key"] = next(key for n in count(2) if normalise(key := f"{unit.key} ({n})") not in taken)
            changes["extra"] = unit.extra | {"caption_prefix": unit.key}
        self.found.append(unit.model_copy(update=changes))
        if may_repeat:
            self._of_questions.append((unit, changes["id"]))
        return self.found[-1].id


def _is_further_picture(unit: Evidence, before: Evidence) -> bool:
    is_alike = unit.model_copy(update={"pictures": before.pictures}) == before
    return bool(unit.key and unit.pictures and before.pictures and is_alike)
