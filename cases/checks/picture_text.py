"""Sorting the lines of text that were read in a picture, by their words and by their neighbours.

The names and dates in a credit line or a watermark are a contributor's, and not a patient's.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import permutations

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from cases.checks import picture_labels as labels
from cases.checks.leaks import names_an_answer
from cases.identifiers.name_words import is_english, is_listed_name, proper_names
from cases.imaging.burned_in.lines import LINE_SHAPE, Box, Line
from scoring.words import plain

# Their marks are often logos, which are read with a slip.
_SITES = ("medpix", "radiopaedia", "eurorad", "statdx", "radiologyassistant", "wikimedia", "shutterstock")
_MARK = re.compile(
    rf"(?i){'|'.join(_SITES)}|[^\W\d]{{3,}}(?= ?[®™])"
    r"|(?<![\w@.-])(?:https?://)?(?:www\.)?(?P<host>[a-z][\w.-]{2,60})\.(?:com|org|net|edu|gov|info)\b"
)
# What follows one of these is a contributor. A narrow picture cuts off the start of a word.
ATTRIBUTION = re.compile(
    r"(?i)©|\(c\) ?(?:19|20)\d\d|c[o0]pyright|c[o0]urtesy|pl[o0]ader|with ?permission|rights ?reserved"
    r"|(?:s[o0]urce|^o?u?rce|credits?|author) ?[:;：]|(?-i:Source ?(?=[A-Z][a-z]+ [A-Z]))|\bcc[ -]?by\b"
    r"|(?:uploaded|contributed|submitted|provided|photo|image|case) ?by|creative ?commons"
    r"|(?:reproduced|adapted|reprinted) ?(?:from|with)"
)
# Each of these words, where a credit line has it, with the number of its letters that may be misread.
_CREDIT_WORDS = (
    ("Uploader", re.compile(r"\b\w{6,10}(?= ?[:;：] ?[A-Z][a-z])"), 2),
    ("Source", re.compile(r"\b\w{5,7}(?= ?[:;：] ?[A-Z][a-z])"), 1),
    ("Courtesy", re.compile(r"\b\w{6,10}?(?= ?[o0]f ?[A-Z][a-z])"), 2),
    ("Copyright", re.compile(r"\b\w{7,11}(?= (?:19|20)\d\d )"), 2),
)
_CITATION = re.compile(r"(?i)\bet ?al\b|\bdoi\b|\brID ?:")
# The number of a picture or an article in a collection.
_CATALOGUE_NUMBER = re.compile(
    r"(?<![\w-])(?=[\d-]*[a-f])[\da-f]{0,12}(?:-[\da-f]{4}){2,3}-[\da-f]*"
    r"|(?<![\w-])(?=\d*[a-f])[\da-f]{8}-[\da-f]{4}-[\da-f]*"
    r"|(?i:\b(?:doi|rid|pmid|pmc)[ :]*\d\S*)|(?:https?://|www\.)\S+"
)
# Genes, pathways and trials, as figures cite them.
_DATABASE_NUMBER = re.compile(r"\b(?:GO:|R-HSA-|N[MPC]_|ENS[GT]|rs|NCT|OMIM[ :#]*|chr\w\w?:)\d+")
# What is left of MedPix's "Source: Jane Doe,01-02-2009" where its start is too faint to be found.
CONTRIBUTOR_AND_DATE = re.compile(r"[^\d,]*[A-Z][a-z]+,\d\d-\d\d-\d{0,4}\W?")
_CUT_DATE = re.compile(r"(?<![\d-])\d\d-\d\d-(?:19|20)\d\W?$")
_LOOK_ALIKES = str.maketrans("01l5q", "oiisg")

# A reading less sure than this is not taken at its word for a name.
_SURE = 0.75
# One less sure than this may be of another script, or of no writing at all.
_CERTAIN = 0.9
_SURNAME = "a surname"
_FOREIGN = "writing that cannot be read and may be a name"
_CREDIT = "a credit line or watermark"
_UNREAD = "text that could not be read"
# What is said of these lines rests on their shape alone, and anatomy can have that shape.
UNREADABLE = (_FOREIGN, _UNREAD)
_UNKNOWN = "the name of a person or a place"
# Begins the key of a line that counts as a patient's only because no vocabulary has its words.
UNKNOWN_WORD = "word:"


def is_credit(text: str) -> bool:
    return any(each.search(text) for each in (ATTRIBUTION, _CITATION, _CATALOGUE_NUMBER)) or bool(
        watermark(text)
    )


def watermark(text: str) -> str:
    """The site or brand that the text names, if any."""
    mark = _MARK.search(text)
    name = (mark["host"] or mark[0]) if mark else ""
    read = (name or text).casefold()
    # Nobody's name is two letters from a long one.
    near = (site for site in _SITES if Levenshtein.distance(read, site) <= 1 + (len(site) > 10))
    return next(near, name)


def _is_known_name(word: str) -> bool:
    return is_listed_name(word) or plain(word) in proper_names()


def _with_credit_words_mended(text: str) -> str:
    """A small or resized copy loses a letter or two. A name, or another word, is never taken for one."""
    for word, place, slips in _CREDIT_WORDS:
        for found in place.finditer(text):
            read = found[0].casefold()
            if 0 < Levenshtein.distance(read, word.casefold()) <= slips:
                is_another = _is_known_name(read) or is_english(read)
                if word.endswith(read) or not is_another:
                    return text[: found.start()] + word + text[found.end() :]
    return text


def misread_mark(text: str) -> str:
    """The site whose logo a doubtful reading may be."""
    site = process.extractOne(key_of(text), _SITES, scorer=Levenshtein.distance, score_cutoff=2)
    return site[0] if site else ""


def has_catalogue_number(text: str) -> bool:
    return bool(_CATALOGUE_NUMBER.search(text))


def without_catalogue_numbers(text: str) -> str:
    return _DATABASE_NUMBER.sub(" ", _CATALOGUE_NUMBER.sub(" ", text))


def key_of(text: str) -> str:
    """The same whatever the spaces, the punctuation and the choice between letters that look alike."""
    return "".join(filter(str.isalnum, text.casefold())).translate(_LOOK_ALIKES).replace("rn", "m")


def credit_key(text: str) -> str:
    words = without_catalogue_numbers(text)
    beside = _MARK.sub(" ", words)
    # A waiver of a mark must not cover other words that were read into its line.
    has_more = beside != words and not ATTRIBUTION.search(words) and labels.has_unknown_words(beside)
    if (mark := watermark(text)) and not has_more:
        return key_of(mark)
    # Dates and numbers change between the credit lines of one contributor.
    return key_of(re.sub(r"\d{2,}", "", words)) or key_of(text)


def identifier_in(text: str) -> str:
    """What a patient's label that has run into a credit line looks like."""
    if what := labels.labelled_identifier(text):
        return what
    if labels.has_dicom_name(text):
        return labels.NAME
    if labels.has_long_number(_CUT_DATE.sub(" ", labels.DATES.sub(" ", text))):
        return labels.NUMBER
    if _CITATION.search(text):
        return ""
    attribution = ATTRIBUTION.search(text)
    rest = _MARK.sub(" ", text[: attribution.start()] if attribution else text)
    if labels.DATES.search(rest):
        return labels.DATE
    # Scanners write names in capitals, and credit lines do not.
    is_beside_mark = not attribution and rest != text and any(map(str.isupper, labels.likely_names(rest)))
    is_name = is_beside_mark or labels.has_surname_first(rest)
    return labels.NAME if is_name and not labels.DEGREE.search(rest) else ""


