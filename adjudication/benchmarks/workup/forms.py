"""The editor of a workup."""

import json
from typing import Any, get_args

from django import forms

from adjudication.benchmarks.workup.records import Side, WorkupCase
from adjudication.curation.editor.case_form import CaseForm
from adjudication.curation.editor.fields import Line, Prose, Rows, Separated, pick
from cases.records import Evidence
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


class WorkupForm(CaseForm[WorkupCase]):
    template = "cases/kinds/workup.html"
    preview = "cases/_preview.html"
    has_requests = True

    history = Prose("History", 5, placeholder="What the model starts with. Leave the diagnosis out.")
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

    def __init__(self, data: Any, key: str, record: WorkupCase) -> None:
        site = record.site
        more = {"side": site.side or "", "region": site.region, "substructure": site.substructure}
        super().__init__(data, key, record, order=json.dumps(_tiers(record.evidence)), **more)
        for of in RUBRICS:
            for grade in "3210":
                self.fields[f"{of}_{grade}"] = Prose(
                    f"{of.capitalize()} grade {grade}", 1, placeholder=f"What earns {grade}"
                )
                self.fields[f"{of}_{grade}_examples"] = Separated(
                    f"Examples of {of} grade {grade}", placeholder="Example answers, separated by semicolons"
                )
                self.initial[f"{of}_{grade}"] = getattr(record, f"{of}_rubric").get(grade, "")
                self.initial[f"{of}_{grade}_examples"] = getattr(record, f"{of}_examples").get(grade, ())

    def rubrics(self) -> dict[str, list[tuple[str, forms.BoundField, forms.BoundField]]]:
        return {of: [(g, self[f"{of}_{g}"], self[f"{of}_{g}_examples"]) for g in "3210"] for of in RUBRICS}

    def clean_other_sites(self) -> tuple[str, ...]:
        try:
            return tuple(Lines().clean(list(self.cleaned_data["other_sites"]), {}))
        except InputError as error:
            raise forms.ValidationError(str(error)) from None

    def with_own_changes(self, record: WorkupCase) -> WorkupCase:
        changes = self.changes()
        update: dict[str, Any] = {}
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
        update["evidence"] = self._ordered(list(record.evidence), changes.get("order"))
        return record.model_copy(update=update)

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
