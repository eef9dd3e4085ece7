"""Making and storing the files of a release."""

import json
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack
from itertools import chain
from typing import IO, Any

from django.conf import settings

from adjudication.releases.contents.changes import Outline, changes
from adjudication.releases.contents.croissant import croissant
from adjudication.releases.contents.derived_files import Derivation
from adjudication.releases.contents.flow import flow_chart
from adjudication.releases.contents.record_files import (
    CHANGES,
    CROISSANT,
    FLOW,
    MANIFEST,
    README,
    SCORES,
    SUMS,
    Ledger,
    as_json,
    as_lines,
)
from adjudication.releases.contents.schemas import schema_documents
from adjudication.releases.models import Release
from adjudication.releases.publishing.card import card
from adjudication.releases.verification import checksum_lines
from projects.blobs import open_blob, store_blob, store_blob_from


class LineFiles(ExitStack):
    """Files that grow case by case. They have no names until they are stored, so a refusal leaves nothing."""

    def __init__(self) -> None:
        super().__init__()
        self._files: dict[str, IO[bytes]] = {}

    def file(self, path: str) -> IO[bytes]:
        if path not in self._files:
            self._files[path] = self.enter_context(tempfile.TemporaryFile(dir=settings.WORKUP_SCRATCH))  # noqa: SIM115
        return self._files[path]

    @property
    def paths(self) -> list[str]:
        return list(self._files)

    def add(self, lines: Mapping[str, list[Any]]) -> None:
        for path, rows in lines.items():
            self.file(path).write(as_lines(rows))

    def store(self) -> dict[str, str]:
        return {path: store_blob_from(file) for path, file in self._files.items()}


def pack(
    ledger: Ledger,
    lines: LineFiles,
    documents: dict[str, Any],
    facts: Mapping[str, Any],
    stored: Mapping[str, str],
    previous: Release | None,
    held_out: Collection[str],
    withdrawn_runs: Collection[int],
) -> dict[str, str]:
    """Returns each path with the hash under which its bytes are stored. ``stored`` has the images."""
    lines.add({path: rows for path, rows in documents.items() if path.endswith(".jsonl")})
    # Indenting the scores of a dozen runs would take seconds, and double their size.
    lines.file(SCORES).writelines(map(str.encode, chain(_in_parts(documents[SCORES], depth=3), "\n")))
    files = lines.store() | dict(stored)
    documents[CHANGES] = {"previous": None}
    if previous:
        old, new = _outline(previous.files), _outline(files)
        documents[CHANGES] = changes(previous.version, old, new, held_out, withdrawn_runs)
    for path, document in (documents | schema_documents(ledger.benchmark)).items():
        if path not in files:
            files[path] = store_blob(as_json(document))
    files[CROISSANT] = store_blob(as_json(croissant(facts, files)))
    files[FLOW] = store_blob(flow_chart(facts).encode())
    files[README] = store_blob(card(facts, ledger, documents, files).encode())
    files[MANIFEST] = store_blob(as_json({**facts, "files": dict(sorted(files.items()))}))
    files[SUMS] = store_blob(checksum_lines(files))
    return files


def card_alone(
    ledger: Ledger,
    lines: LineFiles,
    derivation: Derivation,
    facts: Mapping[str, Any],
    images: Collection[str],
) -> str:
    """Without the differences from the previous release, which take all the files."""
    workbooks, documents = derivation.workbooks(), derivation.documents()
    documents[CHANGES] = {"previous": None}
    lines.add({path: rows for path, rows in documents.items() if path.endswith(".jsonl")})
    return card(facts, ledger, documents, {*lines.paths, *documents, *workbooks, *images})


def _outline(files: Mapping[str, str]) -> Outline:
    return Outline.of(lambda path: open_blob(files[path]))


def _in_parts(value: object, depth: int) -> Iterator[str]:
    """What ``json.dumps`` gives, a run at a time."""
    if not depth or not value or not isinstance(value, dict | list):
        yield json.dumps(value, allow_nan=False)
        return
    is_object = isinstance(value, dict)
    for place, each in enumerate(value):
        yield (", " if place else "{" if is_object else "[") + (f"{json.dumps(each)}: " if is_object else "")
        yield from _in_parts(value[each] if is_object else each, depth - 1)
    yield "}" if is_object else "]"
