"""One word that no vocabulary has, standing where a person stands: "54M, Kowalczyk, headache"."""

import re
from collections.abc import Iterator
from functools import lru_cache

from cases.identifiers.name_words import (
    ENDS,
    EPONYM,
    GERMAN,
    is_english,
    is_eponym,
    is_given_name,
    is_listed_name,
    is_medical,
    is_ordinary,
    is_strange,
    only_ends_as_a_word,
    proper_names,
)
from cases.identifiers.patient_names import ACTS, OLD, REST, SEPARATOR, SEX, WORD, ending, starting
from cases.vocabulary import Span, is_known, root, roots
from scoring.lazy_patterns import lazy_pattern
from scoring.words import plain

_REACH = 60
_GAP = r"(?:[,;:] ?| ?[(\[]| ?[-–—|/] |\t)"
_KIN = (
    r"(?:wife|husband|partner|spouse|(?:step|grand)?(?:son|daughter|mother|father)|sister|brother"
    r"|mum|mom|dad|aunt|uncle|niece|nephew|cousin|(?:boy|girl)?friend|fianc[eé]e?|carer|caregiver"
    r"|neighbou?r|next of kin|nok)"
)
_AGE_AND_SEX = (
    rf"(?:(?<![\w.])(?:{OLD}(?:[ ,]{{1,2}}(?:[a-z]+ )?(?:{SEX}|[MF]\b))?|\d\d?[/,] ?(?-i:[MF])\b|\d\d[mf]\b)"
    rf"|\b(?:(?-i:[MF])|{SEX})[ ,/]{{0,2}}\d\d\b)"
)
_LABEL = rf"\b(?:pt\.?|patient|(?:sur|last ?|pt |patient )name){SEPARATOR}"

# Here even an eponym is a person.
_SPOKEN_TO = ending(r"\b(?:(?:spoke|spoken|talked) (?:to|with)|brought in by) ")
_MARRIED = starting(r"['’]s? (?:wife|husband|partner)\b")
# Only a person stands here.
_BEFORE_A_PERSON = ending(
    rf"(?:\b(?:with|by|to|from|per|his|her|their)|['’]s) (?:the )?{_KIN}(?:,? | ?\(| [-–—] )"
    rf"|{_SPOKEN_TO.pattern}|\b(?:explained|handed over) to "
)
_AFTER_A_PERSON = starting(
    rf"['’]s? (?:{_KIN}|family|parents|gp|doctor|bed|chart|notes|consent|admission|appointment)\b"
    r"|,? \(?\d\d?(?:/| ?y/?o? ?|, )(?-i:[MF])\b|,? \(?(?-i:[MF])/\d\d\b"
    r"| (?:says|said|tells|told|feels|felt unwell|consented|refused|wishes|agrees|agreed to)\b"
)
# A disease, a drug or a department may stand here too.
_BEFORE_A_NAME = ending(
    rf"\b{_KIN}(?:,? |: | ?\(| [-–—] )|\b(?:pt\.?|patient|accompanied by) |{_LABEL}"
    r"|\b(?:discussed with|d/w|(?:referred|seen|reviewed|examined|reported|signed|dictated|requested) by:?"
    r"|thanks,|thank you,|regards,|sincerely,|dear|for (?:seeing|referring))\s"
)
_BEFORE_A_HEADING = ending(
    rf"{_AGE_AND_SEX}{_GAP}|\b(?:case of|re:|handover:|case(?: \d+)?(?::| [-–—])) "
    r"|\b(?:ct|mri?|c?xr|x-ray|scan|images|report|results|referral|request) (?:[a-z]+ )?for "
)
_AFTER_AN_AGE = ending(rf"{_AGE_AND_SEX} ")
_CLOSES = starting(
    r"[ \t]*(?:[,;.)\]|\r\n]|[-–—/] |$)| (?:(?:was|is) (?:discussed|reviewed|presented)|who|c/o)\b"
)
_OWNS = starting(
    r"['’]s? (?:[a-z-]+ ){0,2}?(?:cta?|mr[ia]?|c?xr|pet|eeg|ecg|ekg|x-?rays?|scans?|ultrasound|radiographs?"
    r"|imag(?:es|ing)|films?|labs?|bloods?|biopsy|results?|report|history|exam(?:ination)?|symptoms|pain"
    r"|headaches?|condition|case|records?|surgery|vitals|medications?)\b"
)
_IS_A_PATIENT = starting(
    r" (?:presents|presented (?:with|to)|(?:was|is) (?:seen today|discharged|transferred|referred)"
    r"|has had|has a history|lives (?:alone|with)|is an? (?:very )?(?:pleasant|delightful|lovely))\b"
)
_IS_SEEN = ending(
    r"\b(?:(?:please|pls|kindly|(?:c|w)ould you|can you) (?:see|scan|image|review|assess|examine)"
    r"|(?:i|we)(?: have)? (?:saw|seen|met|reviewed|assessed|examined)"
    r"|(?:pleasure|pleased) to (?:see|meet|review)) "
)
_HOW_SOON = starting(r" (?:urgently|asap|again|soon|tomorrow|this)\b")
_STARTS = ending(r"(?:^|\n|[.!?] )\s*")
_THEN_A_VERB = starting(r"['’]s\b| (?:is|was|has|had|can|will|[a-z]{2,}(?:s|ed))\b")
_UNCAPITALISED = lazy_pattern(
    rf"(?:\b(?i:pt\.?|patient|name){SEPARATOR}|\d ?[MFmf], )([a-zà-ÿ]{REST})"
    r"(?=[ \t]*(?:[,;.|(\r\n\d]|[-–—] |$)| (?:present(?:s|ed)|is|was|has|with|c/o)\b)"
)
_PEOPLE = lazy_pattern(r"(?:[ie]an|ese|ish)$")
_THEN_WORD = lazy_pattern(r" ([A-Za-z]+)")
# Longer than nearly all acronyms.
_LONG = 8


