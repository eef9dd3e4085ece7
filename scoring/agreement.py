"""Agreement on one kind of question. Only items with two or more ratings count."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations

from scoring.coefficients import (
    Coefficient,
    cohen_kappa,
    fleiss_kappa,
    gwet_ac1,
    krippendorff_alpha,
    percent_agreement,
)
from scoring.rating_table import Item, RatingTable


@dataclass(frozen=True)
class PairAgreement:
    first: str
    second: str
    n: int
    kappa: Coefficient


@dataclass(frozen=True)
class Agreement:
    n: int
    percent: Coefficient
    alpha: Coefficient
    fleiss: Coefficient
    ac1: Coefficient
    pairs: tuple[PairAgreement, ...]


def summarise(
    items: Sequence[Item], *, ordinal: bool = False, categories: Sequence[Hashable] | None = None
) -> Agreement:
    """`ordinal` makes alpha ordinal and Cohen's kappa quadratic. `categories` is the scale, in order.

    An item that is not on the scale counts only in `n` and `percent`. Pairs are sorted by name, and
    readers who share no item form none.
    """
    on_scale = [item for item in items if item.is_on_scale]
    table = RatingTable.of(on_scale, ordinal=ordinal, categories=categories)
    whole = table if len(on_scale) == len(items) else RatingTable.of(items)
    return Agreement(
        n=len(whole.codes),
        percent=percent_agreement(whole),
        alpha=krippendorff_alpha(table, ordinal=ordinal),
        fleiss=fleiss_kappa(table),
        ac1=gwet_ac1(table),
        pairs=tuple(
            PairAgreement(*pair, n, cohen_kappa(table.shared_by(*pair), quadratic=ordinal))
            for pair in combinations(whole.readers, 2)
            if (n := len(whole.shared_by(*pair).codes))
        ),
    )
