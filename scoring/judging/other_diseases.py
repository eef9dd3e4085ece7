"""Telling a looser name for the reference from the name of another disease, listed or not."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from scoring.judging.clauses import MAX_LENGTH, Role
from scoring.judging.comparison import Claim, speaks_of
from scoring.judging.diseases import Disease, Kind, Mention, catalogue, organs_by_word
from scoring.judging.lexicon import (
    contradicts,
    contrasted_words,
    derived_forms,
    descriptors,
    is_adjective,
    lexicon,
    names_affected_part,
    negates,
    words_in,
)
from scoring.judging.marking_scheme import Scheme
from scoring.text import normalise

_NAMING = (Role.LISTED, Role.CAUSE, Role.GLOSS)
_LEVEL = re.compile(r"[ctls]\d+", re.IGNORECASE)
_CARCINOMA = re.compile("carcinoma|cancer")

_EPONYM = re.compile(r"\b(\w++)(?:(?:['’]s?)? (?:disease|syndrome|complex)\b|['’]s$)")
_TOKEN = re.compile(r"(\w++)(?:['’]s?)?(\W*+)")
_CLOSING = ("disease", "syndrome")
_NO_SURNAME = re.compile(r"\w{3}(?:ic|al|ar|ous|ive|oid|ating|ory)$")
_ADJECTIVE = re.compile(r"\w{3}(?:ic|al|ar|ed|ous|ive|oid|ing|[ae]nt|[ao]ry|ile|ate|ble|form)$")
_DASH = re.compile("[\\u2010-\\u2013]")


def names_other(claim: Claim, own: Sequence[Mention], granted: Sequence[Mention] = ()) -> bool:
    """For an answer that falls short of ``own``. ``granted`` is what the rubric names as near misses."""
    accepted = _Accepted(claim, own, granted)
    heads = [said for role, said in claim.clauses if role in _NAMING]
    if len(heads) > 1 and not heads[0].diseases and heads[0].words.isdisjoint(accepted.words):
        del heads[0]  # "Headache due to a glioma"
    others = [said for said in heads if accepted.lists_other(said) or accepted.spells_other(said)]
    return bool(others) and not any(accepted.is_itself(said) for said in heads if said not in others)


def only_shares_words(claim: Claim, required: Sequence[Mention], whole: Claim) -> bool:
    """For an answer that has all that is required of it, and may be another disease's name all the same."""
    said, part = claim.mentions[0], required[0]
    if said.words <= whole.implied:
        return False
    if all(each.is_broad for each in required):
        # Without its site, "detachment" is no longer the name of a retinal one.
        if part.sites and not any(map(claim.has, part.sites)):
            return names_other(claim, whole.mentions)
        is_whole = all(claim.has(word) for each in whole.mentions for word in each.loose - descriptors())
        return not is_whole and _Accepted(claim, whole.mentions, ()).lists_other(said)
    hosts = [each for each in claim.mentions if not each.lineage.isdisjoint(part.diseases)]
    return _is_no_carcinoma(claim, part) or (
        bool(hosts)
        and all(_ends_otherwise(each, part, whole) or _starts_otherwise(each, whole) for each in hosts)
    )


def _starts_otherwise(said: Mention, whole: Claim) -> bool:
    """Lupus is short for the systemic disease, until another word takes the place of "systemic"."""
    name, strange = said.words - said.loose - said.sides, said.keys - whole.implied - descriptors()
    if not any(word in strange and following in name for word, following in pairwise(said.order)):
        return False
    dropped = {
        each.words[0] for each in said.principal if each in whole.diseases and name <= set(each.words[1:])
    }
    return any(map(is_adjective, dropped - descriptors() - organs_by_word().keys()))


def _ends_otherwise(said: Mention, part: Mention, whole: Claim) -> bool:
    """An eponym or an organism stands for its disease, but not in "Wernicke aphasia" or "lupus vulgaris"."""
    name, last = part.words - part.loose - part.sides, said.order[-1]
    if name <= said.words or name.isdisjoint(said.words) or whole.has(last):
        return False
    if last in said.keys:
        # A poison is the diagnosis, whether the answer speaks of its ingestion or of exposure to it.
        if name - said.words == set(catalogue().by_name["poisoning"].words):
            return False
        if names_affected_part(last) and not any(map(names_affected_part, name)):
            return False
        return last.isalpha() and last not in contrasted_words() | descriptors()
    return any(
        last in each.words and not any(map(each.is_related, whole.diseases)) for each in said.principal
    )


def _is_no_carcinoma(claim: Claim, part: Mention) -> bool:
    """Carcinoma is read as cancer, and sarcomas and melanomas are listed as cancers."""
    cancer = catalogue().by_name["cancer"]
    kinds = [each for each in claim.lineage if cancer in each.lineage and each is not cancer]
    return cancer in part.diseases and bool(kinds) and not any(_CARCINOMA.search(each.name) for each in kinds)


