"""Lists and dictionaries that a Python program wrote into a cell. They are parsed, and never evaluated."""

import ast
import json
import re
import warnings
from dataclasses import dataclass

from scoring.errors import InputError

MAX_LENGTH = 200_000
MAX_DEPTH = 6
_TOKEN = re.compile(r"""'(?>(?:[^'\\\n]++|\\.)*)'|"(?>(?:[^"\\\n]++|\\.)*)"|[^'"]""", re.DOTALL)
_FENCED = re.compile(r"```\w*+\s*(.*?)\s*```", re.DOTALL)
_BARE = re.compile(r"(?>(?:[\s,:0]++|None|null)*)")
_EXAMPLE = "Write it as in {'asthma': ['wheeze', 'cough']}."


@dataclass(frozen=True)
class Pairs:
    """A dictionary, in which a key may come twice."""

    items: list[tuple["Literal", "Literal"]]


Literal = str | list["Literal"] | Pairs


def parse_literal(text: str) -> Literal:
    """Python's or JSON's notation. A number becomes text, and None empty text."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"it is longer than {MAX_LENGTH:,} characters. Shorten it.")
    text = fenced[1] if (fenced := _FENCED.fullmatch(text.strip())) else text.strip()
    _check_shape(text)
    try:
        return _from_json(json.loads(text, object_pairs_hook=Pairs, parse_int=str, parse_float=str))
    except ValueError:
        pass
    try:
        # A backslash that escapes nothing gives a warning.
        with warnings.catch_warnings(action="ignore"):
            return _from_python(ast.parse(text, mode="eval").body)
    except (SyntaxError, ValueError, RecursionError):
        raise _malformed() from None


def as_literal(value: object, depth: int = 0) -> Literal:
    """A value from a JSON file, in the same form."""
    if depth > MAX_DEPTH:
        raise _too_deep()
    if isinstance(value, dict):
        return Pairs([(name, as_literal(member, depth + 1)) for name, member in value.items()])
    if isinstance(value, list):
        return [as_literal(member, depth + 1) for member in value]
    return "" if value is None else str(value)


def _check_shape(text: str) -> None:
    """Python's parser can exhaust its stack, so it sees only texts, plain numbers and shallow brackets."""
    depth, position, bare = 0, 0, []
    while position < len(text):
        if not (token := _TOKEN.match(text, position)):
            raise _malformed()
        position = token.end()
        depth += (token[0] in "[{(") - (token[0] in ")}]")
        if depth > MAX_DEPTH:
            raise _too_deep()
        bare.append(" " if token[0][0] in "'\"[{()}]" else token[0])
    if not _BARE.fullmatch(re.sub(r"[0-9]+(\.[0-9]+)?", "0", "".join(bare))):
        raise _malformed()


def _from_json(value: object) -> Literal:
    if isinstance(value, Pairs):
        return Pairs([(_from_json(name), _from_json(member)) for name, member in value.items])
    if isinstance(value, list):
        return [_from_json(member) for member in value]
    return _storable(value)


def _from_python(node: ast.expr | None) -> Literal:
    match node:
        case ast.Constant(value=str() | int() | float() | None as value):
            return _storable(value)
        case ast.List(elts=members) | ast.Tuple(elts=members) | ast.Set(elts=members):
            return [_from_python(member) for member in members]
        case ast.Dict(keys=names, values=members):
            return Pairs([(_from_python(n), _from_python(m)) for n, m in zip(names, members, strict=True)])
    raise _malformed()


def _storable(value: object) -> str:
    text = "" if value is None else str(value).replace("\x00", "")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _malformed() -> InputError:
    return InputError(f"it is not a list or dictionary of quoted texts, or is cut off. {_EXAMPLE}")


def _too_deep() -> InputError:
    return InputError(f"it is nested more than {MAX_DEPTH} levels deep. {_EXAMPLE}")
