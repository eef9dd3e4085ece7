"""The grade of an answer that does not name the reference."""

from functools import partial

from scoring.judging.comparison import Claim, Fit, close_family, fit, is_narrower
from scoring.judging.diseases import Kind
from scoring.judging.full_marks import anchor_fit
from scoring.judging.marking_scheme import Anchor, Scheme, precision
from scoring.judging.mentions import Mention
from scoring.judging.other_diseases import names_other
from scoring.judging.reference import Judgement

_BY_FIT = {
    Fit.FULL: Judgement(2, False, "Nearly the reference, but the case asks for more."),
    Fit.VAGUE: Judgement(2, True, "Nearly the reference: a key qualifier or a part of it is missing."),
    Fit.VARIANT: Judgement(2, False, "The right disease, with another qualifier or site."),
    Fit.FAMILY: Judgement(2, True, "Names the family of the reference, but not the disease."),
    Fit.OVERLAP: Judgement(1, False, "Resembles the reference, but names something else."),
    Fit.CATEGORY: Judgement(1, False, "Names only the broad category of the reference."),
}


def judge_as_other(claim: Claim, scheme: Scheme, own_fit: Fit) -> Judgement:
    fits = [(anchor, anchor_fit(claim, anchor)) for anchor in scheme.lesser]
    named = [anchor for anchor, how in fits if how is Fit.FULL or _fits_but_for_site(claim, anchor, how)]
    found = _by_nearest(claim, scheme, own_fit, fits, named)
    if found.score < 2 or _is_pardoned(claim, scheme):
        return found
    granted = [part for anchor in named if anchor.grade == 2 for part in anchor.claim.mentions]
    granted += [kind for grade, kind in scheme.descriptions if grade == 2 and kind.diseases == claim.diseases]
    # The rubric's own description in other words, with no disease in it, is no name.
    if not any(said.is_specific for said in claim.mentions) and _paraphrased(claim, scheme):
        return found
    if names_other(claim, scheme.all_parts, granted):
        return Judgement(1, False, "Is related to the reference, but names another disease.")
    return found


def _by_nearest(
    claim: Claim, scheme: Scheme, own_fit: Fit, fits: list[tuple[Anchor, Fit]], named: list[Anchor]
) -> Judgement:
    best = max(named, key=partial(_standing, claim)) if len(named) > 1 else next(iter(named), None)
    if best and _is_rubric_answer(claim, best, own_fit):
        return Judgement(best.grade, True, f"The rubric gives {best.grade} for “{best.text}”.")
    if _is_pardoned(claim, scheme) and own_fit not in (Fit.FAMILY, Fit.VAGUE):
        return Judgement(
            2, own_fit is Fit.VARIANT, "The right family but the wrong kind, for which the rubric gives 2."
        )
    described = _by_description(claim, scheme, own_fit)
    if best and not best.in_rubric and not _is_nearer_reference(claim, best, own_fit):
        is_quoted = any(anchor.in_rubric and anchor.grade and anchor.precision[0] for anchor in named)
        if described and (described.sure if described.score == 2 else not described.score and not is_quoted):
            return described
        return Judgement(1, own_fit < Fit.FAMILY, f"“{best.text}” is another entry of the differential.")
    if own_fit >= Fit.VARIANT:
        return _BY_FIT[own_fit]
    if described and described.sure and (described.score or own_fit is Fit.NONE):
        return described
    if own_fit is Fit.FAMILY:
        return _BY_FIT[own_fit]
    if best:
        # One kind of what the rubric names, as a glioblastoma is of "glioma".
        is_sibling = best.grade == 2 and best.in_rubric and _is_family_of_reference(best, scheme)
        return Judgement(1 if is_sibling else best.grade, False, f"A kind of “{best.text}”.")
    return _by_resemblance(claim, scheme, own_fit, fits, described)


def _is_rubric_answer(claim: Claim, anchor: Anchor, own_fit: Fit) -> bool:
    if not anchor.in_rubric or not _is_named_itself(claim, anchor):
        return False
    # An answer that adds enough to be nearly the reference has outgrown a lower example.
    return anchor.grade == 2 or own_fit < Fit.VARIANT or anchor.claim.implied >= claim.implied


def _fits_but_for_site(claim: Claim, anchor: Anchor, how: Fit) -> bool:
    """Lesser marks do not hang on the exact site."""
    part = anchor.required[0]
    return (
        how >= Fit.VARIANT
        and len(anchor.required) == 1
        and (part.is_specific if anchor.grade == 2 else not part.is_broad)
        and all(map(claim.has, part.keys))
        and claim.lineage.issuperset(part.diseases)
        and not any(said.is_elsewhere(part) for said in claim.mentions)
    )


def _standing(claim: Claim, anchor: Anchor) -> tuple[object, ...]:
    shared = sum(map(claim.has, anchor.features))
    qualifiers = sum(len(part.keys) for part in anchor.required)
    return anchor.precision, qualifiers, anchor.in_rubric, 2 * shared - len(anchor.features), anchor.grade


def _is_named_itself(claim: Claim, anchor: Anchor) -> bool:
    return not any(is_narrower(claim, part) for part in anchor.required)


def _is_family_of_reference(anchor: Anchor, scheme: Scheme) -> bool:
    diseases = anchor.claim.diseases
    is_bare = not any(part.keys for part in anchor.required)
    return (is_bare or anchor.precision[0] == 0) and any(p.lineage.issuperset(diseases) for p in scheme.parts)


