"""Taking in the files that a request carries."""

import tempfile
from typing import Any

from django import forms
from django.conf import settings
from django.core.files import File
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler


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
