"""Making a point of whatever a player or a file gave. It is repaired only where one reading is possible."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from adjudication.trajectories.records import LesionPoint
from cases.records import BaseCase
from scoring.text import normalise

# From a picture's hash to its width and height. None if the picture is gone.
SizeOf = Callable[[str], tuple[int, int] | None]

_COORDINATE = re.compile(r"(-?(?:\d{1,7}(?:[.,]\d*)?|[.,]\d+)(?:e-\d{1,3})?) ?(%|px|pixels?)?")
_IMAGE_NUMBER = re.compile(r"(?:image ?)?#?(\d{1,6})(?:\.0)?")
_DIGITS = 6


class PictureOfUnit(NamedTuple):
    evidence: str
    sha256: str


class _NoPointError(Exception):
    """Its message follows "There is no point, since"."""


@dataclass(frozen=True)
class GivenPoint:
    """What was sent as a point, with the pictures that it may be on."""

    given: object
    # In the order in which they were shown. None for one that the project lacks.
    shown: Sequence[PictureOfUnit | None]
    # By `picture_names`. Only a file may use these, since a player is told no names.
    named: Mapping[str, PictureOfUnit] = field(default_factory=dict)
    # Whether the pictures may have been sent at another size than their own.
    is_resized: bool = False

    def read(self, size_of: SizeOf) -> tuple[LesionPoint | None, list[str]]:
        """The point, and what was repaired or why there is none. Neither quotes what was given."""
        repairs: list[str] = []
        try:
            if not (parts := _parts(self.given, repairs)):
                return None, []
            picture = self._picture(parts.get("image"), repairs)
            if not (size := size_of(picture.sha256)):
                raise _NoPointError("its image is no longer stored")
            x, y = self._shares(parts.get("x"), parts.get("y"), size, repairs)
        except _NoPointError as error:
            return None, [f"There is no point, since {error}."]
        point = LesionPoint(**picture._asdict(), x=round(x, _DIGITS), y=round(y, _DIGITS), size=size)
        return point, repairs

    def names_a_picture(self) -> bool:
        try:
            return bool(self._picture(_parts(self.given, []).get("image"), []))
        except _NoPointError:
            return False

    def _picture(self, given: object, repairs: list[str]) -> PictureOfUnit:
        text = "" if given is None else _name_key(str(given))
        if isinstance(given, str) and (found := {_name_key(k): v for k, v in self.named.items()}.get(text)):
            return found
        if not text:
            if len(self.shown) != 1 or not self.shown[0]:
                raise _NoPointError("it names no image")
            repairs.append("The point named no image, and was put on the only one.")
            return self.shown[0]
        number = int(match[1]) if (match := _IMAGE_NUMBER.fullmatch(text)) else 0
        if not 1 <= number <= len(self.shown):
            raise _NoPointError("it names no image that was shown")
        if not (picture := self.shown[number - 1]):
            raise _NoPointError("the project lacks its image")
        return picture

    def _shares(self, x: object, y: object, size: tuple[int, int], repairs: list[str]) -> tuple[float, float]:
        (across, unit), (down, other_unit) = _coordinate(x), _coordinate(y)
        if unit != other_unit:
            raise _NoPointError("its x and y are in different units")
        if not unit and min(across, down) >= 0 and max(across, down) <= 1:
            return abs(across), abs(down)
        # A fraction beside a larger number is more likely a slip than a point on the very edge.
        if not unit and any(0 < each < 1 for each in (across, down)):
            raise _NoPointError("its x and y are not both shares from 0 to 1")
        wholes = {"percentages": (100, 100), "pixels": size}
        fitting = [
            name
            for name, (width, height) in wholes.items()
            if unit in ("", name) and 0 <= across <= width and 0 <= down <= height
        ]
        if not fitting:
            raise _NoPointError("it lies outside its image")
        if fitting[1:] and size != wholes["percentages"]:
            raise _NoPointError("its numbers could be pixels or percentages")
        if "pixels" in fitting and self.is_resized:
            raise _NoPointError("it is in pixels, and the image was sent at another size")
        repairs.append(f"The point was read as {fitting[0]}.")
        width, height = wholes[fitting[0]]
        return abs(across) / width, abs(down) / height


def picture_names(case: BaseCase) -> dict[str, PictureOfUnit]:
    """As sheets name them: "Figure 3", and "Figure 3 #2" for its second picture."""
    return {
        f"{unit.key} #{number}" if number > 1 else unit.key: PictureOfUnit(unit.id, picture.sha256)
        for unit in case.evidence
        for number, picture in enumerate(unit.images, 1)
    }


def name_of_picture(case: BaseCase, point: LesionPoint) -> str:
    """Empty once the picture has been purged."""
    names = picture_names(case).items()
    return next((name for name, each in names if each == (point.evidence, point.sha256)), "")


def _name_key(name: str) -> str:
    return re.sub(r"(?<=.)#1$", "", re.sub(r" ?# ?", "#", normalise(name)))


def _parts(given: object, repairs: list[str]) -> dict[str, object]:
    """Empty where no point was meant."""
    if isinstance(given, list) and len(given) == 1 and isinstance(given[0], dict):
        repairs.append("The point was taken out of a list.")
        given = given[0]
    if given in (None, "", []):
        return {}
    if not isinstance(given, dict):
        raise _NoPointError("it is not one object with “image”, “x” and “y”")
    parts = {str(name).lower(): value for name, value in given.items() if value not in (None, "")}
    return parts if parts.keys() - {"image"} else {}


def _coordinate(given: object) -> tuple[float, str]:
    """The number, and its unit if it states one."""
    if isinstance(given, float) and math.isfinite(given):
        return given, ""
    if not isinstance(given, str | int) or not (match := _COORDINATE.fullmatch(normalise(str(given)))):
        raise _NoPointError("its x and y are not both numbers")
    unit = "" if not match[2] else "percentages" if match[2] == "%" else "pixels"
    return float(match[1].replace(",", ".")), unit
