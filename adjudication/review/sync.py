"""Keeping the stored questions in step with cases, trajectories, answers and the protocol."""

from collections import defaultdict
from collections.abc import Sequence

from adjudication.review.departures import release_departed
from adjudication.review.derivation.dossier import QuestionKey
from adjudication.review.derivation.labels import KINDS, REFERENCE_KINDS, CaseGold, Label, derive
from adjudication.review.derivation.stakes import moves_score
from adjudication.review.derivation.standing import Standing, standing
from adjudication.review.dossiers import load_dossiers
from adjudication.review.models import CaseStanding, CaughtUp, Question
from adjudication.review.search_index import index_cases
from cases.revisions import published_cases
from projects.models import Project
from projects.progress import Progress, in_batches, silent
from projects.transactions import writing
from scoring.digests import digest
from scoring.gold import State

_OUT_OF_FORCE = {"in_force": False, "asked": False, "is_live": False, "wanted": 0, "moves_score": False}


def catch_up(project: Project, progress: Progress = silent) -> None:
    """Refresh the cases that have changed since last time. When none has, this costs two queries."""
    project.refresh_from_db(fields=["change_count"])
    target = project.change_count
    seen = CaughtUp.objects.filter(project=project).values_list("change_count", flat=True).first() or 0
    if seen >= target:
        return
    release_departed(project)
    cases = published_cases(project)
    if not project.protocols.filter(change_count__gt=seen).exists():
        cases = cases.filter(change_count__gt=seen)
    for some in in_batches(list(cases.values_list("pk", flat=True)), 10, "Preparing questions", progress):
        refresh_cases(project, some)
    with writing(project):
        CaughtUp.objects.get_or_create(project=project)
        CaughtUp.objects.filter(project=project, change_count__lt=target).update(change_count=target)


def refresh_cases(project: Project, case_ids: Sequence[int]) -> None:
    """Make the stored questions of these cases match what is derived. It is idempotent."""
    with writing(project):
        retired = set(project.cases.filter(pk__in=case_ids, is_retired=True).values_list("pk", flat=True))
        stored: dict[int, dict[QuestionKey, Question]] = defaultdict(dict)
        for question in Question.objects.filter(case__in=case_ids):
            stored[question.case_id][question.key] = question

        new, standings = [], []
        updates: dict[tuple[tuple[str, object], ...], list[int]] = defaultdict(list)
        dossiers = load_dossiers(project, case_ids)
        index_cases(project, dossiers)
        for case_id, dossier in dossiers.items():
            gold = derive(dossier)
            stands = standing(gold)
            standings.append(CaseStanding(case_id=case_id, status=stands.status, grading=stands.grading))
            labels = {label.key: label for label in gold.labels.values() if case_id not in retired}
            for key, question in stored[case_id].items():
                cache = _cache(gold, labels[key], stands) if key in labels else _OUT_OF_FORCE
                # Only what differs, so that the questions of all runs share one update.
                if changes := tuple(item for item in cache.items() if getattr(question, item[0]) != item[1]):
                    updates[changes].append(question.pk)
            new += [
                new_question(case_id, key, **_cache(gold, label, stands))
                for key, label in labels.items()
                # An adjudicator can correct a reference that readers are not asked about.
                if (label.asked or key.kind in REFERENCE_KINDS) and key not in stored[case_id]
            ]

        Question.objects.bulk_create(new)
        for values, ids in updates.items():
            Question.objects.filter(pk__in=ids).update(**dict(values))
        CaseStanding.objects.bulk_create(
            standings, update_conflicts=True, unique_fields=["case"], update_fields=["status", "grading"]
        )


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
