"""A source may repeat a case in fields that Workup keeps unread. They must keep up with the curator."""

import re
from collections.abc import Iterable

from cases.checks.leaks import leaks
from cases.checks.passages import KEPT_HISTORY, all_passages
from cases.identifiers.name_words import is_listed_name, is_ordinary
from cases.identifiers.text import GREAT_AGE, identifier_spans, recurrences, scrubbed
from cases.identifiers.unread_fields import with_unread_changed
from cases.records import BaseCase

_WORD = re.compile(r"[^\W_]+")
# The source's own texts, which no curator edits.
_COPIES = re.compile(rf"{KEPT_HISTORY}|figure \d+")


def in_step_with_edits(before: BaseCase, case: BaseCase) -> BaseCase:
    """Rewrite or drop the copies of whatever has been edited, and leave the rest as it came."""
    for format in case.benchmark.case_formats:
        case = format.with_copies_in_step(before, case)
    return without_words(case, deleted_words([before], case)) if case.extra or case.figures else case


def deleted_words(earlier: Iterable[BaseCase], case: BaseCase) -> set[str]:
    """What the case once had and no longer has, if it could identify someone.

    A curator may delete a name that no check finds, so any word counts that could be one.
    """
    if not (earlier := list(earlier)):
        return set()
    texts = _edited_texts(case)
    present = "\n".join(texts).casefold()
    spared, found = set(_WORD.findall(present)), set()
    for record in earlier:
        changed = _edited_texts(record) - texts
        for text in changed:
            wordings = (text[slice(*span)] for what, span in identifier_spans(text) if what != GREAT_AGE)
            found |= {each for each in wordings if each.casefold() not in present}
        words = {word for text in changed for word in _WORD.findall(text) if word.casefold() not in spared}
        if words := set(filter(_could_identify, words)):
            # A diagnosis that was corrected or redacted is no identifier, even if it is named for someone.
            answers = [
                record.headline,
                *record.marking_scheme().differential,
                *(each.quote for each in leaks(record)),
            ]
            medical = set(_WORD.findall(" ".join(answers).casefold()))
            found |= {word for word in words if word.casefold() not in medical}
    return found


def as_kept(case: BaseCase) -> list[BaseCase]:
    """The case with the history from before a redaction, if it has one. No revision need have had that."""
    kept = case.extra.get(KEPT_HISTORY)
    return [case.model_copy(update={"history": kept})] if isinstance(kept, str) else []


def without_words(case: BaseCase, words: Iterable[str]) -> BaseCase:
    if not (again := recurrences(*words)):
        return case
    figures = tuple(
        each.model_copy(update=scrubbed({"name": each.name, "caption": each.caption}, again))
        for each in case.figures
    )
    return with_unread_changed(
        case.model_copy(update={"figures": figures}), lambda each: scrubbed(each, again)
    )


def _edited_texts(case: BaseCase) -> set[str]:
    return {
        each.text for each in all_passages(case) if not _COPIES.fullmatch(each.id) and each.id != "source"
    }


def _could_identify(word: str) -> bool:
    if word.isdecimal() or not word.isalpha():
        return len(re.findall(r"\d", word)) > 4
    if is_listed_name(word):
        return not (word.islower() and is_ordinary(word))
    return len(word) > (4 if word.isupper() else 2) and word[0].isupper() and not is_ordinary(word)
