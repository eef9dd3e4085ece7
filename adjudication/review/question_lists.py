"""Changing the lead's own questions, and what a change does to answers and to the readers' work."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Count

from adjudication.gold.labels import derive
from adjudication.gold.own_kinds import checked_questions
from adjudication.review.loading import each_case_data
from adjudication.review.models import Answer, Purpose
from cases.identifiers.text import likely_identifiers
from cases.revisions import active_cases, benchmark_of
from projects.declarations import LONGEST_REASON
from projects.models import Member, Project, Protocol, Role
from projects.protocols import current_protocol, protocols_of, set_protocol
from projects.transactions import snapshot, writing
from projects.versions import StaleError
from scoring.errors import InputError
from scoring.own_questions import Change, OwnQuestion, changes_between, with_rounds
from scoring.text import UNSTORABLE
from scoring.wording import count_of

Questions = Sequence[OwnQuestion]
# Enough for a figure that begins with "about", and quick enough to follow typing.
_CASES_COUNTED = 20


@dataclass(frozen=True)
class Effect:
    name: str
    change: Change
    # Those that it keeps, or leaves behind. None where their number could tell the lead another's answer.
    answers: int | None

    @property
    def needs_choice(self) -> bool:
        return self.change == "reworded" and self.answers != 0

    @property
    def its_answers(self) -> str:
        return "its answers" if self.answers is None else f"its {count_of(self.answers, 'answer')}"

    def __str__(self) -> str:
        said = {
            "added": ("is added", f"{self.its_answers} from before will count again"),
            "removed": ("is no longer asked", f"{self.its_answers} will stay on record"),
            "reworded": ("is reworded", f"keeps {self.its_answers}"),
            "asked_again": ("asks something else", f"is asked again, without {self.its_answers} so far"),
            "same": ("asks what it did", f"keeps {self.its_answers}"),
        }[self.change]
        return f"“{self.name}” {said[0]}{'' if self.answers == 0 else f', and {said[1]}'}."


@dataclass(frozen=True)
class QuestionsChange:
    protocol: Protocol
    is_new: bool
    effects: list[Effect]

    @property
    def summary(self) -> str:
        outcome = f"Version {self.protocol.version} is in force." if self.is_new else "Nothing changed."
        return " ".join([outcome, *(str(each) for each in self.effects if each.change != "same")])

    def report(self) -> dict[str, Any]:
        return {
            "version": self.protocol.version,
            "changed": self.is_new,
            "questions": as_documents(self.protocol.settings.questions),
            "changes": [vars(each) for each in self.effects if each.change != "same"],
            "summary": self.summary,
        }


def as_documents(questions: Questions) -> list[dict[str, Any]]:
    return [each.model_dump(mode="json", exclude_defaults=True) for each in questions]


def set_questions(
    project: Project,
    questions: Questions,
    *,
    by: Member | None,
    reason: str,
    ask_again: Sequence[str] = (),
    based_on: int | None = None,
    keep: Collection[str] | None = None,
) -> QuestionsChange:
    """Replace them all. ``based_on`` is the version that was shown. Later changes to other settings stay.

    A reworded question keeps its answers. With ``keep``, that must have been chosen for each that has any.
    """
    if not 0 < len(reason := reason.strip()) <= LONGEST_REASON or UNSTORABLE.search(reason):
        raise InputError(f"Say why the questions change, in at most {LONGEST_REASON} characters.")
    with writing(project):
        now = current_protocol(project)
        stored = as_stored(project, questions, ask_again, based_on)
        if stored == now.settings.questions:
            return QuestionsChange(now, False, [])
        shown = [each.settings.questions for each in protocols_of(project) if each.version == based_on]
        if based_on is not None and shown != [now.settings.questions]:
            raise StaleError("Nothing was saved, since the questions have been changed meanwhile.")
        stored = as_stored(project, questions, ask_again)
        effects = effects_of(project, stored, by)
        for each in effects:
            if keep is not None and each.needs_choice and each.name not in keep:
                raise InputError(f"“{each.name}” has new words. Say whether it is still the same question.")
        settings = now.settings.model_copy(update={"questions": stored})
        return QuestionsChange(set_protocol(project, settings, by=by, reason=reason), True, effects)


def as_stored(
    project: Project, questions: Questions, ask_again: Sequence[str] = (), after: int | None = None
) -> tuple[OwnQuestion, ...]:
    """As they would be in the version that follows ``after``, or else the present one."""
    for question in questions:
        # A release blanks identifiers in the wording, but answers rest on these.
        for text in (*question.options, question.unit):
            if found := [
                each.what for each in likely_identifiers(text) if not (each.is_bare or each.is_guessed)
            ]:
                raise InputError(f"An option of “{question.name}” seems to hold {found[0]}. Take it out.")
    versions = (each for each in protocols_of(project) if after is None or each.version <= after)
    earlier = [question for each in versions for question in each.settings.questions]
    return with_rounds(earlier, checked_questions(questions, benchmark_of(project)), ask_again)


def effects_of(project: Project, stored: Questions, shown_to: Member | None) -> list[Effect]:
    versions = {each.version: each.settings.questions for each in protocols_of(project)}
    present = versions[max(versions)]
    latest = {each.name: each for each in (*present, *stored)}
    given = Answer.objects.filter(
        question__case__project=project, question__kind__in=latest, purpose=Purpose.PRIMARY, supersedes=None
    )
    counted = given.order_by().values_list("question__kind", "protocol_version").annotate(Count("pk"))
    counts = {(name, version): count for name, version, count in counted}
    is_blind = bool(shown_to and (shown_to.has(Role.READER) or shown_to.adjudicates))
    effects = []
    for name, change in changes_between(present, stored).items():
        meant = next(q for q in present if q.name == name) if change == "asked_again" else latest[name]
        alike = {
            v: q for v, own in versions.items() for q in own if (q.name, q.meaning) == (name, meant.meaning)
        }
        # One that comes back takes up its answers, so its words must be compared too.
        if change == "added" and alike and alike[max(alike)].prompt != meant.prompt:
            change = "reworded"
        is_telling = is_blind and any(each.only_if for each in alike.values())
        answers = sum(counts.get((name, version), 0) for version in alike)
        effects.append(Effect(name, change, None if is_telling else answers))
    return effects


def work_of(project: Project, stored: Questions) -> dict[str, str]:
    """By name, how many answers each asks for in all, of the cases and runs that there are now."""
    now = current_protocol(project)
    # Which follow-ups will be asked is not known, or must not be told.
    unconditional = tuple(each.model_copy(update={"only_if": None}) for each in stored)
    protocols = {now.version: now.settings.model_copy(update={"questions": unconditional})}
    counts = dict.fromkeys((each.name for each in stored), 0)
    with snapshot():
        cases = list(active_cases(project).values_list("pk", flat=True))
        some = cases[:: -(-len(cases) // _CASES_COUNTED)] if cases and stored else []
        for _, data in each_case_data(project, some, with_verdicts=False):
            built_in = dict.fromkeys(data.record.benchmark.questions_by_name, ())
            labels = derive(replace(data, protocols=protocols, answers=(), rulings=()), known=built_in).labels
            for label in labels.values():
                if label.asked and label.kind.name in counts:
                    counts[label.kind.name] += now.settings.readers

    def in_words(question: OwnQuestion) -> str:
        count = count_of(round(counts[question.name] * len(cases) / (len(some) or 1)), "answer")
        if question.only_if or question.type == "text":
            return f"up to {count}"
        return count if len(some) == len(cases) else f"about {count}"

    return {each.name: in_words(each) for each in stored}