def lone_spans(text: str) -> Iterator[tuple[Span, bool]]:
    """Each comes with whether only a person can stand there."""
    # The purge of a full name also takes away what showed its parts to be names.
    is_purged = "[removed]" in text
    for match in WORD.finditer(text):
        word, (start, end) = match[0], match.span()
        if not _may_be_a_name(word) or EPONYM.match(text, end):
            continue
        before = text[max(0, start - _REACH) : start]
        if _is_a_person(word, before, text, end):
            yield (start, end), True
        elif (
            (_stands_as_one(before, text, end) or (is_purged and _may_be_left_over(word, before, text, end)))
            and _is_nothing_else(word)
            and not _is_a_noun(word, text, end)
        ):
            yield (start, end), False
    for match in _UNCAPITALISED.finditer(text):
        # Where other words have capitals, a name after an age would have one.
        is_expected = not match[0][0].isdigit() or not re.search("[A-Z][a-z]", text)
        word = match[1]
        is_long = len(word) > 4 or is_listed_name(word)
        if is_expected and is_long and _may_be_a_name(word) and _is_nothing_else(word):
            yield match.span(1), False


@lru_cache(maxsize=65536)
def _may_be_a_name(word: str) -> bool:
    if is_given_name(word):
        return True
    if not (is_strange(word) or only_ends_as_a_word(word)):
        return False
    return is_listed_name(word) or not any(map(is_english, word.split("-")))


def _is_a_person(word: str, before: str, text: str, end: int) -> bool:
    if is_eponym(word) and not is_given_name(word):
        return bool(_MARRIED.match(text, end) or (_SPOKEN_TO.search(before) and ENDS.match(text, end)))
    if _BEFORE_A_PERSON.search(before):
        # "Told his wife May was too late."
        follows = _CLOSES if is_ordinary(word) else ENDS
        return bool(follows.match(text, end) or ACTS.match(text, end))
    return bool(_AFTER_A_PERSON.match(text, end)) and is_strange(word)


def _stands_as_one(before: str, text: str, end: int) -> bool:
    if _OWNS.match(text, end):
        return True
    acts = ACTS.match(text, end)
    if _IS_SEEN.search(before):
        return bool(ENDS.match(text, end) or _HOW_SOON.match(text, end))
    if _BEFORE_A_NAME.search(before):
        return bool(acts or ENDS.match(text, end))
    if _BEFORE_A_HEADING.search(before) or _AFTER_AN_AGE.search(before):
        following = _THEN_WORD.match(text, end)
        has_a_symptom = following and root(following[1]) in roots("symptoms")
        return bool(acts or has_a_symptom or _CLOSES.match(text, end))
    return bool(_IS_A_PATIENT.match(text, end) and _STARTS.search(before))


def _may_be_left_over(word: str, before: str, text: str, end: int) -> bool:
    is_subject = _STARTS.search(before) and _THEN_A_VERB.match(text, end)
    return bool(is_listed_name(word) or is_subject or ACTS.match(text, end))


def _is_a_noun(word: str, text: str, end: int) -> bool:
    return not is_listed_name(word) and GERMAN.search(text, max(0, end - 200), end + 200) is not None


def _is_nothing_else(word: str) -> bool:
    """No gene, acronym, eponym, drug or people."""
    if is_listed_name(word):
        return not is_ordinary(word) and (is_given_name(word) or not is_eponym(word))
    if is_medical(word) or is_known(root(word)):
        return False
    if plain(word) in proper_names():
        return not _PEOPLE.search(plain(word))
    if re.search(r"[A-Z]", re.sub(r"(?:^(?:Ma?c)?|[-'’]).", "", word)):
        return word.isupper() and len(word) >= _LONG and is_strange(word)
    return is_strange(word) or re.search("[cjkz]ic$", word) is not None
