"""A referral with its urgency, and the urgency that a model gives it."""

from typing import Literal

from adjudication.trajectories.records import BaseTrajectory
from cases.records import BaseCase

Urgency = Literal["routine", "soon", "now"]
URGENCIES = {"routine": "Routine", "soon": "Soon", "now": "Now"}


class TriageCase(BaseCase):
    kind: Literal["toy"] = "toy"
    urgency: Urgency
    advice: str = ""


class TriageTrajectory(BaseTrajectory):
    kind: Literal["toy"] = "toy"
    urgency: Urgency
    reason: str
