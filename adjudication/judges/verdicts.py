"""The judges by name, how far each is trusted, and the verdicts of Workup's own."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Protocol

from adjudication.gold.case_data import QuestionKey, TrajectoryData
from adjudication.gold.impressions import impressions_in
from adjudication.gold.labels import CaseGold
from adjudication.gold.questions import QuestionKind
from adjudication.trajectories.records import Remark, VerdictRecord
from cases.records import BaseCase
from scoring.judge_names import AUTOMATIC_JUDGES, JURY, is_automatic, is_named

JUDGE_NAMES = ("best", "physicians", "rules", "llm", "imported:rule", "imported:llm")
JUDGE_HELP = f"One of: {', '.join(JUDGE_NAMES)}, llm:NAME, imported:NAME, jury."
OWN_JUDGES = ("rules", "llm")
_TITLES = {
    "best": "Best available",
    "physicians": "Settled grades only",
    "rules": "Rules",
    "llm": "Language model",
    "imported:rule": "Imported rules",
    "imported:llm": "Imported model",
    JURY: "Jury",
}
UNGRADED = "ungraded"
# From the least trusted. A figure takes the name of the weakest label that it rests on.
_SOURCES = (
    UNGRADED,
    *reversed(AUTOMATIC_JUDGES),
    *("proposed", "accepted", "simulated", "imported", "physicians", "by_definition"),
)
_TRUST = {source: rank for rank, source in enumerate(_SOURCES)}


class Judgement(NamedTuple):
    """The answer to one question, and who gave it."""

    value: str | None
    source: str


NOT_JUDGED = Judgement(None, UNGRADED)


def judge_title(judge: str) -> str:
    """One that a team has named goes by that name."""
    return _TITLES.get(judge, judge)


def judge_words(judge: str) -> str:
    """As it stands inside a sentence."""
    return _TITLES.get(judge, "").lower() or judge


def judges_among(names: Collection[str]) -> list[str]:
    """The automatic ones, in the order in which they are shown."""
    return [*(name for name in AUTOMATIC_JUDGES if name in names), *sorted(filter(is_named, names))]


def weakest(sources: Iterable[str]) -> str | None:
    return min(sources, key=_trust, default=None)


def _trust(source: str) -> int:
    return _TRUST[source if source in _TRUST or not is_named(source) else "llm"]


def automatic_judges(case: CaseGold, judge: str) -> Sequence[str]:
    """Those that the judge draws on, in order."""
    if judge != "best":
        return [judge] if is_automatic(judge) else []
    chosen = case.data.protocol.fallback_judge
    return [chosen] if chosen else AUTOMATIC_JUDGES


class JudgedAnswer(NamedTuple):
    kind: QuestionKind
    subject: str
    # As they were written, such as one diagnosis, or the entries of a list.
    parts: tuple[str, ...]
    # For a match, what it is chosen from. A remark's score is a place among these.
    choices: tuple[str, ...] = ()

    def key_in(self, case: CaseGold) -> QuestionKey:
        return QuestionKey(self.kind.name, self.subject, case.bases[self.kind.name])


def choices_of(kind: QuestionKind, reference: BaseCase, subject: str) -> list[str]:
    """An automatic judge's ``Remark.score`` is a place in this list, so its order is fixed for good."""
    return sorted(kind.choices(reference, subject)) if kind.choices else []


def choice_in(remark: Remark, kind: QuestionKind, reference: BaseCase) -> str | None:
    choices = choices_of(kind, reference, remark.subject)
    return choices[remark.score] if 0 <= remark.score < len(choices) else None


@dataclass(frozen=True)
class LlmGrades:
    """What one language model has said under one version of the prompt. Without a version, there is none."""

    version: str = ""
    by_case: Mapping[str, Mapping[QuestionKey, Remark]] = field(default_factory=dict)
    # Beside those of `llm`: the grades of the team's own judges, by name.
    named: Mapping[str, "LlmGrades"] = field(default_factory=dict)


def in_words(subject: str) -> str:
    """An answer of several parts, whichever way they are divided. No question has such a subject."""
    return "||" + " ".join(re.findall(r"\w+", subject)) if "|" in subject else subject


def is_undivided(subject: str) -> bool:
    """Whether an answer of several parts was written as one text, which is kept as the second part."""
    return subject.startswith("| ") and subject.count("|") == 1


def remark_for(said: Mapping[QuestionKey, Remark], key: QuestionKey) -> Remark | None:
    """A sheet's grade of an undivided text serves every answer that has those words."""
    if (found := said.get(key)) or "|" not in key.subject:
        return found
    found = said.get(key._replace(subject=in_words(key.subject)))
    return found and found.model_copy(update={"subject": key.subject})


