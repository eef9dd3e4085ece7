"""Exports of a project's cases, or of one run, as they stand now. Nothing of an export is stored."""

import io
import shutil
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, cast

from adjudication.episodes.models import Episode, Play
from adjudication.episodes.reports import in_force
from adjudication.episodes.runs import counts
from adjudication.gold.labels import CaseGold, derive
from adjudication.gold.standing import Status, standing
from adjudication.judges.models import current_judge
from adjudication.releases.anonymising import anonymised_trajectory
from adjudication.releases.placements import (
    exportable_cases,
    held_out_keys,
    withheld_counts,
    withheld_sentence,
)
from adjudication.releases.stored import check_target
from adjudication.review.blinding.visibility import record_curators_answers, reveal
from adjudication.review.loading import each_case_data
from adjudication.review.models import ExposureType
from adjudication.trajectories.formats import ExportedTrajectory, RunFormat, RunWriter
from adjudication.trajectories.models import Run, Trajectory
from cases.anonymising import Anonymiser
from cases.blackouts import apply_blackouts
from cases.export_stamps import Stamps
from cases.formats.case_format import Cases
from cases.formats.fields import merged
from cases.formats.found_pictures import image_path
from cases.formats.json_file import as_json
from cases.models import Revision
from cases.records import BaseCase
from cases.revisions import benchmark_of
from cases.shown_pictures import shown_picture
from cases.stack_upgrade import upgrade_stacks
from cases.terms.thesaurus import thesaurus_of
from cases.text_search.withholding import require_clear
from projects import audit
from projects.models import Member, Project
from projects.progress import Progress, counted, silent
from projects.transactions import snapshot
from scoring.errors import InputError
from scoring.judging.reference import VERSION as RULES_VERSION
from scoring.wording import count_of, some_of

State = Episode.State


@dataclass
class Bundle:
    # By their paths. An image is given by its hash.
    documents: dict[str, bytes] = field(default_factory=dict)
    images: dict[str, str] = field(default_factory=dict)
    report: dict[str, Any] = field(default_factory=dict)

    @property
    def paths(self) -> list[str]:
        return [*self.documents, *self.images]

    def open(self, path: str) -> IO[bytes]:
        return io.BytesIO(
            self.documents[path] if path in self.documents else shown_picture(self.images[path])
        )

    def files(self, folder: str) -> Iterator[tuple[str, IO[bytes]]]:
        return ((f"{folder}/{path}", self.open(path)) for path in self.paths)

    def write(self, folder: Path, progress: Progress) -> None:
        """The documents come last, so that a folder which a kill left half full cannot be imported."""
        check_target(folder)
        try:
            for path in counted(self.paths[::-1], "Writing files", progress):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                with self.open(path) as source, (folder / path).open("wb") as target:
                    shutil.copyfileobj(source, target)
        except BaseException:
            shutil.rmtree(folder / "images", ignore_errors=True)
            for path in self.documents if folder.is_dir() else ():
                (folder / path).unlink(missing_ok=True)
            raise


def each_exported(project: Project, progress: Progress) -> Iterator[CaseGold]:
    """Call this inside ``snapshot``."""
    if not (wanted := list(exportable_cases(project).order_by("pk").values_list("pk", flat=True))):
        raise InputError("The project has no case to export. Import cases, or hold or leave fewer out.")
    return (derive(case_data) for _, case_data in each_case_data(project, wanted, "Deriving gold", progress))


def export_cases(project: Project, *, by: Member | None = None, progress: Progress = silent) -> Bundle:
    cases: list[tuple[str, BaseCase]] = []
    sources: Counter[str] = Counter()
    unsettled = 0
    apply_blackouts(project)
    upgrade_stacks(project, progress)
    with snapshot():
        withheld, anonymiser, stamps = withheld_counts(project), Anonymiser(project), Stamps(project)
        for case in each_exported(project, progress):
            key = case.data.case_id
            record = anonymiser.of_case(key, case.data.record).exported(case.reference)
            cases.append((key, stamps.added_to(key, record)))
            sources.update(case.reference_sources.values())
            unsettled += standing(case).status != Status.SETTLED
    documents = cases[0][1].benchmark.case_format.export(cases)
    images = {
        image_path(key, picture): picture.sha256
        for key, record in cases
        for picture in record.all_pictures()
        if picture.sha256
    }
    require_clear(project, images.values(), progress)
    if by:
        reveal(by, [ExposureType.REFERENCE, ExposureType.CASE_ANSWERS])
        record_curators_answers(
            by, Revision.objects.filter(pk__in=exportable_cases(project).values("current"))
        )
    audit.record(project, by, "cases.exported", f"Exported {count_of(len(cases), 'case')}")
    amounts = f"{count_of(len(cases), 'case')} and {count_of(len(images), 'image')}"
    report = {
        "cases": len(cases),
        "images": len(images),
        "files": list(documents),
        "unsettled": unsettled,
        "reference_provenance": dict(sorted(sources.items())),
        "withheld_cases": withheld,
        "warnings": _case_warnings(cases, unsettled) + anonymiser.warnings(),
        "summary": f"Exported {amounts}, as {' and '.join(documents)}.{withheld_sentence(withheld)}",
    }
    # A download has no report.
    if notes := anonymiser.warnings():
        documents["IDENTIFIERS.md"] = "".join(f"- {each}\n" for each in notes).encode()
    return Bundle(documents, images, report)


