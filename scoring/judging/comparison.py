"""How well what an answer asserts fits one named diagnosis, and whether it contradicts it."""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise

from scoring.judging.clauses import Clause, Role
from scoring.judging.diseases import SIDES, Disease, Kind, Mention, organ_names, organs_by_word
from scoring.judging.lexicon import (
    agreeing_with,
    are_alike,
    contradicts,
    contrasted_words,
    derived_forms,
    descriptors,
    lexicon,
    negates,
    word_set,
)
from scoring.judging.reference import Place
from scoring.judging.sites.hierarchy import Site, narrowest
from scoring.judging.sites.reading import Role as SiteRole
from scoring.judging.sites.reading import read_place

_UNASSERTED = (Role.DENIED, Role.DOUBTED, Role.PAST)

_BESIDE = (Role.LISTED, Role.GLOSS)
_LEARNED = re.compile(r"(?:ic|al|ar|ou|oid|iv)$")
_BOTH, _ONE = frozenset({"bilateral"}), frozenset({"unilateral"})


class Fit(IntEnum):
    NONE = 0
    CATEGORY = 1  # "tumour" for a meningioma
    OVERLAP = 2  # shares telling words, or the process but not its kind
    FAMILY = 3  # "glioma" for a glioblastoma
    VARIANT = 4  # the disease, with a wrong qualifier or site
    VAGUE = 5  # the disease, without a key qualifier or site
    FULL = 6


class Claim:
    """All that one reading of an answer asserts."""

    __slots__ = ("clauses", "denied", "diseases", "implied", "lineage", "mentions", "unlisted")

    def __init__(self, clauses: tuple[Clause, ...]) -> None:
        self.clauses = [clause for clause in clauses if clause.role not in _UNASSERTED]
        self.denied = [said for role, said in clauses if role is Role.DENIED]
        self.mentions = [said for _, said in self.clauses]
        self.diseases: tuple[Disease, ...] = ()
        self.lineage: frozenset[Disease] = frozenset()
        self.implied: frozenset[str] = frozenset()
        for said in self.mentions:
            self.diseases += said.diseases
            self.lineage |= said.lineage
            self.implied |= said.implied
        self.unlisted = self.implied - lexicon().known

    def has(self, feature: Disease | str) -> bool:
        if isinstance(feature, Disease):
            return feature in self.lineage
        if feature in self.implied or not self.implied.isdisjoint(derived_forms(feature)):
            return True
        slips = (word for word in self.unlisted if word[0] == feature[0] and word not in lexicon().correct)
        return any(are_alike(word, feature) for word in slips)


claim_of = lru_cache(maxsize=32768)(Claim)


def fit(claim: Claim, target: Mention) -> Fit:
    if claim.mentions == [target]:
        return Fit.FULL
    for said in claim.mentions:
        if (said.letters and said.sites <= target.words and _abbreviates(said.letters, target)) or (
            target.letters and _abbreviates(target.letters, said)
        ):
            return Fit.FULL
    if not target.diseases:
        return _fit_by_words(claim, target)
    if claim.lineage.isdisjoint(target.lineage):
        is_part_of_name = not claim.diseases and target.keys and claim.implied <= target.words
        return min(_fit_by_words(claim, target), Fit.VAGUE) if is_part_of_name else Fit.NONE
    hosts = [said for said in claim.mentions if not said.lineage.isdisjoint(target.principal)]
    if len(hosts) > 1 and any(target.is_contradicted_by(said) for said in hosts):
        hosts = [said for said in hosts if said.principal == target.principal] or hosts
    if not hosts:
        return max(_fit_as_family(said, target) for said in claim.mentions)
    return max(_fit_as_member(claim, said, target) for said in hosts)


def _abbreviates(letters: str, name: Mention) -> bool:
    """Whether these are the name's initials, with at most one more letter from inside a word."""
    if len(name.order) < 2 or letters[0] != name.order[0][0].lower():
        return False
    initials = "".join([word[0] for word in name.order]).lower()
    # "Disease" and "syndrome" are not among the words, so their letters are optional.
    return letters in (initials, initials + "d", initials + "s") or any(
        letters[:index] + letters[index + 1 :] == initials and letters[index] in name.order[index - 1][1:]
        for index in range(1, len(letters) - 1)
    )


