"""Importing raters' workbooks: all or nothing, and once only.

Each part rests on the one before it, so the usual importers run inside one transaction. A preview runs
them too, and then undoes it.
"""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import cache
from typing import Any

from django.db import transaction

from adjudication.curation.imports.ratings.answers import AnswerImport
from adjudication.curation.imports.ratings.contents import Contents, Gatherer, refuse, sheet_name
from adjudication.curation.imports.ratings.mapping import Mapping, remember
from adjudication.curation.imports.ratings.material import make_cases, make_runs
from adjudication.curation.imports.ratings.owners import doubles, lasting
from adjudication.curation.imports.ratings.proposals import complete_mapping
from adjudication.curation.imports.ratings.question_proposals import instructions_for
from adjudication.curation.imports.ratings.workbooks import Workbook
from adjudication.review.eligibility import avoids_references
from adjudication.review.question_lists import set_questions
from adjudication.review.refreshing import refresh_stale
from adjudication.trajectories.importing import turn_for_runs
from cases.formats.case_ids import CaseIds
from cases.formats.grid import title_key
from cases.revisions import published_cases
from projects.models import Member, Project, Role
from projects.progress import Progress, silent
from projects.protocols import current_protocol, forget_protocols
from projects.purged_text import Renaming, purged_texts
from projects.transactions import GaveWayError, giving_way, writing
from scoring.errors import InputError
from scoring.own_questions import parse_questions
from scoring.wording import count_of

# The lead waits while a preview is worked out.
MOST_REHEARSED = 3000


def import_ratings(
    project: Project,
    books: Sequence[Workbook],
    chosen: Mapping,
    *,
    dry_run: bool = False,
    by: Member | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """``chosen`` goes before the mapping that the project remembers, and that before what is proposed."""
    mapping, is_blind = complete_mapping(project, books, chosen), bool(by and avoids_references(by))
    progress("Importing ratings", 0, 0)
    if dry_run:
        contents = _gathered(project, books, mapping, is_blind=is_blind)
        report = _rehearsed(project, contents, mapping, by)
    else:
        with turn_for_runs(project, progress), writing(project):
            contents = _gathered(project, books, mapping, is_blind=is_blind)
            report = _store(project, contents, mapping, by)
        refresh_stale(project, progress)
    if not (dry_run and is_blind):
        contents.warnings += _other_wordings(project, books, mapping, is_blind=is_blind)
    warnings = purged_texts(project).cleaned(list(dict.fromkeys(contents.warnings)))
    shown = {} if is_blind else {"mapping": mapping.as_json()}
    return report | {"dry_run": dry_run, "warnings": warnings} | shown


def _gathered(project: Project, books: Sequence[Workbook], mapping: Mapping, *, is_blind: bool) -> Contents:
    purged, keys = purged_texts(project), set(published_cases(project).values_list("key", flat=True))
    ids, case_key = CaseIds(keys), cache(Renaming(project, purged, keys))
    contents = Gatherer(
        mapping,
        case_id=lambda place, written: ids.find_at(place, case_key(written)),
        run_name=cache(Renaming(project, purged, set(project.runs.values_list("name", flat=True)))),
        cleaned=cache(purged.cleaned),
        is_blind=is_blind,
    ).gather(books)
    contents.warnings += ids.warnings("The workbooks")
    return contents


def _rehearsed(project: Project, contents: Contents, mapping: Mapping, by: Member | None) -> dict[str, Any]:
    """It stops for anyone who has something to save, unless a command asked for it."""
    # What is undone records no exposure, so it must tell a reader nothing of the answers on record.
    if not (by and (avoids_references(by) or len(contents.ratings) > MOST_REHEARSED)):
        try:
            with suppress(GaveWayError), writing(project), giving_way() if by else nullcontext():
                report = _store(project, contents, mapping, by)
                transaction.set_rollback(True)
                return report
        finally:
            forget_protocols()
            project.refresh_from_db()
        contents.warnings.append("Someone was saving, so the trial import stopped. You can try it again.")
    found = f"{count_of(len(contents.ratings), 'rating')} of {count_of(len(contents.cases), 'case')}"
    return {"summary": f"{found}, to be checked as they are imported."}


def _store(project: Project, contents: Contents, mapping: Mapping, by: Member | None) -> dict[str, Any]:
    cases, trajectories = make_cases(project, contents, by), make_runs(project, contents, by)
    questions, answers = _make_questions(project, mapping, by), AnswerImport(project, by)
    known = set(project.members.values_list("pk", flat=True))
    answers.store(contents.ratings)
    members = list(project.members.all())
    refuse(doubles(mapping, members, [each for each in members if each.pk not in known], answers.labels()))
    contents.warnings += answers.warnings
    remember(project, mapping.model_copy(update={"files": lasting(mapping.files)}))
    counts = {"cases": cases, "trajectories": trajectories, "questions": questions}
    counts |= {name: answers.counts[name] for name in ("answers", "rulings")}
    ones = ("case", "trajectory", "question", "answer", "ruling")
    parts = (count_of(count, one, name) for (name, count), one in zip(counts.items(), ones, strict=True))
    return counts | {"summary": f"New: {', '.join(parts)}."}


def _make_questions(project: Project, mapping: Mapping, by: Member | None) -> int:
    had = current_protocol(project).settings.questions
    names = {question.name for question in had}
    new = [fields | {"name": name} for name, fields in mapping.questions.items() if name not in names]
    if new and by and not by.has(Role.LEAD):
        raise InputError(f"The protocol has no question “{new[0]['name']}”, and only a lead can add one.")
    if new:
        set_questions(project, parse_questions([*had, *new]), by=by, reason="From raters' workbooks.")
    return len(new)


def _other_wordings(
    project: Project, books: Sequence[Workbook], mapping: Mapping, *, is_blind: bool
) -> list[str]:
    """Another study's Q1 is not this one's."""
    used = {column.question for column in mapping.columns.values()}
    return [
        f"{sheet_name(book, tab, is_blind=is_blind)} words {question.name} as “{words}”, and the project as "
        f"“{question.prompt}”. If they ask different things, give the column another question."
        for question in current_protocol(project).settings.questions
        if question.name in used
        for book in books
        for words, tab in instructions_for(question.name, book.tabs).items()
        if title_key(words) != title_key(question.prompt)
    ]
