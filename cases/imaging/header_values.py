"""Looking up attributes that may be malformed, without quoting them in a warning or a log."""

import logging
import math
import warnings
from contextlib import AbstractContextManager

from pydicom.dataset import Dataset
from pydicom.multival import ConstrainedList

# pydicom logs the values that it finds invalid, and those can name the patient.
logging.getLogger("pydicom").addFilter(lambda record: False)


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
