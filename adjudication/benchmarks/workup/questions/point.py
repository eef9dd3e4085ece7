"""Whether a player's point is on the lesion. Readers are asked only where no gold box can tell."""

from collections.abc import Collection, Iterator

from adjudication.benchmarks.workup.questions.lesion import LESION, awaits_boxes
from adjudication.benchmarks.workup.records import WorkupCase, WorkupTrajectory
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.questions import Facts, QuestionKind, Subject, picture_subject
from adjudication.trajectories.records import LesionPoint
from scoring.boxes import DIFFUSE
from scoring.values import Choice, Value


def image_of(trajectory: TrajectoryData[WorkupTrajectory, WorkupCase]) -> str:
    """The subject of the lesion question on its point's picture. Empty without one, or after its purge."""
    point = trajectory.record.point
    for unit in trajectory.seen.evidence if point else ():
        for picture in unit.images:
            if point and (unit.id, picture.sha256) == (point.evidence, point.sha256):
                return picture_subject(unit, picture)
    return ""


def point_subject(image: str, point: LesionPoint) -> str:
    return f"{image}:{point.x:g},{point.y:g}"


def is_diffuse(lesions: Collection[Value]) -> bool:
    """By the settled lesions of a case's images: some are diffuse, and none has a box."""
    return DIFFUSE in lesions and all(isinstance(each, str) for each in lesions)


def _points(facts: Facts[WorkupCase]) -> Iterator[Subject]:
    if not (pointing := [each for each in facts.data.trajectories if each.record.point]):
        return
    gold = {subject: value for (kind, subject), value in facts.settled.items() if kind == LESION.name}
    # A point on one image would also sway a reader who has yet to box another of the case.
    waits = awaits_boxes(facts)
    for trajectory in pointing:
        if image := image_of(trajectory):
            point = trajectory.record.point
            is_due = not (waits or image in gold or is_diffuse(list(gold.values())))
            yield Subject(
                point_subject(image, point),
                f"{trajectory.seen.picture_names[image]} at {point.x:g},{point.y:g}",
                depth="final" if is_due else None,
                trajectory=trajectory,
                point=point,
            )


POINT_HIT = QuestionKind(
    name="point_hit",
    phase="trajectory",
    title="Point",
    long_title="Point on the lesion",
    prompt="Is the centre of the ring on the lesion?",
    value_type=Choice(
        {"yes": "Yes", "no": "No", DIFFUSE: "The disease is diffuse"}, {"true": "yes", "false": "no"}
    ),
    # The subject names the pixels and the place.
    rests_on=lambda facts: None,
    subjects=_points,
    enters_scores=True,
    about="trajectory",
    pooled=True,
    waits_for_case=True,
)
