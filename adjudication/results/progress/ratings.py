"""The answers that agreement rests on. They are read from their rows, without deriving any case."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import combinations

from adjudication.gold.agreement import Comparison, Rating, compare, has_own_options
from adjudication.gold.questions import QuestionKind
from adjudication.review.blinding.visibility import Scope
from adjudication.review.linked_accounts import PERSON_NUMBER, discounts
from adjudication.review.models import Answer, Purpose, Question, Ruling
from cases.revisions import benchmark_of
from projects.transactions import snapshot
from scoring.agreement import Item
from scoring.gold import State
from scoring.values import Lines, Text, Value

_NOTHING = Comparison([], [])


@dataclass(frozen=True)
class Rated:
    """One question, with each reader's latest independent primary answer, by the reader's number."""

    case: int
    kind: QuestionKind
    is_settled: bool
    values: dict[int, Value]
    sources: frozenset[str]
    ruling: Value | None
    # Empty with one answer.
    comparison: Comparison

    @property
    def is_free_text(self) -> bool:
        return isinstance(self.kind.value_type, Text | Lines)

    def overrules(self, reader: int) -> bool:
        agree = self.kind.value_type.agree
        return self.ruling is not None and not agree(self.values[reader], self.ruling)


def pairings(item: Item) -> Iterator[tuple[int, int, Hashable, Hashable]]:
    """Each two readers of an item, the lower number first, with what each said."""
    for first, second in combinations(sorted(item.ratings, key=int), 2):
        yield int(first), int(second), item.ratings[first], item.ratings[second]


def rated_questions(scope: Scope, kind: str = "") -> list[Rated]:
    questions = Question.objects.filter(scope.shown(), case__project=scope.project, in_force=True)
    kinds = benchmark_of(scope.project).questions_by_name
    if kind:
        questions = questions.filter(kind=kind)
    answers = Answer.objects.filter(question__in=questions, purpose=Purpose.PRIMARY, independent=True)
    latest: dict[int, dict[int, tuple[Rating, str]]] = defaultdict(dict)
    with snapshot():
        rows = list(questions.values_list("pk", "case", "kind", "subject", "state"))
        with_options = {case for _, case, name, _, _ in rows if has_own_options(kinds[name])}
        records = {
            each.pk: each.revision.record
            for each in scope.project.cases.filter(pk__in=with_options).select_related("current")
        }
        left_out = discounts(scope.project, scope.project.cases.all())
        ruled = (
            Ruling.objects.filter(question__in=questions)
            .order_by("pk")
            .values_list("pk", "question", "value")
        )
        rulings = {question: value for pk, question, value in ruled if pk not in left_out.rulings}
        for pk, question, reader, value, confirms, source in answers.order_by("pk").values_list(
            "pk", "question", PERSON_NUMBER, "value", "confirms", "source"
        ):
            if pk not in left_out.answers and pk not in left_out.not_independent:
                # An amendment takes the last place, since the order of the answers matters.
                latest[question].pop(reader, None)
                latest[question][reader] = Rating(str(reader), value, confirms), source
    rated = []
    for pk, case, name, subject, state in rows:
        if given := [each for each in latest.get(pk, {}).values() if each[0].value is not None]:
            said, sources = [each for each, _ in given], frozenset(source for _, source in given)
            values = {int(each.reader): each.value for each in said}
            compared = (
                compare(kinds[name], str(case), subject, said, records.get(case)) if said[1:] else _NOTHING
            )
            rated.append(
                Rated(case, kinds[name], State(state).settled, values, sources, rulings.get(pk), compared)
            )
    return rated
