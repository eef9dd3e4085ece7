"""Previewing a purge, and carrying it out. It is never a job, whose row would have to hold the text."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from django.core.files.storage import default_storage
from django.db.models import F
from django.utils import timezone

from adjudication.episodes.models import ReleasedCase, Runner
from adjudication.gold.labels import derive
from adjudication.purge.files import FileSearch
from adjudication.purge.images import plan_image
from adjudication.purge.models import OwedDeletion
from adjudication.purge.pending_deletions import UNFINISHED, finish_purges
from adjudication.purge.plans import PurgePlan, counts_in, report_of
from adjudication.purge.questions import histories, labels_changed, rebase
from adjudication.purge.text_fields import Cell
from adjudication.purge.texts import checked_identifier, identifier_from, plan_text
from adjudication.releases.models import Release
from adjudication.review.loading import load_case_data
from adjudication.review.models import Question
from adjudication.review.refreshing import refresh_cases, refresh_stale
from adjudication.review.replies import as_purged
from cases.caching import delete_cached
from cases.models import Draft, HeldUpload
from cases.revisions import benchmark_of, discard_staged, mark_changed
from cases.text_search.searching import heed_purge
from projects import audit
from projects.append_only import overwrite_for_purge
from projects.identifier_pattern import Identifier
from projects.models import AuditEvent, Job, Member, Project
from projects.progress import in_batches, silent
from projects.protocols import protocols_of
from projects.purged_text import forget, purged_texts, remember
from projects.transactions import snapshot, writing
from scoring.errors import InputError
from scoring.wording import count_of

LONGEST_REASON = 500
_NOTHING_FOUND = "No record or file holds that text as whole words. A purge still keeps it out from now on."


def preview(project: Project, *, text: str = "", image: str = "", by: Member | None = None) -> dict[str, Any]:
    planned = _planner(project, text, image)
    refresh_stale(project)
    with snapshot():
        report = report_of(project, plan := planned(), by)
    outcome = f"would change {counts_in(report)}, and withdraw {_listed(report['releases'])}"
    summary = _NOTHING_FOUND if plan.is_empty else f"The purge {outcome}."
    return report | {"purged": False, "summary": summary}


def purge(
    project: Project,
    *,
    text: str = "",
    image: str = "",
    reason: str,
    by: Member | None = None,
    may_withdraw: Sequence[str] | None = None,
) -> dict[str, Any]:
    """``may_withdraw`` holds the versions that a preview named."""
    planned, reason = _planner(project, text, image), _checked_reason(reason, text)
    refresh_stale(project)
    with writing(project):
        _check_idle(project)
        discard_staged(project)
        report = report_of(project, plan := planned(), by)
        if may_withdraw is not None and not set(report["releases"]) <= set(may_withdraw):
            raise InputError("A release that holds it has been frozen since the preview. Look at it again.")
        outcome, changed = _carry_out(project, plan, report, reason, by)
    if changed:
        report["warnings"].append(
            f"{count_of(changed, 'label')} changed, where texts had differed only in the identifier."
        )
    if not (finished := finish_purges()):
        report["warnings"].append(UNFINISHED)
    return report | {
        "purged": True,
        "finished": finished,
        "labels_changed": changed,
        "summary": f"{outcome}.",
    }


def _carry_out(
    project: Project, plan: PurgePlan, report: dict[str, Any], reason: str, by: Member | None
) -> tuple[str, int]:
    """Returns what was done, and how many labels changed."""
    reason = purged_texts(project).cleaned(reason)
    changed = _rewrite(project, plan)
    heed_purge(project)
    _remove_files(project, plan, reason)
    delete_cached(project)
    summaries = {cell.pk: plan.rewritten(cell) for cell in plan.cells if cell.field.model is AuditEvent}
    outcome = f"Purged {plan.what} from {counts_in(report)}, and withdrew {_listed(report['releases'])}"
    audit.record_purge(project, by, f"{outcome}. Reason: {reason}", summaries)
    if plan.identifier:
        remember(project, plan.identifier, plan.renamed)
    return outcome, changed


def purge_again(project: Project, identifier: Identifier, by: Member | None) -> str:
    """For rows that were stored as they came. Call it in their transaction, and `finish_purges` after."""
    plan = plan_text(project, identifier, FileSearch(project, identifier))
    reason = "It came with text that had been purged before."
    return f"{_carry_out(project, plan, report_of(project, plan, None), reason, by)[0]}."


def forget_text(project: Project, text: str, *, by: Member | None = None) -> dict[str, Any]:
    """For a word that was purged by mistake. What has been replaced stays so."""
    with writing(project):
        if not forget(project, checked_identifier(text)):
            raise InputError(
                "The project does not remember that text. Type all that was purged, and no more."
            )
        audit.record(project, by, "purge.forgotten", "Allowed a purged text to be stored again")
    return {"forgotten": True, "summary": "That text can be stored again. What was replaced stays so."}


def _check_idle(project: Project) -> None:
    runners = Runner.objects.filter(play__run__project=project).select_related("play__run")
    # A command plays without a job, and keeps the case's old text in memory.
    if runner := next((each for each in runners if each.is_held), None):
        raise InputError(
            f"Run {runner.play.run.number} is being played, and could send or store the identifier again. "
            "Cancel it on the Runs page, purge, and then resume it."
        )
    if job := project.jobs.filter(state__in=(Job.State.QUEUED, Job.State.RUNNING)).first():
        raise InputError(
            f"Job {job.pk} has not ended, and could store the identifier again. "
            "Purge when it has. Jobs run while `workup up` does."
        )


def _planner(project: Project, text: str, image: str) -> Callable[[], PurgePlan]:
    if bool(text) == bool(image):
        raise InputError("Give either a piece of text or an image to purge.")
    if image:
        return lambda: plan_image(project, image)
    own = [question for each in protocols_of(project) for question in each.settings.questions]
    identifier = identifier_from(text, benchmark_of(project), own)
    search = FileSearch(project, identifier)
    # Now, so that nobody waits for the transaction while files are read.
    search.files_hit()
    search.releases_hit()
    return lambda: plan_text(project, identifier, search)


def _checked_reason(reason: str, text: str) -> str:
    reason = " ".join(reason.split())
    if not reason or len(reason) > LONGEST_REASON or not reason.isprintable():
        raise InputError(
            f"Say why, in at most {LONGEST_REASON} characters. The audit trail keeps the reason."
        )
    if text and Identifier(text).is_in(reason):
        raise InputError("The reason is kept for good, so leave the purged text out of it.")
    return reason


def _listed(versions: list[str]) -> str:
    return f"release{'s' * (len(versions) > 1)} {', '.join(versions)}" if versions else "no release"


def _rewrite(project: Project, plan: PurgePlan) -> int:
    """Returns how many labels changed."""
    by_case: dict[int, list[Cell]] = defaultdict(list)
    for cell in plan.cells:
        by_case[cell.case_id or 0].append(cell)
    _write(plan, by_case.pop(0, []))
    changed = 0
    for some in in_batches(sorted(by_case), 50, "Purging", silent):
        before = histories(project, some)
        _write(plan, (cell for case_id in some for cell in by_case[case_id]))
        after = histories(project, some)
        moves = {pk: rebase(pk, before[pk], after[pk], plan) for pk in before}
        for pk, case_data in load_case_data(project, some, with_withdrawn=True).items():
            changed += labels_changed(derive(before[pk][0]), derive(case_data), moves[pk], plan)
        refresh_cases(project, some)
    mark_changed(project, by_case)
    return changed


def _write(plan: PurgePlan, cells: Iterable[Cell]) -> None:
    for cell in cells:
        model = cell.field.model
        # A question's subject moves together with its basis, and an audit entry's summary with the chain.
        if model not in (Question, AuditEvent) and cell.place != "judges.LlmGrade.subject":
            # An editor that is open then merges, and does not save over the purge.
            version = {"version": F("version") + 1} if model is Draft else {}
            value = plan.rewritten(cell)
            if cell.place in ("review.Read.draft", "review.Amendment.draft"):
                value = as_purged(cell.value, value)
            overwrite_for_purge(model, cell.pk, **{cell.field.name: value}, **version)


def _remove_files(project: Project, plan: PurgePlan, reason: str) -> None:
    """Their rows go now. The files themselves cannot be rolled back, and so are only noted."""
    plan.remember()
    held = HeldUpload.objects.filter(member__project=project)
    left_by_jobs = filter(
        default_storage.exists, project.jobs.exclude(upload="").values_list("upload", flat=True)
    )
    stacks = project.stacks.filter(sha256__in=plan.hashes)
    OwedDeletion.objects.create(
        blobs=sorted(
            plan.hashes | {sha256 for release in plan.releases for _, sha256 in release.stored_files}
        ),
        uploads=[*held.values_list("stored", flat=True), *left_by_jobs],
        stacks=list(stacks.values("id", "project_id", "sha256", "data")),
        headers=plan.headers,
    )
    held.delete()
    project.jobs.update(retry_until=None)
    stacks.delete()
    project.images.filter(sha256__in=plan.hashes).delete()
    for release in plan.releases:
        overwrite_for_purge(
            Release,
            release.pk,
            files={},
            held_out_files={},
            withdrawn_at=timezone.now(),
            withdrawn_because=reason,
        )
        ReleasedCase.objects.filter(case__project=project, version=release.version).delete()
    for pk, because in project.releases.exclude(withdrawn_at=None).values_list("pk", "withdrawn_because"):
        overwrite_for_purge(Release, pk, withdrawn_because=plan.cleaned(because))
