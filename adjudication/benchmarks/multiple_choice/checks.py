"""What can be wrong with a multiple-choice question."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from adjudication.benchmarks.multiple_choice.records import QuestionCase, Stage
from cases.checks.findings import Check, Finding
from cases.checks.leaks import LEAK, Stance, leak_of, mentions_of
from cases.checks.passages import Passage, shown_of
from cases.evidence import Evidence
from scoring.terms.synonyms import NO_SYNONYMS, Synonyms
from scoring.text import normalise
from scoring.wording import some_of

# Capitalised, since "the inner table 3 mm thick" cites nothing.
_CITED = re.compile(r"\b(Fig|FIG|Table|TABLE)(?i:ure)?([sS]?)\.? ?(\d+)((?:[A-Za-z]?(?:,|,? and| &) \d+)*)")
_ASKING = re.compile(r"(?:^|(?<=[.!?\n]))[^.!?\n]*\?")
# A longer option is a statement or a plan, whose parts the case rightly mentions.
_LONGEST_NAME = 6


def _given_away(record: QuestionCase, synonyms: Synonyms = NO_SYNONYMS) -> Iterator[Finding]:
    """Each answer is sought in what is shown until its question is answered, so a later stage may name it.

    Options are never searched: they must hold the key, and do not say which it is.
    """
    history = Passage("history", "the history" if record.may_be_open else "the scenario", record.history)
    seen, answer = [history, *_shown(record.opening_units)], record.plain_answer
    opening, is_asked = list(seen), False
    found: list[Finding] = []
    for name, stage in record.numbered.items():
        seen += [_question(name, stage), *_shown(record.units_of(stage))]
        right = stage.options.get(stage.key, "")
        wrong = [text for letter, text in stage.options.items() if letter != stage.key]
        found += _leaks_of(right, f"the right option of {name}", seen, synonyms, wrong)
        if not is_asked and (not stage.options or mentions_of(answer, right) or mentions_of(right, answer)):
            found += _leaks_of(answer, f"the answer to {name}", seen, synonyms, wrong)
            is_asked = True
    if not is_asked:
        # A case about treatment may well start from its diagnosis.
        found += (
            replace(each, blocks=False) for each in _leaks_of(answer, "the diagnosis", opening, synonyms)
        )
    # Several questions can have one answer.
    distinct: dict[tuple[str, str], Finding] = {}
    for each in sorted(found, key=lambda each: not each.blocks):
        distinct.setdefault((each.place, normalise(each.quote)), each)
    yield from distinct.values()


def _question(name: str, stage: Stage) -> Passage:
    # An open question may offer its answer, as in "Is this an effusion or a collapse?".
    text = stage.question if stage.options else _ASKING.sub(" ", stage.question)
    return Passage(f"{stage.id}.question", name, text)


def _shown(units: Iterable[Evidence]) -> Iterator[Passage]:
    for unit in units:
        yield from shown_of(unit)
        # A table comes with its caption, and a picture does not.
        if not unit.pictures:
            yield Passage(f"{unit.id}.caption", f"the caption of {unit.key}", unit.caption)


def _leaks_of(
    answer: str, what: str, seen: list[Passage], synonyms: Synonyms, wrong: Sequence[str] = ()
) -> Iterator[Finding]:
    is_a_name = len(answer.split()) <= _LONGEST_NAME
    for passage in seen:
        found = mentions_of(answer, passage.text, synonyms)
        found = [each for each in found if each.is_whole or (is_a_name and each.stance != Stance.BACKGROUND)]
        rivals = (
            [each for option in wrong for each in mentions_of(option, passage.text, synonyms)]
            if found
            else []
        )
        # Words that fit a wrong option as well point to neither, and nor does a list that has both.
        is_listed = any(rival.is_whole and rival.stance != Stance.BACKGROUND for rival in rivals)
        telling = [
            each
            for each in found
            if not any(rival.outweighs(each) for rival in rivals)
            if not is_listed or each.stance == Stance.CONCLUDED
        ]
        if telling:
            is_sure = any(each.is_whole and each.stance != Stance.BACKGROUND for each in telling)
            yield leak_of(answer, what, passage, telling, is_sure=is_sure)


def _missing_keys(record: QuestionCase) -> Iterator[Finding]:
    """Readers can supply one, so this can be waived."""
    for name, stage in record.numbered.items():
        if stage.options and not stage.key:
            yield NO_KEY.finding(f"{name} needs a key.", stage.id, place=f"{stage.id}.key")
        elif record.may_be_open and not (stage.options or record.plain_answer):
            yield NO_KEY.finding(
                f"{name} needs options and a key, or else an open answer.",
                stage.id,
                place=f"{stage.id}.options",
            )


def _repeated_options(record: QuestionCase) -> Iterator[Finding]:
    for name, stage in record.numbered.items():
        letters: dict[str, list[str]] = {}
        for letter, text in stage.options.items():
            letters.setdefault(" ".join(text.casefold().split()).rstrip("."), []).append(letter)
        for text, same in letters.items():
            if len(same) > 1:
                message = f"Options {some_of(same)} of {name} are the same. Change or remove one."
                yield REPEATED.finding(message, stage.id, text, place=f"{stage.id}.options")


def _unshown_citations(record: QuestionCase) -> Iterator[Finding]:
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
            yield CITATION.finding(
                f"{name} cites {cited}, {fault}, or reword the text.", cited, cited in held
            )
            dealt_with.add(cited)


def _citations(text: str) -> set[str]:
    return {
        f"{'Figure' if word[0] == 'F' else 'Table'} {number}"
        for word, plural, first, others in _CITED.findall(text)
        for number in [first, *re.findall(r"\d+", others if plural else "")]
    }


NO_KEY = Check("no_key", "No key or answer", _missing_keys, blocks=True)
REPEATED = Check("repeated", "Option or diagnosis given twice", _repeated_options)
CITATION = Check("citation", "Cited figure not shown", _unshown_citations)

CHECKS = (replace(LEAK, find=_given_away), NO_KEY, REPEATED, CITATION)
