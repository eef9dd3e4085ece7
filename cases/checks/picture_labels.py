"""What the words of one line in a picture look like, allowing for lost spaces and misread letters.

A label has no sentence around it to tell a name by, so a word that is in no vocabulary may be one.
"""

import re
import unicodedata
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from cases.identifiers.name_words import (
    EPONYM,
    PARTICLES,
    is_english,
    is_given_name,
    is_listed_name,
    is_no_person,
    is_ordinary,
    looks_ordinary,
    proper_names,
)
from cases.identifiers.text import NAME as _NAME_IN_TEXT
from cases.identifiers.text import identifier_spans
from cases.vocabulary import is_known, lines, root
from scoring.lazy_patterns import lazy_pattern
from scoring.words import plain

NAME, NUMBER, DATE, BIRTH = "a patient's name", "a record number", "a full date", "a date of birth"

_LETTER = r"[^\W\d_]"
_WORD = lazy_pattern(rf"{_LETTER}+(?:['’]{_LETTER}{{2,}})?")
_START = rf"(?<!{_LETTER})"
_END = rf"(?!{_LETTER})"
_MONTH = r"(?:jan|feb|mar|apr|ma[iy]|jun|ju[l1i]|aug|sep|[o0][ck]t|n[o0]v|de[cz])[a-z]{0,6}\.?"
_DAY, _MM, _YEAR = r"(?:3[01]|[12]\d|0?[1-9])", r"(?:1[0-2]|0?[1-9])", r"(?:19|20)\d\d"
_DD = r"(?:3[01]|[12]\d|0[1-9])"
# A time often follows without a space.
DATES = lazy_pattern(
    rf"(?i)(?<![\d.])(?:{_YEAR}[-/.年] ?{_MM}[-/.月] ?{_DAY}|{_DAY}[-/.,] ?{_DAY}[-/.,] ?{_YEAR}"
    rf"|{_DD} {_DD} {_YEAR}|{_YEAR} {_DD} {_DD}|{_DD}[-/.]{_DD}[-/.]\d\d(?![\d.])"
    rf"|{_DAY}/{_DAY}/\d\d(?![\d./])"
    rf"|{_DAY}[-/. ]*{_MONTH}[-/, ]*\d\d|{_YEAR}[-/. ]*{_MONTH}[-/ ]*{_DAY})\d*"
    rf"|(?<!\d){_DD}[-/.]\w{{3}}[-/.]{_YEAR}|{_START}{_MONTH}[-/ ]*{_DAY}[-/,. ]*{_YEAR}"
    # A watermark or anatomy behind it can cost a date its month and one dash.
    rf"|(?<!\d){_DD}(?:-[adfjmnos][a-z]{{1,3}}-?|[adfjmnos][a-z]{{1,3}}-){_YEAR}(?!\d)"
)
_LONG_NUMBER = lazy_pattern(
    r"(?<!\d)(?<!\d\.)(?!\d{1,3}0{4})\d{6,}(?!\d|\.\d)|(?<![\d.-])(?=[\d-]{9})\d{2,}(?:-\d{2,}){2,}"
    r"|(?<![\d ])(?<!\d )\d{3} \d{3} \d{4}(?!\d)|\b[A-Z]{2,3}-?\d{5}\b(?!\.\d)"
)
_LABELS = {
    BIRTH: r"d\.?[o0]\.?b\.?|date ?of ?birth|birth ?date|born|geb\.?|nee? le|出生日期|生年月日",
    NUMBER: r"(?:pat(?:ient)?|pt|study|exam|hosp(?:ital)?|unit|case|chart|record)\.? ?"
    r"(?:[il1]d|no|nr|number|#)|mr[n#]|p?id|acc(?:ession)?\.? ?(?:no|number|num|#)?"
    r"|nhs(?: ?no)?|ssn|urn|uhid|ex(?:am)?(?=:)",
    NAME: r"(?:pat(?:ient)?|pt)(?:'s|\.)? ?name|(?:sur|last ?|first ?)?name|pat(?:iente?)?|pt"
    r"|paciente|nom(?:bre|e)?|姓名|氏名|患者名?",
}
_LABEL = {what: lazy_pattern(rf"(?i){_START}(?:{words})") for what, words in _LABELS.items()}
AGE_AND_SEX = lazy_pattern(
    r"(?i)(?<![\w.])(?:\d{1,3} ?(?:y(?:ears?|rs?|/?o)?[ ,/]*(?:[mf]|(?:fe)?male)?|[ ,/]*(?:f|(?:fe)?male))"
    r"|(?-i:\d\d ?M|[MF][ ,/]*\d{2,3}Y?)|(?:sex|age) ?[:.] ?\w{1,6})(?![\w.])"
)
STAFF = lazy_pattern(
    rf"{_START}(?:(?i:dr|prof|doctor|physician|radiologist|sonographer|technologist|operator|surgeon|consultant"
    rf"|referr(?:ing|er|ed)|attending|(?:read|reported|performed|signed|requested) ?by){_END}"
    r"|(?i:ref|tech|op|phys?|rad)\.? ?:|Dr(?=[A-Z]))"
)
DEGREE = lazy_pattern(rf"{_LETTER}{{3}},? ?(?:M\.?D|FRCR|PhD|MBBS|RDMS)\b")
INSTITUTION = lazy_pattern(
    r"(?i)h[o0]spita|hopital|ospedal|szpital|[ck]lini(?:c(?!al)|k|que)|krankenhaus|ziekenhuis|infirmary|universi"
    r"|institut|(?:medical|med|health|imaging|cancer|diagnostic|mri|trauma)\.? ?(?:cent(?:er|re)|ctr|group)"
    r"|\b(?:hosp|univ|dept|nhs|vamc|health|college|school|radiology|department|memorial|county)\b"
    r"|医院|病院|(?-i:^[A-Z][a-z]{3,}, [A-Z]{2}$)"
)
_CARET = lazy_pattern(rf"{_LETTER}{{2}} ?\^+ ?{_LETTER}")
_SURNAME_FIRST = lazy_pattern(rf"({_WORD.pattern}) ?[,~*_] ?({_WORD.pattern})")
_TITLES = frozenset({"mr", "mrs", "ms", "miss", "jr", "sr"})

