"""Grades a location against the reference site: first the anatomy, then the side and any hedging.

Midline and bilateral agree for unpaired structures, such as the pons. Clauses such as "extending into" are
detail: they cost nothing, and cannot supply the region. What follows "not" or "sparing" is not claimed.

The region without the right substructure, or one spinal level off, gets 2. A further site alone, a hedge
between substructures or an added unrelated region gets at most 2. A containing or neighbouring site, the
wrong side or compartment, or a hedge between regions gets 1. A missing side costs one grade, down to 1.
"""

from itertools import permutations

from scoring.judging.lexicon import contradicts, contrasted_words
from scoring.judging.reference import Judgement, Place, Rubric, SiteReference, doubted
from scoring.judging.sites.comparing import CLAIMED, Target, compare, read_target, strays
from scoring.judging.sites.hierarchy import UNPAIRED, VAST, WIDESPREAD, Site, narrowest, position_words
from scoring.judging.sites.reading import (
    BILATERAL,
    LEFT,
    REGION,
    RIGHT,
    Agreement,
    Reading,
    Role,
    compare_sides,
    place_from_line,
    read_place,
    speaks_of_wrong_side,
)
from scoring.text import normalise
from scoring.words import stem


def grade_location(answer: Place, reference: SiteReference) -> Judgement:
    written = _written(answer)
    if not written:
        return Judgement(0, True, "No location is given.")
    if written == _written(reference.dominant):
        return Judgement(3, True, "This is the reference site.")
    targets = [read_target(place) for place in (reference.dominant, *map(place_from_line, reference.others))]
    reading = read_place(answer, targets[0].implied)
    if not reading.mentions:
        return Judgement(0, True, "No site is named.")
    if not targets[0].reading.mentions:
        return Judgement(0, False, "The reference names no site.")
    best = _against(reading, targets[0], targets, reference.rubric)
    if listed := _as_rubric_example(reading, targets[0], reference.rubric):
        if listed.score < best.score == 3 and _content(reading) == _content(targets[0].reading):
            return Judgement(
                3, False, f"This is the reference site, but the case marks it down. {listed.reason}"
            )
        return listed
    if best.score == 3 and _is_contradicted(answer, reading, reference.dominant, targets[0].reading):
        best = Judgement(2, False, "The structure is right, but it is qualified otherwise.")
    for other in targets[1:]:
        score = min(_against(reading, other, targets, reference.rubric).score, 2)
        if score > best.score:
            best = Judgement(score, False, "Names a further site of the disease, not the dominant one.")
    if best.sure and best.score in (1, 2) and _names_sites(reference.rubric):
        return Judgement(best.score, False, f"{best.reason} The case's rubric may grade this otherwise.")
    if best.sure and not _is_accounted_for(reading, targets[0].reading, best.score):
        return doubted(best)
    return best


def _is_contradicted(answer: Place, reading: Reading, reference: Place, wanted: Reading) -> bool:
    """By a word such as "focal" for "diffuse", or by any other word before the same site."""
    if listed := _contrasted(reference):
        given = _contrasted(answer)
        if contradicts(given, given - listed, listed, "descriptors"):
            return True
    ours, theirs = reading.qualifiers(), wanted.qualifiers()
    return any(
        theirs[site].isdisjoint(reading.stems(*CLAIMED))
        # Two listed positions that are not opposed may both hold.
        and not ours[site] | theirs[site] <= position_words()
        and ours[site].isdisjoint(wanted.stems(*CLAIMED))
        for site in ours.keys() & theirs.keys()
    )


def _contrasted(place: Place) -> frozenset[str]:
    return contrasted_words().intersection(stem(word.strip(",;()")) for word in _written(place))


def _is_accounted_for(answer: Reading, reference: Reading, grade: int) -> bool:
    """Each word of either is a site, a position or in the other. Full marks need the positions too."""
    if grade == 3 and not reference.loose_words() <= answer.stems(*Role):
        return False
    return all(one.strange_words() <= other.stems(*Role) for one, other in permutations((answer, reference)))


def _written(place: Place) -> list[str]:
    return normalise(f"{place.laterality} {place.region} {place.substructure}").split()


