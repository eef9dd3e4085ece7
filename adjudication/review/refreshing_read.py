"""Keeping the caches in step with a submission, without going through its case's trajectories.

Listing what they raise is most of a derivation, and few answers change that list. So `derive` is given just
the questions about the case, and those that were answered. Anything that may raise or end a question goes to
`refreshing`.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any
from uuid import UUID, uuid4

from django.db.models import Exists, QuerySet, TextField, Value
from django.db.models.functions import Cast

from adjudication.gold.case_data import AnswerData, CaseData
from adjudication.gold.labels import CaseGold, derive, gold_for_scoring
from adjudication.gold.own_kinds import Kinds, kinds_in
from adjudication.gold.placement import Placement
from adjudication.gold.questions import Subject
from adjudication.gold.standing import Grading, Status, standing
from adjudication.review.loading import load_decisions, load_trajectories
from adjudication.review.models import (
    Answer,
    CaseStanding,
    CuratorDecision,
    Phase,
    Question,
    Read,
    Ruling,
)
from adjudication.review.refresh_plan import QuestionChanges, answers_wanted, held_phases, plan_refresh
from adjudication.review.refreshing import is_stale
from cases.models import Case
from cases.text_search.places import shown_places
from cases.text_search.withholding import Withheld
from projects.models import Member, pseudonym_of
from projects.prepared import prepared, prepared_update
from projects.protocols import protocols_of
from scoring.gold import Provenance, State

# In place of an answer's purpose.
_RULING = "ruling"


def refresh_after(read: Read, answered: Collection[Question]) -> None:
    """Call under the case's lock, in the transaction that stored the answers or rulings."""
    if not _refreshed_in_place(read, {question.pk for question in answered}):
        plan_refresh(read.member.project, [read.case_id]).store(only_answers=True)


def with_case_answers(read: Read) -> CaseData | None:
    """The case with just what was said of the case itself. None where that takes the full loader."""
    if not (stored := _current_questions(read.member.project_id, read.case_id, read.case.revision.pk)):
        return None
    return _StoredCase(read, stored).with_judgements(row for row in stored if row.phase == Phase.CASE)


def _refreshed_in_place(read: Read, answered: set[int]) -> bool:
    """It stores nothing, and says so, unless the case is sure to keep the same questions."""
    stored = _current_questions(read.member.project_id, read.case_id, read.case.revision.pk)
    if not stored:
        return False
    case = _StoredCase(read, stored)
    if any(kind.only_if for kind in case.kinds.values()):
        return False
    touched = {row.pk: row for row in stored if row.pk in answered or row.phase == Phase.CASE}
    gold = case.derive_only(touched.values())
    stands = standing(gold)
    if stands.status == Status.SENT_BACK or not _keeps_its_questions(gold, stored, touched, answered):
        return False

    golds = {pk: gold.labels[row.kind, row.subject].gold for pk, row in touched.items()}
    states = {row.pk: golds[row.pk].state.value if row.pk in golds else row.state for row in stored}
    # Whether a dispute could change a score rests on settled grades, and on any answer about the case.
    is_news = read.phase == Phase.CASE or any(states.get(pk, State.OPEN) != State.OPEN for pk in answered)
    disputed = [row for row in stored if states[row.pk] == State.DISPUTED]
    moving = case.moving_scores(disputed) if is_news else {row.pk for row in stored if row.moves_score}
    can_grade = None
    if stands.grading != stored[0].case__standing__grading:
        can_grade = stands.grading == Grading.OPEN and not case.has_trajectories_held()

    changes = QuestionChanges()
    for row in stored:
        wanted = answers_wanted(golds[row.pk]) if row.pk in golds and row.asked else row.wanted
        is_live = row.is_live if can_grade is None or row.phase == Phase.CASE else row.asked and can_grade
        moves = row.pk in moving
        if row.pk in golds or is_live != row.is_live or moves != row.moves_score:
            cache = {"state": states[row.pk], "wanted": wanted, "is_live": is_live, "moves_score": moves}
            changes.update(row, cache)
        if is_live and wanted:
            changes.count_work(
                read.case_id, row.phase, wanted, case.answerers(row.pk), row.own_words_of, row.owed_by
            )
    for row in touched.values():
        if (label := gold.labels[row.kind, row.subject]).kind.for_curator:
            changes.tell_curator(read.case_id, row, label)
    changes.store(read.member.project, [read.case_id])
    _store_standing(read.case_id, stands.status, stands.grading, uuid4())
    return True


def _keeps_its_questions(
    gold: CaseGold, stored: list[Any], touched: dict[int, Any], answered: set[int]
) -> bool:
    if any(row.basis != gold.bases[row.kind] for row in stored):
        return False
    kinds = gold.kinds
    is_about_case = any(row.phase == Phase.CASE and row.pk in answered for row in touched.values())
    if is_about_case and any(kinds[row.kind].waits_for_case for row in stored):
        return False
    # The read may have brought an impression to grade, or settled what those wait for.
    if is_about_case and gold.data.protocol.grade_impressions:
        return False
    stands_alone = gold.reference.benchmark.grades_stand_alone
    if not stands_alone and any(
        row.phase == Phase.TRAJECTORY and row.state == State.DISPUTED for row in stored
    ):
        return False
    # What has settled may decide which key image is asked about.
    asked = {key for key, label in gold.labels.items() if label.asked and label.kind.about == "picture"}
    if not asked <= {(row.kind, row.subject) for row in touched.values() if row.asked}:
        return False
    for row in touched.values():
        if not (label := gold.labels.get((row.kind, row.subject))):
            return False
        if row.phase == Phase.CASE and row.asked and not label.asked:
            return False
        now, before = label.gold.state, State(row.state)
        # Such a question is in the queue only while it is disputed.
        if label.kind.is_drawn and not row.asked and now != before:
            return False
        if row.phase == Phase.TRAJECTORY:
            if not (stands_alone or now == before == State.OPEN):
                return False
        elif label.kind.graded_against and (row.pk in answered or now != before):
            # Trajectories are graded against the proposal until something else settles.
            proposal = label.kind.proposed(gold.data.record, row.subject)
            if before.settled or (now.settled and label.gold.value != proposal):
                return False
    return True


