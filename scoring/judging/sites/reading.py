"""What a written place says: its side, sites, levels and positions."""

import re
from enum import Enum, auto
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from scoring.judging.reference import Place
from scoring.judging.sites.hierarchy import (
    VAST,
    WIDESPREAD,
    Phrase,
    Site,
    fold,
    hierarchy,
    implied_by,
    lines_of_kind,
    parts_of_spine,
    position_words,
    stem,
    take_levels,
    words_of_kind,
)

_LONGEST_NAME = 5
_PREFIXES = ("hemi", "intra", "bi", "peri", "para", "juxta", "mid")
_CRANIAL, _NERVE = "crani", "nerv"

LEFT, RIGHT, BILATERAL, MIDLINE, EITHER = "left", "right", "bilateral", "midline", "either side"
Side = frozenset[str]

_LATERAL = frozenset({LEFT, RIGHT})
# These say nothing more, and are taken out of the text.
SIDE_WORDS = {
    **dict.fromkeys(("left", "lt", "l", "leftward", "sinister", "sinistra", "lhs"), LEFT),
    **dict.fromkeys(("right", "rt", "r", "rightward", "dexter", "dextra", "rhs"), RIGHT),
    **dict.fromkeys(("bilateral", "bilaterally", "bilat", "bl"), BILATERAL),
    "midline": MIDLINE,
    "unilateral": EITHER,
}
_SIDED_NAMES = {
    **dict.fromkeys(("lul", "lll", "luq", "llq", "lif", "lv", "laa"), LEFT),
    **dict.fromkeys(("rul", "rml", "rll", "ruq", "rlq", "rif", "rv"), RIGHT),
    **dict.fromkeys(("both", "bifrontal", "bitemporal", "biparietal", "bioccipital"), BILATERAL),
    **dict.fromkeys(("bithalamic", "bihemispheric", "bibasal", "bibasilar"), BILATERAL),
}
# In the other fields these describe a part, as in "central pons" and "median nerve".
_ONLY_AS_LATERALITY = {
    **dict.fromkeys(("central", "centre", "center", "median", "middle", "mid", "midsagittal"), MIDLINE),
    **dict.fromkeys(("symmetric", "symmetrical", "diffuse", "b", "bi"), BILATERAL),
    "either": EITHER,
}
_ANYWHERE = SIDE_WORDS | _SIDED_NAMES
_AS_LATERALITY = _ANYWHERE | _ONLY_AS_LATERALITY
LATERALITY_WORDS = frozenset(_AS_LATERALITY)
_WRONG_SIDE = (
    r"(wrong|incorrect|opposite|other) (side|laterality)|contralateral|(side|laterality) (is )?wrong"
)

LATERALITY, REGION, SUBSTRUCTURE = range(3)
# No real site is this long, and joining names takes time with the square of their number.
_MOST_CHARACTERS = 600


class Role(Enum):
    MAIN = auto()
    ASIDE = auto()
    SPREAD = auto()
    NEIGHBOUR = auto()
    DENIED = auto()


class Run(NamedTuple):
    words: list[str]
    role: Role


_TOKEN = re.compile(r"[^\W_]+|[,;()/&+|]|\.(?= )")
_JOINS = frozenset([",", "/", "&", "+", "|", "and", "or", "plus", "nor"])
_AFTER_NOT = frozenset(["involved", "affected"])
# Neither "non-enhancing" nor the "third" of "posterior third" is about a site.
_IGNORED = re.compile(
    r"\bnon[- ]\w+|(?<=ior|dle|tal|mal|per|wer) (?:two.)?(?:thirds?|half)\b(?! (?:ventric|nerve|cranial))"
)


@cache
def _openers() -> dict[str, Role]:
    roles = {"denial": Role.DENIED, "spread": Role.SPREAD, "neighbour": Role.NEIGHBOUR}
    return {word: role for kind, role in roles.items() for word in words_of_kind(kind)}


@cache
def _rewordings() -> tuple[re.Pattern[str], dict[str, str]]:
    plain = {
        form.replace("_", " "): line[0].replace("_", " ")
        for line in lines_of_kind("read")
        for form in line[1:]
    }
    return re.compile(rf"\b(?:{'|'.join(plain)})\b"), plain


