"""Whether the words of a line in a picture are accounted for. One that is not may be a patient's name."""

import re
from functools import cache

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from cases.checks import picture_labels as labels
from cases.checks.name_words import EPONYM, is_listed_name, is_ordinary
from cases.checks.vocabulary import lines
from scoring.words import plain

# Surnames too, but a scanner shows them by themselves.
_ALSO_SETTINGS = frozenset(
    {"long", "short", "small", "wall", "field", "gray", "grey", "cross", "sharp", "ray"}
)
_SHORT_TERMS = re.compile(
    r"(?i)[cmuµμnp][mgl]|dl|iu|ms|ma|kv|hz|db|t[reia]|w[wlc]|se|im|ex|ap|pa|ct|mri?|us|mi"
    r"|f[ars]|g[ne]|dr|sl|sp|no|of|am"
)
_MEDICAL_ENDING = re.compile(
    r".{3}(?:itis|[oe]sis|iasis|..omas?|pathy|graphy|grams?|scopy|tomy|plasty|logy|plas(?:ia|m|tic)|trophy|emia"
    r"|cytes?|blasts?|cele|genic|[ai]tions?|ular|aneous|[^r]ical|mab|nib|statin|azole|cillin|mycin|globin)$"
)
_NAMED_THING = re.compile(
    rf"(?i)(?:[^\W\d_]+[-–])*[^\W\d_]+(?:{EPONYM.pattern}|(?:['’]s?)? (?:angle|line|pouch|fissure|canal|area"
    r"|cave|triangle|index|ratio|method|projection|curve|plot|blot|unit)s?\b)"
    r"|\b(?:circle|foramen|vein|artery|pouch|aqueduct|ampulla|sphincter|ligament|duct|canal|sinus) of \w+"
)
# As genes and markers are written: KEAP1, ATPase, mRNA.
_SYMBOL = re.compile(r"\b(?:[A-Z]{2,5}\d{1,2}[A-Z]?\d?|[A-Z]{2,4}[a-z]{2,3}|[a-z]{1,2}[A-Z]{2,4})\b")
_GENE = re.compile(r"([A-Z]{3,5})[\d!]{1,2}[A-Z]?|(GO):\d{7}.*")
# A symbol, a citation, or the first word of a term.
_IN_A_CHART = re.compile(r"\b[A-Z]{4,5}\b|\([^()]* 20\d\d\)|^[A-Z][a-z]+(?= [a-z]{4})")
_GREEK_WORD = re.compile(r"[Α-ω].?[Α-ω].?[Α-ω]")
_SCALE = re.compile(r"\d ?(?:c[mnw]|[mµμun]m)\b|(.)\1{3}")


def likely_names(text: str, *, in_chart: bool = False) -> list[str]:
    """Its words that are no ordinary, medical, scanner or vendor words."""
    bare = labels.AGE_AND_SEX.sub(" ", text)
    is_alone = sum(len(word) > 1 for word in labels.words_of(bare)) == 1 and not re.search(r"\d", bare)
    has_no_capitals = text.islower() and labels.is_name_alone(text) and not re.search(r"\d", bare)
    if in_chart:
        bare = _IN_A_CHART.sub(lambda match: match[0] if is_listed_name(match[0]) else " ", bare)
    rest = _NAMED_THING.sub(" ", _SYMBOL.sub(" ", bare))
    return [
        word
        for word in labels.words_of(rest)
        if labels.is_ideographic(word)
        or _GREEK_WORD.search(word)
        or (len(word) > 2 and (has_no_capitals or not word.islower()) and _is_likely_name(word, is_alone))
    ]


def is_chart_of_genes(texts: list[str]) -> bool:
    """In one, a few capitals are a gene or a database."""
    genes = filter(None, map(_GENE.fullmatch, texts))
    return len({gene[0] for gene in genes if gene[2] or labels.is_unknown(gene[1])}) >= 2


def is_scale(text: str) -> bool:
    """A ruler's ticks are read as one letter again and again, or passed over beside its length."""
    return bool(_SCALE.search(text))


def makes_sense(text: str) -> bool:
    """Whether at least half of it is digits and known words. A script that the model lacks gives neither."""
    known = (
        word
        for word in labels.words_of(text)
        if _SHORT_TERMS.fullmatch(word)
        or plain(word) in _usual_words()
        or (len(word) > 4 and _is_a_word(word))
    )
    return 2 * (sum(map(str.isdigit, text)) + sum(map(len, known))) >= max(sum(map(str.isalnum, text)), 1)


def _is_likely_name(word: str, is_alone: bool) -> bool:
    if plain(word) in _ALSO_SETTINGS or labels.is_technical(word):
        return False
    if is_listed_name(word):
        return is_alone or not labels.is_everyday(word)
    # The names of diseases make words of Ellison and Potter.
    if plain(word) in _proper_names():
        return not is_ordinary(word) if is_alone else labels.is_unknown(word)
    return labels.is_unknown(word) and not _is_a_word(word)


def _is_a_word(word: str) -> bool:
    folded = plain(word)
    if labels.is_everyday(word) or labels.is_english(word) or _MEDICAL_ENDING.search(folded):
        return True
    # Shortened, or without its first letter.
    if len(folded) > 3 and any(each.startswith(folded) or each[1:] == folded for each in _usual_words()):
        return True
    # With one letter misread. A shorter word is one letter from too many names.
    return len(folded) > 5 and bool(
        process.extractOne(folded, _usual_words(), scorer=Levenshtein.distance, score_cutoff=1)
    )


@cache
def _proper_names() -> frozenset[str]:
    return frozenset(word for line in lines("english_names") for word in line.split())


@cache
def _usual_words() -> list[str]:
    return [word for name in ("picture_words", "anatomy") for line in lines(name) for word in line.split()]
