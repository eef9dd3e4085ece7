"""The rule judge with a project's synonyms. It needs no Django.

A synonym in an answer is put into the reference's words, or else into its term's, and the judge reads that
as it would any answer. So a denial, a hedge or the wrong side costs what it always does.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from cases.terms.quotes import Swap, quoting
from cases.vocabulary import is_known, lines, root
from scoring.judging import diagnoses, locations
from scoring.judging.clauses import MAX_LENGTH
from scoring.judging.diseases import catalogue
from scoring.judging.lexicon import lexicon
from scoring.judging.reference import DiagnosisReference, Judgement, Place, SiteReference
from scoring.terms.synonyms import TOKEN, Synonyms, Thesaurus, is_abbreviation, key_of
from scoring.text import normalise
from scoring.words import stem

_SIDES = frozenset({"left", "right", "bilateral"})
_DENIALS = frozenset({"no", "not", "without"})
# English words that deny, or give a side, in another language.
_FALSE_FRIENDS = frozenset(
    {"links", "sin", "sans", "pas", "ne", "gauche", "droit", "sinister", "dexter", "li", "re"}
)
# The list of English words has no short ones.
_SHORT_WORDS = _DENIALS | {"or", "vs", "due", "to", "of", "in", "and", "the"}

_BEFORE, _AFTER = re.compile(r"\b(\w+)[ -]$"), re.compile(r"[ -](\w+)")


class _Reading(NamedTuple):
    parts: tuple[str, ...]
    swaps: list[Swap]
    # Whether it rests on a term that the reference does not use.
    is_indirect: bool = False


def grade_diagnosis(answer: str, reference: DiagnosisReference, thesaurus: Thesaurus) -> Judgement:
    return _diagnosis(answer, reference, thesaurus)[0]


def grade_list(answers: Sequence[str], reference: DiagnosisReference, thesaurus: Thesaurus) -> Judgement:
    as_written = diagnoses.grade_list(answers, reference)
    if not thesaurus.diseases:
        return as_written
    readings = [_diagnosis(answer, reference, thesaurus, in_list=True)[1] for answer in answers]
    if not (swaps := [swap for each in readings for swap in each.swaps]):
        return as_written
    found = diagnoses.grade_list([each.parts[0] for each in readings], reference)
    return as_written if found == as_written else _explained(found, swaps, thesaurus)


def grade_location(answer: Place, reference: SiteReference, thesaurus: Thesaurus) -> Judgement:
    as_written = locations.grade_location(answer, reference)
    if not thesaurus.sites:
        return as_written
    examples = (text for texts in reversed(reference.rubric.examples) for text in texts)
    own = _parts(reference.dominant)
    reading = _read(_parts(answer), thesaurus.sites, own, [*reference.others, *examples])
    if reading.swaps:
        found = locations.grade_location(Place(*reading.parts), reference)
        if _is_better(found, as_written, reading):
            return _explained(found, reading.swaps, thesaurus, of_sites=True)
    return as_written


def is_synonym(answer: str, diagnosis: str, thesaurus: Thesaurus) -> bool:
    """Whether the two are whole names of one disease."""
    concept = thesaurus.diseases.concept_of(answer)
    is_same = concept is not None and concept == thesaurus.diseases.concept_of(diagnosis)
    return is_same and _in_place_of(answer, diagnosis) != answer


def _parts(place: Place) -> tuple[str, ...]:
    return place.laterality, place.region, place.substructure


def _diagnosis(
    answer: str, reference: DiagnosisReference, thesaurus: Thesaurus, *, in_list: bool = False
) -> tuple[Judgement, _Reading]:
    as_written = diagnoses.grade_diagnosis(answer, reference)
    if thesaurus.diseases:
        examples = (text for texts in reversed(reference.rubric.examples) for text in texts)
        others = [*examples, *reference.differential]
        reading = _read((answer,), thesaurus.diseases, [reference.diagnosis], others)
        if reading.swaps and not _names_another(answer, reference, thesaurus.diseases):
            found = diagnoses.grade_diagnosis(reading.parts[0], reference)
            # An entry of the differential counts in a list, whatever it earns alone.
            counts = in_list and found.score == as_written.score and not reading.is_indirect
            if counts or _is_better(found, as_written, reading):
                return _explained(found, reading.swaps, thesaurus), reading
    return as_written, _Reading((answer,), [])


def _names_another(answer: str, reference: DiagnosisReference, names: Synonyms) -> bool:
    """Whether a synonym is only part of another disease's name, as in portal hypertension or heat stroke."""
    plain = {*_SHORT_WORDS, *key_of(reference.diagnosis).split()}
    for _, start, end in names.find(answer):
        said, before, after = answer[start:end], _BEFORE.search(answer[:start]), _AFTER.match(answer[end:])
        longer = [f"{before[1]} {said}"] if before and key_of(before[1]) not in plain else []
        longer += [f"{said} {after[1]}"] if after and key_of(after[1]) not in plain else []
        # An abbreviation before a disease is its site or cause, as in "PA aneurysm".
        if after and is_abbreviation(said) and key_of(after[1]) not in plain and _is_disease(after[1]):
            return True
        if any(diagnoses.grade_diagnosis(text, DiagnosisReference(said)).score == 1 for text in longer):
            return True
    return False


