"""A question's options, typed one to a line."""

import re
from collections.abc import Mapping
from string import ascii_uppercase
from typing import Any

from django import forms

from adjudication.curation.editor.fields import Prose, one_line

_BRACKETED = re.compile(r"\(?([A-Za-z])\)\s*(.*)")
_DOTTED = re.compile(r"([A-Za-z])[.:](?:\s+|$)(.*)")


def options_in(text: str) -> dict[str, str]:
    """A line keeps the letter that it has, so that the key stays with it. The others get free ones."""
    lines = [line for line in map(one_line, text.splitlines()) if line]
    dotted = _dotted_letters(lines)
    marked = [_BRACKETED.fullmatch(line) or dotted.get(line) for line in lines]
    taken = [found[1].upper() for found in marked if found]
    if twice := next((letter for letter in taken if taken.count(letter) > 1), None):
        raise forms.ValidationError(f"Two options have the letter {twice}. Change one.")
    if len(lines) > len(ascii_uppercase):
        raise forms.ValidationError(f"Give at most {len(ascii_uppercase)} options.")
    free = (letter for letter in ascii_uppercase if letter not in taken)
    pairs = [(m[1].upper(), m[2]) if m else (next(free), line) for line, m in zip(lines, marked, strict=True)]
    return {letter: option for letter, option in sorted(pairs) if option}


def _dotted_letters(lines: list[str]) -> dict[str, re.Match[str]]:
    """The E of "E. coli" is none, so they count only where they run A, B, C and so on."""
    found = [match for line in lines if (match := _DOTTED.fullmatch(line))]
    letters = [match[1].upper() for match in found]
    if letters[:2] != ["A", "B"]:
        return {}
    in_turn = (
        match for match, letter in zip(found, ascii_uppercase, strict=False) if match[1].upper() == letter
    )
    return {match.string: match for match in in_turn}


class Options(Prose):
    def __init__(self, label: str) -> None:
        super().__init__(label, 4, placeholder="A) The letters can be left out")

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return "\n".join(f"{letter}) {one_line(text)}" for letter, text in value.items())
        return value

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(self.prepare_value(initial), data)

    def clean(self, value: Any) -> dict[str, str]:
        return options_in(super().clean(value))
