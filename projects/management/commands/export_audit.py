from datetime import date
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from projects import audit
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress
from projects.transactions import snapshot
from scoring.errors import InputError
from scoring.wording import count_of


class Command(WorkupCommand):
    help = "Write a project's audit trail as CSV, or as JSON Lines that can be verified."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="A new .csv or .jsonl.")
        parser.add_argument("--member", type=int, metavar="N", help="A member's number, or 0 for commands.")
        parser.add_argument("--action", default="", help="Such as read.submitted.")
        parser.add_argument("--text", default="", help="Words in the summary.")
        for name in ("--since", "--until"):
            parser.add_argument(name, type=date.fromisoformat, metavar="YYYY-MM-DD")

    def run(self, progress: Progress, **options: Any) -> Report:
        project, target = find_project(options["project"]), options["out"]
        if (ending := target.suffix[1:].lower()) not in audit.MEDIA_TYPES:
            raise InputError(f"{target} must end in .csv or .jsonl.")
        filters = {name: options[name] for name in ("member", "action", "text", "since", "until")}
        found = audit.events(project, **filters)
        with snapshot(), target.open("xb") as file:
            file.writelines(audit.exported(found, ending))
            count = found.count()
        return {"entries": count, "summary": f"Wrote {count_of(count, 'entry', 'entries')} to {target}."}