def _is_disease(word: str) -> bool:
    return bool(catalogue().find(lexicon().words(word.lower()))[0])


def _is_better(found: Judgement, as_written: Judgement, reading: _Reading) -> bool:
    if reading.is_indirect and found.score == 3 and not found.sure:
        return False
    return (found.score, found.sure) > (as_written.score, as_written.sure)


def _explained(
    found: Judgement, swaps: Iterable[Swap], thesaurus: Thesaurus, *, of_sites: bool = False
) -> Judgement:
    return Judgement(
        found.score, found.sure, f"{found.reason} {quoting(swaps, thesaurus, of_sites=of_sites)}"
    )


def _read(parts: tuple[str, ...], names: Synonyms, own: Sequence[str], others: Sequence[str]) -> _Reading:
    """It has no swaps if a word is left that the judge cannot read, since that may deny, or give a side."""
    as_written = _Reading(parts, [])
    if max(map(len, parts)) > MAX_LENGTH:
        return as_written
    found = [list(names.find(part)) for part in parts]
    if not any(found):
        return as_written
    wordings: dict[str, str] = {}
    for text in (*own, *others):
        for concept, start, end in names.find(text[:MAX_LENGTH]):
            wordings.setdefault(concept, text[start:end])
    read, swaps, rest, is_indirect = [], [], [], False
    for part, named in zip(parts, found, strict=True):
        pieces, done = [], 0
        for concept, start, end in named:
            said = part[start:end]
            meant = _in_place_of(said, wordings.get(concept, names.titles[concept]))
            if normalise(meant) != normalise(said):
                swaps.append(Swap(said, meant))
                is_indirect |= concept not in wordings
            rest.append(part[done:start])
            pieces += [part[done:start], meant]
            done = end
        rest.append(part[done:])
        read.append(_joined([*pieces, part[done:]]))
    given = set(key_of(" ".join(own)).split())
    if all(key_of(word) in given or _is_english(word) for word in TOKEN.findall(" ".join(rest))):
        return _Reading(tuple(read), swaps, is_indirect)
    return as_written


def _joined(pieces: list[str]) -> str:
    """Every second piece is a name. Two that touch, as they do in Chinese, must not run into one word."""
    return "".join(piece or " " for piece in pieces).strip()


def _in_place_of(said: str, meant: str) -> str:
    """No list may take a side or a denial out of an answer."""
    ours, theirs = key_of(said).split(), key_of(meant).split()
    if ours[0] in _DENIALS and _DENIALS.isdisjoint(theirs):
        return said
    if lost := sorted(_SIDES.intersection(ours).difference(theirs)):
        return " ".join([*lost, meant]) if _SIDES.isdisjoint(theirs) else said
    return meant


def _is_english(word: str) -> bool:
    plain = word.casefold()
    if plain in _FALSE_FRIENDS or not plain.isascii():
        return False
    is_listed = plain in _SHORT_WORDS or not _english().isdisjoint((plain, plain.removesuffix("s")))
    return is_listed or not plain.isalpha() or is_known(root(word)) or stem(word) in lexicon().known


@cache
def _english() -> frozenset[str]:
    return frozenset(" ".join(lines("english")).casefold().split())
