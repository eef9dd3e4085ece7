from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from cases.intake.importing import import_images
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress

_COLUMNS = ("key", "modality", "acquisition", "view", "region", "contrast", "frames")


class Command(WorkupCommand):
    help = "De-identify DICOM, NIfTI or pictures, and add each series to a case as evidence."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("case", help="The id of an open case, or of a new case's draft.")
        parser.add_argument("path", type=Path, help="A file, a folder or a zip.")
        parser.add_argument(
            "--same-patient",
            action="store_true",
            help="The files and the case are of one person, though their headers differ.",
        )

    def run(self, progress: Progress, **options: Any) -> Report:
        project, same = find_project(options["project"]), options["same_patient"]
        return import_images(project, options["case"], options["path"], progress, same_patient=same)

    def show(self, report: Report) -> None:
        header = ("Label", "Modality", "Sequence", "Plane", "Region", "Contrast", "Frames")
        self.table(header, ([str(unit[name]) for name in _COLUMNS] for unit in report["evidence"]))
        if report["skipped"]:
            self.table(("Skipped", "Reason"), ([each["file"], each["reason"]] for each in report["skipped"]))
        super().show(report)
