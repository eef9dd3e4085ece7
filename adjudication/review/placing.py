"""Finding out from its files how large a key image is and where it lies, for an answer about it."""

from adjudication.gold.placement import Placement, on_frame, on_reformat
from adjudication.gold.questions import QuestionKind, picture_of
from cases.evidence import Evidence, Picture
from cases.imaging.frame_values import rendered_size
from cases.imaging.manifest import Manifest
from cases.picture_sizes import shown_size
from cases.records import BaseCase
from projects.models import Project
from scoring.errors import InputError
from scoring.values import Value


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
