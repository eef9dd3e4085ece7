"""Finding likely identifiers in a text, and taking them out."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

from cases.identifiers.field_titles import Holds, cell_spans
from cases.identifiers.lone_names import lone_spans
from cases.identifiers.name_words import (
    EPONYM,
    PARTICLES,
    is_listed_name,
    is_ordinary,
    looks_ordinary,
    unlabelled_spans,
)
from cases.identifiers.patient_names import name_spans
from cases.vocabulary import Span
from scoring.lazy_patterns import lazy_pattern
from scoring.words import plain

_MONTH = (
    r"(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    r"sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_MM = r"(?:1[0-2]|0?[1-9])"
_YEAR = r"(?:19|20)\d\d"
_NTH = rf"{_DAY}(?:st|nd|rd|th)?"
_UNIT = r"\s?(?:[cm]m|mg|ml|mL|mmHg|HU|%)(?!\w)"
_DATE = (
    rf"(?<![\w/.])(?:{_YEAR}[-/.]{_MM}[-/.]{_DAY}|(?:{_DAY}[-/.]{_MM}|{_MM}[-/.]{_DAY})[-/.]{_YEAR}"
    rf"|(?:{_DAY}/{_MM}|{_MM}/{_DAY})/\d\d|{_NTH}(?: of |[ -])?{_MONTH},?[ -]?{_YEAR}|{_DAY}-{_MONTH}-\d\d"
    rf"|{_MONTH} {_NTH},? {_YEAR})(?!\d|[/.]\d|{_UNIT})"
)
_CAPITALISED = r"[A-ZÀ-ÖØ-Þ](?:['’][A-Z])?[^\W\d_]+(?:-[^\W\d_]+)?"
_PARTICLE = r"(?:(?:van|von|de|der|del|da|di|al|bin) )*"
_NAME = rf"(?:[A-Z]\. ?)*{_PARTICLE}{_CAPITALISED}(?: (?:[A-Z]\. ?)*{_PARTICLE}{_CAPITALISED}){{0,2}}"
_NUMBER_WORD = r"(?:number|num|no|nr|id|#)"
_OVER_89 = r"(?:9\d|1[01]\d)"
_STREET = r"(?:Street|Road|Avenue|Lane|Drive|Boulevard|Court|Close|Way|Place|Terrace|St|Rd|Ave|Blvd|Ln)"

NAME, DATE, GREAT_AGE = "a name", "a full date", "an age over 89"
_BARE_NUMBER = (
    r"(?<![\w./:=-])(?<!PMID )(?<!PMID: )(?!PMC)(?:[A-Z]{1,3}\d{6,12}|(?!\d+000\b)\d{7,12})"
    r"(?![\w/]|\.\d| ?(?:/|copies|cells|IU|U\b|per\b))"
)

# Earlier patterns win where two overlap. A group named "it" is the identifier without its label.
# Stored waivers rest on what these match, so add a pattern at the end and do not widen one.
_PATTERNS = [
    (what, lazy_pattern(pattern))
    for what, pattern in (
        ("an email address", r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}"),
        (
            "a date of birth",
            r"\b(?i:d\.?o\.?b\b\.?|date of birth|birth ?date|born(?: on)?)[\s:=]{0,5}"
            rf"(?P<it>{_DATE}|\d{{1,4}}[-/. ]\d\d?[-/. ]\d{{2,4}}|\d{{6,8}})",
        ),
        (DATE, _DATE),
        (
            "a record number",
            r"\b(?:(?i:mrn|ssn|accession|nhs|chi|medicare|passport)|ID|(?i:(?:medical record|record|hospital|"
            rf"patient|chart|unit|acc|account|insurance|social security|file)\.? ?{_NUMBER_WORD}))"
            rf"(?![A-Za-z])(?i: ?{_NUMBER_WORD})?(?: is| was)?[\s.:#=|-]{{0,5}}"
            r"(?P<it>(?=(?:[A-Z -]{0,4}\d){4})[A-Z]{0,4}-?\d[\dA-Z]*(?:[-/]\w+| \d{3,4}\b)*)",
        ),
        ("a record number", r"(?<![\w.-])\d{3}-\d\d-\d{4}(?![\w-])"),
        (
            "a phone number",
            r"\b(?i:tel|telephone|phone|mobile|fax|pager|call|contact)(?i: number| no| on| at)?[\s.:#]{0,4}"
            r"(?P<it>\+?\(?\d(?:[ ().-]{0,2}\d){6,14})",
        ),
        (
            "a phone number",
            r"(?<![\w.+/-])(?:\+\d{1,3}(?:[ ()-]{0,2}\d){8,12}|(?:1-)?(?:\(\d{3}\) ?|\d{3}[-.])\d{3}[-.]\d{4}"
            r"|0\d{2,4} \d{3,4} ?\d{3,4})(?![\w-])"
            rf"(?!{_UNIT})",
        ),
        ("a record number", _BARE_NUMBER),
        # "MR" and "MS" in capitals are an examination and a disease.
        (NAME, rf"\b(?:Mrs?|Ms|Mx|Miss|Dr|Prof|Professor|Sir|Dame)\b\.? ?(?P<it>{_NAME})"),
        (
            NAME,
            r"(?:\b(?i:(?:patient(?:['’]s)?|full|first|last|his|her) name|surname)(?: is| was|\s?[:|=\t])"
            rf"|(?m:^)Name\s?[:|\t]|\b(?i:patient|man|woman|boy|girl|child),? named)[ \t]*"
            rf"(?P<it>{_NAME}(?:, {_CAPITALISED})?)",
        ),
        (
            "an address",
            rf"\b\d{{1,5}}[A-Za-z]?,? (?:[NSEW]\.? )?"
            rf"(?:(?:{_CAPITALISED}|\d+(?:st|nd|rd|th)) ){{1,3}}{_STREET}\b"
            r"|\b(?i:p\.? ?o\.? box) \d+"
            r"|(?<=[a-z], )[A-Z]{2} \d{5}(?:-\d{4})?\b(?! ?[/a-zA-Z])"
            # Vertebrae and sequences, as in "T2 3DT", look like postcodes.
            r"|\b(?![CTLS]\d)[A-Z]{1,2}\d[A-Z\d]? \d[ABD-HJLNP-UW-Z]{2}\b",
        ),
        (
            GREAT_AGE,
            rf"(?i)(?<![\w.])(?P<it>{_OVER_89}|ninety(?:[ -][a-z]{{3,5}})?)"
            r"(?=[ \u2010-\u2014-]{0,3}"
            r"(?:(?:years?|yrs?|y)[ \u2010-\u2014-]{0,3}(?:old|of age|male|female|man|woman)"
            r"|y[/.]?o[mf]?\b))",
        ),
        (
            GREAT_AGE,
            rf"(?i)(?<!gestational )\bage(?:d| of)?[ :=|\t]{{1,3}}(?P<it>{_OVER_89})\b"
            r"(?![ -]?(?:day|week|month|hour))",
        ),
        (GREAT_AGE, rf"(?:(?m:^)|(?<=\b[Aa] ))(?P<it>{_OVER_89})(?= ?[MF]\b)"),
        # As programs write them.
        (
            "a record number",
            r"(?<![A-Za-z])(?i:mrn|ssn|(?:patient|pat|pt)[ _]?id|accession(?:[ _]?(?:number|no))?)"
            r"""["']?[ _:=]{0,3}["']?(?P<it>(?=(?:[A-Z-]{0,4}\d){4})[A-Z\d][A-Z\d-]*)""",
        ),
        # As people in a hurry write them.
        (
            "a record number",
            rf"\b(?:URN|UHID|MR ?(?=#)|(?i:hosp|pt|clinic)\.? ?(?i:{_NUMBER_WORD}))[ .:#=]{{0,4}}"
            r"(?P<it>[A-Z]{0,3}\d{4,12})\b",
        ),
        (
            DATE,
            rf"(?<![\w/.-]){_DAY}(?i:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)(?:{_YEAR}|\d\d)\b",
        ),
        (
            DATE,
            rf"(?<![\w/.-]){_NTH} (?=[A-Z]){_MONTH} ['’]?\d\d"
            r"(?= ?(?:[,;)\n]|\.(?!\d)|$|with\b|for\b|at\b))",
        ),
        # Sizes and versions have three numbers too, but no leading zero and no such word before them.
        (
            DATE,
            r"(?:(?<![\w/.-])(?=0\d[.-]|\d\d[.-]0)|(?<=\b[Oo]n )|(?<=\b[Dd]ate: )|(?<=\b[Dd]ated ))"
            rf"(?:{_DAY}[.-]{_MM}|{_MM}[.-]{_DAY})[.-]\d\d(?!\w|[/.-]\d|{_UNIT})",
        ),
        (
            "a phone number",
            rf"(?<![\w.+/-])(?<!\d )(?:\(\d{{3}}\) ?|\d{{3}} )\d{{3}} \d{{4}}(?![\w-]|[ .]\d|{_UNIT})",
        ),
        (
            "an address",
            rf"\b\d{{1,4}}[A-Za-z]?,? (?:{_CAPITALISED} ){{1,2}}"
            r"(?:Gardens|Crescent|Grove|Mews|Parkway|Highway)\b",
        ),
        (
            NAME,
            r"\b(?:Mrs?|Ms|Mx|Miss|Dr|Prof|Professor)\b\.? ?"
            rf"(?P<it>(?:(?:{'|'.join(PARTICLES)})[ -]|d['’]){{1,3}}{_NAME})",
        ),
    )
]
# Most passages have none of what a pattern needs, and that is far quicker to see.
_SIGNS = {
    "an email address": lazy_pattern("@"),
    "a date of birth": lazy_pattern(r"[Oo]\.?[Bb]\b|irth|IRTH|[Bb]orn|BORN"),
    DATE: lazy_pattern(rf"\d(?:\d\d\d|[/.-]\w+[/.-]\d|(?:\w\w)? ?{_MONTH}|[A-Za-z]{{3}}\d)|-\d\d"),
    "a record number": lazy_pattern(r"\d(?:[A-Za-z -]{0,4}\d){3}"),
    "a phone number": lazy_pattern(r"\d(?:[ ().-]{0,2}\d){6}"),
    NAME: lazy_pattern("M[rsxi]|Dr|Prof|Sir|Dame|[Nn]ame|NAME"),
    "an address": lazy_pattern(
        rf" (?:{_STREET}\b|Gardens|Crescent|Grove|Mews|Parkway|Highway|[Bb][Oo][Xx] \d|\d{{5}}|\d[A-Z][A-Z])"
    ),
    GREAT_AGE: lazy_pattern(
        rf"{_OVER_89}[ \u2010-\u2014-]{{0,3}}[yYMF]|[Gg][Ee][^\d]{{1,6}}{_OVER_89}|inety|INETY"
    ),
}
_LABELLED = lazy_pattern(
    r"""(?:mrn|ssn|dob|birth|birth_?date|patient_?id|accession\w*)["' _:=]*$""", re.IGNORECASE
)
_APPROVAL = lazy_pattern(r"\b(?:IRB|IRAS|REC|(?i:approval|protocol|trial|ethics))\b[^.]*(?:\. ?)?$")
_SCORE = lazy_pattern(r"\bapgars?(?: scores?)?(?: of| were| was)?[ :=(]*$", re.IGNORECASE)
_COLUMN_TITLE = lazy_pattern(
    r"(?:(?:age|sex|gender|dob|mrn|id|date|value|result|unit|dose|type|description|"
    r"normal|reference|range)s? ?)+",
    re.IGNORECASE,
)


