"""Cutting text into words that are spelt one way."""

import re
import unicodedata

from scoring.text import normalise

# A request is at the start of a long text or at its end. Reading just those bounds the time.
_HEAD, _TAIL = 2400, 800
_SIGNS = [
    (re.compile(pattern), words)
    for pattern, words in (
        (r"\x1b\[[\d;]*m", ""),  # Colours, in text that was copied from a terminal.
        (r"\bw ?/ ?o(ut)?\b", " without "),
        (r"\bw/", " with "),
        (r"\+ ?/ ?-(?= ?(c\b|iv|contrast|gad|gd|$))|±(?= ?(c\b|iv|contrast|gad|gd|$))", " with and without "),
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
_WORD = re.compile(r"[a-z]\d+|[^\W\d_]+|\d+|[.,()]")
_BRITISH = [
    (re.compile(pattern), letters)
    for pattern, letters in (
        (r"(?<=[a-z])[ao]e(?=[a-z]{2})|\boe", "e"),
        (r"(?<=[a-z]{3})our(?=s?\b)", "or"),
        (r"(?<=[a-z]{4})is(?=(e|ed|es|ing|ation)\b)", "iz"),
    )
]


def words_of(text: str) -> list[str]:
    """Lower-case words in American spelling, with full stops, commas and brackets as words of their own."""
    if len(text) > _HEAD + _TAIL:
        text = f"{text[:_HEAD]} . {text[-_TAIL:]}"
    text = normalise(text.replace("\n", " . ").replace("\u2014", " , "))[: 2 * (_HEAD + _TAIL)]
    if not text.isascii():
        marks = ("Mn", "Cf")
        text = "".join(c for c in unicodedata.normalize("NFD", text) if unicodedata.category(c) not in marks)
    for pattern, replacement in (*_SIGNS, *_BRITISH):
        text = pattern.sub(replacement, text)
    return _WORD.findall(text)
