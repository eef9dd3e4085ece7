"""Measures the search for burned-in text: labels found, false findings and time. Exits with 1 on a miss."""

import argparse
import random
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table

from bench import planted_labels as planted
from bench.planted_labels import Label
from cases.checks.picture_text import LineKind, SortedLine, covering_key, sort_lines
from cases.evidence import Window
from cases.imaging.burned_in.lines import Box, Line
from cases.imaging.burned_in.reading import read_picture, read_stack
from cases.imaging.manifest import Frame, Manifest

SAMPLES = Path(__file__).resolve().parents[2] / "shared" / "data"
TARGET_FOUND = 0.95
TARGET_SPEED_RATIO = 3
PROJECT_PICTURES = 7000
TIMED_PICTURES = 20
STACK_FRAMES = 40
# Of each twenty images.
MIX = {"Phantom": 7, "Sample picture": 7, "16 bits": 4, "Radiograph's size": 1, "One frame of a stack": 1}


def trials(
    count: int, chance: random.Random, fonts: Sequence[Path], samples: Sequence[Path], bare: bool
) -> Iterator[tuple[str, list[Label], list[Line]]]:
    """The kind of each image, the labels planted on it, and the lines that were read."""
    kinds = [kind for kind, share in MIX.items() for _ in range(share)]
    for number in range(count):
        kind = kinds[number % len(kinds)]
        kind = "Phantom" if kind == "Sample picture" and not samples else kind
        kind = "16 bits" if kind == "One frame of a stack" and bare else kind
        values = planted.background(kind, chance, samples)
        # Nobody can read a label that is printed over other text.
        taken = _text_in(values) if kind == "Sample picture" else _phantoms_text(values.shape[1], len(values))
        if kind == "One frame of a stack":
            yield kind, *_stack_trial(values, chance, fonts, taken)
            continue
        labels = planted.plant(values, 8 if len(values) > 2000 else 4, chance, fonts, taken, bare)
        # Compression would wipe out faint text for a reader too.
        as_jpeg = values.ndim == 3 and number % 2 == 0 and not any("Faint" in each.groups for each in labels)
        yield kind, labels, read_picture(planted.saved(values, as_jpeg))


def _text_in(values: np.ndarray) -> list[Box]:
    return [line.box for line in read_picture(planted.saved(values))]


@cache
def _phantoms_text(columns: int, rows: int) -> list[Box]:
    return _text_in(np.asarray(planted.phantoms()[0].resize((columns, rows))))


