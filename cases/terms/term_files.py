"""Reading a terminology from a sheet or an OBO file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from cases.formats.case_ids import plain_code
from cases.formats.encodings import decode_text
from cases.formats.spreadsheet import read_table
from scoring.errors import InputError
from scoring.text import UNSTORABLE, normalise

# A terminology is stored in one transaction, for which other writers wait.
MAX_TERMS = 100_000
MAX_BYTES = 80 * 2**20
LONGEST = {"term": 300, "code": 60}
_EXACT_COLUMNS = ("synonyms", "abbreviations", *(f"synonym {number}" for number in range(1, 10)))
_ALIASES = {
    **dict.fromkeys(("terms", "preferred term", "preferred label", "label", "name", "display"), "term"),
    **dict.fromkeys(("id", "concept id", "class id"), "code"),
    **dict.fromkeys(("synonym", "aliases", "exact synonyms", "exact synonym"), "synonyms"),
    **dict.fromkeys(("abbreviation", "acronym", "acronyms"), "abbreviations"),
    **dict.fromkeys(("synonym type", "synonym scope", "relation"), "scope"),
}
_INEXACT = re.compile("broad|narrow|related|close")
_BETWEEN = re.compile(r"[|;；\n]")
_STANZA = re.compile(r"^\[(\w+)\][ \t]*$", re.MULTILINE)
_TAG = re.compile(r"^(id|name|is_obsolete|(?:[a-z]+_)?synonym):[ \t]*(.*)", re.MULTILINE)
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"([^\[]*)')
_TRAILER = re.compile(r"\s+(?:!.*|\{.*\}\s*(?:!.*)?)$")
_ESCAPE = re.compile(r"\\(.)")


@dataclass
class Names:
    exact: list[str] = field(default_factory=list)
    # Broader, narrower or related. They help only to find the term in the editor.
    others: list[str] = field(default_factory=list)


@dataclass
class TermFile:
    # By term and code. Some lists repeat a term on a row for each synonym.
    terms: dict[tuple[str, str], Names] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def names_of(self, term: str, code: str) -> Names:
        return self.terms.setdefault((term, code), Names())


def read_terms(data: bytes, name: str) -> TermFile:
    if len(data) > MAX_BYTES:
        raise InputError(f"{name} is larger than {MAX_BYTES >> 20} MB. Split it.")
    is_obo = name.lower().endswith(".obo") or b"format-version:" in data[:200]
    found = _read_obo(decode_text(data, name=name), name) if is_obo else _read_sheet(data, name)
    if len(found.terms) > MAX_TERMS:
        raise InputError(f"{name} has more than {MAX_TERMS:,} terms. Split it, or keep the part you need.")
    return found


def _read_sheet(data: bytes, name: str) -> TermFile:
    optional = ["code", "scope", "obsolete", *_EXACT_COLUMNS]
    found, with_comma, is_parted = TermFile(), "", False
    for row in read_table(data, name=name, required=["term"], optional=optional, aliases=_ALIASES):
        if normalise(row.cells["obsolete"]) in ("true", "yes", "1"):
            continue
        cells = {"term": " ".join(row.cells["term"].split()), "code": row.cells["code"]}
        if not cells["term"]:
            raise InputError(f"{name}, {row.place}, column term: it is empty. Fill it in, or remove the row.")
        for column, longest in LONGEST.items():
            if len(cells[column]) > longest:
                place = f"{name}, {row.place}, column {column}"
                raise InputError(f"{place}: it has more than {longest} characters. Shorten it.")
        try:
            names = found.names_of(cells["term"], plain_code(cells["code"]))
        except InputError as error:
            raise InputError(f"{name}, {row.place}, column code: {error}") from None
        kept = names.others if _INEXACT.search(row.cells["scope"].lower()) else names.exact
        for cell in filter(None, map(row.cells.__getitem__, _EXACT_COLUMNS)):
            kept += filter(None, (" ".join(each.split()) for each in _BETWEEN.split(cell)))
            is_parted = is_parted or bool(_BETWEEN.search(cell))
            with_comma = with_comma or (row.place if "," in cell else "")
    if not found.terms:
        raise InputError(f"{name} has no terms under its header. Add a row for each.")
    if with_comma and not is_parted:
        found.warnings.append(
            f"{name}, {with_comma}: a comma does not part synonyms, since names have commas of their own. "
            "If that cell lists several, put “;” between them, and load the file again."
        )
    return found


def _read_obo(text: str, name: str) -> TermFile:
    header, *stanzas = _STANZA.split(UNSTORABLE.sub("", "\n".join(text.splitlines())))
    found = TermFile()
    for body in (body for kind, body in zip(stanzas[::2], stanzas[1::2], strict=True) if kind == "Term"):
        lines = _TAG.findall(body)
        tags = {tag: _unescaped(_TRAILER.sub("", value)) for tag, value in lines if "synonym" not in tag}
        term, code = tags.get("name", ""), tags.get("id", "")
        if tags.get("is_obsolete") != "true" and 0 < len(term) <= LONGEST["term"]:
            names = found.names_of(term, code[: LONGEST["code"]])
            for synonym, is_exact in _synonyms(lines):
                (names.exact if is_exact else names.others).append(synonym)
    # An ontology brings along the genes, organs and signs that its definitions use.
    if own := re.search(r"^ontology: *(\w+)", header, re.MULTILINE):
        prefix = f"{own[1].lower()}:"
        ours = {key: names for key, names in found.terms.items() if key[1].lower().startswith(prefix)}
        found.terms = ours or found.terms
    if not found.terms:
        raise InputError(f"{name} has no [Term] with a name. Give an OBO file, or a sheet of terms.")
    return found


def _synonyms(lines: list[tuple[str, str]]) -> Iterator[tuple[str, bool]]:
    """One without a scope is related, by the format's rules."""
    for tag, value in lines:
        if "synonym" in tag and (quoted := _QUOTED.match(value)) and (text := _unescaped(quoted[1])):
            marks = quoted[2].split()
            is_exact = tag == "exact_synonym" or marks[:1] == ["EXACT"]
            yield text, is_exact and {"AMBIGUOUS", "DEPRECATED", "DUBIOUS", "EXCLUDE"}.isdisjoint(marks)


def _unescaped(value: str) -> str:
    return " ".join(_ESCAPE.sub(lambda found: " " if found[1] in "nWt" else found[1], value).split())
