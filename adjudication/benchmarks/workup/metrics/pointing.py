"""S_point: whether a trajectory's point is on the lesion, by the gold boxes or else by its readers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from adjudication.benchmarks.workup.questions.lesion import LESION
from adjudication.benchmarks.workup.questions.point import POINT_HIT, image_of, is_diffuse, point_subject
from adjudication.benchmarks.workup.records import WorkupCase, WorkupTrajectory
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.results.metrics import Term
from adjudication.trajectories.records import LesionPoint
from scoring.boxes import DIFFUSE, NOT_VISIBLE, Box, contains
from scoring.gold import Provenance
from scoring.intervals import SHARE, Estimate, bounded_mean, mean_difference

S_POINT = Term("S_point", "Point", "The share of points that lie on the lesion")
_DIFFUSE = "Diffuse disease, so no point is scored"


class Pointing(NamedTuple):
    score: float | None
    verdict: str
    source: str | None = None
    is_waiting: bool = False
    point: LesionPoint | None = None
    # The gold boxes on the point's picture.
    boxes: tuple[Box, ...] = ()

    def drawing(self) -> dict[str, Any]:
        """For workup/_point.html. It is stored with the scores, so JSON must give it back as it is."""
        if not (point := self.point):
            return {"verdict": self.verdict}
        is_hit = None if self.score is None else bool(self.score)
        return {
            "verdict": self.verdict,
            "sha256": point.sha256,
            "size": list(point.size),
            "boxes": list(self.boxes),
            "points": [{"x": point.x, "y": point.y, "title": self.verdict, "is_hit": is_hit}],
        }


def has_diffuse_disease(case: CaseGold[WorkupCase]) -> bool:
    lesions = (label.gold for label in case.labels.values() if label.kind.name == LESION.name)
    return is_diffuse([gold.value for gold in lesions if gold.state.settled])


def pointing_of(
    case: CaseGold[WorkupCase], trajectory: TrajectoryData[WorkupTrajectory, WorkupCase]
) -> Pointing:
    """For a run that was asked to point."""
    point, image = trajectory.record.point, image_of(trajectory)
    if has_diffuse_disease(case):
        return Pointing(None, _DIFFUSE, point=point if image else None)
    if not point:
        return Pointing(0.0, "It gave no point", Provenance.BY_DEFINITION.value)
    if not image:
        return Pointing(None, "Its image has been purged")
    if lesion := case.grade(LESION, image):
        value, source = lesion[0], lesion[1].value
        if value == DIFFUSE:
            return Pointing(None, _DIFFUSE, point=point)
        if value == NOT_VISIBLE:
            return Pointing(0.0, "The lesion is not visible on this image", source, point=point)
        # Rounded, so that a box's very edge counts.
        x, y = (round(share * whole, 2) for share, whole in zip((point.x, point.y), point.size, strict=True))
        is_hit = any(contains(box, x, y) for box in value)
        verdict = "In a gold box" if is_hit else "Outside the gold boxes"
        return Pointing(float(is_hit), verdict, source, point=point, boxes=tuple(value))
    if not (read := case.grade(POINT_HIT, point_subject(image, point))):
        return Pointing(None, "Waiting for the readers", is_waiting=True, point=point)
    if read[0] == DIFFUSE:
        return Pointing(None, _DIFFUSE, point=point)
    is_hit = read[0] == "yes"
    verdict = f"{'On' if is_hit else 'Not on'} the lesion, by its readers"
    return Pointing(float(is_hit), verdict, read[1].value, point=point)


# The points that are scored first are not typical: those on boxed images, and the cases without a point.
# So an interval holds however the others turn out.


def range_of_points(scored: Estimate, values: Sequence[float | None], ungraded: int) -> dict[str, Any]:
    least, most = (bounded_mean([*values, *[end] * ungraded], SHARE) for end in (0.0, 1.0))
    return vars(_spanning(scored, least, most)) | {"at_least": least.mean, "at_most": most.mean}


def compare_points(
    a: Mapping[str, float | None], b: Mapping[str, float | None]
) -> tuple[Estimate, Estimate, Estimate]:
    """None is a point that awaits its readers. The means are of the cases where both have a score."""

    def figures(keys: Sequence[str], if_a: float, if_b: float) -> list[Estimate]:
        x, y = (
            {key: end if each[key] is None else each[key] for key in keys}
            for each, end in ((a, if_a), (b, if_b))
        )
        return [*(bounded_mean([*each.values()], SHARE) for each in (x, y)), mean_difference(x, y, SHARE)]

    scored = figures([key for key in a if None not in (a[key], b[key])], 0, 0)
    first, second, difference = map(_spanning, scored, figures([*a], 0, 1), figures([*a], 1, 0))
    return first, second, difference


def _spanning(scored: Estimate, *extremes: Estimate) -> Estimate:
    if scored.mean is None:
        return scored
    ends = [end for each in (scored, *extremes) for end in (each.low, each.high) if end is not None]
    return replace(scored, low=min(ends), high=max(ends)) if ends else scored