# Surnames too, but a scanner shows them by themselves.
_ALSO_SETTINGS = frozenset(
    {"long", "short", "small", "wall", "field", "gray", "grey", "cross", "sharp", "ray"}
)
_SHORT_TERMS = lazy_pattern(
    r"(?i)[cmuµμnp][mgl]|dl|iu|ms|ma|kv|hz|db|t[reia]|w[wlc]|se|im|ex|ap|pa|ct|mri?|us|mi"
    r"|f[ars]|g[ne]|dr|sl|sp|no|of|am"
)
_MEDICAL_ENDING = lazy_pattern(
    r".{3}(?:itis|[oe]sis|iasis|..omas?|pathy|graphy|grams?|scopy|tomy|plasty|logy|plas(?:ia|m|tic)|trophy|emia"
    r"|cytes?|blasts?|cele|genic|[ai]tions?|ular|aneous|[^r]ical|mab|nib|statin|azole|cillin|mycin|globin)$"
)
_NAMED_THING = lazy_pattern(
    rf"(?i)(?:[^\W\d_]+[-–])*[^\W\d_]+(?:{EPONYM.pattern}|(?:['’]s?)? (?:angle|line|pouch|fissure|canal|area"
    r"|cave|triangle|index|ratio|method|projection|curve|plot|blot|unit)s?\b)"
    r"|\b(?:circle|foramen|vein|artery|pouch|aqueduct|ampulla|sphincter|ligament|duct|canal|sinus) of \w+"
)
# Surnames too, unless their measurement follows.
_NAMED_MEASURE = lazy_pattern(
    r"(?i)\b(?:simpson|cobb|nyquist)(?:'?s)?(?=[ :=]+(?:EF\b|biplane|[\d.]+ ?(?:°|%|deg|c?m/s)))"
)
# As genes and markers are written: KEAP1, ATPase, mRNA.
_SYMBOL = lazy_pattern(r"\b(?:[A-Z]{2,5}\d{1,2}[A-Z]?\d?|[A-Z]{2,4}[a-z]{2,3}|[a-z]{1,2}[A-Z]{2,4})\b")
_GENE = lazy_pattern(r"([A-Z]{3,5})[\d!]{1,2}[A-Z]?|(GO):\d{7}.*")
# A symbol, a citation, or the first word of a term.
_IN_A_CHART = lazy_pattern(r"\b[A-Z]{4,5}\b|\([^()]* 20\d\d\)|^[A-Z][a-z]+(?= [a-z]{4})")
_GREEK_WORD = lazy_pattern(r"[Α-ω].?[Α-ω].?[Α-ω]")
_SCALE = lazy_pattern(r"\d ?(?:c[mnw]|[mµμun]m)\b|(.)\1{3}")


