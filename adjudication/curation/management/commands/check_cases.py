from typing import Any

from django.core.management.base import CommandParser

from adjudication.curation.check_reports import report
from cases.checks.common import check_titles
from cases.project_checks import project_findings
from cases.stack_upgrade import upgrade_stacks
from cases.text_search.searching import STAGE, finish_search, search_progress
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress, silent
from scoring.wording import count_of


class Command(WorkupCommand):
    help = (
        "Check every active case for leaks, identifiers, text in images, unreachable evidence and duplicates."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")

    def run(self, progress: Progress, **options: Any) -> Report:
        project = find_project(options["project"])
        # Without a terminal there is no progress bar, and the search can take minutes.
        if progress is silent and (pending := search_progress(project)["pending"]):
            self.stderr.write(f"{STAGE}: {count_of(pending, 'image')} to go.", style_func=str)
        upgrade_stacks(project, progress)
        finish_search(project, progress)
        return report(project_findings(project))

    def show(self, report: Report) -> None:
        titles = check_titles()
        rows = [
            (f["case_id"], titles[f["check"]], f["message"]) for f in report["findings"] if not f["waived"]
        ]
        if rows:
            self.table(("Case", "Check", "Finding"), rows)
        waived = len(report["findings"]) - len(rows)
        self.stdout.write(f"{count_of(len(rows), 'open finding')}, and {waived:,} waived.")
