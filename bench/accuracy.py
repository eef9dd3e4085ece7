"""Measures the matcher, the rule judge and the proposals for series on model-labelled sets.

Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Table

from bench.descriptions import outcomes

ROOT = Path(__file__).resolve().parents[1]
SETS = {"Held out": ROOT / "bench" / "held_out", "Sample": ROOT.parent / "shared" / "data"}
# The least and the most that each figure may be.
TARGETS = {
    "Requests resolved correctly": (0.95, 1),
    "Revealed when nothing should be": (0, 0.03),
    "Diagnosis, exact": (0.75, 1),
    "Diagnosis, quadratic kappa": (0.80, 1),
    "Full marks that are not deserved": (0, 0.03),
    "Location, exact": (0.75, 1),
    "Grades that are sure": (0, 1),
    "Exact when sure": (0, 1),
}
LEAST_DESCRIBED = 0.95
Row = dict[str, Any]


def tried(command: str, file: Path) -> list[Row]:
    """Each line of the file, with what the command made of it."""
    with tempfile.TemporaryDirectory(prefix="workup-bench-") as home:
        environment = {name: value for name, value in os.environ.items() if name != "DATABASE_URL"}
        for name, path in (("import_cases", file.with_name("cases.json")), (command, file)):
            arguments = [sys.executable, str(ROOT / "manage.py"), name, "bench", str(path), "--json"]
            output = subprocess.check_output(arguments, env=environment | {"WORKUP_HOME": home})
    rows = map(json.loads, file.read_text().splitlines())
    return [row | result for row, result in zip(rows, json.loads(output)["results"], strict=True)]


def is_right(row: Row) -> bool:
    return bool(
        row["evidence"] in (row["accept"] or [None]) if "accept" in row else row["score"] == row["expected"]
    )


def figures(requests: list[Row], grades: list[Row]) -> list[float]:
    diagnoses = [row for row in grades if "diagnosis" in row]
    ours, theirs = (np.array([row[name] for row in diagnoses]) for name in ("score", "expected"))
    kappa = 1 - np.mean((ours - theirs) ** 2) / np.mean((ours[:, None] - theirs) ** 2)
    shares = (
        [is_right(row) for row in requests],
        [not is_right(row) for row in requests if not row["accept"]],
        ours == theirs,
        [kappa],
        ours[theirs < 3] == 3,
        [is_right(row) for row in grades if "location" in row],
        [row["sure"] for row in grades],
        [is_right(row) for row in grades if row["sure"]],
    )
    return [float(np.mean(share)) for share in shares]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="Each with matching/ and grading/.")
    parser.add_argument("--misses", action="store_true", help="List them. A set that is tuned on is spent.")
    options = parser.parse_args()
    sets = {folder.name: folder for folder in options.folders} or {
        k: v for k, v in SETS.items() if v.is_dir()
    }
    console, columns = Console(), []
    for folder in sets.values():
        requests = tried("match", folder / "matching" / "requests.jsonl")
        grades = tried("grade", folder / "grading" / "answers.jsonl")
        columns.append(figures(requests, grades))
        if options.misses:
            sys.stdout.writelines(f"{json.dumps(row)}\n" for row in requests + grades if not is_right(row))

    table, missed = Table("Figure", *sets, "Target", ""), False
    for (name, (low, high)), values in zip(TARGETS.items(), zip(*columns, strict=True), strict=True):
        missed |= (misses := not all(low <= value <= high for value in values))
        target = f"≥ {low}" if low else f"≤ {high}" if high < 1 else ""
        table.add_row(name, *(f"{value:.3f}" for value in values), target, "MISSED" * misses)
    console.print(table)

    described = outcomes(SETS["Held out"] / "descriptions" / "names.jsonl")
    counts = Counter(row["outcome"] for row in described if row["is_stated"])
    share = counts["right"] / counts.total()
    guesses = sum(row["outcome"] == "guess" for row in described)
    if options.misses:
        sys.stdout.writelines(f"{json.dumps(row)}\n" for row in described if row["outcome"] != "right")
    console.print(
        f"Series described rightly: {share:.3f} of {counts.total()}, with {counts['wrong']} wrong and "
        f"{counts['empty']} left empty (target ≥ {LEAST_DESCRIBED}) {'MISSED' * (share < LEAST_DESCRIBED)}"
    )
    console.print(f"Descriptions with a field that was guessed: {guesses} of {len(described)}")
    return int(missed or share < LEAST_DESCRIBED)


if __name__ == "__main__":
    sys.exit(main())
