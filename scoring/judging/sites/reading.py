"""What a written place says: its side, sites, levels and positions."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from scoring.judging.reference import Place
from scoring.judging.sites.clauses import Role, split_runs
from scoring.judging.sites.hierarchy import VAST, WIDESPREAD, Site, hierarchy, implied_by
from scoring.judging.sites.levels import parts_of_spine, take_levels
from scoring.judging.sites.phrases import Piece, complete, find_pieces
from scoring.judging.sites.sides import LATERALITY_WORDS, SIDE_WORDS, Side, read_side
from scoring.judging.sites.words import position_words

LATERALITY, REGION, SUBSTRUCTURE = range(3)
# No real site is this long, and joining names takes time with the square of their number.
_MOST_CHARACTERS = 600


class Mention(NamedTuple):
    """One site, or one word outside the hierarchy."""

    site: Site | None
    stems: tuple[str, ...]
    role: Role
    field: int


class Reading(NamedTuple):
    side: Side
    mentions: tuple[Mention, ...]
    levels: frozenset[int]
    hedged: bool

    def sites(self, *roles: Role, field: int | None = None) -> list[Site]:
        return [m.site for m in self.mentions if m.site and m.role in roles and field in (None, m.field)]

    def stems(self, *roles: Role) -> set[str]:
        return {word for mention in self.mentions if mention.role in roles for word in mention.stems}

    def loose_words(self, field: int | None = None) -> set[str]:
        """Positions and unknown words."""
        return {
            m.stems[0]
            for m in self.mentions
            if not m.site and m.role is Role.MAIN and field in (None, m.field)
        }

    def unknown_words(self, field: int | None = None) -> set[str]:
        return self.loose_words(field) - position_words()

    def strange_words(self) -> set[str]:
        """The unknown words, in whatever clause."""
        return {mention.stems[0] for mention in self.mentions if not mention.site} - position_words()

    def qualifiers(self) -> dict[Site, set[str]]:
        """For each site that is claimed, the loose words that stand directly before it."""
        found: dict[Site, set[str]] = {}
        for before, mention in pairwise(self.mentions):
            if (
                mention.site
                and not before.site
                and before.field == mention.field
                and before.role is Role.MAIN
            ):
                found.setdefault(mention.site, set()).add(before.stems[0])
        return found


def place_from_line(line: str) -> Place:
    """From free text, or from `side | region | substructure`."""
    return Place(*line.split("|", 2)) if "|" in line else Place(region=line)


@lru_cache(maxsize=8192)
def read_place(place: Place, context: frozenset[Site] = frozenset()) -> Reading:
    """The context settles names that the place itself leaves open, such as a bare "ventricle"."""
    pieces: list[Piece] = []
    side_words: tuple[list[str], list[str]] = ([], [])
    levels: frozenset[int] = frozenset()
    hedged = False
    for field, text in enumerate((place.laterality, place.region, place.substructure)):
        if not text or text.lower() in SIDE_WORDS:
            side_words[field != LATERALITY].append(text.lower())
            continue
        text, found = take_levels(text[:_MOST_CHARACTERS])
        levels |= found
        skipped = LATERALITY_WORDS if field == LATERALITY else SIDE_WORDS
        for number, (words, role) in enumerate(split_runs(text)):
            if role is Role.MAIN or role is Role.ASIDE or (field == LATERALITY and role is Role.NEIGHBOUR):
                side_words[field != LATERALITY].extend(words)
            elif field == LATERALITY and role is Role.DENIED and not SIDE_WORDS.keys().isdisjoint(words):
                # "Not left" alone commits to no side, and is worse than silence.
                side_words[0].append("either")
            if words == ["or"]:
                hedged |= role is Role.MAIN and field != LATERALITY
            else:
                kept = [word for word in words if word not in skipped]
                pieces += find_pieces(kept, role, max(field, REGION), number)
    pieces = complete(pieces)
    certain = [piece.senses[0] for piece in pieces if len(piece.senses) == 1]
    if levels and certain and not any(_could_be_spinal(piece) for piece in pieces):
        levels = frozenset()
    spinal = parts_of_spine(levels) if levels else []
    own = implied_by(certain + spinal) if len(certain) < len(pieces) else frozenset()
    mentions = [
        Mention(_sense(piece, own, context), piece.stems, piece.role, piece.field) for piece in pieces
    ]
    mentions += [Mention(site, (), Role.ASIDE, SUBSTRUCTURE) for site in spinal]
    return Reading(read_side(*side_words), tuple(mentions), levels, hedged)


def _could_be_spinal(piece: Piece) -> bool:
    """Elsewhere T2 is a sequence, C6 a part of the carotid and S4 a segment of the liver."""
    spine = hierarchy().sites["Spine"]
    return any(spine in site.lineage or site.name == "Neck" for site in piece.senses)


def _sense(piece: Piece, own: frozenset[Site], context: frozenset[Site]) -> Site | None:
    if len(piece.senses) < 2:
        return piece.senses[0] if piece.senses else None

    def fit(site: Site) -> tuple[int, int, bool]:
        shared = [above for above in site.lineage & own if WIDESPREAD not in above.signs or above is not site]
        narrow = sum(VAST not in above.signs for above in shared)
        return narrow + bool(shared), bool(site.lineage & context) + (site in context), site in own

    return max(piece.senses, key=fit)
