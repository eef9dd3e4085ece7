from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from projects.audit import verify_file, verify_project
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.models import Project
from projects.progress import Progress
from scoring.errors import InputError
from scoring.wording import count_of


class Command(WorkupCommand):
    help = "Check the audit trail's hash chain: of every project, of one, or of an exported file."

    def add_arguments(self, parser: CommandParser) -> None:
        source = parser.add_mutually_exclusive_group()
        source.add_argument("project", nargs="?")
        source.add_argument("--file", type=Path, help="A whole trail, exported as JSON Lines.")
        parser.add_argument("--holds", default="", metavar="HASH", help="A hash that you noted earlier.")

    def run(self, progress: Progress, **options: Any) -> Report:
        slug, file, noted = options["project"], options["file"], options["holds"].strip().lower()
        if noted and not (slug or file):
            raise InputError("A noted hash belongs to one trail. Name its project or its file.")
        if file:
            heads = {str(file): verify_file(file, must_hold=noted)}
        else:
            projects = [find_project(slug)] if slug else Project.objects.order_by("slug")
            heads = {each.slug: verify_project(each, must_hold=noted) for each in projects}
        if not heads:
            raise InputError("There is no project to check. Is WORKUP_HOME, or DATABASE_URL, right?")
        lines = [
            f"{name}: {count_of(head.number, 'entry', 'entries')}, whole. The last hash is {head.hash}"
            for name, head in heads.items()
        ]
        return {"trails": {name: asdict(head) for name, head in heads.items()}, "summary": "\n".join(lines)}
