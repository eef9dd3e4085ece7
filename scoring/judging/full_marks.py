"""Whether an answer names the reference, and what may still cost it marks."""

from scoring.judging.clauses import MAX_LENGTH, Role
from scoring.judging.comparison import Claim, Fit, fit, has_site, is_narrower
from scoring.judging.diseases import Disease, Kind, catalogue
from scoring.judging.marking_scheme import Anchor, Scheme
from scoring.judging.mentions import Mention
from scoring.judging.other_diseases import only_shares_words
from scoring.judging.qualifiers import (
    is_at_another_site,
    is_contradicted,
    is_replaced,
    is_wrong_side,
    sides_in,
    speaks_of,
)
from scoring.judging.reference import Judgement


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
    return None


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
