"""Keeping text from running as a formula in a spreadsheet program, in a way that can be undone."""

import re

_SIGNS = "[-=+@#\uff1d\uff0b\uff0d\uff20]"
# A program that expects semicolons or tabs starts a new cell after each, and after a line break.
_CELL_START = r"(^|[;\t\r\n])"
_UNESCAPED = re.compile(rf"""{_CELL_START}(?='*[ "]*{_SIGNS})""")
_ESCAPED = re.compile(rf"""{_CELL_START}'(?='*[ "]*{_SIGNS})""")


def escape_formulas(text: str) -> str:
    return _UNESCAPED.sub(r"\1'", text)


def unescape_formulas(text: str) -> str:
    return _ESCAPED.sub(r"\1", text)
