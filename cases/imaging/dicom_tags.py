"""A frame's attributes, wherever the file keeps them. A malformed value counts as absent."""

import logging
import math
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from functools import cache
from typing import Any

from pydicom.dataset import Dataset
from pydicom.multival import ConstrainedList, MultiValue
from pydicom.tag import BaseTag, Tag

_FUNCTIONAL_GROUPS = (
    "PixelMeasuresSequence",
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "FrameContentSequence",
    "PixelValueTransformationSequence",
    "FrameVOILUTSequence",
    "FramePixelDataPropertiesSequence",
    "MREchoSequence",
    "MRDiffusionSequence",
    "MRImageFrameTypeSequence",
    "CTImageFrameTypeSequence",
    "CardiacSynchronizationSequence",
    "FrameDisplayShutterSequence",
    "PatientOrientationInFrameSequence",
)

# pydicom logs the values that it finds invalid, and those can name the patient.
logging.getLogger("pydicom").addFilter(lambda record: False)


class Tags:
    """Looks in each data set in turn."""

    def __init__(self, *datasets: Dataset) -> None:
        self.datasets = datasets

    def values(self, name: str | int) -> list[Any]:
        tag = _tag(name)
        for dataset in self.datasets:
            # pydicom parses a value when it is first asked for, and has no common error.
            if tag in dataset.keys():  # noqa: SIM118
                with suppress(Exception):
                    value = dataset[tag].value
                    if found := list(value) if isinstance(value, MultiValue | list) else _one(dataset, tag):
                        return found
        return []

    def text(self, name: str | int) -> str:
        return "\\".join(str(value).strip() for value in self.values(name)).upper()

    def numbers(self, name: str | int) -> list[float]:
        try:
            numbers = [float(str(value).replace(",", ".")) for value in self.values(name)]
        except ValueError:
            return []
        return numbers if all(math.isfinite(number) and abs(number) < 1e30 for number in numbers) else []

    def number(self, *names: str | int) -> float | None:
        return next((numbers[0] for name in names if (numbers := self.numbers(name))), None)

    def items(self, name: str) -> list[Dataset]:
        return [item for item in self.values(name) if isinstance(item, Dataset)]


def tags_by_frame(dataset: Dataset, frames: int) -> Iterator[Tags]:
    top = Tags(dataset)
    shared = _groups(top.items("SharedFunctionalGroupsSequence"))
    per_frame = top.items("PerFrameFunctionalGroupsSequence")
    for frame in range(frames):
        yield Tags(*_groups(per_frame[frame : frame + 1]), *shared, dataset)


def _groups(holders: list[Dataset]) -> list[Dataset]:
    holder = Tags(*holders)
    return [item for name in _FUNCTIONAL_GROUPS for item in holder.items(name)[:1]] if holders else []


def _one(dataset: Dataset, tag: BaseTag) -> list[Any]:
    element = dataset[tag]
    return [] if element.is_empty else list(element.value) if element.VR == "SQ" else [element.value]


@cache
def _tag(name: str | int) -> BaseTag:
    return Tag(name)


def without_warnings() -> AbstractContextManager[None]:
    return warnings.catch_warnings(action="ignore")


def values_of(dataset: Dataset, keyword: str) -> list[object]:
    try:
        with without_warnings():
            value = dataset.get(keyword)
    except Exception:  # pydicom's converters have no common error.
        return []
    if isinstance(value, ConstrainedList | list | tuple):
        return list(value)
    return [] if value is None else [value]


def items_of(dataset: Dataset, keyword: str) -> list[Dataset]:
    return [item for item in values_of(dataset, keyword) if isinstance(item, Dataset)]


def text_of(dataset: Dataset, *keywords: str) -> str:
    values = (value for keyword in keywords for value in values_of(dataset, keyword))
    return " ".join(str(value).strip() for value in values).strip()


def number_of(dataset: Dataset, keyword: str) -> float | None:
    try:
        number = float(str(values_of(dataset, keyword)[0]))
    except (IndexError, ValueError):
        return None
    return number if math.isfinite(number) else None