def _case_warnings(cases: Cases, unsettled: int) -> list[str]:
    warnings = []
    if unsettled:
        amount = count_of(unsettled, "case is", "cases are")
        warnings.append(f"{amount} not settled. Where there is no gold yet, the proposal is written.")
    if stacked := [key for key, record in cases if any(unit.stack for unit in record.evidence)]:
        warnings.append(
            f"Only the key images of {some_of(stacked)} are written. A release can hold the series."
        )
    return warnings


def run_format_of(project: Project) -> RunFormat:
    return benchmark_of(project).require("Exporting a run", lambda each: each.run_writer)


def export_run(run: Run, *, by: Member | None = None) -> tuple[bytes, int, list[str]]:
    """The file, how many trajectories it holds, and warnings."""
    write = cast(RunWriter, run_format_of(run.project).write)
    with snapshot():
        run.refresh_from_db(fields=["extra", "failures", "own_failures"])
        # A trajectory's prompts and judge's remarks would give a held-out case away.
        held_out = held_out_keys(run.project)
        anonymiser = Anonymiser(run.project)
        failures = {
            key: anonymiser.prose(error, "errors")
            for key, error in run.failures.items()
            if key not in held_out
        }
        results = [
            _result(each, anonymiser)
            for each in run.trajectories.select_related("case__current", "revision").order_by("case")
            if each.case.key not in held_out
        ]
        # An imported file's other parts, such as its summary, cover all of its cases.
        kept = {"run_config": run.extra.get("run_config", {})} if held_out else run.extra
        extra = anonymiser.for_runs.fields(merged(kept, _as_of_now(run)))
    if not results:
        raise InputError(
            f"Run {run.number} has no finished case yet that is not held out. Export it when it has one."
        )
    if by:
        # Prompts hold evidence, an imported judge quotes the reference, and a gold order is readers' answers.
        gold_order = [ExposureType.CASE_ANSWERS] if run.settings.setting == "gold-order-reveal" else []
        reveal(by, [ExposureType.RUN_IDENTITY, ExposureType.REFERENCE, *gold_order])
    audit.record(run.project, by, "run.exported", f"Exported run {run.number}")
    if warnings := anonymiser.warnings():
        extra["workup_warnings"] = warnings
    document = write(run.settings, results, failures, extra, run.own_failures)
    return as_json(document), len(results), warnings


def _result(trajectory: Trajectory, anonymiser: Anonymiser) -> ExportedTrajectory:
    """Its prompts quote the case as it then was."""
    case, seen = trajectory.case, trajectory.revision
    of_case = anonymiser.of_case(case.key, case.revision.record)
    record, extra = anonymised_trajectory(trajectory.record, of_case), of_case.carried(trajectory.extra)
    return ExportedTrajectory(case.key, seen.number, of_case.as_seen(seen.record), record, extra)


def _as_of_now(run: Run) -> dict[str, Any]:
    llm = current_judge(run.project)
    versions = {
        "rules": thesaurus_of(run.project).version_of(RULES_VERSION),
        "llm": llm.version if llm else None,
    }
    facts: dict[str, Any] = {"run_config": {"workup_judge_versions": versions}}
    if play := Play.objects.filter(run=run).first():
        if play.player == Play.Player.MODEL:
            facts["run_config"] |= in_force(run)
        found = counts(play)
        facts["run_progress"] = {
            "is_final": not (found[State.WAITING] or found[State.PLAYING]),
            "completed_cases": found[State.FINISHED],
            "failed_cases": found[State.FAILED],
            "dropped_cases": found[State.DROPPED],
            "total_cases": sum(found.values()),
        }
    return facts
