"""The drafts that a folder of cases or a slide deck would make. Nothing is stored."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from cases.arriving import Sources
from cases.benchmark_types import DEFAULT_KIND, benchmark_type
from cases.checks.leaks import gives_away
from cases.evidence import Evidence, Picture
from cases.formats.spreadsheet import plain_id
from cases.identifiers.file_names import upload_name
from cases.imaging.descriptions import group_pictures
from cases.imaging.sources import Source, expanded, sources_in
from cases.import_plans import CaseChange, ImportPlan
from cases.intake.units import check_units
from cases.pictures import PictureAdmission
from cases.records import BaseCase
from cases.removed_images import PurgedImageError
from cases.revisions import benchmark_of
from cases.teaching.folders import Folder, case_in, is_text, is_wanted
from cases.teaching.found import TeachingCase
from cases.teaching.recognising import recognised, said_by
from cases.teaching.sources import DECK_ENDINGS, holds_teaching_cases, is_teaching_file, refuse_other_decks
from projects import audit
from projects.membership import check_slug
from projects.models import Project
from projects.progress import Progress, counted
from scoring.dates import checked_date
from scoring.digests import digest
from scoring.errors import InputError
from scoring.wording import count_of


def teaching_sources(path: Path) -> list[Source] | None:
    """None for anything else, such as a file of cases with its pictures."""
    if path.is_file():
        with path.open("rb") as file:
            return sources_in(path) if is_teaching_file(file, path.name) else None
    names = (each.relative_to(path).as_posix() for each in path.rglob("*") if each.is_file())
    if not (path.is_dir() and holds_teaching_cases(names)):
        return None
    return [replace(each, name=f"{path.resolve().name}/{each.name}") for each in sources_in(path)]


@contextmanager
def planned_teaching(
    slug: str, files: list[Source], published: str, progress: Progress
) -> Iterator[ImportPlan]:
    """The plan can be carried out until the block ends."""
    check_slug(slug)
    published = checked_date(published)
    project = Project.objects.filter(slug=slug).first()
    benchmark = benchmark_of(project) if project else benchmark_type(DEFAULT_KIND)
    record_of = benchmark.require("A folder of cases or a slide deck", lambda each: each.teaching_case)
    purges, admit = audit.purge_count(project) if project else 0, PictureAdmission(project)
    changes, pictures, warnings = [], dict[str, Path | bytes](), list[str]()
    seen, known = Counter[str](), Sources(slug)
    with expanded(files, lambda source: upload_name(source.name.rpartition("/")[2])) as sources:
        for case in _cases_in([each for each in sources if is_wanted(each.name)], warnings, progress):
            said = said_by(case, known)
            opening = case.fields.pop("opening", "")
            record = _with_opening(record_of(case.fields), opening)
            units = group_pictures(_admitted(case, admit, pictures))
            check_units(len(units))
            record = record.model_copy(update={"evidence": tuple(units), "published": published})
            identity = digest(case.images or case.fields)
            seen[identity] += 1
            content = digest(
                case.fields, case.images, [[each.file.sha256, *each[1:]] for each in case.pictures]
            )
            changes.append(
                CaseChange(
                    plain_id(case.key),
                    record,
                    None,
                    case.scans,
                    f"{identity} {seen[identity]}",
                    content,
                    said,
                    case.place,
                )
            )
            warnings += [f"{case.place}: {each}" for each in dict.fromkeys(case.warnings)]
        if not changes:
            raise InputError(
                "No case was found. Give each case a subfolder with its pictures and text, "
                "or begin each with a slide such as “Case 1”."
            )
        changes = recognised(slug, changes, known)
        yield ImportPlan(changes, 0, warnings + admit.warnings, pictures, purges=purges)


def _cases_in(sources: list[Source], warnings: list[str], progress: Progress) -> Iterator[TeachingCase]:
    decks = [each for each in sources if each.name.lower().endswith(DECK_ENDINGS)]
    top = Folder.of(sources)
    if decks and not any(is_text(each.name) for each in sources if each not in top.files):
        # Here, since python-pptx takes a moment to load.
        from cases.teaching.decks import cases_in
        from cases.teaching.slides import slides_in

        for number, deck in enumerate(decks, 1):
            name = f"Deck {number}" if decks[1:] else "The deck"
            slides = slides_in(deck, name)
            for done, case in enumerate(cases_in(slides, f"{name}, " if decks[1:] else ""), 1):
                progress("Reading slides", done, 0)
                yield case
        unread = len(sources) - len(decks)
    else:
        if not top.folders and not top.texts:
            for source in sources:
                refuse_other_decks(source.name)
        folders = top.cases()
        for number, folder in enumerate(counted(folders, "Reading folders", progress), 1):
            case = case_in(folder, f"Folder {number}")
            if case.fields or case.images:
                yield case
            else:
                warnings += [f"{case.place}: {each}" for each in (*case.warnings, "it holds no case.")]
        unread = len(sources) - sum(1 for folder in folders for _ in folder.all_files())
    if unread:
        warnings.append(f"Left out {count_of(unread, 'file')} outside any case.")


def _with_opening(record: BaseCase, opening: str) -> BaseCase:
    """Text without a heading is proposed as the history only where the answer is known not to be in it."""
    if record.history or not (opening and record.hidden_answers()) or gives_away(opening, record):
        return record
    return record.with_history(opening).marked("history", by="rules")


def _admitted(
    case: TeachingCase, admit: PictureAdmission, files: dict[str, Path | bytes]
) -> Iterator[tuple[Evidence, str]]:
    for loose in case.pictures:
        try:
            file = admit(loose.file)
        except PurgedImageError as error:
            case.warnings.append(f"left out a picture that {error.reason}.")
            continue
        files[file.sha256] = file.data
        ending = "png" if file.media_type == "image/png" else "jpg"
        picture = Picture(name=f"{file.sha256[:12]}.{ending}", sha256=file.sha256, pixels=file.pixels)
        yield (
            Evidence(id="", key="", pictures=(picture,), caption=loose.label),
            f"{loose.label}\n{loose.heading}",
        )
