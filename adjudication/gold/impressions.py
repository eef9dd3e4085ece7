"""Readers' first impressions, as answers that are graded among the models'.

Nobody grades their own. Where a model gave the same words, the question is the model's too, so its author
is kept from it only if no other reader need have a say. Either way, an impression takes no grade that only
its authors gave.
"""

from typing import NamedTuple

from adjudication.gold.case_data import CaseData
from adjudication.gold.labels import CaseGold, Label, is_asked_at
from adjudication.gold.questions import Facts, QuestionKind
from scoring.gold import Provenance, counting_answers
from scoring.text import normalise


class Impression(NamedTuple):
    person: str
    # The question that grades it.
    kind: QuestionKind
    # Empty where the reader had none.
    text: str
    source: Provenance

    @property
    def subject(self) -> str:
        return normalise(self.text)


def impressions_in(case_data: CaseData) -> list[Impression]:
    """Each reader's, oldest first, of the case as it now is. Repeats and training are no first look.

    There are none until a model has answered the case, since they would have nothing to hide among.
    """
    if not (case_data.protocol.grade_impressions and case_data.trajectories):
        return []
    benchmark, found = case_data.record.benchmark, []
    for kind in benchmark.questions:
        if kind.graded_as:
            (name, words_of), basis = kind.graded_as, kind.basis(Facts(case_data, case_data.record))
            given = counting_answers(
                each
                for each in case_data.answers
                if (each.kind, each.basis, each.purpose) == (kind.name, basis, "primary") and each.independent
            )
            found += [
                Impression(each.person, benchmark.question(name), words_of(each.value), each.source)
                for each in sorted(given, key=lambda each: each.id)
            ]
    return found


def kept_from(case: CaseGold, label: Label) -> set[str]:
    """Who may neither answer it nor rule on it, since it grades their own impression."""
    if not (authors := label.authors):
        return authors
    is_a_models_too = any(
        place.trajectory and is_asked_at(label.kind, place, case.data.depth_of(place.trajectory))
        for place in label.subjects
    )
    # A lone reader's answer settles the model's grade, which must not wait for somebody else.
    readers = label.gold.rule.readers
    return set() if is_a_models_too and (len(authors) < readers or readers == 1) else authors


def is_graded_by_others(label: Label, authors: set[str]) -> bool:
    """Whether its settled grade was given by somebody who did not write those words."""
    gold = label.gold
    given = (*gold.answers, *filter(None, [gold.ruling]))
    return any(each.person not in authors and each.value == gold.value for each in given)
