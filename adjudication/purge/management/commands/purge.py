import sys
from getpass import getpass
from typing import Any

from django.core.management.base import CommandParser

from adjudication.purge.images import waiting_images
from adjudication.purge.purging import forget_text, preview, purge
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress
from scoring.wording import count_of, some_of


class Command(WorkupCommand):
    help = "Remove a patient's identifier for good, and withdraw the releases that hold it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        what = parser.add_mutually_exclusive_group()
        # Not an argument, which the shell's history and the list of processes would show.
        what.add_argument("--text", action="store_true", help="Read a name or a number from standard input.")
        what.add_argument(
            "--image",
            default="",
            metavar="HASH",
            help="Or `owed`, for all that are owed. Without either, images are listed.",
        )
        what.add_argument("--forget", action="store_true", help="Read a purged text, and allow it again.")
        parser.add_argument("--reason", default="", help="For the audit trail.")
        parser.add_argument("--confirm", action="store_true", help="Without it, nothing changes.")

    def handle(self, *args: Any, **options: Any) -> None:
        # Before the progress display takes over the terminal.
        typed = ""
        if options["text"] or options["forget"]:
            typed = getpass("The text (not shown): ") if sys.stdin.isatty() else sys.stdin.read()
        super().handle(*args, typed=typed.strip(), **options)

    def run(self, progress: Progress, **options: Any) -> Report:
        project, what = (
            find_project(options["project"]),
            {"text": options["typed"], "image": options["image"]},
        )
        if options["forget"]:
            return forget_text(project, options["typed"])
        if options["confirm"]:
            return purge(project, **what, reason=options["reason"])
        if options["text"] or options["image"]:
            return preview(project, **what)
        images = waiting_images(project)
        return {
            "images": images,
            "summary": f"{count_of(len(images), 'image waits', 'images wait')} to be purged.",
        }

    def show(self, report: Report) -> None:
        for each in report.get("images", ()):
            state = "blacked out" if each["replacement"] else "removed"
            state += ", owed" * each["owed"]
            self.stdout.write(f"{each['image']}  {state}  {some_of(each['cases'])}")
        for place, count in report.get("places", {}).items():
            self.stdout.write(f"{place}: {count:,}")
        if report.get("cases"):
            self.stdout.write(f"In cases: {some_of(report['cases'], 50)}")
        super().show(report)
        if report.get("purged") is False:
            self.stdout.write("Nothing has changed. To purge, add --reason and --confirm.")
