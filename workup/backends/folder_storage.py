"""Files in a folder. Each appears whole and on disk, or not at all."""

import os
import tempfile
from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage

from projects.storage import UNFINISHED


class FolderStorage(FileSystemStorage):
    def _save(self, name: str, content: "File[Any]") -> str:
        target, drafts = Path(self.path(name)), Path(self.path(UNFINISHED))
        for folder in (target.parent, drafts):
            folder.mkdir(parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=drafts)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.writelines(content.chunks())
                file.flush()
                # The row that names the file will survive a power cut, so the file must.
                os.fsync(descriptor)
            Path(draft).replace(target)
        except BaseException:
            Path(draft).unlink(missing_ok=True)
            raise
        return name
