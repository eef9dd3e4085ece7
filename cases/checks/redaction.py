"""Taking a leak or an identifier out of a history."""

import re
from collections.abc import Iterable
from typing import Any

from cases.checks.findings import Span
from cases.checks.identifiers import identifier_spans, identifiers
from cases.checks.leaks import leaks
from cases.checks.name_words import EPONYM, PARTICLES, is_listed_name, is_ordinary, looks_ordinary
from cases.checks.passages import KEPT_HISTORY, REDACTED
from cases.records import BaseCase
from scoring.errors import InputError
from scoring.words import plain


def redact(record: BaseCase, fingerprint: str) -> BaseCase:
    for leak in leaks(record):
        if leak.fingerprint == fingerprint and leak.redactable:
            return _without_leak(record, leak.spans)
    for identifier in identifiers(record):
        if identifier.fingerprint == fingerprint and identifier.redactable:
            return _without_identifier(record, identifier.spans)
    raise InputError(
        "The history no longer holds that text, so nothing was redacted. Look at the checks again."
    )


def _without_leak(record: BaseCase, spans: tuple[Span, ...]) -> BaseCase:
    kept = record.extra.get(KEPT_HISTORY)
    extra = record.extra | {
        KEPT_HISTORY: _anonymous(kept if kept and isinstance(kept, str) else record.history),
        "clinical_history_redacted": True,
        "clinical_history_redaction_reason": record.extra.get("clinical_history_redaction_reason")
        or "The history named the diagnosis.",
    }
    return record.with_history(blanked(record.history, spans)).model_copy(update={"extra": extra})


def _without_identifier(record: BaseCase, spans: tuple[Span, ...]) -> BaseCase:
    extra, history = dict(record.extra), blanked(record.history, spans)
    if isinstance(extra.get(KEPT_HISTORY), str):
        extra[KEPT_HISTORY] = _anonymous(extra[KEPT_HISTORY])
    if spans:
        wording = record.history[slice(*spans[0])]
        if again := recurrences(wording):
            extra, history = scrubbed(extra, again), again.sub(REDACTED, history)
        extra = scrubbed(extra, re.compile(re.escape(record.history)), history)
    return record.with_history(history).model_copy(update={"extra": extra})


def scrubbed(value: Any, pattern: re.Pattern[str], replacement: str = REDACTED) -> Any:
    """An imported case repeats its history in fields that are only carried along, such as a stem."""
    if isinstance(value, dict):
        return {name: scrubbed(each, pattern, replacement) for name, each in value.items()}
    if isinstance(value, list):
        return [scrubbed(each, pattern, replacement) for each in value]
    return pattern.sub(lambda _: replacement, value) if isinstance(value, str) else value


def _anonymous(text: str) -> str:
    spans = [span for _, span in identifier_spans(text)]
    result = blanked(text, spans)
    for start, end in spans:
        if again := recurrences(text[start:end]):
            result = again.sub(REDACTED, result)
    return result


def recurrences(*wordings: str) -> re.Pattern[str] | None:
    """A name recurs without its title, in parts and in capitals. An age recurs as a pulse or a weight."""
    forms, no_eponym = set(), f"(?!(?i:{EPONYM.pattern}))"
    for wording in wordings:
        if wording.isdigit() and len(wording) <= 3:
            continue
        forms.add(re.escape(wording) + no_eponym * wording.isalpha())
        for part in [] if re.search(r"[\d@]", wording) else re.findall(r"[^\W\d_]{3,}", wording):
            if not looks_ordinary(part) and part.lower() not in PARTICLES:
                forms.add(f"(?i:{re.escape(part)}|{re.escape(plain(part))}){no_eponym}")
            elif part[0].isupper() and (is_listed_name(part) or not is_ordinary(part)):
                forms.add(f"(?:{re.escape(part)}|{re.escape(part.title())}){no_eponym}")
    # Whole wordings come first, and the longest of them.
    ordered = sorted(forms, key=lambda form: (form.startswith("(?"), -len(form), form))
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(ordered)})(?![^\W_])") if forms else None


def blanked(text: str, spans: Iterable[Span]) -> str:
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + REDACTED + text[end:]
    return text


def without_kept_history(case: BaseCase) -> BaseCase:
    """As a release has it."""
    if KEPT_HISTORY not in case.extra:
        return case
    extra = dict(case.extra)
    original = extra.pop(KEPT_HISTORY)
    if isinstance(original, str) and original.strip() and original.strip() not in case.history:
        extra = scrubbed(extra, re.compile(re.escape(original.strip())), case.history)
    return case.model_copy(update={"extra": extra})
