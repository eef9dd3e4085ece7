"""Whose a file is. Under two names, a rater would settle questions by agreeing with themselves."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import permutations
from pathlib import PurePath

from adjudication.curation.imports.ratings.mapping import Mapping
from adjudication.gold.labels import Label
from cases.identifiers.text import stated_spans
from projects.models import Member
from scoring.text import normalise

_WITHHELD = "[name withheld]"
_DATE = r"20\d\d[._-]?[01]\d[._-]?[0-3]\d|[0-3]?\d[._-][0-3]?\d[._-](?:20)?\d\d"
# What tells a file from an earlier copy of it.
_VERSION = re.compile(
    rf"(?<![^\W_])(?:copy(?: of| \d+)?|final|v\d+|corrected|updated|revised|fixed|edited|re-?saved|new|old"
    rf"|completed?|filled|done|(?:batch|part)[ _-]?\d+|{_DATE})(?![^\W_])|\(\d+\)",
    re.IGNORECASE,
)
_NAMES_NOBODY = re.compile(
    r"(?>(?:(?:rat(?:er|ing)|read(?:er)?|score|grade|label|annotation|answer|result|review|evaluation)s?"
    rf"|data|export|template|untitled|upload|(?:work|spread)?(?:book|sheet)1?"
    rf"|{re.escape(_WITHHELD)}|[ _-])*)",
    re.IGNORECASE,
)
_NUMBERED = re.compile(
    r"(?<![a-z])(?:(?:rater|reader|reviewer|annotator|grader)[ _-]?|r(?=\d))"
    r"0*(\d+|(?<=[ _-])[a-z])(?![^\W_])",
    re.IGNORECASE,
)
# Two raters seldom give this many answers without once differing.
_MOST_ALIKE = 20


def screened(file_name: str) -> str:
    """A bare name is the rater's. With a record's number or a date of birth, it is a patient's."""
    path = PurePath(file_name)
    stem = path.stem.replace("_", " ")
    stated = [stem[start:end] for _, (start, end) in stated_spans(stem)]
    is_a_patients = (
        re.search(r"\d{7}", _VERSION.sub("", stem))
        or any(re.search(r"\d", each) for each in stated)
        or (stated and re.search(r"\b(?:patient|pt)\b", stem, re.IGNORECASE))
    )
    return _WITHHELD + path.suffix if is_a_patients else file_name


def without_version(stem: str) -> str:
    return " ".join(_VERSION.sub(" ", stem).split()).strip(" _-")


def names_nobody(name: str) -> bool:
    return bool(_NAMES_NOBODY.fullmatch(name))


def doubles(
    mapping: Mapping, members: Collection[Member], newcomers: Collection[Member], labels: Iterable[Label]
) -> list[str]:
    """Why the files of people who are new to the project seem to be someone else's."""
    shared, differing = Counter[tuple[str, str]](), set[tuple[str, str]]()
    for label in labels:
        same = label.kind.value_type.identity
        given = [(each.person, same(each.value)) for each in label.gold.answers if each.value is not None]
        for (first, value), (second, other_value) in permutations(given, 2):
            shared[first, second] += 1
            if value != other_value:
                differing.add((first, second))
    by_name, found = {normalise(each.name): each for each in newcomers}, dict[frozenset[str], str]()
    for name, file in mapping.files.items():
        if file.distinct or file.adjudicator or not (new := by_name.get(normalise(file.reader))):
            continue
        for other in (each for each in members if each != new and not _is_vouched_for(each, mapping)):
            pair = new.pseudonym, other.pseudonym
            if shared[pair] >= _MOST_ALIKE and pair not in differing:
                sign = f"all {shared[pair]:,} answers that they share are the same"
            elif (number := _number_in(new.name)) and number == _number_in(other.name):
                sign = "the names are alike"
            else:
                continue
            found[frozenset(pair)] = (
                f"{name} seems to be {other.name}'s, since {sign}. If so, give “{other.name}” as whose it "
                "is. If not, mark it as a different person's (“distinct” in a mapping)."
            )
    return list(found.values())


def _is_vouched_for(member: Member, mapping: Mapping) -> bool:
    return any(f.distinct and normalise(f.reader) == normalise(member.name) for f in mapping.files.values())


def _number_in(name: str) -> str:
    found = _NUMBERED.search(name)
    return found[1].lower() if found else ""
