"""Making a release's copy of one case from its rows. It makes no query, so any process can do it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from adjudication.episodes.models import ReleasedCase
from adjudication.gold.case_data import CaseData, TrajectoryData
from adjudication.gold.labels import CaseGold, current_gold
from adjudication.judges.stored_verdicts import known_remarks
from adjudication.judges.verdicts import OWN_JUDGES, LlmGrades, with_verdicts
from adjudication.releases.anonymising import redacted, sifted
from adjudication.releases.contents.derived_files import Derivation, Share
from adjudication.releases.contents.gathering import Gathered
from adjudication.releases.contents.manifest import encoded_files
from adjudication.releases.contents.pictures import Pictures
from adjudication.releases.contents.public_fields import allowed_case_data
from adjudication.releases.contents.release_data import ReleaseData, case_lines
from adjudication.releases.contents.remarks import with_remarks
from adjudication.releases.contents.withholding import WITHHELD, withhold
from adjudication.releases.readiness import Objections, Requirements
from adjudication.review.case_rows import CaseRows
from cases.anonymising import Anonymiser
from cases.records import BaseCase
from cases.shown_pictures import with_copies
from scoring.errors import InputError
from scoring.terms.synonyms import Thesaurus


class StoredCase(NamedTuple):
    rows: CaseRows
    # For the anonymiser.
    revisions: list[BaseCase]
    # The rule judge's, as they are stored.
    remarks: str


@dataclass
class Noted(Gathered):
    """What freezing needs of its cases besides their files."""

    objections: Objections = field(default_factory=Objections)
    # What is played against, by the case's id.
    gold: dict[str, dict[str, object]] = field(default_factory=dict)
    # Where the anonymiser found something.
    places: set[str] = field(default_factory=set)
    redacted_cases: set[str] = field(default_factory=set)
    # The rest leaves out the cases that are held out.
    pictures: Pictures = field(default_factory=Pictures)
    people: set[str] = field(default_factory=set)
    # A pseudonym, with a case or run that they uploaded and then read or ruled on.
    own_cases: set[tuple[str, str]] = field(default_factory=set)
    own_runs: set[tuple[str, int]] = field(default_factory=set)


class CaseCopy(NamedTuple):
    noted: Noted
    lines: dict[str, bytes] = {}
    # A case that is held out has none.
    share: Share | None = None
    # It counts only if nothing up to this case has been objected to.
    refusal: InputError | None = None


@dataclass(kw_only=True)
class Copier:
    release_data: ReleaseData
    derivation: Derivation
    requirements: Requirements
    anonymiser: Anonymiser
    held_out: set[str]
    llm: LlmGrades
    thesaurus: Thesaurus
    # The pictures that stand in for others, by hash.
    copies: dict[str, str]
    # Pseudonyms, by the case's id and by the run's number.
    case_uploaders: Mapping[str, set[str]]
    run_uploaders: Mapping[int, str]
    # Once it is, the other cases are only checked.
    is_refused: bool

    def copy(self, stored: StoredCase) -> CaseCopy:
        original, anonymiser = stored.rows.case_data(), self.anonymiser.afresh()
        case_data = withhold(_as_shown(original, self.copies), self.requirements.names)
        case_data, key = replace(case_data, protocols=self.release_data.protocols), case_data.case_id
        if self.release_data.canary:
            case_data = with_remarks(allowed_case_data(case_data), lambda text: WITHHELD)
        of_case = None if key in self.held_out else anonymiser.of_case(key, original.record, stored.revisions)
        case = current_gold(sifted(case_data, of_case) if of_case else case_data)
        noted = Noted(
            self.requirements.objections_to(case, is_passed_on=key not in self.held_out),
            {key: ReleasedCase.gold_of(case.reference, case.data.record)},
            anonymiser.places,
            anonymiser.redacted_cases,
        )
        self.is_refused |= bool(noted.objections)
        if self.is_refused:
            return CaseCopy(noted)
        # The verdicts go into the record, since a later Workup's judges may grade otherwise.
        case = replace(case, data=replace(case.data, thesaurus=self.thesaurus))
        case = with_verdicts(case, OWN_JUDGES, self.llm, known_remarks(stored.remarks))
        try:
            case = redacted(case, of_case) if of_case else case
        except InputError as refusal:
            return CaseCopy(noted, refusal=refusal)
        lines = encoded_files(case_lines(case.data, self.release_data))
        if not of_case:
            return CaseCopy(noted, lines)
        noted.pictures = Pictures.of(case)
        self._note_people(case, noted)
        return CaseCopy(noted, lines, self.derivation.share_of(case))

    def _note_people(self, case: CaseGold, noted: Noted) -> None:
        """Whoever uploaded something had the file, with its answers and models."""
        key, entries = case.data.case_id, (*case.data.answers, *case.data.rulings)
        noted.people = {entry.person for entry in entries}
        noted.own_cases = {(person, key) for person in noted.people & self.case_uploaders.get(key, set())}
        uploaders = {self.run_uploaders.get(each.run) for each in case.data.trajectories}
        for entry in entries:
            if entry.person in uploaders and (label := case.labels.get((entry.kind, entry.subject))):
                runs = (each.trajectory.run for each in label.subjects if each.trajectory)
                noted.own_runs |= {
                    (entry.person, run) for run in runs if self.run_uploaders.get(run) == entry.person
                }


def _as_shown(case_data: CaseData, copies: dict[str, str]) -> CaseData:
    """With the copies of pictures that were blacked out, or that an earlier version stored too deep."""
    if not copies:
        return case_data

    def shown(trajectory: TrajectoryData[Any]) -> TrajectoryData[Any]:
        pictures = {
            (copies.get(each.sha256, each.sha256), each.pixels) for each in trajectory.seen.all_pictures()
        }
        # Two pictures that questions tell apart may now have one copy.
        if trajectory.seen.benchmark.release.asks_by_pixels and len(dict(pictures)) < len(pictures):
            return trajectory
        return replace(
            trajectory,
            record=with_copies(trajectory.record, copies),
            seen=with_copies(trajectory.seen, copies),
        )

    trajectories = tuple(map(shown, case_data.trajectories))
    return replace(case_data, record=with_copies(case_data.record, copies), trajectories=trajectories)
