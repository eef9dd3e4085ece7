"""The editor of a workup, and the form that fits its rubrics to gold."""

import json
from collections.abc import Container, Iterator, Mapping
from typing import Any, ClassVar, get_args

from django import forms

from adjudication.benchmarks.workup import lesion_picks
from adjudication.benchmarks.workup.checks import NO_ESSENTIAL, ungrouped
from adjudication.benchmarks.workup.proposals.diagnosis import with_short_diagnosis
from adjudication.benchmarks.workup.proposals.series import propose_examinations
from adjudication.benchmarks.workup.questions.trajectory import DIAGNOSIS_SCALE, LOCATION_SCALE
from adjudication.benchmarks.workup.records import Side, WorkupCase
from adjudication.benchmarks.workup.rubrics.template import RUBRICS, from_template, with_gaps_filled
from adjudication.curation.forms import CaseForm, Caution, EvidenceForm, Line, Prose, Rows, Separated, pick
from adjudication.review.panes import unit_titles
from cases import agent_view
from cases.benchmark_types import ProposalContext
from cases.evidence import Evidence
from scoring.errors import InputError
from scoring.protocol import ProtocolSettings
from scoring.reveal_order import Tiers, ranks, tiers_from_ranks
from scoring.text import normalise
from scoring.values import Lines, Order

_PROOFS = {
    "": "Not stated",
    "histology": "Histology",
    "surgery": "Surgery",
    "laboratory": "Laboratory or genetics",
    "follow_up": "Follow-up",
    "imaging": "Imaging alone",
}


class RequestedUnitForm(EvidenceForm):
    template = "workup/_card.html"


class WorkupForm(CaseForm[WorkupCase]):
    template = "workup/_editor.html"
    preview = "workup/_preview.html"
    review_template = "workup/_review.html"
    side_keys = (
        ("l", "left", "Left"),
        ("r", "right", "Right"),
        ("b", "bilateral", "Both"),
        ("m", "midline", "Midline"),
        ("n", "not_applicable", "None"),
    )
    fragments: ClassVar[Mapping[str, str]] = {
        "order": "workup/_order.html",
        "lesions": "workup/_lesions.html",
    }
    destructive_actions = ("new-rubric",)
    proposing_actions = ("template", "new-rubric", "shorten", "examinations")
    answering_actions = ("propose-lesion",)
    proposals = "The diagnosis, site, need and order"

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

    def unit_form(self, data: Any, unit: Evidence) -> EvidenceForm:
        return RequestedUnitForm(data, unit)

    @classmethod
    def acted(cls, record: WorkupCase, action: str, target: str, number: int) -> WorkupCase:
        match action:
            case "ask-lesion":
                return lesion_picks.with_pick(record, target)
            case "unask-lesion" | "drop-lesion":
                return lesion_picks.without_pick(record, target, with_its_proposal=action == "drop-lesion")
            case "propose-lesion":
                return lesion_picks.with_proposal(record, target)
        return record

    @classmethod
    def proposing(cls, record: WorkupCase, action: str, target: str, context: ProposalContext) -> WorkupCase:
        if action == "template":
            return with_gaps_filled(with_short_diagnosis(record), context)
        if action == "examinations":
            return propose_examinations(record)
        if action == "shorten":
            return with_short_diagnosis(record)
        return next((from_template(record, of, context) for of in RUBRICS if of == target), record)

    def page_context(self, settings: ProtocolSettings) -> dict[str, Any]:
        record = self.record
        in_order = sorted(
            record.requestable, key=lambda unit: (unit.rank is None, unit.rank, unit.need != "essential")
        )
        reveals = (
            record.by_examination(in_order)
            if settings.reveal == "examination"
            else [[unit] for unit in in_order]
        )
        return {
            "titles": unit_titles(record.evidence),
            "placeable": [unit for unit in record.evidence if not unit.is_follow_up],
            "is_ungrouped": any(ungrouped(record, settings.reveal)),
            "asks_lesion": settings.ask_lesion,
            "lesion_images": list(lesion_picks.asked_images(record, settings)),
            "opening": agent_view.opening(record, settings.budget),
            "reveals": [[agent_view.reveal(unit) for unit in units] for units in reveals],
        }

    def unfinished(self, waived: Container[str]) -> dict[str, str]:
        record, found = self.record, {}
        if not record.site.region:
            found["region"] = "The case needs a site."
        if not record.requestable:
            found["evidence"] = "The case needs a series or a result that a model can request."
        elif NO_ESSENTIAL.name not in waived and all(unit.need != "essential" for unit in record.requestable):
            found[f"{record.requestable[0].id}.need"] = "The case needs an essential series: press its key."
        # A rubric follows from the template once there is something to fill it with.
        if record.diagnosis and not record.rubric("diagnosis"):
            found["diagnosis_3"] = "The case needs a diagnosis rubric."
        if record.site.region and not record.rubric("location"):
            found["location_3"] = "The case needs a location rubric."
        return found

    def cautions(self, before: WorkupCase | None) -> Iterator[Caution]:
        yield from super().cautions(before)
        for unit in self.record.requestable:
            if not (unit.modality or unit.acquisition or unit.aliases):
                message = f"{unit.key} has no modality or sequence. Say what a model must ask for to get it."
                yield Caution(f"{unit.id}.modality", message)
        if (short := with_short_diagnosis(self.record).diagnosis) != self.record.diagnosis:
            message = (
                f"The diagnosis says more than its name, “{short}”. Answers are graded against all of it."
            )
            yield Caution("diagnosis", message, action="shorten", label="Keep only the name")
        yield from _outdated_rubrics(self.record, before)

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
            raise InputError("The order of the workup could not be read. Reload the page.") from None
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


