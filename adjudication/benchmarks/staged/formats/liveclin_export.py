"""Writing a case in LiveClin's format. One that came from such a file is written as it came."""

import re
from collections.abc import Sequence
from typing import Any

from adjudication.benchmarks.multiple_choice.records import Stage
from adjudication.benchmarks.staged.formats.liveclin import CASE_FIELDS, ID_FIELDS, written_rarity
from adjudication.benchmarks.staged.records import StagedCase
from cases.formats.fields import Fields, merged, with_id, with_texts
from cases.formats.own_fields import PathOf, own_fields, with_ours, written_path
from cases.formats.publication import published_in
from cases.records import Evidence


def write_case(case_id: str, case: StagedCase, path_of: PathOf) -> dict[str, Any]:
    images, tables = _details(case.opening_units, path_of)
    policy = {
        "scenario": case.history,
        "scenario_image_details": images,
        "scenario_table_details": tables,
        "mcqs": [_question(stage, case.units_of(stage), path_of) for stage in case.stages],
    }
    texts = {source: getattr(case, name) for name, source in CASE_FIELDS.items()}
    entry = with_texts(with_id(case.extra, case_id, ID_FIELDS), texts)
    if Fields(entry, case_id).text("Rarity") != case.rarity:
        entry["Rarity"] = written_rarity(case.rarity)

    given = {name: getattr(case, name) for name in (*CASE_FIELDS, "history", "rarity")}
    ours = own_fields(case, given | {"published": published_in(entry)})
    groups = (case.opening_units, *map(case.units_of, case.stages))
    ours |= _order(case.evidence, [unit for group in groups for unit in sorted(group, key=_is_table)])
    entry["exam_creation"] = merged(entry.pop("exam_creation", {}), {"final_policy": policy})
    return with_ours(entry, ours)


def _question(stage: Stage, units: list[Evidence], path_of: PathOf) -> dict[str, Any]:
    entry = with_texts({}, {"stage": stage.label}) | {"question": stage.question, "options": stage.options}
    entry = with_texts(entry, {"correct_answer": stage.key})
    lists = zip(("image_details", "table_details"), _details(units, path_of), strict=True)
    entry |= {name: details for name, details in lists if details}
    return with_ours(merged(stage.extra, entry), _order(units, sorted(units, key=_is_table)))


def _order(units: Sequence[Evidence], as_written: Sequence[Evidence]) -> dict[str, list[str]]:
    keys = [unit.key for unit in units]
    return {} if keys == list(dict.fromkeys(unit.key for unit in as_written)) else {"order": keys}


def _is_table(unit: Evidence) -> bool:
    return not unit.pictures and bool(unit.text or "content" in unit.extra)


def _details(units: list[Evidence], path_of: PathOf) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    images = [
        _detail(unit, {"file": path.removeprefix("images/")})
        for unit in units
        if not _is_table(unit)
        for path in [written_path(picture, path_of) for picture in unit.pictures] or [""]
    ]
    return images, [_detail(unit, {"content": unit.text}) for unit in units if _is_table(unit)]


def _detail(unit: Evidence, body: dict[str, str]) -> dict[str, Any]:
    # An import numbers a label that its case repeats.
    label = str(unit.extra.get("caption_prefix", ""))
    label = label if label and re.fullmatch(rf"{re.escape(label)} \(\d+\)", unit.key) else unit.key
    entry = with_texts(unit.extra, {"caption_prefix": label, "caption": unit.caption, "type": unit.modality})
    given = {"key": unit.key, "caption": unit.caption, "modality": unit.modality}
    return with_ours(with_texts(entry, body), own_fields(unit, given | {"text": body.get("content", "")}))
