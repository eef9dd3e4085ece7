"""The address of a licence that a lead has named."""

import re

_CREATIVE_COMMONS = [
    f"CC-BY{terms}-{version}"
    for terms in ("", "-SA", "-NC", "-ND", "-NC-SA", "-NC-ND")
    for version in ("2.0", "2.5", "3.0", "4.0")
]
# SPDX's ids, each with any shorter name that can mean no other version.
_OTHERS = {
    "Apache-2.0": "Apache 2",
    "BSD-2-Clause": "",
    "BSD-3-Clause": "",
    "CC0-1.0": "CC0",
    "CDLA-Permissive-2.0": "",
    "CDLA-Sharing-1.0": "",
    "MIT": "",
    "ODbL-1.0": "ODbL",
    "ODC-By-1.0": "ODC-By",
    "PDDL-1.0": "PDDL",
}
_SHORTENED = {
    "licen[cs]e|international|universal|unported|version": "",
    "creativecommons": "cc",
    "attribution": "by",
    "noncommercial": "nc",
    "sharealike": "sa",
    "noderiv(ative)?s": "nd",
}


def _key(name: str) -> str:
    key = re.sub(r"\W|_", "", name.casefold())
    for words, short in _SHORTENED.items():
        key = re.sub(words, short, key)
    return key


_IDS = {_key(each): each for each in (*_CREATIVE_COMMONS, *_OTHERS)} | {
    _key(name): each for each, name in _OTHERS.items() if name
}


def is_address(text: str) -> bool:
    """Not once a name has been taken out of it, which leaves brackets."""
    return re.fullmatch(r"(?i)https?://[^\s\[\]<>]+", text) is not None


def licence_address(stated: str) -> str | None:
    """None unless it is sure. “CC BY” does not say which version."""
    if is_address(stated):
        return stated
    known = _IDS.get(_key(stated))
    return known and f"https://spdx.org/licenses/{known}.html"
