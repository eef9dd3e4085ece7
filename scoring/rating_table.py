"""Readers' ratings as arrays."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
NOT_RATED = -1


@dataclass(frozen=True, slots=True)
class Item:
    """One question. A reader who did not answer is absent from `ratings`; None is a value like any other."""

    case: str
    ratings: Mapping[str, Hashable]
    # False where the ratings mean nothing in another case, so that chance agreement cannot be known.
    is_on_scale: bool = True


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
        # In one order, so that sums come out the same to the last bit.
        order = np.lexsort((*codes.T, cases))
        return cls(tuple(readers), codes[order], cases[order], len(scale))

    @property
    def case_count(self) -> int:
        return int(self.cases.max(initial=-1)) + 1

    def by_case(self, amounts: NDArray[Any]) -> NDArray[np.float64]:
        """Each case's sum, of one amount for each item."""
        return np.bincount(self.cases, weights=amounts).astype(np.float64)

    def shared_by(self, first: str, second: str) -> "RatingTable":
        """Just the items that both readers rated, with their cases numbered afresh."""
        if first not in self.readers or second not in self.readers:
            return RatingTable((first, second), np.empty((0, 2), np.int64), self.cases[:0], self.scale_size)
        codes = self.codes[:, [self.readers.index(first), self.readers.index(second)]]
        both = (codes != NOT_RATED).all(axis=1)
        _, cases = np.unique(self.cases[both], return_inverse=True)
        return RatingTable((first, second), codes[both], cases, self.scale_size)
