"""The whole editor, as one form over a case's record."""

import json
import re
from datetime import date
from typing import Any, get_args

from django import forms

from cases.editor.evidence_form import EvidenceForm
from cases.editor.fields import Line, PartialForm, Prose, Rows, Separated, number, pick
from cases.records import CaseRecord, Evidence, Side
from scoring.errors import InputError
from scoring.reveal_order import Tiers, ranks, tiers_from_ranks
from scoring.values import Lines, Order

RUBRICS = ("diagnosis", "location")
_PROOFS = {
    "": "Not stated",
    "histology": "Histology",
    "surgery": "Surgery",
    "laboratory": "Laboratory or genetics",
    "follow_up": "Follow-up",
    "imaging": "Imaging alone",
}


class CaseForm(PartialForm):
    key = Line("Case id", max_length=300)
    title = Line("Title (never shown to a model)")
    history = Prose("History", 5, placeholder="What the model starts with. Leave the diagnosis out.")
    age = number("Age in years", 130)
    sex = pick("Sex", {"": "Not stated", "female": "Female", "male": "Male", "other": "Other"})
    section = Line("Section")
    source = Line("Source")
    licence = Line("Licence", list="licences")
    published = Line("Published", placeholder="2024-05-31")
    tags = Separated("Tags", placeholder="teaching; paediatric")
    diagnosis = Line("Diagnosis")
    diagnosis_code = Line("Code", max_length=60)
    proof = pick("Proved by", _PROOFS)
    side = pick(
        "Side", {"": "Not stated"} | {side: side.replace("_", " ").capitalize() for side in get_args(Side)}
    )
    region = Line("Region")
    substructure = Line("Substructure")
    other_sites = Rows("Other sites")
    differential = Rows("Reference differential")
    order = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, key: str, record: CaseRecord) -> None:
        self.record = record
        self.units = [EvidenceForm(data, unit) for unit in record.evidence]
        site = record.site
        initial = {
            name: getattr(record, name) for name in self.base_fields if name in CaseRecord.model_fields
        }
        initial |= {
            "key": key,
            "side": site.side or "",
            "region": site.region,
            "substructure": site.substructure,
        }
        initial["order"] = json.dumps(_tiers(record.evidence))
        super().__init__(data, initial)
        for of in RUBRICS:
            for grade in "3210":
                self.fields[f"{of}_{grade}"] = Prose(f"{of.capitalize()} grade {grade}", 1)
                self.fields[f"{of}_{grade}_examples"] = Separated(
                    f"Examples of {of} grade {grade}", placeholder="Example answers; between semicolons"
                )
                self.initial[f"{of}_{grade}"] = getattr(record, f"{of}_rubric").get(grade, "")
                self.initial[f"{of}_{grade}_examples"] = getattr(record, f"{of}_examples").get(grade, ())

    def rubrics(self) -> dict[str, list[tuple[str, forms.BoundField, forms.BoundField]]]:
        return {of: [(g, self[f"{of}_{g}"], self[f"{of}_{g}_examples"]) for g in "3210"] for of in RUBRICS}

    def clean_published(self) -> str:
        text: str = self.cleaned_data["published"]
        try:
            if text and not re.fullmatch(r"\d{4}(-\d\d){0,2}", text):
                raise ValueError
            date.fromisoformat(f"{text or 2000}-01-01"[:10])
        except ValueError:
            raise forms.ValidationError("Write it as 2024-05-31, 2024-05 or 2024.") from None
        return text

    def all_problems(self) -> list[str]:
        return self.problems() + [
            f"{form.unit.key}, {each}" for form in self.units for each in form.problems()
        ]

    def rejected(self) -> list[str]:
        return [
            form.add_prefix(name)
            for form in (self, *self.units)
            for name in form.changed_data
            if name in form.errors
        ]

    def clean_other_sites(self) -> tuple[str, ...]:
        try:
            return tuple(Lines().clean(list(self.cleaned_data["other_sites"]), {}))
        except InputError as error:
            raise forms.ValidationError(str(error)) from None

    def edited(self) -> tuple[str, CaseRecord]:
        changes, record = self.changes(), self.record
        update = {name: value for name, value in changes.items() if name in CaseRecord.model_fields}
        site: dict[str, Any] = {name: changes[name] for name in ("region", "substructure") if name in changes}
        if "side" in changes:
            site |= {
                "side": changes["side"] or None,
                "side_wording": changes["side"].replace("_", " ").capitalize(),
            }
        update["site"] = record.site.model_copy(update=site)
        for of in RUBRICS:
            for part, ending in (("rubric", ""), ("examples", "_examples")):
                before = getattr(record, f"{of}_{part}")
                now = {grade: changes.get(f"{of}_{grade}{ending}", before.get(grade)) for grade in "3210"}
                update[f"{of}_{part}"] = {grade: value for grade, value in now.items() if value}
        update["evidence"] = self._ordered([form.edited() for form in self.units], changes.get("order"))
        return changes.get("key", self.initial["key"]), record.model_copy(update=update)

    def _ordered(self, units: list[Evidence], sent: str | None) -> tuple[Evidence, ...]:
        try:
            tiers = None if sent is None else Order().clean(json.loads(sent), self.record.keys)
        except (ValueError, RecursionError, InputError):
            raise InputError("The reveal order could not be read. Reload the page.") from None
        # Ranks such as 1, 3, 7 stay as they are for as long as the board says the same.
        if tiers is None or tiers == _tiers(self.record.evidence):
            return tuple(units)
        follow_ups = {unit.id for unit in units if unit.is_follow_up}
        tiers = [kept for tier in tiers if (kept := [unit for unit in tier if unit not in follow_ups])]
        rank = {unit: float(tier) for unit, tier in ranks(tiers).items()}
        return tuple(unit.model_copy(update={"rank": rank.get(unit.id)}) for unit in units)


def _tiers(units: tuple[Evidence, ...]) -> Tiers:
    return tiers_from_ranks(
        {unit.id: unit.rank for unit in units if unit.rank is not None and not unit.is_follow_up}
    )
