"""Credit lines and watermarks in pictures, whose names and dates are a contributor's and not a patient's."""

import re

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from cases.checks import picture_labels as labels
from cases.checks.picture_words import likely_names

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


def is_credit(text: str) -> bool:
    return any(each.search(text) for each in (ATTRIBUTION, _CITATION, _CATALOGUE_NUMBER)) or bool(
        watermark(text)
    )


def watermark(text: str) -> str:
    """The site or brand that the text names, if any."""
    mark = _MARK.search(text)
    name = (mark["host"] or mark[0]) if mark else ""
    site = process.extractOne((name or text).casefold(), _SITES, scorer=Levenshtein.distance, score_cutoff=1)
    return site[0] if site else name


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
    is_beside_mark = not attribution and rest != text and any(map(str.isupper, likely_names(rest)))
    is_name = is_beside_mark or labels.has_surname_first(rest)
    return labels.NAME if is_name and not labels.DEGREE.search(rest) else ""
