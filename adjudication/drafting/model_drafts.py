"""Letting a model improve the draft that rules made of a report, unless a curator has worked on it."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from django.utils import timezone

from adjudication.drafting import asking
from adjudication.drafting.pasting import Pasted, cleared, record_of
from adjudication.drafting.report import KEPT_REPORT, Report
from adjudication.episodes.chat.client import ChatClient
from adjudication.episodes.chat.endpoints import endpoint_named, holds_secret
from adjudication.episodes.chat.faults import ChatError
from adjudication.episodes.chat.messages import ChatPicture
from adjudication.episodes.chat.options import ChatOptions
from adjudication.episodes.conversations import stored_image
from adjudication.episodes.player import CaseFailedError
from adjudication.episodes.replies import UnreadableReplyError, object_in
from cases.arriving import Arriving, Sources, with_proposals, write_drafts
from cases.checks.leaks import LEAK
from cases.imaging.descriptions import described
from cases.models import Draft
from cases.project_checks import findings_for
from cases.proposing import context_of
from cases.records import BaseCase, ModelDraft
from cases.revisions import require_no_purge_since
from projects import audit
from projects.models import Member, Project
from projects.progress import Progress
from projects.purged_text import purged_texts
from projects.transactions import writing
from scoring.errors import InputError

LONGEST_MODEL = 200
_UNREADABLE = "The model's reply was not the JSON that was asked for."
_HELD_BACK = (
    "No picture was sent, since one shows text that may identify a patient, or could not be searched."
)


class UnusableReplyError(InputError):
    pass


@dataclass(frozen=True)
class Drafter:
    """Who is asked, and what they get."""

    endpoint: str
    model: str
    options: ChatOptions
    send_pictures: bool = False

    @classmethod
    def taken_from(cls, project: Project, given: dict[str, Any]) -> Self | None:
        """From the options of a command, form or API call. None if they name no model."""
        options, model = ChatOptions.taken_from(given), given["model"].strip()
        if not model:
            return None
        if len(model) > LONGEST_MODEL or not model.isprintable() or holds_secret(model):
            raise InputError("Give the model's name as the endpoint has it. It is stored and exported.")
        purged_texts(project).refuse_model(model)
        return cls(endpoint_named(given["endpoint"]).name, model, options, given["send_pictures"])

    @property
    def arguments(self) -> dict[str, Any]:
        fields = asdict(self)
        options: dict[str, Any] = fields.pop("options")
        return fields | options


def report_on(project: Project, pasted: Pasted, how: str = "") -> dict[str, Any]:
    draft = project.drafts.filter(pk=pasted.draft or 0).first()
    if how or pasted.is_new:
        summary = f"Drafted {pasted.key} {how or 'by rules'}."
    else:
        summary = f"The project has this report already, as {'draft' if draft else 'case'} {pasted.key}."
    findings = findings_for(project, draft.checked_as, draft.record) if draft else []
    return {
        "summary": summary,
        "drafts": int(draft is not None),
        "draft": draft and draft.pk,
        "case_id": pasted.key,
        "warnings": pasted.warnings + [each.message for each in findings if each.blocks and not each.waived],
    }


def improve(
    project: Project, pasted: Pasted, drafter: Drafter, *, by: Member | None, progress: Progress
) -> dict[str, Any]:
    purges, draft = audit.purge_count(project), _untouched(project, pasted)
    # Checked here too, since this is where it leaves.
    report = Report(cleared(project, draft.record.extra[KEPT_REPORT], kept=pasted.kept))
    pictures, warnings = _pictures(project, draft.record) if drafter.send_pictures else ({}, [])
    with writing(project):
        require_no_purge_since(purges, project)
        sent = f"the report of {draft.key}{' and its pictures' * bool(pictures)}"
        audit.record(project, by, "report.sent", f"Sent {sent} to a model")
    try:
        record, remarks = _asked(draft, report, pictures, drafter, progress)
    except (ChatError, UnusableReplyError) as error:
        raise InputError(
            f"{error} Nothing is lost: rules drafted {draft.key}, and it is in the queue."
        ) from None
    progress("Storing the draft", 0, 0)
    ready = with_proposals(project, [Arriving(record, identity=pasted.identity)], progress)
    with writing(project):
        require_no_purge_since(purges, project)
        _untouched(project, pasted)
        write_drafts(project, ready, by=by)
    return report_on(
        project, pasted._replace(warnings=[*pasted.warnings, *warnings, *remarks]), "with a model"
    )


def _untouched(project: Project, pasted: Pasted) -> Draft:
    known = Sources(project.slug).of(pasted.identity)
    if not (known and known.draft and known.is_untouched):
        raise InputError(
            f"{pasted.key} has been edited, accepted or discarded, so a model may not change it. "
            "To start afresh, discard its draft and paste the report again."
        )
    return project.drafts.get(pk=known.draft)


def _pictures(project: Project, record: BaseCase) -> tuple[dict[str, ChatPicture], list[str]]:
    """The first of each series, by its id. All or none, since one patient's pictures share their labels."""
    try:
        cleared_ones = {each.sha256: stored_image(project, each.sha256) for each in record.all_pictures()}
    except CaseFailedError:
        return {}, [_HELD_BACK]
    return {unit.id: cleared_ones[unit.images[0].sha256] for unit in record.evidence if unit.images}, []


