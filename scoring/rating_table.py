"""Readers' ratings as arrays, and their totals when cases are counted with weights."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring.resampling import Floats

Integers = NDArray[np.int64]
NOT_RATED = -1
_GROUPS_PER_BLOCK = 512


@dataclass(frozen=True, slots=True)
class Item:
    """One question. A reader who did not answer is absent from `ratings`; None is a value like any other."""

    case: str
    ratings: Mapping[str, Hashable]


@dataclass(frozen=True)
class RatingTable:
    """A row per item with two or more ratings, and a column per reader, holding places on the scale."""

    readers: tuple[str, ...]
    codes: Integers
    cases: Integers
    scale_size: int

    @classmethod
    def of(
        cls, items: Sequence[Item], *, ordinal: bool = False, categories: Sequence[Hashable] | None = None
    ) -> "RatingTable":
        """Without `categories`, the scale is the values that occur; in rising order if `ordinal`."""
        rated = [item for item in items if len(item.ratings) >= 2]
        values = [value for item in rated for value in item.ratings.values()]
        seen: set[Any] = set(values)
        if categories is None:
            categories = sorted(seen) if ordinal else sorted(seen, key=repr)
        scale = {value: code for code, value in enumerate(dict.fromkeys(categories))}
        if unknown := seen - scale.keys():
            raise ValueError(f"These ratings are not on the scale: {sorted(map(repr, unknown))}.")

        readers = sorted({reader for item in rated for reader in item.ratings})
        column = {reader: index for index, reader in enumerate(readers)}
        case_index = {case: index for index, case in enumerate(sorted({item.case for item in rated}))}
        codes = np.full((len(rated), len(readers)), NOT_RATED, dtype=np.int64)
        codes[
            [row for row, item in enumerate(rated) for _ in item.ratings],
            [column[reader] for item in rated for reader in item.ratings],
        ] = [scale[value] for value in values]
        cases = np.array([case_index[item.case] for item in rated], dtype=np.int64)
        return cls(tuple(readers), codes, cases, len(scale))

    @property
    def case_count(self) -> int:
        return int(self.cases.max(initial=-1)) + 1

    def shared_by(self, first: str, second: str) -> "RatingTable":
        """Just the items that both readers rated, with their cases numbered afresh."""
        codes = self.codes[:, [self.readers.index(first), self.readers.index(second)]]
        both = (codes != NOT_RATED).all(axis=1)
        _, cases = np.unique(self.cases[both], return_inverse=True)
        return RatingTable((first, second), codes[both], cases, self.scale_size)


def totals(weights: Floats, cases: Integers, amounts: NDArray[Any]) -> Floats:
    """The sum of the amounts under each row of `weights`, which has a column per case."""
    return weights @ np.bincount(cases, weights=amounts, minlength=weights.shape[1])


def group_totals(
    weights: Floats, cases: Integers, groups: Integers, amounts: NDArray[Any], group_count: int
) -> Iterator[Floats]:
    """Like `totals`, with a column per group. Free text makes many groups, so they come in blocks."""
    case_count = weights.shape[1]
    for start in range(0, group_count, _GROUPS_PER_BLOCK):
        width = min(_GROUPS_PER_BLOCK, group_count - start)
        inside = (groups >= start) & (groups < start + width)
        cells = cases[inside] * width + groups[inside] - start
        per_case = np.bincount(cells, weights=amounts[inside], minlength=case_count * width)
        yield weights @ per_case.reshape(case_count, width)
