"""A case's current questions, each with its gold."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any, Generic, Literal, NamedTuple

from adjudication.gold.case_data import NOT_ASKED, AnswerData, AnyCase, CaseData, QuestionKey
from adjudication.gold.follow_ups import Parents
from adjudication.gold.own_kinds import Kinds, kinds_in, with_parents
from adjudication.gold.questions import Facts, QuestionKind, Subject
from scoring.digests import digest
from scoring.gold import Gold, Provenance, Rule, State, counting_answers, settle
from scoring.protocol import DEPTHS, Depth, up_to
from scoring.values import Keys, Value

Mode = Literal["proposal_hidden", "proposal_shown", "mixed"]


class Label(NamedTuple):
    kind: QuestionKind
    basis: str
    # Each place where the subject occurs. Several runs may give the same answer.
    subjects: tuple[Subject, ...]
    # Whether the protocol puts it to readers. Answers that it has count either way.
    asked: bool
    gold: Gold
    answers: tuple[AnswerData, ...]
    rulings: tuple[AnswerData, ...]
    for_curator: str = ""
    # For a follow-up: the key of the label that it depends on, and whether that one's gold calls for it.
    parent: tuple[str, str] | None = None
    applies: bool = True

    @property
    def subject(self) -> Subject:
        return self.subjects[0]

    @property
    def key(self) -> QuestionKey:
        return QuestionKey(self.kind.name, self.subject.id, self.basis)

    @property
    def anchor(self) -> str:
        """Names its row on the case's page."""
        return f"label-{digest(self.kind.name, self.subject.id)[:12]}"

    @property
    def is_current(self) -> bool:
        """Whether it is a question at all, rather than one that nobody asks or has answered."""
        return self.asked or (self.applies and bool(self.answers or self.rulings))

    @property
    def is_queued(self) -> bool:
        """Whether it is somebody's work. Nobody is asked to settle what the protocol has switched off."""
        return self.asked or (self.kind.is_drawn and self.gold.state == State.DISPUTED)

    @property
    def mode(self) -> Mode | None:
        """Whether the readers whose answers count had seen the proposal. None where that does not arise."""
        if not (self.kind.may_hide_proposal and self.gold.answers):
            return None
        counted = {answer.id for answer in self.gold.answers}
        hidden = {answer.proposal_hidden for answer in self.answers if answer.id in counted}
        return "mixed" if len(hidden) > 1 else "proposal_hidden" if True in hidden else "proposal_shown"

    @property
    def independent_answers(self) -> tuple[AnswerData, ...]:
        """What agreement rests on: each reader's last answer before they could know another's."""
        return counting_answers(each for each in _primary(self.answers) if each.independent)

    @property
    def authors(self) -> set[str]:
        """Those who gave these words as their first impression."""
        return {subject.given_by for subject in self.subjects if subject.given_by and subject.depth}

    @property
    def first_run(self) -> int:
        # An impression is as old as the case, whichever run came to give the same words.
        if self.subjects[-1].given_by:
            return 0
        return min((subject.trajectory.run for subject in self.subjects if subject.trajectory), default=0)


@dataclass(frozen=True)
class CaseGold(Generic[AnyCase]):
    data: CaseData[AnyCase]
    # The proposal, with every settled label written into it.
    reference: AnyCase
    bases: dict[str, str]
    labels: dict[tuple[str, str], Label]

    @cached_property
    def kinds(self) -> Kinds:
        return kinds_in(self.data)

    @cached_property
    def current(self) -> list[Label]:
        return [label for label in self.labels.values() if label.is_current and label.kind.makes_gold]

    @cached_property
    def reference_sources(self) -> dict[tuple[str, str], str]:
        """The provenance of each part of the reference that scores rest on."""
        accepted = Provenance.ACCEPTED if self.data.protocol.accept_reference else Provenance.PROPOSED
        return {
            key: (label.gold.provenance or accepted).value
            for key, label in self.labels.items()
            if label.kind.in_reference
            and (label.is_current if label.kind.is_wording else label.subject.depth)
        }

    @cached_property
    def has_modes(self) -> bool:
        """Whether the proposal was ever hidden. If not, its labels need not say that it was shown."""
        hides = any(each.hide_proposal for each in self.data.protocols.values())
        return hides or any(answer.proposal_hidden for answer in self.data.answers)

    def still_owing(self, label: Label) -> set[str]:
        """Those who were spared this follow-up, and can be asked it now that it is called for after all."""
        latest = {each.person: each for each in _primary(label.answers)} if label.kind.own else {}
        spared = {person for person, each in latest.items() if NOT_ASKED in each.flags}
        if label.applies or not spared:
            return spared
        parent = self.labels.get(label.parent) if label.parent else None
        return spared & self.still_owing(parent) if parent else set()

    def moves_score(self, label: Label) -> bool:
        """Whether it is in dispute, and how that ends could change a present score."""
        if label.gold.state != State.DISPUTED or not self.data.trajectories or label.kind.own:
            return False
        return label.kind.enters_scores or self.reference.benchmark.moves_score(self, label)

    def grade(self, kind: QuestionKind, subject: str) -> tuple[Value, Provenance] | None:
        """The settled value for a subject, with where it comes from."""
        if (value := kind.by_definition(self.reference, subject)) is not None:
            return value, Provenance.BY_DEFINITION
        label = self.labels.get((kind.name, subject))
        return (label.gold.value, label.gold.provenance) if label and label.gold.provenance else None


