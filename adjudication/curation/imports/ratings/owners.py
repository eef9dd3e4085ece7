"""Whose a file is. Under two names, a rater would settle questions by agreeing with themselves.

A file's name gives its rater only if it is a member's name or has a label, such as “rater-2” or “Dr Lee”.
Any other may be a copy's name or a patient's, so the lead says whose the file is.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import permutations
from pathlib import PurePath

from adjudication.curation.imports.ratings.mapping import FileIs, Mapping
from adjudication.gold.labels import Label
from cases.identifiers.text import stated_spans
from projects.models import Member
from scoring.gold import Provenance
from scoring.text import normalise

_WITHHELD = "[name withheld]"
_DATE = r"20\d\d[._-]?[01]\d[._-]?[0-3]\d|[0-3]?\d[._-][0-3]?\d[._-](?:20)?\d\d"
# What tells a file from an earlier copy of it.
_VERSION = re.compile(
    rf"(?<![^\W_])(?:copy(?: of| \d+)?|final|v\d+|corrected|updated|revised|fixed|edited|re-?saved|new|old"
    rf"|completed?|filled|done|(?:batch|part)[ _-]?\d+|{_DATE})(?![^\W_])|\(\d+\)",
    re.IGNORECASE,
)
_NUMBERED = re.compile(
    r"(?<![a-z])(?:(?:rater|reader|reviewer|annotator|grader)[ _-]?|r(?=\d))"
    r"0*(\d+|(?<=[ _-])[a-z])(?![^\W_])",
    re.IGNORECASE,
)
_TITLED = re.compile(r"(?:dr|prof)[. _-]+[^\W\d_]+(?:[. _'’-]+[^\W\d_]+){0,2}", re.IGNORECASE)
RULES = re.compile(r"tie.?break|adjudicat|arbit|consensus|ruling", re.IGNORECASE)
_RULER = re.compile(rf"(?<![a-z])(?:{RULES.pattern})[a-z]*(?:[ _-]?\d\d?(?!\d))?", re.IGNORECASE)
# Two raters seldom agree on this share of so many answers. A copy with a few corrections does.
_MANY, _MOST_ALIKE = 20, 0.95


def screened(file_name: str) -> str:
    """With a record's number or a date of birth, it is surely a patient's name."""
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


def squeezed(name: str) -> str:
    """Other punctuation stays, since it tells 4.1 from 41."""
    return re.sub(r"(?<!\d)[\s_-]+|[\s_-]+(?!\d)", "", normalise(name))


def label_in(words: str) -> str:
    """The part of a file's name that can only mean a rater. Its other words may be anyone's name."""
    if _TITLED.fullmatch(words):
        return words
    found = [each[0] for each in _NUMBERED.finditer(words)] or _RULER.findall(words)[:1]
    return found[0] if len(found) == 1 else ""


def is_same_label(one: str, other: str) -> bool:
    return (_number_in(one) or squeezed(one)) == (_number_in(other) or squeezed(other))


def lasting(files: dict[str, FileIs]) -> dict[str, FileIs]:
    """Those worth remembering. The next “ratings.xlsx” or “skin study.xlsx” may be anyone's."""
    return {
        name: file
        for name, file in files.items()
        if label_in(without_version(PurePath(name).stem)) or _is_named_after_reader(name, file)
    }


def unowned(file_name: str) -> str:
    return (
        f"{file_name}: say whose it is. Its name does not tell, and a copy of a rater's file must not count "
        "as a second reader. Give the name that the rater has here, or a new rater's "
        "(--rater FILE=NAME or --new-rater FILE=NAME; “reader” in a mapping)."
    )


def doubles(
    mapping: Mapping, members: Collection[Member], newcomers: Collection[Member], labels: Iterable[Label]
) -> list[str]:
    """Why the files of people who are new to the project seem to be someone else's."""
    shared, alike, from_sheets = Counter[tuple[str, str]](), Counter[tuple[str, str]](), set[str]()
    for label in labels:
        same = label.kind.value_type.identity
        given = [(each.person, same(each.value)) for each in label.gold.answers if each.value is not None]
        from_sheets.update(each.person for each in label.gold.answers if each.source != Provenance.PHYSICIANS)
        for (first, value), (second, other_value) in permutations(given, 2):
            shared[first, second] += 1
            alike[first, second] += value == other_value
    by_name, found = {normalise(each.name): each for each in newcomers}, dict[frozenset[str], str]()
    # The lead has given these names with these very files.
    said = {normalise(f.reader) for name, f in mapping.files.items() if not _is_named_after_reader(name, f)}
    for name, file in mapping.files.items():
        if file.distinct or file.adjudicator or not (new := by_name.get(normalise(file.reader))):
            continue
        for other in (each for each in members if each != new and not _is_vouched_for(each, mapping)):
            pair = new.pseudonym, other.pseudonym
            if shared[pair] >= _MANY and alike[pair] >= _MOST_ALIKE * shared[pair]:
                doubt = f"seems to be {other.name}'s, since nearly all answers that they share are the same"
            elif (number := _number_in(new.name)) and number == _number_in(other.name):
                doubt = f"seems to be {other.name}'s, since the names are alike"
            elif (
                shared[pair]
                and other.pseudonym in from_sheets
                and said.isdisjoint((normalise(new.name), normalise(other.name)))
                and not _are_of_a_series(new.name, other.name)
            ):
                doubt = (
                    f"may be {other.name}'s: it answers the same questions, and the names do not rule it out"
                )
            else:
                continue
            found[frozenset(pair)] = (
                f"{name} {doubt}. If so, give “{other.name}” as whose it is (--rater FILE=NAME). If not, "
                "mark it as a different person's (--new-rater FILE=NAME; “distinct” in a mapping)."
            )
    return list(found.values())


def _is_named_after_reader(name: str, file: FileIs) -> bool:
    return bool(file.reader) and squeezed(file.reader) in squeezed(PurePath(name).stem)


def _are_of_a_series(*names: str) -> bool:
    """Rater 1 is not rater 2, nor Dr Lee Dr Kim. But Dr Lee may be rater 2, and rater A rater 1."""
    numbers = list(map(_number_in, names))
    return any(all(signs) for signs in (map(str.isdigit, numbers), map(str.isalpha, numbers))) or all(
        map(_TITLED.fullmatch, names)
    )


def _is_vouched_for(member: Member, mapping: Mapping) -> bool:
    return any(f.distinct and normalise(f.reader) == normalise(member.name) for f in mapping.files.values())


def _number_in(name: str) -> str:
    found = _NUMBERED.search(name)
    return found[1].lower() if found else ""
