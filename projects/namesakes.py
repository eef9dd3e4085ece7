"""Names that may be one person's. Someone with two accounts could settle a question alone."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, permutations

from projects.models import Member, Project, Role
from scoring.errors import InputError
from scoring.words import folded, plain_letters

_TITLE = re.compile(
    "dr|dra|doctor|dott|dottssa|prof|professor|pd|priv|doz|med|univ|mr|mrs|ms|miss|sir|herr|frau|mme"
    "|md|phd|mbbs|mbchb|frcr|frcpc|franzcr|msc|mph|jr",
    re.IGNORECASE,
)
# Sharing one of these makes no namesakes: "Reader" is not "Reader B".
_ROLES = frozenset({"the", "demo", "lead", "curator", "reader", "rater", "adjudicator", "radiologist"})
_MOST_WORDS = 5


class NamesakeError(InputError):
    """Nothing was done. It can be repeated, with word that this is someone else."""

    def __init__(self, members: list[Member]) -> None:
        super().__init__(f"This may be {' or '.join(map(str, members))}, whom the project has already.")
        self.members = members


@dataclass(frozen=True)
class _Name:
    words: tuple[str, ...]
    numbers: tuple[str, ...]
    # The same with short runs of capitals taken as initials, as in "Smith JA".
    parts: tuple[str, ...]
    # How it may be written as one word: "smithjane", "jsmith" or "js".
    joined: frozenset[str]
    # Namesakes share one of these, which rules most pairs out quickly.
    signs: frozenset[str]


@lru_cache(maxsize=4096)
def _parsed(name: str) -> _Name:
    text = re.sub(r"\b(M\.D|Ph\.D)\b", "", plain_letters(name.partition("@")[0]))
    found = re.findall(r"[^\W\d_]+", text)
    written = [word for word in found if not _TITLE.fullmatch(word)] or found
    words = tuple(map(folded, written))
    parts = tuple(
        folded(part)
        for word in written
        for part in (word if word.isupper() and len(word) < 4 and not text.isupper() else [word])
    )
    joined = {"".join(words)}
    if 1 < len(words) <= _MOST_WORDS:
        first, last = words[0], words[-1]
        joined |= set(map("".join, permutations(words)))
        if _ROLES.isdisjoint(words):
            initials = "".join(word[0] for word in words)
            joined |= {first[0] + last, initials[:-1] + last, last + first[0], initials, first[0] + last[0]}
    return _Name(
        words, tuple(re.findall(r"\d+", text)), parts, frozenset(joined), frozenset({*joined, *words, *parts})
    )


def _fits_into(short: tuple[str, ...], long: tuple[str, ...]) -> bool:
    """Each word has its like or its initial in the longer name, and one is shared in full."""
    if not any(len(word) > 1 and word not in _ROLES and word in long for word in short):
        return False
    left, unmatched = list(long), []
    for word in short:
        if word in left:
            left.remove(word)
        else:
            unmatched.append(word)
    for word in sorted(unmatched, key=len, reverse=True):
        like = next((each for each in left if word == each[0] or each == word[0]), None)
        if like is None:
            return False
        left.remove(like)
    return True


def may_be_one_person(first: str, second: str, *, numbers_differ: bool = False) -> bool:
    """Whatever their case, accents, titles, order and initials.

    "jsmith2" is just what a second account is called, so a number on one side counts only if asked.
    """
    a, b = _parsed(first), _parsed(second)
    if a.numbers != b.numbers and (numbers_differ or (a.numbers and b.numbers) or not (a.words and b.words)):
        return False
    if not (a.words or a.numbers) or a.signs.isdisjoint(b.signs):
        return False
    if "".join(a.words) in b.joined or "".join(b.words) in a.joined:
        return True
    return any(_fits_into(x, y) or _fits_into(y, x) for x, y in ((a.words, b.words), (a.parts, b.parts)))


def names_of(member: Member) -> set[str]:
    return {member.name, member.user.name, member.user.username} if member.user else {member.name}


def goes_by(member: Member, names: Iterable[str], *, numbers_differ: bool = False) -> bool:
    own = names_of(member)
    return any(may_be_one_person(a, b, numbers_differ=numbers_differ) for a in names for b in own)


def people_in(project: Project) -> list[Member]:
    """With those who were removed, and those known only from a spreadsheet."""
    return [each for each in project.members.select_related("user", "same_as") if not each.has(Role.AGENT)]


def namesakes_of(project: Project, *names: str) -> list[Member]:
    """Each person once, by the account that they use."""
    found = {(each.same_as or each).pk for each in people_in(project) if goes_by(each, names)}
    return list(project.members.filter(pk__in=found).select_related("user"))


def namesake_pairs(project: Project, people: Collection[Member]) -> list[tuple[Member, Member]]:
    """Less those of whom a lead has said that they are one person, or two."""
    settled = set(map(frozenset, project.declarations.values_list("member", "other")))
    return [
        (a, b)
        for a, b in combinations([each for each in people if not each.same_as_id], 2)
        if frozenset((a.pk, b.pk)) not in settled and goes_by(a, names_of(b))
    ]