def derive(case_data: CaseData, *, known: Mapping[str, Iterable[Subject]] | None = None) -> CaseGold:
    """Gold is this pure function of answers, rulings and protocol. Stored states are only a cache.

    The kinds in ``known`` take their subjects from it, which may be none. Going through the trajectories for
    subjects is most of the work.
    """
    facts = Facts(case_data, reference=case_data.record)
    answers, rulings = _by_question(case_data.answers), _by_question(case_data.rulings)
    rules = [settings.rule(version) for version, settings in sorted(case_data.protocols.items())]
    kinds, bases = kinds_in(case_data), {}
    labels: dict[tuple[str, str], Label] = {}
    # Case kinds come first, so the reference is final by the time that grades rest on it.
    for kind in kinds.values():
        basis = bases[kind.name] = kind.basis(facts)
        listed = known[kind.name] if known and kind.name in known else kind.subjects(facts)
        answers_to, rulings_on = answers[kind.name, basis], rulings[kind.name, basis]
        is_used, unanswered = kind.is_asked_under(case_data.protocol), settle(kind.value_type, (), (), rules)
        parents = kind.only_if and Parents(kind.only_if, kinds.get(kind.only_if.question), facts, labels)
        for subject, places in _subjects(kind, listed, facts, [*answers_to, *rulings_on]).items():
            given, ruled = tuple(answers_to.get(subject, ())), tuple(rulings_on.get(subject, ()))
            asked = is_used and _is_asked(kind, case_data, places)
            parent = parents.key_for(places, given) if parents else None
            if parents and not parents.is_met(parent):
                asked = asked and parents.goes_along(parent, given)
                gold = unanswered._replace(answers=counting_answers(_primary(given)))
                labels[kind.name, subject] = Label(
                    kind, basis, places, asked, gold, given, ruled, "", parent, False
                )
                continue
            if kind.is_remark or not (given or ruled):
                gold = _remarks_taken(kind, _primary(given), rules) if given else unanswered
                labels[kind.name, subject] = Label(kind, basis, places, asked, gold, given, ruled, "", parent)
                continue
            primary = _primary(given)
            gold = settle(kind.value_type, primary, ruled, rules, kind.proposed(case_data.record, subject))
            if gold.state == State.AGREED and (objection := kind.objection(facts, subject, gold)):
                gold = gold._replace(state=State.DISPUTED, value=None, provenance=None, objection=objection)
            flag = ""
            if gold.state.settled:
                facts.settled[kind.name, subject] = gold.value
                facts.reference = kind.apply(facts.reference, subject, gold.value)
                flag = kind.for_curator(facts, places[0], gold) if kind.for_curator else ""
            elif gold.state == State.DISPUTED:
                facts.disputed.add((kind.name, subject))
            labels[kind.name, subject] = Label(kind, basis, places, asked, gold, given, ruled, flag, parent)
    return CaseGold(case_data, facts.reference.edited_from(case_data.record), bases, labels)


def _primary(answers: Iterable[AnswerData]) -> list[AnswerData]:
    return [answer for answer in answers if answer.purpose == "primary"]


def _remarks_taken(kind: QuestionKind, answers: list[AnswerData], rules: list[Rule]) -> Gold:
    """It is done, with no value, once enough readers have had their say."""
    said = settle(kind.value_type, [answer._replace(value="") for answer in answers], (), rules)
    return said._replace(value=None, provenance=None)


