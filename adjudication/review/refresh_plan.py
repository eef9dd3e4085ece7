"""What a refresh stores: how some cases' questions, standing and work items differ from what is derived."""

import typing
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from adjudication.gold.case_data import CaseData, QuestionKey
from adjudication.gold.impressions import kept_from
from adjudication.gold.labels import CaseGold, Label, current_gold
from adjudication.gold.standing import Standing, standing
from adjudication.review.concerns import follow_gold
from adjudication.review.indexing import index_cases
from adjudication.review.loading import fetch_rows
from adjudication.review.models import (
    CaseStanding,
    Concern,
    Phase,
    Purpose,
    Question,
    WorkItem,
)
from adjudication.review.sittings import sitting_ranks
from cases.models import Case
from cases.text_search.places import shown_in, shown_places
from cases.text_search.withholding import Withheld
from projects.models import Project
from projects.prepared import prepared
from scoring.digests import digest
from scoring.gold import Gold, State

_OUT_OF_FORCE = {"in_force": False, "asked": False, "is_live": False, "wanted": 0, "moves_score": False}


class Follower(typing.Protocol):
    """Stores something else that follows from the gold which a refresh derives."""

    def add(self, case_id: int, case: CaseGold) -> None: ...

    def store(self) -> None: ...


@dataclass
class QuestionChanges:
    """What differs in some cases' stored questions, and all their work items."""

    # The ids of questions, by their changes, so that the questions of all runs share one update.
    updates: dict[tuple[tuple[str, object], ...], list[int]] = field(
        default_factory=lambda: defaultdict(list)
    )
    work_items: Counter[tuple[int, str, Any, str]] = field(default_factory=Counter)
    for_curator: dict[tuple[int, int], str] = field(default_factory=dict)

    def update(self, stored: Any, cache: Mapping[str, object]) -> None:
        if changes := tuple(item for item in cache.items() if getattr(stored, item[0]) != item[1]):
            self.updates[changes].append(stored.pk)

    def tell_curator(self, case_id: int, stored: Any, label: Label | None) -> None:
        """For a kind that has `for_curator`. ``label`` is None once the question is out of force."""
        if (text := label.for_curator if label else "") or State(stored.state).settled:
            self.for_curator[case_id, stored.pk] = text

    def count_work(
        self,
        case_id: int,
        phase: str,
        wanted: object,
        answers: Iterable[tuple[str, str]],
        own_words_of: object,
        owed_by: object,
    ) -> None:
        """For a live question that wants answers. Those that it has come as pseudonym and purpose."""
        people = {person for person, purpose in answers if purpose != Purpose.PRE_RULING}
        people.difference_update(str(owed_by).split(","))
        people.update(filter(None, str(own_words_of).split(",")))
        self.work_items[case_id, phase, wanted, f",{','.join(sorted(people))},"] += 1

    def store(self, project: Project, case_ids: Sequence[int]) -> None:
        for values, ids in self.updates.items():
            Question.objects.filter(pk__in=ids).update(**dict(values))
        if self.for_curator:
            follow_gold(self.for_curator)
        WorkItem.objects.filter(case__in=case_ids).delete()
        WorkItem.objects.bulk_create(
            WorkItem(
                project=project, case_id=case_id, phase=phase, wanted=wanted, answered_by=by, questions=count
            )
            for (case_id, phase, wanted, by), count in self.work_items.items()
        )


@dataclass
class Refresh:
    """What differs between the caches and the derivation."""

    project: Project
    # Without their trajectories and judgements, which are held for one case at a time.
    cases_data: dict[int, CaseData]
    withheld: Withheld
    new: list[Question] = field(default_factory=list)
    changes: QuestionChanges = field(default_factory=QuestionChanges)
    standings: list[CaseStanding] = field(default_factory=list)
    # Each case, with the kind that grades them.
    with_new_impressions: set[tuple[int, str]] = field(default_factory=set)

    def add(
        self, case_id: int, whole: CaseData, stored: dict[QuestionKey, Any], *, is_retired: bool
    ) -> CaseGold:
        kept = tuple(each for each in whole.trajectories if not each.is_withdrawn)
        kinds = {key.kind for key in stored}
        gold = current_gold(replace(whole, trajectories=kept), kinds)
        raised = gold.labels
        if len(kept) < len(whole.trajectories):
            # Whoever saw the grades of a withdrawn run is not blind to the same answer in a later one.
            raised = raised | current_gold(whole, kinds).labels
        stands, ranks = standing(gold), sitting_ranks(gold)
        self.standings.append(CaseStanding(case_id=case_id, status=stands.status, grading=stands.grading))
        caches, held = {}, held_phases(whole, self.withheld)
        for label in () if is_retired else gold.labels.values():
            # An adjudicator can correct a reference that readers are not asked about.
            key = label.key
            if label.asked or label.kind.in_reference or label.kind.waits_for_case or key in stored:
                cache = caches[key] = _cache(gold, label, stands, ranks)
                cache["first_run"] = raised[key[:2]].first_run
                if label.kind.phase in held:
                    cache["is_live"] = False
                if cache["is_live"] and cache["wanted"]:
                    answers = ((answer.person, answer.purpose) for answer in label.answers)
                    self.changes.count_work(
                        case_id,
                        label.kind.phase,
                        cache["wanted"],
                        answers,
                        cache["own_words_of"],
                        cache["owed_by"],
                    )
                if key not in stored and label.subjects[-1].given_by:
                    self.with_new_impressions.add((case_id, key.kind))
        telling = {kind.name for kind in whole.record.benchmark.questions if kind.for_curator}
        for key, question in stored.items():
            if key.kind in telling:
                self.changes.tell_curator(case_id, question, gold.labels[key[:2]] if key in caches else None)
            self.changes.update(question, caches.pop(key, _OUT_OF_FORCE))
        self.new += [
            new_question(case_id, key, gold.labels[key[:2]].kind.phase, **cache)
            for key, cache in caches.items()
        ]
        return gold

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
        CaseStanding.objects.bulk_create(
            self.standings, update_conflicts=True, unique_fields=["case"], update_fields=changed
        )
        self.changes.store(project, list(self.cases_data))
        for case_id, kind in self.with_new_impressions:
            _renumber(case_id, kind)