def _tokens(text: str) -> list[str]:
    pattern, plain = _rewordings()
    text = _IGNORED.sub("", fold(text).replace("'s", ""))
    return _TOKEN.findall(pattern.sub(lambda match: plain[match[0]], text))


@lru_cache(maxsize=8192)
def _split_runs(text: str) -> list[Run]:
    """A name never spans two runs. An "or" is a run of its own."""
    tokens, openers, denies_back = _tokens(text), _openers(), words_of_kind("denial after")
    role = outside = Role.MAIN
    runs = [Run([], role)]
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        opened = openers.get(token) or openers.get(f"{token}_{following}")
        if token in denies_back or (token == "not" and following in _AFTER_NOT):
            runs[-1] = Run(runs[-1].words, Role.DENIED)
        elif opened:
            role = role if role is Role.DENIED else opened
        elif token == "(":
            outside, role = role, Role.ASIDE if role is Role.MAIN else role
        elif token == ")":
            role = outside
        elif token in (";", ".", "but") or (token == "," and role is Role.DENIED):
            role = Role.MAIN
        elif token == "or":
            runs.append(Run([token], role))
        elif token not in _JOINS:
            if token not in _AFTER_NOT:
                runs[-1].words.append(token)
            continue
        runs.append(Run([], role))
    return [run for run in runs if run.words]


class Piece(NamedTuple):
    """A name, or one word that is none."""

    stems: Phrase
    senses: list[Site]
    role: Role
    field: int
    run: int


def _find_pieces(words: list[str], role: Role, field: int, run: int) -> list[Piece]:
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


class Agreement(Enum):
    SAME = auto()
    # Midline for bilateral or the reverse, which only an unpaired structure allows.
    SYMMETRIC = auto()
    MISSING = auto()
    WRONG = auto()


def _read_side(laterality: list[str], elsewhere: list[str]) -> Side:
    """Both are lists of words, less what is negated. Two sides remain for "midline, slightly left"."""
    stated, written = _named(laterality, _AS_LATERALITY), _named(elsewhere, _ANYWHERE)
    if stated & _LATERAL and written & _LATERAL - stated:
        return frozenset({EITHER})
    if stated - {MIDLINE, EITHER}:
        return stated
    return written | (stated - {EITHER}) or stated


def _named(words: list[str], meanings: dict[str, str]) -> Side:
    found = {meanings[word] for word in words if word in meanings}
    if found >= _LATERAL and BILATERAL not in found:
        return frozenset({EITHER if "or" in words else BILATERAL})
    if BILATERAL in found and "or" in words and found & _LATERAL:
        return frozenset({EITHER})
    if found & _LATERAL and (BILATERAL not in found or ("diffuse" in words and "bilateral" not in words)):
        return frozenset(found - {EITHER, BILATERAL})
    return frozenset(found - _LATERAL)


def compare_sides(given: Side, wanted: Side) -> Agreement:
    if not wanted or given == wanted:
        return Agreement.SAME
    if wanted == {EITHER}:
        return Agreement.WRONG if BILATERAL in given else Agreement.SAME
    if given & _LATERAL and wanted & _LATERAL:
        return Agreement.SAME if given & wanted & _LATERAL else Agreement.WRONG
    if given & wanted:
        return Agreement.MISSING if wanted & _LATERAL and given == {MIDLINE} else Agreement.SAME
    if not given:
        return Agreement.SAME if wanted == {MIDLINE} else Agreement.MISSING
    return Agreement.SYMMETRIC if given | wanted == {MIDLINE, BILATERAL} else Agreement.WRONG


def speaks_of_wrong_side(prose: str) -> bool:
    return bool(prose) and re.search(_WRONG_SIDE, prose.lower()) is not None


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
        for number, (words, role) in enumerate(_split_runs(text)):
            if role is Role.MAIN or role is Role.ASIDE or (field == LATERALITY and role is Role.NEIGHBOUR):
                side_words[field != LATERALITY].extend(words)
            elif field == LATERALITY and role is Role.DENIED and not SIDE_WORDS.keys().isdisjoint(words):
                # "Not left" alone commits to no side, and is worse than silence.
                side_words[0].append("either")
            if words == ["or"]:
                hedged |= role is Role.MAIN and field != LATERALITY
            else:
                kept = [word for word in words if word not in skipped]
                pieces += _find_pieces(kept, role, max(field, REGION), number)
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
    return Reading(_read_side(*side_words), tuple(mentions), levels, hedged)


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
