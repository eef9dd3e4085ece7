"""One run as `benchmark_full.json`, whether it was imported or played here."""

from typing import Any

from adjudication.benchmarks.workup.formats.ddx_trace_run_export import Result, write_run
from adjudication.episodes.models import Episode, Play
from adjudication.episodes.plays import counts
from adjudication.episodes.runner.reports import in_force
from adjudication.judges.llm_grades import current_judge
from adjudication.releases.anonymising import played
from adjudication.releases.contents.record_files import as_json
from adjudication.releases.publishing.placements import held_out_keys
from adjudication.review.models import ExposureType
from adjudication.review.visibility import reveal
from adjudication.trajectories.models import Run, Trajectory
from cases.anonymising import Anonymiser
from cases.formats.fields import merged
from cases.revisions import require_benchmark
from projects import audit
from projects.models import Member
from projects.transactions import snapshot
from scoring.errors import InputError
from scoring.judging.reference import VERSION as RULES_VERSION

State = Episode.State


def export_run(run: Run, *, by: Member | None = None) -> tuple[bytes, int, list[str]]:
    """The file, how many trajectories it holds, and warnings."""
    require_benchmark(run.project, "Exporting a run as DDx-TRACE's file", "workup")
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
    document = write_run(run.settings, results, failures, extra, run.own_failures)
    return as_json(document), len(results), warnings


def _result(trajectory: Trajectory, anonymiser: Anonymiser) -> Result:
    """Its prompts quote the case as it then was."""
    case, seen = trajectory.case, trajectory.revision
    of_case = anonymiser.of_case(case.key, case.revision.record)
    record, extra = played(trajectory.record, of_case), of_case.carried(trajectory.extra)
    return Result(case.key, seen.number, of_case.as_seen(seen.record), record, extra)


def _as_of_now(run: Run) -> dict[str, Any]:
    llm = current_judge(run.project)
    versions = {"rules": RULES_VERSION, "llm": llm.version if llm else None}
    facts: dict[str, Any] = {"run_config": {"workup_judge_versions": versions}}
    if play := Play.objects.filter(run=run).first():
        if play.player == Play.Player.MODEL:
            facts["run_config"] |= in_force(run)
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
