"""Telling from its cells whether a column holds diagnoses."""

import re
from collections.abc import Sequence
from statistics import median

from cases.formats.fields import is_absent
from cases.formats.whole_table import is_untitled
from cases.records import BaseCase
from scoring.text import normalise

_MODEL = re.compile(
    r"(?<![a-z])(chatgpt|gpt|claude|gemini|(med)?gemma|llama|llava|qwen|deepseek|mistral|mixtral|grok|"
    r"opus|sonnet|haiku|oss|o[134]|phi|glm|kimi|llm|model|pred|predicted|prediction)(?![a-z])"
)
_REMARKS = re.compile(
    r"(notes?|comments?|remarks?|(imaging )?findings|author|reader|reviewer|date|year|modality|status)"
    r"|.*(?<![a-z])(reasoning|rationale|explanation)"
)
_PLAIN_KINDS = {
    "yes or no": re.compile(r"yes|no|y|n|true|false|(in)?correct|wrong|right|x|[✓✔✗✘]"),
    "numbers or dates": re.compile(r"[-+\u2212$€£]?[\d\s.,:/-]*\d[\d\s.,:t/+-]*(e[-+]?\d+|%|z|m?s)?"),
    "links or file names": re.compile(r"https?://\S+|.+\.(png|jpe?g|dcm|pdf)"),
}
_LONGEST_USUAL_ANSWER = 200


def why_no_diagnoses(title: str, cells: Sequence[str], cases: Sequence[BaseCase | None]) -> str:
    """What the column plainly holds instead, or "". ``cases`` are those of the same rows."""
    filled = [normalise(cell) for cell in cells if not is_absent(cell)]
    if not filled:
        return "nothing"
    for kind, pattern in _PLAIN_KINDS.items():
        if sum(bool(pattern.fullmatch(cell)) for cell in filled) >= 0.8 * len(filled):
            return kind
    if median(map(len, filled)) > _LONGEST_USUAL_ANSWER:
        return "long prose"
    if is_untitled(title):
        return "cells without a title"
    if _REMARKS.fullmatch(normalise(title)):
        return "remarks"
    references = {case.diagnosis for case in cases if case}
    repetitive = len(filled) >= 10 and len(set(filled)) * 4 <= min(len(filled), len(references))
    return "a few categories" if repetitive and not holds_answers(title, cells, cases) else ""


def holds_answers(title: str, cells: Sequence[str], cases: Sequence[BaseCase | None]) -> bool:
    """Whether the column is named like a model, or often gives its row's diagnosis or an alternative."""
    if _MODEL.search(normalise(title)):
        return True
    hits = [
        normalise(cell) in map(normalise, (case.diagnosis, *case.differential))
        for cell, case in zip(cells, cases, strict=True)
        if cell and case
    ]
    return any(hits) and sum(hits) * 10 >= len(hits)
