"""Whether an answer that names the right disease says something of it that the reference excludes."""

import re
from collections.abc import Sequence
from itertools import pairwise

from scoring.judging.clauses import Role
from scoring.judging.comparison import Claim
from scoring.judging.diagnosis_words import (
    agreeing_with,
    contradicts,
    contrasted_words,
    descriptors,
    negates,
    word_set,
)
from scoring.judging.diseases import organ_names
from scoring.judging.mentions import SIDES, Mention
from scoring.judging.reference import Place
from scoring.judging.sites.clauses import Role as SiteRole
from scoring.judging.sites.hierarchy import Site, narrowest
from scoring.judging.sites.reading import read_place

_BESIDE = (Role.LISTED, Role.GLOSS)
_LEARNED = re.compile(r"(?:ic|al|ar|ou|oid|iv)$")
_BOTH, _ONE = frozenset({"bilateral"}), frozenset({"unilateral"})


def sides_in(words: frozenset[str]) -> frozenset[str]:
    """One of left, right, bilateral and unilateral, or none."""
    return _BOTH if words >= SIDES else words & _BOTH or words & SIDES or words & _ONE


def is_wrong_side(given: frozenset[str], wanted: frozenset[str]) -> bool:
    if not given or not wanted or given == wanted:
        return False
    return _ONE not in (given, wanted) or _BOTH in (given, wanted)


def speaks_of(said: Mention, part: Mention) -> bool:
    return not said.lineage.isdisjoint(part.diseases) or (not part.diseases and bool(part.keys & said.words))


def _hosts(claim: Claim, wanted: Claim, part: Mention) -> Sequence[Mention]:
    """The answer's clauses about this part. An acronym or a synonym may stand for the first."""
    hosts = [said for said in claim.mentions if speaks_of(said, part)]
    return hosts or (claim.mentions[:1] if part is wanted.mentions[0] else [])


def is_contradicted(claim: Claim, wanted: Claim, excused: frozenset[str]) -> bool:
    """``excused`` has the words that the case's rubric accepts."""
    if _denies(claim, wanted) or _denies(wanted, claim, excused):
        return True
    for part in wanted.mentions:
        hosts = _hosts(claim, wanted, part)
        said = frozenset().union(*(each.words for each in hosts))
        lacking, further = part.words - said, said - part.words - excused
        if not further:
            continue
        loose = further & frozenset().union(*(each.loose for each in hosts))
        # The "multiple" of a name is contradicted in "solitary myeloma", but not in "solitary MS plaque".
        described = lacking if len(lacking - part.loose) == 1 else lacking & part.loose
        if contradicts(said, loose, described, "descriptors") or contradicts(
            said, further, lacking & part.loose
        ):
            return True
        if negates(further, part.implied - said):
            return True
    return False


def _denies(one: Claim, other: Claim, excused: frozenset[str] = frozenset()) -> bool:
    """Whether all that one denies in some clause is what the other states, and it does not."""
    for denied in one.denied:
        if not denied.words <= excused and any(
            named and all(map(other.has, named))
            for named in (denied.features - one.lineage - one.implied, denied.words - one.implied)
        ):
            return True
    return False


def is_replaced(claim: Claim, wanted: Claim) -> bool:
    """Whether a qualifier is left out for a word that no table has, and that may well be its opposite."""
    for part in wanted.mentions:
        qualifiers = part.loose & (contrasted_words() | descriptors().intersection(part.order[:1]))
        if not (left_out := {word for word in qualifiers if agreeing_with(word).isdisjoint(claim.implied)}):
            continue
        # What ends a clause is its noun, unless it stands alone.
        modifiers = [said.keys.intersection(said.order[:-1]) for said in _hosts(claim, wanted, part)]
        modifiers += [
            said.keys for role, said in claim.clauses[1:] if role in _BESIDE and len(said.order) == 1
        ]
        strange = frozenset().union(*modifiers) - contrasted_words() - descriptors()
        # "Acute" goes without saying beside a learned word, as in "gangrenous appendicitis".
        is_usual = left_out == word_set("acute")
        if any(not wanted.has(word) and not (is_usual and _LEARNED.search(word)) for word in strange):
            return True
    return False


def is_at_another_site(answer: str, claim: Claim, reference: str, wanted: Claim) -> bool:
    """Organs are told apart earlier. This asks the location judge's anatomy about their parts."""
    part = wanted.mentions[0]
    sites, hosts = part.sites - organ_names(), _hosts(claim, wanted, part)
    if not sites or part.sites <= claim.implied or all(said.loose <= part.words for said in hosts):
        return False
    # A "femoral shaft" is another site than the femoral neck, although no table has a shaft.
    for said in hosts:
        strange = said.keys - part.words - descriptors()
        if any(word in part.sites and following in strange for word, following in pairwise(said.order[:-1])):
            return True
    given, listed = _places(answer), _places(reference)
    if given and listed:
        return not any(_may_coincide(site, other) for site in given for other in listed)
    return sites.isdisjoint(claim.implied) and any(said.sites - organ_names() - part.words for said in hosts)


def _may_coincide(one: Site, other: Site) -> bool:
    """Two lobes border each other and are two sites. A lobe and the convexity over it may be one."""
    return one.in_line_with(other) or (one.touches(other) and set(one.parents).isdisjoint(other.parents))


def _places(text: str) -> list[Site]:
    return narrowest(read_place(Place(region=text)).sites(SiteRole.MAIN))
