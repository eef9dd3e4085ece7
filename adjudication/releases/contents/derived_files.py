"""The files of a release that follow from its record, and that a verifier can make again."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import fields
from statistics import median
from typing import Any

from adjudication.gold.agreement import AgreementTally, RepeatTally
from adjudication.gold.case_data import AnswerData
from adjudication.gold.labels import CaseGold, label_rows
from adjudication.gold.standing import Status, standing
from adjudication.releases.contents.earlier import EarlierAgreement, EarlierRepeats, earlier_summaries
from adjudication.releases.contents.manifest import (
    PLAYED_PICTURES,
    SCORES,
    encoded_document,
    encoded_in_parts,
)
from adjudication.releases.contents.release_data import ReleaseData
from adjudication.releases.contents.scratch import ScratchFiles, Spool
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
# A kind's metrics hold functions, which cannot go to disk.
_SPOOLED = [each.name for each in fields(CaseScores) if each.name != "metric_set"]
_AGREEMENT, _SUMMARY = "agreement.json", "summary.json"


class Derivation:
    """Takes the cases one at a time, and keeps little of each in memory, which a large project outgrows.

    It writes to ``files``. ``automatic`` has every judge that may turn out to have a verdict.
    """

    def __init__(self, release_data: ReleaseData, automatic: Collection[str], files: ScratchFiles) -> None:
        self._files = files
        files.start("labels.jsonl", "references.jsonl")
        self._release_data, self._sampled = release_data, sampled_runs(release_data.runs)
        self._benchmark = benchmark = release_data.benchmark
        self._spec, self._tables = benchmark.release, FlatTables(benchmark)
        self._earlier = self._spec.earlier_format if release_data.is_earlier else None
        always = (*_ALWAYS, *self._spec.derived_judges)
        self._scores: dict[str, Spool[dict[str, Any]]] = {
            judge: Spool(files)
            for judge in (*always, *sorted(automatic))
            if judge in benchmark.metrics.judges
        }
        self._judges = set(always)
        self._cases, self._count = Spool[dict[str, Any]](files), 0
        self._references = Spool[tuple[str, BaseCase]](files)
        self._new_tally = EarlierAgreement if release_data.is_earlier else AgreementTally
        self._compared = {kind.name: Spool[Any](files) for kind in benchmark.questions}
        self._summary = _SummaryTally(
            benchmark, EarlierRepeats() if release_data.is_earlier else RepeatTally()
        )
        self._protocols = {max(release_data.protocols)}
        self._sources: Counter[str] = Counter()
        self._unsettled: list[str] = []

    def add(self, case: CaseGold) -> None:
        case = self._earlier.as_scored(case) if self._earlier else case
        case_data = case.data
        for judge, scores in self._scores.items():
            scored = score_case(case, judge, self._sampled)
            scores.append({name: getattr(scored, name) for name in _SPOOLED})
        self._judges.update(judge for trajectory in case_data.trajectories for judge in trajectory.verdicts)
        written = self._benchmark.case_format.write_case(case_data.case_id, case.reference)
        self._cases.append(written | self._release_data.marked)
        self._count += 1
        if self._spec.workbook:
            self._references.append((case_data.case_id, case.reference))
        (tally := self._new_tally()).add(case)
        for name, share in tally.document().items():
            self._compared[name].append(share)
        self._summary.add(case)
        self._protocols.update(entry.protocol for entry in (*case_data.answers, *case_data.rulings))
        self._sources.update(case.reference_sources.values())
        if standing(case).status != Status.SETTLED:
            self._unsettled.append(case_data.case_id)
        labels = self._earlier.labels(case) if self._earlier else label_rows([case])
        self._files.add_lines({"labels.jsonl": labels, "references.jsonl": [_reference_row(case)]})
        self._files.add_lines(self._tables.of_case(case, labels, self._release_data.canary))

    def finish(self) -> dict[str, Any]:
        """Writes the files that rest on all cases. Returns what the card reports of them, by path."""
        files, cases_path = self._files, self._benchmark.case_format.file_name
        # The order in which a verifier looks for a difference.
        files.start(cases_path, _AGREEMENT, SCORES, _SUMMARY)
        if cases_path.endswith(".jsonl"):
            for case in self._cases:
                files.add_lines({cases_path: [case]})
        else:
            files.write(cases_path, encoded_document(iter(self._cases)))
        documents = {_AGREEMENT: {"questions": self._agreement()}, _SUMMARY: self._summary.document()}
        for path, document in documents.items():
            files.write(path, encoded_document(document))
        scores: dict[str, Any] = {}
        for judge in (judge for judge in self._scores if judge in self._judges):
            files.write(SCORES, [f"{', ' if scores else '{'}{json.dumps(judge)}: ".encode()])
            scores[judge] = {"runs": self._write_scores(judge)}
        files.write(SCORES, [b"}\n"])
        return documents | {SCORES: scores}

    def _agreement(self) -> dict[str, dict[str, Any]]:
        """A kind of question at a time."""
        found: dict[str, dict[str, Any]] = {}
        for name, shares in self._compared.items():
            tally = self._new_tally()
            for share in shares:
                tally.add_document(self._benchmark, {name: share})
            found |= tally.by_kind()
        return found

    def _write_scores(self, judge: str) -> list[dict[str, Any]]:
        """Returns each run's summary without its cases, so that only one judge's are ever in memory."""
        cases = [CaseScores(metric_set=self._benchmark.metrics, **each) for each in self._scores[judge]]
        board = Board(self._benchmark, judge, self._release_data.runs, cases)
        runs = earlier_summaries(self._earlier, board) if self._earlier else board.ranked()
        # Indenting the scores of a dozen runs would take seconds, and double their size.
        self._files.write(SCORES, encoded_in_parts({"judge": judge, "runs": runs}, depth=2))
        for run in runs if judge == "best" else ():
            self._files.add_lines(self._tables.of_scores(run))
        return [{name: value for name, value in run.items() if name != "cases"} for run in runs]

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
            "cases": self._count,
            "runs": [run.name for run in self._release_data.runs],
            "reference_provenance": dict(sorted(self._sources.items())),
            # Those that were in force for any answer or ruling, or for the release itself.
            "relaxations": sorted(
                {note for each in self._protocols for note in protocols[each].relaxations()}
            ),
            "unsettled_cases": self._unsettled,
        }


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
        self._ages: list[float] = []
        self._ages_and_sexes: Counter[tuple[str, str]] = Counter()
        self._proofs, self._licences = Counter[str](), Counter[str]()

    def add(self, case: CaseGold) -> None:
        self._states.update((label.kind.name, label.gold.state) for label in case.current)
        self._provenance.update(each.gold.provenance.value for each in case.current if each.gold.provenance)
        self._answers.update(_answers(case.data.answers))
        self._repeats.add(case)
        self._counts.update(self._benchmark.release.counts(case))
        record = case.reference
        self._ages += [] if record.age is None else [record.age]
        self._ages_and_sexes[_age_band(record.age), record.sex or UNSTATED] += 1
        self._proofs[_proof(record)] += 1
        self._licences[record.licence or UNSTATED] += 1

    def document(self) -> dict[str, Any]:
        names = [kind.name for kind in self._benchmark.questions]
        by_kind = {name: {state.value: self._states[name, state] for state in State} for name in names}
        ruled, agreed = (sum(each[s] for each in by_kind.values()) for s in (State.RULED, State.AGREED))
        return {
            "labels": {name: counts for name, counts in by_kind.items() if any(counts.values())},
            "settled": ruled + agreed,
            "ruled": ruled,
            "adjudication_rate": ruled / (ruled + agreed) if ruled + agreed else None,
            "label_provenance": dict(sorted(self._provenance.items())),
            "answers": _answers(()) | self._answers,
            "within_readers": self._repeats.document(),
            "age_and_sex": {
                band: {sex: self._ages_and_sexes[band, sex] for sex in SEXES}
                for band in (*_AGE_BANDS, UNSTATED)
            },
            "median_age": median(self._ages) if self._ages else None,
            "proof": dict(sorted(self._proofs.items())),
            "licences": dict(sorted(self._licences.items())),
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


def _age_band(age: float | None) -> str:
    return UNSTATED if age is None else next(name for name, end in _AGE_BANDS.items() if age < end)
