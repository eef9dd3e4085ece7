from contextlib import nullcontext
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from adjudication.curation.imports.ratings.importing import import_ratings
from adjudication.curation.imports.ratings.mapping import Mapping, parse_mapping
from adjudication.curation.imports.ratings.owners import screened
from adjudication.curation.imports.ratings.proposals import complete_mapping
from adjudication.curation.imports.ratings.workbooks import read_workbooks
from cases.formats.detection import sheets_in
from cases.formats.encodings import decoding
from projects.commands import Report, WorkupCommand, add_encoding_argument
from projects.membership import create_project
from projects.models import Project
from projects.progress import Progress
from scoring.errors import InputError


def _contents(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    return path.read_bytes()


def _owners(proposed: Mapping, raters: list[str], new_raters: list[str]) -> Mapping:
    """All else about each file stays as it is proposed."""
    files: dict[str, dict[str, Any]] = {}
    for given in (*raters, *new_raters):
        path, _, reader = given.rpartition("=")
        if (name := screened(Path(path).name)) not in proposed.files or name in files or not reader.strip():
            raise InputError(
                "Give --rater and --new-rater as FILE=NAME, at most once for each of these files: "
                f"{', '.join(proposed.files)}."
            )
        files[name] = dict(proposed.files[name]) | {"reader": reader, "distinct": given in new_raters}
    return parse_mapping({"files": files})


class Command(WorkupCommand):
    help = "Import raters' workbooks, with the cases, runs and questions that the project lacks."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("paths", type=Path, nargs="+", help="Workbooks, CSV files, or a folder of them.")
        parser.add_argument("--mapping", type=Path, help="A JSON file that corrects the proposed mapping.")
        for flag, meaning in (
            ("--rater", "Whose a file is."),
            ("--new-rater", "The same, for someone who is none of the other raters."),
        ):
            parser.add_argument(flag, action="append", default=[], metavar="FILE=NAME", help=meaning)
        parser.add_argument("--dry-run", action="store_true", help="Report, and store nothing.")
        add_encoding_argument(parser)

    def run(self, progress: Progress, **options: Any) -> Report:
        paths = [each for path in options["paths"] for each in (sheets_in(path) if path.is_dir() else [path])]
        with decoding(options["encoding"]):
            books = read_workbooks((path.name, _contents(path)) for path in paths)
        mapping = parse_mapping(_contents(options["mapping"]) if options["mapping"] else {})
        slug, dry_run = options["project"], options["dry_run"]
        known = Project.objects.filter(slug=slug).first()
        # A new project stays only with its import.
        with nullcontext() if known else transaction.atomic():
            project = known or create_project(slug=slug, lead=None)
            if options["rater"] or options["new_rater"]:
                proposed = complete_mapping(project, books, mapping)
                mapping = _owners(proposed, options["rater"], options["new_rater"]).over(mapping)
            report = import_ratings(project, books, mapping, dry_run=dry_run, progress=progress)
            if dry_run and not known:
                transaction.set_rollback(True)
        return report | {"summary": "Dry run, so nothing was stored. " * dry_run + report["summary"]}
