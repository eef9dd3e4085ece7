"""What a release takes from a project. Its cases' rows wait on disk, and are copied after the snapshot."""

from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from adjudication.episodes.models import ReleasedCase
from adjudication.judges.panel import current_grades
from adjudication.judges.stored_verdicts import StoredVerdicts
from adjudication.releases.case_copies import Copier, Noted, StoredCase
from adjudication.releases.contents.derived_files import Derivation
from adjudication.releases.contents.gathering import MANY_CASES, each_result
from adjudication.releases.contents.manifest import encoded_files
from adjudication.releases.contents.member_names import MemberNames
from adjudication.releases.contents.pictures import played_path
from adjudication.releases.contents.public_fields import allowed_run, public_fields
from adjudication.releases.contents.release_data import ReleaseData, shared_lines
from adjudication.releases.contents.scratch import ScratchFiles, Spool, packed
from adjudication.releases.contents.withholding import withhold_protocols
from adjudication.releases.placements import cases_in_window, held_out_keys, left_out_of, releasable_cases
from adjudication.releases.readiness import Objections, Requirements, refuse_findings
from adjudication.releases.stated_judges import stated_judges
from adjudication.releases.statements import CREDITS, statement_of
from adjudication.results.project_scores import run_infos
from adjudication.results.scores import RunInfo
from adjudication.review.loading import fetch_rows
from adjudication.review.models import Answer, Ruling
from adjudication.review.qualifications import qualifications_by_pseudonym
from adjudication.trajectories.models import Run, Verdict
from adjudication.trajectories.runs import published_trajectories, withdrawn_runs
from cases.anonymising import Anonymiser
from cases.removed_images import RemovedImages
from cases.revisions import active_cases, benchmark_of
from cases.shown_pictures import plain_copies
from cases.terms.thesaurus import terms_in_use, thesaurus_of
from cases.uploaders import case_uploaders
from projects.authentication.resets import periods_on_a_leads_link
from projects.cores import disconnect_to_fork
from projects.models import Project, pseudonym_of
from projects.progress import Progress, in_batches
from scoring.dates import PublicationWindow
from scoring.errors import InputError
from scoring.gold import Provenance
from scoring.terms.synonyms import NO_THESAURUS

_CASES_AT_A_TIME = 50
_DERIVING = "Deriving gold"


@dataclass(kw_only=True)
class Snapshot:
    copier: Copier
    cases: Spool[StoredCase]
    # Each case's primary key and its revision's, by its id.
    keys: dict[str, tuple[int, int]]
    lines: ScratchFiles
    held_out_lines: ScratchFiles
    # What the manifest says beyond the record.
    stated: dict[str, Any]
    withdrawn_runs: set[int]
    media_types: dict[str, str]
    noted: Noted

    def may_fork(self) -> bool:
        return len(self.cases) >= MANY_CASES and disconnect_to_fork()

    def copy_cases(self, progress: Progress) -> None:
        """It makes no query, and uses other cores if the transaction has ended."""
        noted, copier, places = self.noted, self.copier, range(len(self.cases))
        progress(_DERIVING, 0, len(places))
        copies = each_result(lambda place: copier.copy(self.cases[place]), places, may_fork=self.may_fork())
        with closing(copies):
            for done, copy in enumerate(copies, 1):
                noted.update(copy.noted)
                if copy.refusal and not noted.objections:
                    raise copy.refusal
                (self.lines if copy.share else self.held_out_lines).add(copy.lines)
                if copy.share:
                    copier.derivation.add(copy.share)
                progress(_DERIVING, done, len(places))
        noted.objections.refuse_if_any()
        if len(self.keys) == len(copier.held_out):
            raise InputError("The project has no case to release. Import cases, or hold fewer out.")
        copier.anonymiser.places |= noted.places
        copier.anonymiser.redacted_cases |= noted.redacted_cases
        noted.pictures.images |= _played_files(noted.pictures.played, self.media_types)

    def playable(self, version: str) -> list[ReleasedCase]:
        return [
            ReleasedCase(version=version, case_id=self.keys[key][0], revision_id=self.keys[key][1], gold=gold)
            for key, gold in self.noted.gold.items()
        ]

    def uploaders_who_read(self) -> dict[str, dict[str, int]]:
        """By pseudonym."""
        cases, runs = (Counter(who for who, _ in own) for own in (self.noted.own_cases, self.noted.own_runs))
        return {who: {"cases": cases[who], "runs": runs[who]} for who in sorted(cases | runs)}


