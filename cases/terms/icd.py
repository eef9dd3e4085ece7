"""Diagnoses from ICD-10-CM.

Importing simple_icd_10_cm builds the whole classification and keeps it for good. So a child process
does that, and hands over just the names and codes.
"""

import json
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from cases.terms.ranking import Entry
from scoring.words import searchable

SOURCE = "ICD-10-CM"
_EXTERNAL_CAUSES = ("V", "W", "X", "Y")
_loading = threading.Lock()


def icd_entries() -> list[Entry]:
    # Each keystroke is a request, and several arrive before the first has loaded.
    with _loading:
        return _load()


@cache
def _load() -> list[Entry]:
    root = Path(__file__).resolve().parents[2]
    child = subprocess.run([sys.executable, "-m", __name__], stdout=subprocess.PIPE, check=True, cwd=root)
    return [Entry(text, code, SOURCE, search) for text, code, search in json.loads(child.stdout)]


def _names() -> Iterator[tuple[str, str]]:
    import simple_icd_10_cm as icd

    for code in dict.fromkeys(icd.get_all_codes()):
        if icd.is_chapter_or_block(code) and not icd.is_category(code):
            continue
        # A seventh character tells of the encounter, and not of the disease.
        if icd.is_extended_subcategory(code) or code.startswith(_EXTERNAL_CAUSES):
            continue
        for name in (icd.get_description(code), *icd.get_inclusion_term(code), *icd.get_includes(code)):
            text = re.sub(r",? NOS$", "", " ".join(name.split()))
            # Notes among the names refer to other codes, as in "conditions in I60-I69".
            if text and not re.search(r"\b[A-Z]\d\d\b[.-]|\b(in|to) [A-Z]\d\d\b", text):
                yield text[0].upper() + text[1:], code


if __name__ == "__main__":
    rows = [(text, code, searchable(text, code, code.replace(".", ""))) for text, code in _names()]
    sys.stdout.write(json.dumps(rows))
