"""Measure the check for identifiers: `python -m bench.identifiers [DATA_FOLDER]`."""

import csv
import json
import sys
import time
from pathlib import Path

import openpyxl

from cases.identifiers.text import identifier_spans
from scoring.text import texts_in

PHRASINGS = Path(__file__).with_name("named_patients.txt")


def say(line: str) -> None:
    sys.stdout.write(f"{line}\n")


def measure_recall() -> None:
    """A name counts as found only if all of it is, since the rest would survive a redaction."""
    marked = [line for line in PHRASINGS.read_text(encoding="utf-8").splitlines() if line[0] != "#"]
    missed = []
    for line in marked:
        text = line.replace("<", "").replace(">", "")
        covered = {place for _, span in identifier_spans(text) for place in range(*span)}
        if any(text[n].isalpha() and n not in covered for n in range(line.index("<"), line.index(">") - 1)):
            missed.append(line)
    say(f"Names found: {len(marked) - len(missed)} of {len(marked)}")
    for line in missed:
        say(f"  Missed: {line}")


def real_text(data: Path) -> dict[str, object]:
    with (data / "eurorad/Eurorad.csv").open(encoding="utf-8-sig", newline="") as file:
        eurorad = [row[1:6] for row in csv.reader(file)]
    staged = [json.loads(line) for line in (data / "liveclin/demo.jsonl").read_bytes().splitlines()]
    return {
        "eurorad": eurorad,
        "medpix-raw": [json.loads(path.read_bytes()) for path in sorted(data.glob("medpix-raw/*.json"))],
        "neuro12": json.loads((data / "neuro12/cases.json").read_bytes()),
        "liveclin": [[case["title"], case["exam_creation"]] for case in staged],
        "open-xddx": list(openpyxl.load_workbook(data / "open-xddx/Open-XDDx.xlsx").worksheets[0].values),
    }


def measure_alarms(data: Path) -> None:
    for name, content in real_text(data).items():
        texts, started = sorted(set(texts_in(content))), time.process_time()
        found = [(what, text, *span) for text in texts for what, span in identifier_spans(text)]
        seconds, words = time.process_time() - started, sum(len(text.split()) for text in texts)
        say(f"{name}: {len(found)} found in {words:,} words, in {seconds:.2f} s")
        for what, text, start, end in found:
            say(f"  {what}: {text[start:end]}, in {text[max(0, start - 30) : end + 30]!r}")


if __name__ == "__main__":
    measure_recall()
    if (folder := Path(sys.argv[1] if sys.argv[1:] else "../shared/data")).is_dir():
        measure_alarms(folder)
