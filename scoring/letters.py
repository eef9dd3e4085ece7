"""Multiple choice: options inside a question's text, and the letter in a model's reply."""

import re
from collections.abc import Mapping
from string import ascii_uppercase

from scoring.text import normalise

_MARKER = re.compile(r"(?:^|(?<=\s))\(?([A-Z])[).:]\s+")
_BOXED = re.compile(r"\\boxed\s*\{\s*(?:\\[a-z]+\s*\{)?\s*\(?([A-Za-z])\s*(?:[).:][^{}]*)?\}")
_ALONE = re.compile(r"[\s*_`\"'(\[]*([A-Za-z])[\s*_`\"')\].:]*")
_LEADING = re.compile(r"[\s*_(]*([A-Z])[*_]*[).:][*_]*\s")
# "The answer is A large effusion" names no option.
_STATED = re.compile(
    r"(?i:\b(?:answer|choice|option)(?:\s+is)?)[\s*_:]*(?i:option\s+)?[*_(\[]*"
    r"([B-HJ-Z](?![\w'-])|[AI](?![\w'-])(?! [a-z]))"
)


def split_options(text: str) -> tuple[str, dict[str, str]]:
    """A question without its options, and those by letter. It takes two or more, lettered from A."""
    markers = list(_MARKER.finditer(text))
    on_own_lines = [each for each in markers if not text[: each.start()].rpartition("\n")[2].strip()]
    for candidates in (on_own_lines, markers):
        run = _longest_run(candidates)
        if len(run) > 1:
            ends = [each.start() for each in run[1:]] + [len(text)]
            options = {each[1]: text[each.end() : end].strip() for each, end in zip(run, ends, strict=True)}
            return text[: run[0].start()].strip(), options
    return text.strip(), {}


def _longest_run(markers: list[re.Match[str]]) -> list[re.Match[str]]:
    best: list[re.Match[str]] = []
    run: list[re.Match[str]] = []
    for marker in markers:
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
    worded = [letter for letter, option in options.items() if normalise(option) == normalise(text)]
    if len(worded) == 1:
        return worded[0]
    return leading[1] if (leading := _LEADING.match(text)) and leading[1] in options else ""


def boxed_letter(reply: str) -> str:
    """The last letter in a LaTeX box. Empty if there is none."""
    found = _BOXED.findall(reply)
    return str(found[-1]).upper() if found else ""


def stated_letter(reply: str, options: Mapping[str, str]) -> str:
    """The option that a free reply settles on. Empty if it names none, or several."""
    if (boxed := boxed_letter(reply)) in options:
        return boxed
    stated = {str(letter) for letter in _STATED.findall(reply) if letter in options}
    if stated:
        return stated.pop() if len(stated) == 1 else ""
    return "" if split_options(reply)[1] else letter_of(reply, options)
