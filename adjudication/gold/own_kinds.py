"""A lead's own questions as ordinary kinds, beside those of the benchmark."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from adjudication.gold.case_data import CaseData, TrajectoryData
from adjudication.gold.questions import Facts, QuestionKind, Subject
from cases.benchmark_types import BenchmarkType, benchmark_types
from scoring.digests import digest
from scoring.errors import InputError
from scoring.own_questions import About, Condition, OwnQuestion
from scoring.protocol import ProtocolSettings
from scoring.values import Choice, Grade

Kinds = Mapping[str, QuestionKind]
_WIDGETS = {"multiple": "multiple", "number": "number", "text": "remark"}


def kinds_under(benchmark: BenchmarkType, protocols: Mapping[int, ProtocolSettings]) -> Kinds:
    """By name: the benchmark's, then the lead's as last worded, then those that the lead has removed."""
    if not any(settings.questions for settings in protocols.values()):
        return benchmark.questions_by_name
    newest_first = sorted(protocols, reverse=True)
    return _with_own(benchmark, tuple((version, protocols[version].questions) for version in newest_first))


def with_parents(kinds: Kinds, names: Iterable[str]) -> set[str]:
    """And every question that another depends on."""
    return {*names, *(kind.only_if.question for kind in kinds.values() if kind.only_if)}


def kinds_in(case_data: CaseData[Any]) -> Kinds:
    return kinds_under(case_data.record.benchmark, case_data.protocols)


@lru_cache(maxsize=64)
def _with_own(benchmark: BenchmarkType, versions: tuple[tuple[int, tuple[OwnQuestion, ...]], ...]) -> Kinds:
    kinds = dict(benchmark.questions_by_name)
    every = [(version, question) for version, questions in versions for question in questions]
    for version, question in every:
        if question.name not in kinds:
            same = {
                v: q.tolerance for v, q in every if (q.name, q.meaning) == (question.name, question.meaning)
            }
            kinds[question.name] = own_kind(question, same, is_removed=version != versions[0][0])
    return kinds


def own_kind(
    question: OwnQuestion, tolerances: Mapping[int, float] | None = None, *, is_removed: bool = False
) -> QuestionKind:
    def rests_on(facts: Facts[Any]) -> object:
        # A trajectory's subject is a fingerprint of all that was seen.
        seen = [facts.presentation, *facts.proposal.posed()] if question.phase == "case" else None
        return [question.meaning, seen]

    title = question.name.replace("_", " ")
    return QuestionKind(
        name=question.name,
        phase=question.phase,
        title=title[0].upper() + title[1:],
        prompt=question.prompt,
        value_type=question.value_type(tolerances),
        rests_on=rests_on,
        widget=_WIDGETS.get(question.type, "choice"),
        subjects=_SUBJECTS[question.about],
        makes_gold=question.type != "text",
        about=None if question.about == "case" else question.about,
        own=question,
        is_removed=is_removed,
    )


def _units(facts: Facts[Any]) -> list[Subject]:
    return [Subject(unit.id, unit.key, unit.title) for unit in facts.proposal.evidence]


def _fingerprints(facts: Facts[Any], trajectory: TrajectoryData[Any]) -> list[str]:
    """For each turn, of all that was seen and said up to it. They give away no model."""
    presentation, pixels = facts.as_seen_by(trajectory)
    found = [digest(presentation, trajectory.seen.posed())]
    for turn in trajectory.record.said_by_turn(pixels):
        found.append(digest(found[-1], turn))
    return [each[:16] for each in found[1:] or found]


def _trajectories(facts: Facts[Any]) -> Iterator[Subject]:
    for trajectory in facts.data.trajectories:
        turns = _fingerprints(facts, trajectory)
        name = f"trajectory-{turns[-1]}"
        yield Subject(name, name, "", "final", trajectory, len(turns))


def _turns(facts: Facts[Any]) -> Iterator[Subject]:
    for trajectory in facts.data.trajectories:
        for number, fingerprint in enumerate(_fingerprints(facts, trajectory), 1):
            yield Subject(f"turn-{fingerprint}", f"turn-{fingerprint}", "", "final", trajectory, number)


_SUBJECTS: dict[About, Callable[[Facts[Any]], Iterable[Subject]]] = {
    "case": lambda facts: [Subject()],
    "evidence": _units,
    "trajectory": _trajectories,
    "turn": _turns,
}


def checked_questions(questions: Sequence[OwnQuestion], benchmark: BenchmarkType) -> tuple[OwnQuestion, ...]:
    """Checks them against the built-in questions, and spells each condition's value as it is stored."""
    # Of every kind of benchmark, since a project has a protocol before it has a kind.
    built_in = {name for each in benchmark_types() for name in each.questions_by_name}
    checked: dict[str, OwnQuestion] = {}
    for question in questions:
        if question.name.lower().replace("-", "_") in built_in:
            raise InputError(f"“{question.name}” is the name of a built-in question. Choose another.")
        is_on_built_in = question.only_if and question.only_if.question not in checked
        update = {"only_if": _on_built_in(question, benchmark)} if is_on_built_in else {}
        checked[question.name] = question.model_copy(update=update)
    return tuple(checked.values())


def possible_parents(benchmark: BenchmarkType, about: About) -> list[QuestionKind]:
    """The built-in questions that one of the lead's can depend on."""

    def fits(kind: QuestionKind) -> bool:
        if about in ("trajectory", "turn"):
            return kind.phase == "trajectory"
        is_of_whole_case = kind.subjects is QuestionKind.subjects
        return kind.phase == "case" and (is_of_whole_case or kind.about == about)

    fixed = (kind for kind in benchmark.questions if type(kind.value_type) in (Choice, Grade))
    return [kind for kind in fixed if kind.makes_gold and fits(kind)]


def _on_built_in(question: OwnQuestion, benchmark: BenchmarkType) -> Condition:
    assert question.only_if
    name, parents = question.only_if.question, possible_parents(benchmark, question.about)
    lead_in = f"“{question.name}” depends on “{name}”"
    if not (parent := next((kind for kind in parents if kind.name == name.lower()), None)):
        others = f", or one of: {', '.join(kind.name for kind in parents)}" if parents else ""
        raise InputError(f"{lead_in}, which it cannot. Name an earlier question of your own{others}.")
    try:
        return Condition(question=parent.name, value=str(parent.value_type.parse(question.only_if.value, {})))
    except InputError as error:
        raise InputError(f"{lead_in}, but {error}") from None
