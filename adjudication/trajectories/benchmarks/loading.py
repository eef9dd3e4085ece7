"""Reading a stored trajectory, whatever its kind."""

from collections.abc import Mapping
from typing import Any

from adjudication.benchmarks.explained.records import ExplainedTrajectory
from adjudication.benchmarks.staged.records import StagedTrajectory
from adjudication.benchmarks.tools.records import ToolTrajectory
from adjudication.benchmarks.workup.records import WorkupTrajectory
from adjudication.trajectories.records import EpisodeTrajectory

AnyTrajectory = EpisodeTrajectory | StagedTrajectory | ExplainedTrajectory | ToolTrajectory
TRAJECTORY_RECORDS: dict[str, type[AnyTrajectory]] = {
    "workup": WorkupTrajectory,
    "staged": StagedTrajectory,
    "explained": ExplainedTrajectory,
    "tools": ToolTrajectory,
}


def load_trajectory(data: Mapping[str, Any]) -> AnyTrajectory:
    """Data of an unknown kind, or that is no object at all, fails as a workup."""
    kind = data.get("kind") if isinstance(data, Mapping) else None
    return TRAJECTORY_RECORDS.get(str(kind), WorkupTrajectory).model_validate(data)
