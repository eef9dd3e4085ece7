from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from projects.commands import Report, WorkupCommand
from projects.progress import Progress
from scoring.wording import count_of
from workup.backups.restore import restore_backup
from workup.home import home


class Command(WorkupCommand):
    help = "Check a backup, and restore it into a new or unused site."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="A file that `workup backup` wrote.")
        parser.add_argument(
            "--force", action="store_true", help="Restore over a site that holds data, setting that aside."
        )

    def run(self, progress: Progress, **options: Any) -> Report:
        restored = restore_backup(options["file"], force=options["force"], progress=progress)
        summary = (
            f"Restored {count_of(restored.projects, 'project')} to {home()}, "
            f"from the backup of {restored.made_at:%Y-%m-%d %H:%M %Z}."
        )
        if restored.old_data:
            summary += f" The data that was there is now in {restored.old_data}."
        return {
            "projects": restored.projects,
            "files": restored.files,
            "old_data": str(restored.old_data) if restored.old_data else None,
            "summary": summary,
        }
