"""The grade of an answer that names the reference, and of one that does not."""

from functools import partial

from scoring.judging.clauses import MAX_LENGTH, Role
from scoring.judging.comparison import (
    Claim,
    Fit,
    close_family,
    fit,
    has_site,
    is_at_another_site,
    is_contradicted,
    is_narrower,
    is_replaced,
    is_wrong_side,
    sides_in,
    speaks_of,
)
from scoring.judging.compounds import judge_compound
from scoring.judging.diseases import Disease, Kind, Mention, catalogue
from scoring.judging.marking_scheme import Anchor, Scheme, precision
from scoring.judging.other_diseases import names_other, only_shares_words
from scoring.judging.reference import Judgement

_BY_FIT = {
    Fit.FULL: Judgement(2, False, "Nearly the reference, but the case asks for more."),
    Fit.VAGUE: Judgement(2, True, "Nearly the reference: a key qualifier or a part of it is missing."),
    Fit.VARIANT: Judgement(2, False, "The right disease, with another qualifier or site."),
    Fit.FAMILY: Judgement(2, True, "Names the family of the reference, but not the disease."),
    Fit.OVERLAP: Judgement(1, False, "Resembles the reference, but names something else."),
    Fit.CATEGORY: Judgement(1, False, "Names only the broad category of the reference."),
}


def anchor_fit(claim: Claim, anchor: Anchor) -> Fit:
    if len(anchor.required) == 1:
        return fit(claim, anchor.required[0])
    fits = [fit(claim, part) for part in anchor.required]
    return Fit.FULL if min(fits) is Fit.FULL else min(max(fits), Fit.VAGUE)


def judge_as_reference(answer: str, claim: Claim, scheme: Scheme, own_fit: Fit) -> Judgement | None:
    """None when the answer is neither the reference nor one of the rubric's answers for 3."""
    conflict = None
    for anchor in scheme.full_marks:
        if anchor.in_rubric:
            named = _fits_example(claim, anchor) and not _contradicts_reference(
                claim, scheme, own_fit, anchor
            )
        else:
            named = own_fit is Fit.FULL and anchor_fit(claim, anchor) is Fit.FULL
        if named and not any(_is_closer(claim, lesser, anchor) for lesser in scheme.lesser):
            if deduction := _deduction(claim, scheme, anchor):
                return deduction
            if not (found := _conflict(answer, claim, scheme, anchor)):
                return _full_marks(claim, scheme, anchor)
            # One of the rubric's answers may yet accept it.
            conflict = conflict or found
    return conflict


def _conflict(answer: str, claim: Claim, scheme: Scheme, anchor: Anchor) -> Judgement | None:
    wanted = anchor.claim
    excused = wanted.implied if anchor.in_rubric else frozenset()
    references = [own.claim for own in scheme.reference] if anchor.in_rubric else []
    if is_contradicted(claim, wanted, frozenset()) or (
        references and all(is_contradicted(claim, own, excused) for own in references)
    ):
        return Judgement(2, True, "Names the reference, but contradicts one of its qualifiers.")
    if is_replaced(claim, wanted):
        return Judgement(2, False, "Names the reference, with an unknown word in place of a qualifier.")
    if is_at_another_site(answer, claim, anchor.text[:MAX_LENGTH], wanted):
        return Judgement(2, False, "Names the reference, at another site.")
    return judge_compound(answer, claim, anchor)


def _fits_example(claim: Claim, anchor: Anchor) -> bool:
    # An example's site may be what earns it the marks, as in "filum terminale ependymoma".
    return anchor_fit(claim, anchor) is Fit.FULL and all(
        any(has_site(claim, said, part) for said in claim.mentions) for part in anchor.required
    )


def _contradicts_reference(claim: Claim, scheme: Scheme, own_fit: Fit, example: Anchor) -> bool:
    """A broad example, such as "cholesteatoma", does not excuse the wrong kind of it."""
    if any(is_narrower(claim, part) for part in example.required):
        return True
    if own_fit is not Fit.VARIANT:
        return False
    return any(part.is_contradicted_by(said) for part in scheme.parts for said in claim.mentions) and all(
        anchor_fit(example.claim, own) is not Fit.VARIANT for own in scheme.reference
    )


