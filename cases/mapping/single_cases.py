"""JSON that is no table with ids: a file for each case, and entries that have no id."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.utils.crypto import salted_hmac

from cases.mapping.json_tables import KEY, Entries
from cases.mapping.named_files import IMAGE_ENDING

# Any other name may be the patient's, or the diagnosis.
_NEUTRAL = re.compile(r"(?i)(?:case|study|c)?[ _#-]{0,3}[0-9]{1,4}")
# The check for identifiers would doubt a run of digits, and vowels would spell words.
_LETTERS = str.maketrans("0123456789ae", "ghjkmnpqrstv")


def entries_of(cases: Sequence[tuple[Path, dict[str, Any]]]) -> tuple[Path, Entries]:
    """The folder that holds them all, and the cases with their pictures' paths starting from it."""
    top = Path(os.path.commonpath([path.parent for path, _ in cases]))
    entries = [
        (f"file {number}", _from_folder(path.parent.relative_to(top).as_posix(), entry))
        for number, (path, entry) in enumerate(cases, 1)
    ]
    return top, entries


def _from_folder(folder: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _from_folder(folder, part) for name, part in value.items()}
    if isinstance(value, list):
        return [_from_folder(folder, part) for part in value]
    if folder == "." or not isinstance(value, str) or "://" in value or not IMAGE_ENDING.search(value):
        return value
    path = value.replace("\\", "/")
    return path if path.startswith(f"{folder}/") else f"{folder}/{path}"


def ids_from_names(paths: Sequence[Path]) -> list[str] | None:
    """The files' names, or else their folders', if those are like “12” or “Case 12”."""
    for names in ([path.stem for path in paths], [path.parent.name for path in paths]):
        if len(set(names)) == len(names) and all(map(_NEUTRAL.fullmatch, names)):
            return names
    return None


def ids_from_contents(entries: Entries) -> list[str]:
    """Never by position, or the first case of the next file would replace the first of this one."""
    ids, seen = [], Counter[str]()
    for _, entry in entries:
        seen[text := repr(sorted(entry.items()))] += 1
        keyed = salted_hmac("workup.made_ids", f"{text} {seen[text]}", algorithm="sha256")
        ids.append(f"case-{keyed.hexdigest()[:8].translate(_LETTERS)}")
    return ids


def with_ids(entries: Entries, ids: Sequence[str]) -> Entries:
    return [(place, {KEY: id_} | entry) for (place, entry), id_ in zip(entries, ids, strict=True)]
