"""Taking in what a request carries: JSON, forms and uploaded files."""

import tempfile
from collections.abc import Mapping
from typing import IO, Any

from django import forms
from django.conf import settings
from django.core.files import File
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler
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


class NamelessUploadHandler(FileUploadHandler):
    """Large uploads wait in a file without a name, so that a killed server leaves none of them on disk."""

    def new_file(self, *args: Any, **kwargs: Any) -> None:
        super().new_file(*args, **kwargs)
        # Django closes it with the request.
        self.file = tempfile.TemporaryFile(dir=settings.WORKUP_SCRATCH)  # noqa: SIM115

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self.file.write(raw_data)

    def file_complete(self, file_size: int) -> UploadedFile:
        self.file.seek(0)
        return UploadedFile(self.file, self.file_name, self.content_type, file_size, self.charset)


def check_upload_size(upload: "File[Any]") -> None:
    if (upload.size or 0) > settings.WORKUP_MAX_UPLOAD_BYTES:
        limit = settings.WORKUP_MAX_UPLOAD_BYTES >> 30
        raise forms.ValidationError(f"The file is larger than {limit} GB. Import it by command instead.")
