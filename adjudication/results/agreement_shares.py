"""What each case adds to the figures of agreement. It is stored, so a new answer costs only its own case."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from pydantic_core import from_json, to_json

from adjudication.gold.agreement import Comparison, Rating, Repeat, compare, has_own_options, repeats_in
from adjudication.gold.labels import derive
from adjudication.gold.questions import QuestionKind
from adjudication.review.blinding.visibility import Scope
from adjudication.review.case_versions import case_versions
from adjudication.review.linked_accounts import PERSON_NUMBER, discounts
from adjudication.review.loading import each_case_data
from adjudication.review.models import Answer, CaseStanding, Purpose, Question, Ruling
from adjudication.review.project_kinds import kinds_of
from cases.caching import CaseCache
from projects.models import Project
from projects.progress import in_batches, silent
from projects.protocols import current_protocol
from scoring.gold import State
from scoring.values import Value

_CASES_AT_A_TIME = 100


class Share(NamedTuple):
    """Of one case's questions of one kind, by each reader's latest independent primary answer."""

    # These two are of the questions with several answers. Those that compare alike come once, counted.
    sources: list[str]
    comparisons: list[tuple[Comparison, int]]
    # A reader's number, whether the question is settled, whether a ruling went against them, and how often.
    answers: list[tuple[int, bool, bool, int]]

    @classmethod
    def from_json(cls, text: str) -> "Share":
        sources, comparisons, answers = from_json(text)
        return cls(sources, [(Comparison.from_document(each), n) for each, n in comparisons], answers)


class Shares:
    """Make and use it in one ``snapshot``. Rows are the same for everyone, and it leaves out blind spots."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._project = scope, scope.project
        # The questions' rows are themselves a cache, and a change may just have overtaken them.
        refreshed = dict(
            CaseStanding.objects.filter(case__project=scope.project).values_list("case", "version")
        )
        self.versions = {
            pk: [own, str(refreshed.get(pk))] for pk, own in case_versions(scope.project).items()
        }

    def of_kind(self, kind: QuestionKind) -> dict[int, str]:
        """By case, for ``Share.from_json``."""
        return {
            pk: by_kind[kind.name]
            for pk, by_kind in self._stored.items()
            if kind.name in by_kind and not self._scope.hides(pk, kind.phase)
        }

    def repeats(self) -> Iterator[tuple[int, Repeat]]:
        """Each with its case. Only cases with a repeat are derived."""
        answers = Answer.objects.filter(member__project=self._project, purpose=Purpose.REPEAT)
        repeated = set(answers.values_list("question__case", flat=True).distinct())
        versions = {pk: each for pk, each in self.versions.items() if pk in repeated}
        rows = CaseCache(self._project, "repeats", versions).get(partial(_repeats, self._project))
        kinds = kinds_of(self._project)
        for pk, row in rows.items():
            for reader, kind, document in from_json(row):
                if not self._scope.hides(pk, kinds[kind].phase):
                    yield pk, Repeat(reader, kind, Comparison.from_document(document))

    @cached_property
    def _stored(self) -> dict[int, dict[str, str]]:
        rows = CaseCache(self._project, "shares of agreement", self.versions).get(
            partial(_rows, self._project)
        )
        return {pk: from_json(row) for pk, row in rows.items()}


def _repeats(project: Project, wanted: Sequence[int]) -> dict[int, str]:
    return {
        pk: to_json(
            [(reader, kind, compared.document()) for reader, kind, compared in repeats_in(derive(case_data))]
        ).decode()
        for pk, case_data in each_case_data(project, wanted)
    }


class _Rated(NamedTuple):
    """One question."""

    is_settled: bool
    # By the reader's number.
    is_overruled: dict[int, bool]
    sources: set[str]
    # None with one answer.
    comparison: Comparison | None


def _rows(project: Project, wanted: Sequence[int]) -> dict[int, str]:
    """Each kind's share is JSON of its own, so that it need be read only if that kind has changed."""
    rows = {}
    for some in in_batches(wanted, _CASES_AT_A_TIME, "", silent):
        for pk, by_kind in _rated(project, some).items():
            rows[pk] = to_json({name: _share_json(own) for name, own in by_kind.items()}).decode()
    return rows


def _share_json(questions: Sequence[_Rated]) -> str:
    sources = sorted({source for each in questions if each.comparison for source in each.sources})
    compared = Counter(to_json(each.comparison.document()) for each in questions if each.comparison)
    answers = Counter(
        (reader, each.is_settled, is_overruled)
        for each in questions
        for reader, is_overruled in each.is_overruled.items()
    )
    comparisons = [(from_json(document), n) for document, n in sorted(compared.items())]
    return to_json([sources, comparisons, [(*each, n) for each, n in sorted(answers.items())]]).decode()


def _rated(project: Project, case_ids: Sequence[int]) -> dict[int, dict[str, list[_Rated]]]:
    """By case and kind. They are read from their rows, without deriving any case."""
    questions = Question.objects.filter(case__in=case_ids, in_force=True)
    kinds, protocol = kinds_of(project), current_protocol(project).settings
    rows = list(questions.values_list("pk", "case", "kind", "subject", "state"))
    with_options = {case for _, case, name, _, _ in rows if has_own_options(kinds[name])}
    records = {
        each.pk: each.revision.record
        for each in project.cases.filter(pk__in=with_options).select_related("current")
    }
    left_out = discounts(project, project.cases.filter(pk__in=case_ids))
    ruled = (
        Ruling.objects.filter(question__in=questions).order_by("pk").values_list("pk", "question", "value")
    )
    rulings: dict[int, Value] = {
        question: value for pk, question, value in ruled if pk not in left_out.rulings
    }
    answers = Answer.objects.filter(question__in=questions, purpose=Purpose.PRIMARY, independent=True)
    latest: dict[int, dict[int, tuple[Rating, str]]] = defaultdict(dict)
    for pk, question, reader, value, confirms, hidden, source in answers.order_by("pk").values_list(
        "pk", "question", PERSON_NUMBER, "value", "confirms", "proposal_hidden", "source"
    ):
        if pk not in left_out.answers and pk not in left_out.not_independent:
            # An amendment takes the last place, since the order of the answers matters.
            latest[question].pop(reader, None)
            latest[question][reader] = Rating(str(reader), value, confirms, hidden), source

    rated: dict[int, dict[str, list[_Rated]]] = {pk: defaultdict(list) for pk in case_ids}
    types = {name: each.value_type.requiring(protocol.lesion_overlap) for name, each in kinds.items()}
    for pk, case, name, subject, state in (row for row in rows if not kinds[row[2]].is_remark):
        if given := [each for each in latest.get(pk, {}).values() if each[0].value is not None]:
            said, ruling = [each for each, _ in given], rulings.get(pk)
            is_overruled = {
                int(each.reader): ruling is not None and not types[name].agree(each.value, ruling)
                for each in said
            }
            compared = (
                compare(kinds[name], str(case), subject, said, records.get(case), protocol)
                if said[1:]
                else None
            )
            sources = {source for _, source in given}
            rated[case][name].append(_Rated(State(state).settled, is_overruled, sources, compared))
    return rated
