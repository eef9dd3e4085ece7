"""The tables about diagnoses under ``data/``."""

from pathlib import Path

from scoring.terms.tables import read_lines


def data_lines(name: str) -> list[str]:
    return read_lines(Path(__file__).parent / "data" / f"diagnosis_{name}.txt")
