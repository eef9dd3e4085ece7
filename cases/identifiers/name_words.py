"""Whether a word may be part of a name. No list has every name, so the lists say mostly what is not one."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from cases.vocabulary import Span, groups, lines, root, roots
from scoring.given_names import given_names
from scoring.lazy_patterns import lazy_pattern
from scoring.terms import tables
from scoring.words import plain

_PARTICLES = "van von de den der del della di da do dos das du la le el al bin bint ibn ben ter ten y zu"
PARTICLES = _PARTICLES.split()
# After one of these words, a name is that of a disease, a thing or a place.
EPONYM = lazy_pattern(
    r"(?:['’]s?)?(?:[ _]+|-)(?:disease|syndrome|sign|tumou?r|cyst|malformation|fracture|grade|criteria"
    r"|sequence|lymphoma|sarcoma|ulcer|hernia|node|nodule|pupil|murmur|protein|virus|test|score|scale"
    r"|stag(?:e|ing)|classification|procedure|operation|repair|shunt|catheter|tube|drain|stain|cell"
    r"|bod(?:y|ie)|triad|phenomenon|lesion|deformity|anomaly|man(?:oeuvre|euver)|view|position|ligament"
    r"|duct|gland|space|matter|type|hospital|clinic|university|institute|college|school|cent(?:re|er)"
    r"|medical|memorial|foundation|palsy|reflex|county|island|river|valley|lake|et al)s?\b",
    re.IGNORECASE,
)
_WORD_ENDING = lazy_pattern(
    r".{3}(?:itis|osis|iasis|omas?|pathy|graphy|grams?|scopy|tomy|plasty|logy|plasia|trophy|[ae]emia|algia|uria"
    r"|tions?|sions?|ments?|ness|ity|ities|ology|ous|ive|ical|ular|ial|eal|nal|ral|tal|ary|ory|able|ible|ence|ance"
    r"|[^v]ic|ing|[^m]ed|[^l]ly|ally|ful|less|ism|(?<!q[uv])ist|ure|mab|nib|olol|pril|sartan|statin|azole"
    r"|cillin|mycin|oxacin|ipine|epam|amide|parin)$"
)
_INFLECTION = lazy_pattern(r"(?:e?s|e?d|ing|ly)$")

_LATIN_ENDING = lazy_pattern(r".{3}(?:[^o]us|um|ae|[^ak]is|oides|[ai]ta|ica|osa|[ae]ns|ii)$")
_MEDICAL_ENDING = lazy_pattern(
    rf"{_LATIN_ENDING.pattern}|.{{3}}(?:ia|oid|ella|ase|ose|ine|ide|ate|one|ol|cele|cyte|colpos|plasm|gen|vir|pam"
    r"|lam|xaban|tan|afil|formin|cept|pno?ea|rrh\w+|ics|form|omy|dactyl\w*)$"
)
_SURNAME_ENDING = lazy_pattern(r"(?:ing|[^t]ic|[^c]al|ed|able|ance)$")
_WORD = r"(?:[ae]l-|d['’]|Ó |Ní )?[^\W\d_a-zß-ÿ](?:['’]?[^\W\d_]){1,30}(?:-[^\W\d_a-z][^\W\d_]{1,30})?"
_GAP = rf"(?:(?P<comma>,) ?|_| (?:[A-Z]\.? )?(?:(?:{'|'.join(PARTICLES)}|V[aă]n|Th[iị]) ){{0,2}})"
_NAME = lazy_pattern(
    rf"(?=[^\W\d_a-z]|[ae]l-|d['’])(?<![\w'’/@^-])(?=(?P<it>{_WORD}{_GAP}{_WORD}"
    rf"|(?P<initial>[A-Z]\. ?{_WORD}|{_WORD}, [A-Z]\.?|{_WORD} [A-Z]\.))"
    r"(?:(?![\w/@^]|-\w)|(?=_)))"
)
_MORE = lazy_pattern(rf" ({_WORD})(?![\w/@^])")
_APART = r"(?: [-–—|] |[–—|\t])"
# A name stands alone, or is followed as a subject is. Before another noun it is an eponym.
ENDS = lazy_pattern(
    rf"[ \t]*(?:[)\]\"”,;.?!(\r\n]|$)|{_APART}|: | {{2}}|_"
    r"|['’]s (?:scan|notes?|images?|case|mother|father|wife)"
    r"| (?i:is|was|has|had|who|and|with|for|on|in|at|to|from|today|yesterday|will|needs|said|says|seen|after"
    r"|before|following|since|because|about|regarding|re|but|by|as|when|shows?|please|[a-z]{3,}ed"
    r"|ct|mri?|c?xr|us|pet|[a-z]?\d{5,})\b"
)
_THEN_WORD = lazy_pattern(r" ([a-z]+)")
_GIVING = "started|given|takes|taking|treated with"
_OF_A_THING = lazy_pattern(rf"(?i:\b(?:an?|the|in|at|on|near|using|via|st\.?|mount|lake|fort|{_GIVING}) )\Z")
# Where a heading has a name, and a list of drugs or a maker's address does not.
_HEADING_STARTS = lazy_pattern(rf"(?:(?:^|\n)[\s*#>\"“]*|{_APART} ?|\b(?i:for|re:|case(?: \d+)?:) )\Z")
_DASH = lazy_pattern(rf"{_APART}(?!\d+ ?m[gl])")
_HEADING_ENDS = lazy_pattern(rf"{_DASH.pattern}|: | \(|\.?[ \t]*(?:[\r\n]|$)|\. |, [a-z\d]")
_SIGNED = lazy_pattern(r"(?i:\b(?:(?:signed|reported|dictated|referred|requested|seen) by:?|cc:|signed:) )\Z")
# It gives every noun a capital.
GERMAN = lazy_pattern(r"\b(?:und|mit|seit|eine[mnr]?|nicht|keine|wurde|bei|jahre)\b", re.IGNORECASE)
_REACH = 30


def _words(*lists: str) -> frozenset[str]:
    return frozenset(plain(word) for name in lists for line in lines(name) for word in line.split())


@cache
def _english_words() -> frozenset[str]:
    return frozenset(word for line in lines("english") for word in line.split())


@cache
def proper_names() -> frozenset[str]:
    return frozenset(word for line in lines("english_names") for word in line.split())


@cache
def _names() -> frozenset[str]:
    return given_names() | _words("surnames")


@cache
def _ordinary() -> frozenset[str]:
    # The eponyms among the diseases have a capital.
    diseases = (word for entry in tables.disease_entries() for name in entry.names for word in name.split())
    listed = _words("ordinary", "generic", "qualifiers", "symptoms", "anatomy", "filler")
    return listed.union(plain(word) for word in diseases if word.islower())


@cache
def _not_people() -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(name for line in groups('not_people') for name in line)})s?\b")


def is_given_name(word: str) -> bool:
    return plain(word).partition("-")[0] in given_names()


def is_listed_name(word: str) -> bool:
    return plain(word) in _names() or is_given_name(word)


@lru_cache(maxsize=65536)
def is_ordinary(word: str) -> bool:
    """It may be a name as well, as White is."""
    word, known = plain(word), _ordinary()
    if word in known or word in _names():
        return word in known
    if "-" in word:
        return all(len(part) < 2 or is_ordinary(part) for part in word.split("-"))
    base = _INFLECTION.sub("", word)
    american = (word.replace("em", "aem"), word.replace("ed", "oed"), re.sub("or$", "our", word))
    return not known.isdisjoint(american) or (len(base) > 3 and (base in known or f"{base}e" in known))


@lru_cache(maxsize=65536)
def looks_ordinary(word: str) -> bool:
    """By its ending too, which some surnames share."""
    return is_ordinary(word) or (not is_listed_name(word) and _WORD_ENDING.search(plain(word)) is not None)


def is_english(word: str) -> bool:
    """It is in a dictionary, and not as a name too. It could still be a rare surname."""
    return plain(word) in _english_words() or plain(word).removesuffix("s") in _english_words()


def is_no_person(words: str) -> bool:
    return _not_people().search(plain(words).replace("-", " ")) is not None


@cache
def _known() -> tuple[frozenset[str], frozenset[str]]:
    """Plain words, and eponyms."""
    listed = " ".join(line for name in ("icd_words", "synonyms", "things") for line in lines(name))
    words = set(re.findall(r"[^\W\d_]+", listed))
    return (
        frozenset(plain(word) for word in words if word.islower()),
        frozenset(plain(word) for word in words if word.istitle()),
    )


@lru_cache(maxsize=65536)
def is_thing(word: str) -> bool:
    """By a far longer list than `is_ordinary` has, which takes in some surnames."""
    parts, known = plain(word).split("-"), _known()[0]
    return not is_listed_name(word) and any(
        not known.isdisjoint((part, part.removesuffix("ed"), re.sub("s$|(?<=e)d$|a(?=e)", "", part)))
        for part in parts
    )


def is_strange(word: str) -> bool:
    """Whether nothing but a name is left for it to be."""
    if looks_ordinary(word) or is_thing(word):
        return False
    is_written_so = len(word) > 4 if word.isupper() else len(word) > 2 and not re.search("[A-Z].?$", word[1:])
    return is_listed_name(word) or is_written_so


def only_ends_as_a_word(word: str) -> bool:
    """As Browning and Kovacic do."""
    return bool(_SURNAME_ENDING.search(plain(word))) and not (is_ordinary(word) or is_thing(word))


def is_eponym(word: str) -> bool:
    return _known()[1].issuperset(plain(word).split("-"))


def is_medical(word: str) -> bool:
    """An eponym, or a word that ends as Latin ones and drugs do. Some names do too."""
    return is_eponym(word) or bool(
        not is_listed_name(word) and _MEDICAL_ENDING.search(plain(word).split("-")[-1])
    )


def unlabelled_spans(text: str) -> Iterator[tuple[Span, bool]]:
    """Names that no list has and no label announces. Most unknown words are no names either.

    Each comes with whether it is sure, as "Surname, Given" before a dash is.
    """
    reached = 0
    for match in _NAME.finditer(text):
        start, end = match.span("it")
        words = [word for word in re.findall(_WORD, match["it"]) if word not in PARTICLES]
        if start < reached or not words or not _may_be_one(words, is_reversed=bool(match["comma"])):
            continue
        while len(words) < 4 and (more := _MORE.match(text, end)) and is_strange(more[1]):
            words, end = [*words, more[1]], more.end()
        reached = end
        if all(map(is_medical, words)) or EPONYM.match(text, end) or is_no_person(text[start:end]):
            continue
        before = text[max(0, start - _REACH) : start]
        if _is_set_off(before, text, end):
            yield (start, end), bool(match["comma"])
        # An option's letter stands before its text, and a genus before its species.
        elif not (match["initial"] or _is_latin(words[-1])) and _stands_as_a_name(match, before, end):
            yield (start, end), False


def _may_be_one(words: list[str], *, is_reversed: bool) -> bool:
    given, surname = (words[-1], words[0]) if is_reversed else (words[0], words[-1])
    if not is_strange(given) or given.lower() in _GIVING.split("|"):
        return False
    if is_strange(surname) or (is_reversed and is_listed_name(surname)):
        return True
    return only_ends_as_a_word(surname) and not is_medical(given)


def _is_latin(word: str) -> bool:
    return not is_listed_name(word) and _LATIN_ENDING.search(plain(word)) is not None


def _is_last(text: str, end: int) -> bool:
    return not text[end : end + _REACH].partition("\n")[0].strip(" )\r")


def _is_set_off(before: str, text: str, end: int) -> bool:
    if _SIGNED.search(before):
        return True
    is_apart = _DASH.match(text, end) or (_is_last(text, end) and _DASH.search(before))
    return bool(is_apart and _HEADING_STARTS.search(before))


def _stands_as_a_name(match: re.Match[str], before: str, end: int) -> bool:
    text, starts = match.string, _HEADING_STARTS.search(before)
    if _OF_A_THING.search(before) or GERMAN.search(text, max(0, end - 200), end + 200):
        return False
    if match["comma"]:
        return bool(starts and _HEADING_ENDS.match(text, end)) or (
            before.endswith("(") and _is_last(text, end)
        )
    following = _THEN_WORD.match(text, end)
    return bool(ENDS.match(text, end) or (starts and following and root(following[1]) in roots("symptoms")))
