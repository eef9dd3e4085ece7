"""Going through a project for what a release takes from it, a few cases at a time."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from adjudication.episodes.models import ReleasedCase
from adjudication.gold.case_data import CaseData, TrajectoryData
from adjudication.gold.labels import CaseGold, derive
from adjudication.judges.models import current_grades
from adjudication.judges.verdicts import OWN_JUDGES, with_verdicts
from adjudication.releases.anonymising import redacted, sifted
from adjudication.releases.contents.derived_files import (
    Derivation,
    image_files,
    played_path,
    played_pictures,
    series_folders,
)
from adjudication.releases.contents.member_names import MemberNames
from adjudication.releases.contents.public_fields import allowed_case_data, allowed_run, public_fields
from adjudication.releases.contents.release_data import ReleaseData, case_lines, shared_lines
from adjudication.releases.contents.scratch import ScratchFiles
from adjudication.releases.contents.withholding import withhold, withhold_protocols
from adjudication.releases.placements import cases_in_window, held_out_keys, left_out_of, releasable_cases
from adjudication.releases.readiness import Objections, refuse_findings
from adjudication.releases.statements import CREDITS, statement_of
from adjudication.results.project_scores import run_infos
from adjudication.results.scores import RunInfo
from adjudication.review.loading import each_case_data
from adjudication.review.models import Answer, Ruling
from adjudication.review.qualifications import qualifications_by_pseudonym
from adjudication.trajectories.models import Run, Verdict
from adjudication.trajectories.runs import published_trajectories, withdrawn_runs
from cases.anonymising import Anonymiser
from cases.records import StackRef
from cases.removed_images import RemovedImages
from cases.revisions import active_cases, benchmark_of
from cases.shown_pictures import plain_copies, with_copies
from cases.uploaders import case_uploaders
from projects.authentication.resets import periods_on_a_leads_link
from projects.models import Project, pseudonym_of
from projects.progress import Progress
from scoring.dates import PublicationWindow
from scoring.errors import InputError
from scoring.gold import Provenance


@dataclass
class Snapshot:
    """What a release takes from the project. The lines of its files wait on disk."""

    release_data: ReleaseData
    derivation: Derivation
    lines: ScratchFiles
    held_out: set[str]
    held_out_lines: ScratchFiles
    # What the manifest says beyond the record.
    stated: dict[str, Any]
    withdrawn_runs: set[int]
    anonymiser: Anonymiser
    uploaders: "_Uploaders"
    people: set[str] = field(default_factory=set)
    images: dict[str, str] = field(default_factory=dict)
    played_pictures: set[str] = field(default_factory=set)
    series: dict[str, StackRef] = field(default_factory=dict)
    playable: list[ReleasedCase] = field(default_factory=list)

    def add(self, case: CaseGold) -> None:
        case_data = case.data
        if case_data.case_id in self.held_out:
            self.held_out_lines.add_lines(case_lines(case_data, self.release_data))
            return
        self.lines.add_lines(case_lines(case_data, self.release_data))
        self.derivation.add(case)
        self.people.update(entry.person for entry in (*case_data.answers, *case_data.rulings))
        self.uploaders.add(case)
        self.images |= image_files([case])
        self.played_pictures |= played_pictures([case])
        self.series |= series_folders([case])


def _released_case(version: str, case: CaseGold, case_id: int, revision_id: int) -> ReleasedCase:
    gold = ReleasedCase.gold_of(case.reference)
    return ReleasedCase(version=version, case_id=case_id, revision_id=revision_id, gold=gold)


def take_snapshot(
    project: Project,
    version: str,
    window: PublicationWindow,
    canary: str,
    objections: Objections,
    files: tuple[ScratchFiles, ScratchFiles],
    progress: Progress,
) -> Snapshot:
    """Call this inside ``snapshot``. Only a public release has a canary in its record."""
    if canary:
        public_fields(benchmark_of(project))
    in_window = cases_in_window(project, window)
    in_window.refuse_if_empty()
    if objections.public:
        refuse_findings(project, in_window.keys)
    names = objections.names
    rows = {
        key: (pk, revision)
        for key, pk, revision in releasable_cases(project).values_list("key", "pk", "current")
        if key in in_window.keys
    }
    held_out, benchmark = held_out_keys(project) & rows.keys(), benchmark_of(project)
    anonymiser = Anonymiser(project)
    protocols = withhold_protocols(
        {each.version: each.settings for each in project.protocols.all()},
        lambda text: anonymiser.prose(names.removed_from(text), "the readers' instructions"),
    )

    def without_errors_quotes(run: RunInfo) -> RunInfo:
        failures = {key: anonymiser.prose(error, "errors") for key, error in run.failures.items()}
        return run.model_copy(update={"failures": failures})

    def release_data_of(kept: set[str]) -> ReleaseData:
        runs = _runs_within(project, kept)
        return ReleaseData(
            [],
            list(map(allowed_run if canary else without_errors_quotes, runs)),
            protocols,
            benchmark,
            canary,
        )

    release_data, llm = release_data_of(rows.keys() - held_out), current_grades(project)
    imported = Verdict.objects.filter(trajectory__in=published_trajectories(project)).values_list(
        "judge", flat=True
    )
    judges = {"rules", *["llm"] * bool(llm.version), *imported.distinct()}
    taken = Snapshot(
        release_data,
        Derivation(release_data, judges, files[0]),
        files[0],
        held_out,
        files[1],
        _stated(project, names, anonymiser)
        | in_window.stated
        | {"members_on_a_leads_link": _on_a_leads_link(project, rows.keys() - held_out)},
        set(withdrawn_runs(project).values_list("number", flat=True)),
        anonymiser,
        _Uploaders(project),
    )
    taken.lines.add_lines(shared_lines(release_data))
    if held_out:
        taken.held_out_lines.add_lines(shared_lines(release_data_of(held_out)))
    objections.check_for_names("the runs' names", [run.model_dump() for run in release_data.runs])
    rules = [rule.model_dump() for each in protocols.values() for rule in each.measurement_rules]
    objections.check_for_names("the validity rules", rules)
    headings = [project.name, project.slug, version, *taken.stated["left_out"]]
    objections.check_for_names("the project's name, the version or a left-out case's id", headings)

    copies = plain_copies(project) | RemovedImages(project).copies()
    for _, stored in each_case_data(project, [pk for pk, _ in rows.values()], "Deriving gold", progress):
        case_data = replace(withhold(_as_shown(stored, copies), names), protocols=protocols)
        case_data, key = allowed_case_data(case_data) if canary else case_data, case_data.case_id
        of_case = None if key in held_out else anonymiser.of_case(key, stored.record)
        case = derive(sifted(case_data, of_case) if of_case else case_data)
        objections.check_case(case, is_passed_on=key not in held_out)
        taken.playable.append(_released_case(version, case, *rows[case_data.case_id]))
        if not objections:
            # The verdicts go into the record, since a later Workup's judges may grade otherwise.
            case = with_verdicts(case, OWN_JUDGES, llm)
            taken.add(redacted(case, of_case) if of_case else case)
    objections.refuse_if_any()
    if len(rows) == len(held_out):
        raise InputError("The project has no case to release. Import cases, or hold fewer out.")
    taken.images |= _played_files(project, taken.played_pictures)
    return taken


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


def _played_files(project: Project, hashes: set[str]) -> dict[str, str]:
    media_types = dict(project.images.values_list("sha256", "media_type")) if hashes else {}
    if lost := sorted(hashes - media_types.keys()):
        raise InputError(
            f"The project lacks a picture that a tool returned: {lost[0]}. Purge it with purge --image."
        )
    return {played_path(each, media_types[each]): each for each in sorted(hashes)}


def _runs_within(project: Project, kept: set[str]) -> list[RunInfo]:
    """All that concerns these cases, and nothing of any other."""
    # With the cases that are left out, which have their places in a sample's draw too.
    trajectories = published_trajectories(project).filter(case__in=active_cases(project))
    played = defaultdict(list)
    for number, key in trajectories.order_by("case").values_list("run__number", "case__key"):
        played[number].append(key)
    return [
        run.within(played[run.number], kept)
        for run in run_infos(project)
        if not (tried := [*played[run.number], *run.failures]) or not kept.isdisjoint(tried)
    ]


def _stated(project: Project, names: MemberNames, anonymiser: Anonymiser) -> dict[str, Any]:
    def said(text: str, place: str, *, is_strict: bool = False) -> str:
        return anonymiser.prose(names.removed_from(text), place, is_strict=is_strict)

    # These are a credit and its address, which were checked when they were saved.
    statement = {
        name: names.removed_from(text) if name in CREDITS else said(text, "the lead's statement")
        for name, text in statement_of(project).items()
    }
    qualifications = qualifications_by_pseudonym(project)
    for known in qualifications.values():
        known["speciality"] = known["speciality"] and said(known["speciality"], "qualifications")
    return {
        "left_out": {
            key: said(reason, "reasons", is_strict=True) for key, reason in left_out_of(project).items()
        },
        "qualifications": qualifications,
        "statement": statement,
        "protocol_history": [
            {
                "version": each.version,
                "date": f"{each.created_at:%Y-%m-%d}",
                "reason": said(each.reason, "reasons"),
            }
            for each in project.protocols.all()
        ],
    }


def _on_a_leads_link(project: Project, keys: set[str]) -> int:
    """How many people answered or ruled on these cases after a lead's link had set their password."""
    people = set()
    for member, start, end in periods_on_a_leads_link(project):
        for model in (Answer, Ruling):
            given = model.objects.filter(member=member, created_at__range=(start, end))
            cases = given.exclude(source=Provenance.IMPORTED).values_list("question__case__key", flat=True)
            if not keys.isdisjoint(cases.distinct()):
                people.add(member.same_as_id or member.pk)
    return len(people)


