"""Where a physician says that the lesion is. Marks go with a judgement, and never decide one."""

from typing import Annotated

from pydantic import Field

from cases.records import BaseCase, Evidence, Record

MOST_MARKS = 50

Pixels = Annotated[float, Field(ge=0, le=1_000_000, allow_inf_nan=False)]
Point = tuple[float, float, float]


class Mark(Record):
    """A box in the image's own pixels, from its top left corner. A point has no width or height."""

    evidence: str = Field(pattern=r"^[^\x00]{1,100}$")
    # The unit's stack, or one of its pictures.
    image: str = Field(pattern=r"^[0-9a-f]{64}$")
    frame: int = Field(default=0, ge=0, le=1_000_000)
    x: Pixels
    y: Pixels
    width: Pixels = 0
    height: Pixels = 0


class InPatient(Record):
    """Millimetres towards the left, the back and the head."""

    centre: Point
    # Clockwise from the image's top left. A point has none.
    corners: tuple[Point, ...] = ()


class StoredMark(Mark):
    """With what only the image could tell, so that a release needs no stack to be verified."""

    pixels: str
    patient: InPatient | None = None
    # How much wider and taller a key image is than the stack's frame.
    stretch: tuple[float, float] = (1, 1)

    def found_in(self, case: BaseCase) -> tuple[Evidence, str] | None:
        """Its unit, and its image's present hash: an answer outlives a file that is only saved again."""
        for unit in (unit for unit in case.evidence if unit.id == self.evidence):
            images = [each for each in (unit.shown_stack, *unit.images) if each]
            same = [each for each in images if each.sha256 == self.image]
            same += [each for each in images if each.pixels == self.pixels]
            if same:
                return unit, same[0].sha256
        return None
