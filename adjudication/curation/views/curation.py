"""What a curator does about cases that were sent back, or whose reference changed."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from adjudication.benchmarks.workup.questions.trajectory import DIAGNOSIS_SCALE, LOCATION_SCALE
from adjudication.curation import curating
from adjudication.curation.editor.fields import Separated
from adjudication.curation.views.cases import find_case
from adjudication.gold.standing import Grading, rubrics_basis, standing
from adjudication.review.blinding.visibility import reveal_settled_diagnosis
from adjudication.review.eligibility import avoids_references
from adjudication.review.loading import case_gold
from adjudication.review.refreshing import refresh_stale
from cases.diffs import differences
from cases.records import BaseCase
from cases.revisions import active_cases
from projects.access import for_roles
from projects.audit import purge_count
from projects.membership import MANAGERS
from projects.models import Member
from projects.transactions import writing
from projects.versions import require_seen
from scoring.errors import InputError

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
        label="Ask need and order again",
        required=False,
        help_text="Tick this if other evidence is now essential.",
    )

    def __init__(self, data: Any, record: BaseCase, **initial: object) -> None:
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

    def rebase(self, shown: BaseCase, current: BaseCase) -> None:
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


@for_roles(*MANAGERS)
def reconfirm(request: HttpRequest, me: Member, case_id: int) -> HttpResponse:
    purges = purge_count(me.project)
    case = find_case(me, case_id)
    gold = case_gold(case)
    # What was typed stays on screen, even if a colleague was quicker.
    if request.method != "POST" and standing(gold).grading != Grading.AWAITS_CURATOR:
        messages.info(request, f"Case {case} has nothing to reconfirm.")
        return redirect("project", me.project.slug)
    reveal_settled_diagnosis(me, case)
    record = gold.data.record
    data = request.POST if request.method == "POST" else None
    form = ReconfirmForm(
        data,
        record,
        revision=gold.data.revision,
        reference=rubrics_basis(gold.reference),
        purges=purges,
    )
    if form.is_valid():
        try:
            with writing(me.project):
                moved = "An identifier has been purged since you opened the page. Look at it again."
                require_seen(form.cleaned_data["purges"], purge_count(me.project), moved)
                curating.reconfirm(case, by=me, **form.changes())
        except InputError as error:
            form.add_error(None, str(error))
            shown = case.revisions.filter(number=form.cleaned_data["revision"]).first()
            form.rebase(shown.record if shown else record, record)
        else:
            messages.success(request, f"Case {case} is reconfirmed.")
            return _next_to_reconfirm(me)
    settled = {name: getattr(gold.reference, name) for name in ("diagnosis", "site", "other_sites")}
    changes = differences(record, record.model_copy(update=settled))
    context = {
        "case": case,
        "form": form,
        "proposal": record,
        "reference": gold.reference,
        "changes": changes,
    }
    return render(request, "curation/reconfirm.html", context)


def _next_to_reconfirm(me: Member) -> HttpResponse:
    """That page shows a settled diagnosis, so whoever must not see one unasked goes home instead."""
    refresh_stale(me.project)
    following = active_cases(me.project).filter(standing__grading=Grading.AWAITS_CURATOR).first()
    if following and not avoids_references(me):
        return redirect("reconfirm", me.project.slug, following.pk)
    return redirect("project", me.project.slug)


@for_roles(*MANAGERS)
@require_POST
def decide(request: HttpRequest, me: Member, case_id: int) -> HttpResponse:
    case = find_case(me, case_id)
    action, reason = request.POST.get("action", ""), request.POST.get("reason", "")[:2000]
    try:
        curating.decide(case, action, by=me, reason=reason, seen=request.POST.get("seen"))
    except InputError as error:
        messages.error(request, f"{error} Your reason was: “{reason}”" if reason.strip() else str(error))
    return redirect("case", me.project.slug, case.pk)