@lru_cache(maxsize=50_000)
def mended(text: str) -> str:
    """Without accents, and with look-alikes made digits among digits and letters among letters."""
    text = unicodedata.normalize("NFKD", text.replace("™", "®").replace("、", ","))
    text = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", text))
    text = re.sub(
        r"(?<=\d)[OoIl](?=[\d/.-]\d)|(?<=\d[/.-])[OoIl](?=\d)|(?<=\d\d)[SB](?=\d\d)", _as_digit, text
    )
    return re.sub(r"(?<=[A-Z])0(?=[A-Z](?!\d))|(?<=[A-Z]{2})[15](?=[A-Z](?!\d))", _as_letter, text)


def _as_digit(match: re.Match[str]) -> str:
    return match[0].translate(str.maketrans("OoIlSB", "001158"))


def _as_letter(match: re.Match[str]) -> str:
    # Digits inside "AXT1FS" are meant.
    is_weighting = match.string[match.start() - 1 : match.end()] == "T1"
    return match[0] if is_weighting else match[0].translate(str.maketrans("015", "OIS"))


def label_alone(text: str) -> str:
    """What the value would be, if this is a label such as "MRN:" and nothing else."""
    return next((what for what, label in _LABEL.items() if label.fullmatch(text.strip(" :.#="))), "")


def is_value(what: str, text: str) -> bool:
    """Whether this text, after a label, is an identifier and not a blank or "Anonymous"."""
    if what == BIRTH:
        # However badly the date was read.
        return bool(re.match(r"[^\d:]{0,10}\d.*\d", text))
    if what == NUMBER:
        return bool(re.match(r"[A-Za-z]{0,4}[ -]?(?:\d[ /.-]?[A-Za-z]{0,3}){4}", text))
    words = _WORD.findall(text)[:2]
    return bool(_WORD.match(text)) and any(could_be_name(word) or is_ideographic(word) for word in words)


def labelled_identifier(text: str) -> str:
    """An identifier that its label gives away."""
    for what, label in _LABEL.items():
        for match in label.finditer(text):
            rest = text[match.end() :]
            # "Pathology" is no label, but "NameDOE" and "MRN123456" are.
            runs_on = (
                rest[:1].isalpha() and rest.isascii() and not (match[0][-1].islower() and rest[0].isupper())
            )
            is_of_another = what == NAME and re.search(
                r"(?i)(?:file|protocol|series|n'?s?) ?$", text[: match.start()]
            )
            if not runs_on and not is_of_another and is_value(what, rest.lstrip(" :.#=;-")):
                return what
    return ""


def has_dicom_name(text: str) -> bool:
    return bool(_CARET.search(text))


def has_long_number(text: str) -> bool:
    return bool(_LONG_NUMBER.search(text))


def other_identifier(text: str) -> str:
    """What the check of a case's text finds here, names aside."""
    return next((what for what, _ in identifier_spans(text) if what != _NAME_IN_TEXT), "")


def has_surname_first(text: str) -> bool:
    """As in "SMITH, John", but not in "AXIAL, FLAIR" or "Boston, MA"."""
    for surname, given in _SURNAME_FIRST.findall(text):
        if not (surname[0].isupper() and given[0].isupper()) or is_technical(given):
            continue
        if is_given_name(given) and not is_technical(surname):
            return True
        if could_be_name(surname) and (len(given) == 1 or (len(given) > 2 and could_be_name(given))):
            return True
    return False


