import logging
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from adjudication.curation.imports.cases import import_with_impact
from cases.formats.whole_table import column_choices
from cases.project_checks import check_ahead
from projects.commands import Report, WorkupCommand, add_encoding_argument
from projects.membership import find_project
from projects.progress import Progress

logger = logging.getLogger(__name__)


class Command(WorkupCommand):
    help = "Import cases of any kind of benchmark, and create the project if need be."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument(
            "path", type=Path, help="A JSON, JSON Lines, CSV or xlsx file, or a folder or zip that holds one."
        )
        parser.add_argument("--images", type=Path, metavar="DIR", help="By default, the file's folder.")
        parser.add_argument(
            "--evidence", type=Path, metavar="SHEET", help="A sheet with a row for each picture or folder."
        )
        parser.add_argument(
            "--column",
            action="append",
            default=[],
            metavar="FIELD=HEADER",
            help="The column for a field, or several, as in “A + B”. With no header, the field has none.",
        )
        parser.add_argument(
            "--published",
            default="",
            metavar="DATE",
            help="The date of the cases for which the file gives none: 2024-05-31, 2024-05 or 2024.",
        )
        add_encoding_argument(parser)
        parser.add_argument(
            "--draft", action="store_true", help="Make every new case a draft, with proposals, and open none."
        )
        parser.add_argument(
            "--dry-run", action="store_true", help="Report what would change, and store nothing."
        )

    def run(self, progress: Progress, **options: Any) -> Report:
        report = import_with_impact(
            options["project"],
            options["path"],
            images=options["images"],
            evidence=options["evidence"],
            columns=column_choices(options["column"]),
            published=options["published"],
            encoding=options["encoding"],
            drafting="all" if options["draft"] else "none",
            dry_run=options["dry_run"],
            progress=progress,
        )
        if not options["dry_run"]:
            try:
                check_ahead(find_project(options["project"]))
            except Exception:
                # The import has taken effect, and must be reported.
                logger.exception("Could not check the imported cases")
        return report