class LineKind(StrEnum):
    """From the gravest down. A line has the first that fits."""

    PATIENT = "patient"
    # It may identify a person or a place: a hospital, a physician, or a rare word.
    OTHER = "other"
    CREDIT = "credit"
    HARMLESS = "harmless"


@dataclass(frozen=True)
class SortedLine:
    line: Line
    kind: LineKind
    # What it looks like, to go in a sentence: "a date of birth".
    what: str = ""
    # What a waiver for the whole project stores. Of PATIENT lines, only an unknown word has one.
    key: str = ""


def sort_lines(lines: Sequence[Line]) -> list[SortedLine]:
    """One for each line of an image, in order."""
    in_chart = labels.is_chart_of_genes([line.text for line in lines])
    mended = (line.model_copy(update={"text": _with_credit_words_mended(line.text)}) for line in lines)
    alone = [_alone(line, in_chart) for line in mended]
    labelled = [_after_its_label(each, alone) for each in alone]
    placed = [_among_identifiers(each, labelled) for each in labelled]
    # A site stamps each picture with its mark, and with a credit line that differs from picture to picture.
    marks = {each.line: watermark(each.line.text) for each in placed if each.kind == LineKind.CREDIT}
    if site := min(filter(None, marks.values()), default=""):
        unmarked = [line for line, mark in marks.items() if not mark]
        placed = [replace(each, key=key_of(site)) if each.line in unmarked else each for each in placed]
    return [
        replace(each, line=line, key=each.key or _unknown_word_key(each, placed))
        for each, line in zip(placed, lines, strict=True)
    ]


def _unknown_word_key(each: SortedLine, others: Sequence[SortedLine]) -> str:
    """A vendor's odd token looks like a rare surname. Any other sign of a person leaves it without a key."""
    if each.what != _SURNAME or each.line.has_unread_part or _is_among_details(each, others):
        return ""
    text = labels.mended(each.line.text)
    words = [word for word in labels.words_of(text) if not labels.is_technical(word)]
    is_named = any(map(_is_known_name, words))
    if is_named or labels.AGE_AND_SEX.search(text) or re.search(r"\d{4}", text):
        return ""
    return UNKNOWN_WORD + " ".join(map(key_of, words))