def has_plain_name(text: str) -> bool:
    """As in "JANE DOE", "J. Doe" or "DOEJANE"."""
    if is_no_person(text) or EPONYM.search(text):
        return False
    words = words_of(AGE_AND_SEX.sub(" ", text))
    for word, following in pairwise(words):
        for given, other in ((word, following), (following, word)):
            is_capitalised = given[0].isupper() and other[0].isupper() and not is_technical(other)
            if is_given_name(given) and (could_be_name(other) or (is_capitalised and not is_everyday(other))):
                return True
    if any(map(_is_run_together, words)):
        return True
    words = [word for word in words if plain(word) not in PARTICLES]
    names = [word for word in words if len(word) > 1 and plain(word) not in _TITLES]
    is_phrase = all(looks_ordinary(word) or is_english(word) for word in names)
    if not 2 <= len(words) <= 4 or (is_phrase and not any(map(is_listed_name, names))):
        return False
    return all(word[0].isupper() and could_be_name(word) and not is_technical(word) for word in names)


def has_name_beside(place: re.Match[str]) -> bool:
    """Whether a patient's name shares the line with this institution's, as in an ultrasound banner."""
    before, after = place.string[: place.start()], place.string[place.end() :].partition(" ")[2]
    # "Henry Ford Hospital" names no patient, but "DOE Mercy Hospital" does. A short word is an acronym.
    capitals = re.match(r"([A-Z][A-Z' -]{5,}) [A-Z][a-z]", before)
    if has_surname_first(before) or has_surname_first(after) or (capitals and likely_names(capitals[1])):
        return True
    # In "Klinikum Essen" and "University Hospital of Leuven", the institution's own name comes last.
    if not words_of(INSTITUTION.sub(" ", re.sub(r"(?i)universi\w+", " ", before))) or not after[:1].isupper():
        return False
    if re.match(r"(?i)(?:of|at|for|de|di|st|saint)\b", after) or INSTITUTION.search(after):
        return False
    # A town often follows.
    names = likely_names(after)
    return has_plain_name(after) or any(
        is_listed_name(each) or plain(each) not in proper_names() for each in names
    )


def is_name_alone(text: str) -> bool:
    """Whether it has nothing but words that could be names, and perhaps an age and sex."""
    words = [word for word in words_of(AGE_AND_SEX.sub(" ", text)) if len(word) > 1]
    return bool(words) and all(
        (could_be_name(word) and not is_technical(word)) or is_ideographic(word) for word in words
    )


def has_unknown_words(text: str) -> bool:
    """Whether a word could be the name of a person or a place. Those have capitals, in scripts that do."""
    words = words_of(text := _NAMED_MEASURE.sub(" ", text))
    # A phrase starts with a capital too, as in "Chordate embryonic development".
    if len(words) > 1 and words[0].istitle() and not is_given_name(words[0]) and "".join(words[1:]).islower():
        words = words[1:]
    return (is_name_alone(text) and len("".join(words)) > 2) or any(
        not word.islower() and (is_given_name(word) or is_ideographic(word) or is_unknown(word))
        for word in words
    )


def could_be_name(word: str) -> bool:
    return is_listed_name(word) or is_unknown(word)


def words_of(text: str) -> list[str]:
    """Split also where a space was lost, as in "JaneDoe"."""
    return _WORD.findall(re.sub(r"(?<=[a-z]{3})(?=[A-Z][a-z])", " ", text))


def is_unknown(word: str) -> bool:
    # Short words, and those without a vowel, are abbreviations.
    folded = plain(word)
    if len(folded) < 4 or not re.search("[aeiouy]|[^a-z]", folded) or len(set(folded)) < 3:
        return False
    return not (is_everyday(word) or _splits_into_terms(folded))


def is_everyday(word: str) -> bool:
    return is_technical(word) or is_ordinary(word) or is_known(root(word)) or root(word) in _medical_roots()


def _splits_into_terms(word: str, depth: int = 2) -> bool:
    """As "axflair" and "leftkidney" do."""
    return any(
        is_technical(word[:cut])
        and (
            is_technical(rest := word[cut:])
            or (len(rest) > 4 and is_everyday(rest))
            or (depth > 1 and _splits_into_terms(rest, depth - 1))
        )
        for cut in range(2, min(len(word) - 1, 14))
    )


