import sys
from typing import Any

from django.core.management.base import CommandError, CommandParser

from cases.intake.importing import find_target
from cases.pacs.pulling import pull
from cases.pacs.studies import search
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress

_COLUMNS = ("id", "number", "description", "modality", "images", "left_out")


class Command(WorkupCommand):
    help = "Pull series from the PACS by accession number, and de-identify them into a draft or a case."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.epilog = "Accession numbers are read from standard input, so that no shell's history has them."
        parser.add_argument("project")
        parser.add_argument("--list", action="store_true", help="Only list the series.")
        parser.add_argument(
            "--series",
            nargs="+",
            metavar="ID",
            help="From --list. By default, all that it does not leave out.",
        )
        parser.add_argument("--case", help="An open case, or a new case's draft. By default, a new draft.")
        parser.add_argument(
            "--same-patient",
            action="store_true",
            help="The series and the case are of one person, though their headers differ.",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if is_typed := sys.stdin.isatty():
            self.stderr.write("Accession numbers, with commas between them: ", str, ending="")
        try:
            typed = sys.stdin.readline() if is_typed else sys.stdin.read()
        except UnicodeDecodeError:
            raise CommandError("The accession numbers are not in UTF-8. Save them as that.") from None
        super().handle(*args, typed=typed, **options)

    def run(self, progress: Progress, **options: Any) -> Report:
        project, texts = find_project(options["project"]), [options["typed"].removeprefix("\ufeff")]
        if options["list"]:
            return search(project, texts, by=None).as_json()
        into = None if options["case"] is None else find_target(project, options["case"])
        same = options["same_patient"]
        return pull(
            project, texts, options["series"], into=into, by=None, same_patient=same, progress=progress
        )

    def show(self, report: Report) -> None:
        if "studies" not in report:
            super().show(report)
        for study in report.get("studies", ()):
            facts = (study[name] for name in ("accession", "date", "description", "patient"))
            self.stdout.write(" · ".join(filter(None, facts)))
            self.table(
                ("Id", "Series", "Description", "Modality", "Images", "Left out"),
                ([str(each[name] or "") for name in _COLUMNS] for each in study["series"]),
            )
