"""Spreadsheets to start from. Their example rows import, in this order."""

from adjudication.benchmarks.workup.records import Site, WorkupCase
from cases.formats.case_sheet import write_case_sheet
from cases.formats.sheet_writing import SheetFormat, write_sheet

TEMPLATES = ("cases", "answers", "reads")
_EXAMPLE = WorkupCase(
    title="An invented example: replace this row",
    history="Three weeks of headache, and a first seizure.",
    diagnosis="Glioblastoma",
    differential=("Glioblastoma", "Metastasis", "Abscess"),
    section="Neuroradiology",
    site=Site(side="left", region="Temporal lobe", substructure="White matter"),
    age=61,
    sex="female",
    licence="CC0 1.0",
    published="2024-03-15",
    tags=("example", "tumour"),
    proof="histology",
    difficulty="normal",
    rarity="common",
)
_ROWS: dict[str, list[tuple[str, ...]]] = {
    "answers": [
        ("case_id", "model", "diagnosis"),
        ("example-1", "model-a", "High-grade glioma"),
        ("example-1", "model-b", "Metastasis"),
    ],
    "reads": [
        ("case_id", "reader", "question", "subject", "value", "ruling", "note"),
        ("example-1", "R1", "diagnosis", "", "confirmed", "", ""),
        ("example-1", "R1", "diagnosis_grade", "High-grade glioma", "2", "", ""),
    ],
}


def blank_sheet(what: str, format: SheetFormat) -> bytes:
    if what == "cases":
        return write_case_sheet({"example-1": _EXAMPLE}, format)
    return write_sheet(_ROWS[what], format)
