"""What the title of a column or a JSON field says of its values, in a file or in a pasted table."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache

from cases.identifiers.name_words import is_ordinary
from cases.identifiers.patient_names import is_just_a_name
from cases.vocabulary import Span
from scoring.lazy_patterns import lazy_pattern
from scoring.words import plain

_ROW = lazy_pattern(r"^[^\n\t|]*+[\t|].*", re.MULTILINE)
_CELL = lazy_pattern(r" *([^\t|]*)[\t|]?")
_DEMOGRAPHIC = lazy_pattern(r"(?:age|sex|gender)\b", re.IGNORECASE)


class Holds(Enum):
    # A name or a number that the hospital knows the patient by.
    IDENTITY = auto()
    # A way to reach someone, or a member of staff.
    CONTACT = auto()
    # A year alone identifies nobody.
    PATIENTS_DATE = auto()
    # A study's own short code does not either.
    PATIENTS_CODE = auto()
    # A patient's number in one country, and a finding or a figure elsewhere.
    PERHAPS_A_CODE = auto()
    PERHAPS_A_NAME = auto()
    # Whoever is named here is owed the credit.
    CREDIT = auto()
    # Dates, numbers and names that are a publication's.
    PUBLICATION = auto()
    # Dates and numbers that are a file's or the team's, and large measurements.
    BOOKKEEPING = auto()
    # Capitalised words that are a disease's, a place's or a maker's.
    THINGS = auto()
    ANYTHING = auto()


_PATIENT = "(?:patient|pt|pat|pa[cz]iente?|patienten|subject|participant|client|person|child)s?"
_NUMBER = "(?:number|num|no|nr|nummer|id|identifier|code)"
_STAFF = "(?:physician|doctor|radiologist|clinician|consultant|surgeon|referrer|technologist|operator|gp)s?"
_RELATIVE = "(?:mother|father|parent|guardian|spouse|next ?of ?kin)s?"
_EVENT = (
    "(?:death|admission|admit|discharge|study|series|exam(?:ination)?|scan|imaging|acquisition|surgery"
    "|operation|procedure|biopsy|visit|service|report|diagnosis|onset|follow ?up|ct|mri?)"
)
_FILED = (
    "added|entered|entry|(?:upload|download|import|export|edit)(?:ed)?|curated|annotated|annotation|labell?ed"
    "|submitted|submission|received|accepted|released?|reviewed|approved|creation"
)
# The first that is found in the title's words applies. Those in angle brackets must be all of them.
_TITLES = {
    Holds.IDENTITY: rf"""
        (?:{_PATIENT}|{_RELATIVE}|first|last|given|family|full|middle|maiden|birth)(?: s)? ?(?:full ?)?names?
        name of (?:the )?{_PATIENT}
        (?:sur|fore|nach|vor|familien)names?|prenom|apellidos?|cognome|nazwisko|imie|achternaam|姓名|氏名
        voornaam|sobrenome|efternamn|etternavn|sukunimi|prijmeni|soyad[iı]?|фио|фамилия|患者(?:姓|氏)?名
        codice fiscale|personnummer|(?:kranken)?versicherten ?{_NUMBER}|securite sociale|身份证号?
        (?:住院|门诊|病历|病案|病歷)号|kimlik no|снилс|номер (?:истории болезни|карты)
        <(?:{_PATIENT} )?initials|[fl] ?name|(?:nom|nombre|nome) (?:du |del |do )?{_PATIENT}>
        mrn|ssn|pesel|nhs ?{_NUMBER}|medical ?record ?{_NUMBER}|social security|passport
        accession(?:{_NUMBER})?
        (?:hospital|record|chart|acc|account|insurance|medicare|chi|national|health card|fall) ?{_NUMBER}
        <nhs|chi|acc|urn|medical record|x?0010 ?00[12]0|x?0008 ?0050>
    """,
    Holds.PATIENTS_DATE: rf"""
        dob|d o b|birth ?(?:date|day)|date ?of ?birth|geburtsdatum|naissance|nacimiento|nascita|urodzenia
        geb datum|geboortedatum|nascimento|dogum tarihi|рождения|出生日期|生年月日|ddn
        {_EVENT} ?(?:date|dt)(?:time)?|date of {_EVENT}
        <(?:{_PATIENT} )?(?:born|birth|died|dod|dos|admitted|discharged)(?: on| at)?|x?0010 ?0030>
    """,
    Holds.PATIENTS_CODE: rf"""
        (?:other ?)?{_PATIENT} ?{_NUMBER}s?|(?:encounter|visit|admission|exam|study|episode) ?{_NUMBER}
        (?:study|series|sop) ?(?:instance ?)?uid
        (?:hosp|unit|clinic|aufnahme) ?(?:number|no|nr|nummer)|患者(?:id|番号|编号)
        <pid|uhid|(?:n|no|numero) (?:de )?(?:dossier|historia)|prontuario|(?:protokol|dosya|hasta) no>
    """,
    Holds.PERHAPS_A_CODE: """
        <chart|nhi|ipp|nip|nhc|nir|dni|cpf|bsn|cpr|ahv>
    """,
    Holds.CONTACT: rf"""
        (?:tele|cell ?)?phone(?:{_NUMBER})?|e ?mail|post(?:al)? ?code|zip ?code
        (?:home|street|postal) address
        (?:referring|requesting|ordering|reporting|attending|performing|treating) ?{_STAFF}|{_STAFF} ?name
        <(?:{_PATIENT}(?: s)? ?)?(?:tel|mobile|fax|address(?: ?\d)?|street|zip|contact ?{_NUMBER})>
    """,
    Holds.CREDIT: "authors?|contributors?|credits?|citation|copyright|licen[cs]e|references",
    Holds.PUBLICATION: """
        pmid|pmc(?:id)?|pubmed|doi|is[bs]n|urls?|link|journal|pub(?:lish(?:ed)?|lication)?(?: ?date)?|article
        <source>
    """,
    Holds.BOOKKEEPING: f"""
        created|updated|modified|accessed|retrieved|timestamp|version
        <(?:(?:case|date) )?(?:last )?(?:{_FILED})(?: on| at| date)?|date of (?:{_FILED})>
        size|bytes|count|tokens|seed|sha\\d*|md5|hash|snomed|radlex|umls|icd|orcid|canary
        [cm]m[23]|voxels|pixels|viral load|platelets
        <(?:(?:case|question|task|image|figure|u) ?)?id>
    """,
    Holds.THINGS: """
        diagnos[ie]s|differentials?|ddx|dx|answer|options?|title|disease|syndrome|sign|topic|keywords?|tags?
        category|type|modality|sequence|location|region|organ|country|ethnicity|language|institution|hospital
        scanner|manufacturer|vendor|model|drugs?|medications?|organism|stain|dataset|section|specialty|level\\d?
    """,
    Holds.PERHAPS_A_NAME: f"""
        <names?|first|last|nok|nom|nombre|nome|naam|who|{_PATIENT}|{_STAFF}|{_RELATIVE}|re(?:ad|ported) by>
    """,
}


def _pattern(lines: str) -> re.Pattern[str]:
    forms = (line.strip() for line in lines.strip().splitlines())
    return re.compile("|".join(rf"^(?:{f[1:-1]})$" if f[0] == "<" else rf"\b(?:{f})\b" for f in forms))


_PATTERNS = {holds: _pattern(lines) for holds, lines in _TITLES.items()}
_LONGEST_TITLE = 60


@lru_cache(maxsize=8192)
def held_under(title: str, within: str = "") -> Holds:
    """``within`` is the title of the object that has the field."""
    if len(title) > _LONGEST_TITLE:
        return Holds.ANYTHING
    words = _words(title)
    if re.fullmatch(f"{_PATIENT}(?: info| details| data)?|demographics", _words(within)):
        words = f"patient {words}" if re.fullmatch(f"names?|{_NUMBER}", words) else words
    return next((holds for holds, pattern in _PATTERNS.items() if pattern.search(words)), Holds.ANYTHING)


def _words(title: str) -> str:
    apart = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", title).replace("#", " no")
    return " ".join(re.findall(r"[^\W_]+", plain(re.sub(r"(?<=\w) ?\([^()]*\)$", "", apart))))


_OF_A_PERSON = (Holds.IDENTITY, Holds.PATIENTS_CODE, Holds.PATIENTS_DATE, Holds.PERHAPS_A_NAME)


def cell_spans(text: str) -> Iterator[tuple[Holds, Span]]:
    """Each cell that its column's title shows to be a patient's, with what that title says of it."""
    if "\n" not in text or not ("\t" in text or "|" in text):
        return
    columns: list[Holds] = []
    last_end = 0
    for row in _ROW.finditer(text):
        cells = [(row.start() + cell.start(1), cell[1].rstrip()) for cell in _CELL.finditer(row[0])]
        if row.start() > last_end + 1 or not columns:
            columns = _columns([cell for _, cell in cells])
        else:
            for holds, (start, cell) in zip(columns, cells, strict=False):
                if _identifies(cell, holds):
                    yield holds, (start, start + len(cell))
        last_end = row.end()


def _columns(titles: list[str]) -> list[Holds]:
    """Empty unless it heads a table of people. A table of results may have a column "Name" too."""
    if any(re.search(r"\d", title) for title in titles):
        return []
    columns = [held_under(title) for title in titles]
    has_age = any(map(_DEMOGRAPHIC.match, titles))
    # "First" and "Last" head results too.
    telling = [title for title in titles if has_age or title.lower() not in ("first", "last")]
    personal = sum(held_under(title) in _OF_A_PERSON for title in telling) + has_age
    is_wide = sum(map(bool, titles)) > 2
    return columns if personal > 1 or (is_wide and Holds.IDENTITY in columns) else []


def _identifies(cell: str, holds: Holds) -> bool:
    if holds not in _OF_A_PERSON:
        return False
    digits = sum(map(str.isdigit, cell))
    if holds is Holds.PATIENTS_DATE:
        return digits > 3 and not (digits == 4 and re.search(r"\d{4}", cell))
    if holds is Holds.IDENTITY and cell.isalpha() and not is_ordinary(cell):
        return len(cell) > 2
    return digits > 3 or is_just_a_name(cell, is_expected=True)
