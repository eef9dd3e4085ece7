from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from cases.models import Terminology
from cases.terms import terminologies
from cases.terms.term_files import MAX_BYTES
from projects.commands import Report, WorkupCommand, add_encoding_argument
from projects.membership import find_project
from projects.progress import Progress


class Command(WorkupCommand):
    help = "List or change the terminologies and synonyms that the rule judge and the leak check use."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        change, pair = parser.add_mutually_exclusive_group(), ("TERM", "SYNONYM")
        change.add_argument("--load", type=Path, metavar="FILE", help="A sheet of terms, or an OBO file.")
        change.add_argument("--unload", metavar="NAME", help="Remove that terminology.")
        change.add_argument("--add", nargs=2, metavar=pair, help="Add one synonym.")
        change.add_argument("--remove", nargs=2, metavar=pair, help="Remove one synonym.")
        parser.add_argument(
            "--of",
            choices=Terminology.Of.values,
            default="diagnosis",
            help="Whether the terms are diagnoses or sites.",
        )
        parser.add_argument("--name", default="", help="For --load. By default, the file's.")
        add_encoding_argument(parser)

    def run(self, progress: Progress, **options: Any) -> Report:
        project, of = find_project(options["project"]), options["of"]
        if path := options["load"]:
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
            named = {"file_name": path.name, "name": options["name"], "encoding": options["encoding"]}
            return terminologies.load_terminology(project, data, of=of, by=None, **named)
        if name := options["unload"]:
            return terminologies.remove_terminology(
                terminologies.terminology_named(project, name, of), by=None
            )
        if pair := options["add"] or options["remove"]:
            return terminologies.change_synonym(project, *pair, of=of, removes=not options["add"], by=None)
        return terminologies.listed_terms(project)

    def show(self, report: Report) -> None:
        if "summary" in report:
            super().show(report)
            return
        columns = ("name", "of", "terms", "synonyms")
        self.table(columns, ([str(each[name]) for name in columns] for each in report["terminologies"]))
        parts = ("version", "date", "summary", "term", "synonym")
        self.table(parts, ([str(each.get(name, "")) for name in parts] for each in report["history"]))