def _is_closer(claim: Claim, lesser: Anchor, best: Anchor) -> bool:
    """Whether the case marks down just what this answer adds to, or leaves out of, the best one."""
    if best.claim.diseases and lesser.claim.lineage.isdisjoint(best.claim.diseases):
        return False
    if lesser.features == best.features or not all(map(claim.has, lesser.features - best.features)):
        return False
    lacking = [feature for feature in best.features if not lesser.claim.has(feature)]
    if any(map(claim.has, lacking)):
        return False
    return anchor_fit(claim, lesser) is Fit.FULL


def _deduction(claim: Claim, scheme: Scheme, anchor: Anchor) -> Judgement | None:
    hosts = [clause for clause in claim.clauses if _speaks_of(clause.mention, anchor)] or claim.clauses
    if only_shares_words(claim, anchor.required, anchor.claim):
        return Judgement(1, False, "Shares a word with the reference, but names another disease.")
    sides = sides_in(frozenset().union(*(said.words for _, said in hosts)))
    if is_wrong_side(sides, scheme.sides) and not (anchor.in_rubric and sides <= anchor.claim.implied):
        return Judgement(2, True, "Names the reference, on the wrong side.")
    for denied in claim.denied:
        if denied.diseases and any(denied.diseases == part.diseases for part in scheme.all_parts):
            return Judgement(2, False, "Names the reference, but denies part of it.")
    roles = {role for role, _ in hosts}
    rivals = _rivals(claim, scheme, anchor)
    listed = [said for role, said in claim.clauses if role is Role.LISTED and not _speaks_of(said, anchor)]
    if len(rivals) > 2:
        return Judgement(1, False, "Lists several diseases without choosing one.")
    if Role.LISTED in roles and any(disease in rivals for said in listed for disease in said.diseases):
        return Judgement(2, False, "Lists the reference beside another disease, without choosing.")
    # A tumour "in the setting of" a syndrome does diagnose the syndrome.
    is_syndrome = catalogue().by_name["genetic disease"] in anchor.claim.lineage
    if roles == {Role.SETTING} and not is_syndrome and any(said.is_specific for said in listed):
        return Judgement(1 if rivals else 2, False, "Gives the reference only as another disease's setting.")
    for part in anchor.required:
        if part.diseases and part.is_broad and not part.keys and is_narrower(claim, part):
            return Judgement(2, False, "Names one kind of what the reference leaves general.")
    return None


def _speaks_of(said: Mention, anchor: Anchor) -> bool:
    return any(speaks_of(said, part) for part in anchor.required)


def _rivals(claim: Claim, scheme: Scheme, anchor: Anchor) -> set[Disease]:
    """The answer's other diseases that compete with the reference, instead of adding to it."""
    others = _strangers(claim, scheme, anchor)
    if not others:
        return set()
    competing = {disease for entry in scheme.differential for disease in entry.claim.diseases}
    tumour = catalogue().by_name["tumour"]
    return {
        disease
        for disease in others
        if disease in competing
        or not anchor.claim.lineage.isdisjoint(disease.families)
        or tumour in disease.lineage & anchor.claim.lineage
    }


def _strangers(claim: Claim, scheme: Scheme, anchor: Anchor) -> list[Disease]:
    own = [*anchor.claim.diseases, *(disease for part in scheme.all_parts for disease in part.diseases)]
    return [
        disease
        for disease in claim.diseases
        if disease.kind not in (Kind.CATEGORY, Kind.FINDING)
        and disease not in scheme.hallmarks
        and not any(map(disease.is_related, own))
    ]


def _full_marks(claim: Claim, scheme: Scheme, anchor: Anchor) -> Judgement:
    if anchor.in_rubric:
        return Judgement(3, not _rivals(claim, scheme, anchor), f"The rubric gives 3 for “{anchor.text}”.")
    if any(fit(claim, part) is not Fit.FULL for part in anchor.optional):
        return Judgement(3, False, "Names the reference, without all of its detail.")
    is_plain = all(part.is_specific and not is_narrower(claim, part) for part in anchor.required)
    is_same = all(map(claim.has, anchor.features))
    return Judgement(3, (is_plain or is_same) and not _rivals(claim, scheme, anchor), "Names the reference.")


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
