"""Multiple choice: options inside a question's text, and the letter in a model's reply."""

import re
from collections.abc import Iterable, Mapping
from string import ascii_uppercase

from scoring.text import normalise

# A case's options are all marked in one way, so "C. difficile" after "B)" starts none.
_STYLES = (r"([A-Z])\)", r"\(([A-Z])\)", r"([A-Z])\.", r"([A-Z]):")
_ON_OWN_LINES = [re.compile(rf"^[^\S\n]*+{style}\s++", re.MULTILINE) for style in _STYLES]
_INLINE = [re.compile(rf"(?<!\S){style}\s++") for style in _STYLES]
_BOXED = re.compile(r"\\boxed\s*+\{[\s{]*+(?:\\[a-z]++\s*+\{\s*+)?\(?([A-Za-z])\s*+(?:[).:][^{}]*+)?\}")
_ALONE = re.compile(r"[\s*_`\"'(\[]*+([A-Za-z])[\s*_`\"')\].:]*+")
_LEADING = re.compile(r"[\s*_(]*+([A-Z])[*_]*+[).:][*_]*+\s")
# "The answer is A large effusion" names no option, and neither does "option B is wrong".
_LETTER = (
    r"""(?i:\s++is)?[\s*_:>"'`]*+(?i:(?:option|choice)\s++)?[*_(\[]*+"""
    r"([B-HJ-Z](?![\w-])|(?<=[(\[])[a-z](?=[)\]])"
    r"|[AI](?![\w-]|'\w)(?! (?!(?:and|as|based|because|given|or|since|which)\b)[a-z]))"
    r"(?![)*_]*+ (?:is (?:not|incorrect|wrong|unlikely|less)|does not|cannot)\b)"
    r"(?:[)*_]*+ ?(?:/|,? ?(?:or|and) |, (?=[A-Z]\b(?! [a-z]{4})))[ (*_]*+([A-Z])(?![\w'-]))?"
)
# From the most decisive wording to the least, since a reply may discuss the other options too.
_STATED = [
    re.compile(rf"(?i:\b(?:{words})){_LETTER}")
    for words in (r"final[\s_]answer", r"answer|(?:correct|best) (?:choice|option)", r"choice|option")
]


def split_options(text: str) -> tuple[str, dict[str, str]]:
    """A question without its options, and those by letter. It takes two or more, lettered from A."""
    for styles in (_ON_OWN_LINES, _INLINE):
        run = max((_longest_run(style.finditer(text)) for style in styles), key=len)
        if len(run) > 1:
            ends = [each.start() for each in run[1:]]
            options = {each[1]: text[each.end() : end].strip() for each, end in zip(run, ends, strict=False)}
            # What follows an empty line, such as an instruction, belongs to the question.
            last, *after = re.split(r"\n[^\S\n]*+\n", text[run[-1].end() :], maxsplit=1)
            question = "\n\n".join(part.strip() for part in (text[: run[0].start()], *after))
            return question.strip(), options | {run[-1][1]: last.strip()}
    return text.strip(), {}


def _longest_run(markers: Iterable[re.Match[str]]) -> list[re.Match[str]]:
    best: list[re.Match[str]] = []
    run: list[re.Match[str]] = []
    for marker in markers:
        if run and marker.start() == run[-1].end():
            # It is the start of an option's words, as in "B. C. difficile".
            continue
        if marker[1] == "A":
            run = [marker]
        elif run and ascii_uppercase.index(marker[1]) == len(run):
            run = [*run, marker]
        best = run if len(run) >= len(best) else best
    return best


def with_options(question: str, options: Mapping[str, str]) -> str:
    return "\n".join([question, *(f"{letter}) {text}" for letter, text in options.items())])


def letter_of(text: str, options: Mapping[str, str]) -> str:
    """The option that this is, by its letter or in its words. Empty if it is none."""
    if (alone := _ALONE.fullmatch(text)) and alone[1].upper() in options:
        return alone[1].upper()
    worded = [letter for letter, option in options.items() if _words(option) == _words(text)]
    if len(worded) == 1:
        return worded[0]
    return leading[1] if (leading := _LEADING.match(text)) and leading[1] in options else ""


def _words(text: str) -> str:
    return normalise(text).strip("*.")


def boxed_letter(reply: str) -> str:
    """The last letter in a LaTeX box. Empty if there is none."""
    found = _BOXED.findall(reply)
    return str(found[-1]).upper() if found else ""


def stated_letter(reply: str, options: Mapping[str, str]) -> str:
    """The option that a free reply settles on. Empty if it names none, or several."""
    if (boxed := boxed_letter(reply)) in options:
        return boxed
    for wording in _STATED:
        named = {str(letter).upper() for letters in wording.findall(reply) for letter in letters}
        if stated := named & options.keys():
            return stated.pop() if len(stated) == 1 else ""
    return "" if split_options(reply)[1] else letter_of(reply, options)