def giving_away(lines: Sequence[tuple[str, Box]], answers: tuple[str, ...]) -> set[int]:
    """The indexes of the lines that name one of a case's answers, alone or with the line that follows."""
    worded = {i: labels.mended(text) for i, (text, _) in enumerate(lines) if re.search(r"[^\W\d]{2}", text)}
    # Mending could spoil a name such as "SCA1B".
    alone = {i for i in worded if any(names_an_answer(text, answers) for text in {lines[i][0], worded[i]})}
    return alone.union(
        *(
            (first, second)
            for first, second in permutations(worded.keys() - alone, 2)
            if _comes_after(lines[second][1], lines[first][1], gap=2)
            and names_an_answer(f"{worded[first]} {worded[second]}", answers)
        )
    )


def covering_key(key: str, waived: Iterable[str]) -> str | None:
    """The waived key that is the same mark as this one, allowing one misread letter in twelve."""
    slips = len(key) // 12
    return next(
        (each for each in waived if key and Levenshtein.distance(key, each, score_cutoff=slips) <= slips),
        None,
    )


def _alone(line: Line, in_chart: bool) -> SortedLine:
    text = labels.mended(without_catalogue_numbers(line.text))
    if is_credit(line.text):
        if what := identifier_in(text):
            return SortedLine(line, LineKind.PATIENT, what)
        return SortedLine(line, LineKind.CREDIT, _CREDIT, credit_key(line.text))
    if line.confidence < _SURE and (site := misread_mark(text)):
        return SortedLine(line, LineKind.CREDIT, _CREDIT, key_of(site))
    staff = labels.STAFF.search(text)
    before_staff = text[: staff.start()] if staff else text
    if what := _number_or_date(text) or _patients_name(before_staff, line):
        return SortedLine(line, LineKind.PATIENT, what)
    if labels.INSTITUTION.search(text):
        return SortedLine(line, LineKind.OTHER, "the name of an institution or a place", key_of(text))
    if not labels.DEGREE.search(text) and (what := _unexplained(before_staff, line, in_chart)):
        return SortedLine(line, LineKind.PATIENT, what)
    if (staff and labels.has_unknown_words(text[staff.end() :])) or labels.DEGREE.search(text):
        return SortedLine(line, LineKind.OTHER, "the name of a member of staff", key_of(text))
    if what := labels.other_identifier(text) or (_UNKNOWN if labels.has_unknown_words(text) else ""):
        return SortedLine(line, LineKind.OTHER, what, key_of(text))
    return (
        SortedLine(line, LineKind.OTHER, _UNREAD) if _is_unread(line) else SortedLine(line, LineKind.HARMLESS)
    )


def _unexplained(text: str, line: Line, in_chart: bool) -> str:
    """Nothing says whose name it is, or that it is none, so it counts as the patient's."""
    is_certain = line.confidence >= _CERTAIN
    if is_certain and labels.likely_names(text, in_chart=in_chart):
        return _SURNAME
    # A chart's keys and tick marks look like a short word, and run into its labels.
    is_key = in_chart and (bool(line.text) or _shape(line) < LINE_SHAPE)
    if not line.is_writing or is_key or (labels.is_scale(text) and not labels.likely_names(text)):
        return ""
    # A script that the model lacks is read as nothing, in part, or as doubtful letters.
    is_understood = is_certain or (line.confidence >= _SURE and labels.makes_sense(line.text))
    is_legend = len(re.findall(r"\b[a-z]{2,}", text)) > 3 and labels.makes_sense(text)
    if not is_understood or (line.has_unread_part and not is_legend):
        return _FOREIGN
    return _SURNAME if labels.likely_names(text, in_chart=in_chart) else ""


def _shape(line: Line) -> float:
    return max(line.box.width, line.box.height) / min(line.box.width, line.box.height)


def _is_unread(line: Line) -> bool:
    """Too doubtful to be called harmless, though it may be no more than a pattern."""
    shape = _shape(line)
    least = 0.95 if len(line.text) < shape else _SURE
    return not line.text or (shape >= LINE_SHAPE and line.confidence < least)


def _number_or_date(text: str) -> str:
    if what := labels.labelled_identifier(text):
        return what
    if labels.DATES.search(text):
        return labels.DATE
    what = labels.other_identifier(text)
    # A telephone number, or an address, beside an institution's name is the institution's.
    if what and what != labels.NUMBER and labels.INSTITUTION.search(text):
        return ""
    return what or (labels.NUMBER if labels.has_long_number(text) else "")


