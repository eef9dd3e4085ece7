"""Telling a kind of a one-word disease from another that borrows the word, as Ludwig angina does.

Unless the rubric accepts the answer, the first of these decides. The added word:

- makes a kind of it in ICD-10-CM (Prinzmetal angina): 3;
- makes a disease that ICD-10-CM files elsewhere (cardiac asthma): 1;
- is an organ in which the disease is not known (nutcracker oesophagus; intestinal angina): 1; 2;
- is an adjective or a word of the tables (exertional angina): 3;
- is any other surname or noun (heat stroke): 1, or 2 if the table of diseases has the name.
"""

import re
from functools import cache
from typing import NamedTuple

from scoring.judging.comparison import Claim
from scoring.judging.diseases import Kind, Mention, organs_by_word
from scoring.judging.lexicon import (
    data_lines,
    descriptors,
    lexicon,
    names_affected_part,
    optional_words,
    word_set,
    words_in,
)
from scoring.judging.marking_scheme import Anchor
from scoring.judging.reference import Judgement
from scoring.text import normalise

_ANOTHER = Judgement(1, False, "Has the reference's name, but as part of another disease's.")
_UNTOLD = Judgement(2, False, "Adds a word to the reference's name that may make it another disease's.")

_TOKEN = re.compile(r"(\w++)(?:['’]s?)?(\W*+)")
_SAYS_WHAT_IS_WRONG = re.compile(r"(?:it|path|om|os)$")
_NO_NOUN = re.compile(
    r"\w{3}(?:ic|al|ar|ed|ous|ive|oid|ing|[ao]ry|ile|ate|ble|form|ly)$|^(?:suggest|indicate|show|confirm)s?$"
)
# Nouns that only say that it is a disease.
_GENERAL = "syndrome disorder phenomenon infection"
# The chapters of ICD-10-CM that are about one system.
_SYSTEMS = {
    "G": "brain spine",
    "H": "orbit ear",
    "I": "heart brain",
    "J": "lung nose neck",
    "K": "stomach bowel liver pancreas jaw",
    "N": "kidney bladder prostate testis ovary uterus breast",
}


class _Compounds(NamedTuple):
    organs: frozenset[str] = frozenset()
    kinds: frozenset[str] = frozenset()
    others: frozenset[str] = frozenset()


@cache
def _icd_lines() -> dict[str, list[str]]:
    lines = (line.split("|") for line in data_lines("compounds"))
    return {lexicon().root(name.strip()): rest for name, *rest in lines}


@cache
def _in_icd(root: str) -> _Compounds:
    letters, kinds, others = _icd_lines().get(root, ("", "", ""))
    organs = frozenset(organ for letter in letters for organ in _SYSTEMS.get(letter, "").split())
    return _Compounds(organs, word_set(kinds), word_set(others))


def judge_compound(answer: str, claim: Claim, anchor: Anchor) -> Judgement | None:
    """For an answer that has the whole of ``anchor``. None unless a word beside the name casts doubt."""
    part = anchor.required[0]
    name = part.words - part.sites - part.sides - optional_words()
    added = frozenset().union(*(said.keys | said.sites for said in claim.mentions)) - anchor.claim.implied
    if not name or not added or len(name) > 2:
        return None
    tokens = _TOKEN.findall(normalise(answer))
    verdicts = []
    for place, (word, gap) in enumerate(tokens):
        if not name.issubset(words_in(word)) or _only_has_kinds(word, part):
            continue
        before = [each for each, joint in tokens[max(place - 1, 0) : place] if joint in (" ", "-")]
        after = [each for each, _ in tokens[place + 1 : place + 2] if gap in (" ", "-")]
        beside = [(each, False) for each in before] + [(each, True) for each in after]
        found = (
            _judge_word(each, word, part, follows=follows)
            for each, follows in beside
            if not added.isdisjoint(words_in(each))
        )
        verdicts.append(min(filter(None, found), key=lambda each: each.score, default=None))
    return verdicts[0] if verdicts and all(verdicts) else None


def _only_has_kinds(word: str, part: Mention) -> bool:
    """Whatever stands before "thyroiditis", "aneurysm" or an acronym, it is one."""
    root = lexicon().root(word)
    is_general = any(each.kind is not Kind.ENTITY for each in part.diseases)
    return bool(root.isupper() or _SAYS_WHAT_IS_WRONG.search(root) or (is_general and root in part.words))


def _judge_word(word: str, name: str, part: Mention, *, follows: bool) -> Judgement | None:
    root, name = words_in(word)[-1], lexicon().root(name)
    if not word.isalpha() or root in _in_icd(name).kinds | descriptors() | word_set(_GENERAL):
        return None
    if root in _in_icd(name).others:
        return _ANOTHER
    is_noun, usual = not _NO_NOUN.search(word), part.organs or _in_icd(name).organs
    if organs := organs_by_word().get(root):
        if not organs.isdisjoint(usual):
            return None
        if follows and is_noun:
            return _ANOTHER
        return _UNTOLD if usual and not part.diseases else None
    if not is_noun or root in lexicon().known or names_affected_part(root):
        return None
    return _UNTOLD if part.diseases and name in part.words else _ANOTHER
