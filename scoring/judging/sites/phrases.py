"""Finds the names of sites in runs of words."""

from functools import lru_cache
from typing import NamedTuple

from scoring.judging.sites.clauses import Role
from scoring.judging.sites.hierarchy import VAST, WIDESPREAD, Phrase, Site, hierarchy
from scoring.judging.sites.words import position_words, stem

_LONGEST_NAME = 5
_PREFIXES = ("hemi", "intra", "bi", "peri", "para", "juxta", "mid")
_CRANIAL, _NERVE = "crani", "nerv"


class Piece(NamedTuple):
    """A name, or one word that is none."""

    stems: Phrase
    senses: list[Site]
    role: Role
    field: int
    run: int


def find_pieces(words: list[str], role: Role, field: int, run: int) -> list[Piece]:
    """The longest name wins, from left to right."""
    phrases = hierarchy().phrases
    stems = [part for word in words for part in _stems_of(word)]
    if _NERVE in stems and any(word.isdigit() for word in stems):
        stems = _as_cranial_nerve(stems)
    pieces, start = [], 0
    while start < len(stems):
        for end in range(min(len(stems), start + _LONGEST_NAME), start, -1):
            senses = phrases.get(tuple(sorted(stems[start:end])))
            if senses:
                break
        pieces.append(Piece(tuple(stems[start:end]), senses or [], role, field, run))
        start = end
    return pieces


def complete(pieces: list[Piece]) -> list[Piece]:
    """Join names that are written apart: "femur | neck", or "transverse and sigmoid sinuses"."""
    return [_completed(piece, pieces) if len(piece.stems) < 3 else piece for piece in pieces]


def _completed(piece: Piece, pieces: list[Piece]) -> Piece:
    phrases = hierarchy().phrases
    for other in pieces:
        if (
            other is piece
            or not other.senses
            or (other.role is not piece.role and other.role is not Role.MAIN)
        ):
            continue
        joined = phrases.get(tuple(sorted(piece.stems + other.stems)), [])
        if inside := [site for site in joined if _refines(site, piece, other)]:
            return piece._replace(senses=inside)
        lent = []
        if other.field == piece.field and 0 < other.run - piece.run <= 2 and len(piece.stems) == 1:
            lent = [other.stems[1:], other.stems[-1:]]
        elif other.field == piece.field and other.run == piece.run - 1 and piece.stems[0].isdigit():
            lent = [other.stems[:1]]
        for stems in lent:
            senses = phrases.get(tuple(sorted(piece.stems + stems))) if stems else None
            if senses:
                return piece._replace(senses=senses)
        if len(piece.stems) == 1:
            # The other may go by another name, as "MCA" does in "middle cerebral artery | bifurcation".
            is_whole = len(other.senses) == 1 and WIDESPREAD not in other.senses[0].signs
            for site in other.senses[0].parts:
                if piece.stems[0] in _last_stems(site) and (not piece.senses or is_whole):
                    return piece._replace(senses=[site])
    return piece


def _refines(site: Site, piece: Piece, other: Piece) -> bool:
    """The cortex of the kidney is the renal cortex, but the striatum beside it is no striate cortex."""
    if site.lineage.isdisjoint(other.senses):
        return False
    if len(piece.senses) != 1 or {VAST, WIDESPREAD} & set(piece.senses[0].signs):
        return piece.field >= other.field or not piece.senses
    return piece.senses[0] in site.lineage and piece.field >= other.field


@lru_cache(maxsize=4096)
def _last_stems(site: Site) -> frozenset[str]:
    """What a part is called once its whole is known: "head" for the pancreatic head."""
    whole = {stem(word) for parent in site.parents for name in parent.names for word in name.lower().split()}
    own = [{stem(word) for word in name.lower().split()} - whole - {""} for name in site.names]
    return frozenset(word for words in own if len(words) == 1 for word in words)


def _as_cranial_nerve(stems: list[str]) -> list[str]:
    """Write "eighth nerve" and "cranial nerve VIII" as "CN 8"."""
    return ["cn" if word == _NERVE else word for word in stems if word != _CRANIAL]


@lru_cache(maxsize=16384)
def _stems_of(word: str) -> tuple[str, ...]:
    """A compound such as "frontoparietal" or "hemipons" gives the stems of its parts."""
    known, whole = hierarchy().stems, stem(word)
    if not whole:
        return ()
    if whole in known or whole in position_words() or len(word) > 40:
        return (whole,)
    for prefix in _PREFIXES:
        if word.startswith(prefix) and len(word) > len(prefix) + 2:
            rest = _stems_of(word[len(prefix) :])
            if rest and known.issuperset(rest):
                return (stem("mid"), *rest) if prefix == "mid" else rest
    for cut in range(5, len(word) - 3):
        if word[cut - 1] == "o" and stem(word[:cut]) in known:
            rest = _stems_of(word[cut:])
            if rest and known.issuperset(rest):
                return (stem(word[:cut]), *rest)
    return (whole,)
