"""Telling which question has become which, when the texts that their subjects rest on are rewritten."""

from collections import defaultdict

from adjudication.gold.labels import KINDS_OF, CaseGold
from adjudication.gold.questions import Facts

# A kind of question, a run and a turn.
Place = tuple[str, int | None, int | None]


def facts_of(case: CaseGold) -> Facts:
    settled = {key: label.gold.value for key, label in case.labels.items() if label.gold.state.settled}
    return Facts(case.data, case.reference, settled)


def subjects_by_place(facts: Facts) -> dict[Place, list[str]]:
    found = defaultdict(list)
    for kind in KINDS_OF[facts.proposal.kind]:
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
