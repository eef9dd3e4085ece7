"""A case's rows as they were fetched. They can be pickled, and become its data without a query."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from adjudication.gold.case_data import AnswerData, CaseData, Decision, Selection, StoredMark, TrajectoryData
from adjudication.gold.placement import Placement
from adjudication.review.linked_accounts import Discounts
from adjudication.trajectories.records import RunSettings, VerdictRecord
from cases.record_base import Document
from cases.records import BaseCase, load_case
from scoring.gold import Provenance
from scoring.protocol import Depth, ProtocolSettings
from scoring.terms.synonyms import NO_THESAURUS, Thesaurus

COMMAND_LINE = "operator"
_SOURCES = {each.value: each for each in Provenance}
# As SQLite and PostgreSQL write them.
_TRUTHS = {"1": True, "true": True, "0": False, "false": False, None: None}
# Only an answer has a purpose, and may be dependent or confirm a proposal.
_OF_A_RULING = ("primary", "true", None, None)
# Few values are distinct. A list is not shared, since it could be changed.
_scalar = lru_cache(maxsize=256)(json.loads)


class TrajectoryRow(NamedTuple):
    run: int
    settings: RunSettings
    # The primary key of the revision that it saw.
    revision: int
    # As JSON, like the verdicts.
    record: str
    verdicts: dict[str, str]
    selection: Selection | None
    is_withdrawn: bool
    depth: Depth | None

    def data(self, number: int, seen: BaseCase) -> TrajectoryData[Any]:
        record = seen.benchmark.trajectory_record.model_validate_json(self.record)
        verdicts = {judge: VerdictRecord.model_validate_json(text) for judge, text in self.verdicts.items()}
        standing = self.selection, self.is_withdrawn, self.depth
        return TrajectoryData(self.run, self.settings, record, number, seen, verdicts, *standing)


@dataclass(frozen=True)
class CaseRows:
    key: str
    # The primary key of its present revision, and by theirs each revision's number and record.
    current: int
    revisions: Mapping[int, tuple[int, Document]]
    protocols: dict[int, ProtocolSettings]
    trajectories: Sequence[TrajectoryRow]
    answers: Sequence[Any]
    rulings: Sequence[Any]
    decisions: tuple[Decision, ...]
    # Members' pseudonyms.
    names: Mapping[int, str]
    left_out: Discounts | None
    thesaurus: Thesaurus = NO_THESAURUS

    def case_data(self) -> CaseData:
        revisions = {pk: (number, load_case(data)) for pk, (number, data) in self.revisions.items()}
        answers, rulings = _entries(self.answers, self.names), _entries(self.rulings, self.names)
        if self.left_out:
            answers, rulings = (
                self.left_out.counting_answers(answers),
                self.left_out.counting_rulings(rulings),
            )
        return CaseData(
            self.key,
            *revisions[self.current],
            protocols=self.protocols,
            trajectories=tuple(row.data(*revisions[row.revision]) for row in self.trajectories),
            answers=tuple([entry for _, entry in answers]),
            rulings=tuple([entry for _, entry in rulings]),
            decisions=self.decisions,
            thesaurus=self.thesaurus,
        )


def _entries(rows: Iterable[Any], names: Mapping[int, str]) -> Iterator[tuple[int, AnswerData]]:
    for row in rows:
        case, pk, kind, subject, basis, member, source, protocol, reason, supersedes, sheet, by = row[:12]
        value, flags, marks, at, placement = row[12:17]
        purpose, independent, confirms, hidden = row[17:] or _OF_A_RULING
        entry = AnswerData(
            pk,
            kind,
            subject,
            basis,
            names[member],
            value and (json.loads if value[0] in "[{" else _scalar)(value),
            _SOURCES[source],
            protocol,
            purpose,
            _TRUTHS[independent] is True,
            _TRUTHS[confirms],
            () if flags == "[]" else tuple(json.loads(flags)),
            () if marks == "[]" else tuple(map(StoredMark.model_validate, json.loads(marks))),
            reason,
            supersedes,
            names.get(by, COMMAND_LINE) if sheet else None,
            f"{at[:10]}T{at[11:19]}+00:00",
            placement and Placement.model_validate_json(placement),
            _TRUTHS[hidden] is True,
        )
        yield case, entry