def _patients_name(text: str, line: Line) -> str:
    if labels.has_dicom_name(text):
        return labels.NAME
    if line.confidence < _SURE or labels.DEGREE.search(text):
        return ""
    if place := labels.INSTITUTION.search(text):
        return labels.NAME if labels.has_name_beside(place) else ""
    with_age = labels.AGE_AND_SEX.search(text) and labels.is_name_alone(text)
    return labels.NAME if with_age or labels.has_surname_first(text) or labels.has_plain_name(text) else ""


def _after_its_label(each: SortedLine, others: Sequence[SortedLine]) -> SortedLine:
    """The detector often cuts a label from its value, and a long credit line in two."""
    line, text = each.line, labels.mended(each.line.text)
    before = [other for other in others if other is not each and _follows(line, other.line)]
    for other in before:
        if (what := labels.label_alone(labels.mended(other.line.text))) and labels.is_value(what, text):
            return SortedLine(line, LineKind.PATIENT, what)
    if not text or each.kind == LineKind.CREDIT or identifier_in(f"© {text}"):
        return each
    if CONTRIBUTOR_AND_DATE.fullmatch(line.text) and any(other.key == "medpix" for other in others):
        return SortedLine(line, LineKind.CREDIT, _CREDIT, credit_key(line.text))
    if each.what in (_SURNAME, labels.NAME) and re.fullmatch(r"[A-Z][a-z]+(?: [A-Z][a-z]*)*", text):
        for other in others:
            if other.kind == LineKind.CREDIT and _ends_credit(line, other.line):
                return SortedLine(line, LineKind.CREDIT, _CREDIT, credit_key(f"{other.line.text} {text}"))
    for other in before:
        label = other.line.text.rstrip(" .:")
        if other.kind == LineKind.CREDIT and each.kind != LineKind.HARMLESS and _continues(line, other.line):
            return SortedLine(line, LineKind.CREDIT, _CREDIT, credit_key(f"{label} {text}"))
        is_level = line.box.is_level_with(other.line.box)
        if each.what in (labels.NAME, _SURNAME) and is_level and _is_staff_label(other.line.text):
            return SortedLine(line, LineKind.OTHER, "the name of a member of staff", key_of(text))
    return each


def _is_staff_label(text: str) -> bool:
    return bool(labels.STAFF.search(text)) and not labels.has_unknown_words(text)


def _ends_credit(line: Line, credit: Line) -> bool:
    """Of a faint credit line, the detector may find only the start and the contributor's name."""
    is_level = line.box.is_level_with(credit.box)
    return is_level and has_catalogue_number(credit.text) and _follows(line, credit, gap=12)


def _continues(line: Line, credit: Line) -> bool:
    if not ATTRIBUTION.search(credit.text):
        return False
    if re.search(r"(?i)(?:\b(?:of|by|from|dr\.?)|:|©|courtesy)$", credit.text):
        return not (line.text.isupper() and labels.has_surname_first(line.text))
    is_touching = line.box.is_level_with(credit.box) and line.box.x - credit.box.right < credit.box.height / 4
    return is_touching and not labels.has_surname_first(line.text)


def _among_identifiers(each: SortedLine, others: Sequence[SortedLine]) -> SortedLine:
    """A lone word, an unread line or a short number among a patient's details is one of them."""
    text = labels.mended(each.line.text)
    is_name = each.what == _UNKNOWN and each.line.confidence >= _SURE and labels.is_name_alone(text)
    is_name |= each.what == _UNREAD
    is_number = each.kind == LineKind.HARMLESS and re.fullmatch(r"[A-Z]?\d{5}", text)
    if (is_name or is_number) and _is_among_details(each, others):
        return SortedLine(each.line, LineKind.PATIENT, labels.NAME if is_name else labels.NUMBER)
    return each


def _is_among_details(each: SortedLine, others: Sequence[SortedLine]) -> bool:
    return any(
        (
            other.what in (labels.NAME, labels.NUMBER, labels.BIRTH)
            or labels.AGE_AND_SEX.fullmatch(other.line.text)
        )
        and (_follows(each.line, other.line, gap=2) or _follows(other.line, each.line, gap=2))
        for other in others
    )


def _follows(line: Line, other: Line, gap: int = 8) -> bool:
    in_other_frames = line.frames and other.frames and set(line.frames).isdisjoint(other.frames)
    return not in_other_frames and _comes_after(line.box, other.box, gap)


def _comes_after(box: Box, before: Box, gap: int) -> bool:
    """Whether it is just below the other, or to its right by at most ``gap`` times its height."""
    if box.is_level_with(before):
        return before.x < box.x <= before.right + gap * before.height
    return (
        before.y < box.y <= before.bottom + before.height / 2
        and box.x < before.right
        and before.x < box.right
    )