def _stack_trial(
    values: np.ndarray, chance: random.Random, fonts: Sequence[Path], taken: Sequence[Box]
) -> tuple[list[Label], list[Line]]:
    noise = np.random.default_rng(chance.getrandbits(32))
    frames = [
        np.asarray(
            np.roll(values, index - STACK_FRAMES // 2, axis=1) + noise.normal(0, 6, values.shape), np.uint16
        )
        for index in range(STACK_FRAMES)
    ]
    labels = planted.plant(chance.choice(frames), 1, chance, fonts, taken)
    rows, columns = values.shape
    window = Window(level=2048, width=4096)
    manifest = Manifest(
        rows=rows, columns=columns, values="uint16", frames=(Frame(),) * len(frames), window=window
    )
    return labels, read_stack(manifest, frames.__getitem__)


def is_covered(label: Label, lines: Sequence[SortedLine]) -> bool:
    """Whether blacking these lines out would remove the label."""
    left = np.ones((label.box.bottom, label.box.right), bool)
    for each in lines:
        left[each.line.box.slices] = False
    return bool(left[label.box.slices].mean() <= 0.03)


def report_planted(
    console: Console, options: argparse.Namespace, samples: Sequence[Path], bare: bool = False
) -> bool:
    """``bare`` plants lone surnames, and names in scripts that are not read, on fewer images."""
    fonts = planted.fonts_in(options.fonts)
    if bare and not (fonts := [each for each in fonts if each.stem in ("DejaVuSans", "DejaVuSans-Bold")]):
        console.print("Bare names were not measured, since they need the font DejaVu Sans.")
        return False
    count = options.images * 2 // 5 if bare else options.images
    results: dict[str, list[tuple[bool, bool]]] = defaultdict(list)
    for kind, labels, lines in trials(count, random.Random(options.seed), fonts, samples, bare):
        findings = [each for each in sort_lines(lines) if each.kind != LineKind.HARMLESS]
        for label in labels:
            is_found = is_covered(label, [each for each in findings if each.kind == LineKind.PATIENT])
            for group in ("All", kind, *label.groups):
                results[group].append((is_covered(label, findings), is_found))
            if options.misses and not is_found:
                near = [each for each in sort_lines(lines) if each.line.box.within(label.box).area]
                read = [
                    (each.line.text, each.line.confidence, *each.line.box, each.kind.value) for each in near
                ]
                sys.stdout.write(f"{kind}, {label}: {read}\n")
    title = "Bare names" if bare else f"Labels in {len(fonts) + 1} fonts"
    table = Table(title, "Planted", "A finding", "A patient's identifier", "")
    missed = bool(np.mean(results["All"], axis=0)[1] < TARGET_FOUND)
    for group, rows in sorted(results.items(), key=lambda each: (each[0] != "All", each[0])):
        note = f"Target {TARGET_FOUND:.0%}{': MISSED' * missed}" if group == "All" else ""
        table.add_row(group, str(len(rows)), *(f"{share:.1%}" for share in np.mean(rows, axis=0)), note)
    console.print(table)
    return missed


def report_false_findings(console: Console, samples: Sequence[Path], list_them: bool) -> None:
    """No sample picture is known to name a patient, so each finding that is left counts as false."""
    found = {path: sort_lines(read_picture(path.read_bytes())) for path in samples}
    keys = Counter(
        key
        for lines in found.values()
        for key in {each.key for each in lines if each.kind == LineKind.CREDIT}
    )
    # A mark that is on one picture alone is not counted as waived.
    waived = [key for key, pictures in keys.items() if pictures > 1]
    table = Table("Sample", "Pictures", f"With a finding (marks waived: {len(waived)})", "Kept from readers")
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for path, lines in found.items():
        left = [
            each for each in lines if each.kind != LineKind.HARMLESS and not covering_key(each.key, waived)
        ]
        is_withheld = any(each.kind == LineKind.PATIENT for each in left)
        counts[path.relative_to(SAMPLES).parts[0]].update(all=1, left=bool(left), withheld=is_withheld)
        if list_them and left:
            sys.stdout.write(f"{path.name}: {[(each.line.text, each.kind.value) for each in left]}\n")
    for folder, count in counts.items():
        table.add_row(folder, *(str(int(count[name])) for name in ("all", "left", "withheld")))
    console.print(table)


def plain_rapidocr() -> Callable[[bytes], object]:
    """With its own settings, but for the one thread."""
    from rapidocr import RapidOCR

    weights = files("rapidocr") / "models"
    engine: Callable[[bytes], object] = RapidOCR(
        params={
            "Det.model_path": str(weights / "PP-OCRv6_det_small.onnx"),
            "Cls.model_path": str(weights / "ch_ppocr_mobile_v2.0_cls_mobile.onnx"),
            "Rec.model_path": str(weights / "PP-OCRv6_rec_small.onnx"),
            "Global.log_level": "error",
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        }
    )
    return engine


def report_time(console: Console, samples: Sequence[Path], chance: random.Random) -> bool:
    sets = {"Phantoms without text": [planted.saved(np.asarray(each)) for each in planted.phantoms()]}
    if samples:
        sets["Sample pictures"] = [path.read_bytes() for path in chance.sample(samples, TIMED_PICTURES)]
    ways = (lambda data: sort_lines(read_picture(data)), plain_rapidocr())
    labelled = planted.background("Phantom", chance, samples)
    planted.plant(labelled, 3, chance, [])
    for way in ways:
        way(planted.saved(labelled))
    table = Table(
        "Processor time", "Timed", "Each", f"So {PROJECT_PICTURES:,}", "Plain rapidocr", "Ratio", ""
    )
    missed = False
    for name, pictures in sets.items():
        ours, plain = np.mean([[_seconds(way, data) for way in ways] for data in pictures], axis=0)
        missed |= (misses := bool(plain / ours < TARGET_SPEED_RATIO))
        times = (
            f"{ours:.2f} s",
            f"{ours * PROJECT_PICTURES / 60:.0f} min",
            f"{plain:.2f} s",
            f"{plain / ours:.1f}",
        )
        table.add_row(name, str(len(pictures)), *times, f"Target {TARGET_SPEED_RATIO}{': MISSED' * misses}")
    console.print(table)
    return missed


def _seconds(way: Callable[[bytes], object], data: bytes) -> float:
    start = time.process_time()
    way(data)
    return time.process_time() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=100, help="How many to plant labels on.")
    parser.add_argument("--seed", type=int, default=2028, help="Use another while changing the rules.")
    parser.add_argument("--fonts", type=Path, nargs="+", default=planted.FONT_FOLDERS, help="Their folders.")
    parser.add_argument("--only", choices=("planted", "bare", "false", "time"))
    parser.add_argument("--misses", action="store_true", help="List them. A seed that is tuned on is spent.")
    options = parser.parse_args()
    samples = sorted(path for path in SAMPLES.rglob("*") if path.suffix in (".png", ".jpg", ".jpeg"))
    samples = [path for path in samples if path.stat().st_size > 5000]
    console, missed = Console(), False
    if options.only in (None, "planted"):
        missed |= report_planted(console, options, samples)
    if options.only in (None, "bare"):
        missed |= report_planted(console, options, samples, bare=True)
    if options.only in (None, "false") and samples:
        report_false_findings(console, samples, options.misses)
    if options.only in (None, "time"):
        missed |= report_time(console, samples, random.Random(options.seed))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
