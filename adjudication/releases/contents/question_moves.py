"""Which question has become which, when a purge or a release rewrites the texts that they rest on."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from adjudication.gold.case_data import AnswerData, CaseData, QuestionKey
from adjudication.gold.labels import CaseGold, derive
from adjudication.gold.own_kinds import kinds_in
from adjudication.gold.questions import Facts, rubrics_digest
from adjudication.gold.standing import rubrics_basis
from scoring.digests import digest

# A kind of question, a run and a turn.
Place = tuple[str, int | None, int | None]


def _facts_of(case: CaseGold) -> Facts:
    settled = {key: label.gold.value for key, label in case.labels.items() if label.gold.state.settled}
    return Facts(case.data, case.reference, settled)


def subjects_by_place(facts: Facts) -> dict[Place, list[str]]:
    found = defaultdict(list)
    for kind in kinds_in(facts.data).values():
        for subject in kind.subjects(facts):
            found[kind.name, subject.trajectory.run if subject.trajectory else None, subject.turn].append(
                subject.id
            )
    return found


def paired(before: dict[Place, list[str]], after: dict[Place, list[str]]) -> dict[tuple[str, str], str]:
    """Each new subject, by its kind and the old one. A place that has lost or gained one is left out."""
    pairs: dict[tuple[str, str], str] = {}
    for place, subjects in before.items():
        if len(subjects) == len(after.get(place, ())):
            for was, now in zip(subjects, after[place], strict=True):
                pairs.setdefault((place[0], was), now)
    return pairs


@dataclass
class QuestionMoves:
    """Where each basis and subject of one case has gone."""

    cleaned: Callable[[str], str]
    bases: dict[tuple[str, str], str] = field(default_factory=dict)
    subjects: dict[tuple[str, str], str] = field(default_factory=dict)
    # The hashes of references and rubrics that curators confirmed.
    confirmed: dict[str, str] = field(default_factory=dict)
    # For each kind and old basis: the case as it was and as it is.
    golds: dict[tuple[str, str], tuple[CaseGold, CaseGold]] = field(default_factory=dict)
    _claimed: set[tuple[str, str]] = field(default_factory=set)

    def learn(self, before: CaseData, after: CaseData) -> None:
        """Both are of one moment. Where two bases become one, the moment that was learnt first gets it."""
        old = derive(before)
        new, subjects = _followed(old, after, self.cleaned)
        for name, basis in old.bases.items():
            if (name, basis) not in self.bases and (name, new.bases[name]) not in self._claimed:
                self.bases[name, basis] = new.bases[name]
                self.golds[name, basis] = old, new
                self._claimed.add((name, new.bases[name]))
        # A blackout that reopened a picture's question must not hand it the answers about the original.
        kinds = kinds_in(after)
        taken = {(kind, now) for (kind, _), now in self.subjects.items() if kinds[kind].about == "picture"}
        self.subjects = {
            was: now for was, now in subjects.items() if (was[0], now) not in taken
        } | self.subjects
        for was_case, now_case in ((old.reference, new.reference), (before.record, after.record)):
            for hashed in (rubrics_basis, rubrics_digest):
                self.confirmed.setdefault(hashed(was_case), hashed(now_case))

    def basis(self, kind: str, old: str) -> str:
        # Answers that were out of force stay so: they may be about the very thing that has been purged.
        stays = set_aside(old) if (kind, old) in self._claimed else old
        return self.bases.get((kind, old), stays)

    def key(self, old: QuestionKey) -> QuestionKey:
        subject = self.subjects.get((old.kind, old.subject))
        subject = self.cleaned(old.subject) if subject is None else subject
        return QuestionKey(old.kind, subject, self.basis(old.kind, old.basis))


def _followed(
    old: CaseGold, after: CaseData, cleaned: Callable[[str], str]
) -> tuple[CaseGold, dict[tuple[str, str], str]]:
    """The case's gold once its answers have moved, and where each subject has gone.

    A basis or a subject can rest on what earlier questions settled, so each round gets further.
    """
    kinds, was = kinds_in(after).values(), subjects_by_place(_facts_of(old))
    facts = Facts(after, after.record)
    bases, subjects = {kind.name: kind.basis(facts) for kind in kinds}, paired(was, subjects_by_place(facts))

    def following(entries: tuple[AnswerData, ...]) -> tuple[AnswerData, ...]:
        return tuple(
            each._replace(
                basis=bases[each.kind],
                subject=subjects.get((each.kind, each.subject)) or cleaned(each.subject),
            )
            for each in entries
            if old.bases.get(each.kind) == each.basis
        )

    for _ in kinds:
        new = derive(replace(after, answers=following(after.answers), rulings=following(after.rulings)))
        found = new.bases, paired(was, subjects_by_place(_facts_of(new)))
        if found == (bases, subjects):
            break
        bases, subjects = found
    return new, subjects


def label_states(case: CaseGold) -> list[tuple[str, str, int]]:
    """What must stay the same when questions move."""
    return sorted(
        (each.kind.name, str(each.gold.state), len(each.answers)) for each in case.current if each.answers
    )


def set_aside(fact: object) -> str:
    """A basis that no case has."""
    return digest("set aside by a purge", fact)
