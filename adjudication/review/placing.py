"""For an answer about a key image: how large it is, where it lies, and what is blacked out on it."""

from django.db.models import QuerySet

from adjudication.gold.placement import Placement, on_frame, on_reformat
from adjudication.gold.questions import QuestionKind, picture_of
from cases.evidence import Evidence, Picture
from cases.hidden_lesions import blackouts_on, hidden_boxes
from cases.imaging.frame_values import rendered_size
from cases.imaging.manifest import Manifest
from cases.models import Revision
from cases.picture_sizes import shown_size
from cases.records import BaseCase
from cases.removed_images import RemovedImages
from projects.models import Project
from projects.versions import StaleError
from scoring.boxes import Box
from scoring.errors import InputError
from scoring.values import Value


class HiddenBoxError(StaleError):
    """The room shows the picture as it now is, at this question."""

    def __init__(self, message: str, question_id: int) -> None:
        super().__init__(message)
        self.question_id = question_id


def placed(
    project: Project, case: BaseCase, kind: QuestionKind, subject: str, value: Value | None
) -> Placement | None:
    """What is stored with a clean value. It raises InputError for a box that is not on its picture."""
    if kind.about != "picture" or value is None:
        return None
    shown = picture_of(case, subject)
    if not (placement := shown and picture_placement(project, *shown)):
        raise InputError("This picture is no longer in the case, or its file cannot be read.")
    placement.check(value)
    return placement


def blacked_out_boxes(
    project: Project,
    case: BaseCase,
    subject: str,
    value: Value | None,
    placement: Placement | None,
    seen: QuerySet[Revision],
) -> list[Box]:
    """Those of a `placed` value. ``seen`` are the revisions on which they may have been drawn."""
    if not (placement and isinstance(value, list) and (shown := picture_of(case, subject))):
        return []
    sha256 = shown[1].sha256
    if not (steps := blackouts_on(project, sha256)):
        return []
    # A late answer about a picture that has been replaced is kept, and makes no gold.
    if (later := RemovedImages(project).successor(sha256)) and not later.keeps_answers:
        return []
    seen_at = min(seen.values_list("created_at", flat=True))
    return hidden_boxes(value, steps, (placement.width, placement.height), seen_at)


def picture_placement(project: Project, unit: Evidence, picture: Picture) -> Placement | None:
    if not (size := shown_size(picture.sha256)):
        return None
    if picture.reformat and size == (picture.reformat.columns, picture.reformat.rows):
        source = project.stacks.filter(sha256=picture.reformat.stack).first()
        return on_reformat(picture.reformat, Manifest.model_validate(source.shown_data) if source else None)
    if picture.key and unit.stack and (stack := project.stacks.filter(sha256=unit.stack.sha256).first()):
        manifest = Manifest.model_validate(stack.shown_data)
        if size == rendered_size(manifest) and picture.key.frame < len(manifest.frames):
            return on_frame(*size, manifest, picture.key.frame)
    return Placement(width=size[0], height=size[1])
