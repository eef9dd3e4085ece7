"""Making and storing the files of a release."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

from adjudication.releases.contents.changes import Outline, changes
from adjudication.releases.contents.croissant import croissant
from adjudication.releases.contents.flow import flow_chart
from adjudication.releases.contents.schemas import schema_documents
from adjudication.releases.derived_files import derived_documents, image_files
from adjudication.releases.models import Release
from adjudication.releases.publishing.card import card
from adjudication.releases.record_files import (
    CHANGES,
    CROISSANT,
    FLOW,
    MANIFEST,
    README,
    SUMS,
    Ledger,
    as_json,
    as_lines,
    from_lines,
    write_ledger,
)
from adjudication.releases.stored import stored_document
from adjudication.releases.verification import checksum_lines
from adjudication.review.derivation.labels import CaseGold
from projects.blobs import store_blob


def pack(
    ledger: Ledger,
    cases: Sequence[CaseGold],
    facts: Mapping[str, Any],
    series: Mapping[str, str],
    previous: Release | None,
    held_out: Collection[str],
) -> dict[str, str]:
    """Returns each path with the hash under which its bytes are stored."""
    record, documents = write_ledger(ledger), derived_documents(ledger, cases)
    documents[CHANGES] = {"previous": None}
    if previous:
        old = Outline.of(partial(stored_document, previous.files))
        new = Outline.of(lambda path: documents[path] if path in documents else from_lines(record[path]))
        documents[CHANGES] = changes(previous.version, old, new, held_out)

    files = {path: store_blob(data) for path, data in record.items()} | image_files(cases) | dict(series)
    files |= {
        path: store_blob(_encoded(path, each)) for path, each in (documents | schema_documents()).items()
    }
    files[CROISSANT] = store_blob(as_json(croissant(facts, files)))
    files[FLOW] = store_blob(flow_chart(facts).encode())
    files[README] = store_blob(card(facts, ledger, documents).encode())
    files[MANIFEST] = store_blob(as_json({**facts, "files": dict(sorted(files.items()))}))
    files[SUMS] = store_blob(checksum_lines(files))
    return files


def _encoded(path: str, document: Any) -> bytes:
    if path.endswith(".jsonl"):
        return as_lines(document)
    # Indenting the scores of a dozen runs would take seconds, and double their size.
    return as_lines([document]) if path == "scores.json" else as_json(document)
