"""The API's parser, which refuses JSON that could not be stored."""

from collections.abc import Mapping
from typing import IO, Any

from rest_framework.exceptions import ParseError
from rest_framework.parsers import JSONParser

DEEPEST = 32


class BoundedJSONParser(JSONParser):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        too_deep = ParseError(f"The JSON is nested more than {DEEPEST} deep.")
        try:
            document = super().parse(stream, media_type, parser_context)
        except RecursionError:
            raise too_deep from None
        level: list[Any] = [document]
        for _ in range(DEEPEST + 1):
            if any(isinstance(each, str) and not _is_storable(each) for each in level):
                raise ParseError("The JSON holds a null character, or half of a surrogate pair.")
            if not (level := [inner for each in level for inner in _parts_of(each)]):
                return document
        raise too_deep


def _parts_of(value: object) -> list[object]:
    return [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else []


def _is_storable(text: str) -> bool:
    return "\0" not in text and text.encode(errors="ignore").decode() == text