def _renumber(case_id: int, kind: str) -> None:
    """The room sends questions' ids, and a later one would tell an impression from a model's answer."""
    unused = Question.objects.filter(
        case=case_id, kind=kind, in_force=True, reads=None, answers=None, rulings=None
    )
    questions = list(
        unused.filter(~Exists(Concern.objects.filter(question=OuterRef("pk")))).order_by("identity")
    )
    Question.objects.filter(pk__in=[each.pk for each in questions]).delete()
    for each in questions:
        each.pk = None
    Question.objects.bulk_create(questions)


def plan_refresh(project: Project, case_ids: Sequence[int], *followers: Follower) -> Refresh:
    """It only reads. Call it inside ``writing`` or ``snapshot``."""
    retired = set(_retired(list(case_ids)))
    questions = defaultdict(list)
    for row in _stored_questions(list(case_ids)):
        questions[row.case].append(row)
    fetched = fetch_rows(project, case_ids, with_verdicts=bool(followers), with_withdrawn=True)
    bare = {
        pk: replace(rows, trajectories=(), answers=(), rulings=()).case_data() for pk, rows in fetched.items()
    }
    places = (place for each in bare.values() for place in shown_places(each.record))
    refresh = Refresh(project, bare, Withheld(project, places))
    for case_id, rows in fetched.items():
        stored = {QuestionKey(row.kind, row.subject, row.basis): row for row in questions[case_id]}
        gold = refresh.add(case_id, rows.case_data(), stored, is_retired=case_id in retired)
        for follower in followers:
            follower.add(case_id, gold)
    return refresh


@prepared
def _retired(case_ids: list[int]) -> QuerySet[Case, int]:
    return Case.objects.filter(pk__in=case_ids, is_retired=True).values_list("pk", flat=True)


@prepared
def _stored_questions(case_ids: list[int]) -> QuerySet[Question, Any]:
    columns = (
        "pk",
        "case",
        *QuestionKey._fields,
        *_OUT_OF_FORCE,
        "state",
        "first_run",
        "sitting_rank",
        "own_words_of",
        "owed_by",
    )
    return Question.objects.filter(case__in=case_ids).values_list(*columns, named=True)


def new_question(case_id: int, key: QuestionKey, phase: str, **cache: object) -> Question:
    return Question(case_id=case_id, phase=phase, identity=digest(*key), **key._asdict(), **cache)


def _between_commas(people: Collection[str]) -> str:
    return f",{','.join(sorted(people))}," if people else ""


def _cache(case: CaseGold, label: Label, stands: Standing, ranks: dict[int, str]) -> dict[str, object]:
    gold = label.gold
    # A first impression comes along with a case read, but is never a reason for one.
    asked = label.asked and not label.kind.is_blind
    return {
        "in_force": True,
        "asked": asked,
        "is_live": not label.kind.is_blind and stands.is_live(label),
        "state": gold.state.value,
        "wanted": wanted_if_asked(case, label) if asked else 0,
        "sitting_rank": _sitting_rank(label, ranks),
        "own_words_of": _between_commas(kept_from(case, label)),
        "owed_by": _between_commas(case.still_owing(label)),
        "moves_score": case.moves_score(label),
    }


def wanted_if_asked(case: CaseGold, label: Label) -> int:
    """Until gold calls for a follow-up, it goes only to those who have yet to answer its parent."""
    deciding = label
    while not deciding.applies:
        if not (deciding.parent and deciding.parent in case.labels):
            return 0
        deciding = case.labels[deciding.parent]
    return min(answers_wanted(label.gold), answers_wanted(deciding.gold))


def _sitting_rank(label: Label, ranks: dict[int, str]) -> str:
    if label.subject.given_by and ranks:
        # With any one of the trajectories, so that its sitting does not give it away.
        return min(ranks.values(), key=lambda rank: digest(rank, label.subject.id))
    return min((ranks[each.trajectory.run] for each in label.subjects if each.trajectory), default="")


def answers_wanted(gold: Gold) -> int:
    return max(gold.rule.readers - len(gold.answers), 0) if gold.state == State.OPEN else 0


def held_phases(case_data: CaseData, withheld: Withheld) -> set[str]:
    """Nobody reads a case while an image of it may identify a patient, or gives its diagnosis away."""
    # Grading waits too, since blacking out a diagnosis reopens the case.
    if withheld.hold(shown_places(case_data.record)):
        return {Phase.CASE, Phase.TRAJECTORY}
    for trajectory in case_data.trajectories if withheld.identifying else ():
        shown = {*shown_in(trajectory.seen), *trajectory.record.pictures}
        if not trajectory.is_withdrawn and withheld.identifying & shown:
            return {Phase.TRAJECTORY}
    return set()
