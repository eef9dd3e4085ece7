"""Cases that share an image, as several questions about one patient do. Holding out only one seals little."""

import json
import random
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from cases.models import Case
from cases.records import BaseCase, load_case
from projects.transactions import pages_of

# By each case's id.
Pixels = Mapping[str, set[str]]
# With more hashes than this, searching a record for each takes longer than parsing it.
_FEW = 30


def pixels_in(record: BaseCase) -> set[str]:
    of_stacks = {unit.stack.pixels for unit in record.evidence if unit.stack}
    return of_stacks.union(picture.pixels for picture in record.all_pictures()) - {""}


def pixels_by_case(cases: QuerySet[Case]) -> Pixels:
    pages = pages_of(cases, "key", "current__data", size=200)
    return {key: pixels_in(load_case(data)) for page in pages for _, key, data in page}


def pixels_around(keys: Collection[str], cases: QuerySet[Case]) -> Pixels:
    """Of these cases, and at least all that have an image of theirs. Without keys, of every case."""
    if not 0 < len(keys) <= _FEW:
        return pixels_by_case(cases)
    named = [pk for key, pk in cases.values_list("key", "pk") if key in keys]
    theirs = set().union(*pixels_by_case(cases.filter(pk__in=named)).values())
    if len(theirs) > _FEW:
        return pixels_by_case(cases)
    pages = pages_of(cases, "key", Cast("current__data", TextField()), size=200) if theirs else ()
    return {
        key: pixels_in(load_case(json.loads(text)))
        for page in pages
        for _, key, text in page
        if any(each in text for each in theirs)
    }


def sharing_with(keys: Collection[str], pixels: Pixels) -> set[str]:
    """The other cases that have an image of one of these."""
    theirs = {each for key in keys for each in pixels.get(key, ())}
    return {key for key, own in pixels.items() if not theirs.isdisjoint(own)}.difference(keys)


def drawn_together(free: Sequence[str], count: int, pixels: Pixels) -> list[str]:
    """A random ``count`` of ``free``, in whole groups wherever some of them add up to that."""
    shuffled = random.SystemRandom()
    groups, allowed = _groups(free, pixels), set(free)
    shuffled.shuffle(groups)
    whole = [group for group in groups if allowed.issuperset(group)]
    # Bit n of `sums[i]` is set if some of the last i groups have n cases between them.
    sums, within = [1], (2 << count) - 1
    for group in reversed(whole):
        sums.append((sums[-1] | sums[-1] << len(group)) & within)
    is_exact = sums.pop() >> count
    drawn: list[str] = []
    for group, later in zip(whole, reversed(sums), strict=True):
        left = count - len(drawn) - len(group)
        if left >= 0 and (later >> left & 1 or not is_exact):
            drawn += group
    allowed.difference_update(drawn)
    rest = [key for group in groups for key in shuffled.sample(group, len(group)) if key in allowed]
    return drawn + rest[: count - len(drawn)]


def _groups(keys: Sequence[str], pixels: Pixels) -> list[list[str]]:
    """Each of these cases, with all that a chain of shared images joins it to."""
    holders = defaultdict(list)
    for key, own in pixels.items():
        for each in own:
            holders[each].append(key)
    groups, seen = [], set()
    for first in keys:
        if first in seen:
            continue
        group = [first]
        seen.add(first)
        for key in group:
            joined = {other for each in pixels.get(key, ()) for other in holders.pop(each, ())} - seen
            seen |= joined
            group.extend(joined)
        groups.append(group)
    return groups