def _fit_by_words(claim: Claim, target: Mention) -> Fit:
    """For a disease that is not listed."""
    if not claim.unlisted and claim.implied.isdisjoint(target.words):
        return Fit.NONE
    wanted = target.keys | target.sites if len(target.keys) > 1 or not target.keys else target.keys
    wanted = wanted or target.words
    shared = {word for word in wanted if claim.has(word)}
    if not shared or (target.keys and target.keys.isdisjoint(shared)):
        return Fit.NONE
    host = max(claim.mentions, key=lambda said: len(said.words & target.words))
    if host.is_specific and shared <= host.words and shared.isdisjoint(host.features):
        return Fit.NONE  # The words belong to the name of a listed disease.
    if host.is_elsewhere(target) or target.is_contradicted_by(host):
        # "Unstable angina" has all of "stable angina" but the word that it negates.
        lacking = [word for word in target.keys - shared if not negates(frozenset([word]), host.words)]
        return Fit.VARIANT if target.keys and not lacking else Fit.NONE
    if shared == wanted or (len(target.keys) > 1 and target.keys <= shared):
        if host.sites and target.sites and host.sites.isdisjoint(target.sites):
            return Fit.VARIANT
        # "Rotator cuff" in an answer that goes on to name a disease is only its site.
        return Fit.FULL if target.keys or not host.diseases else Fit.OVERLAP
    if 2 * len(shared) < len(wanted):
        return Fit.NONE
    return Fit.VAGUE if host.keys <= target.words and host.is_broad and len(shared) > 1 else Fit.OVERLAP


def _fit_as_family(said: Mention, target: Mention) -> Fit:
    if not said.diseases or not target.lineage.issuperset(said.diseases) or said.is_elsewhere(target):
        return Fit.NONE
    if not any(disease in each.lineage for disease in said.diseases for each in target.principal):
        return Fit.NONE
    # An unlisted word may well name another member of the family.
    if said.keys - target.implied - lexicon().known or target.is_contradicted_by(said):
        return Fit.NONE if said.is_broad else Fit.OVERLAP
    return Fit.CATEGORY if said.is_broad else Fit.FAMILY


def _fit_as_member(claim: Claim, said: Mention, target: Mention) -> Fit:
    is_general = all(disease.needs_site for disease in target.diseases)
    if said.is_elsewhere(target):
        if is_general:
            return Fit.NONE
        if said.sites or (target.sites and said.principal != target.principal):
            return Fit.VARIANT
    missing = [word for word in target.keys if not claim.has(word)]
    if target.is_broad and missing:
        if len(missing) < len(target.keys):
            return max(Fit.OVERLAP, min(_fit_by_words(claim, target), Fit.VAGUE))
        return Fit.CATEGORY if said.is_broad and not said.keys else Fit.NONE
    if target.is_contradicted_by(said):
        return Fit.VARIANT
    if missing or not claim.lineage.issuperset(target.diseases):
        if said.keys <= target.implied and target.lineage.issuperset(said.principal):
            return Fit.VAGUE
        is_one_disease = any(disease.kind is Kind.ENTITY for disease in target.diseases)
        return Fit.VARIANT if is_one_disease else Fit.OVERLAP
    if is_general and not target.keys and not has_site(claim, said, target):
        return Fit.VARIANT if said.sites - organ_names() else Fit.VAGUE
    return Fit.FULL


def has_site(claim: Claim, said: Mention, target: Mention) -> bool:
    """Whether the answer gives the target's site, if that has one."""
    placed = {site for site in target.sites if organs_by_word()[site]} or target.sites
    if parts := placed - organ_names():
        return not parts.isdisjoint(claim.implied)
    # Most of these cases are of the brain, where answers seldom say so.
    return not placed or "brain" in target.organs or not said.organs.isdisjoint(target.organs)


def is_narrower(claim: Claim, target: Mention) -> bool:
    """Whether the answer names a kind of the target, and not the target itself."""
    return any(disease in claim.lineage and disease not in claim.diseases for disease in target.diseases)


def close_family(said: Mention, target: Mention) -> Disease | None:
    """The narrowest family of both, short of a broad category."""
    families = {family for disease in target.principal for family in disease.lineage}
    shared = [each for each in said.lineage & families if each.kind is not Kind.CATEGORY]
    if not shared or said.is_elsewhere(target):
        return None
    return max(shared, key=lambda disease: (len(disease.lineage), disease.name))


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
