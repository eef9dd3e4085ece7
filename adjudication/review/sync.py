"""Keeping the stored questions in step with cases, trajectories, answers and the protocol."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import F, Q, QuerySet, Subquery
from django.db.models.functions import Greatest

from adjudication.review.departures import release_departed
from adjudication.review.derivation.dossier import QuestionKey
from adjudication.review.derivation.labels import KINDS, REFERENCE_KINDS, CaseGold, Label, derive
from adjudication.review.derivation.stakes import moves_score
from adjudication.review.derivation.standing import Standing, standing
from adjudication.review.dossiers import load_dossiers
from adjudication.review.models import CaseStanding, CaughtUp, Purpose, Question, Vacancy
from adjudication.review.search_index import index_cases
from cases.models import Case
from cases.revisions import published_cases
from projects.job_control import has_worker
from projects.models import Project
from projects.progress import Progress, in_batches, silent, to_the_end
from projects.transactions import writing
from scoring.digests import digest
from scoring.gold import State

# Readers wait for the lock meanwhile.
_CASES_AT_A_TIME = 2
_LITTLE = 5
_OUT_OF_FORCE = {"in_force": False, "asked": False, "is_live": False, "wanted": 0, "moves_score": False}


def catch_up(project: Project, progress: Progress = silent) -> None:
    """Refresh the cases that have changed since last time. When none has, this costs one query.

    Several processes can do so at once, and each case is then still refreshed once.
    """
    if not _is_behind(project):
        return
    target = project.change_count
    release_departed(project)
    stale = list(_stale_cases(project))
    for some in in_batches(stale, _CASES_AT_A_TIME, "Preparing questions", to_the_end(progress)):
        _refresh_if_stale(project, some)
    with writing(project):
        CaughtUp.objects.get_or_create(project=project)
        CaughtUp.objects.filter(project=project, change_count__lt=target).update(change_count=target)


def catch_up_on(project: Project, case_ids: Sequence[int] | QuerySet[Any, Any] = ()) -> bool:
    """For a reader, who must not wait for the whole project after an import or a new protocol.

    If much is stale and a worker will see to it, only these cases are refreshed. Returns whether all are.
    """
    if not _is_behind(project):
        return True
    if has_worker() and _stale_cases(project)[_LITTLE:].exists():
        if _stale_cases(project).filter(pk__in=case_ids).exists():
            _refresh_if_stale(project, case_ids)
        return False
    catch_up(project)
    return True


def catch_up_everywhere() -> None:
    for project in Project.objects.exclude(caught_up__change_count=F("change_count")):
        catch_up(project)


def _is_behind(project: Project) -> bool:
    counts = Project.objects.values_list("change_count", "caught_up__change_count").get(pk=project.pk)
    project.change_count = counts[0]
    return (counts[1] or 0) < project.change_count


def _stale_cases(project: Project) -> QuerySet[Case, int]:
    latest_change = Greatest(
        "change_count", Subquery(project.protocols.order_by("-version").values("change_count")[:1])
    )
    stale = Q(standing=None) | Q(standing__change_count__lt=latest_change)
    return published_cases(project).filter(stale).values_list("pk", flat=True)


def _refresh_if_stale(project: Project, case_ids: Sequence[int] | QuerySet[Any, Any]) -> None:
    with writing(project):
        if stale := list(_stale_cases(project).filter(pk__in=case_ids)):
            refresh_cases(project, stale)


def refresh_cases(project: Project, case_ids: Sequence[int], *, reindex: bool = True) -> None:
    """Make the stored questions of these cases match what is derived. It is idempotent.

    Answers change nothing that the search looks through, so after them there is no need to ``reindex``.
    """
    with writing(project):
        retired = set(project.cases.filter(pk__in=case_ids, is_retired=True).values_list("pk", flat=True))
        stored: dict[int, dict[QuestionKey, Question]] = defaultdict(dict)
        for question in Question.objects.filter(case__in=case_ids):
            stored[question.case_id][question.key] = question

        new, standings = [], []
        vacancies: Counter[tuple[int, str, Any, str]] = Counter()
        updates: dict[tuple[tuple[str, object], ...], list[int]] = defaultdict(list)
        dossiers = load_dossiers(project, case_ids)
        if reindex:
            index_cases(project, dossiers)
            project.refresh_from_db(fields=["change_count"])
        for case_id, dossier in dossiers.items():
            gold = derive(dossier)
            stands = standing(gold)
            standings.append(
                CaseStanding(
                    case_id=case_id,
                    status=stands.status,
                    grading=stands.grading,
                    change_count=project.change_count * reindex,
                )
            )
            labels = {label.key: label for label in gold.labels.values() if case_id not in retired}
            caches = {key: _cache(gold, label, stands) for key, label in labels.items()}
            vacancies.update(
                (case_id, labels[key].kind.phase, cache["wanted"], _answered_by(labels[key]))
                for key, cache in caches.items()
                if cache["is_live"] and cache["wanted"]
            )
            for key, question in stored[case_id].items():
                cache = caches.get(key, _OUT_OF_FORCE)
                # Only what differs, so that the questions of all runs share one update.
                if changes := tuple(item for item in cache.items() if getattr(question, item[0]) != item[1]):
                    updates[changes].append(question.pk)
            new += [
                new_question(case_id, key, **caches[key])
                for key, label in labels.items()
                # An adjudicator can correct a reference that readers are not asked about.
                if (label.asked or key.kind in REFERENCE_KINDS) and key not in stored[case_id]
            ]

        Question.objects.bulk_create(new)
        for values, ids in updates.items():
            Question.objects.filter(pk__in=ids).update(**dict(values))
        CaseStanding.objects.bulk_create(
            standings,
            update_conflicts=True,
            unique_fields=["case"],
            update_fields=["status", "grading", *["change_count"] * reindex],
        )
        Vacancy.objects.filter(case__in=case_ids).delete()
        Vacancy.objects.bulk_create(
            Vacancy(
                project=project, case_id=case_id, phase=phase, wanted=wanted, answered_by=by, questions=count
            )
            for (case_id, phase, wanted, by), count in vacancies.items()
        )


def _answered_by(label: Label) -> str:
    people = {answer.person for answer in label.answers if answer.purpose != Purpose.PRE_RULING}
    return f",{','.join(sorted(people))},"


def new_question(case_id: int, key: QuestionKey, **cache: object) -> Question:
    return Question(
        case_id=case_id, phase=KINDS[key.kind].phase, identity=digest(*key), **key._asdict(), **cache
    )


def _cache(case: CaseGold, label: Label, stands: Standing) -> dict[str, object]:
    gold = label.gold
    # A first impression comes along with a case read, but is never a reason for one.
    asked = label.asked and label.kind.makes_gold
    return {
        "in_force": True,
        "asked": asked,
        "is_live": asked and stands.is_live(label),
        "state": gold.state.value,
        "wanted": gold.rule.readers - len(gold.answers) if asked and gold.state == State.OPEN else 0,
        "first_run": label.first_run,
        "moves_score": moves_score(case, label),
    }
