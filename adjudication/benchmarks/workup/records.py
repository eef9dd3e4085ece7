"""A case with hidden evidence, and a model's turns on it."""

from typing import Literal

from adjudication.trajectories.records import EpisodeTrajectory
from cases.records import BaseCase


class WorkupCase(BaseCase):
    kind: Literal["workup"] = "workup"


class WorkupTrajectory(EpisodeTrajectory):
    kind: Literal["workup"] = "workup"