def identifier_spans(text: str, *, is_of_things: bool = False) -> list[tuple[str, Span]]:
    """What each likely identifier is, and where. Among diseases or makers, unknown words are no name."""
    return [
        (each.what, each.span) for each in likely_identifiers(text) if not (is_of_things and each.is_guessed)
    ]


def stated_spans(text: str) -> list[tuple[str, Span]]:
    """For what programs and the team write, in which a bare date or number is seldom a patient's."""
    return [(each.what, each.span) for each in likely_identifiers(text) if not each.is_bare]


class LikelyIdentifier(NamedTuple):
    what: str
    span: Span
    # The words that the first pattern found. The span of a name may have grown since.
    waived_as: str
    is_bare: bool = False
    # A name only in that its words are unknown.
    is_guessed: bool = False


# A conversation's texts are gone through twice.
@lru_cache(maxsize=1024)
def likely_identifiers(text: str) -> tuple[LikelyIdentifier, ...]:
    if len(text) < 2:
        return ()
    found: list[LikelyIdentifier] = []
    taken = bytearray(len(text))
    possible = {what for what, sign in _SIGNS.items() if sign.search(text)}
    for what, pattern in _PATTERNS:
        for match in pattern.finditer(text) if what in possible else ():
            start, end = match.span("it" if "it" in pattern.groupindex else 0)
            if not any(taken[start:end]) and not _is_a_lookalike(what, match, start, end):
                taken[start:end] = b"\1" * (end - start)
                is_bare = what in (DATE, GREAT_AGE) or pattern.pattern == _BARE_NUMBER
                is_bare = is_bare and not _LABELLED.search(text, max(0, start - 30), start)
                is_bare = is_bare or (
                    what != NAME and bool(_APPROVAL.search(text, max(0, start - 30), start))
                )
                found.append(LikelyIdentifier(what, (start, end), text[start:end], is_bare))
    named = {each.span[0]: place for place, each in enumerate(found) if each.what == NAME}
    for start, end in name_spans(text):
        if not any(taken[start:end]):
            found.append(LikelyIdentifier(NAME, (start, end), text[start:end]))
        elif start in named and not any(taken[(known := found[named[start]]).span[1] : end]):
            found[named[start]] = known._replace(span=(start, max(end, known.span[1])))
        else:
            continue
        taken[start:end] = b"\1" * (end - start)
    for holds, (start, end) in cell_spans(text):
        if not any(taken[start:end]):
            what = "a record number" if re.search(r"\d", text[start:end]) else NAME
            found.append(
                LikelyIdentifier(
                    DATE if holds is Holds.PATIENTS_DATE else what, (start, end), text[start:end]
                )
            )
            taken[start:end] = b"\1" * (end - start)
    for (start, end), is_sure in chain(unlabelled_spans(text), lone_spans(text)):
        if not any(taken[start:end]):
            found.append(
                LikelyIdentifier(NAME, (start, end), text[start:end], is_bare=True, is_guessed=not is_sure)
            )
            taken[start:end] = b"\1" * (end - start)
    return tuple(sorted(found, key=lambda each: each.span))


