"""Measure the leak check: `python bench/leak_comparison.py Eurorad.csv [cases.json ...]`."""

import csv
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from adjudication.benchmarks.workup.formats.ddx_trace_cases import read_cases
from adjudication.benchmarks.workup.records import WorkupCase
from cases.checks.leaks import leaks
from cases.evidence import Picture
from cases.formats.json_file import load_json
from cases.identifiers.text import identifier_spans
from workup.demo.files import write_demo_files


def say(line: str) -> None:
    sys.stdout.write(f"{line}\n")


def leaked(text: str, diagnosis: str) -> list[str]:
    return [text[slice(*leak.spans[0])] for leak in leaks(WorkupCase(history=text, diagnosis=diagnosis))]


def compare_with_eurorad(path: Path) -> None:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    texts = {name: [row[name] for row in rows] for name in ("OriginalDescription", "PostDescription")}
    texts["PostDescription, history alone"] = [
        t.split("Imaging Findings:")[0] for t in texts["PostDescription"]
    ]
    for name, column in texts.items():
        table: Counter[tuple[str, bool]] = Counter()
        say(name)
        for row, text in zip(rows, column, strict=True):
            found = leaked(text, row["FinalDiagnosis"])
            table[row["DiseaseLeak"], bool(found)] += 1
            if found and name == "PostDescription":
                say(f"    {row['case_id']} {row['FinalDiagnosis']}: {found}")
        for label in ("YES", "NO"):
            say(f"  DiseaseLeak {label}: {table[label, True]} flagged, {table[label, False]} not")
        say(f"  With a likely identifier: {sum(bool(identifier_spans(text)) for text in column)}")
    histories, diagnoses = texts["PostDescription, history alone"], [row["FinalDiagnosis"] for row in rows]
    pairs = [
        (history, each) for n, history in enumerate(histories) for each in (diagnoses * 2)[n + 1 : n + 21]
    ]
    flagged = sum(bool(leaked(*pair)) for pair in pairs)
    say(f"A history with another case's diagnosis: {flagged} of {len(pairs)} flagged")


def check_case_file(name: str, document: object) -> None:
    # The check reads only units that can be requested, so every picture counts as supplied.
    cases = read_cases(document, name=name, pictures=lambda path, _: Picture(name=path, sha256=path)).cases
    flagged = {key: found for key, record in cases.items() if (found := list(leaks(record)))}
    say(f"{name}: {len(flagged)} of {len(cases)} flagged")
    for key, found in flagged.items():
        say(f"    {key} {cases[key].headline}: {[leak.message for leak in found]}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    compare_with_eurorad(Path(sys.argv[1]))
    for argument in sys.argv[2:]:
        check_case_file(argument, load_json(Path(argument)))
    with TemporaryDirectory() as folder:
        write_demo_files(Path(folder))
        check_case_file("The demo", load_json(next(Path(folder).rglob("cases.json"))))
