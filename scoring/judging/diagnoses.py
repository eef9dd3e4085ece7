"""Grading a diagnosis or a final list against a case's reference, and saying whether the grade is sure.

Unless the rubric allows more, another named disease gets at most 1, and a contradicted qualifier at most 2.
Both limits err downwards: a family's name with a harmless but unknown word gets an unsure 1.

A list gets 3 when the reference leads and over half of the rest are different acceptable diseases, 2 when
it holds the reference or a near miss, and 1 with any acceptable entry.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from scoring.judging.clauses import MAX_LENGTH, Clause, Role, Statement, parse
from scoring.judging.comparison import Claim, Fit, claim_of
from scoring.judging.diseases import Mention, organ_names, organs_by_word
from scoring.judging.lexicon import contrasted_words, descriptors, lexicon, optional_words
from scoring.judging.marking_scheme import Anchor, Scheme, scheme_of
from scoring.judging.marks import anchor_fit, judge_as_other, judge_as_reference
from scoring.judging.other_diseases import borrows_eponym, names_other
from scoring.judging.reference import DiagnosisReference, Judgement, doubted
from scoring.text import is_padding, normalise

_REFERENCE = Judgement(3, True, "Names the reference.")
_ABSENT = Judgement(0, True, "No diagnosis is given.")

_MAX_ENTRIES = 20


def _is_accounted_for(reading: tuple[Clause, ...], scheme: Scheme, grade: int) -> bool:
    """It restates a text to which the case gives this grade, or else all of both texts is understood."""
    claim = claim_of(reading)
    for anchor in scheme.full_marks if grade == 3 else scheme.lesser:
        if (
            anchor.grade == grade
            and anchor.claim.lineage <= claim.lineage
            and _repeats_anchor(reading, anchor)
        ):
            return True
    return grade < 3 and _is_understood(reading, scheme)


def _is_understood(reading: tuple[Clause, ...], scheme: Scheme) -> bool:
    own = scheme.statement.readings
    return not scheme.statement.unread and all(
        _is_plain(reading, claim_of(each)) and _is_plain(each, claim_of(reading)) for each in own
    )


def _repeats_anchor(reading: tuple[Clause, ...], anchor: Anchor) -> bool:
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


# A list repeats answers that were graded alone. Another case has another scheme, so few need keeping.
@lru_cache(maxsize=1024)
def _grade(answer: str, scheme: Scheme) -> Judgement:
    found = _grade_as_read(answer, scheme)
    if found.score < 3 and (right := _marked_down_wrongly(answer, scheme, found)):
        return right
    if not found.sure:
        return found
    if found.score == 3 and (word := _deciding_guess(answer, scheme)):
        return Judgement(3, False, f"{found.reason} That takes “{word}” for a typing error.")
    if found is _REFERENCE or is_padding(answer) or _accounts_for(answer, scheme, found.score):
        return found
    return doubted(found)


def _marked_down_wrongly(answer: str, scheme: Scheme, found: Judgement) -> Judgement | None:
    """A rubric can list the right answer under a low grade, and a paragraph can hide it."""
    bare, statement = scheme.bare, parse(answer)
    is_restated = statement == bare.statement
    if not (is_restated or (found.sure and _own_fit(claim_of(statement.readings[0]), bare) is Fit.FULL)):
        return None
    alone = _grade_as_read(answer, bare)
    # A rubric may well give 2 to the disease without a detail that the judge would not ask for.
    if alone.score < 3 or (found.score == 2 and not alone.sure):
        return None
    score = 3 if is_restated or (alone.sure and found.score < 2) else found.score
    return Judgement(score, False, f"Names the reference, but the case marks it down. {found.reason}")


def _accounts_for(answer: str, scheme: Scheme, grade: int) -> bool:
    statement = parse(answer)
    if statement.unread:
        return False
    if len(statement.readings) == 1:
        return _is_accounted_for(statement.readings[0], scheme, grade)
    return all(
        _is_accounted_for(each, scheme, _grade_reading(answer, each, scheme).score)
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


def _differential_entry(answer: str, reference: DiagnosisReference) -> str | None:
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


def grade_list(answers: Sequence[str], reference: DiagnosisReference) -> Judgement:
    found = _grade_entries(answers[:_MAX_ENTRIES], reference)
    if found.sure and (
        len(answers) > _MAX_ENTRIES or not all(accounts_for(each, reference) for each in answers)
    ):
        return doubted(found)
    return found


def _grade_entries(answers: Sequence[str], reference: DiagnosisReference) -> Judgement:
    grades = [grade_diagnosis(answer, reference) for answer in answers]
    best = max(grades, key=lambda grade: grade.score, default=Judgement(0, True, ""))
    if grades and grades[0].score == 3:
        return _grade_rest(answers[1:], grades, reference)
    if best.score >= 2:
        found = "The reference is listed, but does not lead." if best.score == 3 else "A near miss is listed."
        return Judgement(2, best.sure and (best.score == 3 or grades[0].sure), found)
    acceptable = _acceptable(answers, grades, reference)
    if acceptable:
        reason = f"Lacks the reference; {acceptable} of {len(answers)} entries are acceptable."
        return Judgement(1, acceptable > 1 and all(grade.sure for grade in grades), reason)
    return Judgement(0, all(grade.sure for grade in grades), "No entry is the reference or acceptable.")


def _grade_rest(rest: Sequence[str], grades: list[Judgement], reference: DiagnosisReference) -> Judgement:
    lead, *others = grades
    acceptable = _acceptable(rest, others, reference)
    if not scheme_of(reference).differential:
        if any(not is_padding(answer[:MAX_LENGTH]) for answer in rest):
            return Judgement(
                3, False, "The reference leads. The case has no differential to judge the rest by."
            )
        return Judgement(2, False, "The reference leads, but nothing else is listed.")
    # A differential of one other disease cannot fill most of a list.
    possible = len({entry.text for entry in scheme_of(reference).differential})
    needed = min(len(rest) // 2 + 1, possible)
    doubtful = [grade.score > 0 for grade in others if not grade.sure]
    reason = f"The reference leads, and {acceptable} of the other {len(rest)} entries are acceptable."
    if acceptable >= needed:
        return Judgement(3, lead.sure and acceptable - sum(doubtful) >= needed, reason)
    return Judgement(2, lead.sure and acceptable + doubtful.count(False) < needed, reason)


def _acceptable(answers: Sequence[str], grades: Sequence[Judgement], reference: DiagnosisReference) -> int:
    """How many different diseases, besides the reference, are in the differential or earn marks."""
    found: set[object] = set()
    for answer, grade in zip(answers, grades, strict=True):
        if grade.score == 3:
            continue
        if entry := _differential_entry(answer, reference):
            found.add(entry)
        elif grade.score:
            found.add(tuple(said.diseases or said.words for _, said in parse(answer).readings[0]))
    return len(found)
