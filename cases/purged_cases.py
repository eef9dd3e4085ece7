"""What a purge makes of a case's record, so that the same case comes out the same when it arrives again."""

from pathlib import PurePosixPath
from typing import Any

from cases.records import BaseCase, case_record_for, load_case
from projects.append_only import REMOVED
from projects.identifier_pattern import Identifier, unused, with_texts_cleaned
from projects.purged_text import PurgedTexts


def cleaned_case(record: BaseCase, purged: PurgedTexts) -> BaseCase:
    if not purged:
        return record
    data = record.model_dump(mode="json")
    return record if (cleaned := cleaned_case_data(data, purged)) is data else load_case(cleaned)


def cleaned_case_data(data: dict[str, Any], purged: PurgedTexts) -> dict[str, Any]:
    for identifier in purged.found_in(data):
        data = with_texts_cleaned(with_findings_moved(data, identifier), identifier.removed_from)
        keep_names_distinct(data)
    return data


def with_findings_moved(case: dict[str, Any], identifier: Identifier) -> dict[str, Any]:
    """They stay on their words when the note around them is cleaned."""
    return case_record_for(case).with_passages_moved(case, identifier.moved_passage)


def keep_names_distinct(case: dict[str, Any]) -> None:
    """A release finds a unit by its key and a picture by its name, and two may now read the same."""
    units = case.get("evidence", ())
    keys: set[str] = set()
    for unit in sorted(units, key=lambda unit: REMOVED in unit["key"]):
        if REMOVED in unit["key"]:
            unit["key"] = unused(unit["key"], keys)
        keys.add(unit["key"])
    pictures = [picture for unit in units for picture in unit.get("pictures", ())]
    for picture in filter(None, pictures + [figure.get("picture") for figure in case.get("figures", ())]):
        if REMOVED in picture["name"] and picture.get("sha256"):
            ending = PurePosixPath(picture["name"]).suffix
            picture["name"] = picture["sha256"][:12] + ("" if REMOVED in ending else ending)