def current_gold(case_data: CaseData, also: Collection[str] = ()) -> CaseGold:
    """Every current question, and all subjects of the kinds in ``also``. Others may be missing."""
    kinds = kinds_in(case_data)
    wanted = with_parents(kinds, _answered_kinds(case_data).union(also))
    deepest = max(map(case_data.depth_of, case_data.trajectories), key=DEPTHS.index, default=DEPTHS[0])
    unlisted = {
        kind.name
        for kind in kinds.values()
        if kind.phase == "trajectory"
        and kind.name not in wanted
        and not (kind.least_depth in up_to(deepest) and kind.is_asked_under(case_data.protocol))
    }
    return derive(case_data, known=dict.fromkeys(unlisted, ()))


def gold_for_scoring(case_data: CaseData, also: Collection[str] = ()) -> CaseGold:
    """The reference and the answered questions that scores rest on, without most of the many open ones.

    The kinds in ``also`` have all their subjects.
    """
    answered, kinds = _answered_kinds(case_data), kinds_in(case_data)
    # Results say how much of the lead's own questions is still open.
    also = with_parents(kinds, {*also, *(each.name for each in case_data.protocol.questions)})
    unlisted = {
        kind.name
        for kind in kinds.values()
        # Where a subject is any text, the answers themselves give the subjects.
        if kind.phase == "trajectory"
        and kind.name not in also
        and (
            kind.free_subject or not (kind.enters_scores or (kind.read_by_metrics and kind.name in answered))
        )
    }
    return derive(case_data, known=dict.fromkeys(unlisted, ()))


def _answered_kinds(case_data: CaseData) -> set[str]:
    return {entry.kind for entry in (*case_data.answers, *case_data.rulings)}


def _by_question(entries: Iterable[AnswerData]) -> dict[tuple[str, str], dict[str, list[AnswerData]]]:
    """By kind and basis, and then by subject."""
    grouped: dict[tuple[str, str], dict[str, list[AnswerData]]] = defaultdict(lambda: defaultdict(list))
    for entry in sorted(entries, key=attrgetter("id")):
        grouped[entry.kind, entry.basis][entry.subject].append(entry)
    return grouped


def _subjects(
    kind: QuestionKind, listed: Iterable[Subject], facts: Facts, answered: list[str]
) -> dict[str, tuple[Subject, ...]]:
    found = defaultdict(list)
    for subject in listed:
        found[subject.id].append(subject)
    if kind.free_subject:
        # Grades for texts that no run has given yet.
        for text in sorted(set(answered).difference(found)):
            found[text] = [Subject(text, text, text, depth=None)]
    return {
        id_: tuple(places)
        for id_, places in found.items()
        if kind.by_definition(facts.reference, id_) is None
    }


def _is_asked(kind: QuestionKind, case_data: CaseData, places: tuple[Subject, ...]) -> bool:
    for place in places:
        if (
            is_asked_at(kind, place, case_data.depth_of(place.trajectory))
            if place.trajectory
            else place.depth
        ):
            return True
    return False


def is_asked_at(kind: QuestionKind, place: Subject, depth: Depth) -> bool:
    """Whether this place raises it, if its trajectory is read so deeply."""
    selection = place.trajectory.selection if place.trajectory else None
    return place.depth in up_to(depth) and (selection is None or selection.includes(kind.name, place.id))


def label_rows(cases: Iterable[CaseGold]) -> list[dict[str, Any]]:
    keyed = ((case, case.reference.keys) for case in cases)
    return [_label_row(case, label, keys) for case, keys in keyed for label in case.current]


def _label_row(case: CaseGold, label: Label, keys: Keys) -> dict[str, Any]:
    gold = label.gold
    return {
        "case_id": case.data.case_id,
        "question": label.kind.name,
        "subject": label.subject.name,
        "state": gold.state.value,
        "value": None if gold.value is None else label.kind.value_type.labelled(gold.value, keys),
        "provenance": gold.provenance and gold.provenance.value,
        "asked": label.asked,
        "basis": label.basis,
        "protocol": gold.rule.version,
        "answers": sorted([answer.id for answer in gold.answers]),
        "ruling": gold.ruling and gold.ruling.id,
        **({"mode": label.mode} if case.has_modes and label.mode else {}),
    }
