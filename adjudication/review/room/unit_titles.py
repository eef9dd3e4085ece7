"""Short names for a case's evidence, which a reader can tell apart."""

from collections import Counter
from collections.abc import Callable, Sequence

from cases.records import BaseCase, Evidence

_DETAILS: tuple[Callable[[Evidence], str], ...] = (lambda u: u.region, lambda u: u.view, lambda u: u.key)


def unit_titles(units: Sequence[Evidence]) -> dict[str, str]:
    """Each unit's title by id, with as much more detail as it takes to make it unique."""
    titles = {
        unit.id: unit.title + (" (prior)" if unit.is_prior else " (follow-up)" if unit.is_follow_up else "")
        for unit in units
    }
    for detail in _DETAILS:
        before = Counter(titles.values())
        after = Counter((titles[unit.id], detail(unit)) for unit in units)
        for unit in units:
            if detail(unit) and after[titles[unit.id], detail(unit)] < before[titles[unit.id]]:
                titles[unit.id] += f", {detail(unit)}"
    return titles


def titles_in(case: BaseCase) -> dict[str, str]:
    """Where the case's text says "see Figure 2", that is what the unit is called."""
    if not case.cites_keys:
        return unit_titles(case.evidence)
    return {
        unit.id: " · ".join(dict.fromkeys(filter(None, (unit.key, unit.title, unit.view))))
        for unit in case.evidence
    }
