"""The curator's part in a reading: cases that readers sent back, and references that gold changed."""

from adjudication.gold.questions import rubrics_digest
from adjudication.gold.standing import Grading, Status, hold_basis, rubrics_basis, standing
from adjudication.review.loading import case_gold
from adjudication.review.models import Answer, Ruling
from adjudication.review.refreshing import refresh_cases
from cases.models import Case
from cases.revisions import revise, set_retired
from cases.source_copies import in_step_with_edits
from projects import audit
from projects.models import Member
from projects.transactions import writing
from projects.versions import StaleError, require_seen, version_of
from scoring.errors import InputError
from scoring.gold import State


def decisions_version(case: Case) -> str:
    """Of what a curator weighs in keeping, retiring or restoring a case."""
    usable = [
        list(
            model.objects.filter(question__case=case, question__kind="usable")
            .order_by("pk")
            .values_list("pk")
        )
        for model in (Answer, Ruling)
    ]
    decisions = list(case.decisions.order_by("pk").values_list("pk"))
    return version_of(case.current_id, case.is_retired, case.retired_because, decisions, usable)


def decide(case: Case, action: str, *, by: Member, reason: str, seen: str | None) -> None:
    """``seen`` is the `decisions_version` that was shown."""
    with writing(case.project):
        case.refresh_from_db()
        require_seen(
            seen,
            decisions_version(case),
            "This case has changed, or more was said about it, since you opened the page. Look at it again.",
        )
        if action == "keep":
            keep_case(case, by=by, reason=reason)
        elif action in ("retire", "restore"):
            set_retired(case, action == "retire", by=by, reason=reason)


def keep_case(case: Case, *, by: Member, reason: str) -> None:
    """Let reading go on although one reader found the case unusable, or an adjudicator sent it back."""
    if not reason.strip():
        raise InputError("Say why the case can stay as it is.")
    with writing(case.project):
        gold = case_gold(case)
        usable = gold.labels["usable", ""]
        stands = standing(gold)
        if not stands.by_adjudicator and (
            stands.status != Status.SENT_BACK or usable.gold.state != State.OPEN
        ):
            raise InputError(
                "Only an adjudicator can overrule the readers now. Otherwise correct or retire the case."
            )
        basis = hold_basis(gold.data.revision) if stands.by_adjudicator else usable.basis
        case.decisions.create(member=by, kind="kept", basis=basis, reason=reason.strip())
        refresh_cases(case.project, [case.pk])
        # Naming the case would tell a lead who reads what another reader answered on it.
        audit.record(case.project, by, "case.kept", "Kept a case that had been sent back")


def reconfirm(
    case: Case, *, by: Member, revision: int, reference: str, ask_again: bool, **fields: object
) -> None:
    """Give the record the ``fields`` that fit gold. ``revision`` and ``reference`` are what was shown."""
    with writing(case.project):
        case.refresh_from_db()
        gold = case_gold(case)
        if standing(gold).grading != Grading.AWAITS_CURATOR or rubrics_basis(gold.reference) != reference:
            raise StaleError("The reference has changed or been reconfirmed meanwhile. Look at it again.")
        record = gold.data.record
        fitted = record.model_validate(record.model_dump() | fields)
        fitted = in_step_with_edits(record, fitted.tidied())
        reason = "Fitted the differential and rubrics to the settled reference."
        revise(case, fitted, based_on=revision, by=by, reason=reason)
        confirmed = rubrics_digest(fitted)
        edited = confirmed != rubrics_digest(record)
        case.decisions.create(
            member=by,
            kind="reconfirmed",
            basis=reference,
            rubrics=confirmed,
            edited=edited,
            ask_again=ask_again,
        )
        refresh_cases(case.project, [case.pk])
        again = ", and asked again which evidence is needed" if ask_again else ""
        audit.record(case.project, by, "case.reconfirmed", f"Reconfirmed the rubrics of case {case}{again}")
