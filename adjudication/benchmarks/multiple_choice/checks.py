"""What can be wrong with a multiple-choice question."""

import re
from collections.abc import Iterator

from adjudication.benchmarks.multiple_choice.records import QuestionCase
from cases.checks.findings import Check, Finding, finding
from scoring.wording import some_of

# Capitalised, since "the inner table 3 mm thick" cites nothing.
_CITED = re.compile(r"\b(Fig|FIG|Table|TABLE)(?i:ure)?([sS]?)\.? ?(\d+)((?:[A-Za-z]?(?:,|,? and| &) \d+)*)")


def missing_keys(record: QuestionCase) -> Iterator[Finding]:
    """Readers can supply one, so this can be waived."""
    for name, stage in record.numbered.items():
        if stage.options and not stage.key:
            yield finding(Check.NO_KEY, f"{name} needs a key.", stage.id, place=f"{stage.id}.key")
        elif record.may_be_open and not (stage.options or record.diagnosis):
            yield finding(
                Check.NO_KEY,
                f"{name} needs options and a key, or else an open answer.",
                stage.id,
                place=f"{stage.id}.options",
            )


def repeated_options(record: QuestionCase) -> Iterator[Finding]:
    for name, stage in record.numbered.items():
        letters: dict[str, list[str]] = {}
        for letter, text in stage.options.items():
            letters.setdefault(" ".join(text.casefold().split()).rstrip("."), []).append(letter)
        for text, same in letters.items():
            if len(same) > 1:
                message = f"Options {some_of(same)} of {name} are the same. Change or remove one."
                yield finding(Check.REPEATED, message, stage.id, text, place=f"{stage.id}.options")


def unshown_citations(record: QuestionCase) -> Iterator[Finding]:
    """A panel counts as its figure, either way round."""
    held = {cited for unit in record.evidence for cited in _citations(unit.key.title())}
    # Pictures that are labelled in some other way may be the ones that are meant.
    if any(unit.pictures and not _citations(unit.key.title()) for unit in record.evidence):
        return
    steps = [("The history", record.history, record.opening_units)]
    for name, stage in record.numbered.items():
        steps.append((name, "\n".join([stage.question, *stage.options.values()]), record.units_of(stage)))
    dealt_with: set[str] = set()
    for name, text, units in steps:
        dealt_with.update(cited for unit in units for cited in _citations(unit.key.title()))
        for cited in sorted(_citations(text) - dealt_with):
            fault = (
                "which comes only with a later stage. Move it"
                if cited in held
                else "which the case does not have. Add it"
            )
            yield finding(
                Check.CITATION, f"{name} cites {cited}, {fault}, or reword the text.", cited, cited in held
            )
            dealt_with.add(cited)


def _citations(text: str) -> set[str]:
    return {
        f"{'Figure' if word[0] == 'F' else 'Table'} {number}"
        for word, plural, first, others in _CITED.findall(text)
        for number in [first, *re.findall(r"\d+", others if plural else "")]
    }