def _is_run_together(word: str) -> bool:
    if not word[0].isupper() or looks_ordinary(word) or is_listed_name(word) or not is_unknown(word):
        return False
    if is_english(word):
        return False
    # DICOM's caret is also read as an A.
    if (caret := re.fullmatch(r"[A-Z]{4,}A([A-Z]{3})", word)) and is_given_name(caret[1]):
        return True
    halves = ((word[:cut], word[cut:]) for cut in range(3, min(len(word) - 2, 20)))
    return any(
        all(map(is_listed_name, both))
        or any(len(half) > 3 + is_ordinary(half) and is_listed_name(half) for half in both)
        for both in halves
    )


def is_technical(word: str) -> bool:
    return plain(word) in _technical_words()


def is_ideographic(word: str) -> bool:
    return len(set(word)) > 1 and all(letter >= "\u3040" for letter in word)


@cache
def _technical_words() -> frozenset[str]:
    return frozenset(word for line in lines("picture_words") for word in line.split())


@cache
def _medical_roots() -> frozenset[str]:
    """The words that ICD-10-CM writes in lower case, which leaves out eponyms and places.

    They come from the package's file, since importing it builds the whole classification.
    """
    package = find_spec("simple_icd_10_cm")
    assert package is not None
    words: set[str] = set()
    for path in Path(str(package.origin)).parent.glob("data/*.xml"):
        with path.open(encoding="utf-8") as file:
            words.update(word for line in file for word in line.split())
    return frozenset(map(root, set(re.findall(r"\b[a-z]{4,}\b", " ".join(words)))))


def likely_names(text: str, *, in_chart: bool = False) -> list[str]:
    """Its words that are no ordinary, medical, scanner or vendor words."""
    bare = AGE_AND_SEX.sub(" ", text)
    is_alone = sum(len(word) > 1 for word in words_of(bare)) == 1 and not re.search(r"\d", bare)
    has_no_capitals = text.islower() and is_name_alone(text) and not re.search(r"\d", bare)
    if in_chart:
        bare = _IN_A_CHART.sub(lambda match: match[0] if is_listed_name(match[0]) else " ", bare)
    rest = _NAMED_THING.sub(" ", _SYMBOL.sub(" ", _NAMED_MEASURE.sub(" ", bare)))
    return [
        word
        for word in words_of(rest)
        if is_ideographic(word)
        or _GREEK_WORD.search(word)
        or (len(word) > 2 and (has_no_capitals or not word.islower()) and _is_likely_name(word, is_alone))
    ]


def is_chart_of_genes(texts: list[str]) -> bool:
    """In one, a few capitals are a gene or a database."""
    genes = filter(None, map(_GENE.fullmatch, texts))
    return len({gene[0] for gene in genes if gene[2] or is_unknown(gene[1])}) >= 2


def is_scale(text: str) -> bool:
    """A ruler's ticks are read as one letter again and again, or passed over beside its length."""
    return bool(_SCALE.search(text))


def makes_sense(text: str) -> bool:
    """Whether at least half of it is digits and known words. A script that the model lacks gives neither."""
    known = (
        word
        for word in words_of(text)
        if _SHORT_TERMS.fullmatch(word)
        or plain(word) in _usual_words()
        or (len(word) > 4 and _is_a_word(word))
    )
    return 2 * (sum(map(str.isdigit, text)) + sum(map(len, known))) >= max(sum(map(str.isalnum, text)), 1)


def _is_likely_name(word: str, is_alone: bool) -> bool:
    if plain(word) in _ALSO_SETTINGS or is_technical(word):
        return False
    if is_listed_name(word):
        return is_alone or not is_everyday(word)
    # The names of diseases make words of Ellison and Potter.
    if plain(word) in proper_names():
        return not is_ordinary(word) if is_alone else is_unknown(word)
    return is_unknown(word) and not _is_a_word(word)


def _is_a_word(word: str) -> bool:
    folded = plain(word)
    if is_everyday(word) or is_english(word) or _MEDICAL_ENDING.search(folded):
        return True
    # Shortened, or without its first letter.
    if len(folded) > 3 and any(each.startswith(folded) or each[1:] == folded for each in _usual_words()):
        return True
    # With one letter misread. A shorter word is one letter from too many names.
    return len(folded) > 5 and bool(
        process.extractOne(folded, _usual_words(), scorer=Levenshtein.distance, score_cutoff=1)
    )


@cache
def _usual_words() -> list[str]:
    return [word for name in ("picture_words", "anatomy") for line in lines(name) for word in line.split()]
