"""Turning text into the modalities, techniques, regions and phrasing of the data files."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, Literal, NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from scoring.matching.levels import SPAN, levels_in, with_spans
from scoring.text import normalise

# In characters. It bounds the time that reading a text can take.
LONGEST_REQUEST = 8000
_SIGNS = [
    (re.compile(pattern), words)
    for pattern, words in (
        (r"\x1b\[[\d;]*m", ""),  # Colours, in text that was copied from a terminal.
        ("_", " "),
        (r"\bc ?[-+] ?(/|&|and) ?c ?[-+]|[-+] ?c ?(/|&|and) ?[-+] ?c\b", " with and without contrast "),
        (r"- ?/ ?\+|\+-|\+ ?/ ?\u2212", "+/-"),
        (r"\bw ?/ ?o(ut)?\b", " without "),
        (r"\bw/", " with "),
        (r"(\+ ?/ ?-|±)(?= ?(c\b(?![- ]?spine)|iv|con\b|contrast|gad|gd|$))", " with and without "),
        (r"\+ ?/ ?-|±", " and "),
        (r"\bt2(w|-weighted)? ?\*", " t2 star "),
        (r"\bt2(w|-weighted)? ?/", " t2 and "),
        (r"\+ ?(c\b(?![- ]?spine)|gad\w*|gd\b|contrast)|\bc\+", " with contrast "),
        (r"\bc-(?=\s*($|[,.)]))", " without contrast "),
        (r"\b(e\.g|i\.e|i\.v|vs|incl|dr|approx)\.", r"\1 "),
        (r"(?<=\w)\.(?=\w\b)|(?<=\d)\.(?=\d)", " "),
        (r"(?<!\S)\?(?=\w)", " query "),
        (r"[&+]", " and "),
        (r"[;!?]", " . "),
        (r":| -+ ", " , "),
        (r"[\[{]", "("),
        (r"[\]}]", ")"),
    )
]
_WORD = re.compile(rf"{SPAN}|[a-z]\d+|[^\W\d_]+|\d+|[.,()]")
_BRITISH = [
    (re.compile(pattern), letters)
    for pattern, letters in (
        (r"(?<=[a-z])[ao]e(?=[a-z]{2})|\boe", "e"),
        (r"(?<=[a-z]{3})our(?=s?\b)", "or"),
        (r"(?<=[a-z]{4})is(?=(e|ed|es|ing|ation)\b)", "iz"),
    )
]

_SPINAL = re.compile(r"\b(spine|spinal|cord|vertebrae?|myelo\w*|dis[ck]s?)\b")
_SLIPS = {"mir": "mri", "rmi": "mri", "mrii": "mri", "haed": "head", "hed": "head", "nekc": "neck"}
PLANES = frozenset(("axial", "coronal", "sagittal", "frontal", "lateral", "oblique"))
_AFTER_CONTRAST = ("and", "with", "including", "then", "reason", "aim", "to", "request", "imaging")
# After any other region, "space" is anatomy.
_WITHOUT_A_SPACE = ("brain", "head", "spine", "iac", "iacs", "iam", "iams", "cpa")
_DISEASE_ENDING = re.compile(r"(itis|omas?|osis|pathy|algia)$")


def words_of(text: str) -> list[str]:
    """Lower-case words in American spelling, with full stops, commas and brackets as words of their own."""
    text = with_spans(normalise(text[:LONGEST_REQUEST].replace("\n", " . ").replace("\u2014", " , ")))
    if not text.isascii():
        marks = ("Mn", "Cf")
        text = "".join(c for c in unicodedata.normalize("NFD", text) if unicodedata.category(c) not in marks)
    for pattern, replacement in (*_SIGNS, *_BRITISH):
        text = pattern.sub(replacement, text)
    return _WORD.findall(text)


class Term(NamedTuple):
    kind: Literal["modality", "technique", "region", "cue", "word"]
    name: str
    # For a segment of the spine that was named by its vertebrae.
    levels: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Modality:
    words: str = ""
    imaging: bool = False
    contrast: bool = False


@dataclass(frozen=True)
class Technique:
    of: Sequence[str]
    kind: Literal["sequence", "special", "detail"]
    words: str = ""
    any: bool = False
    implies: str = ""
    near: Sequence[str] = ()
    region: str = ""
    enhanced: bool = False


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads((files("scoring.matching") / "data" / f"{name}.toml").read_text("utf-8"))


_EXAMINATIONS, _PHRASING = _load("examinations"), _load("phrasing")
REGIONS: dict[str, dict[str, Any]] = _load("regions")["regions"]
MODALITIES = {name: Modality(**entry) for name, entry in _EXAMINATIONS["modalities"].items()}
TECHNIQUES = {name: Technique(**entry) for name, entry in _EXAMINATIONS["techniques"].items()}
# A part of the body that the data files do not have. Only the same words match it.
UNLISTED = "an unlisted region"
REGIONS[UNLISTED] = {}
NUCLEAR = frozenset({"PET", "scintigraphy"})
IMAGING = frozenset(name for name, modality in MODALITIES.items() if modality.imaging)


def _phrases(*lists: str) -> Iterator[tuple[str, ...]]:
    return (tuple(words_of(phrase.strip())) for phrase in ",".join(lists).split(",") if phrase.strip())


@cache
def lexicon() -> dict[tuple[str, ...], tuple[Term, ...]]:
    terms: dict[tuple[str, ...], tuple[Term, ...]] = {}

    def add(name: str, words: str, *meaning: Term) -> None:
        terms.update(dict.fromkeys(_phrases(name, words), meaning))

    for name, words in _PHRASING["cues"].items():
        add(name, words, Term("cue", name))
    for name, entry in REGIONS.items():
        add(name, entry.get("words", ""), *(Term("region", each) for each in entry.get("is", [name])))
    for name, modality in MODALITIES.items():
        add(name, modality.words, Term("modality", name))
    for name, technique in TECHNIQUES.items():
        add(name, technique.words, Term("technique", name))
    for long_form, words in _EXAMINATIONS["shorthand"].items():
        add("", words, *(term for _, term in longest_phrases(words_of(long_form), terms)))
    return terms


def longest_phrases(
    words: Sequence[str], terms: dict[tuple[str, ...], tuple[Term, ...]]
) -> Iterator[tuple[str, Term]]:
    """Each term with the words that named it. A word that names nothing is a term of the kind "word"."""
    start = 0
    while start < len(words):
        phrases = (tuple(words[start:end]) for end in range(min(start + 6, len(words)), start, -1))
        phrase = next((form for each in phrases for form in _forms(each) if form in terms), (words[start],))
        for term in terms.get(phrase, (Term("word", words[start]),)):
            yield " ".join(phrase), term
        start += len(phrase)


def singulars(word: str) -> list[str]:
    if len(word) < 4 or not word.endswith("s"):
        return []
    return [word[:-1], *([word[:-2], f"{word[:-3]}y"] if word.endswith("es") and len(word) > 5 else [])]


def _forms(phrase: tuple[str, ...]) -> list[tuple[str, ...]]:
    return [phrase, *((*phrase[:-1], word) for word in singulars(phrase[-1]))]


@cache
def rewrites() -> list[tuple[re.Pattern[str], str]]:
    return [
        (re.compile(rf"\b(?:{rule['from'].format(**_PHRASING['parts'])})\b"), rule["to"])
        for rule in _PHRASING["rewrites"]
    ]


@cache
def known_words() -> frozenset[str]:
    phrases = (*lexicon(), *_phrases(_PHRASING["spelling"]["ordinary"]))
    return frozenset(word for phrase in phrases for word in phrase) | frozenset(correctable_words())


@cache
def correctable_words() -> list[str]:
    """What a mistyped word may be corrected to."""
    named = {word for phrase, terms in lexicon().items() if terms[0].kind != "cue" for word in phrase}
    return sorted(named | {word for (word,) in _phrases(_PHRASING["spelling"]["also_corrected"])})


@cache
def enclosing(region: str) -> frozenset[str]:
    """The region, and all that hold it."""
    return frozenset([region]).union(*map(enclosing, REGIONS.get(region, {}).get("within", ())))


def without_coarse(regions: Iterable[str]) -> frozenset[str]:
    named = frozenset(regions)
    named = named - {UNLISTED} or named
    above = {outer for region in named for outer in enclosing(region) - {region}}
    return frozenset(each for each in named if not (each in above and REGIONS[each].get("coarse")))


def cue(name: str) -> Term:
    return Term("cue", name)


def terms_of(text: str) -> list[Term]:
    """The cue "hint" goes before a region that may not be the one to examine, as in "brain tumour"."""
    line = " ".join(_corrected(word) for word in words_of(text))
    for pattern, replacement in rewrites():
        line = pattern.sub(replacement, line)
    found = list(longest_phrases(line.split(), lexicon()))
    terms: list[Term] = []
    for index, (phrase, term) in enumerate(found):
        if phrase == "withcontrast":
            terms.append(cue("with"))
        around = found[max(index - 4, 0) : index + 6]
        meant = _by_neighbours(phrase, term, found[max(index - 4, 0) : index], found[index + 1 : index + 4])
        for each in _in_context(phrase, meant, around):
            is_hint = each.kind == "region" and _is_in_a_diagnosis(found[index : index + 5])
            terms += [cue("hint"), each] if is_hint else [each]
        if phrase == "of" and _leads_to_an_unlisted_region(found[max(index - 1, 0) : index + 5]):
            terms += [cue("hint"), Term("region", UNLISTED)]
    return terms


def _is_in_a_diagnosis(onward: list[tuple[str, Term]]) -> bool:
    following = next((term for phrase, term in onward if phrase != onward[0][0]), None)
    return following is not None and names_a_disease(following)


def _leads_to_an_unlisted_region(around: list[tuple[str, Term]]) -> bool:
    """As in "MRI of the" before a word that is neither a region nor a disease."""
    before, *after = (term for _, term in around)
    named = [term for term in after if term.name not in ("filler", "left", "right", "both", *".,()")]
    is_unknown = bool(named) and named[0].kind == "word" and not any(map(names_a_disease, named))
    return is_unknown and (before.kind in ("modality", "technique") or before == cue("imaging"))


def _by_neighbours(
    phrase: str, term: Term, before: list[tuple[str, Term]], after: list[tuple[str, Term]]
) -> Term:
    """Plain words that are jargon only beside other jargon, as in "MPRAGE post" and "3D SPACE"."""
    if phrase in ("pre", "post") and _is_about_contrast([each for _, each in before], after):
        return cue("enhanced" if phrase == "post" else "unenhanced")
    if phrase == "spaces" or (phrase == "space" and not _names_a_sequence(before, after)):
        return Term("word", phrase)
    if phrase in ("merges", "medics") or (phrase in ("merge", "medic") and _is_plain_english(before, after)):
        return Term("word", phrase)
    return term


def _is_plain_english(before: list[tuple[str, Term]], after: list[tuple[str, Term]]) -> bool:
    """As in "merge the images" and "asked by the medic"."""
    phrase, following = after[0] if after else (".", cue("."))
    if phrase.startswith("sequence"):
        return False
    if (before and before[-1][0] in ("the", "by", "to")) or phrase in ("the", "it", "these", "with"):
        return True
    is_another_modality = following.kind == "modality" and following.name != "MRI"
    return is_another_modality or (following.kind == "word" and len(phrase) > 3)


def _is_of_mri(term: Term) -> bool:
    technique = TECHNIQUES[term.name] if term.kind == "technique" else None
    return technique is not None and technique.kind != "special" and "MRI" in technique.of


def _is_about_contrast(before: list[Term], after: list[tuple[str, Term]]) -> bool:
    """Not in "post fall", "post biopsy" or "post fossa"."""
    phrase, following = after[0] if after else (".", cue("."))
    if _is_of_mri(following) or following.name in PLANES:
        return True
    if not any(term.kind in ("modality", "technique") for term in before):
        return phrase == "3 d"
    if phrase in (".", ",", "(", ")", "of", "3 d") or following.name in _AFTER_CONTRAST:
        return True
    # Scanners add a region or short codes, as in "T1 post FSE".
    is_code = following.kind == "word" and len(phrase) < 4
    return any(map(_is_of_mri, before)) and (is_code or following.kind == "region" or following.name == "MRI")


def _names_a_sequence(before: list[tuple[str, Term]], after: list[tuple[str, Term]]) -> bool:
    """Not in "disc space", "the space between" or "space-occupying"."""
    following = next((term for _, term in after if term != cue("filler")), cue("."))
    phrase, last = before[-1] if before else (".", cue("."))
    if following.name == "occupying":
        return False
    if _is_of_mri(last) or phrase in ("3 d", "weighted") or (after and after[0][0].startswith("sequence")):
        return True
    if names_a_disease(following) and len(following.name) > 3:
        return False
    if last.kind == "region":
        return phrase in _WITHOUT_A_SPACE
    is_lead_in = last.kind == "cue" and last.name not in ("filler", "disease", "left", "right", "both")
    return is_lead_in or last.name == "MRI" or phrase in (".", ",", "(", "a", "siemens")


def _in_context(phrase: str, term: Term, around: list[tuple[str, Term]]) -> list[Term]:
    if term.kind == "word":
        if segments := levels_in(phrase):
            return [Term("region", *each) for each in segments.items()]
        if phrase in ".,()":
            return [cue(phrase)]
        return [term]
    if term == cue("disease"):
        is_report = around[0][0] == phrase == "pathology"
        return [Term("modality", "histopathology") if is_report else Term("word", phrase)]
    if phrase not in ("thoracic", "cervical", "vertebral", "echo", "dual echo", "toe", "kub"):
        return [term]
    names = {each.name for _, each in around}
    is_spinal = _SPINAL.search(" ".join(words for words, _ in around))
    if phrase == "thoracic" and is_spinal:
        return [Term("region", "thoracic spine")]
    if phrase == "thoracic" and names & {"MRI", "T1", "T2", "STIR"} and "angiography" not in names:
        return [term, Term("region", "thoracic spine")]
    is_vascular = names & {"ultrasound", "Doppler", "angiography", "DSA"}
    if phrase == "cervical" and is_vascular and not is_spinal:
        return [Term("region", "neck")]
    if phrase == "vertebral" and is_vascular:
        return [Term("region", "neck vessels")]
    if phrase == "toe" and len(around) == 1:
        return [Term("technique", "transoesophageal")]
    if phrase == "dual echo" and "proton density" in names:
        return [Term("technique", "proton density"), Term("technique", "T2")]
    if phrase == "echo" and not names & {"MRI", "T1", "T2", "DWI"}:
        return [Term("modality", "ultrasound"), Term("region", "heart")]
    if phrase == "kub" and len(around) <= 2 and not any(each.kind == "modality" for _, each in around):
        return [Term("modality", "radiography"), term]
    return [term]


def names_a_disease(term: Term) -> bool:
    if term.kind == "word" and not _DISEASE_ENDING.search(term.name):
        _, term = next(longest_phrases([term.name], lexicon()))
        return term == cue("disease")
    return term.kind == "word" or term == cue("disease")


@lru_cache(maxsize=8192)
def _corrected(word: str) -> str:
    known = known_words()
    if word in known or levels_in(word) or not known.isdisjoint(singulars(word)):
        return word
    if not 5 <= len(word) <= 30 or _DISEASE_ENDING.search(word):
        return _SLIPS.get(word, word)
    slips = 2 if len(word) >= 10 else 1
    for near, _, _ in process.extract(word, correctable_words(), scorer=OSA.distance, score_cutoff=slips):
        # Short words have many neighbours, so for them a wrong letter does not count as a slip.
        is_plausible = len(word) > 5 or len(near) > len(word) or sorted(near) == sorted(word)
        if near[0] == word[0] and len(near) >= 5 and is_plausible:
            return near
    return word
