"""What the room needs for marking, and the readers' marks that an adjudicator is shown."""

from dataclasses import asdict
from typing import Any

from django.urls import reverse

from adjudication.gold.marks import MOST_MARKS, Mark, StoredMark
from adjudication.review.answers.placing_marks import marked_question
from adjudication.review.answers.reply_versions import merge_drafts
from adjudication.review.models import Answer, Read
from adjudication.review.one_person import latest_by_person
from adjudication.review.panes import panes_of, unit_titles
from adjudication.review.room.midlines import Midline, assumed_midline, stack_midline
from cases.imaging.manifest import Manifest
from cases.records import BaseCase
from scoring.digests import digest


def marking(read: Read) -> dict[str, Any] | None:
    """It holds nothing of the proposal or of anyone's answer, so a blind reader may have it."""
    case, project = read.case.revision.record, read.member.project
    question = marked_question(read, read.questions.all())
    if not question or not any(unit.images or unit.shown_stack for unit in case.evidence):
        return None
    hashes = [unit.shown_stack.sha256 for unit in case.evidence if unit.shown_stack]
    manifests = {
        stack.sha256: Manifest.model_validate(stack.shown_data)
        for stack in project.stacks.filter(sha256__in=hashes)
    }
    titles, units = unit_titles(case.evidence), {}
    for unit in case.evidence:
        images = {
            # The browser has the picture's width, so its midline is in widths.
            picture.sha256: _image(assumed_midline(unit, 1, 1), 1)
            | {"address": reverse("image", args=[project.slug, picture.sha256])}
            for picture in unit.images
        }
        if unit.shown_stack and (manifest := manifests.get(unit.shown_stack.sha256)):
            images[unit.shown_stack.sha256] = _image(stack_midline(unit, manifest), len(manifest.frames))
        units[unit.id] = {"title": titles[unit.id], "images": images}
    return {
        "question": question.pk,
        "basis": question.basis,
        "draft": merge_drafts(read.draft).get(str(question.pk)),
        "most": MOST_MARKS,
        "units": units,
    }


def _image(midline: Midline | None, frames: int) -> dict[str, Any]:
    return {"midline": midline and asdict(midline), "frames": frames}


def readers_marks(read: Read, case: BaseCase, readers: list[int]) -> list[dict[str, Any]]:
    """``readers`` are those whose answers the dispute shows, in order. Any others come after them."""
    if not read.is_ruling or not marked_question(read, read.questions.all()):
        return []
    found = Answer.objects.filter(
        question__case=read.case,
        question__kind__in=panes_of(read.benchmark).readers_mark,
        question__in_force=True,
    )
    marked = [(by, answer) for (_, by), answer in latest_by_person(read.case, found).items() if answer.marks]
    numbered = [*readers, *in_secret_order(read, {by for by, _ in marked} - set(readers))]
    return [
        mark.model_dump(include=set(Mark.model_fields)) | {"image": place[1], "reader": number}
        for number, member in enumerate(numbered, 1)
        for by, answer in marked
        if by == member
        for mark in map(StoredMark.model_validate, answer.marks)
        if (place := mark.found_in(case))
    ]


def in_secret_order(read: Read, members: set[int]) -> list[int]:
    """Readers are numbered afresh for each sitting, so that no number follows a person."""
    return sorted(members, key=lambda member: digest(read.pk.hex, member))
