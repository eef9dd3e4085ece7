"""As much of a case's gold as one read's page shows. Most of a case is not needed, and is not derived."""

from collections.abc import Collection
from dataclasses import replace

from django.db.models import QuerySet

from adjudication.gold.case_data import CaseData
from adjudication.gold.labels import CaseGold, derive
from adjudication.review.eligibility import told_kinds
from adjudication.review.loading import load_case_data, load_trajectories
from adjudication.review.models import Phase, Question, Read
from adjudication.review.refreshing_read import with_case_answers
from projects.prepared import prepared
from projects.protocols import protocols_of
from projects.transactions import snapshot
from scoring.gold import State

_SETTLED = [state.value for state in State if state.settled]


def gold_to_show(read: Read, questions: Collection[Question]) -> CaseGold:
    """The reference, and the subjects of these questions. Only a ruling's surely has their gold."""
    case, project, is_grading = read.case, read.member.project, read.phase == Phase.TRAJECTORY
    known = dict.fromkeys(_other_grades(read, questions), ())
    rests_on_grades = read.is_ruling or (is_grading and not read.benchmark.grades_stand_alone)
    if not rests_on_grades and (data := _without_grades(read)):
        gold = derive(replace(data, trajectories=load_trajectories(case) if is_grading else ()), known=known)
        # Once its run is withdrawn, a question is known only from its answers.
        if all((each.kind, each.subject) in gold.labels for each in questions):
            return gold
    with snapshot():
        loaded = load_case_data(project, [case.pk], None if is_grading else 0, with_verdicts=False)
    return derive(loaded[case.pk], known=known)


def _without_grades(read: Read) -> CaseData | None:
    case = read.case
    if _settled_of_case(case.pk):
        return with_case_answers(read)
    # Until something of the case itself settles, no answer changes what a reader is shown.
    protocols = {each.version: each.settings for each in protocols_of(read.member.project)}
    return CaseData(case.key, case.revision.number, case.revision.record, protocols)


def _other_grades(read: Read, questions: Collection[Question]) -> set[str]:
    """The kinds of question that are not asked here, and on which no other rests."""
    if not read.benchmark.grades_stand_alone:
        return set()
    grades = {kind.name for kind in read.kinds.values() if kind.phase == "trajectory"}
    asked = {question.kind for question in questions}
    if not all(read.kind(name).pooled for name in asked):
        # The page shows turns, and `record_shown` needs the requests that they give away.
        asked.update(told_kinds(read.member.project))
    return grades - asked


@prepared
def _settled_of_case(case_id: int) -> QuerySet[Question, int]:
    settled = Question.objects.filter(case=case_id, phase=Phase.CASE, in_force=True, state__in=_SETTLED)
    return settled.values_list("pk", flat=True)[:1]
