"""The editor's part in lesions: which key images readers mark, and the curator's proposal on each."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import ValidationError

from adjudication.benchmarks.workup.records import WorkupCase, clean_proposal
from adjudication.gold.placement import Placement
from adjudication.gold.questions import picture_of
from cases.evidence import Evidence, Picture
from cases.picture_sizes import shown_size
from cases.record_base import Record
from scoring.errors import InputError
from scoring.protocol import ProtocolSettings

_GONE = "That image is no longer in the draft. Look at its evidence again."
_CHANGED = "Someone else has just changed the proposal on that image. Look at it, and try again."


class AskedImage(NamedTuple):
    subject: str
    name: str
    unit: Evidence
    picture: Picture
    size: tuple[int, int]
    is_picked: bool
    proposal: list[dict[str, float]]

    @property
    def proposal_json(self) -> str:
        return json.dumps(self.proposal)


class _Drawing(Record):
    image: str
    boxes: list[Any]
    # The proposal that the curator started from.
    seen: list[Any]


def asked_images(case: WorkupCase, settings: ProtocolSettings) -> Iterator[AskedImage]:
    picks = case.lesion_proposals
    asked = picks or (settings.ask_lesion and case.default_lesion_images()) or ()
    for subject, name in case.picture_names.items():
        if subject in asked:
            unit, picture = _found(case, subject)
            proposal = list(picks.get(subject, ()))
            yield AskedImage(subject, name, unit, picture, _size(picture), subject in picks, proposal)


def with_pick(case: WorkupCase, image: str) -> WorkupCase:
    _found(case, image)
    return case.with_lesion_images({image: (), **case.lesion_proposals})


def without_pick(case: WorkupCase, image: str, *, with_its_proposal: bool) -> WorkupCase:
    picks = case.lesion_proposals
    if picks.pop(image, ()) and not with_its_proposal:
        raise InputError(_CHANGED)
    return case.with_lesion_images(picks)


def with_proposal(case: WorkupCase, sent: str) -> WorkupCase:
    """Drawing on the protocol's default picks it."""
    try:
        drawing = _Drawing.model_validate_json(sent)
    except ValidationError:
        raise InputError("The proposal could not be read. Reload the page.") from None
    width, height = _size(_found(case, drawing.image)[1])
    boxes = clean_proposal(drawing.boxes)
    Placement(width=width, height=height).check(boxes)
    if list(case.lesion_proposals.get(drawing.image, ())) not in (clean_proposal(drawing.seen), boxes):
        raise InputError(_CHANGED)
    return case.with_lesion_images({**case.lesion_proposals, drawing.image: boxes})


def _found(case: WorkupCase, image: str) -> tuple[Evidence, Picture]:
    if not (found := picture_of(case, image)):
        raise InputError(_GONE)
    return found


def _size(picture: Picture) -> tuple[int, int]:
    """A lost file must not keep the editor from opening."""
    return shown_size(picture.sha256) or (1, 1)
