"""The live scores of a project."""

from typing import Any

from adjudication.releases.scores import RunInfo, score_runs
from adjudication.review.dossiers import project_gold
from adjudication.trajectories.runs import published_runs
from projects.models import Project


def run_infos(project: Project) -> list[RunInfo]:
    retired = set(project.cases.filter(is_retired=True).values_list("key", flat=True))
    return [
        RunInfo(
            number=run.number,
            name=run.name,
            settings=run.settings,
            failures={case: error for case, error in run.failures.items() if case not in retired},
        )
        for run in published_runs(project)
    ]


def project_scores(project: Project, judge: str) -> dict[str, Any]:
    runs = run_infos(project)
    return {"synthetic": project.is_synthetic, **score_runs(project_gold(project), runs, judge)}
