import logging
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from adjudication.results.project_scores import ScoreRows
from adjudication.review.reads_import import import_sheet
from adjudication.review.refreshing import refresh_ahead, refresh_stale
from adjudication.review.stored_gold import GoldRows, store_agreement_if_ready
from projects.commands import Report, WorkupCommand, add_encoding_argument
from projects.membership import find_project
from projects.progress import Progress

logger = logging.getLogger(__name__)


class Command(WorkupCommand):
    help = "Import answers and rulings from a spreadsheet."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("path", type=Path, help="A CSV, TSV or xlsx file.")
        add_encoding_argument(parser)

    def run(self, progress: Progress, **options: Any) -> Report:
        project = find_project(options["project"])
        report = import_sheet(
            project, options["path"], encoding=options["encoding"], progress=progress, all_cores=True
        )
        # There may be no worker to prepare these, and the cases have to be derived now anyway.
        try:
            refresh_ahead(project, [GoldRows, ScoreRows] if project.runs.exists() else [GoldRows], progress)
            store_agreement_if_ready(project)
        except Exception:
            # The import has taken effect, and must be reported.
            logger.exception("Could not prepare the gold and scores of project %s", project.pk)
        refresh_stale(project, progress)
        return report
