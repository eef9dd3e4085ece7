"""The words of vocabulary.toml, and finding them in a text."""

import re
import tomllib
import unicodedata
from functools import cache
from pathlib import Path

T1, T2, PD, T2_STAR = "T1-weighted", "T2-weighted", "proton density", "T2*-weighted gradient echo"
DUAL_ECHO = "PD and T2-weighted"
NEEDS_CONTRAST = ("CT angiography", "CT venography", "CT perfusion")
PLAIN_CT = {"YES": "contrast-enhanced", "NO": "non-contrast"}

# Chinese and Japanese have no spaces, so each of their characters ends a word.
_IDEOGRAPH = "[\u3040-\u9fff]"
# In "T2 C7-T1", the second is a vertebra and not a weighting.
_SPINAL_LEVELS = re.compile(r"\b[ctl]\d\d? ?[-/] ?[tls]\d\d?\b")
MINUS_CONTRAST = re.compile(r"(?:(?<!\S)|(?<=t1)|(?<=t1w))-c\b(?![- ]?spine)")
# Scanners run these together: "WIP" with the name that it marks, and "T1" with "3D".
_RUN_TOGETHER = re.compile(r"(?<=\bwip)(?=[a-z])|(?<=t[12])(?=[23]d)")
_WORD = re.compile(r"[^\W\d_]+|\d+|[+*]|(?<=\bc)-(?![^\W_])")


@cache
def section(name: str, file: str = "vocabulary.toml") -> dict[str, str]:
    return dict(tomllib.loads(Path(__file__).with_name(file).read_text("utf-8"))[name])


def term_for(name: str, *texts: str) -> str:
    """The section's first term that the first telling text suggests."""
    every_words = map(_words, texts)
    return next(
        (term for words in every_words for term in section(name) if _pattern(name, term).search(words)), ""
    )


def shows(sign: str, text: str) -> bool:
    return bool(_pattern("signs", sign).search(_words(text)))


@cache
def _pattern(name: str, term: str) -> re.Pattern[str]:
    pattern = section(name)[term].replace("\n", "")
    return re.compile(rf"(?:(?<!\S)|(?={_IDEOGRAPH}))(?:{pattern})(?:(?!\S)|(?<={_IDEOGRAPH}))")


def _words(text: str) -> str:
    plain = "".join(c for c in unicodedata.normalize("NFKD", text[:512]) if not unicodedata.combining(c))
    spaced = re.sub(rf"({_IDEOGRAPH}+)", r" \1 ", plain.casefold().replace("_", " "))
    spaced = _RUN_TOGETHER.sub(" ", spaced)
    return " ".join(_WORD.findall(_SPINAL_LEVELS.sub(" ", MINUS_CONTRAST.sub(" c- ", spaced))))


def contrast_in(text: str) -> str:
    if shows("both_phases", text):
        return ""
    return "NO" if shows("without_contrast", text) else "YES" if shows("with_contrast", text) else ""


def mr_label(sequence: str, saturates_fat: bool, contrast: str) -> str:
    words = [sequence]
    if sequence in (T1, T2, PD, DUAL_ECHO, "FLAIR", "T1-weighted FLAIR"):
        if saturates_fat:
            words.append("fat-saturated")
        if contrast == "YES" and sequence not in (T2, PD, DUAL_ECHO):
            words.append("post-gadolinium")
    return " ".join(words)
