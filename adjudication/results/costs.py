"""What reading a run at each depth would cost, in answers and in hours.

A run is named by its number, and only open questions are counted, so a blind reader may see all of it.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Q

from adjudication.gold.impressions import kept_from
from adjudication.gold.labels import CaseGold, Label, derive, is_asked_at
from adjudication.review.blinding.visibility import Scope
from adjudication.review.case_versions import case_versions
from adjudication.review.loading import each_case_data
from adjudication.review.models import Phase, Purpose, Question, Read, Selected
from adjudication.review.project_kinds import kinds_of
from adjudication.review.reading_plans import current_plans
from adjudication.review.refresh_plan import wanted_if_asked
from adjudication.trajectories.runs import published_trajectories
from cases.caching import CaseCache
from cases.revisions import active_cases, benchmark_of
from projects.models import Member, Project, Role
from projects.protocols import current_protocol
from projects.transactions import snapshot
from scoring.digests import digest
from scoring.gold import State
from scoring.plans import Plan
from scoring.wording import count_of

# A larger run's cost is scaled up from this many of its cases.
_MOST_COUNTED = 250
_LATEST_READS = 500
# A kind of question has figures of its own from this many.
_ENOUGH = 20


@dataclass(frozen=True)
class _Rate:
    """So much for each question, by its kind where enough have been measured."""

    by_kind: Mapping[str, float]
    overall: float | None

    @classmethod
    def of(cls, measured: Sequence[tuple[str, float, int]]) -> "_Rate":
        """From a kind, an amount and how many questions had it. The kind is empty where they were mixed."""
        amounts, counts = defaultdict[str, float](float), Counter[str]()
        for kind, amount, count in measured:
            amounts[kind] += amount
            counts[kind] += count
        by_kind = {kind: amounts[kind] / count for kind, count in counts.items() if kind and count >= _ENOUGH}
        return cls(by_kind, sum(amounts.values()) / counts.total() if counts.total() else None)

    def times(self, counts: Mapping[str, float]) -> float | None:
        if self.overall is None:
            return None if any(counts.values()) else 0
        return sum(count * self.by_kind.get(kind, self.overall) for kind, count in counts.items())


def run_costs(project: Project, number: int, scope: Scope | None = None) -> dict[str, Any]:
    """Pace and disputes are measured within the scope. A command on the server has none."""
    benchmark, shown = benchmark_of(project), scope.shown() if scope else Q()
    with snapshot():
        plan, protocol = current_plans(project).get(number, Plan()), current_protocol(project).settings
        cases = _cases_read(project, number, plan)
        # By a hash, since cases are often imported in an order that means something.
        counted = sorted(cases, key=digest)[:_MOST_COUNTED]
        team = [each for each in project.members.exclude(user=None) if each.is_reader]
        shares = [json.loads(row).get(str(number), {}) for row in _shares(project, counted, team).values()]
        answering, ruling = (_pace(project, shown, role) for role in (Role.READER, Role.ADJUDICATOR))
        disputes = _dispute_rate(project, shown)
        # A team that has not recruited yet is taken to get the readers that its protocol asks for.
        readers = max(len(team), protocol.readers)
    scale, choices = len(cases) / (len(counted) or 1), []
    for depth in benchmark.depths:
        answers, contestable = defaultdict[str, float](float), defaultdict[str, float](float)
        certain = 0.0
        for kind, wanted, may_differ, left_out, count in (
            row for share in shares for row in share.get(depth, ())
        ):
            given = min(wanted, max(readers - left_out, 0))
            answers[kind] += given * count * scale
            if given < wanted:
                certain += count * scale
            elif may_differ:
                contestable[kind] += count * scale
        expected, reading = disputes.times(contestable), answering.times(answers)
        rulings = None if expected is None else round(expected + certain)
        ruled = ruling.times({"": rulings or certain})
        choices.append(
            {
                "depth": depth,
                "answers": round(sum(answers.values())),
                "rulings": rulings,
                "hours": None if reading is None else (reading + (ruled or 0)) / 3600,
            }
        )
    return {
        "run": number,
        "depth": plan.depth or benchmark.depth_under(protocol),
        "readers": protocol.readers,
        "cases": len(cases),
        "cases_counted": len(counted),
        "with_impressions": protocol.grade_impressions,
        "may_grow": not benchmark.grades_stand_alone,
        "seconds_per_answer": answering.overall,
        "seconds_per_answer_by_kind": answering.by_kind,
        "seconds_per_ruling": ruling.overall,
        "dispute_rate": disputes.overall,
        "choices": choices,
    }


def basis_in_words(costs: Mapping[str, Any]) -> str:
    """What the figures rest on, and what has not been measured."""
    cases, pace = count_of(costs["cases"], "case"), costs["seconds_per_answer"]
    said = [
        f"For {cases} and {count_of(costs['readers'], 'reader')}. Answers that are settled, need no "
        "physician or count with another run are left out."
    ]
    if costs["cases_counted"] < costs["cases"]:
        said.append(f"Estimated from {costs['cases_counted']} of the cases.")
    if costs["with_impressions"]:
        said.append("First impressions count with a case's first run, once its diagnosis is settled.")
    if costs["may_grow"]:
        said.append("Answers may raise further questions, which are not counted.")
    if pace is None:
        said.append("No grading has been timed yet, so the hours are unknown.")
    else:
        own = ", and by kind of question where that is known" * bool(costs["seconds_per_answer_by_kind"])
        said.append(f"Hours are at the team's pace of {pace:.1f} s an answer{own}.")
        if costs["seconds_per_ruling"] is None:
            said.append("They leave out rulings, since none has been timed.")
    if costs["dispute_rate"] is None:
        said.append("No grade has had all its readers yet, so the rulings are unknown.")
    return " ".join(said)


def duration(hours: float | None) -> str:
    if hours is None:
        return "–"
    return f"{hours:,.1f} h" if hours >= 1 else f"{max(round(hours * 60), bool(hours)):d} min"


def _cases_read(project: Project, number: int, plan: Plan) -> list[int]:
    rows: Any = published_trajectories(project).filter(run__number=number)
    if plan.kind != "everything":
        rows = Selected.objects.filter(run_number=number)
    return list(rows.filter(case__in=active_cases(project)).values_list("case", flat=True))


def _shares(project: Project, case_ids: Sequence[int], readers: Sequence[Member]) -> dict[int, str]:
    told = _told(case_ids, readers)

    def count(stale: Sequence[int]) -> dict[int, str]:
        loaded = each_case_data(project, stale, with_verdicts=False)
        return {pk: json.dumps(_share(derive(case_data), told[pk])) for pk, case_data in loaded}

    versions = {pk: [own, digest(told[pk])] for pk, own in case_versions(project, case_ids).items()}
    return CaseCache(project, "open questions by depth", versions).get(count)


def _told(case_ids: Sequence[int], readers: Sequence[Member]) -> dict[int, dict[str, list[str]]]:
    """By case and request, the readers who have seen its later turns, and so are never asked it."""
    people = {account: each.pseudonym for each in readers for account in each.accounts}
    reads = Read.objects.filter(case__in=case_ids, member__in=people, was_shown=True).order_by("pk")
    told: dict[int, dict[str, list[str]]] = {pk: {} for pk in case_ids}
    for case, account, lines in reads.exclude(requests_told="").values_list(
        "case", "member", "requests_told"
    ):
        for subject in lines.strip("\n").split("\n"):
            told[case].setdefault(subject, []).append(people[account])
    return told


def _share(case: CaseGold, told: Mapping[str, list[str]]) -> dict[int, Any]:
    """By run and depth, a row for each `_need`, with how many questions have it."""
    data, found = case.data, defaultdict[int, Any](lambda: defaultdict(Counter))
    runs = {each.run for each in data.trajectories if not each.is_withdrawn}
    for label in case.labels.values():
        kind, wanted = label.kind, wanted_if_asked(case, label)
        if kind.phase != "trajectory" or not wanted or not kind.is_asked_under(data.protocol):
            continue
        places = [(place, place.trajectory) for place in label.subjects if place.trajectory]
        asking = {each.run for place, each in places if is_asked_at(kind, place, data.depth_of(each))}
        # What several runs ask counts with the earliest, so that the runs' costs add up. A first impression
        # is asked as soon as its case has a run, at any depth.
        first = min(asking or (runs if label.authors else ()), default=None)
        need = _need(case, label, told.get(label.subject.id, []) if kind.told_by_later_turns else [])
        for run in {each.run for _, each in places} if first is None else {first}:
            own = [place for place, each in places if each.run == run]
            for depth in case.reference.benchmark.depths:
                if label.authors or any(is_asked_at(kind, place, depth) for place in own):
                    found[run][depth][need] += 1
    return {
        run: {depth: [(*need, count) for need, count in needs.items()] for depth, needs in depths.items()}
        for run, depths in found.items()
    }


def _need(case: CaseGold, label: Label, told: list[str]) -> tuple[str, int, bool, int]:
    """Its kind, the answers wanted, whether they may differ, and how many readers cannot give one."""
    gold, barred = label.gold, {*kept_from(case, label), *told}
    left_out = barred | {each.person for each in gold.answers} if barred else set()
    may_differ = gold.rule.readers > 1 and label.kind.makes_gold
    return label.kind.name, wanted_if_asked(case, label), may_differ, len(left_out)


def _pace(project: Project, shown: Q, role: Role) -> _Rate:
    """Seconds. Time is kept for a whole read, so a kind has its own from reads that asked nothing else."""
    reads = Read.objects.filter(shown, case__project=project, state=Read.State.SUBMITTED, role=role)
    timed = reads.filter(phase=Phase.TRAJECTORY, purpose=Purpose.PRIMARY, active_seconds__gt=0)
    seconds = dict(timed.order_by("-submitted_at").values_list("pk", "active_seconds")[:_LATEST_READS])
    asked: Any = Read.questions.through.objects.filter(read__in=list(seconds))
    kinds = defaultdict[Any, dict[str, int]](dict)
    for read, kind, count in asked.values_list("read", "question__kind").annotate(Count("pk")):
        kinds[read][kind] = count
    return _Rate.of(
        [(min(own) if len(own) == 1 else "", seconds[read], sum(own.values())) for read, own in kinds.items()]
    )


def _dispute_rate(project: Project, shown: Q) -> _Rate:
    asked = Question.objects.filter(shown, case__project=project, phase=Phase.TRAJECTORY, asked=True)
    # An impression is ruled on for want of a reader, and not because readers differ.
    contestable = [kind.name for kind in kinds_of(project).values() if kind.makes_gold]
    answered = asked.filter(own_words_of="", kind__in=contestable)
    rows = answered.filter(state__in=(State.AGREED, State.DISPUTED, State.RULED)).values_list("kind")
    return _Rate.of(
        list(rows.annotate(contested=Count("pk", filter=~Q(state=State.AGREED)), all=Count("pk")))
    )
