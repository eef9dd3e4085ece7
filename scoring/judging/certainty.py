"""Whether every word of an answer, and of what it was compared with, is accounted for."""

from scoring.judging.clauses import Clause, parse
from scoring.judging.comparison import Claim, claim_of
from scoring.judging.diagnosis_words import contrasted_words, descriptors, lexicon, optional_words
from scoring.judging.diseases import organ_names, organs_by_word
from scoring.judging.marking_scheme import Anchor, Scheme
from scoring.judging.mentions import Mention


def is_accounted_for(reading: tuple[Clause, ...], scheme: Scheme, grade: int) -> bool:
    """It restates a text to which the case gives this grade, or else all of both texts is understood."""
    claim = claim_of(reading)
    for anchor in scheme.full_marks if grade == 3 else scheme.lesser:
        if anchor.grade == grade and anchor.claim.lineage <= claim.lineage and _restates(reading, anchor):
            return True
    return grade < 3 and is_understood(reading, scheme)


def is_understood(reading: tuple[Clause, ...], scheme: Scheme) -> bool:
    own = scheme.statement.readings
    return not scheme.statement.unread and all(
        _is_plain(reading, claim_of(each)) and _is_plain(each, claim_of(reading)) for each in own
    )


def _restates(reading: tuple[Clause, ...], anchor: Anchor) -> bool:
    claim, whole = claim_of(reading), parse(anchor.text)
    if whole.readings == (reading,):
        return not whole.unread
    return (
        not whole.unread
        # A "Cushing ulcer" is not "Cushing disease", nor is "cardiac asthma" asthma.
        and bool(anchor.claim.diseases or not (claim.diseases or _adds_site(claim, anchor.claim)))
        and all(_is_given(part, claim) for part in anchor.claim.mentions)
        and all(any(part.features <= said.features for said in claim.denied) for part in anchor.claim.denied)
        and _is_plain(reading, anchor.claim)
        and all(_is_plain(each, claim) for each in whole.readings)
    )


def _adds_site(claim: Claim, other: Claim) -> bool:
    return any(said.sites - other.implied for said in claim.mentions[:1])


def _is_given(part: Mention, claim: Claim) -> bool:
    """Only words such as "lesion", and an organ that goes without saying, may be left out."""
    if not part.sides <= claim.implied:
        return False
    # What stands in the place of a word may contradict it, as "progressive" does "relapsing".
    adds = any(said.loose - said.sites - part.implied for said in claim.mentions[:1])
    return all(
        claim.has(word)
        or (
            word in optional_words() and word not in contrasted_words() and word not in part.keys and not adds
        )
        or (word in organ_names() and any(said.organs & organs_by_word()[word] for said in claim.mentions))
        for word in part.loose - claim.implied
    )


def _is_plain(reading: tuple[Clause, ...], other: Claim) -> bool:
    """Whether each word is in a listed name or the other text, or is a site or a plain description."""
    for place, (_, said) in enumerate(reading):
        strange = said.keys - other.implied - descriptors()
        if not strange:
            continue
        # Away from the name, a word of the tables cannot make it another disease's.
        if place:
            strange -= lexicon().known
        if not all(other.has(word) or any(word in each.words for each in other.denied) for word in strange):
            return False
    return True
