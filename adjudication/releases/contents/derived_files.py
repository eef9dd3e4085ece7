"""The files of a release that follow from its record, and that a verifier can make again."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, NamedTuple, Self

from adjudication.gold.agreement import AgreementTally, RepeatTally
from adjudication.gold.labels import CaseGold, label_rows
from adjudication.gold.own_kinds import kinds_under
from adjudication.gold.standing import Status, standing
from adjudication.releases.contents.earlier import EarlierAgreement, EarlierRepeats, earlier_summaries
from adjudication.releases.contents.gathering import Gathered, each_result
from adjudication.releases.contents.lesion_reports import Opened, lesion_reports
from adjudication.releases.contents.lesions import MarkedPicture, coco, marked_pictures
from adjudication.releases.contents.manifest import (
    COCO,
    SCORES,
    encoded_files,
    encoded_in_parts,
    encoded_lines,
    encoded_member,
    list_of,
)
from adjudication.releases.contents.release_data import ReleaseData
from adjudication.releases.contents.scratch import ScratchFiles, Spool, packed
from adjudication.releases.contents.summary import Summary
from adjudication.releases.contents.tables import FlatTables
from adjudication.results.leaderboard import Board
from adjudication.results.metrics import CaseScores
from adjudication.results.scores import metrics_of, sampled_runs, score_case_under
from cases.formats.json_file import as_json
from cases.records import BaseCase
from scoring.errors import InputError

_ALWAYS = ("best", "physicians")
# A kind's metrics hold functions, which cannot go to disk.
_SPOOLED = [each.name for each in fields(CaseScores) if each.name != "metric_set"]
_AGREEMENT, _SUMMARY = "agreement.json", "summary.json"


@dataclass
class _Facts(Gathered):
    case_ids: list[str] = field(default_factory=list)
    # Those with a verdict on any trajectory.
    judges: set[str] = field(default_factory=set)
    # Those in force for any answer or ruling.
    protocols: set[int] = field(default_factory=set)
    sources: Counter[str] = field(default_factory=Counter)
    unsettled: list[str] = field(default_factory=list)
    # The reference's labels by question, and then by provenance or by mode.
    parts: Counter[tuple[str, str]] = field(default_factory=Counter)
    modes: Counter[tuple[str, str]] = field(default_factory=Counter)
    # The cases in which the proposal was hidden, or a text of the reference was checked.
    set_further: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, case: CaseGold) -> Self:
        each = case.data
        return cls(
            [each.case_id],
            {judge for trajectory in each.trajectories for judge in trajectory.verdicts},
            {entry.protocol for entry in (*each.answers, *each.rulings)},
            Counter(case.reference_sources.values()),
            [each.case_id] if standing(case).status != Status.SETTLED else [],
            Counter((kind, source) for (kind, _), source in case.reference_sources.items()),
            Counter((one.kind.name, one.mode) for one in case.current if one.mode and one.gold.state.settled),
            [each.case_id] if case.has_modes or any(one.kind.is_wording for one in case.current) else [],
        )


class Share(NamedTuple):
    """What one case adds to the derived files. Most of it is bytes, which cost little to hand on."""

    lines: dict[str, bytes]
    # These five are packed: its entry in the file of cases, and its reference if there is a workbook.
    entry: bytes
    reference: bytes
    lesions: bytes
    scores_by_judge: dict[str, bytes]
    compared_by_kind: dict[str, bytes]
    summary: Summary
    facts: _Facts


class _Scored(NamedTuple):
    """Under one judge."""

    document: list[bytes]
    tables: list[dict[str, bytes]]
    # Without their cases.
    runs: list[dict[str, Any]]
    beside_runs: dict[str, Any]


class Derivation:
    """Takes the cases one at a time, and keeps little of each in memory, which a large project outgrows.

    It writes to ``files``. ``automatic`` has every judge that may turn out to have a verdict.
    """

    def __init__(self, release_data: ReleaseData, automatic: Collection[str], files: ScratchFiles) -> None:
        self._files = files
        files.start("labels.jsonl", "references.jsonl")
        self._release_data, self._sampled = release_data, sampled_runs(release_data.runs)
        self._benchmark = benchmark = release_data.benchmark
        self._spec = benchmark.release
        self._tables = FlatTables(benchmark, metrics_of(benchmark, release_data.runs))
        self._earlier = self._spec.earlier_format if release_data.is_earlier else None
        always = (*_ALWAYS, *self._spec.derived_judges)
        self._scores: dict[str, Spool[dict[str, Any]]] = {
            judge: Spool(files)
            for judge in dict.fromkeys((*always, *sorted(automatic)))
            if benchmark.metrics.takes(judge)
        }
        self._cases_path = benchmark.case_format.file_name
        self._entries, self._references = Spool[bytes](files), Spool[tuple[str, BaseCase]](files)
        self._lesions = Spool[list[MarkedPicture]](files)
        self._new_tally = EarlierAgreement if release_data.is_earlier else AgreementTally
        self._kinds = kinds_under(benchmark, release_data.protocols)
        self._compared = {name: Spool[Any](files) for name in self._kinds}
        self._summary = Summary()
        self._facts = _Facts(judges=set(always), protocols={max(release_data.protocols)})

    def share_of(self, case: CaseGold) -> Share:
        """It changes nothing here, so any process can work it out."""
        case = self._earlier.as_scored(case) if self._earlier else case
        entry = self._benchmark.case_format.write_case(case.data.case_id, self._spec.as_gold(case.reference))
        entry = entry | self._release_data.marked
        # Each part is packed before the next is begun, since Python searches all that is alive for cycles.
        return Share(
            self._lines_of(case),
            packed(encoded_lines([entry]) if self._cases_path.endswith(".jsonl") else encoded_member(entry)),
            packed((case.data.case_id, case.reference)) if self._spec.workbook else b"",
            packed(lesions) if (lesions := marked_pictures(case)) else b"",
            self._scores_of(case),
            self._comparisons_of(case),
            Summary.of(case),
            _Facts.of(case),
        )

    def _lines_of(self, case: CaseGold) -> dict[str, bytes]:
        labels = self._earlier.labels(case) if self._earlier else label_rows([case])
        rows = {"labels.jsonl": labels, "references.jsonl": [_reference_row(case)]}
        return encoded_files(rows | self._tables.of_case(case, labels, self._release_data.canary))

    def _scores_of(self, case: CaseGold) -> dict[str, bytes]:
        judges = list(self._scores)
        return {
            judge: packed({name: getattr(scored, name) for name in _SPOOLED})
            for judge, scored in zip(judges, score_case_under(case, judges, self._sampled), strict=True)
        }

    def _comparisons_of(self, case: CaseGold) -> dict[str, bytes]:
        (tally := self._new_tally()).add(case)
        return {name: packed(compared) for name, compared in tally.document().items()}

    def add(self, share: Share) -> None:
        self._files.add(share.lines)
        self._entries.append(share.entry)
        if share.reference:
            self._references.append(share.reference)
        if share.lesions:
            self._lesions.append(share.lesions)
        for judge, scores in share.scores_by_judge.items():
            self._scores[judge].append(scores)
        for name, compared in share.compared_by_kind.items():
            self._compared[name].append(compared)
        self._summary.update(share.summary)
        self._facts.update(share.facts)

    def finish(self, *, may_fork: bool) -> dict[str, Any]:
        """Writes the files that rest on all cases. Returns what the card reports of them, by path."""
        files, cases_path = self._files, self._cases_path
        # The order in which a verifier looks for a difference.
        files.start(cases_path, _AGREEMENT, SCORES, _SUMMARY)
        files.write(cases_path, self._entries if cases_path.endswith(".jsonl") else list_of(self._entries))
        if self._lesions:
            files.write(COCO, coco(self._lesions, self._release_data.marked))
        judges = [judge for judge in self._scores if judge in self._facts.judges]
        tasks: list[Callable[[], Any]] = [self._reports, *(partial(self._scored, each) for each in judges)]
        results = each_result(lambda task: task(), tasks, may_fork=may_fork)
        documents: dict[str, Any] = next(results)
        files.add({path: as_json(document) for path, document in documents.items()})
        scores: dict[str, Any] = {}
        for judge, scored in zip(judges, results, strict=True):
            files.write(
                SCORES, [f"{', ' if scores else '{'}{json.dumps(judge)}: ".encode(), *scored.document]
            )
            for lines in scored.tables:
                files.add(lines)
            scores[judge] = {"runs": scored.runs, **scored.beside_runs}
        files.write(SCORES, [b"}\n"])
        return documents | {SCORES: scores}

    def _reports(self) -> dict[str, Any]:
        repeats = EarlierRepeats() if self._release_data.is_earlier else RepeatTally()
        summary = self._summary.document(self._kinds, repeats)
        return {_AGREEMENT: {"questions": self._agreement()}, _SUMMARY: summary}

    def _agreement(self) -> dict[str, dict[str, Any]]:
        """A kind of question at a time."""
        found: dict[str, dict[str, Any]] = {}
        for name, shares in self._compared.items():
            tally = self._new_tally()
            for share in shares:
                tally.add_document(self._kinds, {name: share})
            found |= tally.by_kind()
        return found

    def _scored(self, judge: str) -> _Scored:
        """A judge at a time, so that only one judge's cases are in a process's memory."""
        cases = [CaseScores(metric_set=self._benchmark.metrics, **each) for each in self._scores[judge]]
        board = Board(
            self._benchmark, judge, self._release_data.runs, cases, reveal=self._release_data.reveal
        )
        runs = earlier_summaries(self._earlier, board) if self._earlier else board.ranked()
        return _Scored(
            # Indenting the scores of a dozen runs would take seconds, and double their size.
            list(encoded_in_parts({"judge": judge, "runs": runs, **board.beside_runs()}, depth=2)),
            [encoded_files(self._tables.of_scores(run)) for run in runs if judge == "best"],
            [{name: value for name, value in run.items() if name != "cases"} for run in runs],
            board.beside_runs(),
        )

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

    def lesion_reports(self, opened: Opened) -> Iterator[tuple[str, bytes]]:
        """For a release that has DICOM, once that is written."""
        return lesion_reports(self._lesions, opened)

    def facts(self) -> dict[str, Any]:
        """What the manifest says of the release's contents."""
        protocols, facts = self._release_data.protocols, self._facts
        return {
            "public": bool(self._release_data.canary),
            "cases": len(facts.case_ids),
            "runs": [run.name for run in self._release_data.runs],
            "reference_provenance": dict(sorted(facts.sources.items())),
            # Those that were in force for any answer or ruling, or for the release itself.
            "relaxations": sorted(
                {note for each in facts.protocols for note in protocols[each].relaxations()}
            ),
            "unsettled_cases": facts.unsettled,
            **(
                {"reference_parts": _by_question(facts.parts), "reference_modes": _by_question(facts.modes)}
                if facts.set_further
                else {}
            ),
        }


def _by_question(counts: Counter[tuple[str, str]]) -> dict[str, dict[str, int]]:
    found: dict[str, dict[str, int]] = {}
    for (question, name), count in sorted(counts.items()):
        found.setdefault(question, {})[name] = count
    return found


def _reference_row(case: CaseGold) -> dict[str, Any]:
    """Where each value of the reference comes from, including those that nobody was asked about."""
    keys = case.reference.keys
    sources = [
        {"question": kind, "subject": keys.get(subject), "provenance": source}
        for (kind, subject), source in case.reference_sources.items()
    ]
    return {"case_id": case.data.case_id, "sources": sources}
