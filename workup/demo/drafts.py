"""The demo's drafts, as the two sheets and the pictures that a curator would bring."""

import csv
from pathlib import Path

from workup.demo.files import LICENCE, SOURCE
from workup.demo.phantoms.pictures import View, draw_patient
from workup.demo.scripts import drafts

_SITE = ("side", "region", "substructure")


def write_drafts(folder: Path) -> tuple[Path, Path]:
    """Returns the sheet of cases and the evidence sheet."""
    folder.mkdir()
    cases = [["id", "history", "diagnosis", "differential", *_SITE, "source", "licence", "tags"]]
    evidence = [["case_id", "file", "description", "caption"]]
    for key, draft in drafts().items():
        site = [draft.site.get(part, "") for part in _SITE]
        cases.append(
            [key, draft.history, draft.diagnosis, draft.differential, *site, SOURCE, LICENCE, "synthetic"]
        )
        views = [View(disease=draft.disease, level=it.level, sequence=it.sequence) for it in draft.evidence]
        pictures = draw_patient(key, views)
        for number, (view, figure) in enumerate(zip(views, draft.evidence, strict=True), 1):
            pictures[view].save(folder / (name := f"{key}-{number}.png"), compress_level=1)
            evidence.append([key, name, figure.description, figure.caption])
    return _write_sheet(folder / "drafts.csv", cases), _write_sheet(folder / "evidence.csv", evidence)


def _write_sheet(path: Path, rows: list[list[str]]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path