def _is_a_lookalike(what: str, match: re.Match[str], start: int, end: int) -> bool:
    """Apgar 8/9/10 is no date, and the title of the column after "Name" is no name."""
    text = match.string
    if what == "a phone number" and re.fullmatch(r"[1-9]\d\d[ -][1-9]\d\d[ -][1-9]\d{3}", match[0]):
        # The sides of a matrix, or the steps of a dose.
        return any(all(int(part) % step == 0 for part in re.split("[ -]", match[0])) for step in (16, 25))
    if what == DATE:
        return _SCORE.search(text, max(0, start - 30), start) is not None
    is_a_cell = what == NAME and text[max(0, start - 3) : start].rstrip(" ").endswith(("\t", "|"))
    is_plain = is_ordinary(text[start:end]) and not is_listed_name(text[start:end])
    return is_a_cell and (is_plain or _COLUMN_TITLE.fullmatch(text, start, end) is not None)


REDACTED = "[redacted]"


def scrubbed(value: Any, pattern: re.Pattern[str], replacement: str = REDACTED) -> Any:
    """An imported case repeats its history in fields that are only carried along, such as a stem."""
    if isinstance(value, dict):
        return {name: scrubbed(each, pattern, replacement) for name, each in value.items()}
    if isinstance(value, list):
        return [scrubbed(each, pattern, replacement) for each in value]
    return pattern.sub(lambda _: replacement, value) if isinstance(value, str) else value


def recurrences(*wordings: str) -> re.Pattern[str] | None:
    """A name recurs without its title, in parts and in capitals. An age recurs as a pulse or a weight."""
    forms, no_eponym = set(), f"(?!(?i:{EPONYM.pattern}))"
    for wording in wordings:
        if wording.isdigit() and len(wording) <= 3:
            continue
        forms.add(re.escape(wording) + no_eponym * wording.isalpha())
        for part in [] if re.search(r"[\d@]", wording) else re.findall(r"[^\W\d_]{3,}", wording):
            if not looks_ordinary(part) and part.lower() not in PARTICLES:
                forms.add(f"(?i:{re.escape(part)}|{re.escape(plain(part))}){no_eponym}")
            elif part[0].isupper() and (is_listed_name(part) or not is_ordinary(part)):
                forms.add(f"(?:{re.escape(part)}|{re.escape(part.title())}){no_eponym}")
    # Whole wordings come first, and the longest of them.
    ordered = sorted(forms, key=lambda form: (form.startswith("(?"), -len(form), form))
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(ordered)})(?![^\W_])") if forms else None


def blanked(text: str, spans: Iterable[Span]) -> str:
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + REDACTED + text[end:]
    return text