class AnswerJudge(Protocol):
    """A rule judge of one case that grades each answer alone."""

    @property
    def version(self) -> str: ...

    def basis(self) -> str:
        """A hash of all that a remark rests on, besides its answer's kind and parts."""

    def answers(self, trajectory: TrajectoryData[Any, Any]) -> Iterable[JudgedAnswer]: ...

    def remark(self, answer: JudgedAnswer) -> Remark: ...


# An `AnswerJudge`'s, by its basis and then by the answer: the score, whether it is sure, and the reason.
KnownRemarks = dict[str, dict[str, Sequence[Any]]]


def with_verdicts(
    case: CaseGold,
    judges: Collection[str],
    llm: LlmGrades,
    known: KnownRemarks | None = None,
    *,
    only_unsettled: bool = False,
) -> CaseGold:
    """The case, with the verdicts that scoring it under these judges needs. New remarks join ``known``.

    With ``only_unsettled``, the rules may pass by the answers that have gold.
    Each judge in ``llm.named`` gives a verdict, whether it is needed or not.
    """
    wanted = [automatic_judges(case, judge) for judge in judges]
    own, is_wanted = case.reference.benchmark.judges, any(n in OWN_JUDGES for ns in wanted for n in ns)
    if not (
        own
        and case.data.trajectories
        and (is_wanted or llm.named or ("best" in judges and case.data.protocol.grade_impressions))
    ):
        return case
    rules, task = own.rules(case) if own.rules else None, own.llm
    if own.rules_by_answer:
        by_answer = own.rules_by_answer(case)
        remarked = {} if known is None else known.setdefault(by_answer.basis(), {})
        rules = partial(_verdict, by_answer, remarked, {}, case if only_unsettled else None)
    stored = {"llm": llm} if llm.version and any("llm" in names for names in wanted) else {}
    stored |= llm.named

    def judged(trajectory: TrajectoryData[Any]) -> TrajectoryData[Any]:
        verdicts, complete = dict(trajectory.verdicts), set(trajectory.verdicts)
        for name, grades in stored.items():
            said = grades.by_case.get(case.data.case_id, {})
            keys = [answer.key_in(case) for answer in task.answers(trajectory, case, said)] if task else []
            remarks = tuple(found for key in keys if (found := remark_for(said, key)))
            verdicts[name] = VerdictRecord(version=grades.version, remarks=remarks)
            complete |= {name} if len(remarks) == len(keys) else set()
        earlier = (names[: names.index("rules")] for names in wanted if "rules" in names)
        if rules and any(map(complete.isdisjoint, earlier)):
            verdicts["rules"] = rules(replace(trajectory, verdicts=verdicts))
        return replace(trajectory, verdicts=verdicts)

    grades: dict[str, list[int | None]] = {}
    if answers := impression_answers(case):
        for name, each in stored.items():
            said = each.by_case.get(case.data.case_id, {})
            found = (remark_for(said, answer.key_in(case)) for answer in answers)
            grades[name] = [remark.score if remark else None for remark in found]
        if own.rules_by_answer:
            grades["rules"] = [_remark(by_answer, remarked, answer).score for answer in answers]
    trajectories = tuple(map(judged, case.data.trajectories))
    return replace(case, data=replace(case.data, trajectories=trajectories, impression_grades=grades))


def impression_answers(case: CaseGold) -> list[JudgedAnswer]:
    return [JudgedAnswer(each.kind, each.subject, (each.text,)) for each in impressions_in(case.data)]


def judges_of_impressions(case: CaseGold, judge: str) -> list[str]:
    """In order. A judge that came with a run has never seen them, so `best` ends with the rules."""
    return [*automatic_judges(case, judge), *["rules"] * (judge == "best")]


def _verdict(
    judge: AnswerJudge,
    known: dict[str, Sequence[Any]],
    made: dict[tuple[str, str, tuple[str, ...]], Remark],
    settled: CaseGold | None,
    trajectory: TrajectoryData[Any],
) -> VerdictRecord:
    """Trajectories that give the same answer share its remark, which ``made`` holds."""
    remarks = []
    for answer in judge.answers(trajectory):
        if settled and settled.grade(answer.kind, answer.subject):
            continue
        if (key := (answer.kind.name, answer.subject, answer.parts)) not in made:
            made[key] = _remark(judge, known, answer)
        remarks.append(made[key])
    return VerdictRecord(version=judge.version, remarks=tuple(remarks))


def _remark(judge: AnswerJudge, known: dict[str, Sequence[Any]], answer: JudgedAnswer) -> Remark:
    kind = answer.kind.name
    if found := known.get(key := repr((kind, answer.parts))):
        return Remark(kind=kind, subject=answer.subject, score=found[0], sure=found[1], reason=found[2])
    remark = judge.remark(answer)
    known[key] = remark.score, remark.sure, remark.reason
    return remark