def _against(answer: Reading, target: Target, targets: list[Target], rubric: Rubric) -> Judgement:
    anatomy = compare(answer, target)
    if not anatomy.score:
        return anatomy
    limits = [_side_limit(answer, target, targets, anatomy, rubric), _scatter_limit(answer, target, targets)]
    return min([anatomy, *filter(None, limits)], key=lambda judgement: judgement.score)


def _side_limit(
    answer: Reading, target: Target, targets: list[Target], anatomy: Judgement, rubric: Rubric
) -> Judgement | None:
    wanted = target.reading.side
    agreement = compare_sides(answer.side, wanted)
    everywhere = {side for each in targets for side in each.reading.side}
    if agreement is Agreement.SAME or (BILATERAL in answer.side and _spans_both_sides(everywhere)):
        return None
    sites = narrowest(target.regions + target.parts)
    unpaired = any(UNPAIRED in above.signs for site in sites for above in site.lineage)
    if agreement is Agreement.SYMMETRIC and unpaired:
        return None
    if agreement is Agreement.MISSING:
        if unpaired and BILATERAL in wanted:
            return None
        return Judgement(max(anatomy.score - 1, 1), False, "The side is not given.")
    reason = f"The side is {' and '.join(sorted(wanted))}, not {' and '.join(sorted(answer.side))}."
    if anatomy.score == 1 and strays(answer, target.mentioned) and answer.side | wanted == {LEFT, RIGHT}:
        return Judgement(0, False, f"{anatomy.reason} {reason}")
    graded = [grade for grade, prose in enumerate(rubric.prose[:3]) if speaks_of_wrong_side(prose)]
    sure = anatomy.sure and agreement is Agreement.WRONG and len(graded) < 2
    return Judgement(max(graded, default=1), sure, reason)


def _spans_both_sides(sides: set[str]) -> bool:
    return BILATERAL in sides or sides >= {LEFT, RIGHT}


def _scatter_limit(answer: Reading, target: Target, targets: list[Target]) -> Judgement | None:
    """Naming more sites must not raise the chance of full marks."""
    known = [site for each in targets for site in each.mentioned]
    astray = strays(answer, known)
    regions = [site for site in target.regions if VAST not in site.signs]
    outside = [
        site
        for site in astray
        if not any(site.in_line_with(region) for region in regions) and not any(map(site.touches, known))
    ]
    if answer.hedged and outside:
        return Judgement(1, False, f"Hedges between the reference site and “{outside[0].name}”.")
    if answer.hedged and (astray or _other_layers(answer, target)):
        return Judgement(2, False, "Hedges between substructures.")
    listed = [site for site in outside if site in answer.sites(*CLAIMED, field=REGION)]
    if len(outside) >= 3 or len(listed) >= 2:
        return Judgement(1, False, "Lists several sites that the reference does not have.")
    distant = [site for site in listed if not any(site.families & other.families for other in known)]
    if distant or len(outside) >= 2 or (len(astray) >= 2 and not _one_structure(astray, target)):
        return Judgement(2, False, f"Also names “{astray[0].name}”, which the reference does not have.")
    return None


def _one_structure(astray: list[Site], target: Target) -> bool:
    """Whether the further sites all border the substructure, and so only describe it."""
    return all(any(map(site.touches, target.regions + target.parts)) for site in astray)


def _other_layers(answer: Reading, target: Target) -> bool:
    return any(
        WIDESPREAD in site.signs and not any(map(site.in_line_with, target.mentioned))
        for site in answer.sites(*CLAIMED)
    )


def _as_rubric_example(answer: Reading, target: Target, rubric: Rubric) -> Judgement | None:
    for grade, examples in enumerate(rubric.examples):
        for text in examples:
            example = read_place(place_from_line(text), target.implied)
            side = compare_sides(answer.side, example.side or target.reading.side)
            if side is Agreement.SAME and _content(example) == _content(answer):
                found = Judgement(grade, True, f"The rubric gives {grade} to “{text}”.")
                return found if _is_accounted_for(answer, example, grade) else doubted(found)
    return None


def _content(reading: Reading) -> tuple[object, ...]:
    return set(narrowest(reading.sites(*CLAIMED))), reading.loose_words(), reading.levels, reading.hedged


def _names_sites(rubric: Rubric) -> bool:
    """Whether the rubric speaks of this case's anatomy, and is not just the default scale."""
    return any(read_place(Place(region=prose)).sites(*CLAIMED) for prose in rubric.prose if prose)
