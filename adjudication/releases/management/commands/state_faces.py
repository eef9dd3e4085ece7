from typing import Any

from django.core.management.base import CommandParser

from adjudication.releases.faces import Says, faces_report, head_volumes, state_faces
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress
from scoring.wording import count_of


class Command(WorkupCommand):
    help = "List the head volumes, or state why their DICOM may be in a public release."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("statement", nargs="?", choices=Says.values)
        parser.add_argument("cases", nargs="*", metavar="ID", help="For every head volume of these cases.")
        parser.add_argument(
            "--stack",
            action="append",
            default=[],
            metavar="HASH",
            help="For this volume. It can be repeated.",
        )
        parser.add_argument("--all", action="store_true", help="For every volume that lacks a statement.")
        parser.add_argument("--reason", default="", help="Needed to change or withdraw a statement.")

    def run(self, progress: Progress, **options: Any) -> Report:
        project = find_project(options["project"])
        given = {
            "cases": options["cases"],
            "stacks": options["stack"],
            "all_lacking": options["all"],
            "reason": options["reason"],
        }
        if options["statement"] or any(given.values()):
            return state_faces(project, options["statement"], **given)
        report = faces_report(volumes := head_volumes(project))
        summary = f"{count_of(len(volumes), 'head volume')}, {report['lacking']:,} without a statement."
        return report | {"summary": summary}

    def show(self, report: Report) -> None:
        if volumes := report.get("volumes"):
            rows = ([v["case_id"], v["evidence"], v["statement"] or "–", v["stack"]] for v in volumes)
            self.table(["Case", "Series", "Statement", "Stack"], rows)
        super().show(report)