class _Accepted:
    def __init__(self, claim: Claim, own: Sequence[Mention], granted: Sequence[Mention]) -> None:
        self._lineage = frozenset().union(*(part.lineage for part in own))
        self._own = {disease for part in own for disease in part.diseases}
        # What the answer names with all that the reference says of it, so that further words are detail.
        self._met = {each for part in own if all(map(claim.has, part.keys)) for each in part.diseases}
        # A bare family in the rubric stands for itself, and not for each of its members.
        self._granted = {
            each for part in granted for each in part.diseases if part.keys or each not in self._lineage
        }
        self._described = [part.keys for part in granted if part.keys]
        self.words = frozenset().union(*(part.implied for part in (*own, *granted)))
        self._organs = frozenset().union(*(part.organs for part in (*own, *granted)))

    def lists_other(self, said: Mention) -> bool:
        if not said.is_specific or not self._granted.isdisjoint(said.diseases):
            return False
        return not all(each in self._lineage or self._is_subtype(each) for each in said.principal)

    def _is_subtype(self, disease: Disease) -> bool:
        return any(
            each.kind is Kind.ENTITY or (each.kind is Kind.FINDING and disease.organs & self._organs)
            for each in disease.lineage & (self._met | self._granted)
        )

    def is_itself(self, said: Mention) -> bool:
        if said.lineage & self._granted or any(keys <= said.implied for keys in self._described):
            return True
        if any(each in self._lineage and each not in self._own for each in said.principal):
            return False
        # "Lymphoma" has listed kinds, so another word before it makes another disease.
        return any(
            each.kind in (Kind.ENTITY, Kind.FINDING)
            if each in self._met
            else each.kind is Kind.ENTITY and not each.has_kinds
            for each in said.lineage & self._own
        )

    def spells_other(self, said: Mention) -> bool:
        """A family's name with a word that the reference lacks, as in "Merkel cell carcinoma"."""
        if self.is_itself(said):
            return False
        telling = said.loose - said.sites - descriptors()
        if any(map(self._is_named_by_site, said.principal)):
            telling |= {site for site in said.sites if organs_by_word()[site].isdisjoint(self._organs)}
        if self._is_same_lesion(said):
            telling = frozenset(
                word for word in telling if not contradicts(said.words, frozenset([word]), self.words)
            )
        return any(
            self.words.isdisjoint(derived_forms(word))
            and not (_LEVEL.fullmatch(word) or negates(frozenset([word]), self.words))
            for word in telling - self.words
        )

    def _is_same_lesion(self, said: Mention) -> bool:
        """A closed fracture is a fracture, while a qualifier may name another tumour or infection."""
        named = catalogue().by_name
        return (
            bool(said.principal)
            and all(
                each in self._own and each.kind in (Kind.PROCESS, Kind.FINDING) for each in said.principal
            )
            and said.lineage.isdisjoint([named["tumour"], named["infection"], named["inflammation"]])
        )

    def _is_named_by_site(self, disease: Disease) -> bool:
        """A gastric carcinoma is a disease of its own, while a cerebral abscess is an abscess."""
        if disease.kind is Kind.CATEGORY or not disease.needs_site:
            return False
        return disease not in self._own or catalogue().by_name["tumour"] in disease.lineage


class _Token(NamedTuple):
    word: str
    is_capitalised: bool
    # What stands between it and the next word.
    gap: str


def borrows_eponym(answer: str, claim: Claim, scheme: Scheme) -> bool:
    """Whether it has the reference's eponym only as "Cushing ulcer" or "Niemann-Pick" has one."""
    eponym = _eponym(scheme)
    hosts = [said for said in claim.mentions if speaks_of(said, scheme.parts[0])] if eponym else []
    return bool(hosts) and all(_is_another_name(answer, eponym, said, scheme) for said in hosts)


@lru_cache(maxsize=2048)
def _eponym(scheme: Scheme) -> str:
    """The one word that names the reference, if it needs "disease" or "syndrome" after it."""
    if not scheme.parts or any(each.kind is not Kind.ENTITY for each in scheme.parts[0].diseases):
        return ""
    part = scheme.parts[0]
    name = part.words - part.sites - part.sides - descriptors()
    for written in _EPONYM.findall(normalise(scheme.reference[0].text[:MAX_LENGTH])):
        if {lexicon().root(written)} == name and not _NO_SURNAME.search(written):
            return min(name)
    return ""


def _is_another_name(answer: str, eponym: str, said: Mention, scheme: Scheme) -> bool:
    foreign = _foreign_words(said, scheme) if eponym in said.words else None
    if not foreign:
        return False
    tokens = [
        _Token(normalise(word), word[0].isupper(), _DASH.sub("-", gap))
        for word, gap in _TOKEN.findall(answer)
    ]
    places = [place for place, token in enumerate(tokens) if eponym in words_in(token.word)]
    return bool(places) and all(
        any(not foreign.isdisjoint(words_in(word)) for word in _nouns_beside(tokens, place))
        for place in places
    )


def _foreign_words(said: Mention, scheme: Scheme) -> frozenset[str]:
    """Those that are in no listed name for the reference, and that the case gives no marks for."""
    own = scheme.parts[0].diseases
    named = [
        each.words
        for each in said.diseases
        if each.kind is not Kind.CATEGORY and each not in scheme.hallmarks
        if not any(map(each.is_related, own))
    ]
    accepted = [each.claim.implied for each in (*scheme.full_marks, *scheme.lesser) if each.grade >= 2]
    words = said.keys.union(*named).difference(descriptors(), contrasted_words(), *accepted)
    return frozenset(filter(str.isalpha, words))


def _nouns_beside(tokens: list[_Token], place: int) -> Iterator[str]:
    """The words that may make one name with the eponym."""
    if place:
        word, is_capitalised, gap = tokens[place - 1]
        # The "neuro" of "neuro-Wilson" is no surname, nor is the end of "Short-Segment".
        is_compound = place > 1 and tokens[place - 2].gap == "-"
        is_surname = is_capitalised and tokens[place].is_capitalised and not _ADJECTIVE.search(word)
        if (gap == "-" and not word.endswith("o")) or (gap == " " and is_surname and not is_compound):
            yield word
    for (_, _, gap), (word, _, _) in pairwise(tokens[place:]):
        roots = words_in(word)
        if gap not in (" ", "-") or word in _CLOSING or not roots or names_affected_part(roots[-1]):
            return
        if not _ADJECTIVE.search(word):
            yield word
