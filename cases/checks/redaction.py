"""Taking a leak or an identifier out of a history."""

import re
from collections.abc import Callable

from cases.checks.common import identifiers
from cases.checks.leaks import leaks
from cases.checks.passages import KEPT_HISTORY
from cases.identifiers.text import REDACTED, blanked, identifier_spans, recurrences, scrubbed
from cases.records import BaseCase
from cases.vocabulary import Span
from scoring.errors import InputError
from scoring.terms.synonyms import NO_SYNONYMS, Synonyms


def redact(record: BaseCase, fingerprint: str, synonyms: Synonyms = NO_SYNONYMS) -> BaseCase:
    for leak in leaks(record, synonyms):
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
        KEPT_HISTORY: anonymous(kept if kept and isinstance(kept, str) else record.history),
        "clinical_history_redacted": True,
        "clinical_history_redaction_reason": record.extra.get("clinical_history_redaction_reason")
        or "The history named the diagnosis.",
    }
    return record.with_history(blanked(record.history, spans)).model_copy(update={"extra": extra})


def _without_identifier(record: BaseCase, spans: tuple[Span, ...]) -> BaseCase:
    extra, history = dict(record.extra), blanked(record.history, spans)
    if isinstance(extra.get(KEPT_HISTORY), str):
        extra[KEPT_HISTORY] = anonymous(extra[KEPT_HISTORY])
    if spans:
        wording = record.history[slice(*spans[0])]
        if again := recurrences(wording):
            extra, history = scrubbed(extra, again), again.sub(REDACTED, history)
        extra = scrubbed(extra, re.compile(re.escape(record.history)), history)
    return record.with_history(history).model_copy(update={"extra": extra})


def anonymous(text: str, is_kept: Callable[[str], bool] = lambda wording: False) -> str:
    spans = [span for _, span in identifier_spans(text) if not is_kept(text[slice(*span)])]
    result = blanked(text, spans)
    for start, end in spans:
        if again := recurrences(text[start:end]):
            result = again.sub(REDACTED, result)
    return result


def without_kept_history(case: BaseCase) -> BaseCase:
    """As a release has it."""
    if KEPT_HISTORY not in case.extra:
        return case
    extra = dict(case.extra)
    original = extra.pop(KEPT_HISTORY)
    if isinstance(original, str) and original.strip() and original.strip() not in case.history:
        extra = scrubbed(extra, re.compile(re.escape(original.strip())), case.history)
    return case.model_copy(update={"extra": extra})
