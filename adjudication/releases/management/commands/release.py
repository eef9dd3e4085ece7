from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from adjudication.releases.contents.manifest import MANIFEST, in_words, window_in
from adjudication.releases.freezing import freeze
from adjudication.releases.stored import (
    check_images,
    check_target,
    identifier_warnings,
    stored_document,
    window_of,
    write_folder,
)
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress
from scoring.errors import InputError
from scoring.wording import count_of


class Command(WorkupCommand):
    help = "Freeze a release and write it to a folder. A version that exists is written out again, unchanged."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("release_version", metavar="version")
        parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="A new or empty folder.")
        parser.add_argument("--provisional", action="store_true", help="Allow cases that are not settled.")
        parser.add_argument("--public", action="store_true", help="For publication: only the allowed fields.")
        parser.add_argument("--dicom", action="store_true", help="Add the full series, de-identified.")
        for end, meaning in (("from", "on or after"), ("to", "on or before")):
            parser.add_argument(
                f"--published-{end}",
                default="",
                metavar="DATE",
                help=f"Only the cases published {meaning} this: 2025-01-31, 2025-01 or 2025.",
            )

    def run(self, progress: Progress, **options: Any) -> Report:
        project, version = find_project(options["project"]), options["release_version"]
        check_target(options["out"])
        window = window_in(options)
        existing = project.releases.filter(version=version).first()
        if existing and existing.withdrawn_at:
            raise InputError(existing.withdrawal)
        if existing and existing.provisional and not options["provisional"]:
            raise InputError(
                f"Release {version} was frozen as provisional. Add --provisional, or choose a new version."
            )
        if existing and options["public"] and not existing.is_public:
            raise InputError(
                f"Release {version} was frozen as internal. Choose a new version for a public one."
            )
        if existing and options["dicom"] and not stored_document(existing.files, MANIFEST)["dicom"]:
            raise InputError(f"Release {version} was frozen without DICOM. Choose a new version.")
        if existing and window and window != window_of(existing):
            raise InputError(f"Release {version} was not frozen with that window. Choose a new version.")
        flags = {
            name: options[name]
            for name in ("provisional", "public", "dicom", "published_from", "published_to")
        }
        if existing:
            check_images(existing, progress)
        release = existing or freeze(project, version, **flags, progress=progress)
        write_folder(release, options["out"], progress)
        warnings = identifier_warnings(release)
        if existing:
            warnings.append(
                f"Release {version} dates from {existing.created_at:%Y-%m-%d}, and has nothing later."
            )
        cases, audience = count_of(release.case_count, "case"), "public" if release.is_public else "internal"
        if window := window_of(release):
            cases += f" {in_words(window)}"
        return {
            "version": version,
            "provisional": release.provisional,
            "public": release.is_public,
            "cases": release.case_count,
            "held_out": release.held_out_count,
            "published_from": window.start,
            "published_to": window.end,
            "files": len(release.files),
            "warnings": warnings,
            "summary": f"Wrote {audience} release {version}, with {cases}, to {options['out']}.",
        }
