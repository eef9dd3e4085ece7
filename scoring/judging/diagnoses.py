"""Grading one diagnosis against a case's reference."""

import re
from functools import lru_cache

from scoring.judging.certainty import is_accounted_for
from scoring.judging.clauses import MAX_LENGTH, Clause, Role, Statement, parse
from scoring.judging.comparison import Claim, Fit, claim_of
from scoring.judging.diagnosis_words import lexicon
from scoring.judging.eponyms import borrows_eponym
from scoring.judging.full_marks import anchor_fit, judge_as_reference
from scoring.judging.marking_scheme import Scheme, scheme_of
from scoring.judging.other_diseases import names_other
from scoring.judging.partial_marks import judge_as_other
from scoring.judging.reference import DiagnosisReference, Judgement, doubted
from scoring.text import is_padding, normalise

_REFERENCE = Judgement(3, True, "Names the reference.")
_ABSENT = Judgement(0, True, "No diagnosis is given.")


def grade_diagnosis(answer: str, reference: DiagnosisReference) -> Judgement:
    if len(answer) <= MAX_LENGTH:
        # Many answers are the reference's own words, and those need no reading of the rubric.
        if answer.strip() and normalise(answer) == normalise(reference.diagnosis[:MAX_LENGTH]):
            return _REFERENCE
        return _grade(answer, scheme_of(reference))
    if answer.casefold().split() == reference.diagnosis.casefold().split() != []:
        return _REFERENCE
    # What was not read may take the diagnosis back.
    start = _grade(answer[:MAX_LENGTH], scheme_of(reference))
    return Judgement(min(start.score, 2), False, f"Too long to read in full. {start.reason}")


@lru_cache(maxsize=65536)
def _grade(answer: str, scheme: Scheme) -> Judgement:
    found = _grade_as_read(answer, scheme)
    if not found.sure:
        return found
    if found.score == 3 and (word := _deciding_guess(answer, scheme)):
        return Judgement(3, False, f"{found.reason} That takes “{word}” for a typing error.")
    if found is _REFERENCE or is_padding(answer) or _accounts_for(answer, scheme, found.score):
        return found
    return doubted(found)


def _accounts_for(answer: str, scheme: Scheme, grade: int) -> bool:
    statement = parse(answer)
    if statement.unread:
        return False
    if len(statement.readings) == 1:
        return is_accounted_for(statement.readings[0], scheme, grade)
    return all(
        is_accounted_for(each, scheme, _grade_reading(answer, each, scheme).score)
        for each in statement.readings
    )


def accounts_for(answer: str, reference: DiagnosisReference) -> bool:
    """Whether no word was passed over in grading it, although the grade may be unsure for another reason."""
    found = grade_diagnosis(answer, reference)
    return found.sure or (
        len(answer) <= MAX_LENGTH and _accounts_for(answer, scheme_of(reference), found.score)
    )


def plainly_names(answer: str, reference: DiagnosisReference) -> bool:
    """Whether it earns 3 by more than a resemblance, whatever detail either text adds."""
    found = _grade_as_read(answer[:MAX_LENGTH], scheme_of(reference))
    return found.score == 3 and found.sure and not _deciding_guess(answer[:MAX_LENGTH], scheme_of(reference))


def _deciding_guess(answer: str, scheme: Scheme) -> str | None:
    """A word that full marks rest on, and that may name another disease instead of being mistyped."""
    claims, answer = [claim_of(reading) for reading in parse(answer).readings], normalise(answer)
    named = " ".join(
        normalise(anchor.text[:MAX_LENGTH])
        for anchor in scheme.full_marks
        if not anchor.in_rubric or any(anchor_fit(claim, anchor) is Fit.FULL for claim in claims)
    )
    if guesses := lexicon().guesses(answer, beside=named):
        without = re.sub(rf"\b(?:{'|'.join(map(re.escape, guesses))})\b", " ", answer)
        if _grade_as_read(without, scheme).score < 3:
            return guesses[0]
    return next(iter(lexicon().guesses(named, beside=answer)), None)


def _grade_as_read(answer: str, scheme: Scheme) -> Judgement:
    if is_padding(answer):
        return _ABSENT
    statement = parse(answer)
    if scheme.reference and statement == scheme.statement:
        return _REFERENCE
    if len(statement.readings) == 1:
        return _grade_reading(answer, statement.readings[0], scheme)
    return _grade_hedge(answer, statement, scheme)


def _own_fit(claim: Claim, scheme: Scheme) -> Fit:
    return max([anchor_fit(claim, anchor) for anchor in scheme.reference], default=Fit.NONE)


def _grade_reading(answer: str, clauses: tuple[Clause, ...], scheme: Scheme) -> Judgement:
    claim = claim_of(clauses)
    if not claim.implied:
        if possible := tuple(Clause(Role.LISTED, said) for role, said in clauses if role is Role.DOUBTED):
            raised = _grade_reading(answer, possible, scheme)
            return Judgement(min(raised.score, 2), False, f"Only raises a possibility. {raised.reason}")
        return _ABSENT
    own_fit = _own_fit(claim, scheme)
    found = judge_as_reference(answer, claim, scheme, own_fit) or judge_as_other(claim, scheme, own_fit)
    if found.score >= 2 and borrows_eponym(answer, claim, scheme):
        return Judgement(1, False, "Has the reference's eponym, but in another name.")
    return found


def _grade_hedge(answer: str, statement: Statement, scheme: Scheme) -> Judgement:
    graded = [(_grade_reading(answer, reading, scheme), reading) for reading in statement.readings]
    best = max((judgement for judgement, _ in graded), key=lambda judgement: judgement.score)
    others = [(judgement, reading) for judgement, reading in graded if judgement.score < best.score]
    if not others or best.score < 2:
        return best
    rivals = [
        reading for judgement, reading in others if not _restates(judgement, reading, statement, scheme)
    ]
    if not rivals:
        return Judgement(best.score, False, best.reason)
    if best.score == 3 and len(rivals) == 1:
        return Judgement(2, True, "Hedges between the reference and another disease.")
    return Judgement(1, False, "Hedges between different diseases.")


def _restates(
    judgement: Judgement, reading: tuple[Clause, ...], statement: Statement, scheme: Scheme
) -> bool:
    """Whether an alternative is only a looser name for the reference."""
    claim = claim_of(reading)
    if _own_fit(claim, scheme) in (Fit.CATEGORY, Fit.FAMILY, Fit.VAGUE):
        return True
    is_entry = any(anchor_fit(claim, entry) is Fit.FULL for entry in scheme.differential)
    return statement.by_slash and judgement.score == 2 and judgement.sure and not is_entry


def differential_entry(answer: str, reference: DiagnosisReference) -> str | None:
    """The entry of the differential that the answer names, whatever grade the rubric gives it."""
    claim = claim_of(parse(answer).readings[0])
    if not claim.implied or is_padding(answer[:MAX_LENGTH]):
        return None
    fits = [
        (how, entry.text)
        for entry in scheme_of(reference).differential
        if (how := anchor_fit(claim, entry)) is Fit.FULL
        or (how >= Fit.FAMILY and not names_other(claim, entry.claim.mentions))
    ]
    return max(fits)[1] if fits else None
