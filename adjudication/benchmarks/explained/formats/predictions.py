"""A model's diagnoses and findings, from the literals in which a program saved them, in any usual shape."""

import re
from contextlib import suppress

from adjudication.benchmarks.explained.formats.literals import Literal, Pairs, parse_literal
from adjudication.benchmarks.explained.records import Claim, Round
from scoring.errors import InputError
from scoring.text import normalise

_NAMING = ("diagnosis", "disease", "name")
# A key that numbers or heads the diagnoses, and is none itself.
_HEADING = re.compile(r"(?:diagnos[ie]s|diseases?|differential(?:[ _]diagnos[ie]s)?)?[ _#]*[0-9]*")
_VIEW = re.compile(r"dict_(?:keys|values)\((.*)\)", re.DOTALL)
_NOTHING = ("", "nan", "none", "null")


def diagnoses_in(cell: str) -> list[str]:
    return [claim.diagnosis for claim in _claims(_parsed(cell, "gnd_disease"))]


def read_round(diseases: str, rationale: str) -> Round:
    """``diseases`` says what was predicted. Findings for anything else are kept as notes."""
    if diseases.lower() in _NOTHING and rationale.lower() in _NOTHING:
        raise InputError("it has no prediction.")
    named, reasons = _claims(_parsed(diseases, "pred_disease")), _parsed(rationale, "pred_rationale")
    explained = _explained(reasons, named)
    if not named:
        return Round(claims=_merged(explained))
    claims = {normalise(claim.diagnosis): claim for claim in _merged(named)}
    notes = []
    for each in _merged(explained):
        if claim := claims.get(normalise(each.diagnosis)):
            claims[normalise(each.diagnosis)] = claim.model_copy(update={"findings": each.findings})
        else:
            notes.append(f"Explained, but not predicted: {each.diagnosis} ({'; '.join(each.findings)})")
    return Round(claims=list(claims.values()), notes=notes)


def _parsed(cell: str, column: str) -> Literal:
    try:
        return (
            []
            if cell.lower() in _NOTHING
            else parse_literal(_VIEW.sub(r"\1", cell, 1) if cell[0] == "d" else cell)
        )
    except InputError as error:
        raise InputError(f"in {column}, {error}") from None


def _explained(reasons: Literal, named: list[Claim]) -> list[Claim]:
    """A list without names has one entry for each diagnosis, in order."""
    if isinstance(reasons, Pairs) or (
        isinstance(reasons, list) and all(isinstance(r, Pairs) for r in reasons)
    ):
        return _claims(reasons)
    entries = [reasons] if isinstance(reasons, str) or len(named) == 1 else reasons
    if len(entries) != len(named):
        raise InputError("pred_rationale names no diagnoses, and has not one entry for each of them.")
    pairs = zip(named, entries, strict=True)
    return [Claim(diagnosis=claim.diagnosis, findings=_findings(entry)) for claim, entry in pairs]


def _claims(literal: Literal) -> list[Claim]:
    if isinstance(literal, str):
        return [Claim(diagnosis=literal.strip())] if literal.strip() else []
    if isinstance(literal, list):
        return [claim for member in literal for claim in _claims(member)]
    pairs = [(name.strip(), value) for name, value in literal.items if isinstance(name, str)]
    naming = [(name, value) for name, value in pairs if normalise(name) in _NAMING and isinstance(value, str)]
    if len(naming) == 1 and (diagnosis := naming[0][1].strip()):
        others = [value for name, value in pairs if name != naming[0][0]]
        return [Claim(diagnosis=diagnosis, findings=_findings(others))]
    return [
        claim
        for name, value in pairs
        for claim in (
            _claims(value)
            if _HEADING.fullmatch(normalise(name))
            else [Claim(diagnosis=name, findings=_findings(value))]
        )
    ]


def _findings(literal: Literal, *, is_whole: bool = True) -> list[str]:
    """Text that stands for the whole list is split at semicolons and line ends, and never at commas."""
    if isinstance(literal, Pairs):
        return [text for _, value in literal.items for text in _findings(value)]
    if isinstance(literal, list):
        return [text for member in literal for text in _findings(member, is_whole=False)]
    if is_whole and literal.lstrip().startswith("["):
        with suppress(InputError):
            return _findings(parse_literal(literal), is_whole=False)
    parts = re.split(r"[;\n]", literal) if is_whole else [literal]
    # A bare number is a probability or a rank.
    return [part.strip() for part in parts if not re.fullmatch(r"[\s0-9.]*", part)]


def _merged(claims: list[Claim]) -> list[Claim]:
    found: dict[str, Claim] = {}
    for claim in claims:
        earlier = found.get(normalise(claim.diagnosis), Claim(diagnosis=claim.diagnosis))
        found[normalise(claim.diagnosis)] = earlier.model_copy(
            update={"findings": earlier.findings + claim.findings}
        )
    return list(found.values())