def _is_pardoned(claim: Claim, scheme: Scheme) -> bool:
    return not claim.lineage.isdisjoint(scheme.pardoned) and not any(
        said.is_elsewhere(part) for said in claim.mentions for part in scheme.parts
    )


def _is_nearer_reference(claim: Claim, entry: Anchor, own_fit: Fit) -> bool:
    """A broad entry such as "stroke" does not pull down an answer that is nearly the reference."""
    if own_fit < Fit.FAMILY:
        return False
    if anchor_fit(claim, entry) is not Fit.FULL:
        return True
    is_entry = _is_named_itself(claim, entry) and all(map(claim.has, entry.features))
    return not is_entry and (own_fit is not Fit.VARIANT or not _is_named_itself(claim, entry))


def _by_description(claim: Claim, scheme: Scheme, own_fit: Fit) -> Judgement | None:
    """The grade whose prose describes the answer most precisely, as "a neoplasm" does a meningioma."""
    heads = [said for said in claim.mentions if said.is_specific][:1] or claim.mentions
    found = [
        (
            precision(disease),
            disease in said.diseases,
            not kind.organs.isdisjoint(said.organs),
            grade,
            disease.name,
        )
        for said in heads
        for grade, kind in scheme.descriptions
        if not said.lineage.isdisjoint(kind.diseases) and _describes(kind, said, grade, scheme, own_fit)
        for disease in kind.diseases
        if any(disease in each.lineage for each in said.principal)
    ]
    if not found:
        for category in scheme.required_categories:
            if (
                own_fit is Fit.NONE
                and heads[0].diseases
                and not any(map(category.is_related, claim.diseases))
            ):
                return Judgement(0, True, f"The rubric gives 0 for what is no {category.name}.")
        return None
    level, is_itself, _, grade, name = max(found)
    is_clear = is_itself or (grade < 2 and all(other[3] == grade for other in found if other[0] == level))
    # An unlisted name beside a broad word, as in "Rhizopus infection", may be the reference itself.
    is_clear = is_clear and not (heads[0].is_broad and heads[0].keys)
    return Judgement(grade, is_clear, f"The rubric gives {grade} for this kind of answer: {name}.")


def _describes(kind: Mention, said: Mention, grade: int, scheme: Scheme, own_fit: Fit) -> bool:
    if not said.lineage.issuperset(kind.diseases) and grade:
        return False
    if grade and any(said.is_elsewhere(part) for part in [kind, *scheme.parts]):
        return False
    if own_fit is Fit.FAMILY and said.diseases != kind.diseases:
        return False
    if grade == 2:
        # Prose for 2 describes near misses. It does not cover every member of a family that it mentions.
        is_itself = said.diseases == kind.diseases
        return is_itself and (not kind.is_broad or len(said.words & kind.words) > 2)
    return grade == 1 or own_fit is Fit.NONE


def _by_resemblance(
    claim: Claim, scheme: Scheme, own_fit: Fit, fits: list[tuple[Anchor, Fit]], described: Judgement | None
) -> Judgement:
    if close := _paraphrased(claim, scheme):
        return Judgement(2, False, f"Close to “{close.text}”, for which the rubric gives 2.")
    if own_fit is not Fit.NONE:
        return _BY_FIT[own_fit]
    if described:
        return described
    for anchor, how in fits:
        if anchor.grade and how >= Fit.FAMILY and not claim.mentions[0].is_elsewhere(anchor.required[0]):
            return Judgement(1, False, f"Close to “{anchor.text}”, an acceptable answer.")
    if any(fit(claim, part) is Fit.FULL for part in scheme.all_parts if part.diseases):
        return Judgement(1, False, "Names only a finding or the setting of the reference.")
    return _by_kinship(claim, scheme)


def _by_kinship(claim: Claim, scheme: Scheme) -> Judgement:
    pairs = [(said, part) for said in claim.mentions for part in scheme.parts]
    near = [(said, part) for said, part in pairs if not said.is_elsewhere(part)]
    if any(said.lineage & scheme.hallmarks for said, _ in near):
        return Judgement(1, False, "Names what the reference causes, but not the reference.")
    for said, part in near:
        family = close_family(said, part)
        if family and family.kind is Kind.ENTITY:
            return Judgement(1, False, f"Another kind of {family.name}.")
        if family and (family.kind is Kind.FAMILY or not said.organs.isdisjoint(part.organs)):
            return Judgement(1, False, f"Another disease of the same family: {family.name}.")
    is_understood = all(said.is_specific and part.is_specific for said, part in pairs)
    is_apart = all(said.lineage.isdisjoint(part.lineage) for said, part in near)
    is_clear = bool(pairs) and (not near or (is_understood and is_apart))
    return Judgement(0, is_clear, "Matches neither the reference nor its differential.")


def _paraphrased(claim: Claim, scheme: Scheme) -> Anchor | None:
    return next((each for each in scheme.lesser if each.grade == 2 and _paraphrases(claim, each)), None)


def _paraphrases(claim: Claim, anchor: Anchor) -> bool:
    """Whether an answer that names no disease shares most of a description's words."""
    words = anchor.claim.mentions[0].words.union(*(said.words for said in anchor.claim.mentions))
    shared = sum(map(claim.has, words))
    is_description = all(disease.kind is not Kind.ENTITY for disease in claim.diseases)
    return is_description and shared >= 3 and shared >= 0.6 * len(words)
