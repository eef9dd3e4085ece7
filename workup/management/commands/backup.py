from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from projects.commands import Report, WorkupCommand
from projects.progress import Progress
from scoring.wording import count_of
from workup import environment
from workup.backups.save import save_backup
from workup.home import home


class Command(WorkupCommand):
    help = "Write the database, the files and the secret key to one archive. The site may keep running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="A new file, such as workup-backup.zip.")

    def run(self, progress: Progress, **options: Any) -> Report:
        target: Path = options["file"]
        saved = save_backup(target, progress)
        warnings = []
        if saved.is_empty:
            warnings.append(f"{home()} has no users or projects. Is WORKUP_HOME, or DATABASE_URL, right?")
        if saved.missing:
            warnings.append(
                f"The file store has lost {count_of(len(saved.missing), 'file')}, "
                f"such as {saved.missing[0]}, so the backup is incomplete. Keep your earlier backups."
            )
        about_the_key = (
            "It is not encrypted, so keep it private. A restored site also needs WORKUP_SECRET_KEY."
            if environment.secret_key()
            else "It holds the secret key and is not encrypted, so keep it private."
        )
        return {
            "file": str(target),
            "bytes": target.stat().st_size,
            "projects": saved.projects,
            "files": saved.files,
            "warnings": warnings,
            "summary": f"Backed up {count_of(saved.projects, 'project')} from {home()} to {target}. "
            + about_the_key,
        }
