"""The files of a release that follow from its record, and that a verifier can make again."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from statistics import median
from typing import Any

from adjudication.gold.agreement import AgreementTally, RepeatTally
from adjudication.gold.case_data import AnswerData
from adjudication.gold.labels import CaseGold, label_rows
from adjudication.gold.standing import Status, standing
from adjudication.releases.contents.earlier import EarlierAgreement, EarlierRepeats, earlier_summaries
from adjudication.releases.contents.manifest import PLAYED_PICTURES, SCORES
from adjudication.releases.contents.release_data import ReleaseData
from adjudication.releases.contents.tables import FlatTables
from adjudication.results.leaderboard import Board
from adjudication.results.metrics import CaseScores
from adjudication.results.scores import sampled_runs, score_case
from cases.benchmark_types import BenchmarkType
from cases.formats.found_pictures import case_folder, image_path
from cases.records import BaseCase, StackRef
from scoring.errors import InputError
from scoring.gold import Provenance, State

UNSTATED = "not stated"
SEXES = ("female", "male", "other", UNSTATED)
# Each with the age at which it ends.
_AGE_BANDS = {"under 18": 18, "18 to 39": 40, "40 to 64": 65, "65 and over": float("inf")}

_ALWAYS = ("best", "physicians")


class Derivation:
    """Takes the cases one at a time, and keeps little of each, since a large project outgrows memory.

    The record's own cases are not used. ``automatic`` has every judge that may turn out to have a verdict.
    """

    def __init__(self, release_data: ReleaseData, automatic: Collection[str]) -> None:
        self._release_data, self._sampled = release_data, sampled_runs(release_data.runs)
        self._benchmark = benchmark = release_data.benchmark
        self._spec, self._tables = benchmark.release, FlatTables(benchmark)
        self._earlier = self._spec.earlier_format if release_data.is_earlier else None
        always = (*_ALWAYS, *self._spec.derived_judges)
        self._scores: dict[str, list[CaseScores]] = {
            judge: [] for judge in (*always, *sorted(automatic)) if judge in benchmark.metrics.judges
        }
        self._judges = set(always)
        self._cases: list[dict[str, Any]] = []
        self._references: list[tuple[str, BaseCase]] = []
        self._agreement = EarlierAgreement() if release_data.is_earlier else AgreementTally()
        self._summary = _SummaryTally(
            benchmark, EarlierRepeats() if release_data.is_earlier else RepeatTally()
        )
        self._protocols = {max(release_data.protocols)}
        self._sources: Counter[str] = Counter()
        self._unsettled: list[str] = []

    def add(self, case: CaseGold) -> dict[str, list[Any]]:
        """Returns its lines, by the path of their file."""
        case = self._earlier.as_scored(case) if self._earlier else case
        case_data = case.data
        for judge, scores in self._scores.items():
            scores.append(score_case(case, judge, self._sampled))
        self._judges.update(judge for trajectory in case_data.trajectories for judge in trajectory.verdicts)
        written = self._benchmark.case_format.write_case(case_data.case_id, case.reference)
        self._cases.append(written | self._release_data.marked)
        self._references.append((case_data.case_id, case.reference))
        self._agreement.add(case)
        self._summary.add(case)
        self._protocols.update(entry.protocol for entry in (*case_data.answers, *case_data.rulings))
        self._sources.update(case.reference_sources.values())
        if standing(case).status != Status.SETTLED:
            self._unsettled.append(case_data.case_id)
        labels = self._earlier.labels(case) if self._earlier else label_rows([case])
        return {
            "labels.jsonl": labels,
            "references.jsonl": [_reference_row(case)],
            **self._tables.of_case(case, labels, self._release_data.canary),
        }

    def documents(self) -> dict[str, Any]:
        """The files that rest on all cases together. Call it once, since it lets go of what it has used."""
        agreement, self._agreement = self._agreement.by_kind(), AgreementTally()
        scores = {}
        for judge in list(self._scores):
            scored = self._scores.pop(judge)
            if judge in self._judges:
                board = Board(self._benchmark, judge, self._release_data.runs, scored)
                runs = earlier_summaries(self._earlier, board) if self._earlier else board.ranked()
                scores[judge] = {"judge": judge, "runs": runs}
        return {
            self._benchmark.case_format.file_name: self._cases,
            "agreement.json": {"questions": agreement},
            SCORES: scores,
            "summary.json": self._summary.document(),
            **self._tables.of_scores(scores["best"]),
        }

    def workbooks(self) -> dict[str, bytes]:
        """By path. There is none if a text is too long for a cell."""
        if not self._spec.workbook:
            return {}
        path, write = self._spec.workbook
        marked = [
            (key, case.model_copy(update={"extra": case.extra | self._release_data.marked}))
            for key, case in self._references
        ]
        try:
            return {path: write(marked)}
        except InputError:
            return {}

    def facts(self) -> dict[str, Any]:
        """What the manifest says of the release's contents."""
        protocols = self._release_data.protocols
        return {
            "public": bool(self._release_data.canary),
            "cases": len(self._cases),
            "runs": [run.name for run in self._release_data.runs],
            "reference_provenance": dict(sorted(self._sources.items())),
            # Those that were in force for any answer or ruling, or for the release itself.
            "relaxations": sorted(
                {note for each in self._protocols for note in protocols[each].relaxations()}
            ),
            "unsettled_cases": self._unsettled,
        }


