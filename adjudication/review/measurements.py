"""A reader's lengths and regions. They are working notes: no answer holds them, so they never become gold.

They are one more reply in the read's draft, under an id that no question has. So they are versioned, merged,
sent again, purged and backed up as any reply is, and they stay in the draft once the read is submitted.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

MEASURED = 0
MOST_MEASUREMENTS = 100
_Coordinate = Annotated[float, Field(ge=0, le=100_000, allow_inf_nan=False)]


class _Point(BaseModel):
    x: _Coordinate
    y: _Coordinate


class _Slab(BaseModel):
    mode: Literal["max", "min"]
    thickness: float = Field(gt=0, le=10_000)


class Measurement(BaseModel):
    id: int = Field(ge=0, lt=2**53)
    # An ellipse within the box that its ends span, or else the line between them.
    is_region: bool
    evidence: str = Field(pattern=r"^[^\x00]{1,100}$")
    # The unit's stack, or one of its pictures.
    image: str = Field(pattern=r"^[0-9a-f]{64}$")
    plane: Literal["acquired", "axial", "coronal", "sagittal"] = "acquired"
    slab: _Slab | None = None
    frame: int = Field(ge=0, le=1_000_000)
    ends: tuple[_Point, _Point]
    # For the list, until its image has been loaded and measured again.
    text: str = Field(default="", pattern=r"^[^\x00]{0,200}$")


# Two tabs may each have made the most, and then both are kept.
_MEASUREMENTS = TypeAdapter[list[Measurement]](
    Annotated[list[Measurement], Field(max_length=10 * MOST_MEASUREMENTS)]
)


def checked_measurements(value: object) -> Any:
    return _MEASUREMENTS.dump_python(_MEASUREMENTS.validate_python(value), mode="json")


def measured_part(draft: Mapping[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """The draft without its answers."""
    return {key: draft[key]} if (key := str(MEASURED)) in draft else {}


def measurements_in(draft: Mapping[str, dict[str, Any]]) -> list[dict[str, Any]]:
    """With those that another tab made meanwhile."""
    entry = draft.get(str(MEASURED), {})
    replies = (*entry.get("rivals", ()), entry)
    return list({each["id"]: each for reply in replies for each in reply.get("value", ())}.values())
