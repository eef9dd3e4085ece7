"""A case with stacks of known geometry, and reads that mark it."""

from adjudication.benchmarks.workup.records import LesionImage
from adjudication.gold.questions import picture_subject
from adjudication.review import queue, submitting
from adjudication.review.blinding.first_looks import impression_due
from cases.revisions import revise
from projects.models import Role
from tests import factories
from tests.stacks import ramp, stack_unit


def give_stack(team, **manifest):
    """Figure 1 becomes an axial stack of 5 frames of 64 by 48. Figure 2 is an axial picture, 8 by 8."""
    case = team.case()
    _, second, third = case.revision.record.evidence
    unit = stack_unit(team.project, ramp(), **manifest).model_copy(update={"acquisition": "FLAIR"})
    units = (unit, second.model_copy(update={"view": "Axial"}), third)
    record = case.revision.record.model_copy(update={"evidence": units})
    revise(case, record, based_on=case.revision.number, by=team.curator, reason="A stack.")
    return units


def box(x, y, width, height, **slices):
    return {"x": x, "y": y, "width": width, "height": height} | slices


def ask_for_boxes(team, unit, picture=0, key="c1", proposal=()):
    case = team.case(key)
    asked = LesionImage(image=picture_subject(unit, unit.images[picture]), proposal=proposal)
    record = case.revision.record.model_copy(update={"lesion_images": (asked,)})
    revise(case, record, based_on=case.revision.number, by=team.curator, reason="Its lesion.")


def mark_on(unit, x, y, width=0, height=0, **changes):
    image, frame = (unit.stack.sha256, 2) if unit.stack else (unit.pictures[0].sha256, 0)
    box = {"x": x, "y": y, "width": width, "height": height}
    return {"evidence": unit.id, "image": image, "frame": frame, **box} | changes


def marked_body(read, marks, answers=None, on="laterality"):
    replies = {id_: reply.model_dump() for id_, reply in factories.replies(read, answers).items()}
    replies[read.questions.get(kind=on).pk]["marks"] = marks
    return {"key": read.pk.hex, "replies": replies}


def start(member, role=Role.READER):
    read = queue.next_read(member, role)
    if impression_due(read):
        submitting.give_impression(read, "")
    return read


def submit_marked(read, marks, answers=None, on="laterality"):
    return submitting.submit(read, submitting.Submission(**marked_body(read, marks, answers, on)))
