"""Where the lesion is, on one key image. The subject names its pixels, so no other edit reopens it."""

import re
from typing import cast

from adjudication.benchmarks.workup.records import WorkupCase
from adjudication.gold.case_data import AnswerData, placement_of
from adjudication.gold.questions import Facts, QuestionKind, Subject, picture_of
from scoring.boxes import NOT_VISIBLE, Boxes
from scoring.gold import Gold
from scoring.text import normalise
from scoring.values import Value

_SIDE = ("laterality", "")
_OTHER_SIDE = {"left": "right", "right": "left"}


def _each_key_image(facts: Facts[WorkupCase]) -> list[Subject]:
    """Any may be answered, as in a sheet, though readers are asked about only some."""
    case = facts.proposal
    asked = {each.image for each in case.lesion_images} or _default_image(facts)
    return [
        Subject(image, name, name, depth="final" if image in asked else None, pane=image.partition(":")[0])
        for image, name in case.picture_names.items()
    ]


def _default_image(facts: Facts[WorkupCase]) -> set[str]:
    """Where the curator has called nothing essential, it waits for the readers to settle that."""
    if facts.data.protocol.ask_lesion:
        # All of them, or the question would move from image to image as each is ruled on.
        for case in (facts.proposal, facts.reference) if _needs_are_settled(facts) else (facts.proposal,):
            if (images := case.default_lesion_images()) is not None:
                return images
    return set()


def _needs_are_settled(facts: Facts[WorkupCase]) -> bool:
    return all(("evidence_need", unit.id) in facts.settled for unit in facts.proposal.requestable)


def awaits_boxes(facts: Facts[WorkupCase]) -> bool:
    """Whether readers have yet to settle an image of the case, or to settle which image that will be."""
    case, protocol = facts.proposal, facts.data.protocol
    if any(kind == LESION.name for kind, _ in facts.disputed):
        return True
    if asked := [each.id for each in _each_key_image(facts) if each.depth]:
        return any((LESION.name, image) not in facts.settled for image in asked)
    may_get_one = protocol.ask_lesion and case.default_lesion_images() is None
    asks_needs = case.benchmark.question("evidence_need").is_asked_under(protocol)
    return may_get_one and asks_needs and not _needs_are_settled(facts)


def _box_on_the_other_side(facts: Facts[WorkupCase], subject: str, gold: Gold) -> str:
    clash = _clash_with_the_side(facts, subject, gold, facts.settled.get(_SIDE), "settled")
    return clash and f"The readers agree on {clash}"


def _clash_with_the_side(
    facts: Facts[WorkupCase], subject: str, gold: Gold, side: Value | None, how: str
) -> str:
    shown = picture_of(facts.proposal, subject)
    placement = placement_of(cast(list[AnswerData], [*gold.answers, *filter(None, [gold.ruling])]))
    if side not in _OTHER_SIDE or not isinstance(gold.value, list) or not (shown and placement):
        return ""
    other = _OTHER_SIDE[side]
    is_across = [placement.side_of(box, shown[0]) == other for box in gold.value]
    # The side is that of the dominant site, so the case may well have a second one opposite.
    if not any(is_across) or (not all(is_across) and _has_a_site_on(other, facts.reference)):
        return ""
    clash = f"a box on the patient's {other}, but the side was {how} as {side}."
    assumed = " The image does not say which way round it is, so its left is taken for the patient's right."
    return clash if placement.oriented else clash + assumed


def _has_a_site_on(side: str, case: WorkupCase) -> bool:
    words = rf"\b({side}|both|bilateral(ly)?|contralateral)\b"
    return any(re.search(words, normalise(site)) for site in case.other_sites)


def _for_curator(facts: Facts[WorkupCase], subject: Subject, gold: Gold) -> str:
    if gold.value == NOT_VISIBLE:
        return (
            f"The lesion is not visible on {subject.name}, so this key image misses it. "
            "Choose another image, or close this flag if it is meant to be normal."
        )
    # A ruling does not record the side that its author saw, so gold cannot tell when to reopen it.
    side, how = facts.settled.get(_SIDE), "settled"
    if side is None and facts.data.protocol.accept_reference:
        side, how = facts.proposal.site.side, "accepted"
    clash = _clash_with_the_side(facts, subject.id, gold, side, how)
    return clash and (
        f"Gold on {subject.name} has {clash} "
        "Ask an adjudicator to rule on the boxes or the side, or close this flag if both are right."
    )


LESION = QuestionKind(
    name="lesion",
    phase="case",
    title="Lesion",
    prompt="Draw a box round each lesion on this image.",
    value_type=Boxes(),
    widget="boxes",
    rests_on=lambda facts: None,
    subjects=_each_key_image,
    objection=_box_on_the_other_side,
    for_curator=_for_curator,
    about="picture",
)
