"""Text that could identify a patient."""

import re
from collections.abc import Iterator

from cases.checks.findings import Check, Finding, Span, finding
from cases.checks.passages import KEPT_HISTORY, all_passages
from cases.records import CaseRecord
from scoring.text import normalise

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

# Earlier patterns win where two overlap. A group named "it" is the identifier without its label.
_PATTERNS = [
    (what, re.compile(pattern))
    for what, pattern in (
        ("an email address", r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}"),
        (
            "a date of birth",
            r"\b(?i:d\.?o\.?b\b\.?|date of birth|birth ?date|born(?: on)?)[\s:=]{0,5}"
            rf"(?P<it>{_DATE}|\d{{1,4}}[-/. ]\d\d?[-/. ]\d{{2,4}}|\d{{6,8}})",
        ),
        ("a full date", _DATE),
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
            r"|0\d{2,4} \d{3,4} ?\d{3,4})(?![\w-])",
        ),
        (
            "a record number",
            r"(?<![\w./:=-])(?<!PMID )(?<!PMID: )(?!PMC)(?:[A-Z]{1,3}\d{6,12}|(?!\d+000\b)\d{7,12})"
            r"(?![\w/]|\.\d| ?(?:/|copies|cells|IU|U\b|per\b))",
        ),
        # "MR" and "MS" in capitals are an examination and a disease.
        ("a name", rf"\b(?:Mrs?|Ms|Mx|Miss|Dr|Prof|Professor|Sir|Dame)\b\.? ?(?P<it>{_NAME})"),
        (
            "a name",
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
            "an age over 89",
            rf"(?i)(?<![\w.])(?P<it>{_OVER_89}|ninety(?:[ -][a-z]{{3,5}})?)"
            r"(?=[ \u2010-\u2014-]{0,3}"
            r"(?:(?:years?|yrs?|y)[ \u2010-\u2014-]{0,3}(?:old|of age|male|female|man|woman)"
            r"|y[/.]?o[mf]?\b))",
        ),
        (
            "an age over 89",
            rf"(?i)(?<!gestational )\bage(?:d| of)?[ :=|\t]{{1,3}}(?P<it>{_OVER_89})\b"
            r"(?![ -]?(?:day|week|month|hour))",
        ),
        ("an age over 89", rf"(?:(?m:^)|(?<=\b[Aa] ))(?P<it>{_OVER_89})(?= ?[MF]\b)"),
    )
]
# Every pattern needs one of these, and most passages have none.
_ANY_SIGN = re.compile(r"[\d@]|M[rsxi]|Dr|Prof|Sir|Dame|(?i:name|ninety)")
# A citation has authors, dates and numbers of its own.
_IN_A_CITATION = ("a name", "a full date")


def identifiers(record: CaseRecord) -> Iterator[Finding]:
    in_history: set[str] = set()
    for passage in all_passages(record):
        by_wording: dict[tuple[str, str], list[Span]] = {}
        for what, (start, end) in identifier_spans(passage.text):
            by_wording.setdefault((what, passage.text[start:end]), []).append((start, end))
        for (what, wording), spans in by_wording.items():
            if passage.id == "history":
                in_history.add(wording)
            is_repeat = passage.id == KEPT_HISTORY and wording in in_history
            if is_repeat or (passage.id == "source" and what in _IN_A_CITATION):
                continue
            redactable = passage.id in ("history", KEPT_HISTORY)
            remedy = "Redact it" if redactable else "Remove it"
            yield finding(
                Check.IDENTIFIER,
                f"“{wording}” in {passage.place} looks like {what}, which could identify someone. {remedy}.",
                passage.id,
                normalise(wording),
                redactable=redactable,
                spans=tuple(spans) if passage.id == "history" else (),
                place=passage.id,
                quote=wording,
            )
    if record.age is not None and record.age >= 90:
        message = f"The age is {record.age:g}, and an age over 89 could identify someone. Leave it empty."
        yield finding(Check.IDENTIFIER, message, "age", record.age, place="age")


def identifier_spans(text: str) -> list[tuple[str, Span]]:
    """What each likely identifier is, and where."""
    found: list[tuple[str, Span]] = []
    if not _ANY_SIGN.search(text):
        return found
    for what, pattern in _PATTERNS:
        for match in pattern.finditer(text):
            start, end = match.span("it" if "it" in pattern.groupindex else 0)
            if not any(start < b and a < end for _, (a, b) in found):
                found.append((what, (start, end)))
    return sorted(found, key=lambda each: each[1])
