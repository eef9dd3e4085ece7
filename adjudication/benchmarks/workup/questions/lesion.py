"""Where the lesion is, on one key image. The subject names its pixels, so no other edit reopens it."""

from adjudication.benchmarks.workup.records import WorkupCase
from adjudication.gold.questions import Facts, QuestionKind, Subject, picture_subject
from scoring.boxes import Boxes


def _each_key_image(facts: Facts[WorkupCase]) -> list[Subject]:
    """Any may be answered, as in a sheet, though readers are asked about only some."""
    case = facts.proposal
    asked = {each.image for each in case.lesion_images} or _default_image(facts)
    return [
        Subject(
            id_ := picture_subject(unit, picture),
            name := f"{unit.key} #{number}" if number > 1 else unit.key,
            name,
            depth="final" if id_ in asked else None,
            pane=unit.id,
        )
        for unit in case.evidence
        for number, picture in enumerate(unit.images, 1)
    ]


def _default_image(facts: Facts[WorkupCase]) -> set[str]:
    """Where the curator has called nothing essential, it waits for the readers to settle that."""
    if facts.data.protocol.ask_lesion:
        for case in (facts.proposal, facts.reference):
            if essential := [unit for unit in case.requestable if unit.need == "essential" and unit.images]:
                unit = next((unit for unit in essential if unit.is_imaging), None)
                return {picture_subject(unit, unit.images[0])} if unit else set()
    return set()


LESION = QuestionKind(
    name="lesion",
    phase="case",
    title="Lesion",
    prompt="Draw a box round each lesion on this image.",
    value_type=Boxes(),
    widget="boxes",
    rests_on=lambda facts: None,
    subjects=_each_key_image,
    about="picture",
)