def _outdated_rubrics(record: WorkupCase, before: WorkupCase | None) -> Iterator[Caution]:
    for of, answer in zip(RUBRICS, ("diagnosis", "site"), strict=True):
        if record.proposed.get(f"{of}_rubric") == "rules":
            continue
        fresh = from_template(record, of, ProposalContext())
        wanted = getattr(fresh, f"{of}_examples").get("3", ())
        prose, examples = (getattr(record, f"{of}_{part}").get("3", "") for part in ("rubric", "examples"))
        if before:
            # A rubric may have been fitted to gold, and then rightly differs from the proposal.
            is_suspect = getattr(before, answer) != getattr(record, answer) and bool(prose or examples)
        else:
            is_suspect = bool(examples)
        written = normalise(" ".join([prose, *examples]))
        if is_suspect and wanted and normalise(wanted[0]) not in written:
            yield Caution(
                f"{of}_3",
                f"Grade 3 of the {of} rubric does not name “{wanted[0]}”. See that it still fits.",
                action=f"new-rubric:{of}",
                label="Start that rubric again",
                confirm=f"Replace the {of} rubric and its examples with the template?",
            )


_SCALES = {"diagnosis": DIAGNOSIS_SCALE, "location": LOCATION_SCALE}


class ReconfirmForm(forms.Form):
    revision = forms.IntegerField(widget=forms.HiddenInput)
    reference = forms.CharField(widget=forms.HiddenInput)
    purges = forms.IntegerField(required=False, widget=forms.HiddenInput)
    differential = forms.CharField(
        required=False,
        max_length=4000,
        help_text="One diagnosis a line.",
        widget=forms.Textarea(attrs={"rows": 5}),
    )
    ask_again = forms.BooleanField(
        label="Ask readers again which evidence is needed, and in what order",
        required=False,
        help_text="Tick this if other evidence is now essential.",
    )

    def __init__(self, data: Any, record: WorkupCase, **initial: object) -> None:
        super().__init__(data, initial=initial | {"differential": "\n".join(record.differential)})
        for name, scale in _SCALES.items():
            for grade, default in scale.items():
                self.fields[f"{name}_{grade}"] = forms.CharField(
                    label=f"{name.capitalize()} grade {grade}",
                    required=False,
                    max_length=4000,
                    initial=getattr(record, f"{name}_rubric").get(grade, ""),
                    widget=forms.Textarea(attrs={"rows": 2, "placeholder": default}),
                )
                # They were written for the proposal too, and readers see them beside the prose.
                if examples := getattr(record, f"{name}_examples").get(grade):
                    self.fields[f"{name}_{grade}_examples"] = Separated("Its examples, between semicolons")
                    self.initial[f"{name}_{grade}_examples"] = examples
        self.order_fields([name for name in self.fields if name != "ask_again"])

    def rebase(self, shown: WorkupCase, current: WorkupCase) -> None:
        """Take in a colleague's edits, so that the next attempt is about the case as it is now."""
        before, now = (ReconfirmForm(None, each)._texts() for each in (shown, current))
        typed = self._texts()
        self.data = {name: self.data.get(name) for name in self.fields}
        # A purge rewrites the revision that was shown too, so any text that differs may hold the identifier.
        is_purged = self.cleaned_data["purges"] not in (None, self.initial["purges"])
        for name, theirs in now.items():
            if typed[name] == before.get(name, ""):
                self.data[name] = theirs
            elif is_purged:
                self.data[name] = theirs
                self.add_error(name, f"This is the text after the purge. Yours was “{typed[name]}”.")
            elif theirs not in (typed[name], before.get(name, "")):
                self.add_error(name, f"A colleague has changed this to “{theirs}”. Confirming replaces that.")
        self.data |= {name: self.initial[name] for name in ("revision", "reference", "purges")}

    def _texts(self) -> dict[str, str]:
        fields = (field for field in self.visible_fields() if field.name != "ask_again")
        return {field.name: (field.value() or "").replace("\r\n", "\n").strip() for field in fields}

    def changes(self) -> dict[str, Any]:
        data = self.cleaned_data
        # Browsers send line ends as CRLF, which must not count as an edit.
        rubrics = {
            f"{name}_rubric": {g: text.replace("\r\n", "\n") for g in scale if (text := data[f"{name}_{g}"])}
            for name, scale in _SCALES.items()
        }
        for name, scale in _SCALES.items():
            rubrics[f"{name}_examples"] = {
                g: texts for g in scale if (texts := data.get(f"{name}_{g}_examples"))
            }
        lines = [line.strip() for line in data["differential"].splitlines() if line.strip()]
        return (
            {name: data[name] for name in ("revision", "reference", "ask_again")}
            | rubrics
            | {"differential": lines}
        )
