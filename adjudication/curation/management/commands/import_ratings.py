from contextlib import nullcontext
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from adjudication.curation.imports.ratings.importing import import_ratings
from adjudication.curation.imports.ratings.mapping import parse_mapping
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


class Command(WorkupCommand):
    help = "Import raters' workbooks, with the cases, runs and questions that the project lacks."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("paths", type=Path, nargs="+", help="Workbooks, CSV files, or a folder of them.")
        parser.add_argument("--mapping", type=Path, help="A JSON file that corrects the proposed mapping.")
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
            report = import_ratings(project, books, mapping, dry_run=dry_run, progress=progress)
            if dry_run and not known:
                transaction.set_rollback(True)
        return report | {"summary": "Dry run, so nothing was stored. " * dry_run + report["summary"]}
