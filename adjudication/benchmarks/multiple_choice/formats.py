"""What files of multiple-choice questions share."""

import re
from string import ascii_uppercase

from cases.formats.fields import Fields


def read_options(question: Fields) -> dict[str, str]:
    """An object by letter, or a list that is lettered from A. A letter without text is no option."""
    given = question.take("options") or {}
    if isinstance(given, list) and len(given) <= len(ascii_uppercase):
        given = {
            letter: re.sub(rf"^\(?{letter}[).:]\s+", "", text) if isinstance(text, str) else text
            for letter, text in zip(ascii_uppercase, given, strict=False)
        }
    listed = Fields(given, f"{question.place}, “options”")
    options: dict[str, str] = {}
    for name in listed.rest():
        letter = name.strip("(). ").upper()
        if not re.fullmatch("[A-Z]", letter) or letter in options:
            raise listed.error(name, "give each option a letter of its own, from A to Z.")
        if text := listed.text(name):
            options[letter] = text
    return dict(sorted(options.items()))