class _Uploaders:
    """Who read or ruled on what they had uploaded. They had the file, with its answers and models."""

    def __init__(self, project: Project) -> None:
        members = project.members.select_related("same_as")
        people = {each.pk: pseudonym_of((each.same_as or each).number) for each in members}
        self._of_case: dict[str, set[str]] = defaultdict(set)
        for key, uploaders in case_uploaders(project).items():
            self._of_case[key] = {people[who] for who in uploaders}
        self._of_run: dict[int, set[str]] = defaultdict(set)
        runs = (
            project.runs.exclude(state=Run.State.STAGED).exclude(imported_by=None).filter(play__isnull=True)
        )
        for number, who in runs.values_list("number", "imported_by"):
            self._of_run[number].add(people[who])
        self._cases: dict[str, set[str]] = defaultdict(set)
        self._runs: dict[str, set[int]] = defaultdict(set)

    def add(self, case: CaseGold) -> None:
        case_data = case.data
        entries = (*case_data.answers, *case_data.rulings)
        for person in self._of_case[case_data.case_id].intersection(each.person for each in entries):
            self._cases[person].add(case_data.case_id)
        uploaders = {person for each in case_data.trajectories for person in self._of_run[each.run]}
        for entry in entries:
            if entry.person in uploaders and (label := case.labels.get((entry.kind, entry.subject))):
                runs = {each.trajectory.run for each in label.subjects if each.trajectory}
                self._runs[entry.person] |= {run for run in runs if entry.person in self._of_run[run]}

    def who_read(self) -> dict[str, dict[str, int]]:
        """By pseudonym."""
        people = sorted(
            person for person in {*self._cases, *self._runs} if self._cases[person] or self._runs[person]
        )
        return {each: {"cases": len(self._cases[each]), "runs": len(self._runs[each])} for each in people}
