"""The answers that agreement rests on. They are read from their rows, without deriving any case."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import combinations

from adjudication.review.derivation.labels import KINDS
from adjudication.review.models import Answer, Purpose, Question, Ruling
from adjudication.review.one_person import PERSON_NUMBER, discounts
from adjudication.review.progress.scope import Scope
from projects.transactions import snapshot
from scoring.gold import State
from scoring.values import Lines, Text, Value


@dataclass(frozen=True)
class Rated:
    """One question, with each reader's latest independent primary answer, by the reader's number."""

    case: int
    kind: str
    is_settled: bool
    values: dict[int, Value]
    sources: frozenset[str]
    ruling: Value | None

    @property
    def is_free_text(self) -> bool:
        return isinstance(KINDS[self.kind].value_type, Text | Lines)

    def items(self) -> list[dict[str, Hashable]]:
        """What is compared: the question, or for an order each pair of units."""
        by_reader = {str(reader): value for reader, value in sorted(self.values.items())}
        return KINDS[self.kind].value_type.agreement_items(by_reader) if len(by_reader) > 1 else []

    def overrules(self, reader: int) -> bool:
        agree = KINDS[self.kind].value_type.agree
        return self.ruling is not None and not agree(self.values[reader], self.ruling)


def pairings(item: dict[str, Hashable]) -> Iterator[tuple[int, int, Hashable, Hashable]]:
    """Each two readers of an item, the lower number first, with what each said."""
    for first, second in combinations(sorted(item, key=int), 2):
        yield int(first), int(second), item[first], item[second]


def rated_questions(scope: Scope, kind: str = "") -> list[Rated]:
    questions = Question.objects.filter(scope.shown(), case__project=scope.project, in_force=True)
    if kind:
        questions = questions.filter(kind=kind)
    answers = Answer.objects.filter(question__in=questions, purpose=Purpose.PRIMARY, independent=True)
    latest: dict[int, dict[int, tuple[Value, str]]] = defaultdict(dict)
    with snapshot():
        rows = list(questions.values_list("pk", "case", "kind", "state"))
        left_out = discounts(scope.project, scope.project.cases.all())
        ruled = (
            Ruling.objects.filter(question__in=questions)
            .order_by("pk")
            .values_list("pk", "question", "value")
        )
        rulings = {question: value for pk, question, value in ruled if pk not in left_out.rulings}
        for pk, question, reader, value, source in answers.order_by("pk").values_list(
            "pk", "question", PERSON_NUMBER, "value", "source"
        ):
            if pk not in left_out.answers and pk not in left_out.not_independent:
                latest[question][reader] = value, source
    rated = []
    for pk, case, name, state in rows:
        if given := {reader: said for reader, said in latest.get(pk, {}).items() if said[0] is not None}:
            values = {reader: value for reader, (value, _) in given.items()}
            sources = frozenset(source for _, source in given.values())
            rated.append(Rated(case, name, State(state).settled, values, sources, rulings.get(pk)))
    return rated
