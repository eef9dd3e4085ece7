"""Rebuilding the caches of some cases: their questions' states, their standing and their vacancies."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from adjudication.gold.case_data import CaseData, QuestionKey
from adjudication.gold.labels import CaseGold, Label, derive
from adjudication.gold.standing import Standing, standing
from adjudication.review.allocation.sittings import sitting_ranks
from adjudication.review.allocation.withheld import held_phases
from adjudication.review.caches.search_index import index_cases
from adjudication.review.loading import load_case_data
from adjudication.review.models import CaseStanding, Purpose, Question, WorkItem
from cases.text_search.places import shown_places
from cases.text_search.withholding import Withheld
from projects.models import Project
from projects.transactions import writing
from scoring.digests import digest
from scoring.gold import State

_OUT_OF_FORCE = {"in_force": False, "asked": False, "is_live": False, "wanted": 0, "moves_score": False}


def refresh_cases(project: Project, case_ids: Sequence[int], *, only_answers: bool = False) -> None:
    """Make the stored questions of these cases match what is derived. It is idempotent."""
    with writing(project):
        plan_refresh(project, case_ids).store(only_answers=only_answers)


@dataclass
class Refresh:
    """What differs between the caches and the derivation."""

    project: Project
    cases_data: dict[int, CaseData]
    withheld: Withheld
    new: list[Question] = field(default_factory=list)
    # The ids of questions, by their changes, so that the questions of all runs share one update.
    updates: dict[tuple[tuple[str, object], ...], list[int]] = field(
        default_factory=lambda: defaultdict(list)
    )
    standings: list[CaseStanding] = field(default_factory=list)
    vacancies: Counter[tuple[int, str, Any, str]] = field(default_factory=Counter)

    def add(self, case_id: int, stored: dict[QuestionKey, Question], *, is_retired: bool) -> None:
        whole = self.cases_data[case_id]
        kept = tuple(each for each in whole.trajectories if not each.is_withdrawn)
        gold = derive(replace(whole, trajectories=kept))
        # Whoever saw the grades of a withdrawn run is not blind to the same answer in a later one.
        raised = gold.labels if len(kept) == len(whole.trajectories) else gold.labels | derive(whole).labels
        stands, ranks = standing(gold), sitting_ranks(gold)
        self.standings.append(CaseStanding(case_id=case_id, status=stands.status, grading=stands.grading))
        caches, held = {}, held_phases(whole, self.withheld)
        for label in () if is_retired else gold.labels.values():
            # An adjudicator can correct a reference that readers are not asked about.
            if label.asked or label.kind.in_reference or label.key in stored:
                cache = caches[label.key] = _cache(gold, label, stands, ranks)
                cache["first_run"] = raised[label.key[:2]].first_run
                if label.kind.phase in held:
                    cache["is_live"] = False
                if cache["is_live"] and cache["wanted"]:
                    self.vacancies[case_id, label.kind.phase, cache["wanted"], _answered_by(label)] += 1
        for key, question in stored.items():
            wanted = caches.pop(key, _OUT_OF_FORCE).items()
            if changes := tuple(item for item in wanted if getattr(question, item[0]) != item[1]):
                self.updates[changes].append(question.pk)
        self.new += [
            new_question(case_id, key, gold.labels[key[:2]].kind.phase, **cache)
            for key, cache in caches.items()
        ]

    def store(self, *, only_answers: bool = False) -> None:
        """Call this inside ``writing``. With ``only_answers``, a stale case stays so, and is not indexed."""
        project, changed = self.project, ["status", "grading", "version"]
        if not only_answers:
            index_cases(project, self.cases_data)
            project.refresh_from_db(fields=["change_count"])
            changed.append("change_count")
            for each in self.standings:
                each.change_count = project.change_count
        Question.objects.bulk_create(self.new)
        for values, ids in self.updates.items():
            Question.objects.filter(pk__in=ids).update(**dict(values))
        CaseStanding.objects.bulk_create(
            self.standings, update_conflicts=True, unique_fields=["case"], update_fields=changed
        )
        WorkItem.objects.filter(case__in=list(self.cases_data)).delete()
        WorkItem.objects.bulk_create(
            WorkItem(
                project=project, case_id=case_id, phase=phase, wanted=wanted, answered_by=by, questions=count
            )
            for (case_id, phase, wanted, by), count in self.vacancies.items()
        )


def plan_refresh(project: Project, case_ids: Sequence[int]) -> Refresh:
    """It only reads. Call it inside ``writing`` or ``snapshot``."""
    retired = set(project.cases.filter(pk__in=case_ids, is_retired=True).values_list("pk", flat=True))
    stored: dict[int, dict[QuestionKey, Question]] = defaultdict(dict)
    for question in Question.objects.filter(case__in=case_ids):
        stored[question.case_id][question.key] = question
    cases_data = load_case_data(project, case_ids, with_verdicts=False, with_withdrawn=True)
    places = (place for each in cases_data.values() for place in shown_places(each.record))
    refresh = Refresh(project, cases_data, Withheld(project, places))
    for case_id in refresh.cases_data:
        refresh.add(case_id, stored[case_id], is_retired=case_id in retired)
    return refresh


def _answered_by(label: Label) -> str:
    people = {answer.person for answer in label.answers if answer.purpose != Purpose.PRE_RULING}
    return f",{','.join(sorted(people))},"


def new_question(case_id: int, key: QuestionKey, phase: str, **cache: object) -> Question:
    return Question(case_id=case_id, phase=phase, identity=digest(*key), **key._asdict(), **cache)


def _cache(case: CaseGold, label: Label, stands: Standing, ranks: dict[int, str]) -> dict[str, object]:
    gold = label.gold
    # A first impression comes along with a case read, but is never a reason for one.
    asked = label.asked and label.kind.makes_gold
    return {
        "in_force": True,
        "asked": asked,
        "is_live": asked and stands.is_live(label),
        "state": gold.state.value,
        "wanted": gold.rule.readers - len(gold.answers) if asked and gold.state == State.OPEN else 0,
        "sitting_rank": min(
            (ranks[each.trajectory.run] for each in label.subjects if each.trajectory), default=""
        ),
        "moves_score": case.moves_score(label),
    }
