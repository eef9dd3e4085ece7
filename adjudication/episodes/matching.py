"""What curators do with the matcher: try requests, and list those that runs made in vain."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

from adjudication.episodes.rules import comes_along, resolve
from adjudication.episodes.runs import require_engine, reveal_rule
from adjudication.gold.labels import derive
from adjudication.review.blinding.visibility import blind_spots, references_shown, reveal
from adjudication.review.case_versions import case_versions
from adjudication.review.loading import load_case_data
from adjudication.review.models import ExposureType
from adjudication.review.refreshing import refresh_stale
from adjudication.trajectories.records import EpisodeTrajectory
from adjudication.trajectories.runs import published_trajectories
from cases.agent_view import inventory
from cases.caching import CaseCache
from cases.formats.fields import Fields
from cases.models import Case
from cases.revisions import active_cases, benchmark_of, case_finder
from projects.models import Member, Project
from projects.progress import in_batches, silent
from projects.transactions import snapshot
from scoring.errors import InputError
from scoring.matching.examinations import parse_request
from scoring.matching.matcher import VERSION, match
from scoring.text import normalise
from scoring.values import unit_named

# A result lists the case's evidence, and may repeat what its readers settled.
_GIVEN_AWAY = (ExposureType.REFERENCE, ExposureType.TRAJECTORY_ANSWERS)


def match_requests(
    project: Project, entries: Iterable[tuple[str, object]], by: Member | None = None, *, rule: str = ""
) -> dict[str, Any]:
    """Each entry comes with the place that an error should name."""
    require_engine(project, "Matching requests")
    find, in_force = case_finder(project), reveal_rule(project, "official", rule)
    asked = [_read(place, entry, find) for place, entry in entries]
    cases = {case.pk: case for case, _, _ in asked}
    with snapshot():
        cases_data = load_case_data(project, list(cases))
    if by:
        for case in cases.values():
            reveal(by, _GIVEN_AWAY, case)
    golds = {pk: derive(case_data) for pk, case_data in cases_data.items()}
    results = []
    for case, text, revealed in asked:
        found, record = resolve(golds[case.pk], text, revealed), cases_data[case.pk].record
        keys, along = record.keys, comes_along(record, in_force, text, found.unit, revealed)
        results.append(
            {
                "case_id": case.key,
                "request": text,
                "evidence": keys[found.unit] if found.unit else None,
                "reason": found.reason,
                "refusal": found.refusal or None,
                "acceptable": [keys[unit] for unit in found.acceptable],
                **({"along": [keys[unit] for unit in along]} if in_force == "examination" else {}),
            }
        )
    return {"matcher_version": VERSION, "results": results}


def _read(place: str, entry: object, find: Callable[[str], Case | None]) -> tuple[Case, str, set[str]]:
    if not isinstance(entry, dict):
        raise InputError(f"{place}: this is not an object. Give case_id, request and revealed, in braces.")
    fields = Fields({normalise(name): value for name, value in entry.items()}, place)
    if not (key := fields.text("case_id")):
        raise InputError(f"{place}: case_id is missing. Give the case's id.")
    if not (case := find(key)):
        raise InputError(f"{place}: the project has no case “{key[:80]}”. Check the id, or import it.")
    if not isinstance(text := fields.peek("request"), str):
        raise InputError(f"{place}: request is missing, or is not text. Give it in quotation marks.")
    keys, names = case.revision.record.keys, fields.texts("revealed")
    try:
        return case, text, {unit_named(name, keys) for name in names}
    except InputError as error:
        raise fields.error("revealed", str(error)) from None


@dataclass
class RequestWording:
    case: Case
    text: str
    reason: str
    count: int = 0


@dataclass
class UnmatchedExamination:
    """One examination, however it was worded and in whichever cases."""

    reading: str
    wordings: list[RequestWording] = field(default_factory=list)

    @property
    def count(self) -> int:
        return sum(wording.count for wording in self.wordings)

    @property
    def case_count(self) -> int:
        return len({wording.case.pk for wording in self.wordings})


def unmatched_requests(member: Member) -> tuple[list[UnmatchedExamination], int]:
    """The most frequent first, and how many cases are left out because the member may yet read them blind."""
    refresh_stale(member.project)
    with snapshot():
        cache = CaseCache(member.project, "unmatched requests", case_versions(member.project))
        stored = cache.get(partial(_unmatched_in, member.project))
        cases = list(active_cases(member.project).only("key", "project", "current"))
    blind = {case_id for case_id, _ in blind_spots(member)}
    shown = references_shown(member, (case for case in cases if case.pk not in blind))
    groups: dict[str, UnmatchedExamination] = {}
    for case in (case for case in cases if case.pk in shown):
        for reading, *wording in json.loads(stored[case.pk]):
            group = groups.setdefault(reading, UnmatchedExamination(reading))
            group.wordings.append(RequestWording(case, *wording))
    for group in groups.values():
        # Never in the order of the runs, which would tell whose request it was.
        group.wordings.sort(key=lambda each: (-each.count, each.case.key, normalise(each.text)))
    return sorted(groups.values(), key=lambda each: (-each.count, each.reading)), len(cases) - len(shown)


def _unmatched_in(project: Project, case_ids: Sequence[int]) -> dict[int, str]:
    record, found = benchmark_of(project).trajectory_record, {}
    for some in in_batches(case_ids, 100, "", silent):
        refused: dict[int, list[str]] = defaultdict(list)
        for pk, data in published_trajectories(project).filter(case__in=some).values_list("case", "data"):
            refused[pk] += _refused(cast(EpisodeTrajectory, record.model_validate(data)))
        for case in Case.objects.filter(pk__in=some).select_related("current"):
            found[case.pk] = json.dumps(list(_still_unmatched(case, refused[case.pk])))
    return found


def _refused(record: EpisodeTrajectory) -> list[str]:
    return [turn.request.text for turn in record.turns if turn.request and not turn.request.revealed]


def _still_unmatched(case: Case, texts: list[str]) -> Iterator[tuple[str, str, str, int]]:
    """How each wording reads, and then the fields of a `RequestWording`."""
    spellings = defaultdict(list)
    for text in sorted(texts):
        spellings[normalise(text)].append(text)
    for same in spellings.values():
        found = match(same[0], inventory(case.revision.record), ())
        if found.refusal in ("unavailable", "not_an_examination"):
            reading = "; or ".join(map(str, parse_request(same[0]).examinations))
            yield reading, same[0], found.reason, len(same)
