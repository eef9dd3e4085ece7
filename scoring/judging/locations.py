"""Grades a location against the reference site."""

from scoring.judging.reference import Judgement, Place, SiteReference
from scoring.text import normalise


def grade_location(answer: Place, reference: SiteReference) -> Judgement:
    site = reference.dominant
    said = set(normalise(f"{answer.laterality} {answer.region} {answer.substructure}").split())
    side, region, part = (set(normalise(text).split()) for text in vars(site).values())
    if not said or not (region | part) & said:
        return Judgement(0, not said, "No word of the reference site is given.")
    if not (side | region) <= said:
        return Judgement(1, False, "The side or the region is worded differently.")
    if not part <= said:
        return Judgement(2, False, "The substructure is worded differently.")
    return Judgement(3, True, "Side, region and substructure are right.")