class _StoredCase:
    """A case's questions and judgements, from which it loads no more than it is asked for."""

    def __init__(self, read: Read, stored: list[Any]) -> None:
        self._case, self._stored, self._judgements = read.case, stored, defaultdict(list)
        for question_id, *judgement in _judgements(read.case_id):
            self._judgements[question_id].append(judgement)
        self._bare = CaseData(
            case_id=read.case.key,
            revision=read.case.revision.number,
            record=read.case.revision.record,
            protocols={each.version: each.settings for each in protocols_of(read.member.project)},
            decisions=tuple(load_decisions([read.case_id])[read.case_id]) if stored[0].has_decisions else (),
        )

    @property
    def kinds(self) -> Kinds:
        return kinds_in(self._bare)

    def derive_only(self, questions: Collection[Any]) -> CaseGold:
        kinds = self.kinds.values()
        subjects: dict[str, list[Subject]] = {kind.name: [] for kind in kinds if kind.phase == "trajectory"}
        for row in questions:
            if row.phase == Phase.TRAJECTORY:
                subjects[row.kind].append(Subject(row.subject))
        return derive(self.with_judgements(questions), known=subjects)

    def answerers(self, question_id: int) -> Iterable[tuple[str, str]]:
        given = self._judgements.get(question_id, ())
        return [(pseudonym_of(number), purpose) for _, number, purpose, *_ in given if purpose != _RULING]

    def moving_scores(self, disputed: list[Any]) -> set[int]:
        benchmark = self._bare.record.benchmark
        disputed = [
            row
            for row in disputed
            if row.kind not in benchmark.blind_questions and not self.kinds[row.kind].own
        ]
        if not disputed:
            return set()
        data = replace(self.with_judgements(self._stored), trajectories=load_trajectories(self._case))
        gold = gold_for_scoring(data, also={row.kind for row in disputed})
        return {row.pk for row in disputed if gold.moves_score(gold.labels[row.kind, row.subject])}

    def has_trajectories_held(self) -> bool:
        withheld = Withheld(self._case.project, shown_places(self._bare.record))
        trajectories = load_trajectories(self._case) if withheld.identifying else ()
        return Phase.TRAJECTORY in held_phases(replace(self._bare, trajectories=trajectories), withheld)

    def with_judgements(self, questions: Iterable[Any]) -> CaseData:
        answers: list[AnswerData] = []
        rulings: list[AnswerData] = []
        for row in questions:
            for pk, number, purpose, text, source, protocol, placed in self._judgements.get(row.pk, ()):
                said = pseudonym_of(number), text and json.loads(text), Provenance(source), protocol, purpose
                entry = AnswerData(pk, row.kind, row.subject, row.basis, *said)
                if placed:
                    entry = entry._replace(placement=Placement.model_validate_json(placed))
                (rulings if purpose == _RULING else answers).append(entry)
        return replace(self._bare, answers=tuple(answers), rulings=tuple(rulings))


@prepared
def _current_questions(project_id: int, case_id: int, revision_id: int) -> QuerySet[Question, Any]:
    """None if the case is stale or was sent back, or if some answers may not count as accounts are linked."""
    case = Case.objects.filter(pk=case_id, current=revision_id).exclude(standing__status=Status.SENT_BACK)
    linked = Member.objects.filter(project=project_id, same_as__isnull=False)
    is_plain = Exists(case) & ~Exists(case.filter(is_stale(project_id))) & ~Exists(linked)
    questions = Question.objects.filter(is_plain, case=case_id, in_force=True)
    return questions.annotate(has_decisions=Exists(CuratorDecision.objects.filter(case=case_id))).values_list(
        *("pk", "kind", "subject", "basis", "phase", "asked", "is_live", "state", "wanted", "moves_score"),
        *("own_words_of", "owed_by", "case__standing__grading", "has_decisions"),
        named=True,
    )


@prepared
def _judgements(case_id: int) -> QuerySet[Any, Any]:
    answers, rulings = (
        found.filter(question__case=case_id, question__in_force=True).values_list(
            "question",
            "pk",
            "member__number",
            purpose,
            Cast("value", TextField()),
            "source",
            "protocol_version",
            Cast("placement", TextField()),
        )
        for found, purpose in ((Answer.objects, "purpose"), (Ruling.objects, Value(_RULING)))
    )
    return answers.union(rulings, all=True)


@prepared_update
def _store_standing(
    case_id: int, status: str, grading: str, version: UUID
) -> tuple[QuerySet[CaseStanding], dict[str, Any]]:
    values = {"status": status, "grading": grading, "version": version}
    return CaseStanding.objects.filter(case=case_id), values