def _asked(
    draft: Draft, report: Report, pictures: dict[str, ChatPicture], drafter: Drafter, progress: Progress
) -> tuple[BaseCase, list[str]]:
    """It gets one more try after a reply that cannot be read, or whose history leaks."""
    messages, schema = asking.messages_for(report, pictures), asking.schema_for(report, len(pictures))
    with ChatClient(endpoint_named(drafter.endpoint), drafter.model, drafter.options) as client:

        def ask(stage: str) -> str:
            progress(stage, 0, 0)
            completion = client.complete(messages, schema, "case_draft")
            if completion.refusal:
                raise UnusableReplyError("The model declined to draft this report. Try another model.")
            return completion.text

        def read(text: str) -> tuple[BaseCase, list[str]] | None:
            return _drafted(draft, report, text, list(pictures), drafter.model)

        first = read(reply := ask("Waiting for the model"))
        problem = _leak_in(draft, first[0]) if first else _UNREADABLE
        if first and not problem:
            return first
        messages += asking.once_more(reply, problem)
        try:
            result = read(ask("Asking the model once more"))
        except (ChatError, UnusableReplyError):
            if not first:
                raise
            result = None
    # A second reply that has lost the diagnosis would only hide the leak.
    if first and not (result and result[0].hidden_answers() == first[0].hidden_answers()):
        result = first
    if not result:
        raise UnusableReplyError(f"{_UNREADABLE} It was asked twice. Try another model.")
    still = ["The history still gives the diagnosis away, after a second try."]
    return result[0], still * bool(_leak_in(draft, result[0])) + result[1]


def _drafted(
    draft: Draft, report: Report, text: str, pictured: list[str], model: str
) -> tuple[BaseCase, list[str]] | None:
    try:
        reply, _ = object_in(text, "leave_out")
    except UnreadableReplyError:
        return None
    if not isinstance(reply["leave_out"], list):
        return None
    extract, dropped = asking.borne_out(reply, report)
    before, record = draft.record, record_of(draft.project, report, extract)
    seen = asking.listed(reply.get("pictures"))
    # With one missing, the rest could belong to any picture.
    said = dict(zip(pictured, map(asking.phrase_in, seen), strict=True)) if len(seen) == len(pictured) else {}
    units = tuple(described(unit, said[unit.id]) if unit.id in said else unit for unit in before.evidence)
    filled = (
        f"{unit.id}.{name}"
        for old, unit in zip(before.evidence, units, strict=True)
        for name, value in unit
        if name != "proposed" and value != getattr(old, name)
    )
    of_evidence = {place: by for place, by in before.proposed.items() if "." in place or place == "order"}
    changes = {
        "evidence": units,
        "proposed": of_evidence | record.proposed,
        "drafted_by": ModelDraft(model=model, date=timezone.now().date().isoformat()),
    }
    return record.model_copy(update=changes).marked(*filled, by="model"), dropped


def _leak_in(draft: Draft, record: BaseCase) -> str:
    """What the model is told of it. Empty if the history has none."""
    record = record.benchmark.propose(record, context_of(draft.project))
    found = findings_for(draft.project, draft.checked_as, record)
    quotes = [f"“{each.quote}”" for each in found if each.check == LEAK.name and each.place == "history"]
    advice = "Put each sentence with those words in leave_out."
    return f"The history gives the diagnosis away, by {' and '.join(quotes)}. {advice}" if quotes else ""
