"""Splitting a diagnosis into clauses, and telling what it asserts from what it denies or hedges."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from scoring.judging.diseases import Mention, mention
from scoring.judging.lexicon import Words, is_qualifier, words_in
from scoring.terms.tables import disease_entries
from scoring.text import normalise

# No diagnosis needs more, and these bound the time that any text can take.
MAX_LENGTH = 600
_MAX_CLAUSES = 24


class Role(Enum):
    LISTED = auto()
    GLOSS = auto()
    COMPANION = auto()
    CAUSE = auto()
    SETTING = auto()
    PAST = auto()
    DOUBTED = auto()
    DENIED = auto()


_ROLES = {
    Role.DOUBTED: "less likely|less probably|less probable|cannot be excluded|cannot be ruled out|"
    "not excluded|not ruled out|cannot exclude|cannot rule out|rule out|r/o|differential diagnosis|"
    "differential includes|differentials|differential|ddx|also consider",
    Role.DENIED: "without|w/o|no evidence of|no|not|neither|nor|never|rather than|instead of|as opposed to|"
    "mimicking|mimicker of|mimic of|mimics|mimic|simulating|resembling|masquerading as|mistaken for|"
    "misdiagnosed as|negative for|unlikely|excluded|ruled out|excluding|except|other than|doubt",
    Role.CAUSE: "due to|secondary to|caused by|resulting from|attributed to|attributable to|owing to|"
    "because of|2/2|d/t|c/w|from|consistent with|compatible with|in keeping with|representing|as part of|"
    "manifestation of|complicating|:",
    Role.COMPANION: "with|w/|associated with|complicated by|causing|resulting in|leading to|producing|"
    "presenting as|presenting with|manifesting as|plus|+|involving|extending|encasing|compressing|invading",
    Role.SETTING: "in the setting of|in the context of|on a background of|in a patient with|"
    "in patient with|in",
    Role.PAST: "after|following|history of|status post|s/p|previous|prior|previously",
    Role.GLOSS: "(|[|also known as|aka|i.e.|e.g.|such as|namely",
}
_ROLE_OF = {joint: role for role, joints in _ROLES.items() for joint in joints.split("|")}
_EITHER = ("or", "and/or", "/", "versus", "vs", "alternatively", "|")
_ENDS = (")", "]", ";", ". ", " - ", "but")
_AND = ("and", "&", ",")
# These may follow what they speak of: "epidermoid unlikely".
_TRAILING = re.compile(r"unlikely|excluded|ruled out|less|mimic$|^not$")
_UNSAID = re.compile(r"\b(?:not otherwise specified|with or without)|\[[\d, ]+\]")
_LIKENESS = re.compile(r"\b(?:\w++(?:['’]s)? (?:disease|syndrome)|(?!stroke)\w++)-like\b")
_NEGATIVE = re.compile(r"\b(\w++)[- ]negative\b(?! for)")
_MARK = re.compile(r"[^\w\s'’-]")
_ADJECTIVE = re.compile(r"(?:ic|al|ar|ed|ou|iv|oid)$")
_LEVELS = re.compile(r"\b([ctls])(\d\d?)[-/]([ctls]?)(\d\d?)\b")
_AS_ONE_WORD = {"at/rt": "atrt", "in situ": "insitu", "in-situ": "insitu", "1p/19q": "1p19q"}


@cache
def _joints() -> re.Pattern[str]:
    joints = sorted([*_ROLE_OF, *_EITHER, *_ENDS, *_AND], key=len, reverse=True)
    worded = "|".join(re.escape(joint) for joint in joints if joint[0].isalnum())
    marks = "|".join(re.escape(joint) for joint in joints if not joint[0].isalnum())
    return re.compile(rf"((?<![\w-])(?:{worded})(?![\w-])|{marks})")


@cache
def _joint_openers() -> frozenset[str]:
    return frozenset(joint.split()[0] for joint in (*_ROLE_OF, *_EITHER, *_ENDS, *_AND))


class Clause(NamedTuple):
    role: Role
    mention: Mention


@dataclass(frozen=True)
class Statement:
    # A hedge has one reading for each alternative.
    readings: tuple[tuple[Clause, ...], ...]
    by_slash: bool
    # What is in no clause, as "tumour-like" is.
    unread: frozenset[str]


@cache
def _bonds() -> frozenset[tuple[str, str, str]]:
    """The joints inside listed names, as in "dementia with Lewy bodies", each with its neighbours."""
    names = [
        name.lower()
        for entry in disease_entries()
        for name in entry.names
        if name.count(" ") > 1 or "/" in name
    ]
    return frozenset(
        (before[-1], joint, after[0])
        for name in names
        for (_, before), (joint, after) in pairwise(_pieces(name))
        if before and after
    )


def _pieces(text: str) -> list[tuple[str, Words]]:
    if _joint_openers().isdisjoint(text.split()) and not _MARK.search(text):
        return [("", words_in(text))]
    parts = ["", *_joints().split(text, maxsplit=4 * _MAX_CLAUSES)]
    return list(zip(parts[::2], map(words_in, parts[1::2]), strict=True))


def _bonded(pieces: list[tuple[str, Words]]) -> list[tuple[str, Words]]:
    bonded = pieces[:1]
    for (joint, words), (_, following) in pairwise([*pieces[1:], ("", ())]):
        opening, before = bonded[-1]
        if joint == "," and not words and following:
            continue
        if before and words and (before[-1], joint, words[0]) in _bonds():
            bonded[-1] = (opening, before + words)
        else:
            bonded.append((joint, words))
    return bonded


@lru_cache(maxsize=32768)
def _parse(text: str) -> Statement:
    text = _UNSAID.sub(" ", normalise(text))
    unread: frozenset[str] = frozenset()
    if "-like" in text:
        text, unread = _LIKENESS.sub(" ", text), frozenset(_LIKENESS.findall(text))
    if "negative" in text:
        text = _NEGATIVE.sub(r"non-\1", text)
    if "-" in text or "/" in text:
        text = _LEVELS.sub(lambda level: f"{level[1]}{level[2]} {level[3] or level[1]}{level[4]}", text)
    for written, word in _AS_ONE_WORD.items():
        text = text.replace(written, word)
    pieces = _pieces(text)
    if len(pieces) == 1:
        return Statement(((Clause(Role.LISTED, mention(pieces[0][1])),),), False, unread)
    reader = _Reader()
    for joint, words in _bonded(pieces):
        reader.read(joint, words)
    readings = tuple(tuple(reading[:_MAX_CLAUSES]) for reading in reader.readings[:_MAX_CLAUSES])
    if len(pieces) > _MAX_CLAUSES:
        unread |= {text}
    return Statement(readings, reader.hedges == {"/"}, unread)


def parse(text: str) -> Statement:
    return _parse(text[:MAX_LENGTH])


class _Reader:
    def __init__(self) -> None:
        self.readings: list[list[Clause]] = [[]]
        self.hedges: set[str] = set()
        self._role = Role.LISTED
        self._either = ""
        self._follows_words = False

    def read(self, joint: str, words: Words) -> None:
        clauses = self.readings[-1]
        if not words and self._follows_words and _TRAILING.search(joint):
            clauses[-1] = Clause(_ROLE_OF[joint], clauses[-1].mention)
        elif joint in _EITHER:
            self._either = joint
        else:
            self._role = self._role_after(joint)
        self._follows_words = bool(words)
        if not words:
            return
        said = mention(words)
        is_live = self._role not in (Role.DENIED, Role.DOUBTED, Role.PAST)
        if self._either and clauses and is_live:
            self._add_alternative(said)
        elif clauses and is_live and self._belongs_to(clauses[-1], said):
            clauses[-1] = Clause(clauses[-1].role, mention(clauses[-1].mention.order + words))
        else:
            clauses.append(Clause(self._role if clauses or not is_live else Role.LISTED, said))
        self._either = ""

    def _role_after(self, joint: str) -> Role:
        is_unsaid = self._role in (Role.DENIED, Role.DOUBTED, Role.PAST)
        if joint in _ENDS or (joint == "," and self._role in (Role.DENIED, Role.PAST)):
            return Role.LISTED
        # "Not consistent with" still denies, and so does "no evidence of tumour in the pons".
        if is_unsaid and (not self._follows_words or joint == "in"):
            return self._role
        return _ROLE_OF.get(joint, self._role)

    def _belongs_to(self, last: Clause, said: Mention) -> bool:
        if last.role in (Role.DENIED, Role.DOUBTED, Role.PAST):
            return False
        if self._role is Role.COMPANION and last.role is not Role.COMPANION:
            return False
        if said.is_fragment or (last.mention.is_fragment and self._role is last.role):
            return True
        # "Ependymoma, myxopapillary" is one name.
        return (
            not said.diseases and mention(last.mention.order + said.order).diseases != last.mention.diseases
        )

    def _add_alternative(self, said: Mention) -> None:
        *before, (role, last) = self.readings[-1]
        is_adjective = not last.diseases and _ADJECTIVE.search(last.order[-1]) and len(said.order) > 1
        if (last.is_fragment or is_adjective) and not said.is_fragment:  # "epidural or subdural haematoma"
            self.readings[-1][-1] = Clause(role, mention(last.order + said.order[-1:]))
        elif said.is_fragment:  # "Chiari 1 or 2"
            is_replaced = is_qualifier(last.order[-1]) or last.order[-1] in last.sites
            said = mention(last.order[: -1 if is_replaced else None] + said.order)
        is_weak = self._either not in ("versus", "vs", "alternatively")
        is_local = role in (Role.CAUSE, Role.SETTING, Role.GLOSS) or not said.is_specific
        if is_weak and role is not Role.LISTED and is_local and self._role is role:
            self.readings.append([*before, Clause(role, said)])
        else:
            self._role = Role.LISTED
            self.readings.append([Clause(Role.LISTED, said)])
        self.hedges.add(self._either)