def take_snapshot(
    project: Project,
    version: str,
    window: PublicationWindow,
    canary: str,
    requirements: Requirements,
    files: tuple[ScratchFiles, ScratchFiles],
    progress: Progress,
) -> Snapshot:
    """Call this inside ``snapshot``. Only a public release has a canary in its record."""
    if canary:
        public_fields(benchmark_of(project))
    in_window = cases_in_window(project, window)
    in_window.refuse_if_empty()
    if requirements.public:
        refuse_findings(project, in_window.keys)
    names = requirements.names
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
    judges = {"rules", *["llm"] * bool(llm.version), *llm.named, *imported.distinct()}
    derivation = Derivation(release_data, judges, files[0])
    files[0].add(encoded_files(shared_lines(release_data)))
    if held_out:
        files[1].add(encoded_files(shared_lines(release_data_of(held_out))))
    stated = _stated(project, names, anonymiser) | in_window.stated
    stated["members_on_a_leads_link"] = _on_a_leads_link(project, rows.keys() - held_out)
    texts = {
        "the runs' names": [run.model_dump() for run in release_data.runs],
        "a judge's name": [each["judge"] for each in stated.get("judges", ())],
        "the validity rules": [r.model_dump() for each in protocols.values() for r in each.measurement_rules],
        "the lead's questions": [q.model_dump() for each in protocols.values() for q in each.questions],
        "the project's name, the version or a left-out case's id": [
            *(project.name, project.slug, version),
            *stated["left_out"],
        ],
    }
    naming = [place for place, values in texts.items() if requirements.forbids_a_name_in(values)]
    of_cases, of_runs = _uploaders(project)
    return Snapshot(
        copier=Copier(
            release_data=release_data,
            derivation=derivation,
            requirements=requirements,
            anonymiser=anonymiser,
            held_out=held_out,
            llm=llm,
            thesaurus=thesaurus_of(project),
            copies=plain_copies(project) | RemovedImages(project).copies(),
            case_uploaders=of_cases,
            run_uploaders=of_runs,
            is_refused=bool(naming),
        ),
        cases=_stored_cases(project, [pk for pk, _ in rows.values()], anonymiser, files[0], progress),
        keys=rows,
        lines=files[0],
        held_out_lines=files[1],
        stated=stated,
        withdrawn_runs=set(withdrawn_runs(project).values_list("number", flat=True)),
        media_types=dict(project.images.values_list("sha256", "media_type")),
        noted=Noted(Objections(naming_members=naming)),
    )


def _stored_cases(
    project: Project, case_ids: list[int], anonymiser: Anonymiser, files: ScratchFiles, progress: Progress
) -> Spool[StoredCase]:
    cases = Spool[StoredCase](files)
    for some in in_batches(case_ids, _CASES_AT_A_TIME, "Loading cases", progress):
        verdicts = StoredVerdicts(project, some)
        for pk, rows in fetch_rows(project, some).items():
            # The copier has the one thesaurus, which is too large to store with each case.
            bare = replace(rows, thesaurus=NO_THESAURUS)
            cases.append(packed(StoredCase(bare, anonymiser.revisions_of(rows.key), verdicts.take(pk))))
    return cases


def _played_files(hashes: set[str], media_types: dict[str, str]) -> dict[str, str]:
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
    if terms := terms_in_use(project):
        for each in terms["terminologies"]:
            each["name"] = said(each["name"], "the terminologies' names")
    return {
        **({"terms": terms} if terms else {}),
        "left_out": {
            key: said(reason, "reasons", is_strict=True) for key, reason in left_out_of(project).items()
        },
        "qualifications": qualifications,
        "statement": statement,
        **stated_judges(project, said),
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


def _uploaders(project: Project) -> tuple[dict[str, set[str]], dict[int, str]]:
    """Their pseudonyms, by the case's id and by the run's number."""
    members = project.members.select_related("same_as")
    people = {each.pk: pseudonym_of((each.same_as or each).number) for each in members}
    runs = project.runs.exclude(state=Run.State.STAGED).exclude(imported_by=None).filter(play__isnull=True)
    return (
        {key: {people[who] for who in uploaders} for key, uploaders in case_uploaders(project).items()},
        {number: people[who] for number, who in runs.values_list("number", "imported_by")},
    )
