"""Turning text into terms of the vocabulary, through typing errors and words with two meanings."""

import re
from functools import lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

from scoring.matching.vocabulary import (
    UNLISTED,
    Term,
    correctable_words,
    known_words,
    lexicon,
    longest_phrases,
    rewrites,
    singulars,
)
from scoring.matching.words import words_of

_SEGMENTS = {"c": "cervical spine", "t": "thoracic spine", "l": "lumbar spine", "s": "sacrum"}
_LEVEL = re.compile(r"c[1-8]|[td]([3-9]|1[0-2])|l[1-5]|s[1-5]")
# T1 and T2 are sequences, unless another level or one of these words stands beside them.
_VERTEBRA = re.compile(r"\b(?:(?<=c[1-8] )t[12]|t[12](?= (?:to )?t(?:[3-9]|1[0-2])\b| level| vertebra))\b")
_SPINAL = re.compile(r"\b(spine|spinal|cord|vertebrae?|myelo\w*|dis[ck]s?)\b")
_SLIPS = {"mir": "mri", "rmi": "mri", "mrii": "mri", "haed": "head", "hed": "head", "nekc": "neck"}
_DISEASE_ENDING = re.compile(r"(itis|omas?|osis|pathy|algia)$")


def cue(name: str) -> Term:
    return Term("cue", name)


def terms_of(text: str) -> list[Term]:
    """The cue "hint" goes before a region that may not be the one to examine, as in "brain tumour"."""
    line = " ".join(_corrected(word) for word in words_of(text))
    for pattern, replacement in rewrites():
        line = pattern.sub(replacement, line)
    line = _VERTEBRA.sub("t3", line)
    found = list(longest_phrases(line.split(), lexicon()))
    terms: list[Term] = []
    for index, (phrase, term) in enumerate(found):
        if phrase == "withcontrast":
            terms.append(cue("with"))
        around = found[max(index - 4, 0) : index + 6]
        for each in _in_context(phrase, term, around):
            is_hint = each.kind == "region" and _is_in_a_diagnosis(found[index : index + 5])
            terms += [cue("hint"), each] if is_hint else [each]
        if phrase == "of" and _leads_to_an_unlisted_region(found[max(index - 1, 0) : index + 5]):
            terms += [cue("hint"), Term("region", UNLISTED)]
    return terms


def _is_in_a_diagnosis(onward: list[tuple[str, Term]]) -> bool:
    following = next((term for phrase, term in onward if phrase != onward[0][0]), None)
    return following is not None and names_a_disease(following)


def _leads_to_an_unlisted_region(around: list[tuple[str, Term]]) -> bool:
    """As in "MRI of the" before a word that is neither a region nor a disease."""
    before, *after = (term for _, term in around)
    named = [term for term in after if term.name not in ("filler", "left", "right", "both", *".,()")]
    is_unknown = bool(named) and named[0].kind == "word" and not any(map(names_a_disease, named))
    return is_unknown and (before.kind in ("modality", "technique") or before == cue("imaging"))


def _in_context(phrase: str, term: Term, around: list[tuple[str, Term]]) -> list[Term]:
    if term.kind == "word":
        if _LEVEL.fullmatch(phrase):
            return [Term("region", _SEGMENTS[phrase[0].replace("d", "t")])]
        if phrase in ".,()":
            return [cue(phrase)]
        return [term]
    if term == cue("disease"):
        is_report = around[0][0] == phrase == "pathology"
        return [Term("modality", "histopathology") if is_report else Term("word", phrase)]
    if phrase not in ("thoracic", "cervical", "vertebral", "echo", "toe", "kub"):
        return [term]
    names = {each.name for _, each in around}
    is_spinal = _SPINAL.search(" ".join(words for words, _ in around))
    if phrase == "thoracic" and is_spinal:
        return [Term("region", "thoracic spine")]
    if phrase == "thoracic" and names & {"MRI", "T1", "T2", "STIR"} and "angiography" not in names:
        return [term, Term("region", "thoracic spine")]
    is_vascular = names & {"ultrasound", "Doppler", "angiography", "DSA"}
    if phrase == "cervical" and is_vascular and not is_spinal:
        return [Term("region", "neck")]
    if phrase == "vertebral" and is_vascular:
        return [Term("region", "neck vessels")]
    if phrase == "toe" and len(around) == 1:
        return [Term("technique", "transoesophageal")]
    if phrase == "echo" and not names & {"MRI", "T1", "T2", "DWI"}:
        return [Term("modality", "ultrasound"), Term("region", "heart")]
    if phrase == "kub" and len(around) <= 2 and not any(each.kind == "modality" for _, each in around):
        return [Term("modality", "radiography"), term]
    return [term]


def names_a_disease(term: Term) -> bool:
    if term.kind == "word" and not _DISEASE_ENDING.search(term.name):
        _, term = next(longest_phrases([term.name], lexicon()))
        return term == cue("disease")
    return term.kind == "word" or term == cue("disease")


@lru_cache(maxsize=8192)
def _corrected(word: str) -> str:
    known = known_words()
    if word in known or not known.isdisjoint(singulars(word)):
        return word
    if not 5 <= len(word) <= 30 or _DISEASE_ENDING.search(word):
        return _SLIPS.get(word, word)
    slips = 2 if len(word) >= 10 else 1
    for near, _, _ in process.extract(word, correctable_words(), scorer=OSA.distance, score_cutoff=slips):
        # Short words have many neighbours, so for them a wrong letter does not count as a slip.
        is_plausible = len(word) > 5 or len(near) > len(word) or sorted(near) == sorted(word)
        if near[0] == word[0] and len(near) >= 5 and is_plausible:
            return near
    return word