def derived_at_once(
    release_data: ReleaseData, cases: Sequence[CaseGold]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Every derived file by its path, and the manifest's facts. A workbook is bytes, and the rest JSON."""
    judges = {
        judge for case in cases for trajectory in case.data.trajectories for judge in trajectory.verdicts
    }
    derivation = Derivation(release_data, judges)
    lines: dict[str, list[Any]] = defaultdict(list, {"labels.jsonl": [], "references.jsonl": []})
    for case in cases:
        for path, rows in derivation.add(case).items():
            lines[path] += rows
    return {**lines, **derivation.documents(), **derivation.workbooks()}, derivation.facts()


def image_files(cases: Sequence[CaseGold]) -> dict[str, str]:
    return {
        image_path(case.data.case_id, picture): picture.sha256
        for case in cases
        for picture in case.reference.all_pictures()
        if picture.sha256
    }


def played_pictures(cases: Sequence[CaseGold]) -> set[str]:
    """The hashes of the pictures that only trajectories hold, as far as a release carries them."""
    found: set[str] = set()
    for case in cases:
        for trajectory in case.data.trajectories:
            pictures = set(trajectory.record.pictures)
            if pictures and _shows_the_same(trajectory.seen, case.reference):
                found |= pictures - {
                    each.sha256 for r in (trajectory.seen, case.reference) for each in r.all_pictures()
                }
    return found


def _shows_the_same(seen: BaseCase, current: BaseCase) -> bool:
    """Whether the case still has every image that it had. One may have been changed for burned-in text."""
    was, now = ({each for unit in case.evidence for each in unit.all_pixels} for case in (seen, current))
    return was <= now


def played_path(sha256: str, media_type: str) -> str:
    """No case's folder starts with an underscore."""
    return f"{PLAYED_PICTURES}{sha256}.{'png' if media_type == 'image/png' else 'jpg'}"


def series_folders(cases: Sequence[CaseGold]) -> dict[str, StackRef]:
    """Where each confirmed stack lies, in a release that has DICOM."""
    return {
        f"dicom/{case_folder(case.data.case_id)}/{unit.id}": unit.shown_stack
        for case in cases
        for unit in case.reference.evidence
        if unit.shown_stack
    }


def _reference_row(case: CaseGold) -> dict[str, Any]:
    """Where each value of the reference comes from, including those that nobody was asked about."""
    keys = case.reference.keys
    sources = [
        {"question": kind, "subject": keys.get(subject), "provenance": source}
        for (kind, subject), source in case.reference_sources.items()
    ]
    return {"case_id": case.data.case_id, "sources": sources}


class _SummaryTally:
    """The counts that the card reports about the cases and the reference standard."""

    def __init__(self, benchmark: BenchmarkType, repeats: RepeatTally) -> None:
        self._benchmark, self._counts = benchmark, Counter[str]()
        self._states: Counter[tuple[str, State]] = Counter()
        self._provenance: Counter[str] = Counter()
        self._answers: Counter[str] = Counter()
        self._repeats = repeats
        self._records: list[BaseCase] = []

    def add(self, case: CaseGold) -> None:
        self._states.update((label.kind.name, label.gold.state) for label in case.current)
        self._provenance.update(each.gold.provenance.value for each in case.current if each.gold.provenance)
        self._answers.update(_answers(case.data.answers))
        self._repeats.add(case)
        self._counts.update(self._benchmark.release.counts(case))
        self._records.append(case.reference)

    def document(self) -> dict[str, Any]:
        names = [kind.name for kind in self._benchmark.questions]
        by_kind = {name: {state.value: self._states[name, state] for state in State} for name in names}
        ruled, agreed = (sum(each[s] for each in by_kind.values()) for s in (State.RULED, State.AGREED))
        records = self._records
        ages = [each.age for each in records if each.age is not None]
        return {
            "labels": {name: counts for name, counts in by_kind.items() if any(counts.values())},
            "settled": ruled + agreed,
            "ruled": ruled,
            "adjudication_rate": ruled / (ruled + agreed) if ruled + agreed else None,
            "label_provenance": dict(sorted(self._provenance.items())),
            "answers": _answers(()) | self._answers,
            "within_readers": self._repeats.document(),
            "age_and_sex": _age_and_sex(records),
            "median_age": median(ages) if ages else None,
            "proof": dict(sorted(Counter(map(_proof, records)).items())),
            "licences": dict(sorted(Counter(each.licence or UNSTATED for each in records).items())),
            **({"counts": dict(self._counts)} if self._counts else {}),
        }


def _answers(answers: Sequence[AnswerData]) -> dict[str, int]:
    primary = [answer for answer in answers if answer.purpose == "primary"]
    sources, purposes = Counter(each.source for each in primary), Counter(each.purpose for each in answers)
    return {
        "in_workup": sources[Provenance.PHYSICIANS],
        "imported": sources[Provenance.IMPORTED],
        "simulated": sources[Provenance.SIMULATED],
        "amended": sum(each.supersedes is not None for each in primary),
        "after_seeing_others": sum(not each.independent for each in primary),
        "in_training": purposes["training"],
        "before_ruling": purposes["pre_ruling"],
    }


def _proof(case: BaseCase) -> str:
    return next(filter(None, case.facets().get("proof", ())), UNSTATED)


def _age_and_sex(records: Sequence[BaseCase]) -> dict[str, dict[str, int]]:
    def band(age: float | None) -> str:
        return UNSTATED if age is None else next(name for name, end in _AGE_BANDS.items() if age < end)

    counts = Counter((band(each.age), each.sex or UNSTATED) for each in records)
    return {name: {sex: counts[name, sex] for sex in SEXES} for name in (*_AGE_BANDS, UNSTATED)}
