"""Finding a person's name in a text, from its words and from what stands around them.

The signs are a title or label ("Mrs Doe", "Pt: J. Doe"), an age or sex beside it, what a patient does
("presented with"), a table's header, a bed or ward, DICOM's DOE^JANE, a common given name, or two unknown
words. Ordinary and medical words, peoples, places and eponyms ("Wilson disease") are no names.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from cases.identifiers.name_words import (
    EPONYM,
    PARTICLES,
    is_given_name,
    is_listed_name,
    is_medical,
    is_no_person,
    is_ordinary,
    is_strange,
    is_thing,
    looks_ordinary,
)
from cases.vocabulary import Span
from scoring.lazy_patterns import lazy_pattern

# Latin, Greek and Cyrillic.
_CAPITAL = f"[{''.join(c for c in map(chr, (*range(0x530), *range(0x1E00, 0x1F00))) if c.isupper())}]"
_LETTERS = r"(?>(?:[^\W\d_]|[\u0300-\u036f]){0,40})"
REST = rf"{_LETTERS}(?>(?:(?:-|['’](?![sS]\b))(?=[^\W\d_]){_LETTERS}){{0,3}})"
WORD = lazy_pattern(rf"(?<![\w'’-])(?:[ae]l-|d['’])?{_CAPITAL}{REST}(?!\w)")
_BETWEEN = lazy_pattern(rf"\.?[ \xa0]{{1,2}}(?:(?:{'|'.join(PARTICLES)}) ){{0,2}}|\.|, ?")
_MOST_WORDS = 6
_REACH = 60

_DASH = r"[ \xa0\u2010-\u2014-]{0,3}"
SEX = r"(?:male|female|man|woman|boy|girl|lady|gentleman)"
_PERSON = rf"(?:{SEX}|patient|pt|child|infant|baby|neonate|newborn|toddler|teenager)"
_YEARS = r"(?:\d{1,3}(?:\.\d)?|[a-z]{3,9}(?:-[a-z]{3,5})?)"
OLD = (
    rf"(?:{_YEARS}{_DASH}(?:years?|yrs?|months?|weeks?|days?){_DASH}(?:old|of age|{SEX})"
    rf"|\d{{1,3}}{_DASH}(?:y[/.]?o\.?[mf]?|yrs?|y|jahre|ans|a[ñn]os|anni|(?-i:[MF])|{SEX}))(?!\w)"
)
_AGE = (
    rf"(?:{OLD}|aged?:? \d|(?-i:[MF])[ ,/]{{1,2}}\d\d?(?:yo?|yrs?)?\b|{SEX}, \d"
    r"|(?:dob|d\.o\.b|mrn|born)\b)"
)
_DESCRIBED = rf"(?:an?|this|our) (?:[a-z-]+,? ){{0,4}}?(?:{OLD}|{SEX}\b)"


def ending(pattern: str) -> re.Pattern[str]:
    return lazy_pattern(rf"(?:{pattern})\Z", re.IGNORECASE)


def starting(pattern: str) -> re.Pattern[str]:
    return lazy_pattern(pattern, re.IGNORECASE)


# What may stand before a name.
_OWNER = r"(?:patient|pt\.?|pat\.?|client|child|first|last|given|family|full|middle|maiden|his|her|my|whose)"
SEPARATOR = r"""["'*]{0,2}[ \t]*(?:[:=|\t：]|[-–—] )[\s"'*]{0,6}"""
_NAME_LABEL = (
    rf"(?:\b{_OWNER}(?:['’]?s)?[ _]?name|\b(?:sur|fore|nach|vor)name|\bname of (?:the )?patient)"
    rf"(?:{SEPARATOR}| is | was | )"
    rf"|(?:^|[^\w\s\"'][ \t]*|[\n\t]| {{2}}|\d )(?:name|nom|nombre|nome){SEPARATOR}"
)
_BARE_NAME_LABEL = ending(_NAME_LABEL)
_LABEL = ending(
    rf"{_NAME_LABEL}|\b(?:patient(?:in|e)?|pa[cz]iente|pt\.?|pat\.?|client){SEPARATOR}"
    rf"|\b{_PERSON},? (?:named|called|known as|by the name of) |\b(?:mr|ms|dr)\. ?"
)
_TITLE = ending(r"\b(?:mrs\.?|herr|frau|mme\.?|mlle\.?|madame|monsieur|señora?|sra\.|signora?) ")
_WEAK_LABEL = ending(
    rf"\b(?:re|id|name|subject|regarding|attn){SEPARATOR}"
    r"|\b(?:patient|pt\.?|mr|ms|miss|dr|master|baby|this is|wife|husband|son|daughter|mother|father),? "
    rf"|\b(?:baby|infant|son|daughter|wife|husband) of |\bfor (?:seeing|referring) |{OLD} "
)
_APPOSITION = ending(rf"(?:\b{_PERSON}|{OLD}|\b{SEX}, \d\d?)(?: ?[(\[\"“]|, | [-–—] )")
_PLACE = ending(r"\b(?:in|at|from|to|near|with|on|after|despite|following|the|st\.?|saint|fort|lake) ")
_SAINT = ending(r"\b(?:st\.?|saint|san|santa|fort|lake|port|mount) ")
_BED = (
    r"(?:ward|bed|bay|room|rm|cubicle|cot)\.? ?(?:no\.? ?|#)?"
    r"(?:(?:[a-z]-?)?\d{1,4}[a-z]?|(?<= )(?-i:[B-H]))\b"
)
_IN_BED = ending(rf"\b{_BED}(?:[,:)]? {{1,3}}| [-–—|/] |[\t/]| ?\()")
_AGE_ALONE = ending(r"(?<![\w/.:-])\d{1,3} ?")
# And after it.
_THEN_BED = starting(rf"(?:,? (?:in |on )?| ?[(\[]| [-–—|/] |\t){_BED}")
_FRENCH_SIZE = lazy_pattern(r",? \(?(?:[12]?\d|3[0-4]) ?F\b")
_THEN_AGE_AND_SEX = starting(r",? \(?\d\d?(?: ?(?-i:[MF])\b| ?y[/.]?o\b|-year-old)")
_ONLY_PEOPLE_DO = starting(
    r" (?:denie[sd]|complain(?:s|ed) of|c/o|attended"
    r"|lives (?:alone|with)|(?:was|is) (?:admitted|brought in))\b"
)
_PATIENT_OR_KIN = ending(r"\b(?:patient|pt\.?|dear|cc:|(?:his|her) (?:wife|husband|partner|son|daughter),?) ")
_THEN_VERB = starting(r"[,.]|$|(?-i: (?:is|was|has|had)\b)")
_STARTS_A_SENTENCE = ending(r"(?:^|\n|[.!?] )\s*")
_THEN_DESCRIBED = starting(r", (?:(?-i:[a-z])|[MF]\b|(?:fe)?male)|[ \t]*\d")
# Surnames that also describe a patient.
_DESCRIBING = (
    "white",
    "black",
    "brown",
    "young",
    "small",
    "short",
    "long",
    "little",
    "strong",
    "day",
    "ward",
)
_IS_AGED = starting(rf" (?:is|was) (?:{_DESCRIBED}|(?:now )?{_AGE})")
_THEN_AGE = starting(rf"(?:[,:]| [-–—]) (?:who is )?{_DESCRIBED}")
_THEN_FIGURES = starting(rf"(?:[,:;]? {{1,3}}| ?[(\[]| [-–—|/] ){_AGE}|, \d\d?, | \(\d\d?\)")
ACTS = starting(
    r",? (?:who )?(?:(?:first|initially|now|then|also) )?(?:present(?:s|ed)\b|complain|denie[sd]"
    r"|report(?:s|ed)\b|attend(?:s|ed)|came\b|c/o\b|has had|has a history|underwent|noticed|fell\b|woke\b"
    r"|collapsed|lives\b|(?:was|is|has been) (?:admitted|referred|brought|born|transferred|discharged))"
)
_CLOSES = starting(r"""[ \t]*(?:[)\]"”'*,;.|(\r\n\d]|[-–—] |$)|\t| {2}""")

_CARET = lazy_pattern(
    rf"(?<![\w^'’-])(?=[^\W\d_]['’]?[^\W\d_]){REST}(?:\^(?=[^\W\d_]){REST}(?![\w(])){{1,4}}"
)
_UNCAPITALISED = lazy_pattern(
    rf"(?:\b(?:(?i:name|patient|pt){SEPARATOR}|(?i:name is |mrs?\.? |ms\.? |miss ))"
    rf"|(?:^|(?<=[.\n] ))(?=\w+ \w+(?: is|,) an? \d))"
    rf"(?P<it>(?P<first>[a-zà-ÿ]{REST})(?:, ?| )(?P<second>[a-zà-ÿ]{REST}))"
)
_UNCAPITALISED_SURNAME = lazy_pattern(rf"\b(?:Mrs?\.? |mrs\.? |(?i:surname|patient name): ?)([a-zà-ÿ]{REST})")
_LOWER_SIGN = lazy_pattern(r"""[:=][\s"']*[a-zà-ÿ]|name is |m(?<!\wm)(?:rs?|s|iss)\b| an? \d""")
_UNSPACED_SIGN = lazy_pattern(r"[:：]\s?[\u0590-\u06ff\u3040-\ud7af]")
_UNSPACED = lazy_pattern(
    r"(?:姓名|氏名|患者名|성명|이름|(?i:\b(?:name|patient|pt)))\s?[:：]\s?"
    r"(?P<it>[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{2,5}"
    r"|[\u0590-\u06ff]{2,20}(?: [\u0590-\u06ff]{2,20}){0,3})"
)
# As a Chinese history opens: the name, perhaps after "the patient", then the sex and the age.
_CHINESE_OPENING = lazy_pattern(
    r"(?<![\u3400-\u9fff])(?>(?:患者|患儿|患兒|病人)?)(?![该該本此主现現病]|[老中青]年)"
    r"(?P<it>[\u3400-\u9fff]{2,3})[，,、 ]+[男女]性?[，,、 ]*\d"
)


@dataclass(frozen=True)
class _Candidate:
    """Capitalised words in a row, none of which is only an ordinary word."""

    span: Span
    words: tuple[str, ...]
    initials: int

    @property
    def telling(self) -> list[str]:
        return [word for word in self.words if not (looks_ordinary(word) or _is_abbreviation(word))]

    @property
    def is_listed(self) -> bool:
        return any(map(is_listed_name, self.telling))

    @property
    def is_whole(self) -> bool:
        """Whether it has the two parts of a name."""
        if len(self.words) + bool(self.initials) < 2:
            return False
        has_a_given_name = self.initials or any(map(is_given_name, self.words))
        return bool(self.telling or (has_a_given_name and not any(map(_is_abbreviation, self.words))))

    @property
    def speaks_for_itself(self) -> bool:
        given = [word for word in self.words if is_given_name(word)]
        others = [word for word in self.words if word not in given[:1]]
        if not (given and others and self.telling):
            return False
        if is_ordinary(given[0]):
            return given[0] == self.words[0] and self.is_listed
        return any(_may_be_a_name(word) and not _is_abbreviation(word) for word in others)


def name_spans(text: str) -> Iterator[Span]:
    if "^" in text:
        for match in _CARET.finditer(text):
            parts = match[0].split("^")
            if any(is_listed_name(part) or (len(part) > 2 and not is_ordinary(part)) for part in parts):
                yield match.span()
    for candidate in _candidates(text):
        if _is_a_name(candidate, text):
            yield candidate.span
    for match in _UNCAPITALISED.finditer(text) if _LOWER_SIGN.search(text) else ():
        if is_uncapitalised_name(match["first"], match["second"], is_labelled=":" in match[0]):
            yield match.span("it")
    for match in _UNCAPITALISED_SURNAME.finditer(text) if re.search("Mr|mrs|(?i:name:)", text) else ():
        if is_strange(match[1]) and not is_medical(match[1]):
            yield match.span(1)
    if not text.isascii() and _UNSPACED_SIGN.search(text):
        yield from (match.span("it") for match in _UNSPACED.finditer(text))
    if "男" in text or "女" in text:
        yield from (match.span("it") for match in _CHINESE_OPENING.finditer(text))


def is_uncapitalised_name(first: str, second: str, *, is_labelled: bool = False) -> bool:
    telling = [word for word in (first, second) if not looks_ordinary(word)]
    if is_listed_name(first) and is_listed_name(second):
        return bool(telling) or (is_labelled and is_given_name(first))
    is_listed = is_listed_name(first) or is_given_name(second)
    return is_listed and not (is_ordinary(first) or is_ordinary(second))


def is_just_a_name(text: str, *, is_expected: bool = False) -> bool:
    """For a cell. ``is_expected`` where its title suggests a name."""
    text = text.strip().replace(", ", " ", 1)
    if len(text) > _REACH:
        return False
    if text.islower() and len(words := text.split()) > 1:
        if not (is_expected or is_uncapitalised_name(words[0], words[-1])):
            return False
        text = text.title()
    for candidate in _candidates(text):
        start, end = candidate.span
        if text[:start].strip() in ("", *PARTICLES) and text[end:] in ("", ".") and not is_no_person(text):
            if is_expected:
                is_listed = any(map(is_listed_name, candidate.words))
                return candidate.is_whole or bool(candidate.telling or candidate.initials > 1 or is_listed)
            is_known = all(is_thing(word) or looks_ordinary(word) for word in candidate.telling)
            return candidate.is_whole and not (candidate.telling and is_known)
    return False


def _is_abbreviation(word: str) -> bool:
    return word.isupper() and len(word) < 5 and not is_listed_name(word)


@lru_cache(maxsize=65536)
def _may_be_a_name(word: str) -> bool:
    return len(word) == 1 or is_listed_name(word) or not is_ordinary(word)


def _candidates(text: str) -> Iterator[_Candidate]:
    row: list[re.Match[str]] = []
    for match in WORD.finditer(text):
        gap = text[row[-1].end() : match.start()] if row else ""
        joins = bool(row) and len(row) < _MOST_WORDS and _joins(row, gap, match)
        if row and not joins:
            yield _candidate(row, text)
            row = []
        if joins or _may_be_a_name(match[0]):
            row.append(match)
    if row:
        yield _candidate(row, text)


def _joins(row: list[re.Match[str]], gap: str, match: re.Match[str]) -> bool:
    last, word = row[-1][0], match[0]
    if not _BETWEEN.fullmatch(gap) or (gap[0] == "." and len(last) > 1):
        return False
    if gap[0] == ",":
        if len(row) == 1 and _is_set_apart(row[0], match):
            return True
        # As in "Doe, Jane", and not in a list, or after the first word of a sentence.
        is_reversed = is_given_name(word) or last.isupper() or (len(word) == 1 and word not in "AIMF")
        is_surname = is_listed_name(last) or not looks_ordinary(last)
        return len(row) < 3 and is_surname and len(last) > 1 and is_reversed and _may_be_a_name(word)
    if word.lower() in PARTICLES or _may_be_a_name(word):
        return True
    # Any word can be a surname.
    return len(row) == 1 and word.istitle() and is_given_name(last) and not is_ordinary(last)


def _is_set_apart(surname: re.Match[str], given: re.Match[str]) -> bool:
    """A given name that no list has is known by a label before the surname, or by an age after it."""
    text, start, word = given.string, surname.start(), given[0]
    if len(surname[0]) < 2 or _is_abbreviation(surname[0]) or surname[0].endswith("ly"):
        return False
    if len(word) < 3 or looks_ordinary(word) or _is_abbreviation(word) or EPONYM.match(text, given.end()):
        return False
    if _LABEL.search(text[max(0, start - _REACH) : start]) and _CLOSES.match(text, given.end()):
        return True
    return any(after.match(text, given.end()) for after in (_THEN_FIGURES, _THEN_AGE, _IS_AGED))


def _candidate(row: list[re.Match[str]], text: str) -> _Candidate:
    def is_stray(match: re.Match[str], letters: str) -> bool:
        return match[0] in letters and len(match[0]) == 1 and not text.startswith(".", match.end())

    # The article, and the sex.
    if len(row) > 1 and is_stray(row[0], "AI"):
        row = row[1:]
    if len(row) > 1 and _TITLE.fullmatch(f"{row[0][0]} "):
        row = row[1:]
    if len(row) > 2 and is_stray(row[-1], "MF"):
        row = row[:-1]
    if len(row) > 2 and re.fullmatch(_BED, text[row[0].start() : row[1].end()], re.IGNORECASE):
        row = row[2:]
    if len(row) > 1 and _THEN_BED.match(text, row[-1].start() - 1):
        row = row[:-1]
    words = tuple(match[0] for match in row if len(match[0]) > 1)
    end = row[-1].end()
    end += len(row[-1][0]) == 1 and text.startswith(".", end)
    return _Candidate((row[0].start(), end), words, len(row) - len(words))


def _is_a_name(candidate: _Candidate, text: str) -> bool:
    start, end = candidate.span
    words = candidate.words
    if not words and candidate.initials < 2:
        return False
    if EPONYM.match(text, end) or (len(words) > 1 and EPONYM.fullmatch(f" {words[-1]}")):
        return False
    before = text[max(0, start - _REACH) : start]
    return _is_introduced(candidate, before, text) and not (
        _SAINT.search(before) or is_no_person(text[start:end])
    )


def _is_beside_a_bed(candidate: _Candidate, before: str, text: str) -> bool:
    start, end = candidate.span
    follows = _IN_BED.search(before)
    if not (follows or (_THEN_BED.match(text, end) and not _PLACE.search(before))):
        return False
    if any(map(is_thing, candidate.words)) or re.match(_BED, text[start : end + 10], re.IGNORECASE):
        return False
    if any(is_strange(word) and (is_listed_name(word) or not is_medical(word)) for word in candidate.words):
        return True
    is_a_surname = any(is_listed_name(word) and word.lower() not in _DESCRIBING for word in candidate.words)
    return is_a_surname and bool(follows and (_CLOSES.match(text, end) or ACTS.match(text, end)))


def _is_a_lone_surname(candidate: _Candidate, before: str, text: str) -> bool:
    """One that is a word too, or ends as words do, or that only its sentence shows to be a person's."""
    if len(candidate.words) != 1 or candidate.initials:
        return False
    word, end = candidate.words[0], candidate.span[1]
    is_aged = _THEN_AGE_AND_SEX.match(text, end)
    if not looks_ordinary(word):
        if _ONLY_PEOPLE_DO.match(text, end) and _STARTS_A_SENTENCE.search(before):
            return is_strange(word)
        if is_aged and not _FRENCH_SIZE.match(text, end):
            is_a_person = _STARTS_A_SENTENCE.search(before) or _PATIENT_OR_KIN.search(before)
        else:
            follows = _THEN_VERB.match(text, end) or ACTS.match(text, end)
            is_a_person = follows and _PATIENT_OR_KIN.search(before)
        return bool(is_a_person and is_strange(word) and not is_medical(word))
    if not _LABEL.search(before):
        return False
    if not is_listed_name(word):
        is_expected = is_aged or (_BARE_NAME_LABEL.search(before) and _CLOSES.match(text, end))
        return bool(is_expected and not is_ordinary(word) and not is_thing(word))
    if is_aged or ACTS.match(text, end):
        return True
    describes = word.lower() in _DESCRIBING and _THEN_DESCRIBED.match(text, end)
    return bool(_CLOSES.match(text, end) and not describes)


def _is_introduced(candidate: _Candidate, before: str, text: str) -> bool:
    end, words = candidate.span[1], candidate.words
    if candidate.speaks_for_itself:
        return True
    # The age and sex have been given, as in "54 M. Foley 16 F", so this is a catheter's size.
    is_a_sex = text.startswith(("M.", "F."), candidate.span[0]) and _AGE_ALONE.search(before)
    if is_a_sex and _FRENCH_SIZE.match(text, end) and not _IN_BED.search(before):
        return False
    if _is_beside_a_bed(candidate, before, text) or _is_a_lone_surname(candidate, before, text):
        return True
    # A surname may end as an ordinary word does.
    if words and words[0].istitle() and not is_ordinary(words[0]) and _TITLE.search(before):
        return True
    is_whole, is_listed, closes = candidate.is_whole, candidate.is_listed, _CLOSES.match(text, end)
    is_initials = not words or (len(words) == 1 and words[0].isupper() and len(words[0]) < 4)
    is_possible = is_whole or is_initials or candidate.telling or any(map(is_listed_name, words))
    if not is_possible:
        return False
    if _IS_AGED.match(text, end):
        return not _PLACE.search(before)
    # Without full stops, initials cannot be told from an abbreviation.
    is_whole = is_whole or not words
    if not (is_whole or candidate.telling):
        return bool(closes and not is_initials and _BARE_NAME_LABEL.search(before))
    if _THEN_AGE.match(text, end):
        return not _PLACE.search(before)
    if (is_whole or is_listed) and (_THEN_FIGURES.match(text, end) or ACTS.match(text, end)):
        return not _PLACE.search(before) and (is_whole or is_given_name(words[0]) or not before.strip())
    if _TITLE.search(before):
        return True
    if _LABEL.search(before):
        return bool(is_whole or is_listed or closes or ACTS.match(text, end))
    if _APPOSITION.search(before):
        return bool((is_whole or is_listed) and closes)
    is_sure = is_listed or (is_whole and len(candidate.telling) + bool(candidate.initials) > 1)
    return is_sure and _WEAK_LABEL.search(before) is not None
